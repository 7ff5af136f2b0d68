# Replaying a tape on a GPU: launch by launch, or as a graph. Part of the CUDA back end.
#
# A graph holds addresses and host numbers, so it is kept under them. Loops always get one. Other
# tapes get one for their first call, and then for arguments that come a second time.

cdef enum:
    MIN_GRAPH_LAUNCHES = 3
    MAX_GRAPHS = 16  # of a tape

cdef unsigned long long NO_LOOP = ULLONG_MAX
failed_captures = collections.deque(maxlen=1)  # for tests, as the results do not show it


@cython.final
cdef class TapeGraphs:
    cdef dict kept  # None for arguments that have come once
    cdef Index scratch_bytes

    def __init__(self):
        self.kept = {}

    cdef int keep(self, key, Graph graph) except -1:
        self.kept[key] = graph
        for oldest in list(self.kept)[:-MAX_GRAPHS]:
            self.kept.pop(oldest, None)
        return 0


cdef bint load_for_gpu(Job *job, const Step *step, const Index *shifts) noexcept:
    """False if nothing is left to do."""
    load_job(job, step, shifts)
    if step.kind == FORMULA:
        carry_operands(&job.formula, step)
    return settle_factors(job, step, False)


cdef inline const Step *after_members(const Step *step) noexcept:
    for _ in range(step.control.number if step.kind == GROUP or step.kind == CHAIN else 0):
        step = step_after(step)
    return step_after(step)


cdef inline const Step *other_end(const Step *test) noexcept:
    return <const Step *>(<const char *>test + test.control.jump)


cdef int launch_step(CudaBackend backend, const Step *step, const Index *shifts) except -1:
    cdef Job job
    if step.kind == GROUP:
        return launch_group(backend.queue, step, shifts, NULL)
    if step.kind == CHAIN:
        return launch_chain(backend.queue, step, shifts)
    return load_for_gpu(&job, step, shifts) and backend.run_part(&job, step.vendor_only)


cdef int capture_steps(Queue queue, const Step *step, const Step *end, const Index *shifts,
                       unsigned long long own_loop, list bodies) except -1:
    """Those of a loop's body end with its REPEAT. Inner loops are left empty, in `bodies`."""
    cdef CudaBackend backend = new_backend(queue, ())
    cdef const Step *after
    cdef LoopTest test
    backend.is_in_loop = own_loop != NO_LOOP
    while step < end:
        after = after_members(step)
        if step.kind == GROUP and step.control.is_hot and after.kind == REPEAT:
            test = LoopTest(shifted(after.control.condition, shifts), own_loop)
            return launch_group(queue, step, shifts, &test)
        if step.kind == REPEAT:
            test = LoopTest(shifted(step.control.condition, shifts), own_loop)
            return launch_test(queue, &test)
        if step.kind == ENTER:
            capture_loop(queue, step, shifts, bodies)
            after = step_after(other_end(step))
        else:
            launch_step(backend, step, shifts)
        step = after
    return 0


cdef int capture_loop(Queue queue, const Step *enter, const Index *shifts, list bodies) except -1:
    cdef LoopTest test = LoopTest(shifted(enter.control.condition, shifts), 0)
    cdef const Step *first = step_after(enter)
    cdef const Step *end = step_after(other_end(enter))
    if enter.control.is_hot and device_of(queue).is_measured:
        return launch_loop(queue, enter, shifts)
    if queue.is_rehearsal:
        launch_test(queue, &test)
        return capture_steps(queue, first, end, shifts, 0, None)
    create_loop(queue, &test.loop)
    launch_test(queue, &test)
    bodies.append((<size_t>add_loop(queue, test.loop), <size_t>first, <size_t>end, test.loop))
    return 0


cdef Index rehearse(Device device, const Step *first, const Step *end,
                    const Index *shifts) except -1:
    """Load the kernels, and return the most scratch that the steps hold at once."""
    cdef Queue queue = queue_on(device, NULL)
    cdef Lender lender = Lender(SCRATCH_ALIGNMENT)
    queue.lender, queue.is_rehearsal = lender, True
    capture_steps(queue, first, end, shifts, NO_LOOP, None)
    return lender.peak


