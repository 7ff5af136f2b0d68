"""Finds a routine's shortcut, and hands it the arguments in the order of the signature."""

cimport cython
cimport numpy as cnp
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE

from blasfacade._arrays.operand cimport HOST
from blasfacade._core.settings cimport current_settings

import inspect
import sys

from blasfacade._shortcuts import level1, level2, level3

cnp.import_array()

cdef enum:
    MAX_PARAMETERS = 9

cdef dict BODIES = level1.BODIES | level2.BODIES | level3.BODIES


@cython.final
cdef class Shortcut:
    cdef object attempt(self, int dtype, PyObject **values, Py_ssize_t given, PyObject *keywords):
        """Arguments come as in a vectorcall. A missing one reaches the body as `inspect`'s mark."""
        cdef PyObject *arguments[MAX_PARAMETERS]
        cdef Py_ssize_t i, place
        if given > self.positional:
            return NotImplemented
        for i in range(self.count):
            arguments[i] = values[i] if i < given else PyTuple_GET_ITEM(self.defaults, i)
        for i in range(0 if keywords == NULL else PyTuple_GET_SIZE(<object>keywords)):
            for place in range(given, self.count):
                if PyTuple_GET_ITEM(self.names, place) == PyTuple_GET_ITEM(<object>keywords, i):
                    arguments[place] = values[given + i]
                    break
            else:
                return NotImplemented
        settings = current_settings()
        if settings.offload != HOST or PyTuple_GET_SIZE(settings.monitors):
            return NotImplemented
        return self.body(self.variant, dtype, arguments, settings.vendor_only)


cdef Shortcut shortcut_of(function):
    """None if the routine has none."""
    if function.__qualname__ not in BODIES:
        return None
    cdef Shortcut shortcut = Shortcut()
    address, shortcut.variant = BODIES[function.__qualname__]
    parameters = inspect.signature(function).parameters.values()
    shortcut.body, shortcut.count = <Body><size_t>address, len(parameters)
    shortcut.names = tuple([sys.intern(each.name) for each in parameters])
    shortcut.defaults = tuple([each.default for each in parameters])
    shortcut.positional = sum([each.kind != each.KEYWORD_ONLY for each in parameters])
    return shortcut
