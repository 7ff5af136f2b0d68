# Who runs a batch: one launch of ours, a batched call of cuBLAS, or for large items one call each.

cdef enum:
    # An item's work is counted in elements moved, each worth this many multiply-adds.
    SUMS_PER_ELEMENT = 16
    LAUNCH_WORK = 1 << 14  # what one block does in the time of a launch
    FULL_WORK = 1 << 22  # and the whole GPU
    SERIAL_WORK = 1 << 8  # and one thread


cdef inline const Matrix *matrix_in(const Job *job) noexcept:
    return &job.product.a if job.kind == PRODUCT else &job.update.a


cdef inline bint is_dense_product(const Job *job, int structure) noexcept:
    return job.kind == PRODUCT and job.product.a.storage == DENSE and (
        job.product.a.structure == structure
    )


cdef inline bint works_on_cells(const Job *job) noexcept:
    return job.kind == MAP or job.kind == REDUCTION and job.reduction.op == NOT_FINITE


cdef Index cells_in(const Job *job) noexcept:
    """Of one item: no kernel has more threads or blocks for it."""
    cdef const View *lead = view_in(<Job *>job, job.kind == REDUCTION or job.kind == SYSTEM)
    if job.kind == UPDATE:
        return job.update.a.rows * job.update.a.cols
    return lead.rows * lead.cols if lead != NULL else 1


cdef double work_in(const Job *job) noexcept:
    """Of one item of a product or an update."""
    cdef const Matrix *a = matrix_in(job)
    cdef double cells = <double>a.cols * (a.cells.rows if a.storage == BAND else a.rows)
    cdef Index vectors = job.product.x.cols if job.kind == PRODUCT else job.update.x.cols
    return max(cells + (a.rows + a.cols) * <double>vectors, cells * vectors / SUMS_PER_ELEMENT)


cdef bint has_large_items(Device device, const Job *job) noexcept:
    """Whether a call for each is quicker: each fills the GPU, or together they do not."""
    cdef double items = items_in(&job.batch), work
    if job.kind != PRODUCT and job.kind != UPDATE:
        return works_on_cells(job) and cells_in(job) > FULL_WORK
    cdef const Matrix *a = matrix_in(job)
    work = work_in(job)
    if a.structure != TRIANGULAR or a.storage == DENSE:
        return work > min(<double>FULL_WORK, items * LAUNCH_WORK)
    # One thread has a whole item. A call for each takes one row after another too, unless it scans.
    if job.product.solve and takes_level3(device) and is_scanned(a):
        return work > items * 4 * SERIAL_WORK
    return work > LAUNCH_WORK and (
        work / a.rows > 2 * items if job.product.solve else work > items * SERIAL_WORK
    )


cdef bint has_tall_items(Device device, const Job *job) noexcept:
    """Whether each fills the GPU with a skinny product, at which cuBLAS's batches are no better."""
    return plan_for(device, job) == BY_SKINNY and work_in(job) > FULL_WORK and skinny_wins(job)


cdef void split_long_sums(const Job *job, Route *route) noexcept:
    """cuBLAS spreads a long sum over the GPU only in a call for one product."""
    cdef const View *y = &job.product.y
    if route.takes_batch and call_in(route).batch > 1 and is_dense_product(job, GENERAL):
        route.takes_batch = work_in(job) <= FULL_WORK or (
            job.product.x.rows <= 16 * items_in(&job.batch) * max(y.rows, y.cols)
        )


cdef bint items_kernel_wins(const Job *job, bint is_one_product) noexcept:
    """Against one call of cuBLAS, which takes a batch of products, or a larger product for it."""
    cdef const Product *product = &job.product
    cdef Index m = product.y.rows, n = product.y.cols, k = product.x.rows
    cdef Index longest = max(m, n, k), shortest = min(m, n, k), size = item_size(product.dtype)
    cdef Index edge = 12 if size == 16 else 20
    if product.a.structure != GENERAL:
        return m <= MAX_SYSTEM
    if is_one_product or longest > 128:
        return longest <= 8
    if min(m, n) == 1:
        return m * n * k * size < (48 if size == 4 else 16) << 10
    return m * n * k <= edge * edge * edge or m + n + k - longest - shortest <= 8


