# Products and updates of general factors, where one of the three sizes is small.

cdef extern from "skinny.h" nogil:
    enum:
        SKINNY_THREADS, SKINNY_BLOCKS, SKINNY_STAGES

    ctypedef struct Blend:
        Scalar alpha, beta
        int triangle, terms
        bint adjoint

    ctypedef struct SkinnyProduct:
        Walk out
        Walk factors[2]
        Blend blend
        Index m, n, k, split_step
        unsigned blocks_down
        int rows, cols, depth, ways, run
        Divisor tiles, tiles_down
        int tiled_triangle, pitch, out_pitch, second_start, stage_size

    ctypedef struct SkinnySums:
        View out
        Blend blend
        const char *partial
        int splits, output_bits


cdef enum:
    SHORT_SIDE = 32
    # Of shared memory: for a block that takes one step, and for each stage of one that takes many.
    STEP_BYTES = 28 << 10
    STAGE_BYTES = 16 << 10
    # Memory is read quickly in runs of this many bytes.
    RUN_BYTES = 512

cdef Kernel SKINNY = Kernel("skinny.cu", "skinny_product", ["1", "2", "3", "4"])
cdef Kernel SKINNY_SUMS = Kernel("skinny.cu", "skinny_sums")


# The output, and the two factors of x transpose(y).
cdef struct Factors:
    View out, x, y
    Blend blend


cdef Factors factors_of(const Job *job) noexcept:
    """Transposed, if that gives it more rows than columns, or its long columns in memory's order."""
    cdef const Product *product = &job.product
    cdef const Update *update = &job.update
    cdef Factors f
    if job.kind == PRODUCT:
        f = Factors(product.y, product.a.cells, transposed(product.x),
                    Blend(product.alpha, product.beta, FULL, 1, False))
    else:
        f = Factors(update.a.cells, update.x, update.y, Blend(
            update.alpha, update.beta, update.a.triangle, update.rank,
            update.a.structure == HERMITIAN and is_complex(update.dtype),
        ))
    cdef bint is_wide = f.out.cols > f.out.rows
    if lies_by_rows(&f.out) if min(f.out.rows, f.out.cols) > SHORT_SIDE else is_wide:
        f.out, f.x, f.y = transposed(f.out), f.y, f.x
        f.x.conj ^= f.blend.adjoint
        f.y.conj ^= f.blend.adjoint
        f.blend.triangle = flipped(f.blend.triangle)
    return f


cdef inline Index tiles_in(Index rows, Index cols, int tile, bint is_triangle) noexcept:
    cdef Index down = ceil_div(rows, tile)
    return down * (down + 1) // 2 if is_triangle else down * ceil_div(cols, tile)


cdef int skinny_tile(Index rows, Index cols, bint is_triangle) noexcept:
    """The one with the fewest loads and multiplications."""
    cdef Index cost, lowest = 0
    cdef int tile, best = 1
    for tile in range(1, MAX_TILE + 1):
        cost = tiles_in(rows, cols, tile, is_triangle) * (4 + tile * (tile + 6))
        if tile == 1 or cost < lowest:
            best, lowest = tile, cost
    return best


