"""Lowers the matrix-vector routines: to the back end's own code if it wants them, else to BLAS."""

cimport cython

from blasfacade._arrays.operand cimport batch_step_of, cells_of, is_empty, view_of
from blasfacade._backends.backend cimport VENDOR_CONJUGATES, VENDOR_READY, VENDOR_UNFIT
from blasfacade._backends.records cimport (
    BAND,
    COMBINE,
    DENSE,
    TRIANGULAR,
    Map,
    flipped,
    host_scalar,
    is_host,
    item_size,
    transposed,
)
from blasfacade._backends.vendor cimport by_columns
from blasfacade._core.blas_calls cimport (
    all_in_range,
    call_product,
    call_update,
    column_major,
    conjugates_only,
    face_storage,
    overruns_buffer,
    reach_of,
)
from blasfacade._core.jobs cimport is_broadcast, vector_reach
from blasfacade._core.matrices cimport AS_ROW, mismatch, require_length
from blasfacade._core.staging cimport is_fortran


cdef inline View vector_of(Operand operand) noexcept:
    """One column for each member of a batch."""
    return cells_of(operand) if operand.ndim == 1 else transposed(cells_of(operand))


cdef inline tuple shape_like(Operand vector, length):
    if not vector.upright:
        return (length,)
    return (1, length) if vector.upright == AS_ROW else (length, 1)


cdef inline Matrix matrix_of(Operand a) noexcept:
    cdef Matrix matrix = Matrix(
        view_of(a), a.rows, a.cols, a.kl, a.ku, a.storage, a.structure, a.triangle,
        a.unit_diagonal, False,
    )
    if a.transposed and a.storage == DENSE:
        matrix.triangle = flipped(a.triangle)
    elif a.transposed:
        matrix.cells, matrix.transposed = cells_of(a), True
        matrix.rows, matrix.cols = a.cols, a.rows
    return matrix


cdef inline int vendor_need(const Matrix *stored, View x, View y, bint conjugates) noexcept:
    if not by_columns(stored.cells) or is_broadcast(x) or is_broadcast(y):
        return VENDOR_UNFIT
    return VENDOR_CONJUGATES if conjugates else VENDOR_READY