cdef const Job *with_longest_axis_last(const Job *job, Job *turned) noexcept:
    """Of a product's batch, so that it takes the fewest calls of cuBLAS."""
    cdef int axis, role, last = job.batch.axes - 1, longest = last
    for axis in range(last):
        if job.batch.shape[axis] > job.batch.shape[longest]:
            longest = axis
    if longest == last or not is_dense_product(job, GENERAL):
        return job
    turned[0] = job[0]
    for axis in (longest, last):
        turned.batch.shape[axis] = job.batch.shape[longest + last - axis]
        for role in range(ROLES):
            turned.batch.strides[role][axis] = job.batch.strides[role][longest + last - axis]
    return turned


cdef int axes_to_loop(Device device, const Job *job) noexcept:
    """Of a batch that is ours. cuBLAS takes one axis, and is worth a call if that is long."""
    cdef int last = job.batch.axes - 1
    if has_large_items(device, job):
        return last if last and is_dense_product(job, GENERAL) else job.batch.axes
    if not is_dense_product(job, GENERAL) or items_kernel_wins(job, False):
        return 0
    return last if work_in(job) * job.batch.shape[last] > FULL_WORK else 0


cdef int launch_batch(Queue queue, const Job *job) except -1:
    """In halves, if it has more axes or threads than a launch can number."""
    cdef Job part
    cdef int half
    if job.batch.axes == 0 or (
        job.batch.axes <= BATCH_AXES and items_in(&job.batch) <= INT_MAX // cells_in(job)
    ):
        return launch_items(queue, job)
    for half in range(2):
        select_half(&part, job, half)
        merge_axes(&part.batch)
        launch_batch(queue, &part)
    return 0


cdef int launch_items(Queue queue, const Job *job) except -1:
    if job.kind == MAP:
        return map_cells(queue, job)
    if job.kind == REDUCTION:
        return inspect_cells(queue, job) if works_on_cells(job) else reduce_lines(queue, job)
    if job.kind == FORMULA:
        return move_numbers(queue, job)
    if job.kind == SYSTEM and job.system.op in (PERMUTE, SPOIL):
        return amend_columns(queue, job)
    if job.kind == SYSTEM:
        return factor_items(queue, job)
    cdef const Matrix *a = matrix_in(job)
    if a.storage == BAND or a.structure == TRIANGULAR and a.rows > MAX_SYSTEM:
        return multiply_bands(queue, job)
    return sweep_items(queue, job) if a.structure == TRIANGULAR else multiply_items(queue, job)


cdef bint needs_halving(const Job *job) noexcept:
    """A column of the widest numbers takes so many registers that halves are quicker sooner."""
    if not is_dense_product(job, TRIANGULAR):
        return False
    cdef bint is_wide = job.product.dtype == COMPLEX128 and job.product.y.cols > 8
    return job.product.a.rows > MAX_SYSTEM >> is_wide


cdef void halve_triangle(const Job *job, Job *steps) noexcept:
    """As three steps: a triangle, the block beside it, and the other triangle."""
    cdef const Product *whole = &job.product
    cdef Index n = whole.a.rows, half = ceil_div(n // 2, 16) * 16, top, rows
    cdef bint top_is_first = (whole.a.triangle == LOWER) == whole.solve
    cdef Product *part
    cdef int k, axis
    for k in range(3):
        select_item(&steps[k], job, 0, 0)
    for k in range(0, 3, 2):
        part = &steps[k].product
        top = 0 if top_is_first == (k == 0) else half
        rows = n - half if top else half
        part.a.cells = block_of(whole.a.cells, top, top, rows, rows)
        part.a.rows = part.a.cols = rows
        part.x = part.y = block_of(whole.y, top, 0, rows, whole.y.cols)

    part = &steps[1].product
    part.x, part.y = steps[2 * (not whole.solve)].product.y, steps[2 * whole.solve].product.y
    part.a = general_matrix(
        block_of(whole.a.cells, half, 0, n - half, half) if whole.a.triangle == LOWER
        else block_of(whole.a.cells, 0, half, half, n - half)
    )
    part.solve, part.beta = False, host_scalar(1)
    if whole.solve:  # the block applies alpha to the half that it subtracts from
        part.alpha, part.beta, steps[2].product.alpha = host_scalar(-1), whole.alpha, host_scalar(1)
        for axis in range(job.batch.axes):
            steps[1].batch.strides[<int>SECOND_FACTOR][axis] = (
                job.batch.strides[<int>FIRST_FACTOR][axis]
            )
            for k in range(1, 3):
                steps[k].batch.strides[<int>FIRST_FACTOR][axis] = 0
