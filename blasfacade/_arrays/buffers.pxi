# Host arrays that have only the buffer protocol. NumPy reads their formats.

@cython.final
cdef class BufferLibrary(Library):
    cdef object describe(self, Operand *operand):
        """The view that is returned holds the buffer, so its owner cannot resize or free it."""
        cdef PyObject *given = operand.array
        try:
            view = np.asarray(memoryview(<object>given))
        except Exception as error:  # producers refuse with all sorts
            raise DTypeError(
                f"{<object>operand.name} has no buffer that can be read as an array: {error}"
            ) from error
        operand.array = <PyObject *>view
        NUMPY.describe(operand)
        operand.array = given
        return view

    cdef object empty(self, const Operand *like, int ndim, const Index *shape, int dtype,
                      bint fortran):
        return NUMPY.empty(like, ndim, shape, dtype, fortran)

    cdef str name_other_dtype(self, array):
        return str(np.asarray(memoryview(array)).dtype)
