# Lowers CTC to the CPU's loop, or to three kernels.

cdef Kernel DELIVER = real_kernel("ctc.cu", "deliver")
cdef Kernel EMISSIONS = real_kernel("ctc.cu", "ctc_emissions")
cdef Kernel SWEEP = real_kernel("ctc.cu", "ctc_sweep")
cdef Kernel JOIN = real_kernel("ctc.cu", "ctc_join")
cdef tuple KINDS = ("logits", "log_probs", "probs")  # in the order of native/jobs.h


cdef object download(const Operand *operand):
    """A NumPy copy of a GPU array that is not empty, for which this waits."""
    cdef Backend backend = backend_of(operand)
    if backend.is_capturing():
        raise ArgumentError(
            f"{<object>operand.name} is on the GPU, and cannot be fetched and checked while a CUDA "
            "graph is being captured; pass it from the host"
        )
    cdef cnp.ndarray memory = np.empty(operand.high - operand.low, np.uint8)
    backend.fetch(memory.data, <void *>operand.low, operand.high - operand.low)
    return as_numpy(operand, memory.data + (<Index>operand.data - operand.low)).copy()


cdef int ctc_on_cpu(void *record) except -1:
    cdef CtcCall self = <CtcCall>record
    cdef const NnLoops *loops = self.loops()
    self.point_to_tables(self.tables.data)
    with nogil:
        status = loops.ctc(&self.job)
    if status:
        raise MemoryError
    return 0


cdef int ctc_on_gpu(void *record, void *queue) except -1:
    cdef CtcCall self = <CtcCall>record
    cdef Ctc *job = &self.job
    cdef Scratch tables = self.send_tables(queue)
    cdef Index wide = 2 * item_size(self.call.dtype), passes = 1 if job.wanted == LOSS_ONLY else 2
    cdef Index lattice = (passes - 1) * 2 * wide * self.cells
    cdef Index edges = passes * job.batch * (job.frames + 1) * wide
    cdef Index integers = (2 * self.label_count + job.batch) * sizeof(int)
    cdef Scratch work = (<Queue>queue).scratch(2 * lattice + wide * self.cells + edges + integers)
    self.point_to_tables(tables.data)
    # The widest items come first, so that each table is aligned.
    job.lattices[0], job.lattices[1] = work.data, work.data + lattice
    job.emissions = work.data + 2 * lattice
    job.edges = job.emissions + wide * self.cells
    job.links = <int *>(job.edges + edges)
    job.outcomes = job.links + 2 * self.label_count

    self.launch(queue, EMISSIONS, 0, job.frames * job.batch * WARP, job)
    threads = min(ceil_div(self.most_labels + 1, WARP) * WARP, <Index>THREADS)
    (<Queue>queue).launch(SWEEP, self.call.dtype, 0, job.batch, passes, threads, job)
    if job.wanted != LOSS_ONLY:
        self.launch(queue, JOIN, 0, job.frames * job.batch * WARP, job)
    return 0


