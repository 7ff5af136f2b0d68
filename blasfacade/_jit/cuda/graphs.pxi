# Making CUDA graphs, with loops, by capturing streams of our own. Part of the CUDA back end.

cdef struct NodeParameters:
    int kind
    int reserved[3]
    unsigned long long loop
    int condition_kind
    unsigned count
    Handle *bodies
    Handle context
    long long rest[26]

cdef struct GraphDriver:
    int (*begin_capture)(Handle, int) noexcept nogil
    int (*end_capture)(Handle, Handle *) noexcept nogil
    int (*destroy_stream)(Handle) noexcept nogil
    int (*instantiate)(Handle *, Handle, unsigned long long) noexcept nogil
    int (*launch)(Handle, Handle) noexcept nogil
    int (*destroy_instance)(Handle) noexcept nogil
    int (*destroy)(Handle) noexcept nogil
    int (*describe_capture)(Handle, int *, void *, Handle *, Handle **, size_t *) noexcept nogil
    int (*create_loop)(unsigned long long *, Handle, Handle, unsigned, unsigned) noexcept nogil
    int (*add_node)(Handle *, Handle, Handle *, size_t, NodeParameters *) noexcept nogil
    int (*continue_after)(Handle, Handle *, size_t, unsigned) noexcept nogil
    int (*begin_capture_into)(Handle, Handle, void *, void *, size_t, int) noexcept nogil

cdef GraphDriver graphs
cdef object knows_loops = None  # until the driver has been asked

cdef enum:
    CONDITIONAL_NODE = 13
    WHILE_NODE = 1
    INSTEAD_OF_OTHERS = 1
    SCRATCH_ALIGNMENT = 256


cdef bint bind_graphs() except -1:
    """Returns whether both the driver and NVRTC know conditional nodes."""
    global knows_loops
    cdef int version = 0
    if knows_loops is None:
        library = ctypes.CDLL("libcuda.so.1")
        bind(library, &graphs.begin_capture, "cuStreamBeginCapture_v2")
        bind(library, &graphs.end_capture, "cuStreamEndCapture")
        bind(library, &graphs.destroy_stream, "cuStreamDestroy_v2")
        bind(library, &graphs.instantiate, "cuGraphInstantiateWithFlags")
        bind(library, &graphs.launch, "cuGraphLaunch")
        bind(library, &graphs.destroy_instance, "cuGraphExecDestroy")
        bind(library, &graphs.destroy, "cuGraphDestroy")
        check(driver.version(&version), "give its version")
        if version >= 12040:
            bind(library, &graphs.describe_capture, "cuStreamGetCaptureInfo_v2")
            bind(library, &graphs.create_loop, "cuGraphConditionalHandleCreate")
            bind(library, &graphs.add_node, "cuGraphAddNode")
            bind(library, &graphs.continue_after, "cuStreamUpdateCaptureDependencies")
            bind(library, &graphs.begin_capture_into, "cuStreamBeginCaptureToGraph")
        knows_loops = version >= 12040 and load_cupy().cuda.nvrtc.getVersion() >= (12, 4)
    return knows_loops


@cython.final
@cython.no_gc
cdef class Lender:
    """Hands out one stretch of memory as scratch, since the body of a loop may not allocate."""

    cdef char *data
    cdef Index peak
    cdef list ends  # of the parts that are out, rising

    def __init__(self, size_t data):
        self.data, self.ends = <char *>data, [0]

    cdef Scratch lend(self, Index size):
        cdef Loan loan = Loan.__new__(Loan)
        cdef Index start = self.ends[len(self.ends) - 1]
        loan.end = start + ceil_div(max(size, 1), SCRATCH_ALIGNMENT) * SCRATCH_ALIGNMENT
        self.ends.append(loan.end)
        loan.data, loan.owner, self.peak = self.data + start, self, max(self.peak, loan.end)
        return loan


