# Batches of products, updates and small systems, each as one launch.

cdef extern from "items.h" nogil:
    ctypedef struct ProductsTask:
        Groups groups
        Piece pieces[VIEW_ROLES]
        Scalar alpha, beta
        Index length
        int rows, cols, depth, terms
        unsigned tiles_across, tiles

    ctypedef struct TrianglesTask:
        Groups groups
        Piece pieces[2]
        Scalar alpha
        int cols
        bint is_upper, solve
        unsigned tiles

    ctypedef struct SystemsTask:
        Groups groups
        Piece pieces[VIEW_ROLES]
        System job
        int cols


cdef enum:
    MAX_TILE = 4  # of one thread
    MAX_WINDOW = 32  # each side of it; a matrix that meets a vector has as many cells, in any shape

# Sizes are not compiled in, so no run of shapes needs more instances than these.
cdef list ORDERS = ["4", "8", "16", "32"]
cdef Kernel MULTIPLY_ITEMS = Kernel("item_products.cu", "multiply_items", ["1", "2", "3", "4"])
cdef Kernel SWEEP_ITEMS = Kernel("item_triangles.cu", "sweep_items", ORDERS)
cdef Kernel MULTIPLY_BANDS = Kernel("item_triangles.cu", "multiply_bands")
cdef Kernel LU_ITEMS = Kernel("item_factors.cu", "factor_items", [f"{n}, LU" for n in ORDERS])
cdef Kernel CHOLESKY_ITEMS = Kernel(
    "item_factors.cu", "factor_items", [f"{n}, CHOLESKY" for n in ORDERS]
)
cdef Kernel LU_PANELS = Kernel("item_factors.cu", "factor_panels")
cdef Kernel AMEND_COLUMNS = Kernel("item_factors.cu", "amend_columns")


cdef inline int order_variant(Index n) noexcept:
    return max(bits_to_hold(n) - 2, 0)


cdef int best_tile(const ProductsTask *task) noexcept:
    """The one that needs the fewest instructions, roughly counted."""
    cdef Index cost, lowest = 0
    cdef int tile, best = 1
    for tile in range(1, MAX_TILE + 1):
        cost = ceil_div(task.rows, tile) * ceil_div(task.cols, tile) * (
            40 + 8 * tile * (tile + 1) + task.depth * tile * (tile + 3)
        )
        if tile == 1 or cost < lowest:
            best, lowest = tile, cost
    return TUNE[0] or best