@cython.final
@cython.no_gc
cdef class Level2(MatrixCall):
    cpdef product(self, Operand a, x, y, alpha, beta):
        """y = alpha A x + beta y"""
        cdef Operand source = self.vector("x", x), target
        require_length(source, a.cols, a)
        self.take_alpha("alpha", alpha)
        self.take_beta("beta", beta)
        if y is None:
            self.allow_none("y")
            y = self.first.library.empty(self.first, shape_like(source, a.rows), self.dtype, False)
        target = self.vector("y", y)
        require_length(target, a.rows, a)
        return self.accumulate(a, source, self.output(target))

    cpdef batched_product(self, Operand a, x, y, alpha, beta):
        cdef Operand source = self.vector_stack("x", x)
        if source.rows != a.cols:
            batch = (source.shape[0],) if source.ndim == 2 else ()
            raise mismatch(source, (*batch, a.cols), a, None)
        self.take_alpha("alpha", alpha)
        self.take_beta("beta", beta)
        return self.accumulate(a, source, self.output_stack("y", y, (a.rows,), a, source))

    cpdef in_place(self, Operand a, x, bint solve):
        """x = A x, or the solution of A x = x, for a triangular A."""
        cdef Operand vector = self.vector("x", x)
        require_length(vector, a.cols, a)
        self.output(vector)
        self.begin()
        if vector.rows:
            self.prepare(a, True)
            self.prepare(vector, True)
            self.separate(a, vector, True)
            self.multiply(a, vector, vector, solve)
        return self.finish(vector)

    cpdef outer(self, Operand x, Operand y, a, alpha):
        """A += alpha x transpose(y)"""
        self.take_alpha("alpha", alpha)
        cdef Operand target = self.output_matrix("a", a, x.rows, y.rows, x, y)
        self.begin()
        if not is_empty(target):
            self.prepare(target, a is not None)
            if a is None:
                self.fill_zero(cells_of(target), self.dtype)
            self.update(target, x, y, 1)
        return self.finish(target)

    cpdef hermitian_update(self, Operand x, Operand y, Operand a, alpha):
        """Of rank 1 if y is x."""
        require_length(x, a.rows, a)
        require_length(y, a.rows, a)
        self.take_alpha("alpha", alpha, y is x)
        self.output(a)
        self.begin()
        if a.rows:
            self.prepare(a, True)
            self.update(a, x, y, 1 if y is x else 2)
        return self.finish(a)

    cdef accumulate(self, Operand a, Operand x, Operand y):
        cdef bint reads_y = not is_host(&self.beta, 0)
        self.begin()
        if is_empty(y):
            return self.finish(y)
        if a.cols == 0 or is_host(&self.alpha, 0):
            self.rescale(y, False)
            return self.finish(y)
        self.prepare(a, True)
        self.prepare(x, True)
        self.prepare(y, reads_y)
        self.separate(a, y, reads_y)
        self.separate(x, y, reads_y)
        self.multiply(a, x, y, False)
        return self.finish(y)

    cdef int multiply(self, Operand a, Operand x, Operand y, bint solve) except -1:
        cdef Product job = Product(
            self.dtype, matrix_of(a), vector_of(x), vector_of(y), self.alpha, self.beta
        )
        cdef Matrix stored = column_major(job.a, self.dtype)
        cdef bint in_range = all_in_range(self.backend, self.dtype, &stored, job.x, job.y)
        cdef bint conjugates = job.x.conj or conjugates_only(&stored)
        cdef int need = vendor_need(&stored, job.x, job.y, conjugates) if in_range else VENDOR_UNFIT
        cdef bint batched = job.y.cols > 1
        if not (solve or batched or self.settings.vendor_only and in_range):
            if self.backend.product(&job, need):
                return 0
        if need == VENDOR_UNFIT or batched:
            self.fit_for_vendor(a, x, y, not is_host(&self.beta, 0) or y is x)
            stored = column_major(matrix_of(a), self.dtype)
            job.x, job.y = vector_of(x), vector_of(y)
        job.a = stored
        return self.vendor_product(&job, a, solve)

    cdef int update(self, Operand a, Operand x, Operand y, int rank) except -1:
        if is_host(&self.alpha, 0):
            return 0
        self.prepare(x, True)
        self.separate(x, a, True)
        if y is not x:
            self.prepare(y, True)
            self.separate(y, a, True)
        cdef Update job = Update(
            self.dtype, rank, matrix_of(a), cells_of(x), cells_of(y), self.alpha
        )
        cdef Update stored = job
        stored.a = column_major(job.a, self.dtype)
        face_storage(&stored)
        cdef bint in_range = all_in_range(self.backend, self.dtype, &stored.a, job.x, job.y)
        cdef bint conjugates = stored.x.conj or rank == 2 and stored.y.conj
        cdef int need = VENDOR_UNFIT
        if in_range:
            need = vendor_need(&stored.a, job.x, job.y, conjugates)
        if not (self.settings.vendor_only and in_range) and self.backend.update(&job, need):
            return 0
        if need == VENDOR_UNFIT:
            self.fit_for_vendor(a, x, y, True)
            stored.a = column_major(matrix_of(a), self.dtype)
            stored.x, stored.y = cells_of(x), cells_of(y)
            face_storage(&stored)
        return self.vendor_update(&stored)

    cdef int fit_for_vendor(self, Operand a, Operand x, Operand y, bint reads_y) except -1:
        """Stage what BLAS cannot address, and refuse what its integers cannot count."""
        cdef Matrix stored = matrix_of(a)
        cdef Operand vector
        self.require_range(a, reach_of(self.backend, &stored), True)
        for vector in (x, y):
            self.require_range(vector, vector_reach(vector_of(vector)), vector is x or reads_y)
        stored = column_major(matrix_of(a), self.dtype)
        if batch_step_of(a) < 0:
            self.stage(a, is_fortran(a), True, "its batch axis is reversed")
        elif a.storage == BAND and not by_columns(stored.cells):
            self.stage(a, True, True, "BLAS needs a band in Fortran order")
        elif not by_columns(stored.cells):
            self.stage(a, is_fortran(a), True, "it has no unit stride, or a reversed axis")
        for vector in (x, y):
            if is_broadcast(vector_of(vector)):
                self.stage(vector, False, True, "it is broadcast")
            elif vector.ndim == 2 and vector.shape[0] > 1 and vector.strides[0] < 0:
                self.stage(vector, False, vector is x or reads_y, "its batch axis is reversed")
            elif self.gpu is None and overruns_buffer(vector_of(vector), self.dtype):
                self.stage(vector, False, vector is x or reads_y, None)
        return 0

    cdef int vendor_product(self, Product *job, Operand a, bint solve) except -1:
        """BLAS cannot conjugate without transposing, but conj(A) x is conj(A conj(x))."""
        cdef bint conjugated = conjugates_only(&job.a)
        cdef View target = job.y
        cdef Scratch _plain_x, product
        cdef Map last
        job.x.conj ^= conjugated
        if job.a.structure == TRIANGULAR:
            if conjugated:
                self.copy_view(job.x, target)
            call_product(self.backend, job, 0, solve)
            return self.copy_view(job.x, target) if conjugated else 0

        _plain_x = self.resolve_conjugate(&job.x)
        if conjugated:
            product = self.backend.scratch(target.rows * target.cols * item_size(self.dtype))
            job.y = View(product.data, target.rows, target.cols, 1, target.rows, True)
            job.alpha, job.beta = host_scalar(1), host_scalar(0)
        call_product(self.backend, job, batch_step_of(a), False)
        if conjugated:
            self.start_map(&last, COMBINE, target)
            last.x = job.y
            self.submit(&last)
        return 0

    cdef int vendor_update(self, Update *job) except -1:
        _plain_x = self.resolve_conjugate(&job.x)
        _plain_y = self.resolve_conjugate(&job.y) if job.rank == 2 else None
        return call_update(self.backend, job)

    cdef Scratch resolve_conjugate(self, View *v):
        """Point a conjugated view at a plain copy, which lives as long as the result."""
        if not v.conj:
            return None
        cdef Scratch scratch = self.backend.scratch(v.rows * v.cols * item_size(self.dtype))
        cdef View plain = View(scratch.data, v.rows, v.cols, 1, v.rows, False)
        self.copy_view(v[0], plain)
        v[0] = plain
        return scratch
