"""Lowers the activations to NumPy, or to a kernel's walk over arrays of one shape."""

cimport cython

from blasfacade._arrays.operand cimport Operand, is_empty, shape_of
from blasfacade._backends.cuda.queue cimport Kernel
from blasfacade._backends.records cimport Index, ceil_div, magnitude
from blasfacade._core.overlap cimport same_elements
from blasfacade._core.staging cimport is_fortran
from blasfacade.nn._call cimport RealCall, as_numpy, real_kernel
from blasfacade.nn._jobs cimport ELEMENTS_PER_THREAD, THREADS, WARP, Walk

import numpy as np

from blasfacade._errors import ShapeError
from blasfacade.nn._call import integer
from blasfacade.nn._host_activations import ON_ELEMENTS, ON_FRAMES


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


cdef int class_axis(Operand x, axis) except -1:
    if not -x.ndim <= integer("axis", axis) < x.ndim:
        raise ShapeError(f"axis is {axis}, but {x.name} has shape {shape_of(x)}")
    return integer("axis", axis) % x.ndim


cdef int plan(Walk *job, list operands, int skipped) except -1:
    """Order all axes but one by the output's strides, and merge those that continue each other."""
    cdef Operand each, out = operands[0]
    cdef int k, axis, last = -1
    cdef bint continues
    job.size = 1
    for _, axis in sorted([(magnitude(out.strides[axis]), axis) for axis in range(out.ndim)]):
        if axis == skipped or out.shape[axis] == 1:
            continue
        continues = last >= 0
        for k, each in enumerate(operands):
            job.steps[last + 1][k] = each.strides[axis] // each.itemsize
            continues = continues and job.steps[last + 1][k] == job.steps[last][k] * job.shape[last]
        if not continues:
            last += 1
            job.shape[last] = 1
        job.shape[last] *= out.shape[axis]
        job.size *= out.shape[axis]
    job.ndim = last + 1
    for k, each in enumerate(operands):
        job.data[k] = each.data
        if skipped != NO_AXIS:
            job.length, job.along[k] = out.shape[skipped], each.strides[skipped] // each.itemsize
    return 0


cdef int threads_per_line(const Walk *job) noexcept:
    cdef int width = 1
    if job.size >= MANY_LINES and magnitude(job.steps[0][1]) < magnitude(job.along[1]):
        return 1  # so that neighbouring threads read neighbouring memory
    while width < min(job.length, <Index>WARP):
        width *= 2
    return THREADS if job.length >= LONG_LINE else width


@cython.final
@cython.no_gc
cdef class WalkCall(RealCall):
    cdef double setting

    def each_element(self, str op, str name, x, out):
        source = self.input(name, x)
        return self.run(op, [self.result(source, out), source], NO_AXIS, (), False)

    def each_frame(self, str op, x, axis, out):
        source = self.input("x", x)
        axis = class_axis(source, axis)
        return self.run(op, [self.result(source, out), source], axis, (axis,), False)

    def sequence_error(self, labels, probs, gamma, grad, alpha, double smoothing):
        inputs = [self.input("labels", labels), self.like("probs", probs)]
        inputs.append(self.like("gamma", gamma))
        operands = [self.output(self.like("grad", grad)), *inputs]
        self.take_alpha("alpha", alpha)
        self.setting = smoothing
        self.run("SEQUENCE_ERROR", operands, NO_AXIS, (self.alpha.re, smoothing), True)

    def drop_frames(self, labels, gamma, grad, double threshold, axis):
        inputs = [self.input("labels", labels), self.like("gamma", gamma)]
        operands = [self.output(self.like("grad", grad)), *inputs]
        axis, self.setting = class_axis(self.first, axis), threshold
        self.run("DROP_FRAMES", operands, axis, (threshold, axis), True)

    cdef Operand like(self, str name, array):
        operand = self.input(name, array)
        self.same_shape(self.first, operand)
        return operand

    cdef Operand result(self, Operand x, out):
        if out is None:
            return self.allocate("out", shape_of(x), self.dtype, x.ndim == 2 and is_fortran(x))
        return self.output(self.like("out", out))

    cdef run(self, str op, list operands, int axis, tuple settings, bint reads_out):
        """The output is the first operand. `settings` are the host function's last arguments."""
        cdef Operand each, out = operands[0]
        cdef Walk job
        self.begin()
        if is_empty(out):
            return self.finish(out)
        self.prepare(out, reads_out)
        for each in operands[1:]:
            self.prepare(each, True)
            # In dropping a frame, every thread reads an element that one of them writes.
            if op == "DROP_FRAMES" or not same_elements(each, out):
                self.separate(each, out, reads_out)
        if self.gpu is None:
            ON_HOST[op](*[as_numpy(each, each.data) for each in operands], *settings)
            return self.finish(out)
        plan(&job, operands, axis)
        job.alpha, job.setting = self.alpha, self.setting
        if axis == NO_AXIS:
            threads = ceil_div(job.size, ELEMENTS_PER_THREAD)
            self.launch(EACH_ELEMENT, ELEMENT_OPS.index(op), threads, &job)
        else:
            job.width = threads_per_line(&job)
            self.launch(EACH_LINE, FRAME_OPS.index(op), job.size * job.width, &job)
        return self.finish(out)
