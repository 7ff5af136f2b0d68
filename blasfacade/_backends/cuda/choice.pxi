# Which of our plans can take one item as it lies, and whether it beats cuBLAS.

cdef enum:
    NO_PLAN, BY_KIND, BY_DENSE, BY_TRIANGLE, BY_BAND, BY_SKINNY, BY_COLUMNS, BY_SWEEP, BY_STRIPS
    BY_HALVES

cdef enum:
    # Our kernels take a large triangle on up to so many columns, a few at a time.
    MAX_MULTIPLIED_COLUMNS = 64
    MAX_SOLVED_COLUMNS = 256
    MAX_SOLVED_BYTES = 12 << 20  # of those columns: with more, cuBLAS's quicker products tell
    MANY_ITEMS = 1 << 18  # from here on, a small symmetric matrix is quicker as a batch
    # A triangle of up to this order is halved into sweeps and products, if it has so many columns.
    MAX_HALVED_ORDER = 128
    VERY_MANY_COLUMNS = 1 << 15
    # One launch of the kernel for batches beats a gemm between two copies.
    SMALL_GEMMTR_ORDER = 512
    SMALL_GEMMTR_TERMS = 64
    # Beyond this order, the tiles of a triangle keep cuBLAS's syrk busy.
    MAX_HALVED_UPDATE = 512
    # A mixed product with longer sums and more columns is converted, for cuBLAS.
    MIXED_TERMS = 64
    MIXED_COLUMNS = 8
    CONVERTED_BYTES = 4 << 20  # at a time, of each operand


cdef inline bint has_tiny_rows(const Matrix *a) noexcept:
    """The kernels for gemv would have too few bytes in flight."""
    return a.cells.dtype == FLOAT32 and a.cols <= 2 and a.rows >= 1 << 20


cdef inline bint takes_level3(Device device) noexcept:
    """Those plans and the solves need scratch, and more shared memory than some GPUs have."""
    return device.is_measured and device.has_pools


cdef int plan_for(Device device, const Job *job) noexcept:
    if job.kind != PRODUCT and job.kind != UPDATE:
        return BY_KIND
    cdef const Matrix *a = matrix_in(job)
    cdef const Product *product = &job.product
    cdef Index most
    cdef bint is_small, solves = job.kind == PRODUCT and product.solve
    if is_mixed(job):
        if not is_level3(job):
            return BY_DENSE
        if product.x.rows <= MIXED_TERMS:
            return BY_KIND
        return BY_DENSE if min(product.y.rows, product.y.cols) <= MIXED_COLUMNS else NO_PLAN
    if not solves and not is_level3(job):
        if a.storage == BAND:
            return BY_BAND
        if a.structure == GENERAL:
            return BY_SKINNY if job.kind == PRODUCT and has_tiny_rows(a) else BY_DENSE
        return BY_TRIANGLE if is_walkable_triangle(a) else NO_PLAN
    if not takes_level3(device):
        return NO_PLAN
    if job.kind == UPDATE or a.structure == GENERAL:
        if is_skinny(job):
            return BY_SKINNY
        is_small = a.rows <= SMALL_GEMMTR_ORDER and job.update.x.cols <= SMALL_GEMMTR_TERMS
        return BY_KIND if job.kind == UPDATE and a.structure == GENERAL and is_small else NO_PLAN
    if a.rows <= MAX_SYSTEM and product.y.cols > 2 * TRIANGLE_VECTORS:
        return BY_SWEEP if a.structure == TRIANGULAR else BY_COLUMNS
    if a.structure == TRIANGULAR and a.rows <= MAX_HALVED_ORDER and (
        product.y.cols >= VERY_MANY_COLUMNS
    ):
        return BY_HALVES
    if solves:
        most = min(MAX_SOLVED_BYTES // (a.rows * item_size(product.dtype)), MAX_SOLVED_COLUMNS)
        return BY_STRIPS if product.y.cols <= max(most, 16) else NO_PLAN
    most = MAX_MULTIPLIED_COLUMNS if a.structure == TRIANGULAR else 4 * TRIANGLE_VECTORS
    return BY_TRIANGLE if product.y.cols <= most and is_walkable_triangle(a) else NO_PLAN


cdef bint plan_wins(Device device, int plan, const Job *job) noexcept:
    if plan == BY_KIND:
        return device.is_measured or job.kind > UPDATE
    if plan == BY_BAND:
        return band_product_wins(&job.product)
    if plan == NO_PLAN or not device.is_measured:
        return False
    if plan == BY_DENSE and job.kind == PRODUCT:
        return dense_product_wins(device, &job.product)
    if plan == BY_DENSE:
        return dense_update_wins(device, &job.update)
    if plan == BY_SKINNY:
        return skinny_wins(job)
    cdef const Product *product = &job.product
    if plan == BY_COLUMNS:
        return product.y.cols >= MANY_ITEMS
    if plan == BY_SWEEP:  # the longest sweeps take a while to start
        return product.solve or product.a.rows <= 16 or product.y.cols >= VERY_MANY_COLUMNS
    if plan != BY_TRIANGLE or job.kind == UPDATE:
        return True
    # Each pass over the matrix takes a few columns. cuBLAS's trmm is far slower than its symm.
    if product.a.structure == TRIANGULAR:
        return product.y.cols <= max(16, product.a.rows // 32)
    cdef bint is_large = product.a.rows > 1024
    if is_single(product.dtype):
        return product.y.cols <= TRIANGLE_VECTORS * (4 if is_large else 2)
    return product.y.cols <= TRIANGLE_VECTORS * (1 if is_large else 2)


cdef bint halving_wins(Device device, const Job *job) noexcept:
    """cuBLAS spreads a long sum over the GPU in gemm, but not in the syrk family."""
    cdef const Update *update = &job.update
    if job.kind != UPDATE or not takes_level3(device):
        return False
    if update.rank == 2 and update.alpha.device != NULL and describe_skinny(job).hermitian:
        return False
    cdef Index n = update.a.rows
    return n <= MAX_HALVED_UPDATE and update.x.cols >= update.rank * max(2 * LONG_SUM, 12 * n)


cdef inline bint is_ours(Device device, const Job *job) noexcept:
    return plan_wins(device, plan_for(device, job), job)


cdef int run_plan(Queue queue, int plan, const Job *job) except -1:
    if job.kind == MAP:
        return run_map(queue, &job.map)
    if job.kind == REDUCTION:
        return run_reduction(queue, &job.reduction)
    if job.kind == TRANSFER:
        if job.transfer.direction == WITHIN:
            return run_transfer(queue, &job.transfer)
        return ship(queue, &job.transfer)
    if job.kind == CUSTOM:
        return job.custom.on_gpu(job.custom.record, <void *>queue)
    if plan == BY_KIND:
        return launch_batch(queue, job)
    if plan == BY_SKINNY:
        return skinny_product(queue, job)
    if job.kind == UPDATE:
        if plan == BY_DENSE:
            return dense_update(queue, &job.update)
        return triangle_update(queue, &job.update)
    if plan == BY_DENSE:
        return multiply_by_columns(queue, &job.product)
    if plan == BY_TRIANGLE:
        return triangle_product(queue, &job.product)
    if plan == BY_BAND:
        return band_product(queue, &job.product)
    if plan == BY_COLUMNS:
        return multiply_columns(queue, &job.product)
    if plan == BY_SWEEP:
        return sweep_columns(queue, &job.product)
    return solve_triangle(queue, &job.product)
