"""The CUDA driver, found at run time so that nothing from CUDA is needed to build."""

cimport cython
from libc.string cimport memset

import ctypes

from blasfacade._backends.cuda.toolkit import load_cupy
from blasfacade._errors import BackendError


cdef enum:
    NOT_READY = 600
    PROCESSOR_COUNT = 16
    CAPABILITY_MAJOR = 75
    CAPABILITY_MINOR = 76
    RELAXED_CAPTURE = 2
    RELEASE_THRESHOLD = 4
    PORTABLE_AND_MAPPED = 3
    NON_BLOCKING = 1
    WITHOUT_TIMING = 2
    # Between synchronisations the scratch pool may keep one part in this many of a GPU's memory.
    POOL_SHARE = 64

cdef dict devices = {}
cdef bint loaded = False


cdef int bind(library, void *slot, str name) except -1:
    (<size_t *>slot)[0] = ctypes.cast(library[name], ctypes.c_void_p).value
    return 0


cdef int bind_all(library) except -1:
    bind(library, &driver.init, "cuInit")
    bind(library, &driver.version, "cuDriverGetVersion")
    bind(library, &driver.error_text, "cuGetErrorString")
    bind(library, &driver.device_count, "cuDeviceGetCount")
    bind(library, &driver.device_name, "cuDeviceGetName")
    bind(library, &driver.device_memory, "cuDeviceTotalMem_v2")
    bind(library, &driver.device_attribute, "cuDeviceGetAttribute")
    bind(library, &driver.primary_context, "cuDevicePrimaryCtxRetain")
    bind(library, &driver.current_context, "cuCtxGetCurrent")
    bind(library, &driver.push_context, "cuCtxPushCurrent_v2")
    bind(library, &driver.pop_context, "cuCtxPopCurrent_v2")
    bind(library, &driver.exchange_capture_mode, "cuThreadExchangeStreamCaptureMode")
    bind(library, &driver.load_module, "cuModuleLoadData")
    bind(library, &driver.find_function, "cuModuleGetFunction")
    bind(library, &driver.launch, "cuLaunchKernel")
    bind(library, &driver.create_pool, "cuMemPoolCreate")
    bind(library, &driver.set_pool_attribute, "cuMemPoolSetAttribute")
    bind(library, &driver.allocate, "cuMemAllocFromPoolAsync")
    bind(library, &driver.free, "cuMemFreeAsync")
    bind(library, &driver.allocate_pinned, "cuMemHostAlloc")
    bind(library, &driver.copy, "cuMemcpyAsync")
    bind(library, &driver.copy_2d, "cuMemcpy2DAsync_v2")
    bind(library, &driver.create_stream, "cuStreamCreate")
    bind(library, &driver.stream_wait_event, "cuStreamWaitEvent")
    bind(library, &driver.synchronize_stream, "cuStreamSynchronize")
    bind(library, &driver.capture_status, "cuStreamIsCapturing")
    bind(library, &driver.create_event, "cuEventCreate")
    bind(library, &driver.record_event, "cuEventRecord")
    bind(library, &driver.query_event, "cuEventQuery")
    bind(library, &driver.synchronize_event, "cuEventSynchronize")
    bind(library, &driver.destroy_event, "cuEventDestroy_v2")
    return 0


cdef int check(int status, str action) except -1:
    cdef const char *text = NULL
    if status:
        driver.error_text(status, &text)
        reason = text.decode() if text != NULL else "unknown error"
        raise BackendError(f"CUDA could not {action}: {reason} (error {status})")
    return 0


def device_count():
    """Load CuPy and the driver if need be, and count the GPUs."""
    global loaded
    cdef int count = 0
    if not loaded:
        load_cupy()
        try:
            bind_all(ctypes.CDLL("libcuda.so.1"))
        except (OSError, AttributeError) as error:
            raise BackendError(
                f"no usable NVIDIA driver ({error}); install one for CUDA 12 or later"
            ) from error
        check(driver.init(0), "start; check the driver with nvidia-smi")
        loaded = True
    check(driver.device_count(&count), "count the GPUs")
    return count


def driver_version():
    cdef int version = 0
    device_count()
    check(driver.version(&version), "give its version")
    return f"{version // 1000}.{version % 1000 // 10}"


