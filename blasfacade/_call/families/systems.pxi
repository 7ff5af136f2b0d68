# Factorisations and solves. A back end does orders up to MAX_SYSTEM, and larger ones go by halves.

cdef enum:
    SOLVE_SCRATCH_BYTES = 64 << 20  # for the factors of large matrices, unless one needs more
    NO_ROLE = -1


cdef object getrf(Call call, const Variant *variant, const Arguments *given):
    cdef Operand *a = as_output(square(call, given.a))
    cdef Operand *pivots
    cdef Job job
    if given.c == NONE:
        pivots = allocate_items(call, "pivots", 1, a.rows, 1, INT32, False)
    else:
        pivots = integer_output(call, "pivots", given.c, batch_shape(a) + (a.rows,), 1)
    cdef Operand *info = info_output(call, given.out, a)
    if begin_system(call, &job, a, NULL, pivots, info):
        factor_lu(call, &job, 0, a.rows)
    return finish(call, pivots)


cdef object potrf(Call call, const Variant *variant, const Arguments *given):
    cdef Operand *a = square(call, given.a)
    cdef Job job
    a.marks.triangle = parse_uplo(given.uplo)
    as_output(a)
    if not begin_system(call, &job, a, NULL, NULL, info_output(call, given.out, a)):
        return finish(call, a)
    # The transpose of the upper factor is the lower factor of the transpose.
    job.system.a = job.system.b = lower_view(a)
    job.system.triangle = LOWER
    if a.rows > MAX_SYSTEM and job.system.info == NULL:
        job.system.info = <int *>scratch(call, give_room(&job.batch, FIRST_FACTOR, sizeof(int)))
    factor_cholesky(call, &job, 0, a.rows)
    if a.rows > MAX_SYSTEM:
        submit_step(call, &job, SPOIL, OUTPUT, job.system.a, 0, 0)
    return finish(call, a)


cdef object solve(Call call, const Variant *variant, const Arguments *given):
    cdef Operand *a = square(call, given.a)
    cdef Operand *b = right_sides(call, given.b, a)
    cdef Operand *info = info_output(call, given.out, a)
    cdef Job job
    if begin_system(call, &job, a, b, NULL, info):
        if a.rows > MAX_SYSTEM or b.count == 0 or b.cols > MAX_SYSTEM:
            solve_in_chunks(call, &job, b.count > 0)
        else:
            job.system.op = SOLVE
            submit(call, &job)
    return finish(call, b)


cdef object getrs(Call call, const Variant *variant, const Arguments *given):
    cdef Operand *a = square(call, given.a)
    cdef Operand *pivots = integers(call, "pivots", given.c, 1)
    cdef Job job
    if pivots.ndim == 0:
        refuse_shape(pivots, "a vector or a batch of vectors")
    pivots.rows = pivots.shape[pivots.ndim - 1]
    require_length(pivots, a.rows, a)
    cdef Operand *b = right_sides(call, given.b, a)
    transform(a, "trans", given.trans)
    if begin_system(call, &job, a, b, pivots, NULL):
        substitute_lu(call, &job, a.marks.transposed)
    return finish(call, b)


cdef object potrs(Call call, const Variant *variant, const Arguments *given):
    cdef Operand *a = square(call, given.a)
    cdef Job job
    a.marks.triangle = parse_uplo(given.uplo)
    cdef Operand *b = right_sides(call, given.b, a)
    if begin_system(call, &job, a, b, NULL, NULL):
        lower = job.system.a if a.marks.triangle == LOWER else adjoint(job.system.a)
        substitute(call, &job, lower, LOWER, False, job.system.b, FIRST_INPUT)
        substitute(call, &job, adjoint(lower), UPPER, False, job.system.b, FIRST_INPUT)
    return finish(call, b)


cdef Operand *square(Call call, Argument array) except NULL:
    cdef Operand *a = matrix(call, "a", array)
    if a.rows != a.cols:
        refuse_shape(a, "a square matrix")
    return a


