cimport cython

from blasfacade._backends.records cimport Index, View, size_shift

cdef enum:
    HOST = -1

# How a call on a GPU lets go of an array whose owner's stream it cannot know.
cdef enum:
    AT_ONCE, KEEP_UNTIL_DONE, WAIT_UNTIL_DONE


cdef class Library


@cython.final
cdef class Operand:
    cdef readonly str name
    cdef readonly object array
    cdef Library library
    cdef object owner  # whatever else keeps `data` alive
    cdef Operand next  # of the same call
    cdef Operand origin  # what this was before it was staged

    # The memory. Strides count bytes.
    cdef char *data
    cdef Index *shape
    cdef Index *strides
    cdef Index few_axes[6]
    cdef bytearray many_axes
    cdef readonly int ndim
    cdef int dtype, itemsize, device
    cdef char read_only, swapped, conj, neg, release

    # Its part in the call. `rows` and `cols` are those of the matrix that it stands for, after any
    # transposition; a vector has `rows` only. records.h explains the storage.
    cdef readonly Index rows, cols
    cdef Index kl, ku
    cdef char is_output, is_written, upright
    cdef char transposed, conjugated, storage, structure, triangle, unit_diagonal

    cdef int set_rank(self, int ndim) except -1
    cdef Operand duplicate(self)


cdef class Library:
    cdef bint needs_epilogue  # to note a write, or to let go of an array

    cdef int describe(self, Operand operand) except -1
    cdef object empty(self, Operand like, tuple shape, int dtype, bint fortran)
    cdef void *stream(self, int device) except? NULL
    cdef int note_write(self, Operand operand) except -1


cdef tuple DTYPE_NAMES
cdef int dtype_code(str name) except -1
cdef tuple shape_of(Operand operand)


cdef inline Operand new_operand(str name, array):
    cdef Operand operand = Operand.__new__(Operand)
    operand.name, operand.array = name, array
    return operand


cdef inline bint is_empty(Operand operand) noexcept:
    cdef int axis
    for axis in range(operand.ndim):
        if operand.shape[axis] == 0:
            return True
    return False


cdef inline Index count_of(Operand operand) noexcept:
    cdef Index count = 1
    cdef int axis
    for axis in range(operand.ndim):
        count *= operand.shape[axis]
    return count


cdef inline bint is_compact(Operand operand) noexcept:
    """Is it contiguous and in C order?"""
    cdef Index stride = operand.itemsize
    cdef int axis
    for axis in reversed(range(operand.ndim)):
        if operand.shape[axis] > 1 and operand.strides[axis] != stride:
            return False
        stride *= operand.shape[axis]
    return True


cdef inline Index batch_step_of(Operand operand) noexcept:
    """The elements from one matrix of a batch to the next; 0 for a lone or shared one."""
    if operand.ndim < 3 or operand.shape[0] == 1:
        return 0
    return operand.strides[0] >> size_shift(operand.dtype)


cdef inline View cells_of(Operand operand) noexcept:
    """The last two axes as they are stored. The strides must be multiples of the item size."""
    cdef int shift = size_shift(operand.dtype), last = operand.ndim - 1
    cdef View v = View(operand.data, 1, 1, 1, 1, operand.conj != operand.conjugated)
    if last == 0:
        v.rows, v.row_step = operand.shape[0], operand.strides[0] >> shift
    elif last > 0:
        v.rows, v.row_step = operand.shape[last - 1], operand.strides[last - 1] >> shift
        v.cols, v.col_step = operand.shape[last], operand.strides[last] >> shift
    return v


cdef inline View view_of(Operand operand) noexcept:
    """The cells of a dense operand, with its transposition applied."""
    cdef View v = cells_of(operand)
    if operand.transposed:
        return View(v.data, v.cols, v.rows, v.col_step, v.row_step, v.conj)
    return v
