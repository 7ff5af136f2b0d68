# Reading attributes without searching the type each time, which would be half of their cost.

cdef extern from "Python.h":
    """
    #define BIND(descriptor, instance) \\
        Py_TYPE(descriptor)->tp_descr_get(descriptor, instance, (PyObject *)Py_TYPE(instance))
    #define IS_BINDABLE(descriptor) (Py_TYPE(descriptor)->tp_descr_get != NULL)

    /* The C function behind a method of no arguments, or NULL. */
    static inline PyCFunction plain_function(PyObject *callable) {
        PyMethodDef *method = NULL;
        if (Py_IS_TYPE(callable, &PyMethodDescr_Type))
            method = ((PyMethodDescrObject *)callable)->d_method;
        return method && method->ml_flags == METH_NOARGS ? method->ml_meth : NULL;
    }
    """
    ctypedef object (*PyCFunction)(object instance, PyObject *nothing)
    PyCFunction plain_function(callable)
    object BIND(PyObject *descriptor, instance)
    bint IS_BINDABLE(descriptor)


@cython.final
cdef class Attribute:
    """One that a library's own class defines in C. A subclass may redefine it, so is asked."""

    cdef PyTypeObject *owner
    cdef object name, descriptor
    cdef PyCFunction method

    def __init__(self, owner, name):
        self.name, self.descriptor = name, getattr(owner, name, None)
        self.owner = <PyTypeObject *>owner if IS_BINDABLE(self.descriptor) else NULL
        self.method = plain_function(self.descriptor)

    cdef inline object of(self, instance):
        if (<PyObject *>instance).ob_type == self.owner:
            return BIND(<PyObject *>self.descriptor, instance)
        return getattr(instance, self.name)

    cdef inline object called_on(self, instance):
        if (<PyObject *>instance).ob_type == self.owner and self.method != NULL:
            return self.method(instance, NULL)
        return getattr(instance, self.name)()
