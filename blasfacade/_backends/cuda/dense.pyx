"""Products with, and rank 1 updates of, a general dense matrix."""

from libc.limits cimport ULLONG_MAX

from blasfacade._backends.backend cimport Scratch
from blasfacade._backends.cuda.queue cimport Kernel, Queue
from blasfacade._backends.records cimport (
    COMPLEX128,
    Index,
    Product,
    Scalar,
    Update,
    View,
    ceil_div,
    host_scalar,
    item_size,
    magnitude,
    transposed,
)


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


# Sizes are in bytes. They were measured on an H100, whose L2 cache holds 50 MB.
cdef enum:
    WARP = 32
    MIB = 1 << 20
    # Adding up splits takes a second launch, which costs as much as walking this many tiles.
    TILES_WORTH_SPLITTING = 6
    # From here on, an update's blocks each stay within one column.
    LONG_COLUMN = 4096
    # From here on, x has left the cache by the time that the next column needs it.
    HUGE_COLUMN = 4 * MIB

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


cdef inline bint lies_by_rows(const View *a) noexcept:
    if a.rows == 1 or a.cols == 1:
        return a.rows == 1
    return magnitude(a.col_step) < magnitude(a.row_step)


cdef inline int shift_to_reach(Index count) noexcept:
    cdef int shift = 0
    while <Index>1 << shift < count:
        shift += 1
    return shift


