"""CuPy arrays."""

cimport cython
cimport numpy as cnp

from blasfacade._arrays.numpy_arrays cimport blas_dtype
from blasfacade._arrays.operand cimport DTYPE_NAMES, Operand, dtype_code

import numpy as np

from blasfacade._backends.cuda.toolkit import load_cupy

cnp.import_array()

cdef Library library = None


@cython.final
cdef class CuPyLibrary(Library):
    cdef object cupy, current_stream

    def __init__(self):
        self.cupy = load_cupy()
        self.current_stream = self.cupy.cuda.get_current_stream

    cdef int describe(self, Operand operand) except -1:
        array = operand.array
        memory = array.data
        cdef cnp.dtype dtype = array.dtype
        cdef tuple shape = array.shape, strides = array.strides
        cdef int axis
        operand.set_rank(len(shape))
        for axis in range(operand.ndim):
            operand.shape[axis], operand.strides[axis] = shape[axis], strides[axis]
        operand.data, operand.device = <char *><size_t>memory.ptr, memory.device_id
        operand.dtype, operand.itemsize = blas_dtype(dtype.type_num), dtype.itemsize
        operand.swapped = not cnp.PyArray_ISNBO(dtype.byteorder)
        if operand.dtype < 0:
            operand.dtype = dtype_code(dtype.name)
        return 0

    cdef object empty(self, Operand like, tuple shape, int dtype, bint fortran):
        kind, order = np.dtype(DTYPE_NAMES[dtype]), "F" if fortran else "C"
        if self.cupy.cuda.runtime.getDevice() == like.device:
            return self.cupy.ndarray(shape, kind, order=order)
        with self.cupy.cuda.Device(like.device):
            return self.cupy.ndarray(shape, kind, order=order)

    cdef void *stream(self, int device) except? NULL:
        return <void *><size_t>self.current_stream(device).ptr


cpdef Library cupy_library():
    global library
    if library is None:
        library = CuPyLibrary()
    return library