cdef int multiply_items(Queue queue, const Job *job) except -1:
    cdef ProductsTask task
    cdef Matrix out, left
    cdef View right
    task.terms = 1
    if job.kind == PRODUCT:
        out, left, right = general_matrix(job.product.y), job.product.a, transposed(job.product.x)
        task.alpha, task.beta = job.product.alpha, job.product.beta
    else:
        out, left, right = job.update.a, general_matrix(job.update.x), job.update.y
        task.alpha, task.beta = job.update.alpha, job.update.beta
        task.terms = 1 if out.structure == GENERAL else job.update.rank

    task.length = right.cols
    task.rows, task.cols = even_part(out.rows, MAX_WINDOW), even_part(out.cols, MAX_WINDOW)
    task.depth = even_part(task.length, MAX_WINDOW)
    if out.cols == 1 and lies_by_rows(&left.cells):
        task.depth = even_part(task.length, 4 * MAX_WINDOW)
        task.rows = even_part(out.rows, MAX_WINDOW * MAX_WINDOW // max(task.depth, 8))
    elif out.cols == 1:
        task.rows = even_part(out.rows, 4 * MAX_WINDOW)
        task.depth = even_part(task.length, MAX_WINDOW * MAX_WINDOW // max(task.rows, 8))
    while item_size(right.dtype) * (task.rows + task.cols + 1) * (task.depth + 1) > 24 << 10:
        task.depth = even_part(task.length, (task.depth + 1) // 2)
    task.tiles_across = ceil_div(out.cols, task.cols)
    task.tiles = task.tiles_across * ceil_div(out.rows, task.rows)

    start_groups(&task.groups, &job.batch)
    task.pieces[0] = piece_of(out, task.groups.steps[0], task.rows, task.cols)
    task.pieces[1] = piece_of(left, task.groups.steps[1], task.rows, task.depth)
    task.pieces[2] = piece_of(general_matrix(right), task.groups.steps[2], task.cols, task.depth)
    cdef Room room = share_room(queue, &task.groups, task.pieces, VIEW_ROLES, FIRST_INPUT, 1)
    return queue.launch(MULTIPLY_ITEMS, right.dtype, best_tile(&task) - 1, room.groups * task.tiles,
                        1, ITEM_THREADS, &task, room.size)


cdef int sweep_items(Queue queue, const Job *job) except -1:
    cdef const Product *product = &job.product
    cdef TrianglesTask task
    cdef int n = product.a.rows
    task.alpha, task.solve = product.alpha, product.solve
    task.is_upper = (product.a.triangle == UPPER) != product.a.transposed
    task.cols = even_part(product.y.cols, 2 * MAX_WINDOW)
    task.tiles = ceil_div(product.y.cols, task.cols)
    start_groups(&task.groups, &job.batch)
    cdef Matrix columns = general_matrix(transposed(product.y))
    task.pieces[0] = piece_of(columns, task.groups.steps[0], task.cols, n)
    task.pieces[1] = piece_of(product.a, task.groups.steps[1], n, n)
    task.pieces[1].item_pitch = n * (n + 1) // 2 | 1
    cdef Room room = share_room(queue, &task.groups, task.pieces, 2, FIRST_INPUT, 1)
    return queue.launch(SWEEP_ITEMS, product.dtype, order_variant(n), room.groups * task.tiles, 1,
                        ITEM_THREADS, &task, room.size)


cdef int multiply_bands(Queue queue, const Job *job) except -1:
    cdef FlatTask task
    cdef Index unmoved[VIEW_ROLES]
    unmoved[:] = [0, 0, 0]
    start_grid(&task.grid, &job.batch)
    task.product, task.row_axis = job.product, -1
    if job.product.a.structure != TRIANGULAR:
        task.row_axis = add_axis(&task.grid, job.product.y.rows, unmoved, OUTPUT, -1)
    return launch_flat(queue, MULTIPLY_BANDS, job.product.dtype, &task)


cdef int amend_columns(Queue queue, const Job *job) except -1:
    cdef FlatTask task
    cdef Index unmoved[VIEW_ROLES]
    unmoved[:] = [0, 0, 0]
    if job.system.b.cols > INT_MAX:
        raise ShapeError(f"b has {job.system.b.cols} columns, more than a GPU permutes at once")
    start_grid(&task.grid, &job.batch)
    task.system = job.system
    task.col_axis = add_axis(&task.grid, job.system.b.cols, unmoved, OUTPUT, -1)
    return launch_flat(queue, AMEND_COLUMNS, job.system.dtype, &task)


cdef int factor_panels(Queue queue, SystemsTask *task) except -1:
    cdef const View *a = &task.job.a
    cdef Index size = (a.rows * (a.cols | 1) | 1) * item_size(a.dtype)
    cdef bint fits = size <= MAX_GROUP_BYTES
    task.pieces[0] = piece_of(general_matrix(a[0]), 0, a.rows * fits, a.cols)
    task.pieces[0].item_pitch *= fits
    cdef int threads = min(WARP * ceil_div(a.rows, WARP), <Index>MAX_PANEL_THREADS)
    return queue.launch(LU_PANELS, a.dtype, 0, finish_groups(&task.groups, 1), 1, threads, task,
                        size * fits)


cdef int factor_items(Queue queue, const Job *job) except -1:
    cdef SystemsTask task
    cdef System *system = &task.job
    system[0] = job.system
    start_groups(&task.groups, &job.batch)
    if system.a.rows > system.a.cols:
        return factor_panels(queue, &task)

    cdef int n = system.a.rows, variant = order_variant(n), size = item_size(system.dtype)
    cdef const Index *steps = task.groups.steps
    cdef Matrix a = general_matrix(system.a)
    if system.op == CHOLESKY:
        a = general_matrix(system.a if system.triangle == LOWER else transposed(system.a))
        a.structure, a.triangle = TRIANGULAR, LOWER
    task.cols = even_part(system.b.cols, max(n, 8)) if system.op == SOLVE else 0
    task.pieces[0] = piece_of(a, steps[0], n, n)
    task.pieces[1] = piece_of(general_matrix(transposed(system.b)), steps[1], task.cols, n)
    task.pieces[2] = piece_of(general_matrix(transposed(system.pivots)), steps[2], 1, n + 1)
    task.pieces[2].matrix.cells.dtype = INT32

    cdef int lanes = (4 << variant) // ROWS_HELD(4 << variant, size), threads = ITEM_THREADS
    cdef Index item_bytes = (task.pieces[0].item_pitch + task.pieces[1].item_pitch) * size
    while threads > WARP and threads // lanes * item_bytes > GROUP_BYTES:
        threads //= 2
    cdef int count = 1 if system.op == CHOLESKY else <int>VIEW_ROLES
    cdef Room room = share_room(queue, &task.groups, task.pieces, count, count, threads // lanes)
    return queue.launch(CHOLESKY_ITEMS if system.op == CHOLESKY else LU_ITEMS, system.dtype,
                        variant, room.groups, 1, threads, &task, room.size)
