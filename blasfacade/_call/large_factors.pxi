# A factor of level 1 may be as large as x, so one in another dtype is converted a part at a time.

cdef enum:
    FACTOR_BYTES = 2 << 20


cdef const void *settle_factor(Call call, Operand *factor, bint offloads) except? NULL:
    """One that is left for `submit_in_parts` keeps its dtype."""
    cdef bint is_level1 = call.operands[0].marks.rank == 0
    cdef bint is_large = factor.count > FACTOR_BYTES // item_size(call.dtype)
    if is_level1 and is_large and waits(call, factor) and not offloads:
        if not is_overwritten(call, factor):
            return factor.data
    return settle_numbers(call, factor)


cdef inline bint waits(Call call, const Operand *factor) noexcept:
    return factor != NULL and factor.dtype != call.dtype


cdef int submit_in_parts(Call call, const Job *job) except -1:
    """Only the axes along which a waiting factor moves are cut."""
    cdef const Batch *batch = &job.batch
    cdef Index lengths[MAX_AXES]
    cdef Index left = FACTOR_BYTES // item_size(call.dtype), parts = 1, number, rest, pieces, start
    cdef int axis, role
    cdef Job part
    cdef char *alphas = scratch(call, FACTOR_BYTES) if waits(call, call.alpha_array) else NULL
    cdef char *betas = scratch(call, FACTOR_BYTES) if waits(call, call.beta_array) else NULL
    for axis in reversed(range(batch.axes)):
        lengths[axis] = batch.shape[axis]
        if alphas and batch.strides[<int>FIRST_FACTOR][axis] or (
            betas and batch.strides[<int>SECOND_FACTOR][axis]
        ):
            lengths[axis] = min(lengths[axis], left)
            left //= lengths[axis]
        parts *= ceil_div(batch.shape[axis], lengths[axis])
    for number in range(parts):
        select_item(&part, job, 0, 0)
        rest = number
        for axis in reversed(range(batch.axes)):
            pieces = ceil_div(batch.shape[axis], lengths[axis])
            start, rest = rest % pieces * lengths[axis], rest // pieces
            part.batch.shape[axis] = min(lengths[axis], batch.shape[axis] - start)
            for role in range(ROLES):
                move_role(&part, role, start * batch.strides[role][axis])
        if alphas:
            convert_factor(call, &part, FIRST_FACTOR, call.alpha_array, alphas)
        if betas:
            convert_factor(call, &part, SECOND_FACTOR, call.beta_array, betas)
        submit(call, &part)
    return 0


cdef int convert_factor(Call call, Job *part, int role, const Operand *given, char *room) except -1:
    """What is shared stays so."""
    cdef Batch *batch = &part.batch
    cdef Scalar *factor = factor_in(part, role)
    cdef Job job
    cdef Index stride = item_size(call.dtype)
    cdef int axis, each
    job.batch.axes = batch.axes
    for axis in reversed(range(batch.axes)):
        job.batch.shape[axis] = batch.shape[axis] if batch.strides[role][axis] else 1
        for each in range(ROLES):
            job.batch.strides[each][axis] = stride if each == OUTPUT else 0
        job.batch.strides[<int>FIRST_INPUT][axis] = batch.strides[role][axis]
        if batch.strides[role][axis]:
            batch.strides[role][axis] = stride
            stride *= batch.shape[axis]
    merge_axes(&job.batch)
    # A record moves the formula of a lone number ahead of earlier maps, which read this room.
    job.batch.axes = max(job.batch.axes, 1)
    assign_numbers(call, &job, room, <char *>factor.device, given)
    factor.device = room
    return 0
