# Launching kernels, and allocating scratch, in the order of one stream.

cdef dict TYPES = {
    FLOAT32: "float", FLOAT64: "double", COMPLEX64: "Complex<float>", COMPLEX128: "Complex<double>",
    FLOAT16: "Half", BFLOAT16: "BFloat16", UINT16: "Bits16",
}
cdef Index slots = 0

cdef enum:
    # A kernel must ask for more shared memory than the first. Measured GPUs have the second.
    USUAL_SHARED_BYTES = 47 << 10
    MOST_SHARED_BYTES = 224 << 10
    PAIRED = DTYPE_BITS + 1  # with a dtype: two neighbours, which travel as one complex number

# Every kernel declared so far, so that they can all be compiled without a GPU.
KERNELS = []
# For tests: while this is a list, the name of each kernel and cuBLAS routine run is appended.
cdef object launches = None


def record_launches(names):
    global launches
    launches = names


@cython.final
cdef class Kernel:
    """A template `name<T, variant>` that takes one struct. Instances are compiled on first use."""

    def __init__(self, file, name, variants=("",), dtypes=range(BLAS_DTYPES)):
        global slots
        self.file, self.first_slot = str(file), slots
        self.name, self.variants, self.mixed = name, variants, {}
        self.names = [
            f"{name}<{TYPES[dtype]}{variant and ', '}{variant}>" if dtype in dtypes else None
            for variant in variants
            for dtype in range(BLAS_DTYPES)
        ]
        slots += len(self.names)
        KERNELS.append(self)


cdef inline Kernel storing(Kernel kernel, int dtype, int first, int second=-1, int third=-1):
    """The kernel for operands that are stored in those dtypes, which follow its variant."""
    if first == dtype and second in (dtype, -1) and third in (dtype, -1):
        return kernel
    key = dtype, first, second, third
    if key not in kernel.mixed:
        stored = [
            f"Complex<{TYPES[each - PAIRED]}>" if each & PAIRED else TYPES[each]
            for each in key[1:] if each >= 0
        ]
        variants = [", ".join(filter(None, [each, *stored])) for each in kernel.variants]
        kernel.mixed[key] = Kernel(kernel.file, kernel.name, variants, (dtype,))
    return kernel.mixed[key]


cdef size_t load_kernel(Device device, Kernel kernel, int instance) except 0:
    cdef Handle module = NULL, function = NULL
    symbol, code = compile_kernel(kernel.file, kernel.names[instance], device.profile.architecture)
    cdef const char *symbol_text = symbol
    cdef const char *code_bytes = code
    with nogil:
        visit = device.enter()
        status = (
            driver.load_module(&module, code_bytes)
            or driver.find_function(&function, module, symbol_text)
        )
        device.leave(visit, status)
    check(status, f"load {kernel.names[instance]}")
    return <size_t>function


cdef inline Device device_of(Queue queue):
    return <Device>queue.gpu


@cython.final
@cython.no_gc
cdef class StreamScratch(Scratch):
    """Freed in the stream's order, so it may be dropped as soon as its work is queued."""

    cdef bint is_pooled

    def __dealloc__(self):
        cdef Queue queue = <Queue>self.owner
        cdef Device device
        if self.data == NULL:
            return
        device = device_of(queue)
        visit = device.enter()
        if self.is_pooled:
            driver.free(self.data, queue.stream)
        else:
            with nogil:
                driver.synchronize_stream(queue.stream)
                driver.free_plainly(self.data)
        device.leave(visit, 0)


@cython.final
@cython.no_gc
cdef class Queue:
    cdef int launch(self, Kernel kernel, int dtype, int variant, Index blocks_x, Index blocks_y,
                    int threads, const void *argument, Index shared_bytes=0,
                    bint together=False) except -1:
        """Blocks that run `together` may wait for each other."""
        cdef int instance = BLAS_DTYPES * variant + dtype
        cdef Index slot = kernel.first_slot + instance
        cdef Device device = device_of(self)
        cdef list functions = device.functions
        if slot >= len(functions):
            functions += [None] * (slots - len(functions))
        if functions[slot] is None:
            functions[slot] = load_kernel(device, kernel, instance)
        if blocks_x > INT_MAX or blocks_y > 0xffff:
            raise ShapeError(f"the job needs {blocks_x} x {blocks_y} blocks, more than a GPU runs")
        if self.is_rehearsal:
            return 0
        if launches is not None:
            launches.append(kernel.names[instance])
        cdef Handle function = <Handle><size_t>functions[slot]
        # A launch blocks while the stream's backlog is full.
        with nogil:
            visit = device.enter()
            if shared_bytes > USUAL_SHARED_BYTES:
                driver.set_function_attribute(function, DYNAMIC_SHARED_LIMIT, MOST_SHARED_BYTES)
            status = (driver.launch_together if together else driver.launch)(
                function, blocks_x, blocks_y, 1, threads, 1, 1, shared_bytes, self.stream,
                &argument, NULL,
            )
            device.leave(visit, status)
        if status:
            check(status, f"launch {kernel.names[instance]}")
        return 0

    cdef Scratch scratch(self, Index size):
        if self.lender is not None:
            return (<Lender>self.lender).lend(size)
        cdef StreamScratch scratch = StreamScratch.__new__(StreamScratch)
        cdef Device device = device_of(self)
        cdef char *data = NULL
        if not device.has_pools and self.is_capturing():
            raise BackendError(
                f"this call needs scratch memory, which GPU {device.number} cannot give a CUDA "
                "graph because it has no stream-ordered pools; call outside the capture"
            )
        scratch.is_pooled = device.has_pools
        with nogil:
            visit = device.enter()
            if scratch.is_pooled:
                status = driver.allocate(&data, max(size, 1), device.pool, self.stream)
            else:
                status = driver.allocate_plainly(&data, max(size, 1))
            device.leave(visit, status)
        check_allocation(device, status, size)
        scratch.data, scratch.owner = data, self
        return scratch

    cdef bint is_capturing(self) noexcept:
        cdef Device device = device_of(self)
        cdef int capturing = 0
        visit = device.enter()
        # The default stream, which cannot be captured, answers with an error while others are.
        status = device.leave(visit, driver.capture_status(self.stream, &capturing))
        return status == 0 and capturing != 0

    cdef int synchronize(self) except -1:
        cdef Device device = device_of(self)
        with nogil:
            visit = device.enter()
            status = device.leave(visit, driver.synchronize_stream(self.stream))
        return check(status, "finish its work")


cdef Queue queue_on(Device device, void *stream):
    cdef Queue queue = Queue.__new__(Queue)
    queue.gpu, queue.stream = device, stream
    return queue


cdef int check_allocation(Device device, int status, Index size) except -1:
    return status and check(
        status,
        f"allocate {size} bytes of memory on GPU {device.number} (CuPy's free_all_blocks() or "
        "PyTorch's empty_cache() may release some)",
    )


cdef Event event_after(Queue queue):
    cdef Event event = Event(device_of(queue))
    event.record(queue.stream)
    return event


cdef int order(Queue earlier, Queue later) except -1:
    return event_after(earlier).hold_back(later.stream)
