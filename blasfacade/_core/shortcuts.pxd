cimport cython
from cpython.object cimport PyObject

cdef enum:
    ANY_DTYPE = -1
    MAX_PARAMETERS = 6

ctypedef object (*Body)(int variant, int dtype, PyObject **arguments, bint vendor_only)


@cython.final
cdef class Shortcut:
    cdef Body body
    cdef int variant, positional, count
    cdef tuple names, defaults

    cdef object attempt(self, int dtype, PyObject **values, Py_ssize_t given, PyObject *keywords)


cdef Shortcut shortcut_of(function)
