"""Calls to the 64-bit entry points of the cuBLAS that CuPy loaded, on handles of our own.

CuPy's handles cannot be captured in a graph, and its code relies on their pointer mode.
"""

cimport cython
from cpython.pythread cimport PyThread_get_thread_ident

from blasfacade._backends cimport vendor
from blasfacade._backends.backend cimport Scratch
from blasfacade._backends.cuda.driver cimport Device, Handle
from blasfacade._backends.cuda.scalars cimport upload_scalar
from blasfacade._backends.records cimport UPPER, Index, Scalar
from blasfacade._backends.vendor cimport BlasArray, HostScalar

import ctypes

from blasfacade._backends.cuda.toolkit import load_cublas
from blasfacade._errors import BackendError


# On 64-bit Linux, x86 or Arm, an enum, an integer and a pointer each travel as one 64-bit word,
# and a function ignores any words that follow its own. So one prototype serves every routine.
ctypedef Index W
ctypedef int (*Routine)(Handle, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W) noexcept nogil

cdef enum:
    PER_THREAD_STREAM = 2
    MAX_RESIDENT_STREAMS = 8
    WORKSPACE_BYTES = 32 << 20  # as NVIDIA advises for Hopper, the most for any GPU

cdef int (*create)(Handle *) noexcept nogil
cdef int (*set_stream)(Handle, Handle) noexcept nogil
cdef int (*set_workspace)(Handle, void *, size_t) noexcept nogil
cdef int (*set_pointer_mode)(Handle, int) noexcept nogil
cdef const char *(*status_name)(int) noexcept nogil
cdef Routine routines[vendor.FAMILIES][4][2]
cdef bint loaded = False


cdef str symbol_of(int family, int dtype, bint batched):
    name = vendor.routine_name(family, dtype)
    if name is None or (batched and family not in (vendor.BLAS_GEMV, vendor.BLAS_GEMM)):
        return None
    is_extension = family in (vendor.BLAS_GEAM, vendor.BLAS_DGMM)
    suffix = "StridedBatched" if batched else "" if is_extension else "_v2"
    return f"cublas{name.capitalize()}{suffix}_64"


def load():
    """Resolve every symbol that the package calls, and return their names. It needs no GPU."""
    global loaded
    library, symbols = load_cublas(), []
    slots = [
        (<size_t>&create, "cublasCreate_v2"),
        (<size_t>&set_stream, "cublasSetStream_v2"),
        (<size_t>&set_workspace, "cublasSetWorkspace_v2"),
        (<size_t>&set_pointer_mode, "cublasSetPointerMode_v2"),
        (<size_t>&status_name, "cublasGetStatusName"),
    ] + [
        (<size_t>&routines[family][dtype][batched], symbol_of(family, dtype, batched))
        for family in range(vendor.FAMILIES)
        for dtype in range(4)
        for batched in range(2)
    ]
    for slot, symbol in slots:
        if symbol is not None:
            if not hasattr(library, symbol):
                raise BackendError(f"this cuBLAS has no {symbol}; install version 12 or later")
            (<size_t *><size_t>slot)[0] = ctypes.cast(library[symbol], ctypes.c_void_p).value
            symbols.append(symbol)
    loaded = True
    return symbols


@cython.final
cdef class Lease:
    """A handle, used by one call at a time. It is never destroyed, because that would wait."""

    cdef Handle handle, stream
    cdef bint device_pointers
    cdef list home  # where it waits between calls


cdef Lease take_lease(Device device, Handle stream):
    """Streams that share a workspace do not repeat bit for bit, so each has handles of its own.

    Past a number of streams, to bound their memory, the rest are guests: they share handles, and
    bring a workspace to each call.
    """
    cdef size_t key = <size_t>stream
    if key == PER_THREAD_STREAM:
        key = <size_t>PyThread_get_thread_ident()
    cdef list home = device.handles_by_stream.get(key)
    if home is None and len(device.handles_by_stream) < MAX_RESIDENT_STREAMS:
        home = device.handles_by_stream[key] = []
    elif home is None:
        home = device.guest_handles
    cdef Lease lease = home.pop() if home else new_lease(device)
    lease.home = home
    return lease


