# Lowers the LSTM to matrix products, and a loop or a kernel for the rest of each step.

cdef Kernel CELL = real_kernel("lstm.cu", "lstm_cell", ("false", "true"))
cdef Kernel PROJECTION = real_kernel("lstm.cu", "lstm_projection")


cdef int sequence_on_cpu(void *record) except -1:
    cdef LstmCall self = <LstmCall>record
    cdef const NnLoops *loops = self.loops()
    with nogil:
        self.is_done = loops.sequence(&self.job)
    return 0


cdef int sequence_on_gpu(void *record, void *queue) except -1:
    """A GPU goes step by step."""
    return 0


cdef int cells_on_cpu(void *record) except -1:
    cdef LstmCall self = <LstmCall>record
    cdef const NnLoops *loops = self.loops()
    with nogil:
        loops.cell(&self.job.cell)
    return 0


cdef int cells_on_gpu(void *record, void *queue) except -1:
    cdef const Cell *job = &(<LstmCall>record).job.cell
    cdef Index threads = job.batch * (job.cells if job.norm == NULL else THREADS)
    return (<LstmCall>record).launch(queue, CELL, job.norm != NULL, threads, job)


cdef int projection_on_cpu(void *record) except -1:
    (<LstmCall>record).loops().projection(&(<LstmCall>record).job.after)
    return 0


cdef int projection_on_gpu(void *record, void *queue) except -1:
    cdef const Projection *job = &(<LstmCall>record).job.after
    return (<LstmCall>record).launch(queue, PROJECTION, 0, job.batch * job.outputs, job)


