# GPU arrays that have only `__cuda_array_interface__`, such as Numba's and PyCUDA's.

cdef str CUDA_INTERFACE = "__cuda_array_interface__"


cdef int read_interface(Operand *operand, interface) except -1:
    """All but its device."""
    if interface["version"] not in (0, 1, 2, 3):
        raise ValueError(f"it has version {interface['version']!r}, but 0 to 3 is needed")
    if interface.get("mask") is not None:
        raise DTypeError(f"{<object>operand.name} has a mask, which BLAS would ignore")
    cdef cnp.dtype dtype = np.dtype(interface["typestr"])
    operand.dtype, operand.itemsize = code_of(dtype), dtype.itemsize
    operand.marks.swapped = not cnp.PyArray_ISNBO(dtype.byteorder)

    shape, strides = interface["shape"], interface.get("strides")
    set_rank(operand, len(shape))
    if min(shape, default=0) < 0 or strides is not None and len(strides) != len(shape):
        raise ValueError(f"no array has shape {shape} and strides {strides}")
    compact = dtype.itemsize
    for axis in reversed(range(operand.ndim)):
        operand.shape[axis] = shape[axis]
        operand.strides[axis] = compact if strides is None else strides[axis]
        compact *= operand.shape[axis]

    address, read_only = interface["data"]
    if compact and not address:
        raise ValueError(f"its address is null, but its shape is {shape}")
    # Before version 2, an empty array's address may be anything, even None.
    operand.data = <char *><size_t>address if compact else NULL
    operand.marks.read_only = bool(read_only)

    # Numba names no stream for an array on the default one, where its work may be pending.
    cdef size_t stream = interface.get("stream") or LEGACY_STREAM
    operand.stream = NULL if stream == LEGACY_STREAM else <void *>stream
    operand.marks.has_stream, operand.marks.release = True, KEEP_UNTIL_DONE
    return 0


@cython.final
cdef class CudaInterfaceLibrary(DLPackLibrary):
    """It has the same stream and the same new arrays."""

    cdef object describe(self, Operand *operand):
        name = <object>operand.name
        try:
            interface = getattr(<object>operand.array, CUDA_INTERFACE)
            read_interface(operand, interface)
        except BlasError:
            raise
        except Exception as error:
            raise DTypeError(f"{name} has an unusable {CUDA_INTERFACE}: {error!r}") from error
        if operand.data == NULL:
            operand.device = current_device()
        else:
            operand.device = device_of_address(name, <size_t>operand.data)
        return interface

    cdef str name_other_dtype(self, array):
        return str(np.dtype(getattr(array, CUDA_INTERFACE)["typestr"]))
