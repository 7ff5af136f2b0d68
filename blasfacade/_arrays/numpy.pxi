# NumPy arrays.

@cython.final
cdef class NumPyLibrary(Library):
    cdef object describe(self, Operand *operand):
        cdef cnp.ndarray array = <cnp.ndarray>operand.array
        read_ndarray(operand, cnp.PyArray_NDIM(array))
        operand.marks.swapped = cnp.PyArray_ISBYTESWAPPED(array)
        if operand.dtype == OTHER_DTYPE:
            operand.dtype = code_of(array.descr)

    cdef object empty(self, const Operand *like, int ndim, const Index *shape, int dtype,
                      bint fortran):
        if dtype == BFLOAT16:
            return np.empty(as_tuple(shape, ndim), numpy_dtype(dtype), "F" if fortran else "C")
        return new_ndarray(ndim, shape, dtype, fortran)


NUMPY = NumPyLibrary()