cdef Operand *right_sides(Call call, Argument array, const Operand *a) except NULL:
    cdef Operand *b = vector(call, "b", array)
    if b.ndim == 1:
        require_length(b, a.rows, a)
    else:
        b.marks.rank, b.rows, b.cols = 2, b.shape[b.ndim - 2], b.shape[b.ndim - 1]
        require_size(b, a.rows, b.cols, a, NULL)
    return as_output(b)


cdef Operand *integers(Call call, name, Argument array, int rank) except NULL:
    cdef Operand *found = join(call, describe(call, name, array))
    if found.dtype != INT32:
        raise DTypeError(f"{name} is {dtype_name(found)}, but int32 is needed")
    found.marks.rank = rank
    return found


cdef Operand *integer_output(Call call, name, Argument array, tuple shape, int rank) except NULL:
    cdef Operand *found = integers(call, name, array, rank)
    if shape_of(found) != shape:
        refuse_shape(found, f"shape {shape}")
    return as_output(found)


cdef Operand *info_output(Call call, Argument array, const Operand *a) except? NULL:
    return NULL if array == NONE else integer_output(call, "info", array, batch_shape(a), 0)


cdef bint begin_system(Call call, Job *job, Operand *a, Operand *b, Operand *pivots,
                       Operand *info) except -1:
    """Prepare the operands, and describe them as one job. False if there is nothing to do."""
    cdef Operand *lead = a if b == NULL else b
    cdef Operand *roles[ROLES]
    cdef int role, other
    roles[0], roles[1], roles[2], roles[3], roles[4] = a, b, pivots, info, NULL
    require_batch(call, lead)
    for role in range(ROLES):
        for other in range(role):
            if is_output(roles[role]) and is_output(roles[other]):
                require_disjoint(roles[other], roles[role])
    begin(call)
    if a.count == 0 and info != NULL and info.count:
        prepare(call, info, False)
        clear(call, info)
    if a.count == 0 or lead.count == 0 and info == NULL:
        return False

    for role in range(ROLES):
        if roles[role] != NULL and roles[role].count:
            prepare(call, roles[role], role < SECOND_INPUT or not roles[role].marks.is_output)
    for role in range(ROLES):
        for other in range(ROLES):
            if roles[role] != NULL and not is_output(roles[role]) and is_output(roles[other]):
                separate(call, roles[role], roles[other], other < SECOND_INPUT)
    for role in range(SECOND_INPUT if a.rows > MAX_SYSTEM else 0):
        if roles[role] != NULL and roles[role].count and not is_block(item_of(roles[role])):
            stage(call, roles[role], is_fortran(roles[role]), True, REASONS[NO_UNIT_STRIDE])
    # No later step may be refused, once an earlier one has written.
    call.allow_copies = call.is_eventful = True
    call.subjects[0] = call.subjects[1] = call.subjects[2] = lead

    start_job(job, SYSTEM)
    job.system = System(LU, call.dtype, item_of(a), item_of(lead), item_of(a), NULL, 0, FULL, False)
    if pivots != NULL:
        job.system.pivots = item_of(pivots)
    if info != NULL:
        job.system.info = <int *>info.data
    set_batch(&job.batch, lead if lead.count else a, <const Operand **>roles)
    return True


cdef inline bint is_output(const Operand *operand) noexcept:
    return operand != NULL and operand.marks.is_output


cdef View item_of(const Operand *operand) noexcept:
    cdef View item
    set_item(&item, operand, operand.marks.rank)
    return item


cdef View lower_view(const Operand *a) noexcept:
    return cells_of(a) if a.marks.triangle == LOWER else transposed(cells_of(a))


cdef inline bint has_own_matrices(const Batch *batch, int axis) noexcept:
    """Or own codes in `info`, for each of which even a broadcast matrix is factored."""
    return batch.strides[<int>OUTPUT][axis] or batch.strides[<int>FIRST_FACTOR][axis]


cdef Index give_room(Batch *batch, int role, Index item_bytes) noexcept:
    """Lay a role out compactly, with an item for each matrix. Returns the bytes that it needs."""
    cdef int axis
    for axis in reversed(range(batch.axes)):
        batch.strides[role][axis] = item_bytes * has_own_matrices(batch, axis)
        item_bytes *= batch.shape[axis] if has_own_matrices(batch, axis) else 1
    return item_bytes


