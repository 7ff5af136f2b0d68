"""Lowers the LSTM to matrix products, and a loop or a kernel for the rest of each step."""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memset

from blasfacade._arrays.operand cimport Operand, cells_of, shape_of
from blasfacade._backends cimport vendor
from blasfacade._backends.backend cimport Scratch
from blasfacade._backends.cpu.scipy_blas cimport call_scipy
from blasfacade._backends.cuda.queue cimport Kernel
from blasfacade._backends.records cimport COPY, Index, Map, View, host_scalar, transposed
from blasfacade._backends.vendor cimport (
    BlasCall,
    blas_factor,
    blas_matrix,
    blas_vector,
    first_form,
    forms_of,
)
from blasfacade._core.jobs cimport is_in_range, matrix_reach
from blasfacade.nn._call cimport RealCall, real_kernel
from blasfacade.nn._jobs cimport THREADS, Cell, Projection, Sequence, Tile

from blasfacade._errors import DTypeError, ShapeError


cdef Kernel CELL = real_kernel("lstm.cu", "lstm_cell", ("false", "true"))
cdef Kernel PROJECTION = real_kernel("lstm.cu", "lstm_projection")


cdef inline View matrix(char *data, Index rows, Index cols) noexcept:
    return View(data, rows, cols, cols, 1, False)


cdef void multiply_tile(const Tile *tile) noexcept nogil:
    cdef BlasCall call
    memset(&call, 0, sizeof(call))
    call.family, call.dtype, call.batch = vendor.BLAS_GEMM, tile.dtype, 1
    call.m, call.n, call.k = tile.columns, tile.rows, tile.depth
    call.a.data, call.b.data, call.c.data = <char *>tile.w, <char *>tile.x, <char *>tile.y
    call.a.step, call.b.step, call.c.step = tile.w_step, tile.x_step, tile.y_step
    call.alpha, call.beta = host_scalar(1), host_scalar(tile.beta)
    call_scipy(&call)


