"""Do two arrays share a byte? Quick tests settle the views of one matrix, and NumPy the rest."""

cimport numpy as cnp

from blasfacade._arrays.operand cimport is_empty, shape_of
from blasfacade._backends.records cimport MAX_AXES, Index, magnitude
from blasfacade._core.axes cimport Axes, sort_axes

import numpy as np

cnp.import_array()

cdef enum:
    # The exact problem is NP-complete. A search that gives up counts as an overlap.
    MAX_WORK = 100_000

cdef struct Span:
    Index start, length


cdef inline Span span_of(Operand operand, Index period) noexcept:
    """The bytes covered, leaving out the axes whose stride is a multiple of a nonzero period."""
    cdef Span span = Span(<Index>operand.data, operand.itemsize)
    cdef Index reach
    cdef int axis
    for axis in range(operand.ndim):
        if period == 0 or operand.strides[axis] % period:
            reach = (operand.shape[axis] - 1) * operand.strides[axis]
            span.start += min(reach, 0)
            span.length += magnitude(reach)
    return span


cdef inline Index largest_stride(Operand operand) noexcept:
    cdef Index largest = 0
    cdef int axis
    for axis in range(operand.ndim):
        if operand.shape[axis] > 1:
            largest = max(largest, magnitude(operand.strides[axis]))
    return largest


cdef bint interleave(Operand first, Operand second, Index period) noexcept:
    """Does each keep to its own part of every period, like two sets of a matrix's columns?"""
    if period == 0:
        return False
    cdef Span a = span_of(first, period), b = span_of(second, period)
    cdef Index gap = (b.start - a.start) % period
    if gap < 0:
        gap += period
    return a.length <= gap and gap + b.length <= period


cdef object stand_in(Operand operand):
    """A NumPy array at the same addresses. They may be a GPU's, so it must never be read."""
    cdef cnp.npy_intp shape[MAX_AXES]
    cdef cnp.npy_intp strides[MAX_AXES]
    for axis in range(operand.ndim):
        shape[axis], strides[axis] = operand.shape[axis], operand.strides[axis]
    return cnp.PyArray_New(
        np.ndarray, operand.ndim, shape, cnp.NPY_VOID, strides, operand.data, operand.itemsize, 0,
        None,
    )


cdef bint share_memory(first, second) except -1:
    return np.may_share_memory(first, second, MAX_WORK)


cdef bint overlap(Operand first, Operand second) except -1:
    cdef Span a = span_of(first, 0), b = span_of(second, 0)
    if a.start + a.length <= b.start or b.start + b.length <= a.start:
        return False
    if is_empty(first) or is_empty(second) or first.device != second.device:
        return False
    if interleave(first, second, largest_stride(first)):
        return False
    if interleave(first, second, largest_stride(second)):
        return False
    return share_memory(stand_in(first), stand_in(second))


cdef bint overlaps_itself(Operand operand) except -1:
    if operand.ndim == 1:
        return operand.shape[0] > 1 and magnitude(operand.strides[0]) < operand.itemsize
    cdef Axes axes
    cdef Index covered = operand.itemsize
    cdef int axis
    sort_axes(&axes, operand, operand, False)
    for axis in reversed(range(axes.ndim)):
        if magnitude(axes.lead[axis]) < covered:
            return not is_empty(operand) and slices_collide(stand_in(operand), shape_of(operand))
        covered += (axes.shape[axis] - 1) * magnitude(axes.lead[axis])
    return False


cdef bint slices_collide(array, tuple shape) except -1:
    # Two elements that collide can be shifted until one has index 0 where they first differ.
    for _ in shape:
        if share_memory(array[:1], array[1:]):
            return True
        array = array[0, ...]
    return False


cdef bint same_elements(Operand first, Operand second) noexcept:
    """Are these, of one shape, the same bytes at every index?"""
    cdef int axis
    if first.data != second.data or first.device != second.device or first.ndim != second.ndim:
        return False
    for axis in range(first.ndim):
        if first.shape[axis] > 1 and first.strides[axis] != second.strides[axis]:
            return False
    return True
