# Any other array, through DLPack. On a GPU it is used on CuPy's current stream.

cdef struct Tensor:
    char *data
    int32_t device_type, device, ndim
    uint8_t kind, bits
    uint16_t lanes
    int64_t *shape
    int64_t *strides
    uint64_t byte_offset

cdef struct VersionedTensor:
    uint32_t major, minor
    void *manager
    void *deleter
    uint64_t flags
    Tensor tensor

cdef enum:
    READ_ONLY_OR_COPIED = 3
    LEGACY_STREAM = 1
    ON_HOST = 1
    ON_CUDA = 2
    PINNED = 3
    MANAGED = 13

cdef dict KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
cdef int latest_type = -1, latest_dtype


cdef int read_tensor(Operand *operand, const Tensor *tensor) except -1:
    """All but its device."""
    global latest_type, latest_dtype
    cdef int key = (tensor.lanes == 1) << 16 | tensor.kind << 8 | tensor.bits, axis
    if key != latest_type:
        name = "bool" if tensor.kind == 6 else f"{KINDS.get(tensor.kind)}{tensor.bits}"
        latest_dtype = dtype_code(name if tensor.lanes == 1 else "")
        latest_type = key
    operand.dtype, operand.itemsize = latest_dtype, tensor.bits // 8
    operand.data = <char *>(<size_t>tensor.data + tensor.byte_offset)
    set_rank(operand, tensor.ndim)
    # CuPy divides negative strides as unsigned numbers, and unsigned products undo that.
    cdef uint64_t step, compact = 1
    for axis in reversed(range(tensor.ndim)):
        operand.shape[axis] = tensor.shape[axis]
        step = compact if tensor.strides == NULL else <uint64_t>tensor.strides[axis]
        operand.strides[axis] = <Index>(step * operand.itemsize)
        compact *= tensor.shape[axis]
    return 0


cdef object export(Operand *operand, stream):
    """Describe it, and return the capsule, which frees the export when it is let go."""
    cdef VersionedTensor *versioned
    array = <object>operand.array
    try:
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # a producer from before DLPack 1.0
        capsule = array.__dlpack__(stream=stream)
    if PyCapsule_IsValid(capsule, b"dltensor"):
        operand.marks.read_only = True  # it cannot say otherwise
        read_tensor(operand, <Tensor *>PyCapsule_GetPointer(capsule, b"dltensor"))
        return capsule
    if PyCapsule_IsValid(capsule, b"dltensor_versioned"):
        versioned = <VersionedTensor *>PyCapsule_GetPointer(capsule, b"dltensor_versioned")
        if versioned.major == 1:
            operand.marks.read_only = versioned.flags & READ_ONLY_OR_COPIED != 0
            read_tensor(operand, &versioned.tensor)
            return capsule
    raise DTypeError(f"{<object>operand.name} exports {capsule!r}, but DLPack 0.x or 1.x is needed")


cdef class DLPackLibrary(Library):
    cdef object describe(self, Operand *operand):
        name = <object>operand.name
        try:
            device_type, device = (<object>operand.array).__dlpack_device__()
            if device_type in (ON_HOST, PINNED):
                operand.device = HOST
                return export(operand, None)
            if device_type in (ON_CUDA, MANAGED):
                return self.describe_on_gpu(operand, device, device_type == MANAGED)
        except BlasError:
            raise
        except Exception as error:  # producers refuse with all sorts
            raise DTypeError(f"{name} cannot be exported by DLPack: {error}") from error
        raise DeviceError(
            f"{name} is on DLPack device type {int(device_type)}, "
            "but only the host and CUDA are supported"
        )

    cdef object describe_on_gpu(self, Operand *operand, int device, bint is_managed):
        capsule = export(operand, <size_t>self.stream(device) or LEGACY_STREAM)
        # DLPack numbers all managed memory 0, whichever GPU it belongs to.
        operand.device = device
        if is_managed and operand.data != NULL:
            operand.device = device_of_address(<object>operand.name, <size_t>operand.data)
        if operand.device != device:
            capsule = export(operand, <size_t>self.stream(operand.device) or LEGACY_STREAM)
        # DLPack makes our stream wait for the producer's, and offers nothing the other way.
        operand.marks.release = KEEP_UNTIL_DONE if operand.marks.read_only else WAIT_UNTIL_DONE
        return capsule

    cdef object empty(self, const Operand *like, int ndim, const Index *shape, int dtype,
                      bint fortran):
        cdef Library library = NUMPY if like.device == HOST else the(CuPyLibrary)
        return library.empty(like, ndim, shape, dtype, fortran)

    cdef void *stream(self, int device) except? NULL:
        return the(CuPyLibrary).stream(device)
