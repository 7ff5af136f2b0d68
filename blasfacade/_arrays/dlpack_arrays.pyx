"""Any other array, through DLPack. On a GPU it is used on CuPy's current stream."""

cimport cython
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from blasfacade._arrays.cupy_arrays cimport cupy_library
from blasfacade._arrays.numpy_arrays cimport NUMPY
from blasfacade._arrays.operand cimport (
    HOST,
    KEEP_UNTIL_DONE,
    WAIT_UNTIL_DONE,
    Library,
    Operand,
    dtype_code,
)
from blasfacade._backends.records cimport Index

from blasfacade._errors import BlasError, DeviceError, DTypeError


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

cdef tuple HOST_TYPES = (1, 3), CUDA_TYPES = (2, 13)  # plain or pinned; plain or managed
cdef dict KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}


cdef object export(array, stream):
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # a producer from before DLPack 1.0
        return array.__dlpack__(stream=stream)


cdef Tensor *open_capsule(Operand operand) except NULL:
    """The capsule is only borrowed: it frees the export when the operand lets go of it."""
    cdef VersionedTensor *versioned
    if PyCapsule_IsValid(operand.owner, b"dltensor"):
        operand.read_only = True  # it cannot say otherwise
        return <Tensor *>PyCapsule_GetPointer(operand.owner, b"dltensor")
    if PyCapsule_IsValid(operand.owner, b"dltensor_versioned"):
        versioned = <VersionedTensor *>PyCapsule_GetPointer(operand.owner, b"dltensor_versioned")
        if versioned.major == 1:
            operand.read_only = versioned.flags & READ_ONLY_OR_COPIED != 0
            return &versioned.tensor
    raise DTypeError(f"{operand.name} exports {operand.owner!r}, but DLPack 0.x or 1.x is needed")


@cython.final
cdef class DLPackLibrary(Library):
    def __init__(self):
        self.needs_epilogue = True

    cdef int describe(self, Operand operand) except -1:
        try:
            device_type, device = operand.array.__dlpack_device__()
            if device_type in HOST_TYPES:
                operand.device, operand.owner = HOST, export(operand.array, None)
            elif device_type in CUDA_TYPES:
                stream = <size_t>self.stream(device) or LEGACY_STREAM
                operand.device, operand.owner = device, export(operand.array, stream)
            else:
                raise DeviceError(
                    f"{operand.name} is on DLPack device type {int(device_type)}, "
                    "but only the host and CUDA are supported"
                )
        except BlasError:
            raise
        except Exception as error:  # producers refuse with all sorts
            raise DTypeError(f"{operand.name} cannot be exported by DLPack: {error}") from error

        cdef Tensor *tensor = open_capsule(operand)
        name = "bool" if tensor.kind == 6 else f"{KINDS.get(tensor.kind)}{tensor.bits}"
        operand.dtype = dtype_code(name if tensor.lanes == 1 else "")
        operand.data, operand.itemsize = tensor.data + tensor.byte_offset, tensor.bits // 8
        operand.set_rank(tensor.ndim)
        # CuPy divides negative strides as unsigned numbers, and unsigned products undo that.
        cdef uint64_t step, compact = 1
        cdef int axis
        for axis in reversed(range(tensor.ndim)):
            operand.shape[axis] = tensor.shape[axis]
            step = compact if tensor.strides == NULL else <uint64_t>tensor.strides[axis]
            operand.strides[axis] = <Index>(step * operand.itemsize)
            compact *= tensor.shape[axis]
        # DLPack makes our stream wait for the producer's, and offers nothing the other way.
        if operand.device != HOST:
            operand.release = KEEP_UNTIL_DONE if operand.read_only else WAIT_UNTIL_DONE
        return 0

    cdef object empty(self, Operand like, tuple shape, int dtype, bint fortran):
        cdef Library library = NUMPY if like.device == HOST else cupy_library()
        return library.empty(like, shape, dtype, fortran)

    cdef void *stream(self, int device) except? NULL:
        return cupy_library().stream(device)
