"""The one record that describes an array, and what the core asks of an array's library."""

cimport cython

from blasfacade._backends.any_number cimport OTHER_DTYPE
from blasfacade._backends.records cimport MAX_AXES

from blasfacade._errors import ShapeError

# In the order of the codes in records.h and any_number.h.
DTYPE_NAMES = tuple(
    "float32 float64 complex64 complex128 int64 int32 int16 int8 uint64 uint32 uint16 uint8 bool "
    "float16 bfloat16".split()
)


cdef int dtype_code(str name) except -1:
    return DTYPE_NAMES.index(name) if name in DTYPE_NAMES else OTHER_DTYPE


cdef tuple shape_of(Operand operand):
    return tuple([operand.shape[axis] for axis in range(operand.ndim)])


@cython.final
@cython.no_gc
@cython.freelist(16)
cdef class Operand:
    cdef int set_rank(self, int ndim) except -1:
        if ndim <= 3:
            self.shape = self.few_axes
        elif ndim > MAX_AXES:
            raise ShapeError(f"{self.name} has {ndim} axes, but at most {MAX_AXES} are supported")
        else:
            self.many_axes = bytearray(2 * ndim * sizeof(Index))
            self.shape = <Index *><char *>self.many_axes
        self.ndim, self.strides = ndim, self.shape + ndim
        return 0

    cdef Operand duplicate(self):
        """Another description of the same memory."""
        cdef Operand twin = new_operand(self.name, self.array)
        cdef int axis
        twin.set_rank(self.ndim)
        for axis in range(self.ndim):
            twin.shape[axis], twin.strides[axis] = self.shape[axis], self.strides[axis]
        twin.data, twin.owner, twin.origin = self.data, self.owner, self.origin
        twin.dtype, twin.itemsize, twin.device = self.dtype, self.itemsize, self.device
        twin.swapped, twin.conj, twin.neg = self.swapped, self.conj, self.neg
        return twin


cdef class Library:
    cdef int describe(self, Operand operand) except -1:
        """Fill in the memory of `operand.array`."""
        raise NotImplementedError

    cdef object empty(self, Operand like, tuple shape, int dtype, bint fortran):
        """A new array on the device of `like`."""
        raise NotImplementedError

    cdef void *stream(self, int device) except? NULL:
        """The current stream on a GPU."""
        raise NotImplementedError

    cdef int note_write(self, Operand operand) except -1:
        return 0
