"""Launching kernels, and allocating scratch, in the order of one stream."""

cimport cython
from libc.limits cimport INT_MAX

from blasfacade._backends.cuda.driver cimport Handle, check, driver

from blasfacade._backends.cuda.compiler import compile_kernel
from blasfacade._errors import ShapeError


cdef tuple TYPES = ("float", "double", "Complex<float>", "Complex<double>")
cdef Index slots = 0

# Every kernel declared so far, so that they can all be compiled without a GPU.
KERNELS = []


cdef class Kernel:
    """A template `name<T, variant>` that takes one struct. Instances are compiled on first use."""

    def __init__(self, file, name, variants=("",), dtypes=range(4)):
        global slots
        self.file, self.first_slot = str(file), slots
        self.names = [
            f"{name}<{TYPES[dtype]}{variant and ', '}{variant}>" if dtype in dtypes else None
            for variant in variants
            for dtype in range(4)
        ]
        slots += len(self.names)
        KERNELS.append(self)


cdef size_t load(Device device, Kernel kernel, int instance) except 0:
    cdef Handle module = NULL, function = NULL
    symbol, code = compile_kernel(kernel.file, kernel.names[instance], device.capability)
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


@cython.final
@cython.no_gc
cdef class StreamScratch(Scratch):
    """Freed in the stream's order, so it may be dropped as soon as its work is queued."""

    def __dealloc__(self):
        if self.data != NULL:
            queue = <Queue>self.owner
            visit = queue.device.enter()
            queue.device.leave(visit, driver.free(self.data, queue.stream))


@cython.no_gc
@cython.freelist(4)
cdef class Queue:
    cdef int launch(self, Kernel kernel, int dtype, int variant, Index blocks_x, Index blocks_y,
                    int threads, const void *argument) except -1:
        cdef int instance = 4 * variant + dtype
        cdef Index slot = kernel.first_slot + instance
        cdef list functions = self.device.functions
        if slot >= len(functions):
            functions += [None] * (slots - len(functions))
        if functions[slot] is None:
            functions[slot] = load(self.device, kernel, instance)
        if blocks_x > INT_MAX or blocks_y > 0xffff:
            raise ShapeError(f"the job needs {blocks_x} x {blocks_y} blocks, more than a GPU runs")
        cdef Handle function = <Handle><size_t>functions[slot]
        # A launch blocks while the stream's backlog is full.
        with nogil:
            visit = self.device.enter()
            status = driver.launch(
                function, blocks_x, blocks_y, 1, threads, 1, 1, 0, self.stream, &argument, NULL
            )
            self.device.leave(visit, status)
        if status:
            check(status, f"launch {kernel.names[instance]}")
        return 0

    cdef Scratch scratch(self, Index size):
        cdef Scratch scratch = StreamScratch.__new__(StreamScratch)
        cdef char *data = NULL
        with nogil:
            visit = self.device.enter()
            status = driver.allocate(&data, max(size, 1), self.device.pool, self.stream)
            self.device.leave(visit, status)
        if status:
            check(
                status,
                f"allocate {size} bytes of memory on GPU {self.device.number} (CuPy's "
                "free_all_blocks() or PyTorch's empty_cache() may release some)",
            )
        scratch.data, scratch.owner = data, self
        return scratch

    cdef bint is_capturing(self) noexcept:
        cdef int capturing = 0
        visit = self.device.enter()
        # The default stream, which cannot be captured, answers with an error while others are.
        status = self.device.leave(visit, driver.capture_status(self.stream, &capturing))
        return status == 0 and capturing != 0

    cdef int synchronize(self) except -1:
        with nogil:
            visit = self.device.enter()
            status = self.device.leave(visit, driver.synchronize_stream(self.stream))
        return check(status, "finish its work")


cdef Queue queue_on(Device device, void *stream):
    cdef Queue queue = Queue.__new__(Queue)
    queue.device, queue.stream = device, stream
    return queue
