# Restating level 2 jobs as calls of column-major BLAS.

from blasfacade._backends cimport vendor
from blasfacade._backends.backend cimport Backend
from blasfacade._backends.cpu.backend cimport CPU
from blasfacade._backends.records cimport (
    BAND,
    DENSE,
    GENERAL,
    HERMITIAN,
    PACKED,
    TRIANGULAR,
    Index,
    Matrix,
    Product,
    Update,
    View,
    flipped,
    is_complex,
    item_size,
    transposed,
)
from blasfacade._backends.vendor cimport BlasCall, blas_matrix, blas_vector, by_columns
from blasfacade._core.jobs cimport is_in_range, matrix_reach, tile_reach, vector_reach

# OpenBLAS overruns a work buffer of 32 MiB unchecked. It packs stepped vectors there, and a band
# product takes a vector's worth for each of up to 64 threads.
cdef enum:
    MAX_PACKED_BYTES = 4 << 20
    MAX_BYTES_PER_THREAD = 256 << 10


cdef inline Matrix column_major(Matrix a, int dtype) noexcept:
    """Restate a dense matrix that lies by rows in terms of its transpose."""
    if a.storage != DENSE or not by_columns(transposed(a.cells)):
        return a
    if by_columns(a.cells) and (a.structure == HERMITIAN or a.rows > 1 and not a.cells.conj):
        return a
    a.cells, a.rows, a.cols, a.triangle = transposed(a.cells), a.cols, a.rows, flipped(a.triangle)
    if a.structure == HERMITIAN:
        a.cells.conj ^= is_complex(dtype)
    else:
        a.transposed = True
    return a


cdef inline void face_storage(Update *job) noexcept:
    """Restate an update of a matrix as one of the transpose or conjugate that its cells hold."""
    if job.a.transposed or job.a.cells.conj:
        job.x, job.y = job.y, job.x
        job.x.conj ^= job.a.cells.conj
        job.y.conj ^= job.a.cells.conj


cdef inline bint conjugates_only(const Matrix *stored) noexcept:
    """BLAS has no flag for this."""
    return stored.cells.conj and not stored.transposed


cdef inline Index reach_of(Backend backend, const Matrix *a) noexcept:
    return max(matrix_reach(a.cells) if backend is CPU else tile_reach(a.cells), a.rows, a.cols)


cdef inline bint overruns_buffer(View v, int dtype) noexcept:
    return v.row_step != 1 and v.rows > MAX_PACKED_BYTES // item_size(dtype)


cdef inline bint all_in_range(Backend backend, int dtype, const Matrix *a, View x, View y) noexcept:
    """Is the job within the vendor's integers, and its work buffer?"""
    if backend is CPU and (
        a.storage == BAND and max(a.rows, a.cols) > MAX_BYTES_PER_THREAD // item_size(dtype)
        or overruns_buffer(x, dtype)
        or overruns_buffer(y, dtype)
    ):
        return False
    return is_in_range(backend, max(reach_of(backend, a), vector_reach(x), vector_reach(y)), dtype)


cdef inline void describe_matrix(BlasCall *call, Matrix a, Index batch_step) noexcept:
    if a.storage == BAND:  # diagonals outside the matrix are dropped, as not every BLAS takes them
        a.cells.data += max(a.ku - (a.cols - 1), 0) * item_size(call.dtype)
        call.kl, call.ku = min(a.kl, a.rows - 1), min(a.ku, a.cols - 1)
        call.k = call.kl + call.ku
    call.m, call.n, call.a = a.rows, a.cols, blas_matrix(call, a.cells, batch_step)
    call.triangle, call.unit_diagonal = a.triangle, a.unit_diagonal
    if a.transposed:
        call.trans = vendor.ADJOINT if a.cells.conj else vendor.TRANSPOSE


cdef inline int call_product(
    Backend backend, const Product *job, Index batch_step, bint solve
) except -1:
    """The matrix is column-major. Further columns of y are the rest of a batch."""
    cdef int family = vendor.BLAS_GEMV if job.a.structure == GENERAL else vendor.BLAS_HEMV
    cdef BlasCall call
    if job.a.structure == TRIANGULAR:
        family = vendor.BLAS_TRSV if solve else vendor.BLAS_TRMV
    vendor.start(&call, family + job.a.storage, job.dtype)
    describe_matrix(&call, job.a, batch_step)
    call.alpha, call.beta, call.batch = job.alpha, job.beta, job.y.cols
    call.x, call.y = blas_vector(&call, job.x), blas_vector(&call, job.y)
    return backend.call(&call)


cdef inline int call_update(Backend backend, const Update *job) except -1:
    """The job faces its storage, and only the y of a general update may be conjugated."""
    cdef int family = vendor.BLAS_GERC if job.y.conj else vendor.BLAS_GERU
    cdef BlasCall call
    if job.a.structure == HERMITIAN:
        family = vendor.BLAS_HER if job.rank == 1 else vendor.BLAS_HER2
        family += job.a.storage == PACKED
    vendor.start(&call, family, job.dtype)
    describe_matrix(&call, job.a, 0)
    call.alpha, call.x, call.y = job.alpha, blas_vector(&call, job.x), blas_vector(&call, job.y)
    return backend.call(&call)
