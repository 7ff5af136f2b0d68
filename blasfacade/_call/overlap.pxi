# Do two arrays share a byte? Quick tests settle the views of one matrix, and NumPy the rest.

cdef enum:
    # The exact problem is NP-complete. A search that gives up counts as an overlap.
    MAX_WORK = 100_000

cdef struct Span:
    Index start, length


cdef inline bint spans_meet(const Operand *first, const Operand *second) noexcept:
    return first.high > second.low and second.high > first.low


cdef inline bint overlap(const Operand *first,  # no-cython-lint: as for `begin`
                         const Operand *second) except -1:
    return spans_meet(first, second) and entwined_overlap(first, second)


cdef bint entwined_overlap(const Operand *first, const Operand *second) except -1:
    if not (first.count and second.count) or first.device != second.device:
        return False
    if interleave(first, second, largest_stride(second)):
        return False
    if interleave(first, second, largest_stride(first)):
        return False
    return share_memory(stand_in(first), stand_in(second))


cdef inline Index largest_stride(const Operand *operand) noexcept:
    cdef Index largest = 0
    cdef int axis
    for axis in range(operand.ndim):
        if operand.shape[axis] > 1:
            largest = max(largest, magnitude(operand.strides[axis]))
    return largest


cdef inline Span span_within(const Operand *operand, Index period) noexcept:
    """The bytes covered, leaving out the axes whose stride is a multiple of the period."""
    cdef Span span = Span(<Index>operand.data, operand.itemsize)
    cdef Index reach, stride
    cdef int axis
    for axis in range(operand.ndim):
        stride = magnitude(operand.strides[axis])
        if stride < period or stride > period and stride % period:
            reach = (operand.shape[axis] - 1) * operand.strides[axis]
            span.start += min(reach, 0)
            span.length += magnitude(reach)
    return span


cdef inline bint interleave(const Operand *first, const Operand *second, Index period) noexcept:
    """Does each keep to its own part of every period, like two sets of a matrix's columns?"""
    if period == 0:
        return False
    cdef Span a = span_within(first, period), b = span_within(second, period)
    cdef Index gap = (b.start - a.start) % period
    if gap < 0:
        gap += period
    return a.length <= gap and gap + b.length <= period


cdef object stand_in(const Operand *operand):
    """A NumPy array at the same addresses. They may be a GPU's, so it must never be read."""
    return ndarray_over(operand, operand.data, np.dtype((np.void, operand.itemsize)))


cdef bint share_memory(first, second) except -1:
    return np.may_share_memory(first, second, MAX_WORK)


cdef inline bint overlaps_itself(const Operand *operand) except -1:  # no-cython-lint: likewise
    cdef Index down, across
    if operand.ndim == 1:
        return magnitude(operand.strides[0]) < operand.itemsize and operand.shape[0] > 1
    if operand.ndim == 2:
        down, across = magnitude(operand.strides[0]), magnitude(operand.strides[1])
        if min(down, across) >= operand.itemsize and (
            down >= across * operand.shape[1] or across >= down * operand.shape[0]
        ):
            return False
    return axes_collide(operand)


cdef bint axes_collide(const Operand *operand) except -1:
    cdef Axes axes
    cdef Index covered = operand.itemsize
    cdef int axis
    sort_axes(&axes, operand, operand, False)
    for axis in reversed(range(axes.ndim)):
        if magnitude(axes.lead[axis]) < covered:
            return operand.count and slices_collide(stand_in(operand), operand.ndim)
        covered += (axes.shape[axis] - 1) * magnitude(axes.lead[axis])
    return False


cdef bint slices_collide(array, int ndim) except -1:
    # Two elements that collide can be shifted until one has index 0 where they first differ.
    for _ in range(ndim):
        if share_memory(array[:1], array[1:]):
            return True
        array = array[0, ...]
    return False


cdef bint same_elements(const Operand *first, const Operand *second) noexcept:
    """Are these the same numbers at every index?"""
    cdef int axis
    if first.data != second.data or first.device != second.device or first.ndim != second.ndim:
        return False
    if first.dtype != second.dtype:
        return False
    for axis in range(first.ndim):
        if first.shape[axis] != second.shape[axis]:
            return False
        if first.shape[axis] > 1 and first.strides[axis] != second.strides[axis]:
            return False
    return True
