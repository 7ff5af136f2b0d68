"""Putting the axes of two arrays of one shape in the order in which they are best walked."""

from blasfacade._backends.records cimport magnitude


cdef void sort_axes(Axes *axes, Operand lead, Operand other, bint merge) noexcept:
    """Slowest first for `lead`, without those of length 1. Neighbours may be merged into one."""
    cdef int axis, place, n = 0
    for axis in range(lead.ndim):
        if lead.shape[axis] != 1:
            place = n
            while place and magnitude(axes.lead[place - 1]) < magnitude(lead.strides[axis]):
                put(axes, place, axes.shape[place - 1], axes.lead[place - 1], axes.other[place - 1])
                place -= 1
            put(axes, place, lead.shape[axis], lead.strides[axis], other.strides[axis])
            n += 1
    axes.ndim = n
    if n == 0:
        put(axes, 0, 1, lead.itemsize, other.itemsize)
        axes.ndim = 1
    elif merge:
        merge_neighbours(axes)


cdef inline void put(Axes *axes, int place, Index length, Index lead, Index other) noexcept:
    axes.shape[place], axes.lead[place], axes.other[place] = length, lead, other


cdef void merge_neighbours(Axes *axes) noexcept:
    cdef int axis, last = 0
    cdef Index length
    for axis in range(1, axes.ndim):
        length = axes.shape[axis]
        if (
            axes.lead[last] == length * axes.lead[axis]
            and axes.other[last] == length * axes.other[axis]
        ):
            length *= axes.shape[last]
        else:
            last += 1
        put(axes, last, length, axes.lead[axis], axes.other[axis])
    axes.ndim = last + 1


cdef View last_two(const Axes *axes, const Index *strides, Operand operand) noexcept:
    """The fastest axis as rows, and any before it as columns."""
    cdef int last = axes.ndim - 1
    cdef View v = View(
        operand.data, axes.shape[last], 1, strides[last] // operand.itemsize, 1,
        operand.conj != operand.conjugated,
    )
    if last:
        v.cols, v.col_step = axes.shape[last - 1], strides[last - 1] // operand.itemsize
    return v