@cython.final
@cython.no_gc
cdef class Loan(Scratch):
    cdef Index end

    def __dealloc__(self):
        if self.owner is not None:
            (<Lender>self.owner).ends.remove(self.end)


cdef Queue begin_capture(Device device, Lender lender, Handle body):
    """A new stream, captured into a loop's body or, if that is NULL, into a new graph."""
    cdef Queue queue = queue_on(device, NULL)
    queue.lender = lender
    visit = device.enter()
    status = driver.create_stream(&queue.stream, NON_BLOCKING)
    if body == NULL:
        status = status or graphs.begin_capture(queue.stream, RELAXED_CAPTURE)
    else:
        status = status or graphs.begin_capture_into(
            queue.stream, body, NULL, NULL, 0, RELAXED_CAPTURE
        )
    if status and queue.stream != NULL:
        graphs.destroy_stream(queue.stream)
    check(device.leave(visit, status), "begin a graph")
    return queue


cdef int end_capture(Queue queue, Handle *graph) noexcept:
    """Returns the status, so that an error in the capture itself is not hidden."""
    cdef Device device = device_of(queue)
    visit = device.enter()
    status = graphs.end_capture(queue.stream, graph)
    graphs.destroy_stream(queue.stream)
    return device.leave(visit, status)


cdef int create_loop(Queue queue, unsigned long long *loop) except -1:
    """What kernels name a loop by. It belongs to the graph that the queue is captured into."""
    cdef Device device = device_of(queue)
    cdef Handle graph = NULL
    cdef int state
    visit = device.enter()
    status = (
        graphs.describe_capture(queue.stream, &state, NULL, &graph, NULL, NULL)
        or graphs.create_loop(loop, graph, device.context, 0, 0)
    )
    return check(device.leave(visit, status), "create a loop")


cdef Handle add_loop(Queue queue, unsigned long long loop) except NULL:
    """After what has been captured. Returns its body, an empty graph that the loop owns."""
    cdef Device device = device_of(queue)
    cdef NodeParameters wanted
    cdef Handle graph = NULL, node = NULL
    cdef Handle *earlier = NULL
    cdef size_t count = 0
    cdef int state
    memset(&wanted, 0, sizeof(wanted))
    wanted.kind, wanted.loop, wanted.condition_kind = CONDITIONAL_NODE, loop, WHILE_NODE
    wanted.count, wanted.context = 1, device.context
    visit = device.enter()
    status = (
        graphs.describe_capture(queue.stream, &state, NULL, &graph, &earlier, &count)
        or graphs.add_node(&node, graph, earlier, count, &wanted)
        or graphs.continue_after(queue.stream, &node, 1, INSTEAD_OF_OTHERS)
    )
    check(device.leave(visit, status), "add a loop to a graph")
    return wanted.bodies[0]


@cython.final
@cython.no_gc
cdef class Graph:
    """It owns no memory of the GPU's, and may be dropped while it runs."""

    cdef Device device
    cdef Handle graph, instance
    cdef object lock  # the driver's graphs are not for two threads at once

    def __init__(self, Device device):
        self.device, self.lock = device, threading.Lock()

    def __dealloc__(self):
        if self.graph != NULL:
            visit = self.device.enter()
            if self.instance != NULL:
                graphs.destroy_instance(self.instance)
            self.device.leave(visit, graphs.destroy(self.graph))

    cdef int instantiate(self) except -1:
        with nogil:
            visit = self.device.enter()
            status = self.device.leave(visit, graphs.instantiate(&self.instance, self.graph, 0))
        return check(status, "instantiate a graph")

    cdef int launch(self, Handle stream) except -1:
        cdef int status = 0
        if launches is not None:
            launches.append("graph")
        with self.lock:
            with nogil:
                visit = self.device.enter()
                status = self.device.leave(visit, graphs.launch(self.instance, stream))
        return check(status, "launch a graph")
