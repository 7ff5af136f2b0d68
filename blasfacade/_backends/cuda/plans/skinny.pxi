# Products and updates of general factors, where one of the three sizes is small.

cdef extern from "skinny.h" nogil:
    enum:
        SHORT_THREADS, LONG_THREADS, LONG_BLOCKS

    int HELD_ROWS(int depth, Index size)
    int SHORT_PITCH(int depth, Index size)

    ctypedef struct Skinny:
        View out, x, y
        Scalar alpha, beta
        int triangle, terms
        bint hermitian

    ctypedef struct ShortSums:
        Skinny job
        Walk y
        Divisor lanes
        int lines, cols
        bint conj_alpha
        unsigned blocks_down

    ctypedef struct LongSums:
        Skinny job
        Walk x, y
        char *partial
        int rows, depth, ways, run, splits
        Divisor tiles, tiles_down
        int triangle, pitch, y_start, stage_size, output_bits


cdef enum:
    SHORT_SUM = 16
    LONG_SUM = 512  # with less, cuBLAS is about as quick
    SHORT_SIDE = 32
    LARGE_TRIANGLE = 1024
    # Of shared memory: for y in short sums, and for each of two stages in long ones.
    FACTOR_BYTES = 16 << 10
    STAGE_BYTES = 27 << 10
    OUTPUT_BYTES = 8 << 10  # of a block of short sums, at least
    RUN_BYTES = 1024  # memory is read quickly in runs this long

cdef Kernel SHORT_SUMS = Kernel("short_sums.cu", "short_sums", [
    f"{depth}, {is_tall}" for depth in (2, 4, 8, 12, 16) for is_tall in ("false", "true")
])
cdef Kernel LONG_SUMS = Kernel("long_sums.cu", "long_sums", ["1", "2", "3", "4"])
cdef Kernel ADD_LONG_SUMS = Kernel("long_sums.cu", "add_splits")


cdef Skinny describe_skinny(const Job *job) noexcept:
    cdef const Product *product = &job.product
    cdef const Update *update = &job.update
    if job.kind == PRODUCT:
        return Skinny(product.y, product.a.cells, transposed(product.x), product.alpha,
                      product.beta, FULL, 1, False)
    return Skinny(update.a.cells, update.x, update.y, update.alpha, update.beta, update.a.triangle,
                  update.rank, update.a.structure == HERMITIAN and is_complex(update.dtype))


cdef void transpose_skinny(Skinny *job) noexcept:
    job.out, job.x, job.y = transposed(job.out), job.y, job.x
    job.x.conj ^= job.hermitian
    job.y.conj ^= job.hermitian
    job.triangle = flipped(job.triangle)


