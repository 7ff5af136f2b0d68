"""Lowers the routines that work element by element: most of level 1, `geam` and `dgmm`."""

cimport cython

from blasfacade._arrays.lookup cimport describe, dtype_name
from blasfacade._arrays.numpy_arrays cimport NUMPY
from blasfacade._arrays.operand cimport HOST, cells_of, is_empty, shape_of, view_of
from blasfacade._backends.any_number cimport OTHER_DTYPE, Number, read_number
from blasfacade._backends.cuda.scalars cimport convert_number
from blasfacade._backends.records cimport (
    AXPY,
    COMBINE,
    COMPLEX64,
    COMPLEX128,
    COPY,
    FLOAT32,
    MULTIPLY,
    RESCALE,
    ROTATE,
    ROTM,
    SCALE,
    SWAP,
    is_host,
    item_size,
    transposed,
)
from blasfacade._core.flags cimport is_right
from blasfacade._core.matrices cimport mismatch, require_length
from blasfacade._core.overlap cimport overlap, same_elements
from blasfacade._core.scalars cimport fetch_scalar, number_of
from blasfacade._core.staging cimport is_usable

from blasfacade._errors import ArgumentError, DTypeError, ShapeError


cdef enum:
    PARAM_LENGTH = 5


cdef inline Number element_of(Operand vector, int index) noexcept:
    cdef Number number = number_of(vector)
    number.data += index * vector.strides[0]
    return number


cdef inline bint read_alike(Operand x, Operand y) noexcept:
    return x.swapped == y.swapped and x.conj == y.conj and x.neg == y.neg


