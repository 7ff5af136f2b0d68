# Products with, and rank 1 updates of, a general dense matrix.

cdef extern from "dense.h" nogil:
    enum:
        DENSE_THREADS, MOST_THREADS, RECIPROCAL_BITS, LINE_BYTES, TILE_BYTES, UPDATE_BYTES
        BAND_PIECES
    const long long EVICT_NORMALLY, EVICT_FIRST
    int TILE_COLS(int rows, Index a_size, Index x_size)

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
    # Unpaired 16-bit rows up to this length go eight to a tile, with 8 bytes or more for a lane.
    SHORT_ROW_OF_HALVES = 1 << 10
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
cdef Kernel ROW_SUMS = Kernel("dense_product.cu", "row_sums", ["1", "4", "8", "16"])
cdef Kernel COLUMN_SUMS = Kernel("dense_product.cu", "column_sums", ["1, true", "2, true"])
cdef Kernel ADD_SPLITS = Kernel("dense_product.cu", "column_sums", ["1, false"])
cdef Kernel UPDATE_CELLS = Kernel("dense_update.cu", "update_cells", ["false", "true"])
cdef Kernel UPDATE_COLUMNS = Kernel("dense_update.cu", "update_columns")


# A block is `groups` x `lanes` threads. The lanes of a group share `tile_rows` rows, and `splits`
# blocks share the same rows.
cdef struct Plan:
    bint by_rows
    int tile_rows, groups, lanes, splits


# The bytes in an element of each operand, or in a pair.
cdef struct Sizes:
    Index a, x, y


cdef inline Index of_cache(Device device, int percentage) noexcept:
    return device.cache_bytes * percentage // 100


cdef inline bint is_row_like(const View *a) noexcept:
    return a.rows == 1 or lies_by_rows(a)


cdef inline Index tiles_of(const View *a, int tile_rows, Sizes sizes) noexcept:
    return ceil_div(a.cols, TILE_COLS(tile_rows, sizes.a, sizes.x))


cdef inline Index bands_of(const View *a, Plan plan) noexcept:
    return ceil_div(a.rows, plan.groups * plan.tile_rows)


cdef inline Index busy_percentage(Index tiles, int lanes) noexcept:
    return 100 * tiles // (lanes * ceil_div(tiles, lanes))


cdef inline int rows_for(Index length) noexcept:
    """Of a tile: enough of that many bytes to fill it."""
    return 16 if length <= 4 else 8 if length <= 8 else 4