cpdef Device get_device(int number):
    device = devices.get(number)
    if device is None:
        count = device_count()
        if number >= count:
            raise BackendError(f"there is no GPU {number}; CUDA finds {count}, numbered from 0")
        device = devices.setdefault(number, Device(number))
    return device


cdef int attribute(int number, int which) except -1:
    cdef int value = 0
    check(driver.device_attribute(&value, which, number), "describe the GPU")
    return value


@cython.final
cdef class Device:
    """A GPU, and what the package keeps on it for the life of the process."""

    def __init__(self, int number):
        cdef char name[256]
        cdef size_t memory = 0
        cdef PoolProperties pool
        self.number, self.functions = number, []
        self.handles_by_stream, self.guest_handles = {}, []
        self.processors = attribute(number, PROCESSOR_COUNT)
        self.capability = (
            10 * attribute(number, CAPABILITY_MAJOR) + attribute(number, CAPABILITY_MINOR)
        )
        check(driver.device_name(name, sizeof(name), number), "describe the GPU")
        check(driver.device_memory(&memory, number), "describe the GPU")
        check(driver.primary_context(&self.context, number), "open the GPU")
        self.name = name.decode()

        # The pools of CuPy and PyTorch would reuse memory that a captured graph still writes to.
        memset(&pool, 0, sizeof(pool))
        pool.allocation_type, pool.location_type, pool.location = 1, 1, number
        memory //= POOL_SHARE
        visit = self.enter()
        status = (
            driver.create_pool(&self.pool, &pool)
            or driver.set_pool_attribute(self.pool, RELEASE_THRESHOLD, &memory)
            or driver.create_stream(&self.offload_stream, NON_BLOCKING)
        )
        check(self.leave(visit, status), "create a memory pool and a stream")

    @property
    def pool_handle(self):
        """For asking the driver how much scratch is in use."""
        return <size_t>self.pool

    cdef Visit enter(self) noexcept nogil:
        """Make this GPU current, and allow loading and allocating while a graph is captured."""
        cdef Handle current = NULL
        driver.current_context(&current)
        cdef Visit visit = Visit(current != self.context, RELAXED_CAPTURE)
        if visit.pushed:
            driver.push_context(self.context)
        driver.exchange_capture_mode(&visit.capture_mode)
        return visit

    cdef int leave(self, Visit visit, int status) noexcept nogil:
        """Undo `enter`, and pass on the status of what was done in between."""
        cdef Handle popped
        driver.exchange_capture_mode(&visit.capture_mode)
        if visit.pushed:
            driver.pop_context(&popped)
        return status

    cdef char *allocate_pinned(self, size_t size) except NULL:
        """Host memory that every GPU can address. It is never freed, because that would wait."""
        cdef char *memory = NULL
        visit = self.enter()
        status = driver.allocate_pinned(&memory, size, PORTABLE_AND_MAPPED)
        check(self.leave(visit, status), f"pin {size} bytes of host memory")
        return memory


@cython.final
cdef class Event:
    def __cinit__(self, Device device):
        self.device = device
        visit = device.enter()
        status = device.leave(visit, driver.create_event(&self.handle, WITHOUT_TIMING))
        check(status, "create an event")

    def __dealloc__(self):
        if self.handle != NULL:
            driver.destroy_event(self.handle)

    cdef int record(self, Handle stream) except -1:
        with nogil:
            visit = self.device.enter()
            status = self.device.leave(visit, driver.record_event(self.handle, stream))
        return check(status, "record an event")

    cdef int hold_back(self, Handle stream) except -1:
        """Make later work on `stream` wait for this event."""
        with nogil:
            visit = self.device.enter()
            status = self.device.leave(visit, driver.stream_wait_event(stream, self.handle, 0))
        return check(status, "order two streams")

    cpdef bint is_done(self) except -1:
        visit = self.device.enter()
        status = self.device.leave(visit, driver.query_event(self.handle))
        if status == NOT_READY:
            return False
        check(status, "finish its work")
        return True

    cpdef wait(self):
        with nogil:
            visit = self.device.enter()
            status = self.device.leave(visit, driver.synchronize_event(self.handle))
        check(status, "finish its work")