cdef inline int tile_cols(int tile_rows, Index size) noexcept:
    return max(2, TILE_BYTES // (tile_rows * size))


cdef inline Index tiles_of(const View *a, int tile_rows, Index size) noexcept:
    return ceil_div(a.cols, tile_cols(tile_rows, size))


cdef inline Index bands_of(const View *a, Plan plan) noexcept:
    return ceil_div(a.rows, plan.groups * plan.tile_rows)


cdef Plan plan_by_rows(const View *a, Index size, int processors) noexcept:
    cdef Index length = a.cols * size, splits
    cdef bint few = a.rows < (5 if size == 4 else 2) * processors
    if few and length >= TILES_WORTH_SPLITTING * DENSE_THREADS * TILE_BYTES:
        # Several waves of blocks, because those of the last rows may have less to do.
        splits = min(32 * processors // ceil_div(a.rows, 4), length // (DENSE_THREADS * TILE_BYTES))
        return Plan(True, 4, 1, DENSE_THREADS, splits)

    # One row at a time streams best, and spreads a small matrix widely, but costs more per row.
    cdef bint small = a.rows * length <= 8 * MIB
    cdef int tile_rows = 1 if length > 12 << 10 or small and length >= 1024 else 4
    cdef Index tiles = tiles_of(a, tile_rows, size)
    cdef int lanes = 1 << shift_to_reach(min(tiles, DENSE_THREADS))
    # A tile for each lane is best, unless too many lanes of a large job would then idle.
    if not small and lanes > WARP:
        while lanes > 16 and tiles < 0.75 * lanes * ceil_div(tiles, lanes):
            lanes //= 2
    elif not small and lanes > 8 and tiles < 0.58 * lanes:
        lanes //= 2
    return Plan(True, tile_rows, DENSE_THREADS // lanes, lanes, 1)


cdef Plan plan_by_columns(const View *a, Index size, int processors) noexcept:
    """If it can, one block for each processor, which then walks across all the columns."""
    cdef Index height = max(8, <Index>1 << shift_to_reach(ceil_div(a.rows, processors)))
    cdef int lanes, groups, tile_rows = 1 if height <= WARP else 2
    if height > 2 * DENSE_THREADS:
        if a.cols <= 16:
            return Plan(True, 4, DENSE_THREADS, 1, 1)
        if a.cols >= 64 and height > MOST_THREADS:  # lower blocks leave a shorter last wave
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


cdef long long policy_for(const View *a, Index size, Plan plan) noexcept:
    cdef bint by_rows = lies_by_rows(a)
    cdef View stored = transposed(a[0]) if by_rows else a[0]
    cdef Index step = magnitude(stored.row_step) * size, length = stored.rows * step
    cdef Index total = a.rows * a.cols * size
    if step > 32 or length < 2048 and magnitude(stored.col_step) * size > length + 64:
        return 0  # wide loads would fetch its gaps
    if total <= 16 * MIB and not by_rows:
        return 0
    if by_rows and plan.lanes < min(tiles_of(a, plan.tile_rows, size), DENSE_THREADS // 2):
        return EVICT_NORMALLY  # what a load fetches must last until the next tile
    # A matrix that cannot stay in the cache should leave it to vectors that can.
    if total > 128 * MIB and (a.rows + a.cols) * size < 20 * MIB:
        return EVICT_FIRST
    return EVICT_NORMALLY


cdef int launch_product(Queue queue, Kernel kernel, int dtype, Plan plan,
                        DenseProduct *task) except -1:
    """Fill in how the threads of a task move, and start it."""
    cdef Index size = item_size(dtype), cols = tile_cols(plan.tile_rows, size)
    task.row_gap = ceil_div(WARP, plan.lanes) if plan.by_rows else plan.groups
    task.col_gap, task.leap = plan.lanes, plan.lanes * cols * plan.splits
    task.lanes_shift = shift_to_reach(plan.lanes)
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
    cdef Plan plan
    if lies_by_rows(a):
        plan = plan_by_rows(a, size, queue.device.processors)
    else:
        plan = plan_by_columns(a, size, queue.device.processors)
    cdef Kernel kernel = ROW_SUMS if plan.by_rows else COLUMN_SUMS
    task.a, task.x, task.y, task.alpha, task.beta = a[0], job.x, job.y, job.alpha, job.beta
    task.policy = policy_for(a, size, plan)
    if plan.splits == 1:
        return launch_product(queue, kernel, job.dtype, plan, &task)

    cdef Scratch scratch = queue.scratch(plan.splits * a.rows * size)
    cdef View partial = View(scratch.data, a.rows, plan.splits, 1, a.rows, False)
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
    if lies_by_rows(&task.a):
        task.a, task.x, task.y = transposed(task.a), job.y, job.x
    cdef Index rows = task.a.rows, cols = task.a.cols, address = <Index>task.a.data
    cdef bint packed = is_packed(&task.a) and is_packed(&task.x) and is_packed(&task.y)

    if rows * size < (HUGE_COLUMN if packed else LONG_COLUMN):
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
    task.in_bands = rows * size >= HUGE_COLUMN
    if task.in_bands:
        pieces = ceil_div(pieces, BAND_PIECES) * BAND_PIECES
    task.period = cols if task.in_bands else pieces
    task.reciprocal = ULLONG_MAX // <unsigned long long>task.period
    task.down, task.x_gap = threads * task.a.row_step * size, threads * task.x.row_step * size
    return queue.launch(UPDATE_COLUMNS, job.dtype, 0, pieces * cols, 1, threads, &task)


cdef bint product_wins(Queue queue, const Product *job) noexcept:
    """cuBLAS is up to 12% ahead across the columns of a squarish matrix of about the L2's size."""
    cdef const View *a = &job.a.cells
    if job.dtype == COMPLEX128 or lies_by_rows(a) or min(a.rows, a.cols) < 1024:
        return True
    return not 8 * MIB <= a.rows * a.cols * item_size(job.dtype) < 96 * MIB


cdef bint update_wins(Queue queue, const Update *job) noexcept:
    """cuBLAS is up to 13% ahead on some squarish matrices that stay in the cache."""
    cdef const View *a = &job.a.cells
    cdef Index size = item_size(job.dtype)
    if size == 4 or min(a.rows, a.cols) < 512 or a.rows * a.cols >= 3 << 19:
        return True
    return size == 8 and max(a.row_step, a.col_step) * size % LINE_BYTES != 0
