from blasfacade._arrays.operand cimport Operand


cdef bint overlap(Operand first, Operand second) except -1
cdef bint overlaps_itself(Operand operand) except -1
cdef bint same_elements(Operand first, Operand second) noexcept
