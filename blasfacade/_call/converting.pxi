# A mixed job that its back end does not take, as plain jobs on blocks in bounded scratch.

cdef struct Rooms:
    char *data[VIEW_ROLES]
    Index size  # the most bytes in each


cdef int submit_converted(Call call, Job *job, Index room) except -1:
    cdef Rooms rooms
    cdef const View *view
    cdef int role, pending = 0
    cdef Scratch memory
    cdef list alive = []
    rooms.size = room
    for role in range(job.kind == REDUCTION, VIEW_ROLES - has_one_input(job)):
        view = view_in(job, role)
        # What a vendor cannot take goes the same way, so that no block needs staging.
        if view.dtype != dtype_of(job) or view.conj or not is_block(view[0]):
            memory = call.backend.scratch(<Index>min(bytes_converted(job, role), room))
            alive.append(memory)
            rooms.data[role] = memory.data
            pending |= 1 << role
    return convert_blocks(call, job, pending, &rooms)


cdef inline bint has_one_input(const Job *job) noexcept:
    return job.kind == REDUCTION and job.reduction.op != DOT


cdef inline double bytes_of_item(Job *job, int role) noexcept:
    return <double>view_in(job, role).rows * view_in(job, role).cols * item_size(dtype_of(job))


cdef double bytes_converted(Job *job, int role) noexcept:
    """What is shared stays so."""
    cdef double size = bytes_of_item(job, role)
    cdef int axis
    for axis in range(job.batch.axes):
        size *= job.batch.shape[axis] if job.batch.strides[role][axis] else 1
    return size


cdef int convert_blocks(Call call, Job *job, int pending, const Rooms *rooms) except -1:
    """Each `pending` role is converted as soon as it fits. The first that does not is halved, so a
    sum is cut only once its output has been converted, and that is rounded once."""
    cdef Job part
    cdef int role, half, first = -1
    for role in range(VIEW_ROLES):
        if pending >> role & 1 and bytes_converted(job, role) <= rooms.size:
            return convert_role(call, job, role, pending, rooms)
        if pending >> role & 1 and first < 0:
            first = role
    if first < 0:
        return submit(call, job)
    for half in range(2):
        if bytes_of_item(job, first) <= rooms.size:
            select_half(&part, job, half)
        else:
            halve_role(&part, job, first, half)
        convert_blocks(call, &part, pending, rooms)
    return 0


cdef int convert_role(Call call, Job *job, int role, int pending, const Rooms *rooms) except -1:
    cdef View given = view_in(job, role)[0]
    cdef View block = compact_view(rooms.data[role], given.rows, given.cols, dtype_of(job))
    cdef Index stride = <Index>bytes_of_item(job, role)
    cdef Job part, back
    cdef int axis
    if given.cols > 1 and lies_by_rows(&given):
        block.row_step, block.col_step = given.cols, 1
    select_item(&part, job, 0, 0)
    view_in(&part, role)[0] = block
    for axis in reversed(range(job.batch.axes)):
        if job.batch.strides[role][axis]:
            part.batch.strides[role][axis] = stride
            stride *= job.batch.shape[axis]
    if has_one_input(job):
        repeat_as_second_input(&part, role)
    if role != OUTPUT or reads_output(job):
        start_conversion(&back, job, &part, role)
        submit(call, &back)
    start_conversion(&back, &part, job, role)  # before `submit` restates the part
    convert_blocks(call, &part, pending & ~(1 << role), rooms)
    return submit(call, &back) if role == OUTPUT else 0


cdef void start_conversion(Job *copy, Job *source, Job *target, int role) noexcept:
    """Between two jobs that differ only in where that role is. Compact items become one vector."""
    cdef Map *task = start_map(copy, COPY, view_in(target, role)[0])
    cdef Batch *batch = &copy.batch
    cdef int axis, other
    task.dtype, task.x = dtype_of(source), view_in(source, role)[0]
    for axis in range(source.batch.axes):
        if source.batch.strides[role][axis]:
            batch.shape[batch.axes] = source.batch.shape[axis]
            for other in range(ROLES):
                batch.strides[other][batch.axes] = (
                    (source if other == FIRST_INPUT else target).batch.strides[role][axis]
                    if other < VIEW_ROLES else 0
                )
            batch.axes += 1
    merge_axes(batch)
    straighten(&task.z, &task.x, &task.y, &task.triangle, True)
    if batch.axes and task.z.cols == 1:
        batch.axes -= 1
        task.z.cols = task.x.cols = batch.shape[batch.axes]
        task.z.col_step = batch.strides[<int>OUTPUT][batch.axes] // item_size(task.z.dtype)
        task.x.col_step = batch.strides[<int>FIRST_INPUT][batch.axes] // item_size(task.x.dtype)
        task.y = task.z


cdef void halve_role(Job *part, Job *job, int role, bint second) noexcept:
    """Of a product or an update, across one side of that role's view."""
    cdef View views[VIEW_ROLES]
    cdef int each, axis
    for each in range(VIEW_ROLES):
        views[each] = view_in(job, each)[0]
    if job.kind == UPDATE:
        views[2] = transposed(views[2])
    # The rows and columns of the output, and the terms of a sum.
    cdef Index sizes[3]
    cdef Index starts[3]
    sizes[:], starts[:] = [views[0].rows, views[0].cols, views[1].cols], [0, 0, 0]
    cdef int down = 2 if role == SECOND_INPUT else 0, across = 2 if role == FIRST_INPUT else 1
    # A block that is used only a few times keeps its lines long, since memory bounds the work.
    cdef int side = down if lies_by_rows(&views[role]) else across
    cdef Index uses = sizes[3 - down - across]
    if sizes[side] <= 8 * max(uses, 4):
        side = down if sizes[down] > sizes[across] else across
    cdef Index first = ceil_div(sizes[side] // 2, 16) * 16  # which keeps the alignment
    starts[side], sizes[side] = second * first, sizes[side] - first if second else first

    select_item(part, job, 0, 0)
    views[0] = block_of(views[0], starts[0], starts[1], sizes[0], sizes[1])
    views[1] = block_of(views[1], starts[0], starts[2], sizes[0], sizes[2])
    views[2] = block_of(views[2], starts[2], starts[1], sizes[2], sizes[1])
    if job.kind == UPDATE:
        part.update.a, part.update.x = general_matrix(views[0]), views[1]
        part.update.y = transposed(views[2])
        return
    part.product.y, part.product.a, part.product.x = views[0], general_matrix(views[1]), views[2]
    if starts[2]:
        part.product.beta = host_scalar(1)
        for axis in range(job.batch.axes):
            part.batch.strides[<int>SECOND_FACTOR][axis] = 0
