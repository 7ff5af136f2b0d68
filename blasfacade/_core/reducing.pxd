cimport cython

from blasfacade._arrays.operand cimport Operand
from blasfacade._core.matrices cimport MatrixCall


@cython.final
cdef class Reducing(MatrixCall):
    cpdef dot(self, Operand x, y, out)
    cpdef wide_dot(self, x, y, out)
    cpdef shifted_wide_dot(self, sb, x, y, out)
    cpdef norm(self, x, out)
    cpdef absolute_sum(self, x, out)
    cpdef search(self, x, out, bint largest)

    cdef Operand partner(self, Operand x, y)
    cdef Operand single(self, x)
    cdef Operand take_out(self, out, int dtype)
    cdef run(self, int op, Operand x, Operand y, out, int dtype)
    cdef int reduce_into(self, void *result, int op, Operand x, Operand y) except -1