@cython.final
@cython.no_gc
cdef class LstmCall(RealCall):
    cdef Operand *weights
    cdef dict offsets
    cdef Sequence job
    cdef bint is_done

    def admit(self, str name, array):
        return shape_of(self.input(name, array))

    def gather(self, dict places, Index size):
        """A new vector that holds each admitted array at its start and column step."""
        cdef Operand *whole = self.new("the layer", (size,))
        cdef Operand *part
        cdef View target
        cdef Index start
        begin(self.call)
        prepare(self.call, whole, False)
        fill_zero(self.call, cells_of(whole))  # for the peephole that `cell` lacks
        for k in range(count_operands(self.call) - 1):
            part = &self.call.operands[k]
            prepare(self.call, part, True)
            target = cells_of(part)
            start, target.col_step = places[<object>part.name]
            target.data, target.row_step = whole.data + start * whole.itemsize, 1
            self.copy(cells_of(part), target)
        return finish(self.call, whole)

    def run(self, design, weights, xs, state, bint is_sequence):
        """Every step's h (None for a single step), and the last state."""
        name = "xs" if is_sequence else "x"
        cdef Operand *x = self.input(name, xs)
        cdef Operand *old_h = NULL
        cdef Operand *old_c = NULL
        if x.ndim != 2 + is_sequence or x.shape[x.ndim - 1] != design.inputs:
            needed = f"{'steps, ' * is_sequence}batch, {design.inputs}"
            raise ShapeError(f"{name} has shape {shape_of(x)}, but ({needed}) is needed")
        self.weights, self.offsets = self.input("the layer", weights), design.offsets
        cdef Index steps = x.shape[0] if is_sequence else 1, batch = x.shape[x.ndim - 2]
        h_shape, c_shape = (batch, design.outputs), (batch, design.cells)
        if state is not None:
            if not isinstance(state, (tuple, list)) or len(state) != 2:
                kind = type(state).__name__
                raise DTypeError(f"state is of type {kind}, but a pair (h, c) or None is needed")
            old_h = self.shaped("state's h", state[0], h_shape)
            old_c = self.shaped("state's c", state[1], c_shape)
        cdef Operand *h = self.new("h", h_shape)
        cdef Operand *c = self.new("c", c_shape)
        cdef Operand *hs = self.new("hs", (steps, *h_shape)) if is_sequence else NULL
        begin(self.call)
        if batch:
            self.start_from(old_h, h)
            self.start_from(old_c, c)
        if batch and steps:
            prepare(self.call, self.weights, True)
            if is_sequence:
                prepare(self.call, hs, False)
            self.job.x, self.job.steps = self.rows_of(x), steps
            self.advance(design, h, c, hs)
        return finish(self.call, hs), (<object>h.array, <object>c.array)

    cdef Operand *shaped(self, str name, array, tuple shape) except NULL:
        operand = self.input(name, array)
        if shape_of(operand) != shape:
            raise ShapeError(f"{name} has shape {shape_of(operand)}, but {shape} is needed")
        return operand

    cdef int start_from(self, Operand *old, Operand *new) except -1:
        prepare(self.call, new, False)
        if old == NULL:
            return fill_zero(self.call, cells_of(new))
        prepare(self.call, old, True)
        return self.copy(cells_of(old), cells_of(new))

    cdef View rows_of(self, Operand *x) except *:
        """The samples of every step as one matrix."""
        prepare(self.call, x, True)
        cdef View rows = cells_of(x)
        cdef Index steps = x.shape[0] if x.ndim == 3 else 1
        if steps > 1 and rows.rows == 1:
            rows.row_step = x.strides[0] // x.itemsize
        elif steps > 1 and x.strides[0] != rows.rows * x.strides[1]:
            rows.row_step = rows.col_step = 0
        rows.rows *= steps
        if is_block(rows):
            return rows
        stage(self.call, x, False, True, "its samples do not form a matrix with a unit stride")
        return self.matrix(x.data, rows.rows, rows.cols)

    cdef int advance(self, design, Operand *h, Operand *c, Operand *hs) except -1:
        cdef Sequence *job = &self.job
        cdef Index batch = h.shape[0], outputs = h.shape[1], cells = c.shape[1], size = h.itemsize
        cdef Index gate_bytes = job.x.rows * design.gate_count * cells * size
        cdef Scratch work = self.call.backend.scratch(gate_bytes + batch * cells * size)
        job.cell = Cell(
            work.data, c.data, work.data + gate_bytes,
            self.part("bias"), self.part("peephole"), self.part("norm"),
            batch, cells, design.gate_count, design.activation, design.cell_clip,
        )
        job.after = Projection(
            NULL, self.part("projection_bias"), batch, outputs, design.projection_clip
        )
        job.weights, job.recurrent = self.part("weights"), self.part("recurrent")
        job.projection = self.part("projection")
        job.first_h, job.hs = h.data, h.data if hs == NULL else hs.data
        if not self.call.vendor_only:
            self.submit_custom(sequence_on_cpu, sequence_on_gpu)
        if not self.is_done:
            self.step_by_step(size)
        if hs != NULL:
            last = hs.data + (job.steps - 1) * batch * outputs * size
            self.copy(self.matrix(last, batch, outputs), cells_of(h))
        return 0

    cdef int step_by_step(self, Index size) except -1:
        cdef Sequence *job = &self.job
        cdef Index _, batch = job.cell.batch, width = job.cell.gate_count * job.cell.cells
        cdef View h = self.matrix(job.first_h, batch, job.after.outputs)
        cdef View unprojected = self.matrix(job.cell.output, batch, job.cell.cells)
        self.multiply(job.x, job.weights, width, job.cell.gates, 0)
        for _ in range(job.steps):
            self.multiply(h, job.recurrent, width, job.cell.gates, 1)
            h.data = job.after.output = job.hs
            if job.projection == NULL:
                job.cell.output = h.data
            self.submit_custom(cells_on_cpu, cells_on_gpu)
            if job.projection != NULL:
                self.multiply(unprojected, job.projection, h.cols, h.data, 0)
                if job.after.bias != NULL or job.after.clip != INFINITY:
                    self.submit_custom(projection_on_cpu, projection_on_gpu)
            job.cell.gates += batch * width * size
            job.hs += batch * h.cols * size
        return 0

    cdef char *part(self, str field) except? NULL:
        if field not in self.offsets:
            return NULL
        return self.weights.data + <Index>self.offsets[field] * self.weights.itemsize

    cdef View matrix(self, char *data, Index rows, Index cols) noexcept:
        """In C order."""
        return transposed(compact_view(data, cols, rows, self.call.dtype))

    cdef int copy(self, View source, View target) except -1:
        cdef Job job
        start_map(&job, COPY, target).x = source
        return submit(self.call, &job)

    cdef int multiply(self, View x, char *weights, Index width, char *y, double beta) except -1:
        """y = x weights + beta y, with `width` columns. Transposed, one sample is one vector."""
        cdef Job job
        start_job(&job, PRODUCT)
        job.product = Product(
            self.call.dtype, general_matrix(transposed(self.matrix(weights, x.cols, width))),
            transposed(x), transposed(self.matrix(y, x.rows, width)),
            host_scalar(1), host_scalar(beta), False,
        )
        self.call.subjects[0] = self.call.subjects[2] = &self.call.operands[0]
        self.call.subjects[1] = self.weights
        return submit(self.call, &job)
