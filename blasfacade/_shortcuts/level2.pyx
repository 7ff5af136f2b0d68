"""Shortcuts for a matrix and vectors."""

cimport numpy as cnp
from cpython.object cimport PyObject

from blasfacade._backends.backend cimport VENDOR_READY
from blasfacade._backends.cpu.backend cimport CPU
from blasfacade._backends.records cimport (
    BAND,
    DENSE,
    FULL,
    GENERAL,
    HERMITIAN,
    LOWER,
    PACKED,
    TRIANGULAR,
    UPPER,
    Matrix,
    Product,
    Update,
    View,
    flipped,
    host_scalar,
    is_complex,
    real_dtype,
    transposed,
)
from blasfacade._backends.vendor cimport ADJOINT, PLAIN, by_columns
from blasfacade._core.blas_calls cimport (
    all_in_range,
    call_product,
    call_update,
    column_major,
    conjugates_only,
    face_storage,
)
from blasfacade._core.jobs cimport packed_order
from blasfacade._shortcuts.plain cimport (
    Plain,
    apply_trans,
    are_apart,
    read,
    read_factor,
    read_flag,
    read_number,
    read_size,
)

cnp.import_array()

# A variant is a storage plus any of these.
cdef enum:
    STORAGE = 3
    REAL_ONLY = 4
    CONJUGATED = 8
    RANK_2 = 16
    SOLVE = 32


cdef inline Matrix general(View cells) noexcept:
    return Matrix(cells, cells.rows, cells.cols, 0, 0, DENSE, GENERAL, FULL, False, False)


cdef inline bint read_triangle(
    PyObject *array, PyObject *uplo, int variant, int *dtype, Plain *plain, Matrix *a, bint writes
) noexcept:
    cdef int storage = variant & STORAGE, lower = False
    if not read(array, 1 if storage == PACKED else 2, dtype, plain, writes):
        return False
    if not read_flag(uplo, b"UL", &lower) or variant & REAL_ONLY and is_complex(dtype[0]):
        return False
    a[0] = general(plain.view)
    a.storage, a.structure, a.triangle = storage, HERMITIAN, LOWER if lower else UPPER
    if storage == PACKED:
        a.rows = a.cols = packed_order(a.rows)
    elif storage == BAND:
        a.kl, a.ku, a.rows = (a.rows - 1) * lower, (a.rows - 1) * (not lower), a.cols
    return a.rows == a.cols


cdef inline bint apply_stored_trans(PyObject *flag, int dtype, Matrix *a) noexcept:
    """For a band or packed matrix, whose cells cannot be turned."""
    cdef int trans = PLAIN
    if not read_flag(flag, b"NTC", &trans):
        return False
    a.transposed, a.cells.conj = trans != PLAIN, trans == ADJOINT and is_complex(dtype)
    return True


cdef inline bint multiply(Product *job, bint solve, bint vendor_only) except -1:
    cdef bint turned = job.a.transposed
    if job.y.rows != (job.a.cols if turned else job.a.rows):
        return False
    if job.x.rows != (job.a.rows if turned else job.a.cols):
        return False
    if not (solve or vendor_only) and CPU.product(job, VENDOR_READY):
        return True
    job.a = column_major(job.a, job.dtype)
    if conjugates_only(&job.a) or not is_ready(job.dtype, &job.a, job.x, job.y):
        return False
    call_product(CPU, job, 0, solve)
    return True


cdef inline bint update(Update *job, bint vendor_only) except -1:
    if job.x.rows != job.a.rows or job.y.rows != job.a.cols:
        return False
    if not vendor_only and CPU.update(job, VENDOR_READY):
        return True
    job.a = column_major(job.a, job.dtype)
    face_storage(job)
    if job.x.conj or not is_ready(job.dtype, &job.a, job.x, job.y):
        return False
    call_update(CPU, job)
    return True


cdef inline bint is_ready(int dtype, const Matrix *stored, View x, View y) noexcept:
    return by_columns(stored.cells) and all_in_range(CPU, dtype, stored, x, y)


cdef inline object accumulate(
    Product *job, const Plain *a, int dtype, PyObject **arguments, bint vendor_only
):
    """The part of (a, x, y, alpha, beta) that follows the matrix."""
    cdef Plain x, y
    if not (
        read(arguments[1], 1, &dtype, &x, False)
        and read(arguments[2], 1, &dtype, &y, True)
        and are_apart(a, &y)
        and are_apart(&x, &y)
        and read_factor(arguments[3], dtype, &job.alpha)
        and read_number(arguments[4], dtype, &job.beta)
    ):
        return NotImplemented
    job.dtype, job.x, job.y = dtype, x.view, y.view
    return <object>arguments[2] if multiply(job, False, vendor_only) else NotImplemented


cdef object gemv(int _variant, int dtype, PyObject **arguments, bint vendor_only):
    cdef Plain a
    cdef Product job
    if not (read(arguments[0], 2, &dtype, &a, False) and apply_trans(arguments[5], dtype, &a.view)):
        return NotImplemented
    job.a = general(a.view)
    return accumulate(&job, &a, dtype, arguments, vendor_only)


