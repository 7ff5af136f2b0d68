# What OpenBLAS cannot be given. It checks none of this, and crashes, hangs or loses the answer.

from libc.float cimport DBL_MIN, FLT_MIN
from libc.math cimport fabs

from blasfacade._backends cimport vendor
from blasfacade._backends.records cimport (
    COMPLEX128,
    FLOAT32,
    UPPER,
    Index,
    is_complex,
    item_size,
    magnitude,
    real_dtype,
)
from blasfacade._backends.vendor cimport BlasArray, BlasCall


cdef enum:
    # Its work buffer has 32 MiB. Level 2 puts a vector there for each of 64 threads, and two more.
    MAX_VECTOR_BYTES = 480 << 10
    # A rank update packs up to 4 KiB there for each row of its triangle, after 3 MiB of other data.
    MAX_TRIANGLE = 4096
    # A longer dot product asks for threads. If it runs on one of them, it waits for itself.
    MAX_COLUMN = 10000
    # It sums in the data's precision, in a row, or in about 32 lanes if the data is contiguous.
    MAX_TERMS = 4096
    LANES = 32
    # Some kernels load up to 32 bytes past an operand, which is harmless within its last page.
    READ_AHEAD = 32
    PAGE = 4096


cdef inline bint is_within_limits(const BlasCall *call) noexcept:
    cdef int family = call.family
    if family >= vendor.BLAS_GEMM:
        return family != vendor.BLAS_TRSM or has_reciprocals(call)
    if family == vendor.BLAS_SCAL:
        return not is_complex(call.dtype) or may_read_past(call, &call.x, 1)
    if family in (vendor.BLAS_DOTU, vendor.BLAS_DOTC, vendor.BLAS_ASUM):
        return real_dtype(call.dtype) != FLOAT32 or is_short_sum(call)
    if family < vendor.BLAS_GEMV:
        return True
    if max(call.m, call.n) * item_size(call.dtype) > MAX_VECTOR_BYTES:
        return False
    if family in (vendor.BLAS_GBMV, vendor.BLAS_HBMV, vendor.BLAS_TBMV):
        return max(call.k, call.kl + call.ku) < MAX_COLUMN
    if family in (vendor.BLAS_HPMV, vendor.BLAS_TPMV):
        return call.n <= MAX_COLUMN
    if family == vendor.BLAS_HEMV:
        return may_read_past(call, &call.a, call.n) and may_read_past(call, &call.y, 1)
    if family == vendor.BLAS_TRMV:  # the kernel for the oldest CPUs overruns a buffer on the stack
        return not (call.dtype == COMPLEX128 and call.trans == vendor.PLAIN and 64 < call.n <= 128)
    if family in (vendor.BLAS_TRSV, vendor.BLAS_TBSV, vendor.BLAS_TPSV):  # the real ones divide
        return not is_complex(call.dtype) or has_reciprocals(call)
    return True


cdef inline bint needs_blocks(const BlasCall *call) noexcept nogil:
    """The rest of level 3 keeps to the buffer at any size."""
    return vendor.BLAS_SYRK <= call.family <= vendor.BLAS_HER2K and call.n > MAX_TRIANGLE


cdef inline bint is_short_sum(const BlasCall *call) noexcept:
    cdef bint in_lanes = call.x.step == 1 and (call.family == vendor.BLAS_ASUM or call.y.step == 1)
    return call.n << is_complex(call.dtype) <= MAX_TERMS * (LANES if in_lanes else 1)


cdef inline bint may_read_past(const BlasCall *call, const BlasArray *array, Index rows) noexcept:
    """The array has n columns, or n elements if `rows` is 1."""
    cdef Index span = ((call.n - 1) * magnitude(array.step) + rows) * item_size(call.dtype)
    return <size_t>(array.data + span - 1) % PAGE < PAGE - READ_AHEAD


cdef inline bint has_reciprocals(const BlasCall *call) noexcept:
    """Is the reciprocal of each diagonal element a normal number? OpenBLAS multiplies by it."""
    if call.unit_diagonal:
        return True
    cdef Index count = call.m if call.family == vendor.BLAS_TRSM and not call.right else call.n
    cdef Index at = 0, step = call.a.step + 1, growth = 0
    cdef bint upper = call.triangle == UPPER
    if call.family == vendor.BLAS_TBSV:
        at, step = call.k if upper else 0, call.a.step
    elif call.family == vendor.BLAS_TPSV:
        step, growth = 2 if upper else count, 1 if upper else -1
    cdef double least = FLT_MIN if real_dtype(call.dtype) == FLOAT32 else DBL_MIN, size
    for _ in range(count):
        size = larger_part(call.a.data + at * item_size(call.dtype), call.dtype)
        if not least <= size <= 0.5 / least:  # a complex reciprocal goes by way of twice the size
            return False
        at += step
        step += growth
    return True


cdef inline double larger_part(const char *number, int dtype) noexcept:
    cdef int last = is_complex(dtype)
    if real_dtype(dtype) == FLOAT32:
        return max(fabs((<const float *>number)[0]), fabs((<const float *>number)[last]))
    return max(fabs((<const double *>number)[0]), fabs((<const double *>number)[last]))
