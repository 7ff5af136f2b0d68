from blasfacade._arrays.operand cimport Library, Operand


cdef Library NUMPY
cdef int describe_ndarray(Operand operand) except -1
cdef object numpy_scalar(const void *value, int dtype)
