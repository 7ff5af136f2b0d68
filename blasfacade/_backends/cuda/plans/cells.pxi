# Batches of element-wise jobs and of reductions, each as one launch or two.

cdef extern from "items.h" nogil:
    ctypedef struct LinesTask:
        Groups groups
        Piece pieces[2]
        ReductionTask reduction
        int parts, splits


cdef enum:
    MAX_SHORT_LINE = 32
    MAX_LINES_ABREAST = 64
    MIN_PART = 16  # elements for a thread

cdef Kernel MAP_CELLS = Kernel("item_cells.cu", "map_cells")
cdef Kernel INSPECT_CELLS = Kernel("item_cells.cu", "inspect_cells")
cdef Kernel MOVE_NUMBERS = Kernel("scalar.cu", "move_numbers", dtypes=(FLOAT32,))


cdef void add_cells(FlatTask *task, const View *z, const View *a, const View *b, int lead) noexcept:
    cdef Index strides[VIEW_ROLES]
    cdef Index size = item_size(z.dtype), a_size = item_size(a.dtype)
    strides[:] = [z.col_step * size, a.col_step * a_size, b.col_step * size]
    task.col_axis = add_axis(&task.grid, z.cols, strides, lead, -1)
    strides[:] = [z.row_step * size, a.row_step * a_size, b.row_step * size]
    task.row_axis = add_axis(&task.grid, z.rows, strides, lead, task.col_axis)


cdef int map_cells(Queue queue, const Job *job) except -1:
    cdef const Map *given = &job.map
    cdef FlatTask task
    cdef int axis
    describe_map(given, &task.map)
    start_grid(&task.grid, &job.batch)
    for axis in range(job.batch.axes):  # as `describe_map` moved the operands
        if not reads_x(given):
            task.grid.strides[<int>FIRST_INPUT][axis] = job.batch.strides[<int>OUTPUT][axis]
        if not reads_y(given):
            task.grid.strides[<int>SECOND_INPUT][axis] = job.batch.strides[<int>OUTPUT][axis]
        if given.op == RESCALE:
            task.grid.strides[<int>FIRST_FACTOR][axis] = job.batch.strides[<int>SECOND_FACTOR][axis]
    add_cells(&task, &task.map.z, &task.map.a, &task.map.b, OUTPUT)
    task.triangle = given.triangle if given.op == RESCALE else <int>FULL
    task.real_diagonal = given.op == RESCALE and given.real_diagonal
    return launch_flat(queue, kernel_for_map(MAP_CELLS, given, &task.map), dtype_for(given), &task)


cdef int inspect_cells(Queue queue, const Job *job) except -1:
    cdef const View *x = &job.reduction.x
    cdef FlatTask task
    task.reduction, task.triangle = job.reduction, job.reduction.triangle
    start_grid(&task.grid, &job.batch)
    add_cells(&task, x, x, x, FIRST_INPUT)
    cdef int dtype = job.reduction.dtype
    return launch_flat(queue, storing(INSPECT_CELLS, dtype, x.dtype), dtype, &task)


cdef int move_numbers(Queue queue, const Job *job) except -1:
    cdef FlatTask task
    task.formula = job.formula
    start_grid(&task.grid, &job.batch)
    return launch_flat(queue, MOVE_NUMBERS, FLOAT32, &task)


cdef int reduce_lines(Queue queue, const Job *job) except -1:
    cdef const Reduction *total = &job.reduction
    cdef Kernel kernel = (<ReductionKernels>BY_OP[total.op]).lines
    cdef LinesTask task
    cdef Index n = total.x.rows, lines
    cdef int k, inputs = 2 if total.op == DOT else 1
    cdef Room room
    task.reduction.op, task.reduction.result = total.op, total.result
    task.reduction.x, task.reduction.y = total.x, total.y if inputs == 2 else total.x
    task.reduction.partials, task.splits = NULL, 0
    kernel = storing(kernel, total.dtype, task.reduction.x.dtype, task.reduction.y.dtype)
    start_groups(&task.groups, &job.batch)
    for k in range(inputs):
        task.pieces[k] = piece_of(
            general_matrix(transposed(total.y if k else total.x)), task.groups.steps[k + 1], 1,
            n if n <= MAX_SHORT_LINE else 0,
        )
        task.pieces[k].size = item_size(total.dtype)
    if n <= MAX_SHORT_LINE:
        room = share_room(queue, &task.groups, task.pieces, inputs, inputs, SMALL_GROUP_BYTES,
                          ITEM_THREADS, WARP)
        return queue.launch(kernel, total.dtype, 0, room.groups, 1, ITEM_THREADS, &task, room.size)

    task.pieces[0].item_pitch = 0
    if task.pieces[0].by_items:
        lines = even_part(task.groups.length, MAX_LINES_ABREAST)
        task.parts = LINE_THREADS // lines
    else:
        task.parts = min(max(1 << bits_to_hold(n // MIN_PART), 8), <int>LINE_THREADS)
        lines = LINE_THREADS // task.parts
    cdef Index blocks = finish_groups(&task.groups, lines), shared = LINE_THREADS * PARTIAL_BYTES
    cdef Index splits = min(
        BLOCKS_PER_PROCESSOR * device_of(queue).processors // blocks, n // (MIN_PART * task.parts)
    )
    if splits < 2:
        return queue.launch(kernel, total.dtype, 0, blocks, 1, LINE_THREADS, &task, shared)
    cdef Scratch partials = queue.scratch(blocks * lines * splits * PARTIAL_BYTES)
    task.reduction.partials = partials.data
    queue.launch(kernel, total.dtype, 0, blocks, splits, LINE_THREADS, &task, shared)
    task.splits = splits
    return queue.launch(kernel, total.dtype, 0, blocks, task.groups.size, LINE_THREADS, &task,
                        shared)
