# One triangle of a product, which no vendor has, as products of blocks. Blocks of one size along
# the diagonal form a batch, so there are only about as many jobs as halvings.

cdef enum:
    LEAVES_AT_ONCE = 16  # of the largest order: this bounds the scratch


cdef int submit_terms(Call call, const Job *job, Index leaf) except -1:
    """A symmetric update is one such product for each term. Only a host alpha can be conjugated."""
    cdef const Update *whole = &job.update
    cdef bint hermitian = whole.a.structure == HERMITIAN and is_complex(whole.dtype)
    cdef Job part
    cdef int axis
    if hermitian and reads_output(job):  # a NaN there would reach the real part
        make_diagonal_real(call, job)
    select_item(&part, job, 0, 0)
    part.update.a.structure, part.update.rank = GENERAL, 1
    part.update.y.conj ^= hermitian
    submit_halved(call, &part, leaf)
    if whole.rank == 2:
        part.update.x, part.update.y, part.update.beta = whole.y, whole.x, host_scalar(1)
        part.update.y.conj ^= hermitian
        part.update.alpha.im = -whole.alpha.im if hermitian else whole.alpha.im
        for axis in range(job.batch.axes):
            part.batch.strides[<int>FIRST_INPUT][axis] = job.batch.strides[<int>SECOND_INPUT][axis]
            part.batch.strides[<int>SECOND_INPUT][axis] = job.batch.strides[<int>FIRST_INPUT][axis]
            part.batch.strides[<int>SECOND_FACTOR][axis] = 0
        submit_halved(call, &part, leaf)
    return make_diagonal_real(call, job) if hermitian else 0


cdef int make_diagonal_real(Call call, const Job *job) except -1:
    cdef View cells = job.update.a.cells
    cdef int real = real_dtype(cells.dtype), axis, role
    cdef Index step = 2 * (cells.row_step + cells.col_step)
    cdef Job clearing
    cdef View imaginary = View(cells.data + item_size(real), cells.rows, 1, step, 0, False, real)
    start_map(&clearing, RESCALE, imaginary)
    clearing.batch = job.batch
    for axis in range(job.batch.axes):
        for role in range(FIRST_INPUT, ROLES):
            clearing.batch.strides[role][axis] = 0
    return submit(call, &clearing)


cdef int submit_halved(Call call, const Job *job, Index leaf) except -1:
    """The squares on the diagonal end with an order of at most `leaf`."""
    cdef const Update *whole = &job.update
    cdef Index n = whole.a.rows, pieces = 2
    cdef Job part
    if n <= leaf:
        return submit_leaves(call, job, LEAVES_AT_ONCE * leaf * leaf)
    while pieces * leaf < n:
        pieces *= 2
    # What halves evenly into leaves of a round order is split from the rest.
    cdef Index first = n - n % (pieces * (leaf // 8))
    if first == n:
        first = n // 2
    if whole.a.triangle == LOWER:
        select_block(&part, job, first, 0, n - first, first)
    else:
        select_block(&part, job, 0, first, first, n - first)
    submit_as_product(call, &part)

    select_block(&part, job, 0, 0, first, first)
    if n == 2 * first:
        repeat_along_diagonal(&part)
    else:
        submit_halved(call, &part, leaf)
        select_block(&part, job, first, first, n - first, n - first)
    return submit_halved(call, &part, leaf)


cdef void select_block(Job *part, const Job *job, Index top, Index left, Index rows,
                       Index cols) noexcept:
    cdef const Update *whole = &job.update
    select_item(part, job, 0, 0)
    part.update.a.cells = block_of(whole.a.cells, top, left, rows, cols)
    part.update.a.rows, part.update.a.cols = rows, cols
    part.update.x = block_of(whole.x, top, 0, rows, whole.x.cols)
    part.update.y = block_of(whole.y, left, 0, cols, whole.y.cols)


cdef void repeat_along_diagonal(Job *job) noexcept:
    """Adds the next square of the same order to the batch."""
    cdef const Update *square = &job.update
    cdef Index size = square.a.rows * item_size(square.dtype)
    cdef Index steps[ROLES]
    cdef int role, axis = job.batch.axes
    cdef const View *cells = &square.a.cells
    steps[:] = [cells.row_step + cells.col_step, square.x.row_step, square.y.row_step, 0, 0]
    job.batch.axes, job.batch.shape[axis] = axis + 1, 2
    for role in range(ROLES):
        job.batch.strides[role][axis] = steps[role] * size
    merge_axes(&job.batch)


cdef int submit_as_product(Call call, Job *job) except -1:
    cdef Product product = full_product(&job.update)
    job.kind, job.product = PRODUCT, product
    return submit(call, job)


cdef int submit_leaves(Call call, const Job *job, Index most_cells) except -1:
    """Whole squares are computed in scratch, and only their triangles come back."""
    cdef const Matrix *a = &job.update.a
    cdef Index n = a.rows, stride = n * n * item_size(job.update.dtype)
    cdef Index items = items_in(&job.batch)
    cdef Job part, copy
    cdef int axis, half
    if items * n * n > most_cells:
        for half in range(2):
            select_half(&part, job, half)
            submit_leaves(call, &part, most_cells)
        return 0

    cdef Scratch squares = call.backend.scratch(items * stride)
    select_item(&part, job, 0, 0)
    part.update.a.cells = compact_view(squares.data, n, n, job.update.dtype)
    if lies_by_rows(&a.cells):
        part.update.a.cells = transposed(part.update.a.cells)
    for axis in range(job.batch.axes - 1, -1, -1):
        part.batch.strides[<int>OUTPUT][axis] = stride
        stride *= job.batch.shape[axis]
    if reads_output(job):
        start_triangle_copy(&copy, job, &part)
        submit(call, &copy)
    start_triangle_copy(&copy, &part, job)
    submit_as_product(call, &part)
    return submit(call, &copy)


cdef void start_triangle_copy(Job *job, const Job *source, const Job *target) noexcept:
    """Between the outputs of two updates that differ only in where those are."""
    cdef Transfer *copy = &job.transfer
    cdef View origin = source.update.a.cells, cells = target.update.a.cells
    cdef Index size = item_size(cells.dtype)
    cdef int axis, axes = target.batch.axes
    start_job(job, TRANSFER)
    copy.triangle, copy.diagonal = target.update.a.triangle, 0
    if not lies_by_rows(&cells):
        origin, cells, copy.triangle = transposed(origin), transposed(cells), flipped(copy.triangle)
    for axis in range(axes):
        copy.shape[axis] = target.batch.shape[axis]
        copy.source_strides[axis] = source.batch.strides[<int>OUTPUT][axis]
        copy.target_strides[axis] = target.batch.strides[<int>OUTPUT][axis]
    for axis in range(axes, axes + 2):
        copy.shape[axis] = cells.rows
        copy.source_strides[axis] = size * (origin.row_step if axis == axes else origin.col_step)
        copy.target_strides[axis] = size * (cells.row_step if axis == axes else cells.col_step)
    copy.source, copy.target, copy.direction, copy.ndim = origin.data, cells.data, WITHIN, axes + 2
    copy.parts = 1 + is_complex(cells.dtype)
    copy.part_size = size // copy.parts
    copy.source_swapped = copy.target_swapped = copy.flip_real = copy.flip_imag = False