cdef Lease new_lease(Device device):
    cdef Lease lease = Lease()
    if not loaded:
        load()
    with nogil:
        visit = device.enter()
        status = device.leave(visit, create(&lease.handle))
    if status:
        raise BackendError(
            f"cuBLAS could not start on GPU {device.number}: {status_name(status).decode()}; "
            "check that the GPU has free memory"
        )
    return lease


cdef void arrange(const BlasCall *call, const void *alpha, const void *beta, W *words) noexcept:
    cdef const char *kinds = vendor.signature(call.family)
    cdef const BlasArray *array
    cdef int n = 0, kind
    while kinds[0] != vendor.END:
        kind = vendor.ARRAY_B if kinds[0] == vendor.B_AGAIN else kinds[0]
        if kind == vendor.TRANS:
            words[n] = call.trans
        elif kind == vendor.TRANS_B:
            words[n] = call.trans_b
        elif kind == vendor.UPLO:
            words[n] = call.triangle == UPPER
        elif kind == vendor.DIAG:
            words[n] = call.unit_diagonal
        elif kind == vendor.SIDE:
            words[n] = call.right
        elif kind <= vendor.SIZE_KU:
            words[n] = vendor.size_of(call, kind)
        elif kind <= vendor.ARRAY_Y:
            array = vendor.array_of(call, kind)
            words[n], words[n + 1], words[n + 2] = <W>array.data, array.step, array.batch_step
            n += 2 if call.batch > 1 else 1
        elif kind == vendor.ALPHA:
            words[n] = <W>alpha
        elif kind == vendor.BETA:
            words[n] = <W>beta
        elif kind == vendor.PACKED_A:
            words[n] = <W>call.a.data
        else:
            words[n] = <W>call.result
        n += 1
        kinds += 1
    words[n] = call.batch


cdef inline bint takes(const BlasCall *call, char kind) noexcept:
    cdef const char *kinds = vendor.signature(call.family)
    while kinds[0] != vendor.END and kinds[0] != kind:
        kinds += 1
    return kinds[0] == kind


cdef inline const void *address_of(const Scalar *scalar, HostScalar *slot, int dtype) noexcept:
    return scalar.device if scalar.device != NULL else vendor.store(slot, scalar, dtype)


cdef int call_cublas(Queue queue, const BlasCall *call) except -1:
    cdef HostScalar host_alpha, host_beta
    cdef Scratch uploaded
    cdef const void *alpha = address_of(&call.alpha, &host_alpha, call.dtype)
    cdef const void *beta = address_of(&call.beta, &host_beta, call.dtype)
    cdef bint device_scalars = call.alpha.device != NULL or call.beta.device != NULL
    cdef bint device_pointers = device_scalars or call.param_on_device or call.result != NULL
    # One pointer mode covers both scalars.
    if device_scalars and call.alpha.device == NULL:
        uploaded = upload_scalar(queue, call.alpha, call.dtype)
        alpha = uploaded.data
    elif device_scalars and call.beta.device == NULL and takes(call, vendor.BETA):
        uploaded = upload_scalar(queue, call.beta, call.dtype)
        beta = uploaded.data

    cdef W[18] w = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]
    arrange(call, alpha, beta, w)
    cdef Lease lease = take_lease(queue.device, queue.stream)
    cdef int status = 0
    cdef Scratch workspace = None
    if lease.home is queue.device.guest_handles:
        try:
            workspace = queue.scratch(WORKSPACE_BYTES)
        except BackendError:
            lease.home.append(lease)
            raise
    with nogil:
        visit = queue.device.enter()
        if lease.stream != queue.stream:
            status = set_stream(lease.handle, queue.stream)
            lease.stream = queue.stream
        if workspace is not None:
            status = status or set_workspace(lease.handle, workspace.data, WORKSPACE_BYTES)
        if lease.device_pointers != device_pointers:
            status = status or set_pointer_mode(lease.handle, device_pointers)
            lease.device_pointers = device_pointers
        status = status or routines[call.family][call.dtype][call.batch > 1](
            lease.handle, w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10],
            w[11], w[12], w[13], w[14], w[15], w[16],
        )
        queue.device.leave(visit, status)
    lease.home.append(lease)
    if status:
        symbol = symbol_of(call.family, call.dtype, call.batch > 1)
        raise BackendError(f"{symbol} failed with {status_name(status).decode()}")
    return 0