cdef Plan plan_by_rows(Device device, const View *a, Sizes sizes) noexcept:
    cdef Index length = a.cols * sizes.a, splits
    cdef int lanes
    cdef bint few = a.rows < (FEW_FLOAT32_ROWS if sizes.a <= 4 else FEW_ROWS) * device.processors
    if few and length >= TILES_WORTH_SPLITTING * DENSE_THREADS * TILE_BYTES:
        # Several waves of blocks, because those of the last rows may have less to do.
        splits = SPLIT_WAVES * device.processors // ceil_div(a.rows, 4)
        splits = min(splits, length // (DENSE_THREADS * TILE_BYTES))
        return Plan(True, 4, 1, DENSE_THREADS, splits)

    # One row at a time streams best, and spreads a small matrix widely, but costs more per row.
    cdef bint small = a.rows * length <= of_cache(device, SMALL_MATRIX)
    if sizes.a == 2 and not small and 4 < length <= SHORT_ROW_OF_HALVES:
        lanes = min(1 << bits_to_hold(length // 16 + 1), LEAST_WIDE_LANES)
        return Plan(True, 8, DENSE_THREADS // lanes, lanes, 1)
    cdef bint is_long = length > LONG_ROW or small and length >= LONG_ROW_IF_SMALL
    # If x takes more registers than a row does, several rows should share it.
    cdef int tile_rows = 1 if is_long and max(sizes.x, 4) <= sizes.a else rows_for(length)
    cdef Index tiles = tiles_of(a, tile_rows, sizes)
    lanes = 1 << bits_to_hold(min(tiles, DENSE_THREADS))
    # A tile for each lane is best, unless too many lanes of a large job would then idle.
    if not small and lanes > WARP:
        while lanes > LEAST_WIDE_LANES and busy_percentage(tiles, lanes) < WIDE_LANES_BUSY:
            lanes //= 2
    elif not small and lanes > LEAST_NARROW_LANES and (
        busy_percentage(tiles, lanes) < NARROW_LANES_BUSY
    ):
        lanes //= 2
    return Plan(True, tile_rows, DENSE_THREADS // lanes, lanes, 1)


cdef Plan plan_by_columns(Device device, const View *a, Sizes sizes) noexcept:
    """If it can, one block for each processor, which then walks across all the columns."""
    cdef int processors = device.processors
    cdef Index height = max(LOWEST_BLOCK, <Index>1 << bits_to_hold(ceil_div(a.rows, processors)))
    cdef int lanes, groups, tile_rows = 1 if height <= WARP and sizes.x <= sizes.a else 2
    if height > 2 * DENSE_THREADS:
        if a.cols <= FEW_COLUMNS:
            return Plan(True, rows_for(a.cols * sizes.a), DENSE_THREADS, 1, 1)
        if a.cols >= MANY_COLUMNS and height > MOST_THREADS:  # for a shorter last wave
            return Plan(False, 2, DENSE_THREADS // 4, 4, 1)
        return Plan(False, 2, DENSE_THREADS, 2 if height == MOST_THREADS else 1, 1)

    cdef Index tiles = tiles_of(a, tile_rows, sizes)
    groups = min(height // tile_rows, a.rows)
    lanes = min(MOST_THREADS // groups, tiles)
    # Narrow blocks rely on their neighbours to use the rest of what they fetch, but drift apart.
    cdef Index run = height * sizes.a if 2 * a.rows >= height * processors else 0
    cdef bint is_wide = run >= LINE_BYTES // 2 if a.dtype & PAIRED else run > LINE_BYTES
    if is_wide or tiles < (2 if run == LINE_BYTES else 1) * TILES_WORTH_SPLITTING * lanes:
        return Plan(False, tile_rows, groups, lanes, 1)

    cdef Index bands = ceil_div(a.rows, 2 * DENSE_THREADS)
    groups = ceil_div(a.rows, 2 * bands)
    lanes = MOST_THREADS // groups
    return Plan(False, 2, groups, lanes, min(processors // bands, tiles_of(a, 2, sizes) // lanes))


cdef long long policy_for(Device device, const View *a, Sizes sizes, Plan plan) noexcept:
    cdef Index size = sizes.a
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
    if by_rows and plan.lanes < min(tiles_of(a, plan.tile_rows, sizes), DENSE_THREADS // 2):
        return EVICT_NORMALLY  # what a load fetches must last until the next tile
    # A matrix that cannot stay in the cache should leave it to vectors that can.
    if total > of_cache(device, STREAMED_MATRIX) and (
        a.rows * sizes.y + a.cols * sizes.x
        < of_cache(device, CACHED_VECTORS + 30 * device.has_fast_memory)
    ):
        return EVICT_FIRST
    return EVICT_NORMALLY


cdef int launch_product(Queue queue, Kernel kernel, int dtype, Plan plan, Sizes sizes,
                        DenseProduct *task) except -1:
    """Fill in how the threads of a task move, and start it."""
    cdef Index cols = TILE_COLS(plan.tile_rows, sizes.a, sizes.x)
    task.row_gap = ceil_div(WARP, plan.lanes) if plan.by_rows else plan.groups
    task.col_gap, task.leap = plan.lanes, plan.lanes * cols * plan.splits
    task.lanes_shift = bits_to_hold(plan.lanes)
    task.reciprocal = ceil_div(1 << RECIPROCAL_BITS, task.row_gap)
    task.down = task.row_gap * task.a.row_step * sizes.a
    task.across = task.col_gap * task.a.col_step * sizes.a
    task.x_gap = task.col_gap * task.x.row_step * sizes.x
    task.y_gap = task.row_gap * task.y.row_step * sizes.y
    task.a_skip = (plan.splits - 1) * cols * task.across
    task.x_skip = (plan.splits - 1) * cols * task.x_gap
    cdef int variant = max(bits_to_hold(plan.tile_rows) - plan.by_rows, 0)
    return queue.launch(kernel, dtype, variant, bands_of(&task.a, plan), plan.splits,
                        plan.groups * plan.lanes, task)


cdef inline Index size_of_kind(int kind) noexcept:
    return item_size(kind & DTYPE_BITS) << (kind >= PAIRED)


cdef inline bint is_in_pairs(const View *v) noexcept:
    """One pair would leave half of each tile idle."""
    return v.rows > 2 and v.rows % 2 == 0 and is_in_packs(v, 0, 2) and (
        v.cols == 1 or v.col_step % 2 == 0
    )


cdef inline View in_pairs(View v) noexcept:
    return View(v.data, v.rows // 2, v.cols, 1, v.col_step // 2, False, v.dtype | PAIRED)


cdef int pair_rows(View *a, View *vector, int dtype) noexcept:
    """A 16-bit matrix then streams as one of float32 does. Returns the dtype for such pairs."""
    if not HALVES >> a.dtype & 1 or is_complex(dtype):
        return dtype
    if not is_in_pairs(a) or not is_in_pairs(vector):
        return dtype
    a[0], vector[0] = in_pairs(a[0]), in_pairs(vector[0])
    return COMPLEX64 if dtype == FLOAT32 else COMPLEX128


cdef int dense_product(Queue queue, const Product *job) except -1:
    cdef DenseProduct task
    cdef const View *a = &task.a
    cdef Device device = device_of(queue)
    task.a, task.x, task.y, task.alpha, task.beta = job.a.cells, job.x, job.y, job.alpha, job.beta
    cdef int dtype = job.dtype
    cdef View across = transposed(task.a)
    if is_row_like(a):
        pair_rows(&across, &task.x, dtype)
        task.a = transposed(across)
    else:
        dtype = pair_rows(&task.a, &task.y, dtype)
    cdef Sizes sizes = Sizes(
        size_of_kind(a.dtype), size_of_kind(task.x.dtype), size_of_kind(task.y.dtype)
    )
    cdef Plan plan = (plan_by_rows if is_row_like(a) else plan_by_columns)(device, a, sizes)
    cdef Kernel kernel = storing(ROW_SUMS if plan.by_rows else COLUMN_SUMS, dtype, a.dtype,
                                 task.x.dtype, task.y.dtype if plan.splits == 1 else dtype)
    task.policy = policy_for(device, a, sizes, plan)
    if plan.splits == 1:
        return launch_product(queue, kernel, dtype, plan, sizes, &task)

    sizes.y = item_size(dtype)
    cdef Scratch scratch = queue.scratch(plan.splits * a.rows * sizes.y)
    task.y = compact_view(scratch.data, a.rows, plan.splits, dtype)
    task.alpha, task.beta = host_scalar(1), host_scalar(0)
    launch_product(queue, kernel, dtype, plan, sizes, &task)

    dtype = job.dtype
    task.a = compact_view(scratch.data, job.y.rows, plan.splits, dtype)
    task.y, task.alpha, task.beta = job.y, job.alpha, job.beta
    sizes = Sizes(item_size(dtype), item_size(dtype), item_size(job.y.dtype))
    cdef int lanes = min(tiles_of(a, 1, sizes), DENSE_THREADS)
    plan = Plan(False, 1, min(a.rows, ceil_div(DENSE_THREADS, lanes)), lanes, 1)
    kernel = storing(ADD_SPLITS, dtype, dtype, dtype, job.y.dtype)
    return launch_product(queue, kernel, dtype, plan, sizes, &task)


cdef int multiply_by_columns(Queue queue, const Product *job) except -1:
    """Of x, or by the rows of A if those are fewer."""
    cdef Product whole = job[0], part
    cdef Index col
    if job.y.cols > job.y.rows:
        whole.a, whole.x = general_matrix(transposed(job.x)), transposed(job.a.cells)
        whole.y = transposed(job.y)
    part = whole
    for col in range(whole.y.cols):
        part.x = block_of(whole.x, 0, col, whole.x.rows, 1)
        part.y = block_of(whole.y, 0, col, whole.y.rows, 1)
        dense_product(queue, &part)
    return 0


cdef inline bint is_packed(const View *v) noexcept:
    return (v.rows == 1 or v.row_step == 1) and (v.cols == 1 or v.col_step == v.rows)


cdef int dense_update(Queue queue, const Update *job) except -1:
    cdef DenseUpdate task
    cdef Index count, reach, pieces
    task.a, task.x, task.y, task.alpha = job.a.cells, job.x, job.y, job.alpha
    if is_row_like(&task.a):
        task.a, task.x, task.y = transposed(task.a), job.y, job.x
    cdef int dtype = pair_rows(&task.a, &task.x, job.dtype)
    cdef Index size = size_of_kind(task.a.dtype)
    cdef Index rows = task.a.rows, cols = task.a.cols, address = <Index>task.a.data
    cdef bint packed = is_packed(&task.a) and is_packed(&task.x) and is_packed(&task.y)
    cdef Index huge_column = of_cache(device_of(queue), HUGE_COLUMN)
    cdef bint by_cells = rows * size < (huge_column if packed else LONG_COLUMN)
    kernel = storing(UPDATE_CELLS if by_cells else UPDATE_COLUMNS, dtype, task.a.dtype,
                     task.x.dtype, task.y.dtype)
    if by_cells:
        task.period, task.reciprocal = rows, ULLONG_MAX // <unsigned long long>rows
        task.lead = address % LINE_BYTES // size if packed else 0
        task.rows_on, task.cols_on = DENSE_THREADS % rows, DENSE_THREADS // rows
        count = ceil_div(task.lead + rows * cols, DENSE_THREADS * UPDATE_BYTES // size)
        return queue.launch(kernel, dtype, packed, count, 1, DENSE_THREADS, &task)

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
    task.down = threads * task.a.row_step * size
    task.x_gap = threads * task.x.row_step * size_of_kind(task.x.dtype)
    return queue.launch(kernel, dtype, 0, pieces * cols, 1, threads, &task)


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
