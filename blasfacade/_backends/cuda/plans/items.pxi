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
        int lanes


cdef enum:
    MAX_TILE = 4  # of one thread
    MAX_WINDOW = 32  # each side of it; a matrix that meets a vector has as many cells, in any shape

# No run of shapes needs more instances than these.
cdef list ORDERS = [str(n) for n in range(MAX_FIXED_ORDER + 1)]
cdef Kernel MULTIPLY_ITEMS = Kernel("item_products.cu", "multiply_items", ["1", "2", "3", "4"])
cdef Kernel SWEEP_ITEMS = Kernel("item_triangles.cu", "sweep_items", ["8", "16", "32"])
cdef Kernel MULTIPLY_BANDS = Kernel("item_triangles.cu", "multiply_bands")
cdef Kernel LU_ITEMS = Kernel("item_factors.cu", "lu_items", [*ORDERS, "16", "32"])
cdef Kernel CHOLESKY_ITEMS = Kernel("item_factors.cu", "cholesky_items", ORDERS)
cdef Kernel LU_PANELS = Kernel("item_factors.cu", "lu_panels")
cdef Kernel AMEND_COLUMNS = Kernel("item_factors.cu", "amend_columns")


cdef int best_tile(const ProductsTask *task) noexcept:
    """The one with which a block ends soonest, by a rough count of instructions."""
    cdef Index tiles, cost, lowest = 0
    cdef int tile, best = 1
    for tile in range(1, MAX_TILE + 1):
        tiles = task.groups.size * ceil_div(task.rows, tile) * ceil_div(task.cols, tile)
        if task.pieces[0].matrix.triangle != FULL and task.tiles == 1:
            tiles = (tiles + task.groups.size * ceil_div(task.rows, tile)) // 2
        cost = ceil_div(tiles, ITEM_THREADS) * (
            40 + 8 * tile * (tile + 1) + task.depth * tile * (tile + 3)
        )
        if tile == 1 or cost < lowest:
            best, lowest = tile, cost
    return best


cdef int multiply_items(Queue queue, const Job *job) except -1:
    cdef ProductsTask task
    cdef Matrix out, left
    cdef View right
    cdef int k, dtype = dtype_of(job)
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
    while item_size(dtype) * (task.rows + task.cols + 1) * (task.depth + 1) > 24 << 10:
        task.depth = even_part(task.length, (task.depth + 1) // 2)
    task.tiles_across = ceil_div(out.cols, task.cols)
    task.tiles = task.tiles_across * ceil_div(out.rows, task.rows)

    start_groups(&task.groups, &job.batch)
    task.pieces[0] = piece_of(out, task.groups.steps[0], task.rows, task.cols)
    task.pieces[1] = piece_of(left, task.groups.steps[1], task.rows, task.depth, True)
    task.pieces[2] = piece_of(general_matrix(right), task.groups.steps[2], task.cols, task.depth)
    for k in range(VIEW_ROLES):
        task.pieces[k].size = item_size(dtype)
    cdef bint is_square = out.structure != GENERAL and task.terms * task.tiles == 1 and not (
        out.structure == HERMITIAN and is_complex(dtype)
    )
    cdef Room room = share_room(queue, &task.groups, task.pieces, VIEW_ROLES - is_square,
                                FIRST_INPUT, LARGE_GROUP_BYTES, ITEM_THREADS, 1)
    if is_square:  # both factors are one copy, so the second has no cells to fetch
        task.pieces[2] = task.pieces[1]
        task.pieces[2].cells = divisor(0)
    kernel = storing(MULTIPLY_ITEMS, dtype, out.cells.dtype, left.cells.dtype, right.dtype)
    return queue.launch(kernel, dtype, best_tile(&task) - 1, room.groups * task.tiles, 1,
                        ITEM_THREADS, &task, room.size)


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
    cdef Index size = LARGE_GROUP_BYTES if n * item_size(product.dtype) > 96 else SMALL_GROUP_BYTES
    cdef Room room = share_room(queue, &task.groups, task.pieces, 2, FIRST_INPUT, size,
                                ITEM_THREADS, 1)
    return queue.launch(SWEEP_ITEMS, product.dtype, max(bits_to_hold(n) - 3, 0),
                        room.groups * task.tiles, 1, ITEM_THREADS, &task, room.size)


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


cdef int factor_items(Queue queue, const Job *job) except -1:
    cdef SystemsTask task
    cdef const System *system = &job.system
    cdef Matrix a = general_matrix(system.a)
    cdef Index rows = a.rows, n = a.cols, size = item_size(system.dtype)
    cdef int sides = system.b.cols if system.op == SOLVE else 0, threads = ITEM_THREADS
    cdef Index cells = n * (n + 1) // 2 if system.op == CHOLESKY else (rows + sides) * (n | 1)
    cdef Index item_bytes = (cells | 1) * size + (n | 1) * sizeof(int)
    task.job = job.system
    start_groups(&task.groups, &job.batch)
    if item_bytes > MAX_GROUP_BYTES:
        threads = min(WARP * ceil_div(rows, WARP), <Index>MAX_PANEL_THREADS)
        return queue.launch(LU_PANELS, system.dtype, 0, finish_groups(&task.groups, 1), 1, threads,
                            &task)

    cdef int variant = 0
    task.lanes = WARP
    if rows == n <= MAX_FIXED_ORDER and WARP * item_bytes <= MAX_GROUP_BYTES:
        variant, task.lanes = n, 1
    elif system.op == CHOLESKY:
        task.lanes = 1 << (bits_to_hold(n) - 1)
    elif rows == n:
        variant, task.lanes = MAX_FIXED_ORDER + 1 + (n > 16), 32 if n > 16 else 16
    while threads > WARP and threads // task.lanes * item_bytes > MAX_GROUP_BYTES * 3 // 4:
        threads //= 2

    cdef const Index *steps = task.groups.steps
    cdef Piece *pieces = task.pieces
    if system.op == CHOLESKY:
        a = general_matrix(system.a if system.triangle == LOWER else transposed(system.a))
        a.structure, a.triangle = TRIANGULAR, LOWER
    pieces[0] = piece_of(a, steps[0], rows, n)
    pieces[1] = piece_of(general_matrix(transposed(system.b)), steps[1], sides, n)
    pieces[2] = piece_of(general_matrix(transposed(system.pivots)), steps[2], 1, n)
    pieces[0].item_pitch, pieces[1].item_pitch = cells | 1, 0
    cdef int count = VIEW_ROLES if system.op == LU else 1
    # Measured: triangles, which are written in parts of sectors, do best in very small groups.
    cdef Index share = SMALL_GROUP_BYTES // 2 if system.op == CHOLESKY else <int>LARGE_GROUP_BYTES
    cdef Room room = share_room(queue, &task.groups, pieces, count, count, share, threads,
                                threads // task.lanes)
    if system.op == CHOLESKY and variant:
        # Unused room keeps blocks few, so the cache still holds a sector when part is written.
        room.size = max(room.size, min(4 * room.size, <Index>MAX_GROUP_BYTES))
    pieces[1].start, pieces[1].item_pitch = n * (n | 1), cells | 1
    deal_threads(&pieces[1], threads)
    return queue.launch(CHOLESKY_ITEMS if system.op == CHOLESKY else LU_ITEMS, system.dtype,
                        variant, room.groups, 1, threads, &task, room.size)
