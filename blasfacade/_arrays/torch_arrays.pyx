"""PyTorch tensors.

They are read through their attributes, because PyTorch's DLPack exports drop the lazy conjugate
and negative bits and ignore autograd.
"""

cimport cython

from blasfacade._arrays.operand cimport DTYPE_NAMES, HOST, Library, Operand, dtype_code, is_empty
from blasfacade._backends.records cimport Index, is_complex

from blasfacade._errors import ArgumentError, DeviceError, DTypeError


cdef bint has_tangent(forward_ad, tensor) except -1:
    return forward_ad.unpack_dual(tensor).tangent is not None


@cython.final
cdef class TorchLibrary(Library):
    cdef object torch, increment_version, forward_ad, raw_stream
    cdef dict dtypes

    def __init__(self, torch):
        self.torch, self.dtypes, self.needs_epilogue = torch, {}, True
        self.increment_version = torch._C._increment_version  # its public wrapper is much slower
        self.forward_ad = torch.autograd.forward_ad

    cdef int describe(self, Operand operand) except -1:
        tensor = operand.array
        if tensor.requires_grad and self.torch.is_grad_enabled():
            raise ArgumentError(
                f"{operand.name} requires grad, and autograd cannot record this call; "
                "detach it, or call under torch.no_grad()"
            )
        if self.forward_ad._current_level >= 0 and has_tangent(self.forward_ad, tensor):
            raise ArgumentError(
                f"{operand.name} has a forward-mode tangent, which this call would leave stale; "
                "detach it"
            )
        if tensor.is_cuda:
            operand.device = tensor.get_device()
        elif tensor.is_cpu:
            operand.device = HOST
        else:
            raise DeviceError(
                f"{operand.name} is on {tensor.device}, but only cpu and cuda are supported"
            )

        dtype = tensor.dtype
        facts = self.dtypes.get(dtype)
        if facts is None:
            facts = dtype_code(str(dtype).removeprefix("torch.")), dtype.itemsize
            self.dtypes[dtype] = facts
        operand.dtype, operand.itemsize = <tuple>facts
        try:
            shape, strides, address = tensor.shape, tensor.stride(), tensor.data_ptr()
        except RuntimeError as error:
            raise DTypeError(
                f"{operand.name} has layout {tensor.layout} and no plain memory ({error}), "
                "but a dense tensor is needed"
            ) from error
        cdef int axis
        operand.set_rank(len(strides))
        for axis in range(operand.ndim):
            operand.shape[axis] = (<tuple>shape)[axis]
            operand.strides[axis] = <Index>strides[axis] * operand.itemsize
        operand.data = <char *><size_t>address
        if operand.data == NULL and not is_empty(operand):
            raise DTypeError(f"{operand.name} is a tensor without memory of its own; clone it")
        operand.neg = tensor.is_neg()
        operand.conj = is_complex(operand.dtype) and tensor.is_conj()
        return 0

    cdef object empty(self, Operand like, tuple shape, int dtype, bint fortran):
        kind = getattr(self.torch, DTYPE_NAMES[dtype])
        if fortran:
            return self.torch.empty_strided(
                shape, (1, max(shape[0], 1)), dtype=kind, device=like.array.device
            )
        return self.torch.empty(shape, dtype=kind, device=like.array.device)

    cdef void *stream(self, int device) except? NULL:
        # The public route builds a Stream object, which costs as much as a kernel launch.
        if self.raw_stream is None:
            self.raw_stream = self.torch._C._cuda_getCurrentRawStream
        return <void *><size_t>self.raw_stream(device)

    cdef int note_write(self, Operand operand) except -1:
        # Otherwise backward would use an overwritten tensor, and give a wrong gradient silently.
        self.increment_version((operand.array,))
        return 0
