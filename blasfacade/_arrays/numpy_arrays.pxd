cimport numpy as cnp

from blasfacade._arrays.operand cimport Library, Operand
from blasfacade._backends.records cimport COMPLEX64, COMPLEX128, FLOAT32, FLOAT64


cdef Library NUMPY
cdef int describe_ndarray(Operand operand) except -1
cdef object numpy_scalar(const void *value, int dtype)


cdef inline int blas_dtype(int type_number) noexcept:
    """-1 for any but the four."""
    if type_number == cnp.NPY_DOUBLE:
        return FLOAT64
    if type_number == cnp.NPY_FLOAT:
        return FLOAT32
    if type_number == cnp.NPY_CDOUBLE:
        return COMPLEX128
    return COMPLEX64 if type_number == cnp.NPY_CFLOAT else -1