cdef void start_step(Job *step, int kind, const Job *whole, int output, int first, int second,
                     int factor) noexcept:
    """A job over the same batch. Its roles move as those named, of the whole, do."""
    cdef int sources[ROLES]
    cdef int axis, role
    sources[:] = [output, first, second, factor, NO_ROLE]
    step.kind, step.batch.axes = kind, whole.batch.axes
    for axis in range(whole.batch.axes):
        step.batch.shape[axis] = whole.batch.shape[axis]
        for role in range(ROLES):
            step.batch.strides[role][axis] = (
                0 if sources[role] == NO_ROLE else whole.batch.strides[sources[role]][axis]
            )
    merge_axes(&step.batch)


cdef int submit_step(Call call, const Job *whole, int op, int role, View part, Index first,
                     Index count) except -1:
    """On a part of the array `role`, and the pivots and the info from column `first` on."""
    cdef Job step
    start_step(&step, SYSTEM, whole, role, role, SECOND_INPUT, FIRST_FACTOR)
    step.system = whole.system
    step.system.op, step.system.a, step.system.b, step.system.offset = op, part, part, first
    step.system.pivots = block_of(whole.system.pivots, first, 0, count, 1) if count else part
    return submit(call, &step) if part.cols else 0


cdef int substitute(Call call, const Job *whole, View a, int triangle, bint unit_diagonal, View b,
                    int role) except -1:
    """b = inverse(a) b, where a is part of the whole's matrix, and b of its array `role`."""
    cdef Job step
    start_step(&step, PRODUCT, whole, role, OUTPUT, role, NO_ROLE)
    step.product = Product(
        call.dtype, general_matrix(a), b, b, host_scalar(1), host_scalar(0), True
    )
    step.product.a.structure, step.product.a.triangle = TRIANGULAR, triangle
    step.product.a.unit_diagonal = unit_diagonal
    return submit(call, &step)


