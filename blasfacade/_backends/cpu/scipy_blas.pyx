"""Calls through the function pointers of `scipy.linalg.cython_blas`.

The wrappers in `scipy.linalg.blas` take no leading dimension, so they would copy sub-blocks.
"""

from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer
from libc.limits cimport INT_MAX, LLONG_MAX

from blasfacade._backends cimport vendor
from blasfacade._backends.cpu.openblas_limits cimport is_within_limits, needs_blocks
from blasfacade._backends.records cimport (
    COMPLEX64,
    FLOAT32,
    FLOAT64,
    UPPER,
    item_size,
    real_dtype,
)
from blasfacade._backends.vendor cimport BlasArray, HostScalar

from scipy.linalg.cython_blas import __pyx_capi__ as capsules


cdef extern from "cpu/gate.h" nogil:
    int guard_forks()
    void pass_in()
    void pass_out()

cdef struct Complex64:
    float re, im

cdef struct Complex128:
    double re, im

cdef union Integer:
    int narrow
    Index wide

ctypedef void *P

# Every argument is a pointer, and a C function ignores any that follow its own.
ctypedef void (*Subroutine)(P, P, P, P, P, P, P, P, P, P, P, P, P) noexcept nogil
ctypedef float (*Float32Function)(P, P, P, P, P) noexcept nogil
ctypedef double (*Float64Function)(P, P, P, P, P) noexcept nogil
ctypedef Complex64 (*Complex64Function)(P, P, P, P, P) noexcept nogil
ctypedef Complex128 (*Complex128Function)(P, P, P, P, P) noexcept nogil

cdef void *functions[vendor.FAMILIES][4]
# A capsule's name is its C prototype, which shows whether SciPy was built with 64-bit integers.
cdef bint wide_integers = b"(int *" not in <bytes>PyCapsule_GetName(capsules["daxpy"])

for family in range(vendor.FAMILIES):
    for dtype in range(4):
        capsule = capsules.get(vendor.routine_name(family, dtype))
        if capsule is not None:
            functions[family][dtype] = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule))

if guard_forks():
    raise MemoryError


cdef Index largest_integer() noexcept:
    return LLONG_MAX if wide_integers else INT_MAX


cdef bint scipy_offers(int family, int dtype) noexcept:
    return functions[family][dtype] != NULL


cdef bint scipy_takes(const BlasCall *call) noexcept:
    return is_within_limits(call)


cdef void enter_scipy() noexcept nogil:
    pass_in()


cdef void leave_scipy() noexcept nogil:
    pass_out()


cdef inline void *integer(Integer *slot, Index value) noexcept nogil:
    if wide_integers:
        slot.wide = value
    else:
        slot.narrow = value
    return slot


cdef inline void *letter(const char *letters, int index) noexcept nogil:
    return <void *>(letters + index)


cdef inline void call_function(const BlasCall *call, void *function, P *p) noexcept nogil:
    cdef int dtype = call.dtype
    if call.family == vendor.BLAS_NRM2 or call.family == vendor.BLAS_ASUM:
        dtype = real_dtype(dtype)
    if dtype == FLOAT32:
        (<float *>call.result)[0] = (<Float32Function>function)(p[0], p[1], p[2], p[3], p[4])
    elif dtype == FLOAT64:
        (<double *>call.result)[0] = (<Float64Function>function)(p[0], p[1], p[2], p[3], p[4])
    elif dtype == COMPLEX64:
        (<Complex64 *>call.result)[0] = (<Complex64Function>function)(p[0], p[1], p[2], p[3], p[4])
    else:
        (<Complex128 *>call.result)[0] = (<Complex128Function>function)(
            p[0], p[1], p[2], p[3], p[4]
        )


cdef inline void call_member(const BlasCall *call, Index member) noexcept nogil:
    cdef P[13] p = [NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL]
    cdef Integer integers[13]
    cdef HostScalar alpha, beta
    cdef const BlasArray *array
    cdef const char *kinds = vendor.signature(call.family)
    cdef int n = 0, kind
    while True:
        kind = kinds[0]
        if kind == vendor.TRANS:
            p[n] = letter(b"NTC", call.trans)
        elif kind == vendor.TRANS_B:
            p[n] = letter(b"NTC", call.trans_b)
        elif kind == vendor.UPLO:
            p[n] = letter(b"LU", call.triangle == UPPER)
        elif kind == vendor.DIAG:
            p[n] = letter(b"NU", call.unit_diagonal)
        elif kind == vendor.SIDE:
            p[n] = letter(b"LR", call.right)
        elif kind <= vendor.SIZE_KU:
            p[n] = integer(&integers[n], vendor.size_of(call, kind))
        elif kind <= vendor.ARRAY_Y:
            array = vendor.array_of(call, kind)
            p[n] = array.data + member * array.batch_step * item_size(call.dtype)
            n += 1
            p[n] = integer(&integers[n], array.step)
        elif kind == vendor.ALPHA:
            p[n] = vendor.store(&alpha, &call.alpha, call.dtype)
        elif kind == vendor.BETA:
            p[n] = vendor.store(&beta, &call.beta, call.dtype)
        elif kind == vendor.PACKED_A:
            p[n] = call.a.data
        else:
            break
        n += 1
        kinds += 1
    cdef void *function = functions[call.family][call.dtype]
    if kind == vendor.RESULT:
        call_function(call, function, p)
    else:
        (<Subroutine>function)(
            p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7], p[8], p[9], p[10], p[11], p[12]
        )


cdef void update_by_halves(const BlasCall *call) noexcept nogil:
    """A rank update as two smaller ones, and the rectangle between their triangles."""
    cdef BlasCall first = call[0], second = call[0]
    cdef Index half = call.n // 2, size = item_size(call.dtype)
    cdef bint plain = call.trans == vendor.PLAIN
    first.n, second.n = half, call.n - half
    second.a.data += half * (1 if plain else call.a.step) * size
    second.c.data += half * (1 + call.c.step) * size
    if has_two_factors(call):
        second.b.data += half * (1 if plain else call.b.step) * size
    call_scipy(&first)
    call_scipy(&second)
    if call.triangle == UPPER:
        update_rectangle(&first, &second, call.c.data + half * call.c.step * size)
    else:
        update_rectangle(&second, &first, call.c.data + half * size)


cdef inline bint has_two_factors(const BlasCall *call) noexcept nogil:
    return call.family in (vendor.BLAS_SYR2K, vendor.BLAS_HER2K)


cdef void update_rectangle(const BlasCall *rows, const BlasCall *cols, char *c) noexcept nogil:
    """The part of a rank update in the rows of one triangle and the columns of another."""
    cdef BlasCall call = rows[0]
    cdef bint hermitian = rows.family in (vendor.BLAS_HERK, vendor.BLAS_HER2K)
    call.family, call.m, call.n, call.c.data = vendor.BLAS_GEMM, rows.n, cols.n, c
    call.trans_b = vendor.PLAIN
    if call.trans == vendor.PLAIN:
        call.trans_b = vendor.ADJOINT if hermitian else vendor.TRANSPOSE
    call.b = cols.b if has_two_factors(rows) else cols.a
    call_scipy(&call)
    if has_two_factors(rows):
        call.a, call.b, call.beta.re, call.beta.im = rows.b, cols.a, 1, 0
        if hermitian:
            call.alpha.im = -call.alpha.im
        call_scipy(&call)


cdef void call_scipy(const BlasCall *call) noexcept nogil:
    cdef Index member
    if needs_blocks(call):
        update_by_halves(call)
        return
    for member in range(call.batch):
        call_member(call, member)
