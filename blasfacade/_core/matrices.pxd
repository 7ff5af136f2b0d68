cimport cython

from blasfacade._arrays.operand cimport Operand
from blasfacade._backends.records cimport Index
from blasfacade._core.call cimport Call

cdef enum:
    FLAT, AS_ROW, AS_COLUMN

cdef enum:
    NO_BATCH = -1


@cython.no_gc
cdef class MatrixCall(Call):
    # Inputs. Each method returns the operand, so that they chain.
    cpdef Operand vector(self, str name, array)
    cpdef Operand matrix(self, str name, array)
    cpdef Operand stack(self, str name, array)
    cpdef Operand general_band(self, ab, kl, ku, m)
    cpdef Operand dense_triangle(self, a, uplo)
    cpdef Operand band_triangle(self, ab, uplo)
    cpdef Operand packed_triangle(self, ap, uplo)
    cpdef Operand transform(self, Operand matrix, str name, flag)
    cpdef Operand conjugate(self, Operand operand)
    cpdef Operand triangular(self, Operand triangle, trans, diag)
    cdef Operand vector_stack(self, str name, array)

    # Outputs, which are allocated if None.
    cdef int allow_none(self, str name) except -1
    cdef Operand output_matrix(self, str name, array, Index rows, Index cols, Operand first,
                               Operand second)
    cdef Operand output_stack(self, str name, array, tuple shape, Operand first, Operand second)

    cdef int require_range(self, Operand operand, Index reach, bint reads) except -1
    cdef int rescale(self, Operand output, bint real_diagonal) except -1


cdef object mismatch(Operand wrong, tuple needed, Operand first, Operand second)
cdef int require_square(Operand matrix) except -1


cdef inline int require_length(Operand vector, Index length, Operand reason) except -1:
    if vector.rows != length:
        raise mismatch(vector, (length,), reason, None)
    return 0