cdef inline Index first_half(Index count) noexcept:
    return ceil_div(count // 2, MAX_SYSTEM) * MAX_SYSTEM if count > 2 * MAX_SYSTEM else count // 2


cdef int factor_lu(Call call, const Job *whole, Index first, Index count) except -1:
    """So many columns, which the earlier ones have already updated."""
    cdef View a = whole.system.a
    cdef Index n = a.rows, end = first + count, half = first_half(count), middle = first + half
    cdef Job step
    if count <= MAX_SYSTEM:
        panel, after = block_of(a, first, first, n - first, count), block_of(a, 0, end, n, n - end)
        submit_step(call, whole, LU, OUTPUT, panel, first, count)
        submit_step(call, whole, PERMUTE, OUTPUT, block_of(a, 0, 0, n, first), first, count)
        return submit_step(call, whole, PERMUTE, OUTPUT, after, first, count)
    factor_lu(call, whole, first, half)
    cdef View upper = block_of(a, first, middle, half, end - middle)
    substitute(call, whole, block_of(a, first, first, half, half), LOWER, True, upper, OUTPUT)
    start_step(&step, PRODUCT, whole, OUTPUT, OUTPUT, OUTPUT, NO_ROLE)
    step.product = Product(
        call.dtype, general_matrix(block_of(a, middle, first, n - middle, half)), upper,
        block_of(a, middle, middle, n - middle, end - middle), host_scalar(-1), host_scalar(1),
        False,
    )
    submit(call, &step)
    return factor_lu(call, whole, middle, end - middle)


cdef int factor_cholesky(Call call, const Job *whole, Index first, Index count) except -1:
    """The diagonal block of so many columns, of the lower triangle."""
    cdef View a = whole.system.a
    cdef Index half = first_half(count), middle = first + half, rest = count - half
    cdef Job step
    if count <= MAX_SYSTEM:
        return submit_step(
            call, whole, CHOLESKY, OUTPUT, block_of(a, first, first, count, count), first, 0
        )
    factor_cholesky(call, whole, first, half)
    cdef View below = block_of(a, middle, first, rest, half)
    cdef View conjugate = transposed(adjoint(block_of(a, first, first, half, half)))
    substitute(call, whole, conjugate, LOWER, False, transposed(below), OUTPUT)
    start_step(&step, UPDATE, whole, OUTPUT, OUTPUT, OUTPUT, NO_ROLE)
    step.update = Update(
        call.dtype, 1, general_matrix(block_of(a, middle, middle, rest, rest)), below, below,
        host_scalar(-1), host_scalar(1),
    )
    step.update.a.structure, step.update.a.triangle = HERMITIAN, LOWER
    submit(call, &step)
    return factor_cholesky(call, whole, middle, rest)


cdef int substitute_lu(Call call, Job *whole, bint is_transposed) except -1:
    cdef View a = whole.system.a, b = whole.system.b
    whole.system.backwards = is_transposed
    if not is_transposed:
        submit_step(call, whole, PERMUTE, FIRST_INPUT, b, 0, a.rows)
    substitute(call, whole, a, LOWER, not is_transposed, b, FIRST_INPUT)
    substitute(call, whole, a, UPPER, is_transposed, b, FIRST_INPUT)
    return is_transposed and submit_step(call, whole, PERMUTE, FIRST_INPUT, b, 0, a.rows)


cdef int solve_in_chunks(Call call, const Job *whole, bint has_right_sides) except -1:
    """By factors in scratch, of as many matrices at a time as fit."""
    cdef Job part = whole[0]
    cdef Index n = whole.system.a.rows, half
    cdef int role, axis = 0
    cdef Index size = give_room(&part.batch, SECOND_FACTOR, n * n * item_size(call.dtype))
    if size <= max(<Index>SOLVE_SCRATCH_BYTES, n * n * item_size(call.dtype)):
        return solve_by_factors(call, &part, size, has_right_sides)
    while whole.batch.shape[axis] == 1 or not has_own_matrices(&whole.batch, axis):
        axis += 1
    part.batch.shape[axis] = half = whole.batch.shape[axis] // 2
    solve_in_chunks(call, &part, has_right_sides)
    part.batch.shape[axis] = whole.batch.shape[axis] - half
    for role in range(SECOND_FACTOR):
        move_role(&part, role, half * whole.batch.strides[role][axis])
    return solve_in_chunks(call, &part, has_right_sides)


cdef int solve_by_factors(Call call, Job *job, Index size, bint has_right_sides) except -1:
    """The batch's SECOND_FACTOR strides lay out the factors, which take `size` bytes."""
    cdef Index n = job.system.a.rows, matrices = size // (n * n * item_size(call.dtype))
    cdef Scratch room = call.backend.scratch(size + matrices * (n + 1) * sizeof(int))
    cdef View factors = compact_view(room.data, n, n, call.dtype)
    cdef Job copy, once
    cdef int axis
    if lies_by_rows(&job.system.a):
        factors = transposed(factors)
    give_room(&job.batch, SECOND_INPUT, n * sizeof(int))
    job.system.pivots = compact_view(room.data + size, n, 1, INT32)
    if job.system.info == NULL:
        give_room(&job.batch, FIRST_FACTOR, sizeof(int))
        job.system.info = <int *>(room.data + size) + matrices * n

    once = job[0]  # for each matrix, however many right sides share it
    for axis in range(once.batch.axes):
        if not has_own_matrices(&once.batch, axis):
            once.batch.shape[axis] = 1
    start_map(&copy, COPY, factors).x = job.system.a
    start_step(&copy, MAP, &once, SECOND_FACTOR, OUTPUT, SECOND_FACTOR, NO_ROLE)
    submit(call, &copy)
    for axis in range(job.batch.axes):
        job.batch.strides[<int>OUTPUT][axis] = job.batch.strides[<int>SECOND_FACTOR][axis]
        once.batch.strides[<int>OUTPUT][axis] = job.batch.strides[<int>SECOND_FACTOR][axis]
    job.system.a = once.system.a = factors
    factor_lu(call, &once, 0, n)
    if has_right_sides:
        substitute_lu(call, job, False)
        submit_step(call, job, SPOIL, FIRST_INPUT, job.system.b, 0, 0)
    return 0


BODIES.update(
    solve=<size_t>solve, getrf=<size_t>getrf, getrs=<size_t>getrs, potrf=<size_t>potrf,
    potrs=<size_t>potrs,
)
