# Element-wise jobs, and copies between arrays of any layout.

cdef extern from "map_tiles.h" nogil:
    enum:
        TILE_THREAD_BITS, TILE_THREADS

    int TILE_ITEM_BITS(Index size)

    ctypedef struct Tiling:
        Index down, count
        int row_bits, col_bits, triangle


cdef extern from "map.h" nogil:
    enum:
        MAP_THREADS, MAP_THREAD_BYTES

    ctypedef struct MapTask:
        View z, a, b
        Scalar alpha, beta
        int op, head
        bint packed
        const void *device_param
        double param[5]

    ctypedef struct PlainMapTask:
        char *z
        char *x
        int n
        Scalar alpha

    ctypedef struct TiledMapTask:
        MapTask map
        Tiling tiling
        bint a_across, b_across, real_diagonal


cdef enum:
    # Up to this length the GPU has a thread for each element, which finishes soonest.
    MAX_SHORT = 1 << 17
    TRANSFER_THREADS = 256
    CACHE_LINE = 128
    WARP = 32

cdef list OPS = ["ANY_OP", "SCALE", "AXPY", "COMBINE"]
cdef Kernel PLAIN_MAP = Kernel("map.cu", "map_plain", ["SCALE", "AXPY"])
cdef Kernel SHORT_MAP = Kernel("map.cu", "map_short", OPS)
cdef Kernel LONG_MAP = Kernel("map.cu", "map_long", OPS)
cdef Kernel TILED_MAP = Kernel("map.cu", "map_tiles", OPS)
cdef Kernel ANY_COPY = Kernel("transfer.cu", "transfer", dtypes=(FLOAT32, FLOAT64))
cdef Kernel NARROW_COPY = Kernel("transfer.cu", "transfer", ["short"], dtypes=(FLOAT32,))


cdef inline int bits_to_hold(Index count) noexcept:
    cdef int bits = 0
    while <Index>1 << bits < count:
        bits += 1
    return bits


cdef Tiling plan_tiles(const View *shape, int dtype, int triangle, bint any_across) noexcept:
    """Tiles are tall, or square if they must be turned, unless the view is too thin for that."""
    cdef int bits = TILE_THREAD_BITS + TILE_ITEM_BITS(item_size(dtype))
    cdef int row_bits = (bits + 1) // 2 if any_across else <int>TILE_THREAD_BITS
    row_bits = min(max(row_bits, bits - bits_to_hold(shape.cols)), bits_to_hold(shape.rows))
    cdef Index down = ceil_div(shape.rows, 1 << row_bits)
    cdef Index count = down * ceil_div(shape.cols, 1 << (bits - row_bits))
    return Tiling(down, count, row_bits, bits - row_bits, triangle)


cdef inline bint is_in_packs(const View *view, size_t skipped, size_t width) noexcept:
    """Of `width` elements, a power of two, after so many."""
    return view.row_step == 1 and (
        (<size_t>view.data >> size_shift(view.dtype)) + skipped
    ) & (width - 1) == 0


cdef inline bint reads_x(const Map *job) noexcept:
    return not is_host(&job.alpha, 0) if job.op == COMBINE else job.op not in (SCALE, RESCALE)


cdef inline bint reads_y(const Map *job) noexcept:
    return not is_host(&job.beta, 0) if job.op == COMBINE else job.op == MULTIPLY


cdef inline void describe_map(const Map *job, MapTask *task) noexcept:
    """An input that is never read is given as z, so that it does not decide the route."""
    cdef int op = job.op
    task.op, task.z = op, job.z
    task.a = job.x if reads_x(job) else job.z
    task.b = job.y if reads_y(job) else job.z
    task.alpha = job.beta if op == RESCALE else job.alpha
    task.beta = job.beta
    if op == ROTM:
        task.device_param = job.device_param
        memcpy(task.param, &job.param[0], sizeof(task.param))


cdef inline int dtype_for(const Map *job) noexcept:
    return widened(job.z.dtype) if keeps_bits(job) else job.dtype


cdef inline Kernel kernel_for_map(Kernel kernel, const Map *job, const MapTask *task):
    if keeps_bits(job) and HALVES >> job.z.dtype & 1:
        return storing(kernel, FLOAT32, UINT16, UINT16)
    return storing(kernel, dtype_for(job), task.a.dtype, task.z.dtype)


cdef inline bint is_plain(const Map *job) noexcept:
    if job.z.dtype != job.dtype or job.x.dtype != job.dtype:
        return False
    return job.z.cols == 1 and job.z.rows <= MAX_SHORT and job.z.row_step == 1 and (
        job.op == SCALE or job.op == AXPY and job.x.row_step == 1 and not job.x.conj
    )


cdef int run_plain(Queue queue, const Map *job) except -1:
    cdef PlainMapTask task = PlainMapTask(job.z.data, job.x.data, job.z.rows, job.alpha)
    return queue.launch(PLAIN_MAP, job.dtype, job.op == AXPY, ceil_div(task.n, MAP_THREADS), 1,
                        MAP_THREADS, &task)


cdef int run_map(Queue queue, const Map *job) except -1:
    if is_plain(job):
        return run_plain(queue, job)
    cdef TiledMapTask tiled
    cdef MapTask *task = &tiled.map
    cdef Index n = job.z.rows
    cdef int variant = 1 if job.op == SCALE else 2 if job.op == AXPY else 3 * (job.op == COMBINE)
    cdef int triangle = job.triangle if job.op == RESCALE else <int>FULL
    tiled.real_diagonal = job.op == RESCALE and job.real_diagonal
    describe_map(job, task)

    cdef int dtype = dtype_for(job)
    if job.z.cols > 1 or triangle != FULL or tiled.real_diagonal:
        tiled.a_across = job.op != RESCALE and lies_across(&task.a)
        tiled.b_across = job.op != RESCALE and lies_across(&task.b)
        tiled.tiling = plan_tiles(&job.z, dtype, triangle, tiled.a_across or tiled.b_across)
        return queue.launch(kernel_for_map(TILED_MAP, job, task), dtype, variant,
                            tiled.tiling.count, 1, TILE_THREADS, &tiled)
    if n <= MAX_SHORT:
        return queue.launch(kernel_for_map(SHORT_MAP, job, task), dtype, variant,
                            ceil_div(n, MAP_THREADS), 1, MAP_THREADS, task)
    cdef Index size = max(item_size(task.a.dtype), item_size(task.z.dtype)), width = 16 // size
    cdef size_t head = -<size_t>job.z.data % CACHE_LINE if job.z.row_step == 1 else 0
    task.head = head = head >> size_shift(job.z.dtype)
    task.packed = (
        is_in_packs(&task.z, head, width) and is_in_packs(&task.a, head, width)
        and is_in_packs(&task.b, head, width)
    )
    cdef Index blocks = ceil_div((n - task.head) * size, MAP_THREADS * MAP_THREAD_BYTES)
    return queue.launch(kernel_for_map(LONG_MAP, job, task), dtype, variant, blocks, 1, MAP_THREADS,
                        task)


cdef int run_transfer(Queue queue, const Transfer *job) except -1:
    cdef Index count = 1
    cdef int axis
    for axis in range(job.ndim):
        count *= job.shape[axis]
    return queue.launch(NARROW_COPY if job.part_size == 2 else ANY_COPY,
                        FLOAT64 if job.part_size == 8 else FLOAT32, 0,
                        ceil_div(count, TRANSFER_THREADS), 1, TRANSFER_THREADS, job)
