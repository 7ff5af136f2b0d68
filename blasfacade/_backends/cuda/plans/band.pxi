# Products with a band matrix, in time linear in the band's size.

cdef extern from "band.h" nogil:
    enum:
        BAND_THREADS, CELL_BYTES, VECTOR_BYTES, WINDOW_BYTES
        DIRECT_BAND_THREADS, MAX_IN_PLACE_BAND
        STORED_DIAGONAL, REAL_DIAGONAL, UNIT_DIAGONAL

    int WIDE_GROUPS(Index size)

    ctypedef struct BandSide:
        Index reach
        bint mirrored, conj

    ctypedef struct BandProduct:
        View cells, x, y
        Scalar alpha, beta
        Index rows, ku
        BandSide behind, ahead
        int diagonal
        bint walks_down
        int span, team, pitch
        const char *halos

    ctypedef struct BandSave:
        View x
        char *saved
        Index first, spacing, length, runs


cdef enum:
    # Spans are multiples of this, so that blocks do not share sectors of y.
    SPAN_UNIT = 8
    BANK_ROW_BYTES = 128
    # Up to this order and number of terms, a thread for each element of y finishes soonest.
    MAX_DIRECT_BAND_ORDER = 1 << 16
    MAX_DIRECT_REACH = 16
    # In place, cuBLAS's one launch beats our two on bands up to this order and reach.
    MAX_CUBLAS_ORDER = 511
    MAX_CUBLAS_ORDER_FLOAT32 = 699
    MAX_CUBLAS_REACH = 96
    # From about these widths on, a window is too much halo: along the diagonals, or down columns.
    NARROW_BY_ROWS = 15
    NARROW_BY_COLUMNS = 20
    NARROW_FLOAT32_BY_COLUMNS = 30
    # Longer blocks of a wide band repay their set-up, which matters until columns are this long.
    SHORT_COLUMN = 520

cdef Kernel NARROW = Kernel("band.cu", "band_narrow", [str(n) for n in range(1, 9)])
cdef Kernel DIRECT_BAND = Kernel("band_direct.cu", "band_direct")
cdef Kernel IN_PLACE = Kernel("band_direct.cu", "band_in_place", ["-1", "1"])
cdef Kernel WIDE = Kernel("band_wide.cu", "band_wide", ["false", "true"])
cdef Kernel SAVE = Kernel("band.cu", "band_save")


cdef void describe_band(const Product *job, BandProduct *task) noexcept:
    """State the job as two sides and a diagonal, less any diagonals outside the matrix."""
    cdef Index kl = min(job.a.kl, job.a.rows - 1), ku = min(job.a.ku, job.a.cols - 1)
    cdef bint conj = job.a.cells.conj
    task.cells, task.rows, task.ku, task.halos = job.a.cells, job.a.rows, ku, NULL
    task.cells.data += (job.a.ku - ku) * task.cells.row_step * item_size(job.dtype)
    task.cells.rows, task.cells.cols = kl + ku + 1, job.a.cols
    task.walks_down = magnitude(task.cells.row_step) < magnitude(task.cells.col_step)
    task.x, task.y, task.alpha, task.beta = job.x, job.y, job.alpha, job.beta
    task.diagonal = UNIT_DIAGONAL if job.a.unit_diagonal else STORED_DIAGONAL
    if job.a.structure == HERMITIAN:
        task.diagonal = REAL_DIAGONAL
        task.behind = BandSide(kl + ku, kl == 0, conj != (kl == 0))
        task.ahead = BandSide(kl + ku, ku == 0, conj != (ku == 0))
    elif job.a.transposed:
        task.behind, task.ahead = BandSide(ku, True, conj), BandSide(kl, True, conj)
    else:
        task.behind, task.ahead = BandSide(kl, False, conj), BandSide(ku, False, conj)


