from blasfacade._arrays.operand cimport Operand
from blasfacade._backends.any_number cimport Number
from blasfacade._backends.records cimport Scalar


cdef Operand parse_scalar(str name, value, bint real, Scalar *scalar)
cdef int require_real(str name, value) except -1
cdef Scalar fetch_scalar(str name, value, bint real) except *


cdef inline Number number_of(Operand operand) noexcept:
    return Number(operand.data, operand.dtype, operand.itemsize, operand.conj, operand.neg)
