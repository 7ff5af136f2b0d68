# Products with, and rank 1 updates of, a general dense matrix.

cdef extern from "dense.h" nogil:
    enum:
        DENSE_THREADS, MOST_THREADS, RECIPROCAL_BITS, LINE_BYTES, TILE_BYTES, UPDATE_BYTES
        BAND_PIECES
    const long long EVICT_NORMALLY, EVICT_FIRST

    ctypedef struct DenseProduct:
        View a, x, y
        Scalar alpha, beta
        int row_gap, col_gap, leap, lanes_shift, reciprocal
        long long policy
        Index down, across, x_gap, y_gap, a_skip, x_skip

    ctypedef struct DenseUpdate:
        View a, x, y
        Scalar alpha
        Index period, down, x_gap
        unsigned long long reciprocal
        int in_bands, lead, rows_on, cols_on


# These were measured on an H100, and those for fast memory on an H200. Lengths are in bytes.
cdef enum:
    # Adding up splits takes a second launch, which costs as much as walking this many tiles.
    TILES_WORTH_SPLITTING = 6
    # Fewer rows than this for each processor are split, into so many blocks for each.
    FEW_ROWS = 2
    FEW_FLOAT32_ROWS = 5
    SPLIT_WAVES = 32
    # A thread takes one row at a time from these lengths on, in a small matrix and in any.
    LONG_ROW_IF_SMALL = 1 << 10
    LONG_ROW = 12 << 10
    # A group of lanes is halved, down to so many, if less than this percentage would be busy.
    LEAST_WIDE_LANES = 16
    WIDE_LANES_BUSY = 75
    LEAST_NARROW_LANES = 8
    NARROW_LANES_BUSY = 58
    # Of a tall matrix: up to so many columns go row by row, and from so many on in low blocks.
    FEW_COLUMNS = 16
    MANY_COLUMNS = 64
    LOWEST_BLOCK = 8
    # Wide loads would fetch the gaps of a longer step, or of short lines further apart.
    SECTOR_BYTES = 32
    SHORT_LINE = 2048
    WIDEST_GAP = 64
    # From here on, an update's blocks each stay within one column.
    LONG_COLUMN = 4096
    # cuBLAS only ever leads on matrices with both sides of at least these lengths.
    SQUARISH_PRODUCT = 1024
    SQUARISH_UPDATE = 512
    LOW_MATRIX = 128  # with fewer rows it never does

# Sizes as percentages of the L2 cache.
cdef enum:
    SMALL_MATRIX = 16
    CACHED_MATRIX = 32
    UNCACHED_MATRIX = 192
    STREAMED_MATRIX = 256
    CACHED_VECTORS = 40
    HUGE_COLUMN = 8  # x has left the cache by the time that the next column needs it
    CACHED_UPDATE = 3  # this one counts elements

# The variants of the first two are the rows of a thread's tile.
cdef Kernel ROW_SUMS = Kernel("dense_product.cu", "row_sums", ["1", "4"])
cdef Kernel COLUMN_SUMS = Kernel("dense_product.cu", "column_sums", ["1, true", "2, true"])
cdef Kernel ADD_SPLITS = Kernel("dense_product.cu", "column_sums", ["1, false"])
cdef Kernel UPDATE_CELLS = Kernel("dense_update.cu", "update_cells", ["false", "true"])
cdef Kernel UPDATE_COLUMNS = Kernel("dense_update.cu", "update_columns")


# A block is `groups` x `lanes` threads. The lanes of a group share `tile_rows` rows, and `splits`
# blocks share the same rows.
cdef struct Plan:
    bint by_rows
    int tile_rows, groups, lanes, splits


cdef inline Index of_cache(Device device, int percentage) noexcept:
    return device.cache_bytes * percentage // 100


cdef inline bint is_row_like(const View *a) noexcept:
    return a.rows == 1 or lies_by_rows(a)


