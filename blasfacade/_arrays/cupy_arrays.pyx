"""CuPy arrays."""

cimport cython

from blasfacade._arrays.operand cimport DTYPE_NAMES, Operand, dtype_code

import numpy as np

from blasfacade._backends.cuda.toolkit import load_cupy


cdef Library library = None


@cython.final
cdef class CuPyLibrary(Library):
    cdef object cupy, current_stream
    cdef dict dtypes

    def __init__(self):
        self.cupy = load_cupy()
        self.current_stream = self.cupy.cuda.get_current_stream
        self.dtypes = {}

    cdef int describe(self, Operand operand) except -1:
        array = operand.array
        memory, dtype = array.data, array.dtype
        cdef tuple shape = array.shape, strides = array.strides
        cdef int axis
        operand.set_rank(len(shape))
        for axis in range(operand.ndim):
            operand.shape[axis], operand.strides[axis] = shape[axis], strides[axis]
        operand.data, operand.device = <char *><size_t>memory.ptr, memory.device_id
        facts = self.dtypes.get(dtype)
        if facts is None:
            facts = self.dtypes[dtype] = dtype_code(dtype.name), dtype.itemsize, not dtype.isnative
        operand.dtype, operand.itemsize, operand.swapped = <tuple>facts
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
