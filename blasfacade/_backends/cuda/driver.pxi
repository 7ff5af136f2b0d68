# The CUDA driver, found at run time so that nothing from CUDA is needed to build.

ctypedef void *Handle

cdef struct PoolProperties:
    int allocation_type, handle_types, location_type, location
    char reserved[72]

cdef struct CopyEnd:
    size_t x, y
    int memory_type
    void *host
    void *address
    Handle array
    size_t pitch

cdef struct Copy2D:
    CopyEnd source, target
    size_t width, height

ctypedef int (*Launch)(
    Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle,
    const void **, void **,
) noexcept nogil

cdef struct Driver:
    int (*init)(unsigned) noexcept nogil
    int (*version)(int *) noexcept nogil
    int (*error_text)(int, const char **) noexcept nogil
    int (*device_count)(int *) noexcept nogil
    int (*device_name)(char *, int, int) noexcept nogil
    int (*device_memory)(size_t *, int) noexcept nogil
    int (*device_attribute)(int *, int, int) noexcept nogil
    int (*primary_context)(Handle *, int) noexcept nogil
    int (*current_context)(Handle *) noexcept nogil
    int (*context_device)(int *) noexcept nogil
    int (*push_context)(Handle) noexcept nogil
    int (*pop_context)(Handle *) noexcept nogil
    int (*exchange_capture_mode)(int *) noexcept nogil
    int (*load_module)(Handle *, const char *) noexcept nogil
    int (*find_function)(Handle *, Handle, const char *) noexcept nogil
    int (*set_function_attribute)(Handle, int, int) noexcept nogil
    Launch launch, launch_together  # the second ignores the last argument
    int (*create_pool)(Handle *, const PoolProperties *) noexcept nogil
    int (*set_pool_attribute)(Handle, int, void *) noexcept nogil
    int (*allocate)(char **, size_t, Handle, Handle) noexcept nogil
    int (*free)(void *, Handle) noexcept nogil
    int (*allocate_plainly)(char **, size_t) noexcept nogil
    int (*free_plainly)(void *) noexcept nogil
    int (*pointer_attribute)(int *, int, size_t) noexcept nogil
    int (*allocate_pinned)(char **, size_t, unsigned) noexcept nogil
    int (*copy)(void *, const void *, size_t, Handle) noexcept nogil
    int (*copy_2d)(const Copy2D *, Handle) noexcept nogil
    int (*create_stream)(Handle *, unsigned) noexcept nogil
    int (*stream_id)(Handle, unsigned long long *) noexcept nogil
    int (*stream_wait_event)(Handle, Handle, unsigned) noexcept nogil
    int (*synchronize_stream)(Handle) noexcept nogil
    int (*capture_status)(Handle, int *) noexcept nogil
    int (*create_event)(Handle *, unsigned) noexcept nogil
    int (*record_event)(Handle, Handle) noexcept nogil
    int (*query_event)(Handle) noexcept nogil
    int (*synchronize_event)(Handle) noexcept nogil
    int (*destroy_event)(Handle) noexcept nogil

cdef Driver driver

cdef struct Visit:
    bint pushed
    int capture_mode

cdef enum:
    NOT_READY = 600
    PROCESSOR_COUNT = 16
    CAPABILITY_MAJOR = 75
    CAPABILITY_MINOR = 76
    MEMORY_KILOHERTZ = 36
    MEMORY_BITS = 37
    CACHE_SIZE = 38
    HAS_POOLS = 115
    DYNAMIC_SHARED_LIMIT = 8
    DEVICE_OF_POINTER = 9
    PER_THREAD_STREAM = 2  # the last of the handles that mean a default stream
    RELAXED_CAPTURE = 2
    RELEASE_THRESHOLD = 4
    PORTABLE_AND_MAPPED = 3
    NON_BLOCKING = 1
    WITHOUT_TIMING = 2
    # Between synchronisations the scratch pool may keep one part in this many of a GPU's memory.
    POOL_SHARE = 64

cdef dict devices = {}
cdef bint driver_is_loaded = False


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
    bind(library, &driver.context_device, "cuCtxGetDevice")
    bind(library, &driver.push_context, "cuCtxPushCurrent_v2")
    bind(library, &driver.pop_context, "cuCtxPopCurrent_v2")
    bind(library, &driver.exchange_capture_mode, "cuThreadExchangeStreamCaptureMode")
    bind(library, &driver.load_module, "cuModuleLoadData")
    bind(library, &driver.find_function, "cuModuleGetFunction")
    bind(library, &driver.set_function_attribute, "cuFuncSetAttribute")
    bind(library, &driver.launch, "cuLaunchKernel")
    bind(library, &driver.launch_together, "cuLaunchCooperativeKernel")
    bind(library, &driver.create_pool, "cuMemPoolCreate")
    bind(library, &driver.set_pool_attribute, "cuMemPoolSetAttribute")
    bind(library, &driver.allocate, "cuMemAllocFromPoolAsync")
    bind(library, &driver.free, "cuMemFreeAsync")
    bind(library, &driver.allocate_plainly, "cuMemAlloc_v2")
    bind(library, &driver.free_plainly, "cuMemFree_v2")
    bind(library, &driver.pointer_attribute, "cuPointerGetAttribute")
    bind(library, &driver.allocate_pinned, "cuMemHostAlloc")
    bind(library, &driver.copy, "cuMemcpyAsync")
    bind(library, &driver.copy_2d, "cuMemcpy2DAsync_v2")
    bind(library, &driver.create_stream, "cuStreamCreate")
    bind(library, &driver.stream_id, "cuStreamGetId")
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
    global driver_is_loaded
    cdef int count = 0
    if not driver_is_loaded:
        load_cupy()
        try:
            bind_all(ctypes.CDLL("libcuda.so.1"))
        except (OSError, AttributeError) as error:
            raise BackendError(
                f"no usable NVIDIA driver ({error}); install one for CUDA 12 or later"
            ) from error
        check(driver.init(0), "start; check the driver with nvidia-smi")
        driver_is_loaded = True
    check(driver.device_count(&count), "count the GPUs")
    return count