@cython.final
@cython.no_gc
cdef class CtcCall(RealCall):
    cdef readonly tuple shape
    cdef Ctc job
    cdef Index cells, label_count, most_labels
    cdef cnp.ndarray tables  # the samples, the labels and any deadlines
    cdef bint has_deadlines

    def __init__(self, x, kind, bint zero_infinity):
        self.shape = shape_of(self.input("x", x))
        if len(self.shape) != 3:
            raise ShapeError(f"x has shape {self.shape}, but (frames, batch, classes) is needed")
        if max(self.shape) > INT_MAX:
            raise ShapeError(f"x has shape {self.shape}, but each length needs to be below 2**31")
        self.job.frames, self.job.batch, self.job.classes = self.shape
        self.job.kind, self.job.zero_infinity = choice("kind", kind, KINDS), zero_infinity

    def fetch_integers(self, str name, array):
        """An integer array of any library, on the host or beside x, as a NumPy copy."""
        if library_of(array) is None:
            kind = type(array).__name__
            raise DTypeError(f"{name} is of type {kind}, but a sequence or plain array is needed")
        cdef const Operand *operand = describe(self.call, name, <Argument>array)
        if operand.device not in (HOST, self.call.operands[0].device):
            raise DeviceError(f"{name} is on GPU {operand.device}, but x is not")
        if operand.count == 0:
            return np.empty(shape_of(operand), np.int64)
        if operand.dtype == OTHER_DTYPE or "int" not in name_of(operand.dtype):
            raise DTypeError(f"{name} is {dtype_name(operand)}, but integers are needed")
        found = as_numpy(operand, operand.data) if operand.device == HOST else download(operand)
        return (-found if operand.marks.neg else found).astype(np.int64)

    def run(self, targets, str wanted, bint adds_exp=False):
        """The losses, and the array that `wanted` names: "grad", "gamma" or None. With `adds_exp`,
        the gradient for log-probabilities is PyTorch's."""
        cdef Ctc *job = &self.job
        cdef Operand *x = &self.call.operands[0]
        cdef Operand *loss = self.new("loss", (job.batch,))
        cdef Operand *result = NULL if wanted is None else self.new(wanted, self.shape)
        job.wanted = LOSS_ONLY if wanted is None else GRADIENT if wanted == "grad" else POSTERIORS
        job.adds_exp = job.wanted == GRADIENT and (adds_exp or job.kind == LOGITS)
        begin(self.call)
        if job.batch:
            prepare(self.call, x, True)
            if job.classes > 1 and x.strides[2] != x.itemsize and job.frames:
                stage(self.call, x, False, True, "its classes are not contiguous")
            job.x, job.blank = x.data, targets.blank
            job.frame_step, job.sample_step = x.strides[0] // x.itemsize, x.strides[1] // x.itemsize
            prepare(self.call, loss, False)
            job.loss = loss.data
            if result != NULL:
                prepare(self.call, result, False)
                job.result = result.data
            self.make_tables(targets)
            self.submit_custom(ctc_on_cpu, ctc_on_gpu)
        return <object>loss.array, finish(self.call, result)

    cdef int make_tables(self, targets) except -1:
        cdef Index n, frames, count
        parts = [np.empty(self.job.batch * sizeof(Sample) // sizeof(int), np.int32), targets.labels]
        self.has_deadlines = targets.deadlines is not None
        if self.has_deadlines:
            parts.append(targets.deadlines)
        self.tables = np.concatenate(parts, dtype=np.int32)
        for n, (frames, count) in enumerate(zip(targets.frames.tolist(), targets.counts.tolist())):
            (<Sample *>self.tables.data)[n] = Sample(self.label_count, self.cells, frames, count)
            self.label_count += count
            self.cells += frames * (count + 1)
            self.most_labels = max(self.most_labels, count)
        return 0

    cdef void point_to_tables(self, char *tables) noexcept:
        self.job.samples = <Sample *>tables
        self.job.labels = <int *>(self.job.samples + self.job.batch)
        if self.has_deadlines:
            self.job.deadlines = self.job.labels + self.label_count

    cdef Scratch send_tables(self, void *queue):
        """A copy from ordinary memory could wait, and a graph would not keep its source alive."""
        cdef Index first, count = len(self.tables)
        cdef Scratch sent = (<Queue>queue).scratch(count * sizeof(int))
        cdef Parcel parcel
        memset(&parcel, 0, sizeof(parcel))
        for first in range(0, count, PARCEL_WORDS):
            parcel.target = <int *>sent.data + first
            parcel.count = min(count - first, <Index>PARCEL_WORDS)
            memcpy(parcel.words, <int *>self.tables.data + first, parcel.count * sizeof(int))
            self.launch(queue, DELIVER, 0, parcel.count, &parcel)
        return sent
