"""Products with, and rank 1 updates of, a general dense matrix."""

from libc.limits cimport ULLONG_MAX

from blasfacade._backends.backend cimport Scratch
from blasfacade._backends.cuda.queue cimport Kernel, Queue
from blasfacade._backends.records cimport (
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
        DENSE_THREADS, MOST_THREADS, RECIPROCAL_BITS
        TILE_BYTES, PACK_BYTES, PIECE_BYTES, LINE_BYTES

    ctypedef struct DenseProduct:
        View a, x, y
        Scalar alpha, beta
        int row_gap, col_gap, leap, lanes_shift, reciprocal
        Index down, across, x_gap, y_gap, a_skip, x_skip

    ctypedef struct DenseUpdate:
        View a, x, y
        Scalar alpha
        Index period, down, x_gap
        unsigned long long reciprocal
        int columns_first, lead, rows_on, cols_on


cdef enum:
    WARP = 32
    BLOCKS_PER_PROCESSOR = 4
    # Adding up the splits takes a second launch, which costs as much as this many tiles in a row.
    TILES_WORTH_SPLITTING = 8
    # A vector of this size stays in the cache while the matrix streams through.
    CACHED_BYTES = 4 << 20
    LONG_BYTES = 4096

# The variants of the first two are the rows of a thread's tile.
cdef Kernel ROW_SUMS = Kernel("dense_product.cu", "row_sums", ["1", "4"])
cdef Kernel COLUMN_SUMS = Kernel("dense_product.cu", "column_sums", ["1, true", "2, true"])
cdef Kernel ADD_SPLITS = Kernel("dense_product.cu", "column_sums", ["1, false"])
cdef Kernel UPDATE_CELLS = Kernel("dense_update.cu", "update_cells", ["false", "true"])
cdef Kernel UPDATE_COLUMNS = Kernel("dense_update.cu", "update_columns")


# A block is `groups` x `lanes` threads, and the lanes of a group share `tile_rows` rows.
cdef struct Plan:
    bint by_rows
    int tile_rows, groups, lanes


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
    return TILE_BYTES // (tile_rows * size)


cdef inline Plan row_plan(const View *a, Index size) noexcept:
    cdef int tile_rows = 1 if a.cols * size >= LONG_BYTES else 4
    cdef Index tiles = ceil_div(a.cols, tile_cols(tile_rows, size))
    cdef int lanes = 1 << shift_to_reach(min(tiles, DENSE_THREADS))
    return Plan(True, tile_rows, DENSE_THREADS // lanes, lanes)


cdef inline Plan column_plan(const View *a, Index size, int processors) noexcept:
    if a.rows >= 2048 * processors or a.cols <= 16:
        return Plan(True, 4, DENSE_THREADS, 1)
    cdef int tile_rows = 2, threads = DENSE_THREADS, groups
    if 16 * a.rows < a.cols:
        groups = ceil_div(a.rows, 2 * ceil_div(a.rows, 64))
    elif a.rows > 32 * processors:
        groups = 32
        if a.rows <= 128 * processors:
            threads = 512
    else:
        tile_rows, threads = 1, MOST_THREADS if a.cols * size > 8192 else 512
        groups = max(4, 1 << shift_to_reach(ceil_div(a.rows, processors)))
    cdef int lanes = min(threads // groups, ceil_div(a.cols, tile_cols(tile_rows, size)))
    return Plan(False, tile_rows, groups, lanes)


cdef int launch_product(Queue queue, Kernel kernel, int dtype, Plan plan, Index splits,
                        DenseProduct *task) except -1:
    """Fill in the rest of a task whose operands are set, and start it."""
    cdef Index size = item_size(dtype)
    cdef int cols = tile_cols(plan.tile_rows, size)
    task.row_gap = ceil_div(WARP, plan.lanes) if plan.by_rows else plan.groups
    task.col_gap, task.leap = plan.lanes, plan.lanes * cols * splits
    task.lanes_shift = shift_to_reach(plan.lanes)
    task.reciprocal = ceil_div(1 << RECIPROCAL_BITS, task.row_gap)
    task.down = task.row_gap * task.a.row_step * size
    task.across = task.col_gap * task.a.col_step * size
    task.x_gap = task.col_gap * task.x.row_step * size
    task.y_gap = task.row_gap * task.y.row_step * size
    task.a_skip, task.x_skip = (splits - 1) * cols * task.across, (splits - 1) * cols * task.x_gap
    return queue.launch(kernel, dtype, plan.tile_rows > 1, bands_of(&task.a, plan), splits,
                        plan.groups * plan.lanes, task)


cdef inline Index bands_of(const View *a, Plan plan) noexcept:
    return ceil_div(a.rows, plan.groups * plan.tile_rows)


cdef int dense_product(Queue queue, const Product *job) except -1:
    cdef DenseProduct task
    cdef const View *a = &job.a.cells
    cdef Index size = item_size(job.dtype), processors = queue.device.processors
    cdef Plan plan = row_plan(a, size) if lies_by_rows(a) else column_plan(a, size, processors)
    cdef Kernel kernel = ROW_SUMS if plan.by_rows else COLUMN_SUMS
    cdef Index tiles = ceil_div(a.cols, plan.lanes * tile_cols(plan.tile_rows, size))
    cdef Index room = processors * MOST_THREADS // max(plan.groups * plan.lanes, DENSE_THREADS)
    cdef Index splits = min(room // bands_of(a, plan), tiles)
    task.a, task.x, task.y, task.alpha, task.beta = a[0], job.x, job.y, job.alpha, job.beta
    if splits < 3 or tiles < TILES_WORTH_SPLITTING:
        return launch_product(queue, kernel, job.dtype, plan, 1, &task)

    cdef Scratch scratch = queue.scratch(splits * a.rows * size)
    cdef View partial = View(scratch.data, a.rows, splits, 1, a.rows, False)
    task.y, task.alpha, task.beta = partial, host_scalar(1), host_scalar(0)
    launch_product(queue, kernel, job.dtype, plan, splits, &task)
    task.a, task.y, task.alpha, task.beta = partial, job.y, job.alpha, job.beta
    cdef int lanes = ceil_div(splits, tile_cols(1, size))
    plan = Plan(False, 1, min(a.rows, ceil_div(DENSE_THREADS, lanes)), lanes)
    return launch_product(queue, ADD_SPLITS, job.dtype, plan, 1, &task)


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

    if rows * size < (CACHED_BYTES if packed else LONG_BYTES):
        task.period, task.reciprocal = rows, ULLONG_MAX // <unsigned long long>rows
        task.lead = address % LINE_BYTES // size if packed else 0
        task.rows_on, task.cols_on = DENSE_THREADS % rows, DENSE_THREADS // rows
        count = ceil_div(task.lead + rows * cols, DENSE_THREADS * PACK_BYTES // size)
        return queue.launch(UPDATE_CELLS, job.dtype, packed, count, 1, DENSE_THREADS, &task)

    count, reach = PIECE_BYTES // size, rows
    if (address | task.a.col_step * size) % LINE_BYTES:
        reach += LINE_BYTES // size - 1
    pieces = ceil_div(reach, DENSE_THREADS * count)
    cdef int threads = ceil_div(reach, pieces * count * WARP) * WARP
    task.columns_first = rows * size >= CACHED_BYTES
    task.period = cols if task.columns_first else pieces
    task.reciprocal = ULLONG_MAX // <unsigned long long>task.period
    task.down, task.x_gap = threads * task.a.row_step * size, threads * task.x.row_step * size
    return queue.launch(UPDATE_COLUMNS, job.dtype, 0, pieces * cols, 1, threads, &task)


cdef bint product_wins(Queue queue, const Product *job) noexcept:
    return True


cdef bint update_wins(Queue queue, const Update *job) noexcept:
    return True
