# Lowers the activations to NumPy, or to a kernel's walk over arrays of one shape.

cdef enum:
    NO_AXIS = -1
    LONG_LINE = 1024  # classes that keep a whole block busy
    MANY_LINES = 1 << 14  # frames that keep the GPU busy with one thread each

cdef tuple ELEMENT_OPS = tuple(ON_ELEMENTS), FRAME_OPS = tuple(ON_FRAMES)
cdef Kernel EACH_ELEMENT = real_kernel("activations.cu", "each_element", ELEMENT_OPS)
cdef Kernel EACH_LINE = real_kernel("activations.cu", "each_line", FRAME_OPS)
cdef dict ON_HOST = {
    op: np.errstate(all="ignore")(function) for op, function in (ON_ELEMENTS | ON_FRAMES).items()
}


cdef int class_axis(const Operand *x, axis) except -1:
    if not -x.ndim <= integer("axis", axis) < x.ndim:
        raise ShapeError(f"axis is {axis}, but {<object>x.name} has shape {shape_of(x)}")
    return integer("axis", axis) % x.ndim


cdef int plan_walk(Walk *job, Operand **operands, int count, int skipped) except -1:
    """Order all axes but one by the output's strides, and merge those that continue each other."""
    cdef const Operand *out = operands[0]
    cdef int k, axis, last = -1
    cdef bint continues
    job.size = 1
    for _, axis in sorted([(magnitude(out.strides[axis]), axis) for axis in range(out.ndim)]):
        if axis == skipped or out.shape[axis] == 1:
            continue
        continues = last >= 0
        for k in range(count):
            job.steps[last + 1][k] = operands[k].strides[axis] // out.itemsize
            continues = continues and job.steps[last + 1][k] == job.steps[last][k] * job.shape[last]
        if not continues:
            last += 1
            job.shape[last] = 1
        job.shape[last] *= out.shape[axis]
        job.size *= out.shape[axis]
    job.ndim = last + 1
    for k in range(count):
        job.data[k] = operands[k].data
        if skipped != NO_AXIS:
            job.length = out.shape[skipped]
            job.along[k] = operands[k].strides[skipped] // out.itemsize
    return 0


cdef int threads_per_line(const Walk *job) noexcept:
    cdef int width = 1
    if job.size >= MANY_LINES and magnitude(job.steps[0][1]) < magnitude(job.along[1]):
        return 1  # so that neighbouring threads read neighbouring memory
    while width < min(job.length, <Index>WARP):
        width *= 2
    return THREADS if job.length >= LONG_LINE else width


cdef int walk_on_cpu(void *record) except -1:
    cdef WalkCall self = <WalkCall>record
    arrays = [as_numpy(self.operands[k], self.operands[k].data) for k in range(self.count)]
    ON_HOST[self.op](*arrays, *self.settings)
    return 0


cdef int walk_on_gpu(void *record, void *queue) except -1:
    cdef WalkCall self = <WalkCall>record
    cdef Walk job
    plan_walk(&job, self.operands, self.count, self.axis)
    job.alpha, job.setting = self.call.alpha, self.setting
    if self.axis == NO_AXIS:
        threads = ceil_div(job.size, ELEMENTS_PER_THREAD)
        return self.launch(queue, EACH_ELEMENT, ELEMENT_OPS.index(self.op), threads, &job)
    job.width = threads_per_line(&job)
    return self.launch(queue, EACH_LINE, FRAME_OPS.index(self.op), job.size * job.width, &job)


@cython.final
@cython.no_gc
cdef class WalkCall(RealCall):
    cdef Operand *operands[4]  # the output, then the inputs
    cdef int count, axis
    cdef str op
    cdef double setting
    cdef tuple settings  # the host function's last arguments

    def each_element(self, str op, str name, x, out):
        self.add_input(name, x)
        return self.run(op, self.result(out), NO_AXIS, (), False)

    def each_frame(self, str op, x, axis, out):
        axis = class_axis(self.add_input("x", x), axis)
        return self.run(op, self.result(out), axis, (axis,), False)

    def sequence_error(self, labels, probs, gamma, grad, alpha, double smoothing):
        self.add_input("labels", labels)
        self.add_input("probs", probs)
        self.add_input("gamma", gamma)
        out = as_output(self.like_first("grad", grad))
        take_alpha(self.call, "alpha", <Argument>alpha, True)
        self.setting = smoothing
        self.run("SEQUENCE_ERROR", out, NO_AXIS, (self.call.alpha.re, smoothing), True)

    def drop_frames(self, labels, gamma, grad, double threshold, axis):
        first = self.add_input("labels", labels)
        self.add_input("gamma", gamma)
        out = as_output(self.like_first("grad", grad))
        axis, self.setting = class_axis(first, axis), threshold
        self.run("DROP_FRAMES", out, axis, (threshold, axis), True)

    cdef Operand *like_first(self, str name, array) except NULL:
        operand = self.input(name, array)
        require_same_shape(&self.call.operands[0], operand)
        return operand

    cdef Operand *add_input(self, str name, array) except NULL:
        operand = self.like_first(name, array)
        self.count = count_operands(self.call) + 1
        self.operands[self.count - 1] = operand
        return operand

    cdef Operand *result(self, out) except NULL:
        cdef const Operand *x = self.operands[1]
        if out is None:
            return self.new("out", shape_of(x), x.ndim == 2 and is_fortran(x))
        return as_output(self.like_first("out", out))

    cdef run(self, str op, Operand *out, int axis, tuple settings, bint reads_out):
        cdef int k
        self.op, self.operands[0], self.axis, self.settings = op, out, axis, settings
        begin(self.call)
        if out.count:
            prepare(self.call, out, reads_out)
            for k in range(1, self.count):
                prepare(self.call, self.operands[k], True)
                # In dropping a frame, every thread reads an element that one of them writes.
                if op == "DROP_FRAMES" or not same_elements(self.operands[k], out):
                    separate(self.call, self.operands[k], out, reads_out)
            self.submit_custom(walk_on_cpu, walk_on_gpu)
        return finish(self.call, out)
