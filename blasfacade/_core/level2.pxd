cimport cython

from blasfacade._arrays.operand cimport Operand
from blasfacade._backends.backend cimport Scratch
from blasfacade._backends.records cimport Matrix, Product, Update, View
from blasfacade._core.matrices cimport MatrixCall


@cython.final
cdef class Level2(MatrixCall):
    cpdef product(self, Operand a, x, y, alpha, beta)
    cpdef batched_product(self, Operand a, x, y, alpha, beta)
    cpdef in_place(self, Operand a, x, bint solve)
    cpdef outer(self, Operand x, Operand y, a, alpha)
    cpdef hermitian_update(self, Operand x, Operand y, Operand a, alpha)

    cdef accumulate(self, Operand a, Operand x, Operand y)
    cdef int multiply(self, Operand a, Operand x, Operand y, bint solve) except -1
    cdef int update(self, Operand a, Operand x, Operand y, int rank) except -1
    cdef int fit_for_vendor(self, Operand a, Operand x, Operand y, bint reads_y) except -1
    cdef int vendor_product(self, Product *job, Operand a, bint solve) except -1
    cdef int vendor_update(self, Update *job) except -1
    cdef Scratch resolve_conjugate(self, View *v)
