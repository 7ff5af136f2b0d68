# Launching a group or a chain of a tape's steps as one kernel. Part of the CUDA back end.

cdef extern from "_jit/cuda/fused.h" nogil:
    enum:
        MAX_FUSED_THREADS, FUSED_ITEMS, MAX_MEMBERS, BAND_ROWS, LOOP_TEST

    ctypedef struct Vectors:
        char *data[3]
        Scalar alpha, beta
        int cols, across

    ctypedef struct LoopTest:
        const char *condition
        unsigned long long loop

    ctypedef struct Member:
        unsigned long long code
        int length
        int strides[3]
        Vectors vectors
        Formula formula
        LoopTest test

    ctypedef struct FusedHead:
        int span, count
        const char *enters
        Index *started
        Index *finished

    ctypedef struct FusedTask:
        FusedHead head
        Member members[MAX_MEMBERS]


cdef enum:
    CHAIN_THREADS = 256
    CHAIN_BLOCK_BYTES = 16 << 10

cdef object FUSED_SOURCE = Path(profiles.__file__).parents[2] / "_jit/cuda/fused.cu"
cdef Kernel ANY_GROUP = Kernel(FUSED_SOURCE, "run_fused")
cdef Kernel LONE_TEST = Kernel(FUSED_SOURCE, "run_fused", [str(LOOP_TEST)], dtypes=(FLOAT64,))
cdef dict known_groups = {}


cdef Kernel kernel_for(const FusedTask *task, source=FUSED_SOURCE, name="run_fused"):
    """The one that is made for its members' codes."""
    cdef unsigned long long codes[MAX_MEMBERS]
    cdef int k, count = task.head.count
    for k in range(count):
        codes[k] = task.members[k].code
    key = name, (<char *>codes)[: count * sizeof(codes[0])]
    if key not in known_groups:
        variant = ", ".join([f"{codes[k]}ull" for k in range(count)])
        known_groups[key] = Kernel(source, name, [variant])
    return known_groups[key]


cdef inline void set_vector(Member *member, int place, const View *vector) noexcept:
    member.vectors.data[place] = vector.data
    member.strides[place] = vector.row_step * item_size(vector.dtype)


cdef void describe_member(Member *member, const Step *step, const Index *shifts) noexcept:
    cdef Job job
    cdef MapTask described
    if step.kind == PRODUCT:  # it stays one even if alpha is 0
        load_job(&job, step, shifts)
        read_factors(&job, step, False)
    else:
        load_for_gpu(&job, step, shifts)
    member.code = code_of(step)
    if step.kind == FORMULA:
        member.formula, member.length = job.formula, items_in(&job.batch)
        if step.axes:
            member.strides[0] = job.batch.strides[<int>OUTPUT][0]
            member.strides[1] = job.batch.strides[<int>FIRST_INPUT][0]
    elif step.kind == MAP:
        describe_map(&job.map, &described)
        set_vector(member, 0, &described.z)
        set_vector(member, 1, &described.a)
        set_vector(member, 2, &described.b)
        member.vectors.alpha, member.vectors.beta = described.alpha, described.beta
        member.length = job.map.z.rows
    elif step.kind == PRODUCT:
        set_vector(member, 0, &job.product.y)
        set_vector(member, 1, &job.product.a.cells)
        set_vector(member, 2, &job.product.x)
        member.vectors.alpha, member.vectors.beta = job.product.alpha, job.product.beta
        member.vectors.across = job.product.a.cells.col_step * item_size(job.product.dtype)
        member.length, member.vectors.cols = job.product.y.rows, job.product.x.rows
    else:
        member.vectors.data[0], member.length = <char *>job.reduction.result, job.reduction.x.rows
        set_vector(member, 1, &job.reduction.x)
        set_vector(member, 2, &job.reduction.y)


cdef int describe_members(FusedTask *task, const Step *header, const Step *end,
                          const Index *shifts) noexcept:
    """The jobs between two steps. Returns the dtype of their vectors."""
    cdef const Step *step = step_after(header)
    cdef Member *member
    cdef int dtype = FLOAT64
    task.head = FusedHead(1, 0, NULL, NULL, NULL)
    while step < end:
        if step.kind != GROUP and step.kind != CHAIN:
            member = &task.members[task.head.count]
            describe_member(member, step, shifts)
            task.head.span = max(task.head.span, member.length)
            task.head.count += 1
            if step.kind != FORMULA:
                dtype = lead_of(step).dtype
        step = step_after(step)
    return dtype