cdef inline int tile_cols(int tile_rows, Index size) noexcept:
    return max(2, TILE_BYTES // (tile_rows * size))


cdef inline Index tiles_of(const View *a, int tile_rows, Index size) noexcept:
    return ceil_div(a.cols, tile_cols(tile_rows, size))


cdef inline Index bands_of(const View *a, Plan plan) noexcept:
    return ceil_div(a.rows, plan.groups * plan.tile_rows)


cdef inline Index busy_percentage(Index tiles, int lanes) noexcept:
    return 100 * tiles // (lanes * ceil_div(tiles, lanes))


cdef Plan plan_by_rows(Device device, const View *a, Index size) noexcept:
    cdef Index length = a.cols * size, splits
    cdef bint few = a.rows < (FEW_FLOAT32_ROWS if size == 4 else FEW_ROWS) * device.processors
    if few and length >= TILES_WORTH_SPLITTING * DENSE_THREADS * TILE_BYTES:
        # Several waves of blocks, because those of the last rows may have less to do.
        splits = SPLIT_WAVES * device.processors // ceil_div(a.rows, 4)
        splits = min(splits, length // (DENSE_THREADS * TILE_BYTES))
        return Plan(True, 4, 1, DENSE_THREADS, splits)

    # One row at a time streams best, and spreads a small matrix widely, but costs more per row.
    cdef bint small = a.rows * length <= of_cache(device, SMALL_MATRIX)
    cdef int tile_rows = 1 if length > LONG_ROW or small and length >= LONG_ROW_IF_SMALL else 4
    cdef Index tiles = tiles_of(a, tile_rows, size)
    cdef int lanes = 1 << bits_to_hold(min(tiles, DENSE_THREADS))
    # A tile for each lane is best, unless too many lanes of a large job would then idle.
    if not small and lanes > WARP:
        while lanes > LEAST_WIDE_LANES and busy_percentage(tiles, lanes) < WIDE_LANES_BUSY:
            lanes //= 2
    elif not small and lanes > LEAST_NARROW_LANES and (
        busy_percentage(tiles, lanes) < NARROW_LANES_BUSY
    ):
        lanes //= 2
    return Plan(True, tile_rows, DENSE_THREADS // lanes, lanes, 1)


cdef Plan plan_by_columns(Device device, const View *a, Index size) noexcept:
    """If it can, one block for each processor, which then walks across all the columns."""
    cdef int processors = device.processors
    cdef Index height = max(LOWEST_BLOCK, <Index>1 << bits_to_hold(ceil_div(a.rows, processors)))
    cdef int lanes, groups, tile_rows = 1 if height <= WARP else 2
    if height > 2 * DENSE_THREADS:
        if a.cols <= FEW_COLUMNS:
            return Plan(True, 4, DENSE_THREADS, 1, 1)
        if a.cols >= MANY_COLUMNS and height > MOST_THREADS:  # for a shorter last wave
            return Plan(False, 2, DENSE_THREADS // 4, 4, 1)
        return Plan(False, 2, DENSE_THREADS, 2 if height == MOST_THREADS else 1, 1)

    cdef Index tiles = tiles_of(a, tile_rows, size)
    groups = min(height // tile_rows, a.rows)
    lanes = min(MOST_THREADS // groups, tiles)
    # Narrow blocks rely on their neighbours to use the rest of what they fetch, but drift apart.
    cdef Index run = height * size if 2 * a.rows >= height * processors else 0
    if run > LINE_BYTES or tiles < (2 if run == LINE_BYTES else 1) * TILES_WORTH_SPLITTING * lanes:
        return Plan(False, tile_rows, groups, lanes, 1)

    cdef Index bands = ceil_div(a.rows, 2 * DENSE_THREADS)
    groups = ceil_div(a.rows, 2 * bands)
    lanes = MOST_THREADS // groups
    return Plan(False, 2, groups, lanes, min(processors // bands, tiles_of(a, 2, size) // lanes))


cdef long long policy_for(Device device, const View *a, Index size, Plan plan) noexcept:
    cdef bint by_rows = is_row_like(a)
    cdef View stored = transposed(a[0]) if by_rows else a[0]
    cdef Index step = magnitude(stored.row_step) * size, length = stored.rows * step
    cdef Index total = a.rows * a.cols * size
    cdef Index gap = magnitude(stored.col_step) * size - length
    if step > SECTOR_BYTES or length < SHORT_LINE and gap > WIDEST_GAP:
        return 0
    if total <= of_cache(device, CACHED_MATRIX) and not by_rows:
        return 0
    # Faster memory gains nothing by wide loads down columns, unless they are a few lines long.
    if device.has_fast_memory and not by_rows and (a.rows <= 4 or length >= 8 * LINE_BYTES):
        return 0
    if by_rows and plan.lanes < min(tiles_of(a, plan.tile_rows, size), DENSE_THREADS // 2):
        return EVICT_NORMALLY  # what a load fetches must last until the next tile
    # A matrix that cannot stay in the cache should leave it to vectors that can.
    if total > of_cache(device, STREAMED_MATRIX) and (
        (a.rows + a.cols) * size < of_cache(device, CACHED_VECTORS + 30 * device.has_fast_memory)
    ):
        return EVICT_FIRST
    return EVICT_NORMALLY


cdef int launch_product(Queue queue, Kernel kernel, int dtype, Plan plan,
                        DenseProduct *task) except -1:
    """Fill in how the threads of a task move, and start it."""
    cdef Index size = item_size(dtype), cols = tile_cols(plan.tile_rows, size)
    task.row_gap = ceil_div(WARP, plan.lanes) if plan.by_rows else plan.groups
    task.col_gap, task.leap = plan.lanes, plan.lanes * cols * plan.splits
    task.lanes_shift = bits_to_hold(plan.lanes)
    task.reciprocal = ceil_div(1 << RECIPROCAL_BITS, task.row_gap)
    task.down = task.row_gap * task.a.row_step * size
    task.across = task.col_gap * task.a.col_step * size
    task.x_gap = task.col_gap * task.x.row_step * size
    task.y_gap = task.row_gap * task.y.row_step * size
    task.a_skip = (plan.splits - 1) * cols * task.across
    task.x_skip = (plan.splits - 1) * cols * task.x_gap
    return queue.launch(kernel, dtype, plan.tile_rows > 1, bands_of(&task.a, plan), plan.splits,
                        plan.groups * plan.lanes, task)


cdef int dense_product(Queue queue, const Product *job) except -1:
    cdef DenseProduct task
    cdef const View *a = &job.a.cells
    cdef Index size = item_size(job.dtype)
    cdef Device device = device_of(queue)
    cdef Plan plan = (plan_by_rows if is_row_like(a) else plan_by_columns)(device, a, size)
    cdef Kernel kernel = ROW_SUMS if plan.by_rows else COLUMN_SUMS
    task.a, task.x, task.y, task.alpha, task.beta = a[0], job.x, job.y, job.alpha, job.beta
    task.policy = policy_for(device, a, size, plan)
    if plan.splits == 1:
        return launch_product(queue, kernel, job.dtype, plan, &task)

    cdef Scratch scratch = queue.scratch(plan.splits * a.rows * size)
    cdef View partial = compact_view(scratch.data, a.rows, plan.splits, job.dtype)
    task.y, task.alpha, task.beta = partial, host_scalar(1), host_scalar(0)
    launch_product(queue, kernel, job.dtype, plan, &task)

    cdef int lanes = min(tiles_of(&partial, 1, size), DENSE_THREADS)
    task.a, task.y, task.alpha, task.beta = partial, job.y, job.alpha, job.beta
    plan = Plan(False, 1, min(a.rows, ceil_div(DENSE_THREADS, lanes)), lanes, 1)
    return launch_product(queue, ADD_SPLITS, job.dtype, plan, &task)


cdef inline bint is_packed(const View *v) noexcept:
    return (v.rows == 1 or v.row_step == 1) and (v.cols == 1 or v.col_step == v.rows)


cdef int dense_update(Queue queue, const Update *job) except -1:
    cdef DenseUpdate task
    cdef Index size = item_size(job.dtype), count, reach, pieces
    task.a, task.x, task.y, task.alpha = job.a.cells, job.x, job.y, job.alpha
    if is_row_like(&task.a):
        task.a, task.x, task.y = transposed(task.a), job.y, job.x
    cdef Index rows = task.a.rows, cols = task.a.cols, address = <Index>task.a.data
    cdef bint packed = is_packed(&task.a) and is_packed(&task.x) and is_packed(&task.y)
    cdef Index huge_column = of_cache(device_of(queue), HUGE_COLUMN)
    if rows * size < (huge_column if packed else LONG_COLUMN):
        task.period, task.reciprocal = rows, ULLONG_MAX // <unsigned long long>rows
        task.lead = address % LINE_BYTES // size if packed else 0
        task.rows_on, task.cols_on = DENSE_THREADS % rows, DENSE_THREADS // rows
        count = ceil_div(task.lead + rows * cols, DENSE_THREADS * UPDATE_BYTES // size)
        return queue.launch(UPDATE_CELLS, job.dtype, packed, count, 1, DENSE_THREADS, &task)

    count, reach = UPDATE_BYTES // size, rows
    if (address | task.a.col_step * size) % LINE_BYTES:
        reach += LINE_BYTES // size - 1
    pieces = ceil_div(reach, DENSE_THREADS * count)
    cdef int threads = ceil_div(reach, pieces * count * WARP) * WARP
    task.in_bands = rows * size >= huge_column
    if task.in_bands:
        pieces = ceil_div(pieces, BAND_PIECES) * BAND_PIECES
    task.period = cols if task.in_bands else pieces
    task.reciprocal = ULLONG_MAX // <unsigned long long>task.period
    task.down, task.x_gap = threads * task.a.row_step * size, threads * task.x.row_step * size
    return queue.launch(UPDATE_COLUMNS, job.dtype, 0, pieces * cols, 1, threads, &task)


cdef bint dense_product_wins(Device device, const Product *job) noexcept:
    """cuBLAS is up to 12% ahead across the columns of a squarish matrix of about the L2's size.

    With faster memory it is up to 6% ahead across those of a large one in double precision.
    """
    cdef const View *a = &job.a.cells
    cdef Index total = a.rows * a.cols * item_size(job.dtype)
    if is_row_like(a):
        return True
    if device.has_fast_memory and total >= of_cache(device, UNCACHED_MATRIX):
        return is_single(job.dtype) or not LOW_MATRIX <= a.rows <= 2 * a.cols
    if job.dtype == COMPLEX128 or min(a.rows, a.cols) < SQUARISH_PRODUCT:
        return True
    return not of_cache(device, SMALL_MATRIX) <= total < of_cache(device, UNCACHED_MATRIX)


cdef bint dense_update_wins(Device device, const Update *job) noexcept:
    """cuBLAS is up to 13% ahead on some squarish matrices that stay in the cache."""
    cdef const View *a = &job.a.cells
    cdef Index size = item_size(job.dtype)
    cdef bint is_cached = a.rows * a.cols < of_cache(device, CACHED_UPDATE)
    if size == 4 or min(a.rows, a.cols) < SQUARISH_UPDATE or not is_cached:
        return True
    return size == 8 and max(a.row_step, a.col_step) * size % LINE_BYTES != 0