cdef Graph capture_graph(Device device, const Step *first, const Step *end, const Index *shifts,
                         size_t scratch):
    """A broken capture of a loop's body frees it behind its owner's back. So no other capture is
    open then, and the graph is abandoned rather than destroyed.
    """
    cdef Graph graph = Graph(device)
    cdef Lender lender = Lender(scratch)
    cdef list parts = [(0, <size_t>first, <size_t>end, NO_LOOP)]
    cdef size_t body, start, stop
    cdef Handle filled
    while parts:
        body, start, stop, loop = parts.pop()
        queue = begin_capture(device, lender, <Handle>body)
        try:
            capture_steps(queue, <const Step *>start, <const Step *>stop, shifts, loop, parts)
        finally:
            status = end_capture(queue, &filled)
            if status or not body:
                graph.graph = NULL if status else filled
        check(status, "capture a graph")
    graph.instantiate()
    return graph


cdef bint launch_as_graph(Queue queue, Tape tape, const Step *first, const Step *end,
                          const Index *shifts, bint is_needed) except -1:
    """False if it is left to the caller: the arguments may not come again, or capture failed."""
    cdef Device device = device_of(queue)
    cdef Index size, needed
    cdef size_t address
    if tape.graphs is None:
        tape.graphs = TapeGraphs()
    cdef TapeGraphs known = tape.graphs
    arrays = (<const char *>(shifts + ARENA))[: (tape.buffers - ARENA) * sizeof(Index)]
    numbers = shifted(<char *>origin_of(NUMBERS), shifts)[: tape.number_bytes]
    while True:
        # Scratch comes from the stream's pool at each call, and mostly lies where it did before.
        size = known.scratch_bytes
        scratch = queue.scratch(size) if size else None
        address = <size_t>(<Scratch>scratch).data if size else 0
        key = <size_t>first, <size_t>end, arrays, numbers, address
        graph = known.kept.get(key)
        if graph is not None:
            break
        if not is_needed and known.kept and key not in known.kept:
            return known.keep(key, None)
        needed = rehearse(device, first, end, shifts)
        if needed <= size:
            try:
                graph = capture_graph(device, first, end, shifts, address)
            except BackendError as error:  # as when another thread waits for the whole GPU
                failed_captures.append(str(error))
                return False
            known.keep(key, graph)
            break
        known.scratch_bytes, scratch, is_needed = needed, None, True
    (<Graph>graph).launch(queue.stream)
    return True


cdef Index replay_on_gpu(CudaBackend backend, Tape tape, Index start,
                         const Index *shifts) except -1:
    cdef const char *steps = tape.steps
    cdef const Step *step = <const Step *>(steps + start)
    cdef const Step *end = <const Step *>(steps + len(tape.steps) - size_of_step(STOP, 0))
    cdef Device device = backend.device
    cdef bint has_graphs = device.has_pools and tape.launches >= MIN_GRAPH_LAUNCHES
    cdef bint has_loops = has_graphs and bind_graphs() and device.profile.has_loops
    cdef char holds
    if has_graphs and not tape.has_callbacks and (has_loops or not tape.has_loops):
        if not backend.is_capturing() and launch_as_graph(
            backend.queue, tape, step, end, shifts, tape.has_loops
        ):
            step = end
    while step.kind != CALLBACK and step.kind != STOP:
        if step.kind == ENTER and has_loops and not step.control.calls_back and launch_as_graph(
            backend.queue, tape, step, step_after(other_end(step)), shifts, True
        ):
            step = other_end(step)
        elif step.kind == ENTER or step.kind == REPEAT:
            backend.fetch(&holds, shifted(step.control.condition, shifts), 1)
            PyErr_CheckSignals()
            if holds == (step.kind == REPEAT):
                step = other_end(step)
        else:
            launch_step(backend, step, shifts)
        step = after_members(step)
    return <const char *>step - steps
