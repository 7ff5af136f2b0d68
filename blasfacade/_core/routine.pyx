"""Public names. Each passes its call on as it came, and puts itself at the head of any error."""

cimport cython
from cpython.object cimport PyObject
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE

from blasfacade._arrays.lookup cimport describe, dtype_name
from blasfacade._arrays.operand cimport DTYPE_NAMES, Operand, dtype_code
from blasfacade._core.scalars cimport require_real
from blasfacade._shortcuts.plain cimport ANY_DTYPE
from blasfacade._shortcuts.table cimport Shortcut, shortcut_of

import functools
import inspect
import types

from blasfacade._errors import BlasError, DTypeError


cdef extern from *:
    """
    #define ENABLE_VECTORCALL(instance, slot) do { \\
        Py_TYPE(instance)->tp_vectorcall_offset = (char *)(slot) - (char *)(instance); \\
        Py_TYPE(instance)->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL; \\
    } while (0)
    """
    void ENABLE_VECTORCALL(object instance, void *slot)
    object PyObject_Vectorcall(object function, PyObject **values, size_t count, PyObject *names)
    object PyVectorcall_Call(object function, tuple values, dict keywords)
    Py_ssize_t PyVectorcall_NARGS(size_t count)

# A prefix gives the arrays' dtype. After "cs" and "zd" the last scalar is real.
cdef dict PREFIXES = {
    "s": "float32", "d": "float64", "c": "complex64", "z": "complex128",
    "sc": "complex64", "dz": "complex128", "cs": "complex64", "zd": "complex128",
}


@cython.final
cdef class Parameter:
    cdef str name
    cdef Py_ssize_t place

    def __init__(self, function, wanted):
        names = list(inspect.signature(function).parameters)
        self.name = next(filter(wanted, names))
        self.place = names.index(self.name)

    cdef PyObject *find(self, PyObject **values, size_t count, PyObject *names) noexcept:
        cdef Py_ssize_t i, positional = PyVectorcall_NARGS(count)
        if self.place < positional:
            return values[self.place]
        for i in range(0 if names == NULL else PyTuple_GET_SIZE(<object>names)):
            if <str>PyTuple_GET_ITEM(<object>names, i) == self.name:
                return values[positional + i]
        return NULL


@cython.final
cdef class Routine:
    cdef void *vectorcall  # a wrapper that took *args would double the cost of a small call
    cdef object function
    cdef Parameter typed_array, real_scalar
    cdef int dtype
    cdef Shortcut shortcut
    cdef dict __dict__

    def __init__(self, function):
        self.function, self.vectorcall = function, <void *>forward
        ENABLE_VECTORCALL(self, &self.vectorcall)
        functools.update_wrapper(self, function)
        self.dtype, self.shortcut = ANY_DTYPE, shortcut_of(function)
        self.__module__ = function.__module__.partition("._")[0]

    def __call__(self, *values, **keywords):
        return PyVectorcall_Call(self, values, keywords)

    def __get__(self, instance, owner):
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self):
        return self.__qualname__

    def __repr__(self):
        return f"<function {self.__module__}.{self.__qualname__}>"

    cdef int check_types(self, PyObject **values, size_t count, PyObject *names) except -1:
        cdef Operand operand
        cdef PyObject *value = self.typed_array.find(values, count, names)
        if value != NULL:
            operand = describe(self.typed_array.name, <object>value)
            if operand.dtype != self.dtype:
                raise DTypeError(
                    f"{operand.name} is {dtype_name(operand)}, "
                    f"but this name takes {DTYPE_NAMES[self.dtype]}"
                )
        if self.real_scalar is not None:
            value = self.real_scalar.find(values, count, names)
            if value != NULL:
                require_real(self.real_scalar.name, <object>value)
        return 0


cdef object forward(Routine self, PyObject **values, size_t count, PyObject *names):
    if self.shortcut is not None:
        result = self.shortcut.attempt(self.dtype, values, PyVectorcall_NARGS(count), names)
        if result is not NotImplemented:
            return result
    try:
        if self.typed_array is not None:
            self.check_types(values, count, names)
        return PyObject_Vectorcall(self.function, values, count, names)
    except BlasError as error:
        error.args = (f"{self.__qualname__}: {error}",)
        raise


def routine(function):
    """Make a function or method public."""
    return Routine(function)


cdef Routine typed_name(Routine generic, str prefix):
    cdef Routine named = Routine(generic.function)
    named.typed_array = Parameter(generic, "alpha".__ne__)
    named.dtype = dtype_code(PREFIXES[prefix])
    promise = f"{PREFIXES[prefix]} arrays"
    if prefix in ("cs", "zd"):
        named.real_scalar = Parameter(generic, ("alpha", "s").__contains__)
        named.shortcut = None
        promise += f" and a real {named.real_scalar.name}"
    name = generic.__name__
    named.__name__ = named.__qualname__ = f"i{prefix}amax" if name == "iamax" else prefix + name
    named.__doc__ = f"`{name}` for {promise} only.\n\n{inspect.getdoc(generic)}"
    return named


def typed(generic, prefixes):
    """The standard BLAS names of a routine, one for each of the space-separated prefixes."""
    return tuple([typed_name(generic, prefix) for prefix in prefixes.split()])
