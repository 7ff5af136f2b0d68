cimport cython
from cpython.object cimport PyObject

from blasfacade._shortcuts.plain cimport Body


@cython.final
cdef class Shortcut:
    cdef Body body
    cdef int variant, positional, count
    cdef tuple names, defaults

    cdef object attempt(self, int dtype, PyObject **values, Py_ssize_t given, PyObject *keywords)


cdef Shortcut shortcut_of(function)
