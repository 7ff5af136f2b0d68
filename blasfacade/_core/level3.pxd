cimport cython

from blasfacade._arrays.operand cimport Operand
from blasfacade._backends.vendor cimport BlasArray, BlasCall
from blasfacade._core.matrices cimport MatrixCall


@cython.final
cdef class Level3(MatrixCall):
    cpdef product(self, Operand a, Operand b, c, alpha, beta)
    cpdef batched_product(self, Operand a, Operand b, c, alpha, beta)
    cpdef symmetric_product(self, Operand a, b, c, alpha, beta, side, bint hermitian)
    cpdef rank_update(self, Operand a, Operand b, c, alpha, beta, uplo, trans, bint hermitian)
    cpdef in_place(self, Operand a, b, alpha, side, bint solve)

    cdef int call_by_panels(self, BlasCall call) except -1
    cdef multiply(self, Operand a, Operand b, Operand c)
    cdef bint begin_product(self, Operand a, Operand b, Operand c, bint real_diagonal) except -1
    cdef int place(self, BlasCall *call, BlasArray *array, Operand matrix, bint flip, int allowed,
                   bint reads) except -1
    cdef int update_triangle(self, Operand a, Operand b, Operand c, int triangle, bint hermitian,
                             bint is_new) except -1
