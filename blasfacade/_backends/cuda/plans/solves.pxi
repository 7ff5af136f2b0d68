# One triangular system: large and in any storage, or small with many right sides.

cdef extern from "solve.h" nogil:
    enum:
        STRIP, STRIP_THREADS, SCAN_THREADS, SWEEP_THREADS

    int STRIP_VECTORS(Index size)
    Index STRIP_ROOM(int vectors)
    int SWEPT_COLUMNS(int order, Index size)
    int RUNS(int order)

    ctypedef struct Lower:
        View cells
        Index reach, row_bend, col_bend
        bint unit_diagonal

    ctypedef struct StripSolve:
        Lower a
        View b, x
        Scalar alpha
        unsigned long long *tickets
        char *mailbox
        const int *is_done
        int groups
        bint by_rows

    ctypedef struct Emptying:
        int *words
        Index count
        const int *is_done

    ctypedef struct Sweep:
        Lower a
        View x
        Walk walk
        Scalar alpha
        bint solve

    ctypedef struct Scan:
        View band
        Walk walk
        View x, saved
        char *maps
        char *states
        char *lower_maps
        char *lower_states
        int *is_right
        Index count
        int reach
        bint unit_diagonal
        int run, pitch


cdef enum:
    # Up to so many strips, one block finishes before a mailbox could be cleared.
    LONE_STRIPS = 2
    STRIPS_PREPARING = 6
    MAX_SCAN_REACH = 8
    MIN_SCAN_ORDER = 1024
    SCAN_BYTES = 24 << 10  # of the band and the right side, in a block
    MIN_RUN = 7
    MAX_SCAN_LEVELS = 12
    HEADER_BYTES = 256  # for a counter or a flag, so that what follows it is aligned

cdef Kernel SOLVE_STRIPS = Kernel("solve.cu", "solve_strips", ["false", "true"])
cdef Kernel EMPTY_MAILBOX = Kernel("solve.cu", "empty_mailbox", dtypes=[FLOAT32])
cdef Kernel SWEEP_COLUMNS = Kernel("sweep.cu", "sweep_columns", [
    f"{order}, {staged}" for order in (4, 8, 16, 32) for staged in ("false", "true")
])
cdef Kernel SCAN_UP = Kernel("scan.cu", "scan_up", ["1", "2", "4", "8"])
cdef Kernel SCAN_DOWN = Kernel("scan.cu", "scan_down", ["1", "2", "4", "8"])


cdef Lower as_lower(const Matrix *a, View *x) noexcept:
    """An upper triangle is reversed, and so is x."""
    cdef Index n = a.rows, step = a.cells.row_step, size = item_size(a.cells.dtype)
    cdef Lower lower = Lower(a.cells, n - 1, 0, 0, a.unit_diagonal)
    cdef View *cells = &lower.cells
    cells.rows = cells.cols = n
    if a.storage == BAND:
        lower.reach = min(a.kl + a.ku, n - 1)
        cells.data, cells.col_step = cells.data + a.ku * step * size, cells.col_step - step
    elif a.storage == PACKED:
        cells.col_step = step if a.triangle == UPPER else (n - 1) * step
        lower.col_bend = step if a.triangle == UPPER else -step
    if (a.triangle == UPPER) != a.transposed:
        cells.data += (n - 1) * (cells.row_step + cells.col_step) * size
        cells.data += (n - 1) * (n - 2) // 2 * lower.col_bend * size
        cells.row_step = -cells.row_step
        cells.col_step = -cells.col_step - (n - 2) * lower.col_bend
        reverse_rows(x)
    if a.transposed:
        lower.cells, lower.row_bend, lower.col_bend = transposed(lower.cells), lower.col_bend, 0
    return lower


cdef int sweep_columns(Queue queue, const Product *job) except -1:
    """It multiplies as well as solves."""
    cdef Sweep task
    cdef Index n = job.a.rows, size = item_size(job.dtype)
    cdef int bucket = max(bits_to_hold(n) - 2, 0), order = 4 << bucket
    cdef int cols = SWEPT_COLUMNS(order, size) * SWEEP_THREADS
    cdef bint staged = n > 1 and not lies_by_rows(&job.y)
    task.x, task.alpha, task.solve = job.y, job.alpha, job.solve
    task.a = as_lower(&job.a, &task.x)
    task.walk = walk_of(transposed(task.x), cols, n, n | 1, 1, SWEEP_THREADS)
    cdef Index room = order * (order + 1) + staged * cols * (n | 1)
    return queue.launch(SWEEP_COLUMNS, job.dtype, 2 * bucket + staged, ceil_div(job.y.cols, cols),
                        1, SWEEP_THREADS, &task, room * size)


