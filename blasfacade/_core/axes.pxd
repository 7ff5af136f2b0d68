from blasfacade._arrays.operand cimport Operand
from blasfacade._backends.records cimport MAX_AXES, Index, View


cdef struct Axes:
    int ndim
    Index shape[MAX_AXES]
    Index lead[MAX_AXES]  # strides
    Index other[MAX_AXES]


cdef void sort_axes(Axes *axes, Operand lead, Operand other, bint merge) noexcept
cdef View last_two(const Axes *axes, const Index *strides, Operand operand) noexcept