cdef object gbmv(int _variant, int dtype, PyObject **arguments, bint vendor_only):
    cdef Plain a
    cdef Product job
    if not read(arguments[0], 2, &dtype, &a, False):
        return NotImplemented
    job.a = general(a.view)
    job.a.storage, job.a.rows = BAND, job.a.cols
    if not (
        read_size(arguments[5], &job.a.kl)
        and read_size(arguments[6], &job.a.ku)
        and a.view.rows == job.a.kl + job.a.ku + 1
        and (<object>arguments[7] is None or read_size(arguments[7], &job.a.rows))
        and apply_stored_trans(arguments[8], dtype, &job.a)
    ):
        return NotImplemented
    return accumulate(&job, &a, dtype, arguments, vendor_only)


cdef object hemv(int variant, int dtype, PyObject **arguments, bint vendor_only):
    cdef Plain a
    cdef Product job
    if not read_triangle(arguments[0], arguments[5], variant, &dtype, &a, &job.a, False):
        return NotImplemented
    return accumulate(&job, &a, dtype, arguments, vendor_only)


cdef object trmv(int variant, int dtype, PyObject **arguments, bint vendor_only):
    cdef Plain a, x
    cdef Product job
    cdef int unit = False
    if not (
        read_triangle(arguments[0], arguments[2], variant, &dtype, &a, &job.a, False)
        and read(arguments[1], 1, &dtype, &x, True)
        and are_apart(&a, &x)
        and apply_stored_trans(arguments[3], dtype, &job.a)
        and read_flag(arguments[4], b"NU", &unit)
    ):
        return NotImplemented
    if job.a.storage == DENSE and job.a.transposed:
        job.a.cells, job.a.triangle = transposed(job.a.cells), flipped(job.a.triangle)
        job.a.transposed = False
    job.a.structure, job.a.unit_diagonal = TRIANGULAR, unit
    job.dtype, job.x, job.y = dtype, x.view, x.view
    job.alpha, job.beta = host_scalar(1), host_scalar(0)
    return <object>arguments[1] if multiply(&job, variant & SOLVE, vendor_only) else NotImplemented


cdef inline bint read_vectors(
    Update *job, PyObject *first, PyObject *second, int dtype, const Plain *a
) noexcept:
    cdef Plain x, y
    if not (read(first, 1, &dtype, &x, False) and read(second, 1, &dtype, &y, False)):
        return False
    job.dtype, job.x, job.y = dtype, x.view, y.view
    return are_apart(&x, a) and are_apart(&y, a)


cdef object ger(int variant, int dtype, PyObject **arguments, bint vendor_only):
    cdef Plain a
    cdef Update job
    if not (
        read(arguments[2], 2, &dtype, &a, True)
        and read_vectors(&job, arguments[0], arguments[1], dtype, &a)
        and read_factor(arguments[3], dtype, &job.alpha)
        and not (variant & REAL_ONLY and is_complex(dtype))
    ):
        return NotImplemented
    job.rank, job.a, job.y.conj = 1, general(a.view), variant == CONJUGATED and is_complex(dtype)
    return <object>arguments[2] if update(&job, vendor_only) else NotImplemented


cdef object her(int variant, int dtype, PyObject **arguments, bint vendor_only):
    """(x, a, alpha, uplo), or with rank 2 (x, y, a, alpha, uplo)."""
    cdef Plain a
    cdef Update job
    job.rank = 2 if variant & RANK_2 else 1
    cdef PyObject **rest = arguments + job.rank
    if not (
        read_triangle(rest[0], rest[2], variant, &dtype, &a, &job.a, True)
        and read_vectors(&job, arguments[0], arguments[job.rank - 1], dtype, &a)
        and read_factor(rest[1], dtype if job.rank == 2 else real_dtype(dtype), &job.alpha)
    ):
        return NotImplemented
    return <object>rest[0] if update(&job, vendor_only) else NotImplemented


BODIES = {
    "gemv": (<size_t>gemv, 0),
    "gbmv": (<size_t>gbmv, 0),
    "ger": (<size_t>ger, REAL_ONLY),
    "geru": (<size_t>ger, 0),
    "gerc": (<size_t>ger, CONJUGATED),
}
for storage, real, hermitian, triangular in [
    (DENSE, "sy", "he", "tr"), (BAND, "sb", "hb", "tb"), (PACKED, "sp", "hp", "tp")
]:
    BODIES[f"{triangular}mv"] = <size_t>trmv, storage
    BODIES[f"{triangular}sv"] = <size_t>trmv, storage + SOLVE
    for prefix, variant in (real, storage + REAL_ONLY), (hermitian, storage):
        BODIES[f"{prefix}mv"] = <size_t>hemv, variant
        if storage != BAND:
            BODIES[f"{prefix}r"] = <size_t>her, variant
            BODIES[f"{prefix}r2"] = <size_t>her, variant + RANK_2
