cimport cython

from blasfacade._arrays.operand cimport Operand
from blasfacade._backends.backend cimport Scratch
from blasfacade._backends.records cimport Map, View
from blasfacade._core.matrices cimport MatrixCall


@cython.final
cdef class Elementwise(MatrixCall):
    cpdef scale(self, alpha, x)
    cpdef add(self, alpha, x, y)
    cpdef combine(self, alpha, x, beta, y)
    cpdef copy(self, x, y)
    cpdef swap(self, x, y)
    cpdef rotate(self, x, y, c, s)
    cpdef rotate_modified(self, x, y, param)
    cpdef combine_matrices(self, Operand a, Operand b, c, alpha, beta)
    cpdef scale_lines(self, Operand a, Operand x, c, side)

    cdef Operand paired_output(self, Operand x, y)
    cdef int require_disjoint(self, Operand x, Operand y) except -1
    cdef int plan(self, Map *job, int op, Operand x, Operand z, bint reads_z) except -1
    cdef run(self, int op, Operand x, Operand z, bint reads_z)
    cdef int admit_term(self, Operand term, Operand target, bint reads_target) except -1
    cdef Operand take_param(self, param, double *numbers)
    cdef Scratch settle_param(self, Operand param, Operand x, Operand y)
