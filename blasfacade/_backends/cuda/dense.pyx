"""Products with, and rank 1 updates of, a general dense matrix."""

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
        DENSE_THREADS, RECIPROCAL_BITS

    ctypedef struct Rectangle:
        int fast, slow, reciprocal

    ctypedef struct Gaps:
        int rows, cols
        Index down, across, x, y

    ctypedef struct DenseProduct:
        View a, x, y
        Scalar alpha, beta
        Rectangle threads
        Gaps gaps
        bint along
        int col_threads, lanes_shift, pitch

    ctypedef struct DenseFinish:
        View partial, y
        Scalar alpha, beta
        int rows_shift

    ctypedef struct DenseUpdate:
        View a, x, y
        Scalar alpha
        Rectangle threads
        Gaps gaps
        unsigned minor_blocks
        bint columns_first
        int phases_shift, align_mask


cdef Kernel PRODUCT = Kernel("dense_product.cu", "dense_product", ["4, 2, 1, 1, 256, 4"])
cdef Kernel FINISH = Kernel("dense_product.cu", "dense_finish")
cdef Kernel UPDATE = Kernel("dense_update.cu", "dense_update", ["2, 2, 1, 4"])


cdef inline bint lies_by_rows(const View *a) noexcept:
    if a.rows == 1 or a.cols == 1:
        return a.rows == 1
    return magnitude(a.col_step) < magnitude(a.row_step)


cdef inline Rectangle rectangle(Index length, Index lines) noexcept:
    cdef int fast = ceil_div(length, ceil_div(length, DENSE_THREADS))
    cdef int slow = min(DENSE_THREADS // fast, lines)
    return Rectangle(fast, slow, ceil_div(1 << RECIPROCAL_BITS, fast))


cdef inline int block_size(Rectangle threads) noexcept:
    return (threads.fast * threads.slow + 31) & -32


cdef int dense_product(Queue queue, const Product *job) except -1:
    cdef DenseProduct task
    cdef DenseFinish finish
    cdef Scratch partial
    cdef View a = job.a.cells
    cdef Index size = item_size(job.dtype)
    task.a, task.x, task.y, task.alpha, task.beta = a, job.x, job.y, job.alpha, job.beta
    task.along = lies_by_rows(&a)
    if task.along:
        task.threads = rectangle(ceil_div(a.cols, 2), ceil_div(a.rows, 4))
    else:
        task.threads = rectangle(ceil_div(a.rows, 4), ceil_div(a.cols, 2))
    cdef int threads = block_size(task.threads)
    task.col_threads = task.threads.fast if task.along else task.threads.slow
    task.gaps.rows = task.threads.slow if task.along else task.threads.fast
    cdef int height = 4 * task.gaps.rows
    cdef Index bands = ceil_div(a.rows, height)
    cdef Index splits = max(
        1, min(4 * queue.device.processors // bands, a.cols // (64 * task.col_threads))
    )
    task.gaps.cols = task.col_threads * splits
    task.lanes_shift = 0
    while 2 << task.lanes_shift <= min(32, task.col_threads, threads // height):
        task.lanes_shift += 1
    task.pitch = (ceil_div(task.col_threads, 1 << task.lanes_shift) | 1) << task.lanes_shift
    if task.pitch * height > DENSE_THREADS * 5:
        task.pitch = task.col_threads
    if splits > 1:
        partial = queue.scratch(splits * a.rows * size)
        task.y = View(partial.data, a.rows, splits, 1, a.rows, False)
        task.alpha, task.beta = host_scalar(1), host_scalar(0)
    task.gaps.down = task.gaps.rows * a.row_step * size
    task.gaps.across = task.gaps.cols * a.col_step * size
    task.gaps.x = task.gaps.cols * job.x.row_step * size
    task.gaps.y = (threads >> task.lanes_shift) * task.y.row_step * size
    queue.launch(PRODUCT, job.dtype, 0, bands, splits, threads, &task)
    if splits > 1:
        finish = DenseFinish(task.y, job.y, job.alpha, job.beta, 8)
        while finish.rows_shift and (8 * DENSE_THREADS >> finish.rows_shift) < splits:
            finish.rows_shift -= 1
        queue.launch(FINISH, job.dtype, 0, ceil_div(a.rows, 1 << finish.rows_shift), 1,
                     DENSE_THREADS, &finish)
    return 0


cdef int dense_update(Queue queue, const Update *job) except -1:
    cdef DenseUpdate task
    cdef Index size = item_size(job.dtype)
    task.a, task.x, task.y, task.alpha = job.a.cells, job.x, job.y, job.alpha
    if lies_by_rows(&task.a):
        task.a, task.x, task.y = transposed(task.a), job.y, job.x
    task.threads = rectangle(ceil_div(task.a.rows, 2), ceil_div(task.a.cols, 2))
    cdef int rows = task.threads.fast, cols = task.threads.slow
    task.gaps = Gaps(rows, cols, rows * task.a.row_step * size, cols * task.a.col_step * size,
                     rows * task.x.row_step * size, cols * task.y.row_step * size)
    task.columns_first, task.phases_shift, task.align_mask = False, 0, 0
    task.minor_blocks = ceil_div(task.a.rows, 2 * rows)
    return queue.launch(UPDATE, job.dtype, 0, task.minor_blocks * ceil_div(task.a.cols, 2 * cols),
                        1, block_size(task.threads), &task)


cdef bint product_wins(Queue queue, const Product *job) noexcept:
    return True


cdef bint update_wins(Queue queue, const Update *job) noexcept:
    return True