@cython.final
@cython.no_gc
cdef class LstmCall(RealCall):
    cdef Operand weights
    cdef dict offsets

    def admit(self, str name, array):
        return shape_of(self.input(name, array))

    def gather(self, dict places, Index size):
        """A new vector that holds each admitted array at its start and column step."""
        cdef Operand part = self.first
        cdef Operand whole = self.allocate("the layer", (size,), self.dtype, False)
        cdef View source, target
        cdef Index start
        self.begin()
        self.prepare(whole, False)
        self.fill_zero(cells_of(whole), self.dtype)  # for the peephole that `cell` lacks
        while part is not whole:
            self.prepare(part, True)
            source = target = cells_of(part)
            start, target.col_step = places[part.name]
            target.data, target.row_step = whole.data + start * whole.itemsize, 1
            self.copy(source, target)
            part = part.next
        return self.finish(whole)

    def run(self, design, weights, xs, state, bint is_sequence):
        """Every step's h (None for a single step), and the last state."""
        cdef Operand x = self.input("xs" if is_sequence else "x", xs), hs = None
        cdef Operand old_h = None, old_c = None
        if x.ndim != 2 + is_sequence or x.shape[x.ndim - 1] != design.inputs:
            needed = f"{'steps, ' * is_sequence}batch, {design.inputs}"
            raise ShapeError(f"{x.name} has shape {shape_of(x)}, but ({needed}) is needed")
        self.weights, self.offsets = self.input("the layer", weights), design.offsets
        cdef Index steps = x.shape[0] if is_sequence else 1, batch = x.shape[x.ndim - 2]
        h_shape, c_shape = (batch, design.outputs), (batch, design.cells)
        if state is not None:
            if not isinstance(state, (tuple, list)) or len(state) != 2:
                kind = type(state).__name__
                raise DTypeError(f"state is of type {kind}, but a pair (h, c) or None is needed")
            old_h = self.shaped("state's h", state[0], h_shape)
            old_c = self.shaped("state's c", state[1], c_shape)
        cdef Operand h = self.allocate("h", h_shape, self.dtype, False)
        cdef Operand c = self.allocate("c", c_shape, self.dtype, False)
        if is_sequence:
            hs = self.allocate("hs", (steps, *h_shape), self.dtype, False)
        self.begin()
        if batch:
            self.start_from(old_h, h)
            self.start_from(old_c, c)
        if batch and steps:
            self.prepare(self.weights, True)
            if is_sequence:
                self.prepare(hs, False)
            self.advance(design, self.rows_of(x), steps, h, c, hs)
        self.finish(None)
        return hs.array if is_sequence else None, (h.array, c.array)

    cdef Operand shaped(self, str name, array, tuple shape):
        operand = self.input(name, array)
        if shape_of(operand) != shape:
            raise ShapeError(f"{name} has shape {shape_of(operand)}, but {shape} is needed")
        return operand

    cdef int start_from(self, Operand old, Operand new) except -1:
        self.prepare(new, False)
        if old is None:
            return self.fill_zero(cells_of(new), self.dtype)
        self.prepare(old, True)
        return self.copy(cells_of(old), cells_of(new))

    cdef View rows_of(self, Operand x) except *:
        """The samples of every step as one matrix that BLAS can take."""
        self.prepare(x, True)
        cdef View rows = cells_of(x)
        cdef Index steps = x.shape[0] if x.ndim == 3 else 1
        if steps > 1 and rows.rows == 1:
            rows.row_step = x.strides[0] // x.itemsize
        elif steps > 1 and x.strides[0] != rows.rows * x.strides[1]:
            rows.row_step = rows.col_step = 0
        rows.rows *= steps
        if not (forms_of(rows) and is_in_range(self.backend, matrix_reach(rows), self.dtype)):
            self.stage(x, False, True, "its samples do not form a matrix with a unit stride")
            rows = matrix(x.data, rows.rows, rows.cols)
        self.require_range(x, matrix_reach(rows), True)
        return rows

    cdef int advance(self, design, View x, Index steps, Operand h, Operand c, Operand hs) except -1:
        cdef Index batch = h.shape[0], outputs = h.shape[1], cells = c.shape[1], size = h.itemsize
        cdef Index gate_bytes = x.rows * design.gate_count * cells * size
        cdef Scratch work = self.backend.scratch(gate_bytes + batch * cells * size)
        cdef Sequence job
        job.cell = Cell(
            work.data, c.data, work.data + gate_bytes,
            self.part("bias"), self.part("peephole"), self.part("norm"),
            batch, cells, design.gate_count, design.activation, design.cell_clip,
        )
        job.after = Projection(
            NULL, self.part("projection_bias"), batch, outputs, design.projection_clip
        )
        job.x, job.steps, job.gemm = x, steps, multiply_tile
        job.weights, job.recurrent = self.part("weights"), self.part("recurrent")
        job.projection = self.part("projection")
        job.first_h = job.hs = h.data
        if hs is not None:
            job.hs = hs.data
        cdef bint done = False
        if self.gpu is None and not self.settings.vendor_only:
            loops = self.loops()
            with nogil:
                done = loops.sequence(&job)
        if not done:
            self.step_by_step(job, size)
        if hs is not None:
            last = hs.data + (steps - 1) * batch * outputs * size
            self.copy(matrix(last, batch, outputs), cells_of(h))
        return 0

    cdef int step_by_step(self, Sequence job, Index size) except -1:
        cdef Index _, batch = job.cell.batch, width = job.cell.gate_count * job.cell.cells
        cdef View h = matrix(job.first_h, batch, job.after.outputs)
        cdef View unprojected = matrix(job.cell.output, batch, job.cell.cells)
        self.multiply(job.x, job.weights, width, job.cell.gates, 0)
        for _ in range(job.steps):
            self.multiply(h, job.recurrent, width, job.cell.gates, 1)
            h.data = job.after.output = job.hs
            if job.projection == NULL:
                job.cell.output = h.data
            self.update_cells(&job.cell)
            if job.projection != NULL:
                self.multiply(unprojected, job.projection, h.cols, h.data, 0)
                self.finish_projection(&job.after)
            job.cell.gates += batch * width * size
            job.hs += batch * h.cols * size
        return 0

    cdef char *part(self, str field) except? NULL:
        if field not in self.offsets:
            return NULL
        return self.weights.data + <Index>self.offsets[field] * self.weights.itemsize

    cdef int copy(self, View source, View target) except -1:
        cdef Map job
        self.start_map(&job, COPY, target)
        job.x = source
        return self.submit(&job)

    cdef int multiply(self, View x, char *weights, Index width, char *y, double beta) except -1:
        """y = x weights + beta y in C order, with `width` columns. BLAS sees it transposed."""
        cdef BlasCall call
        cdef View result = transposed(matrix(y, x.rows, width))
        vendor.start(&call, vendor.BLAS_GEMV if x.rows == 1 else vendor.BLAS_GEMM, self.dtype)
        call.a = blas_matrix(&call, transposed(matrix(weights, x.cols, width)), 0)
        if x.rows == 1:  # gemm would pack the weights for a single use
            call.x, call.y = blas_vector(&call, transposed(x)), blas_vector(&call, result)
            call.m, call.n = width, x.cols
        else:
            call.trans_b = first_form(forms_of(transposed(x)))
            call.b = blas_factor(&call, transposed(x), call.trans_b, 0)
            call.c = blas_matrix(&call, result, 0)
            call.m, call.n, call.k = width, x.rows, x.cols
        call.alpha, call.beta = host_scalar(1), host_scalar(beta)
        return self.backend.call(&call)

    cdef int update_cells(self, const Cell *job) except -1:
        cdef bint has_norm = job.norm != NULL
        if self.gpu is not None:
            threads = job.batch * (THREADS if has_norm else job.cells)
            return self.launch(CELL, has_norm, threads, job)
        loops = self.loops()
        with nogil:
            loops.cell(job)
        return 0

    cdef int finish_projection(self, const Projection *job) except -1:
        if job.bias == NULL and job.clip == INFINITY:
            return 0
        if self.gpu is not None:
            return self.launch(PROJECTION, 0, job.batch * job.outputs, job)
        self.loops().projection(job)
        return 0
