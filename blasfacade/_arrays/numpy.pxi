# NumPy arrays.

@cython.final
cdef class NumPyLibrary(Library):
    cdef object describe(self, Operand *operand):
        read_ndarray(operand)
        if operand.dtype == OTHER_DTYPE:
            operand.dtype = dtype_code((<object>operand.array).dtype.name)

    cdef object empty(self, const Operand *like, int ndim, const Index *shape, int dtype,
                      bint fortran):
        return new_ndarray(ndim, shape, dtype, fortran)


NUMPY = NumPyLibrary()
