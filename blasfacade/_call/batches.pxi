# Batches. An operand's last `rank` axes are one item, and those before them broadcast.

cdef inline int batch_axes(const Operand *operand) noexcept:
    return operand.ndim - operand.marks.rank


cdef tuple batch_shape(const Operand *operand):
    return as_tuple(operand.shape, batch_axes(operand))


cdef inline void note_batch(Call call) noexcept:
    call.is_batched = call.is_eventful = True


cdef inline bint is_line(const Operand *v) noexcept:
    return v.ndim == 1 or v.ndim == 2 and (v.shape[0] == 1 or v.shape[1] == 1)


cdef inline bint has_length(Index found, Index needed) noexcept:
    return needed == ANY_LENGTH or found == needed


cdef int resolve_lines(Call call, const Operand *a, Operand *x, Index x_length, Operand *y,
                       Index y_length) except -1:
    """Take rows and columns for single vectors if that makes a valid call, and else for batches.

    `a` and `y` may be NULL. A call that is valid neither way is refused as a single one.
    """
    cdef int i
    if y == NULL:
        y, y_length = x, x_length
    if a != NULL and batch_axes(a) or not (is_line(x) and is_line(y)):
        return 0
    for i in range(count_operands(call)):
        if call.operands[i].marks.is_factor and call.operands[i].ndim:
            return 0
    cdef bint fits_single = has_length(x.count, x_length) and has_length(y.count, y_length)
    if fits_single or not (has_length(x.rows, x_length) and has_length(y.rows, y_length)):
        flatten(x)
        flatten(y)
    return 0


cdef void flatten(Operand *line) noexcept:
    if line.ndim == 2:
        line.ndim, line.marks.upright = 1, AS_COLUMN if line.shape[1] == 1 else AS_ROW
        if line.marks.upright == AS_ROW:
            line.shape[0], line.strides[0] = line.shape[1], line.strides[1]
        line.rows = line.count


cdef int broadcast_inputs(Call call, Index *shape) except -1:
    """The batch shape of the arrays so far, factors aside. Returns its number of axes."""
    cdef const Operand *each
    cdef int i, axis, axes = 0
    cdef Index *length
    for i in range(count_operands(call)):
        if not call.operands[i].marks.is_factor:
            axes = max(axes, batch_axes(&call.operands[i]))
    for axis in range(axes):
        shape[axis] = 1
    for i in range(count_operands(call)):
        each = &call.operands[i]
        for axis in range(0 if each.marks.is_factor else batch_axes(each)):
            length = &shape[axes - batch_axes(each) + axis]
            if length[0] == 1:
                length[0] = each.shape[axis]
            elif each.shape[axis] != 1 and each.shape[axis] != length[0]:
                raise ShapeError(
                    f"{called(each)} has batch shape {batch_shape(each)}, but "
                    f"{called(&call.operands[0])} has {batch_shape(&call.operands[0])}, and they "
                    "need to broadcast together"
                )
    return axes


cdef Operand *allocate_items(Call call, name, int rank, Index rows, Index cols, int dtype,
                             bint fortran) except NULL:
    """A new output with the inputs' batch axes, which is in C order if there are any."""
    cdef Index shape[MAX_AXES + 2]
    cdef int axes = broadcast_inputs(call, shape) if call.is_batched else 0
    if axes + rank > MAX_AXES:
        raise ShapeError(f"{name} would have over {MAX_AXES} axes")
    shape[axes], shape[axes + 1] = rows, cols
    cdef Operand *made = allocate(call, name, axes + rank, shape, dtype, fortran and axes == 0)
    made.rows, made.cols, made.marks.rank = rows, cols, rank
    return made


cdef inline int begin_for(Call call, const Operand *output) except -1:
    if call.is_batched:
        require_batch(call, output)
    if names_dtype(call):
        require_room_for_result(call, output)
    return begin(call)


cdef int require_batch(Call call, const Operand *output) except -1:
    """Every operand must broadcast to the output's batch shape."""
    cdef const Operand *each
    cdef int i, axis, missing
    cdef bint fits
    for i in range(count_operands(call)):
        each = &call.operands[i]
        missing = batch_axes(output) - batch_axes(each)
        fits = missing >= 0
        for axis in range(batch_axes(each) if fits else 0):
            fits &= each.shape[axis] == 1 or each.shape[axis] == output.shape[missing + axis]
        if not fits:
            refuse_batch(each, output)
    return 0


cdef int refuse_batch(const Operand *wrong, const Operand *output) except -1:
    kind = "batch shape" if output.marks.rank else "shape"
    has = f"{called(output)} has {kind} {batch_shape(output)}"
    if wrong.marks.is_factor:
        raise ShapeError(
            f"{called(wrong)} has shape {shape_of(wrong)}, but {has}, so a number or an array "
            "that broadcasts to that is needed"
        )
    raise ShapeError(
        f"{called(wrong)} has batch shape {batch_shape(wrong)}, but {has}; an output is never "
        "broadcast, so it needs the whole batch shape"
    )


cdef void set_batch(Batch *batch, const Operand *lead, const Operand **roles) noexcept:
    """Over the batch axes of `lead`, slowest first and merged. A role may be NULL."""
    cdef Index strides[ROLES]
    cdef Index lead_strides[MAX_AXES]
    cdef int axis, role, own, place
    batch.axes = 0
    for axis in range(batch_axes(lead)):
        if lead.shape[axis] == 1:
            continue
        for role in range(ROLES):
            own = -1 if roles[role] == NULL else axis - batch_axes(lead) + batch_axes(roles[role])
            strides[role] = 0
            if own >= 0 and roles[role].shape[own] > 1:
                strides[role] = roles[role].strides[own]
        place = batch.axes
        while place and lead_strides[place - 1] < magnitude(lead.strides[axis]):
            move_axis(batch, place - 1, place)
            lead_strides[place] = lead_strides[place - 1]
            place -= 1
        batch.shape[place], lead_strides[place] = lead.shape[axis], magnitude(lead.strides[axis])
        for role in range(ROLES):
            batch.strides[role][place] = strides[role]
        batch.axes += 1
    merge_axes(batch)


cdef void batch_over(Call call, Job *job, const Operand *output, const Operand *first,
                     const Operand *second) noexcept:
    cdef const Operand *roles[ROLES]
    cdef int role
    roles[0], roles[1], roles[2] = output, first, second
    roles[3], roles[4] = call.alpha_array, call.beta_array
    set_batch(&job.batch, output, roles)
    if job.batch.axes == 0 and output.marks.rank and batch_axes(output):
        # A batch of one is still routed as a batch, which spares a small item its staging.
        job.batch.axes = job.batch.shape[0] = 1
        for role in range(ROLES):
            job.batch.strides[role][0] = 0