cdef void fit_one_step(SkinnyProduct *task, int tile, Index size, int processors) noexcept:
    """For short sums. A small job is spread over all the processors."""
    cdef Index room = (knobs[0] or STEP_BYTES) // size, unit, rows
    task.depth = task.run = task.k
    task.ways, task.pitch = 1, task.depth | 1
    if task.n > SHORT_SIDE:
        task.cols = SHORT_SIDE
        task.rows = min(task.m, (knobs[1] or RUN_BYTES) // size)
        while task.rows > SHORT_SIDE and (
            ceil_div(task.m, task.rows) * ceil_div(task.n, task.cols) < 2 * processors
        ):
            task.rows = ceil_div(task.rows, 2 * WARP) * WARP
        return
    unit = SKINNY_THREADS // ceil_div(task.n, tile) * tile
    rows = min(room // (task.pitch + (task.n | 1)), ceil_div(task.m, 2 * processors))
    # Whole turns of the threads, or else whole lines of memory.
    if rows < unit or unit % 8:
        unit = WARP
    task.rows = min(task.m, max((rows + unit // 4) // unit, 1) * unit)


cdef void fit_many_steps(SkinnyProduct *task, const View *x, int tile, Index size, bint is_square,
                         int processors) noexcept:
    """For long sums. Odd runs and pitches keep threads to different banks of shared memory."""
    cdef Index room = (knobs[2] or STAGE_BYTES) // size, banks = BANK_ROW_BYTES // size
    if task.m > SHORT_SIDE:
        task.rows = SHORT_SIDE if lies_by_rows(x) else min(
            (knobs[3] or RUN_BYTES) // size, SKINNY_THREADS // ceil_div(task.n, tile) * tile
        )
        task.rows = min(task.rows, task.m)
    cdef Index lines = task.rows + (0 if is_square else task.cols)
    cdef Index depth = room // lines - 1
    cdef Index blocks = ceil_div(task.m, task.rows)
    depth = min(depth, max(task.k * blocks // processors, 4 * SHORT_SIDE), task.k)
    task.ways = min(
        SKINNY_THREADS // tiles_in(task.rows, task.cols, tile, task.tiled_triangle), depth
    )
    task.run = (depth // task.ways - 1) | 1
    if depth == task.k:
        task.run = ceil_div(depth, task.ways) | 1
    task.depth = task.ways * task.run
    task.pitch = task.depth | 1
    if task.rows < 8:  # the rows that a warp stores at once then spread over all the banks
        task.pitch += ((ceil_div(banks, task.rows) | 1) - task.pitch) & (banks - 1)


cdef int skinny_product(Queue queue, const Job *job) except -1:
    cdef Factors f = factors_of(job)
    cdef SkinnyProduct task
    cdef Scratch partial
    cdef int dtype = f.out.dtype, processors = device_of(queue).processors
    cdef Index size = item_size(dtype), m = f.out.rows, n = f.out.cols, k = f.x.cols, splits = 1
    cdef bint is_square = m == n <= SHORT_SIDE and f.x.data == f.y.data and (
        f.x.row_step == f.y.row_step and f.x.col_step == f.y.col_step
    )
    task.m, task.n, task.k, task.rows, task.cols, task.blend = m, n, k, m, n, f.blend
    if k > SHORT_SIDE and f.blend.terms == 2:  # the second term comes from the first one's sums
        task.blend.terms, task.blend.triangle = 1, FULL
    task.tiled_triangle = task.blend.triangle if m <= SHORT_SIDE else <int>FULL
    cdef int tile = knobs[4] or skinny_tile(min(m, 96), min(n, SHORT_SIDE), task.tiled_triangle)
    if k <= SHORT_SIDE:
        fit_one_step(&task, tile, size, processors)
    else:
        fit_many_steps(&task, &f.x, tile, size, is_square, processors)
    task.tiles = divisor(tiles_in(task.rows, task.cols, tile, task.tiled_triangle))
    task.tiles_down, task.blocks_down = divisor(ceil_div(task.rows, tile)), ceil_div(m, task.rows)
    task.out_pitch, task.second_start = task.cols | 1, 0 if is_square else task.rows * task.pitch
    task.stage_size = task.second_start + task.cols * task.pitch
    task.factors[0] = walk_of(f.x, task.rows, task.depth, task.pitch, 1, SKINNY_THREADS)
    task.factors[1] = walk_of(f.y, task.cols, task.depth, task.pitch, 1, SKINNY_THREADS)

    cdef Index blocks = task.blocks_down * ceil_div(n, task.cols), steps = ceil_div(k, task.depth)
    if steps > SKINNY_STAGES:
        splits = max(min((knobs[5] or SKINNY_BLOCKS) * processors // blocks, steps), 1)
    cdef Index room = min(ceil_div(steps, splits), <Index>SKINNY_STAGES) * task.stage_size
    if task.ways > 1:
        room = max(room, SKINNY_THREADS * tile * tile)
    cdef bint has_sums = splits > 1 or task.blend.terms < f.blend.terms
    cdef View out = f.out
    task.split_step = m * n
    if has_sums:
        partial = queue.scratch(splits * m * n * size)
        out = compact_view(partial.data, m, n, dtype)
        task.blend.alpha, task.blend.beta = host_scalar(1), host_scalar(0)
    task.out = walk_of(out, task.rows, task.cols, task.out_pitch, 1, SKINNY_THREADS)
    queue.launch(SKINNY, dtype, tile - 1, blocks, splits, SKINNY_THREADS, &task,
                 (task.rows * task.out_pitch + room) * size)
    if not has_sums:
        return 0

    cdef int share_bits = min(bits_to_hold(ceil_div(splits, 8)), bits_to_hold(WARP))
    cdef SkinnySums sums = SkinnySums(
        f.out, f.blend, partial.data, splits, bits_to_hold(WARP) - share_bits
    )
    return queue.launch(SKINNY_SUMS, dtype, 0, ceil_div(m * n << share_bits, SKINNY_THREADS), 1,
                        SKINNY_THREADS, &sums)


cdef bint is_skinny(const Job *job) noexcept:
    """A triangle of the output is taken only whole, or with short sums."""
    cdef const View *out = view_in(<Job *>job, OUTPUT)
    cdef Index k = job.product.x.rows if job.kind == PRODUCT else job.update.x.cols
    return min(out.rows, out.cols, k) <= SHORT_SIDE


cdef bint skinny_wins(const Job *job) noexcept:
    return True


cdef int multiply_columns(Queue queue, const Product *job) except -1:
    """A small triangle on very many columns is a batch of them that shares it."""
    cdef Job batch
    cdef Index size = item_size(job.dtype)
    cdef int role
    start_job(&batch, PRODUCT)
    batch.product, batch.batch.axes, batch.batch.shape[0] = job[0], 1, job.y.cols
    batch.product.x.cols = batch.product.y.cols = 1
    for role in range(ROLES):
        batch.batch.strides[role][0] = 0
    batch.batch.strides[<int>OUTPUT][0] = job.y.col_step * size
    batch.batch.strides[<int>SECOND_INPUT][0] = job.x.col_step * size
    return launch_batch(queue, &batch)