@cython.final
@cython.no_gc
cdef class Elementwise(MatrixCall):
    cpdef scale(self, alpha, x):
        cdef Operand z = self.output(self.input("x", x))
        self.take_alpha("alpha", alpha)
        return self.run(SCALE, z, z, True)

    cpdef add(self, alpha, x, y):
        cdef Operand source = self.input("x", x), z = self.paired_output(source, y)
        self.take_alpha("alpha", alpha)
        if is_host(&self.alpha, 0):
            self.beta.re = 1
            return self.run(RESCALE, z, z, True)
        return self.run(AXPY, source, z, True)

    cpdef combine(self, alpha, x, beta, y):
        cdef Operand source = self.input("x", x), z = self.paired_output(source, y)
        self.take_alpha("alpha", alpha)
        self.take_beta("beta", beta)
        if is_host(&self.alpha, 0):
            return self.run(RESCALE, z, z, not is_host(&self.beta, 0))
        op = AXPY if is_host(&self.beta, 1) and self.alpha_on_gpu is None else COMBINE
        return self.run(op, source, z, not is_host(&self.beta, 0))

    cpdef copy(self, x, y):
        cdef Operand source = self.input("x", x)
        return self.run(COPY, source, self.paired_output(source, y), False)

    cpdef swap(self, x, y):
        cdef Operand first = self.output(self.input("x", x)), second = self.paired_output(first, y)
        if not (same_elements(first, second) and read_alike(first, second)):
            self.require_disjoint(first, second)
            self.run(SWAP, first, second, True)

    cpdef rotate(self, x, y, c, s):
        cdef Operand first = self.output(self.input("x", x)), second = self.paired_output(first, y)
        self.require_disjoint(first, second)
        self.take_alpha("c", c, True)
        self.take_beta("s", s)
        self.run(ROTATE, first, second, True)

    cpdef rotate_modified(self, x, y, param):
        cdef Operand first = self.output(self.input("x", x)), second = self.paired_output(first, y)
        cdef double numbers[PARAM_LENGTH]
        cdef float singles[PARAM_LENGTH]
        cdef Scratch settled
        cdef Map job
        self.refuse_complex("rot")
        self.require_disjoint(first, second)
        on_gpu = self.take_param(param, numbers)
        self.begin()
        if not is_empty(first):
            self.plan(&job, ROTM, first, second, True)
            if on_gpu is not None:
                settled = self.settle_param(on_gpu, first, second)
                job.param = on_gpu.data if settled is None else settled.data
                job.param_on_device = True
            elif self.dtype == FLOAT32:
                for i in range(PARAM_LENGTH):
                    singles[i] = numbers[i]
                job.param = singles
            else:
                job.param = numbers
            self.submit(&job)
        self.finish(None)

    cpdef combine_matrices(self, Operand a, Operand b, c, alpha, beta):
        cdef Map job
        if b.rows != a.rows or b.cols != a.cols:
            raise mismatch(b, (a.rows, a.cols), a, None)
        self.take_alpha("alpha", alpha)
        self.take_beta("beta", beta)
        cdef Operand z = self.output_matrix("c", c, a.rows, a.cols, a, None)
        cdef bint reads_a = not is_host(&self.alpha, 0), reads_b = not is_host(&self.beta, 0)
        self.begin()
        if not is_empty(z):
            self.prepare(z, False)
            if reads_a:
                self.admit_term(a, z, False)
            if reads_b:
                self.admit_term(b, z, False)
            self.start_map(&job, COMBINE, cells_of(z))
            if reads_a:
                job.x = view_of(a)
            if reads_b:
                job.y = view_of(b)
            self.submit(&job)
        return self.finish(z)

    cpdef scale_lines(self, Operand a, Operand x, c, side):
        cdef Map job
        cdef bint right = is_right(side)
        require_length(x, a.cols if right else a.rows, a)
        cdef Operand z = self.output_matrix("c", c, a.rows, a.cols, a, None)
        self.begin()
        if not is_empty(z):
            self.prepare(z, False)
            self.admit_term(a, z, False)
            self.prepare(x, True)
            self.separate(x, z, False)
            self.start_map(&job, MULTIPLY, cells_of(z))
            job.x, job.y = cells_of(a), cells_of(x)
            job.y.cols, job.y.col_step = a.rows if right else a.cols, 0
            if right:
                job.y = transposed(job.y)
            self.submit(&job)
        return self.finish(z)

    cdef Operand paired_output(self, Operand x, y):
        cdef Operand z = self.input("y", y)
        self.same_shape(x, z)
        return self.output(z)

    cdef int require_disjoint(self, Operand x, Operand y) except -1:
        if overlap(x, y):
            raise ArgumentError("x and y overlap, but both are written, so they need to be apart")
        return 0

    cdef int admit_term(self, Operand term, Operand target, bint reads_target) except -1:
        """Prepare an input. It may stay where it is if each element only feeds its own place."""
        self.prepare(term, True)
        if term.transposed or not same_elements(term, target):
            self.separate(term, target, reads_target)
        return 0

    cdef int plan(self, Map *job, int op, Operand x, Operand z, bint reads_z) except -1:
        cdef View views[2]
        self.prepare(z, reads_z)
        if x is not z:
            self.admit_term(x, z, reads_z)
        self.pair_up(z, x, reads_z, views)
        self.start_map(job, op, views[0])
        job.x = views[1]
        return 0

    cdef run(self, int op, Operand x, Operand z, bint reads_z):
        cdef Map job
        self.begin()
        if not is_empty(z):
            self.plan(&job, op, x, z, reads_z)
            self.submit(&job)
        return self.finish(z)

    cdef Operand take_param(self, param, double *numbers):
        """Read `rotm`'s five numbers. If they are on a GPU, return their operand instead."""
        cdef Operand operand = None
        cdef tuple shape
        cdef int i
        if isinstance(param, (list, tuple)):
            shape = (len(param),)
        else:
            operand = describe("param", param)
            shape = shape_of(operand)
            if operand.library is NUMPY and (operand.swapped or operand.dtype == OTHER_DTYPE):
                operand = None  # NumPy reads these, one by one
            elif operand.dtype in (COMPLEX64, COMPLEX128, OTHER_DTYPE):
                raise DTypeError(f"param is {dtype_name(operand)}, but real numbers are needed")
        if shape != (PARAM_LENGTH,):
            raise ShapeError(f"param has shape {shape}, but five numbers are needed")
        if operand is not None and operand.device != HOST:
            return self.join(operand)
        for i in range(PARAM_LENGTH):
            if operand is None:
                numbers[i] = fetch_scalar("param", param[i], True).re
            else:
                numbers[i] = read_number(element_of(operand, i)).re
        if numbers[0] not in (-2, -1, 0, 1):
            raise ArgumentError(f"param starts with {numbers[0]}, but -2, -1, 0 or 1 is needed")
        return None

    cdef Scratch settle_param(self, Operand param, Operand x, Operand y):
        """A copy of a GPU's `param` in the call's dtype, or None if it can be read in place."""
        if (
            param.dtype == self.dtype
            and param.strides[0] == param.itemsize
            and is_usable(param)
            and not (overlap(param, x) or overlap(param, y))
        ):
            return None
        cdef int i, size = item_size(self.dtype)
        cdef Scratch copied = self.gpu.scratch(PARAM_LENGTH * size)
        for i in range(PARAM_LENGTH):
            convert_number(self.gpu.queue, element_of(param, i), self.dtype, copied.data + i * size)
        return copied