cdef bint fit_narrow(BandProduct *task, Index size) noexcept:
    """Choose the largest window that a block can hold. False if too much would be halo."""
    cdef Index width = task.cells.rows, halo = task.behind.reach + task.ahead.reach
    cdef Index widest = NARROW_BY_COLUMNS if task.walks_down else NARROW_BY_ROWS
    if width > (NARROW_FLOAT32_BY_COLUMNS if task.walks_down and size == 4 else widest):
        return False
    cdef Index loads = CELL_BYTES // size, banks = BANK_ROW_BYTES // size
    cdef Index room = WINDOW_BYTES // size // width - banks
    cdef Index longest = min(room, BAND_THREADS * VECTOR_BYTES // size)
    task.team = min(BAND_THREADS // width, longest // loads)
    cdef Index window = task.team * loads
    # This remainder spreads the diagonals that a warp stores at once over all the banks.
    task.pitch = window + ((ceil_div(banks, width) - window) & (banks - 1))
    task.span = (window - halo) // SPAN_UNIT * SPAN_UNIT
    return task.span >= halo


cdef Scratch save(Queue queue, int dtype, BandSave task):
    cdef Index count = task.runs * task.length
    cdef Scratch saved = queue.scratch(count * item_size(dtype))
    task.saved = saved.data
    queue.launch(SAVE, dtype, 0, ceil_div(count, BAND_THREADS), 1, BAND_THREADS, &task)
    return saved


cdef bint wants_long_blocks(Device device, const BandProduct *task, Index size) noexcept:
    cdef Index waves = task.y.rows // (WARP * WIDE_GROUPS(size) * 4 * device.processors)
    if task.cells.rows * size <= SHORT_COLUMN:
        return waves > 0
    return waves > 2 and not (task.walks_down and (task.behind.mirrored or task.ahead.mirrored))


cdef bint band_product_wins(const Product *job) noexcept:
    """On any GPU, since cuBLAS takes quadratic time."""
    cdef Index n = job.a.rows, reach = min(job.a.kl + job.a.ku, n - 1)
    return (
        job.a.structure != TRIANGULAR
        or not MAX_DIRECT_REACH < reach <= MAX_CUBLAS_REACH
        or n > (MAX_CUBLAS_ORDER_FLOAT32 if job.dtype == FLOAT32 else MAX_CUBLAS_ORDER)
    )


cdef int band_product(Queue queue, const Product *job) except -1:
    cdef BandProduct task
    cdef Scratch saved
    describe_band(job, &task)
    cdef bint in_place = job.a.structure == TRIANGULAR
    if max(task.behind.reach, task.ahead.reach) <= MAX_DIRECT_REACH:
        if in_place and job.y.rows <= MAX_IN_PLACE_BAND:
            return queue.launch(IN_PLACE, job.dtype, task.ahead.reach > 0, 1, 1, job.y.rows, &task)
        if not in_place and max(job.x.rows, job.y.rows) <= MAX_DIRECT_BAND_ORDER:
            return queue.launch(DIRECT_BAND, job.dtype, 0,
                                ceil_div(job.y.rows, DIRECT_BAND_THREADS), 1, DIRECT_BAND_THREADS,
                                &task)

    cdef Index size = item_size(job.dtype)
    cdef bint narrow = fit_narrow(&task, size)
    cdef bint is_long = wants_long_blocks(device_of(queue), &task, size)
    cdef Index outputs = task.span if narrow else WARP * (WIDE_GROUPS(size) if is_long else 1)
    cdef Index blocks = ceil_div(job.y.rows, outputs)
    cdef Index first, halo = task.behind.reach + task.ahead.reach

    # In place, a block must not read what another may have written.
    if in_place and blocks > 1 and halo > 0:
        if narrow:
            first = -halo if task.behind.reach else task.span
            saved = save(queue, job.dtype, BandSave(job.x, NULL, first, task.span, halo, blocks))
            task.halos = saved.data
        else:
            saved = save(queue, job.dtype, BandSave(job.x, NULL, 0, 0, job.x.rows, 1))
            task.x.data, task.x.row_step = saved.data, 1
    cdef int variant = (task.span - 1) // BAND_THREADS if narrow else is_long
    return queue.launch(NARROW if narrow else WIDE, job.dtype, variant, blocks, 1, BAND_THREADS,
                        &task)
