# CuPy arrays, through their public attributes.

@cython.final
cdef class CuPyLibrary(Library):
    cdef object cupy, current_stream
    cdef Attribute data, dtype, shape, strides, address, device_id

    def __init__(self):
        self.cupy = cupy = load_cupy()
        self.current_stream = cupy.cuda.get_current_stream
        self.data, self.dtype, self.shape, self.strides = [
            Attribute(cupy.ndarray, name) for name in ("data", "dtype", "shape", "strides")
        ]
        self.address = Attribute(cupy.cuda.MemoryPointer, "ptr")
        self.device_id = Attribute(cupy.cuda.MemoryPointer, "device_id")

    cdef object describe(self, Operand *operand):
        array = <object>operand.array
        memory = self.data.of(array)
        cdef cnp.dtype dtype = self.dtype.of(array)
        cdef tuple strides = self.strides.of(array), shape
        cdef int axis
        set_rank(operand, len(strides))
        for axis in range(operand.ndim):
            operand.strides[axis] = strides[axis]
        if operand.ndim == 1:  # without building a tuple
            operand.shape[0] = len(array)
        elif operand.ndim:
            shape = self.shape.of(array)
            for axis in range(operand.ndim):
                operand.shape[axis] = shape[axis]
        operand.data = <char *><size_t>self.address.of(memory)
        operand.device = self.device_id.of(memory)
        operand.dtype, operand.itemsize = blas_dtype(dtype.type_num), dtype.itemsize
        operand.marks.swapped = not cnp.PyArray_ISNBO(dtype.byteorder)
        if operand.dtype == OTHER_DTYPE:
            operand.dtype = code_of(dtype)

    cdef object empty(self, const Operand *like, int ndim, const Index *shape, int dtype,
                      bint fortran):
        sizes, kind = as_tuple(shape, ndim), numpy_dtype(dtype)
        order = "F" if fortran else "C"
        if self.cupy.cuda.runtime.getDevice() == like.device:
            return self.cupy.ndarray(sizes, kind, order=order)
        with self.cupy.cuda.Device(like.device):
            return self.cupy.ndarray(sizes, kind, order=order)

    cdef void *stream(self, int device) except? NULL:
        return <void *><size_t>self.current_stream(device).ptr
