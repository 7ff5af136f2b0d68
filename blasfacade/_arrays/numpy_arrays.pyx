"""NumPy arrays."""

cimport cython
cimport numpy as cnp

from blasfacade._arrays.operand cimport DTYPE_NAMES, HOST, dtype_code
from blasfacade._backends.records cimport FLOAT64, Index

import numpy as np


cdef extern from "numpy/arrayscalars.h":
    """
    static inline PyObject *new_float64(double value) {
        PyObject *scalar = PyArrayScalar_New(Double);
        if (scalar) PyArrayScalar_ASSIGN(scalar, Double, value);
        return scalar;
    }
    """
    object new_float64(double value)
    object PyArray_Scalar(void *value, cnp.dtype dtype, void *base)

cnp.import_array()

cdef tuple DTYPES = tuple(map(np.dtype, DTYPE_NAMES[:5]))


cdef int describe_ndarray(Operand operand) except -1:
    cdef cnp.ndarray array = <cnp.ndarray>operand.array
    cdef int axis, ndim = cnp.PyArray_NDIM(array)
    if ndim <= 3:
        operand.ndim, operand.shape, operand.strides = ndim, operand.few_axes, operand.few_axes + 3
    else:
        operand.set_rank(ndim)
    for axis in range(ndim):
        operand.shape[axis] = <Index>cnp.PyArray_DIM(array, axis)
        operand.strides[axis] = <Index>cnp.PyArray_STRIDE(array, axis)
    operand.data, operand.device = <char *>cnp.PyArray_DATA(array), HOST
    operand.read_only = not cnp.PyArray_ISWRITEABLE(array)
    operand.swapped = cnp.PyArray_ISBYTESWAPPED(array)
    operand.dtype = blas_dtype(cnp.PyArray_TYPE(array))
    operand.itemsize = cnp.PyArray_ITEMSIZE(array)
    if operand.dtype < 0:
        operand.dtype = dtype_code(array.dtype.name)
    return 0


cdef object numpy_scalar(const void *value, int dtype):
    if dtype == FLOAT64:
        return new_float64((<const double *>value)[0])
    return PyArray_Scalar(<void *>value, <cnp.dtype>DTYPES[dtype], NULL)


@cython.final
cdef class NumPyLibrary(Library):
    cdef int describe(self, Operand operand) except -1:
        return describe_ndarray(operand)

    cdef object empty(self, Operand like, tuple shape, int dtype, bint fortran):
        cdef cnp.npy_intp sizes[64]
        cdef int axis
        for axis in range(len(shape)):
            sizes[axis] = shape[axis]
        return cnp.PyArray_EMPTY(len(shape), sizes, (<cnp.dtype>DTYPES[dtype]).type_num, fortran)


NUMPY = NumPyLibrary()