cdef int set_all_bits(Queue queue, char *data, Index size, const int *is_done) except -1:
    cdef Emptying task = Emptying(<int *>data, size // sizeof(int), is_done)
    cdef Index blocks = min(ceil_div(task.count, FLAT_THREADS), device_of(queue).processors)
    return queue.launch(EMPTY_MAILBOX, FLOAT32, 0, blocks, 1, FLAT_THREADS, &task)


cdef int solve_by_strips(Queue queue, StripSolve *task) except -1:
    cdef int dtype = task.x.dtype, vectors = 1
    cdef Index size = item_size(dtype), strips = ceil_div(task.x.rows, STRIP)
    cdef Index scratch_bytes = HEADER_BYTES + task.x.rows * task.x.cols * size
    cdef Scratch scratch
    if task.x.cols > 1:
        vectors = STRIP_VECTORS(size)
    task.groups = ceil_div(task.x.cols, vectors)
    task.by_rows = task.a.row_bend or not task.a.col_bend and lies_by_rows(&task.a.cells)
    cdef Index blocks = task.groups
    if strips > LONE_STRIPS:
        scratch = queue.scratch(scratch_bytes)
        set_all_bits(queue, scratch.data, scratch_bytes, task.is_done)
        task.tickets, task.mailbox = <unsigned long long *>scratch.data, scratch.data + HEADER_BYTES
        # In a band, only the strips near the one whose turn it is have anything to do.
        blocks *= min(strips, task.a.reach // STRIP + STRIPS_PREPARING)
        blocks = min(blocks, device_of(queue).processors)
    return queue.launch(SOLVE_STRIPS, dtype, vectors > 1, blocks, 1, STRIP_THREADS, task,
                        STRIP_ROOM(vectors) * size)


cdef inline bint is_scanned(const Matrix *a) noexcept:
    return a.storage == BAND and a.kl + a.ku <= MAX_SCAN_REACH and a.rows >= MIN_SCAN_ORDER


cdef int solve_triangle(Queue queue, const Product *job) except -1:
    cdef View x = job.y
    cdef Lower a = as_lower(&job.a, &x)
    cdef StripSolve task = StripSolve(a, x, x, job.alpha, NULL, NULL, NULL, 0, False)
    return scan_band(queue, &task) if is_scanned(&job.a) else solve_by_strips(queue, &task)


cdef int scan_band(Queue queue, StripSolve *task) except -1:
    """Up and down the levels of a scan, and then by strips if that has failed."""
    cdef Scan levels[MAX_SCAN_LEVELS]
    cdef Index blocks[MAX_SCAN_LEVELS]
    cdef int dtype = task.x.dtype, reach = task.a.reach, variant = bits_to_hold(reach)
    cdef int order = 1 << variant, runs = RUNS(order), threads = runs * (order + 1), top = 0, k
    cdef Index n = task.x.rows, size = item_size(dtype)
    cdef Index state_bytes = 2 * size * order, maps_bytes = threads * state_bytes
    cdef Index run = min(SCAN_BYTES // (runs * (reach + 2) * size),
                         n // (runs * device_of(queue).processors))
    cdef Scan scan
    memset(&scan, 0, sizeof(scan))
    scan.x, scan.count, scan.reach, scan.unit_diagonal = task.x, n, reach, task.a.unit_diagonal
    scan.run = max(run - 1, <Index>MIN_RUN, order) | 1
    scan.pitch = spread_pitch(runs * scan.run + order, reach + 1, size)
    cdef View *band = &scan.band
    band[0] = task.a.cells
    band.row_step, band.col_step = band.row_step + band.col_step, -band.col_step
    scan.walk = walk_of(scan.band, runs * scan.run, reach + 1, 1, scan.pitch, threads)

    blocks[0] = ceil_div(n, runs * scan.run)
    cdef Index all_blocks = blocks[0], saved_bytes = ceil_div(n * size, HEADER_BYTES) * HEADER_BYTES
    while blocks[top] > 1:
        top += 1
        blocks[top] = ceil_div(blocks[top - 1], runs)
        all_blocks += blocks[top]
    cdef Scratch scratch = queue.scratch(
        HEADER_BYTES + saved_bytes + all_blocks * (maps_bytes + 2 * state_bytes)
    )
    set_all_bits(queue, scratch.data, sizeof(int), NULL)
    scan.is_right = <int *>scratch.data
    scan.saved = compact_view(scratch.data + HEADER_BYTES, n, 1, dtype)
    cdef char *free = scan.saved.data + saved_bytes
    cdef Index rows_room = (reach + 2) * scan.pitch * size
    for k in range(top + 1):
        scan.maps, scan.states = free, free + blocks[k] * maps_bytes if k < top else NULL
        free += blocks[k] * (maps_bytes + 2 * state_bytes)
        levels[k] = scan
        queue.launch(SCAN_UP, dtype, variant, blocks[k], 1, threads, &scan,
                     maps_bytes + (0 if k else rows_room))
        scan.lower_maps, scan.lower_states = scan.maps, scan.states
        scan.count, scan.run = blocks[k], 1
    levels[0].walk = walk_of(band[0], runs * levels[0].run, reach + 1, 1, scan.pitch, SCAN_THREADS)
    for k in reversed(range(top + 1)):
        queue.launch(SCAN_DOWN, dtype, variant, blocks[k], 1, SCAN_THREADS, &levels[k],
                     (runs + 1) * state_bytes + (0 if k else rows_room))
    task.b, task.is_done = scan.saved, scan.is_right
    task.b.conj = band.conj
    return solve_by_strips(queue, task)