cdef int short_sums(Queue queue, Skinny job) except -1:
    cdef ShortSums task
    if is_row_like(&job.out):
        transpose_skinny(&job)
    cdef int dtype = job.out.dtype, processors = device_of(queue).processors, term
    cdef Index size = item_size(dtype), m = job.out.rows, n = job.out.cols, k = job.x.cols
    cdef int bucket = 0 if k <= 2 else ceil_div(k, 4), depth = max(4 * bucket, 2)
    cdef Index rows = HELD_ROWS(depth, size) * SHORT_THREADS, pitch = SHORT_PITCH(depth, size)
    cdef bint is_tall = 4 * ceil_div(m, rows) * rows <= 5 * m and (
        ceil_div(m, rows) * ceil_div(n, 8) >= processors
    )
    if not is_tall:
        # Pairs of lanes that load the same row of y do so in half the time.
        rows = even_part(m, SHORT_THREADS)
        rows = ceil_div(rows, 8) * 8 if rows < m else rows + (rows & 1) * (depth * size > 32)
    task.lanes, task.lines = divisor(rows), 1 if is_tall else SHORT_THREADS // rows
    task.blocks_down = ceil_div(m, rows)

    # Memory is quickest with small blocks, but each must repay loading its rows of x.
    cdef bint only_writes = is_host(&job.beta, 0)
    cdef Index cols = depth * (1 + only_writes * (1 + 2 * (depth > 8)))
    if depth >= 8 and not only_writes and lies_by_rows(&job.x):
        cols *= 2
    if not is_tall:
        cols = FACTOR_BYTES * (1 + (depth > 8)) // (pitch * size)
        cols = min(cols, OUTPUT_BYTES * (1 + only_writes) * (1 + (depth > 4)) // (rows * size))
    cols = min(cols, n * task.blocks_down // (2 * processors))
    cdef Index unit = 8 * task.lines if cols >= 16 * task.lines else task.lines
    task.cols = n if is_tall and n <= SHORT_SUM else min(max(cols // unit, 1) * unit, n)
    # Threads load a row or so of y past their last.
    cdef Index room = (task.cols + task.lines) * pitch * size
    task.job = job
    for term in range(job.terms):
        task.y = walk_of(task.job.y, task.cols, k, pitch, 1, SHORT_THREADS)
        task.conj_alpha = term and job.hermitian
        queue.launch(SHORT_SUMS, dtype, 2 * bucket + is_tall,
                     task.blocks_down * ceil_div(n, task.cols), 1, SHORT_THREADS, &task, room)
        task.job.x, task.job.y, task.job.beta = job.y, job.x, host_scalar(1)
    return 0


cdef inline Index tiles_in(Index rows, Index cols, int tile, bint is_triangle) noexcept:
    cdef Index down = ceil_div(rows, tile)
    return down * (down + 1) // 2 if is_triangle else down * ceil_div(cols, tile)


cdef int cheapest_tile(Index rows, Index cols, bint is_triangle) noexcept:
    """By a count of loads and multiplications."""
    cdef Index cost, lowest = 0
    cdef int tile, best = 1
    for tile in range(1, MAX_TILE + 1):
        cost = tiles_in(rows, cols, tile, is_triangle) * (4 + tile * (tile + 6))
        if tile == 1 or cost < lowest and (tile != 3 or rows <= SHORT_SIDE):
            best, lowest = tile, cost
    return best


cdef int long_sums(Queue queue, Skinny job) except -1:
    cdef LongSums task
    cdef Scratch partial
    if job.out.cols > job.out.rows:
        transpose_skinny(&job)
    cdef int dtype = job.out.dtype, processors = device_of(queue).processors
    cdef Index size = item_size(dtype), m = job.out.rows, n = job.out.cols, k = job.x.cols
    task.job, task.rows, task.splits, task.partial = job, m, 1, NULL
    task.triangle = job.triangle if job.terms == 1 else <int>FULL
    cdef int tile = cheapest_tile(m if m <= SHORT_SIDE else 96, n, task.triangle)
    if m > SHORT_SIDE:
        task.rows = min(m, LONG_THREADS // ceil_div(n, tile) * tile, (
            (16 if size == 4 else SHORT_SIDE) if lies_by_rows(&job.x) else RUN_BYTES // size
        ))
    cdef Index blocks = ceil_div(m, task.rows), tiles = tiles_in(task.rows, n, tile, task.triangle)
    task.tiles, task.tiles_down = divisor(tiles), divisor(ceil_div(task.rows, tile))
    cdef bint is_square = m == n and job.x.data == job.y.data and (
        job.x.row_step == job.y.row_step and job.x.col_step == job.y.col_step
    )

    # A small job is spread over all the processors. Odd runs keep threads to different banks.
    cdef Index lines = task.rows + (0 if is_square else n)
    cdef Index depth = min(STAGE_BYTES // (size * lines) - 1, k,
                           max(k * blocks // processors, LONG_THREADS))
    task.ways = min(LONG_THREADS // tiles, depth)
    task.run = ceil_div(k, task.ways) | 1 if depth == k else (depth // task.ways - 1) | 1
    task.depth = task.ways * task.run
    task.pitch = spread_pitch(task.depth, min(task.rows, n) if m <= SHORT_SIDE else m, size)
    # An odd tile's lines then leave room in the banks for the ways that share a warp.
    cdef Index banks = BANK_ROW_BYTES // size, down = task.tiles_down.value
    if tile == 3 and 1 < down < banks:
        task.pitch = task.depth | 1
        while (tile * task.pitch - task.run * ((banks // down - 1) | 1)) % banks:
            task.pitch += 2
    task.y_start, task.stage_size = 0 if is_square else task.rows * task.pitch, lines * task.pitch
    task.x = walk_of(job.x, task.rows, task.depth, task.pitch, 1, LONG_THREADS)
    task.y = walk_of(job.y, n, task.depth, task.pitch, 1, LONG_THREADS)

    cdef Index steps = ceil_div(k, task.depth)
    if steps > 3:
        task.splits = max(min(LONG_BLOCKS * processors // blocks, steps), 1)
    cdef Index room = max((1 + (steps > task.splits)) * task.stage_size, LONG_THREADS * tile * tile)
    if task.splits > 1 or job.terms == 2:
        partial = queue.scratch(task.splits * m * n * size)
        task.partial = partial.data
    queue.launch(LONG_SUMS, dtype, tile - 1, blocks, task.splits, LONG_THREADS, &task, room * size)
    if task.partial == NULL:
        return 0
    cdef int share_bits = min(bits_to_hold(ceil_div(task.splits, 8)), bits_to_hold(WARP))
    task.output_bits = bits_to_hold(WARP) - share_bits
    return queue.launch(ADD_LONG_SUMS, dtype, 0, ceil_div(m * n << share_bits, LONG_THREADS), 1,
                        LONG_THREADS, &task)


cdef int skinny_product(Queue queue, const Job *job) except -1:
    cdef Skinny described = describe_skinny(job)
    cdef Update outer
    if described.x.cols == 1 and described.triangle == FULL and is_host(&described.beta, 1):
        outer = Update(described.out.dtype, 1, general_matrix(described.out), described.x,
                       described.y, described.alpha, described.beta)
        return dense_update(queue, &outer)
    if described.x.cols <= SHORT_SUM:
        return short_sums(queue, described)
    return long_sums(queue, described)


cdef bint is_skinny(const Job *job) noexcept:
    cdef Skinny described = describe_skinny(job)
    return described.x.cols <= SHORT_SUM or (
        min(described.out.rows, described.out.cols) <= SHORT_SIDE
    )


cdef bint skinny_wins(const Job *job) noexcept:
    """In double precision cuBLAS has matrix units, and catches up at half the width."""
    cdef Skinny described = describe_skinny(job)
    cdef const View *out = &described.out
    cdef Index k = described.x.cols, size = item_size(out.dtype)
    cdef Index narrow = min(out.rows, out.cols), wide = max(out.rows, out.cols)
    cdef bint is_double = not is_single(out.dtype)
    if described.triangle != FULL and job.update.a.structure != GENERAL:
        return k >= 8 * wide if k > SHORT_SUM else described.terms == 1 and wide >= LARGE_TRIANGLE
    if k <= SHORT_SUM:
        if narrow <= SHORT_SIDE:
            return True
        if k == 1:
            return is_host(&described.beta, 1) or described.triangle != FULL
        return out.dtype != FLOAT64 or k <= 4 or is_host(&described.beta, 0)
    if wide <= SHORT_SIDE:
        return k >= LONG_SUM and not (
            is_double and narrow * wide > 200 and k * (narrow + wide) * size > 8 << 20
        )
    return k >= LONG_SUM and narrow <= (8 if not is_double else 4 if size == 8 else 2)


cdef int multiply_columns(Queue queue, const Product *job) except -1:
    """A small symmetric matrix on very many columns is a batch of them that shares it."""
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