cdef void add_test(FusedTask *task, const LoopTest *test) noexcept:
    task.members[task.head.count].code, task.members[task.head.count].test = LOOP_TEST, test[0]
    task.head.count += 1


cdef int launch_test(Queue queue, const LoopTest *test) except -1:
    cdef FusedTask task
    task.head = FusedHead(1, 0, NULL, NULL, NULL)
    add_test(&task, test)
    return queue.launch(LONE_TEST, FLOAT64, 0, 1, 1, WARP, &task)


cdef int launch_group(Queue queue, const Step *header, const Index *shifts,
                      const LoopTest *test) except -1:
    """A hot group may end with a loop's test."""
    cdef FusedTask task
    cdef int dtype = describe_members(&task, header, after_members(header), shifts)
    cdef Index threads = WARP * ceil_div(task.head.span, WARP * FUSED_ITEMS)
    if test != NULL:
        add_test(&task, test)
    kernel = kernel_for(&task) if header.control.is_hot else ANY_GROUP
    return queue.launch(kernel, dtype, 0, 1, 1, min(threads, <Index>MAX_FUSED_THREADS), &task)


cdef int launch_loop(Queue queue, const Step *enter, const Index *shifts) except -1:
    """The whole of it. Its products are spread over blocks that all run at once."""
    cdef FusedTask task
    cdef const Step *repeat = other_end(enter)
    cdef LoopTest test = LoopTest(shifted(repeat.control.condition, shifts), 0)
    cdef int k, rows = 0, dtype = describe_members(&task, enter, repeat, shifts)
    cdef Index blocks = 1, threads = WARP * ceil_div(task.head.span, WARP * FUSED_ITEMS)
    cdef Scratch started, finished
    for k in range(task.head.count):
        if task.members[k].code & 255 == PRODUCT:
            rows, threads = max(rows, task.members[k].length), MAX_FUSED_THREADS
    if rows > BAND_ROWS:
        blocks = min(ceil_div(rows, BAND_ROWS), device_of(queue).processors)
        started = upload_scalar(queue, host_scalar(0), FLOAT64)
        finished = upload_scalar(queue, host_scalar(0), FLOAT64)
        task.head.started, task.head.finished = <Index *>started.data, <Index *>finished.data
    task.head.enters = shifted(enter.control.condition, shifts)
    add_test(&task, &test)
    kernel = kernel_for(&task, FUSED_SOURCE.with_name("loop.cu"), "run_loop")
    threads = min(threads, <Index>MAX_FUSED_THREADS)
    return queue.launch(kernel, dtype, 0, blocks, 1, threads, &task, 0, blocks > 1)


cdef int launch_chain(Queue queue, const Step *header, const Index *shifts) except -1:
    """Each of its sums then takes a second launch to merge."""
    cdef FusedTask task
    cdef ReductionTask merges[MAX_CHAIN]
    cdef const Step *step = header
    cdef int k, sums = 0
    cdef int dtype = describe_members(&task, header, after_members(header), shifts)
    cdef Index span = CHAIN_BLOCK_BYTES // item_size(dtype), blocks = ceil_div(task.head.span, span)
    cdef Scratch partials
    cdef list kept = []
    task.head.span = span
    for k in range(task.head.count):
        step = step_after(step)
        if step.kind == REDUCTION:
            partials = queue.scratch(blocks * PARTIAL_BYTES)
            kept.append(partials)
            merges[sums].result = task.members[k].vectors.data[0]
            merges[sums].op, merges[sums].blocks = step.reduction.op, blocks
            merges[sums].partials = partials.data
            task.members[k].vectors.data[0] = partials.data
            sums += 1
    kernel = kernel_for(&task) if header.control.is_hot else ANY_GROUP
    queue.launch(kernel, dtype, 0, blocks, 1, CHAIN_THREADS, &task)
    for k in range(sums):
        kernel = (<ReductionKernels>BY_OP[merges[k].op]).partials
        queue.launch(kernel, dtype, 0, 1, 1, REDUCTION_THREADS, &merges[k])
    return 0
