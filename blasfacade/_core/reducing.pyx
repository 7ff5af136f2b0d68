"""Lowers the routines that reduce arrays to one number."""

cimport cython

from blasfacade._arrays.lookup cimport describe, dtype_name
from blasfacade._arrays.numpy_arrays cimport NUMPY, numpy_scalar
from blasfacade._arrays.operand cimport DTYPE_NAMES, HOST, is_empty, shape_of
from blasfacade._backends.any_number cimport INT64
from blasfacade._backends.backend cimport Scratch
from blasfacade._backends.records cimport (
    ASUM,
    DOT,
    DSDOT,
    FLOAT32,
    FLOAT64,
    FULL,
    IAMAX,
    IAMIN,
    NRM2,
    SDSDOT,
    Index,
    Reduction,
    View,
    item_size,
    real_dtype,
)
from blasfacade._core.jobs cimport submit_reduction
from blasfacade._core.overlap cimport overlap

from blasfacade._errors import DTypeError, ShapeError


cdef union HostResult:
    double parts[2]
    Index index


@cython.final
@cython.no_gc
cdef class Reducing(MatrixCall):
    cpdef dot(self, Operand x, y, out):
        return self.run(DOT, x, self.partner(x, y), out, self.dtype)

    cpdef wide_dot(self, x, y, out):
        cdef Operand first = self.single(x)
        return self.run(DSDOT, first, self.partner(first, y), out, FLOAT64)

    cpdef shifted_wide_dot(self, sb, x, y, out):
        cdef Operand first = self.single(x), second = self.partner(first, y)
        self.take_alpha("sb", sb)
        return self.run(SDSDOT, first, second, out, FLOAT32)

    cpdef norm(self, x, out):
        cdef Operand operand = self.input("x", x)
        return self.run(NRM2, operand, operand, out, real_dtype(self.dtype))

    cpdef absolute_sum(self, x, out):
        cdef Operand operand = self.input("x", x)
        return self.run(ASUM, operand, operand, out, real_dtype(self.dtype))

    cpdef search(self, x, out, bint largest):
        cdef Operand vector = self.vector("x", x)
        if vector.rows == 0:
            raise ShapeError("x has length 0, but an index needs at least one element")
        return self.run(IAMAX if largest else IAMIN, vector, vector, out, INT64)

    cdef Operand partner(self, Operand x, y):
        cdef Operand operand = self.input("y", y)
        self.same_shape(x, operand)
        return operand

    cdef Operand single(self, x):
        cdef Operand operand = self.input("x", x)
        if self.dtype != FLOAT32:
            raise DTypeError(f"x is {dtype_name(operand)}, but this routine takes float32")
        return operand

    cdef Operand take_out(self, out, int dtype):
        cdef Operand result = describe("out", out)
        if result.dtype != dtype:
            raise DTypeError(
                f"out is {dtype_name(result)}, but the result is {DTYPE_NAMES[dtype]}"
            )
        if result.ndim:
            raise ShapeError(f"out has shape {shape_of(result)}, but a 0-d array is needed")
        return self.output(self.join(result))

    cdef run(self, int op, Operand x, Operand y, out, int dtype):
        cdef Operand result = None if out is None else self.take_out(out, dtype)
        cdef HostResult number
        cdef Scratch index
        self.begin()
        if result is None and self.gpu is None and not self.settings.monitors:
            self.reduce_into(&number, op, x, y)
            return number.index if dtype == INT64 else numpy_scalar(&number, dtype)
        if result is None and self.gpu is not None and dtype == INT64:
            self.gpu.refuse_capture()
            index = self.gpu.scratch(sizeof(Index))
            self.reduce_into(index.data, op, x, y)
            self.finish(None)
            self.gpu.fetch(&number, index.data, sizeof(Index))
            return number.index

        cdef bint wants_number = result is None and self.first.device == HOST
        if wants_number:
            result = self.take_out(NUMPY.empty(x, (), dtype, False), dtype)
        elif result is None:
            result = self.allocate("out", (), dtype, False)
        self.prepare(result, False)
        if overlap(result, x) or overlap(result, y):
            self.stage(result, False, False, None)
        self.reduce_into(result.data, op, x, y)
        array = self.finish(result)
        if not wants_number:
            return array
        return array.item() if dtype == INT64 else array[()]

    cdef int reduce_into(self, void *result, int op, Operand x, Operand y) except -1:
        cdef View views[2]
        cdef Scratch zero
        if is_empty(x):  # back ends take no empty job, and one zero has the same sums
            zero = self.backend.scratch(item_size(self.dtype))
            views[0] = views[1] = View(zero.data, 1, 1, 1, 1, False)
            self.fill_zero(views[0], self.dtype)
        else:
            self.prepare(x, True)
            if y is not x:
                self.prepare(y, True)
            self.pair_up(x, y, True, views)
        cdef Reduction job = Reduction(op, self.dtype, views[0], views[1], self.alpha, FULL, result)
        return submit_reduction(self.backend, self.settings.vendor_only, &job)