def driver_version():
    cdef int version = 0
    device_count()
    check(driver.version(&version), "give its version")
    return f"{version // 1000}.{version % 1000 // 10}"


def device_of_address(size_t address):
    cdef int number = 0
    device_count()
    check(driver.pointer_attribute(&number, DEVICE_OF_POINTER, address), "find an array's GPU")
    return number


cpdef Device get_device(int number):
    return devices.get(number) or devices.setdefault(number, Device(number))


cdef int attribute(int number, int which) except -1:
    cdef int value = 0
    check(driver.device_attribute(&value, which, number), "describe the GPU")
    return value


def inspect_gpu(int number):
    """Its name and its profile. This takes none of its memory, as opening it would."""
    cdef char name[256]
    count = device_count()
    if number >= count:
        raise BackendError(f"there is no GPU {number}; CUDA finds {count}, numbered from 0")
    check(driver.device_name(name, sizeof(name), number), "describe the GPU")
    capability = 10 * attribute(number, CAPABILITY_MAJOR) + attribute(number, CAPABILITY_MINOR)
    cache_bytes, has_pools = attribute(number, CACHE_SIZE), attribute(number, HAS_POOLS) != 0
    # Two transfers to a cycle.
    bandwidth = 2e3 * attribute(number, MEMORY_KILOHERTZ) * attribute(number, MEMORY_BITS) / 8
    profile = profiles.Profile(capability, capability, cache_bytes, has_pools, bandwidth)
    return name.decode(), profile


@cython.final
cdef class Device:
    """A GPU, and what the package keeps on it for the life of the process."""

    cdef int number, processors
    cdef Handle context, pool, offload_stream
    cdef readonly object profile
    cdef bint is_measured, has_pools, has_fast_memory
    cdef Index cache_bytes
    cdef dict functions_by_architecture
    cdef list functions  # loaded kernels, by slot
    cdef Cublas cublas

    def __init__(self, int number):
        cdef size_t memory = 0
        cdef PoolProperties pool
        self.number, self.functions_by_architecture = number, {}
        self.take_profile(inspect_gpu(number)[1])
        self.processors = attribute(number, PROCESSOR_COUNT)
        check(driver.device_memory(&memory, number), "describe the GPU")
        check(driver.primary_context(&self.context, number), f"open GPU {number}")

        # The pools of CuPy and PyTorch would reuse memory that a captured graph still writes to.
        memset(&pool, 0, sizeof(pool))
        pool.allocation_type, pool.location_type, pool.location = 1, 1, number
        memory //= POOL_SHARE
        visit = self.enter()
        status = driver.create_stream(&self.offload_stream, NON_BLOCKING)
        if self.has_pools:
            status = status or driver.create_pool(&self.pool, &pool)
            status = status or driver.set_pool_attribute(self.pool, RELEASE_THRESHOLD, &memory)
        check(self.leave(visit, status), "create a stream and a memory pool")

    def take_profile(self, profile):
        self.profile, self.is_measured = profile, profile.is_measured
        self.has_pools, self.cache_bytes = profile.has_pools, profile.cache_bytes
        self.has_fast_memory = profile.has_fast_memory
        self.functions = self.functions_by_architecture.setdefault(profile.architecture, [])

    @property
    def pool_handle(self):
        """For asking the driver how much scratch is in use."""
        return <size_t>self.pool

    @property
    def resident_workspaces(self):
        return len(cublas_of(self).workspaces)

    cdef int require_own_context(self) except -1:
        """Each context has default streams of its own, and nothing orders ours with another's."""
        cdef Handle current = NULL
        cdef int number = -1
        driver.current_context(&current)
        if current != self.context and current != NULL:
            driver.context_device(&number)
        if number == self.number:
            raise DeviceError(
                f"the current stream is the default one of a second context on GPU {number}, such "
                "as a green context, and the call cannot be ordered with it; use a stream created "
                "in that context, or leave the context"
            )
        return 0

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
    cdef Device device
    cdef Handle handle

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
