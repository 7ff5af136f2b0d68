# Products with, and updates of, one triangle of a dense or packed matrix.

cdef extern from "triangle.h" nogil:
    enum:
        TRIANGLE_WARPS, TRIANGLE_THREADS, FINISH_ROWS, MAX_DIRECT_THREADS, TRIANGLE_VECTORS
        SHORT_PIECE, TALL_PIECE, SHARED_PIECE, UPDATE_PIECE

    Index PIECE_ROWS(int shape, Index size)
    Index PIECE_COLS(int shape, Index size)

    ctypedef struct Triangle:
        char *data
        Index n, lead
        int growth
        bint upper, conj

    ctypedef struct TriangleProduct:
        Triangle a
        View x, y
        Scalar alpha, beta
        char *partial
        int side, panels
        bint row_sums, col_sums, unit_diagonal, hermitian

    ctypedef struct DirectProduct:
        Triangle a
        View x, y
        Scalar alpha, beta
        int row_bits, share_bits
        bint transposed, unit_diagonal, hermitian

    ctypedef struct TriangleUpdate:
        Triangle a
        View x, y
        Scalar alpha


cdef enum:
    # More panels balance the blocks better, and each takes scratch as large as x.
    MAX_PANELS = 128
    # Tall pieces need this many panels to keep the GPU busy.
    MIN_TALL_PANELS = 28
    # Up to these orders a product is one launch without scratch. In place, that is one block.
    MAX_DIRECT_ORDER = 1024
    MAX_IN_PLACE_ORDER = 128
    # The grid of an update ends here, where a triangle takes 128 GiB or more.
    MAX_ORDER = 262_140

cdef Kernel TRIANGLE_SUMS = Kernel("triangle_product.cu", "triangle_sums", [
    f"{shape}, {sums}"
    for shape in (
        "SHORT_PIECE, 1", "TALL_PIECE, 1",
        "SHORT_PIECE, TRIANGLE_VECTORS", "SHARED_PIECE, TRIANGLE_VECTORS",
    )
    for sums in ("true, false", "false, true", "true, true")
])
cdef Kernel DIRECT_TRIANGLE = Kernel("triangle_direct.cu", "triangle_direct", ["false", "true"])
cdef Kernel FINISH_SUMS = Kernel("triangle_product.cu", "triangle_finish")
cdef Kernel UPDATE_TRIANGLE = Kernel("triangle_update.cu", "triangle_update", ["1", "2"])


cdef inline bint is_turned(const Matrix *a) noexcept:
    return a.storage == DENSE and a.cells.row_step != 1


cdef inline bint is_walkable_triangle(const Matrix *a) noexcept:
    cdef Index step = a.cells.col_step if is_turned(a) else a.cells.row_step
    return a.rows == 1 or step == 1 and a.rows <= MAX_ORDER


cdef Triangle describe_triangle(const Matrix *a) noexcept:
    """A, or its transpose if it lies by rows."""
    cdef bint upper = a.triangle == UPPER
    cdef Triangle stored = Triangle(a.cells.data, a.rows, a.cells.col_step, 0, upper, a.cells.conj)
    if a.storage == PACKED:
        stored.lead = 1 if upper else a.rows - 1
        stored.growth = 1 if upper else -1
    elif is_turned(a):
        stored.lead = a.cells.row_step
        stored.upper = not upper
        stored.conj ^= a.structure == HERMITIAN and is_complex(a.cells.dtype)
    return stored


cdef int direct_product(Queue queue, const Product *job, Triangle stored,
                        bint transposed) except -1:
    """Threads take about four terms each, until more of them would only cost more to add up."""
    cdef bint mirrored = job.a.structure != TRIANGULAR
    cdef int row_bits = 2 if mirrored else max(bits_to_hold(stored.n), 2)
    cdef int most = min(bits_to_hold(MAX_DIRECT_THREADS) - row_bits, 6 + (job.dtype == COMPLEX128))
    cdef int share_bits = min(max(bits_to_hold(ceil_div(stored.n, 4)), 3), most)
    cdef DirectProduct task = DirectProduct(
        stored, job.x, job.y, job.alpha, job.beta, row_bits, share_bits,
        transposed and not mirrored, job.a.unit_diagonal, job.a.structure == HERMITIAN,
    )
    return queue.launch(DIRECT_TRIANGLE, job.dtype, mirrored, ceil_div(stored.n, 1 << row_bits),
                        job.y.cols, 1 << row_bits + share_bits, &task)


cdef int triangle_product(Queue queue, const Product *job) except -1:
    cdef TriangleProduct task
    cdef Index n = job.a.rows, size = item_size(job.dtype), cols = job.y.cols, first = 0
    task.a = describe_triangle(&job.a)

    cdef bint mirrored = job.a.structure != TRIANGULAR, several = cols > 1
    cdef bint transposed = job.a.transposed != is_turned(&job.a)
    if n <= MAX_IN_PLACE_ORDER or mirrored and n * n * cols <= MAX_DIRECT_ORDER * MAX_DIRECT_ORDER:
        return direct_product(queue, job, task.a, transposed)

    task.row_sums, task.col_sums = mirrored or not transposed, mirrored or transposed
    task.unit_diagonal, task.hermitian = job.a.unit_diagonal, job.a.structure == HERMITIAN
    task.alpha, task.beta = job.alpha, job.beta
    cdef int shape = SHARED_PIECE if several else TALL_PIECE
    if n < MIN_TALL_PANELS * PIECE_ROWS(shape, size):
        shape = SHORT_PIECE
    cdef Index height = PIECE_ROWS(shape, size), vectors = even_part(cols, TRIANGLE_VECTORS)
    task.side = height * ceil_div(n, (MAX_PANELS >> several) * height)
    task.panels = ceil_div(n, task.side)
    cdef int variant = 3 * (2 * several + (shape != SHORT_PIECE)) + (2 if mirrored else transposed)

    cdef Scratch partial = queue.scratch((task.panels + 1) * n * vectors * size)
    task.partial = partial.data
    while first < cols:
        task.x = block_of(job.x, 0, first, n, min(vectors, cols - first))
        task.y = block_of(job.y, 0, first, n, task.x.cols)
        queue.launch(TRIANGLE_SUMS, job.dtype, variant, task.panels + 1, ceil_div(task.panels, 2),
                     TRIANGLE_THREADS, &task)
        queue.launch(FINISH_SUMS, job.dtype, 0, ceil_div(n, FINISH_ROWS), task.x.cols,
                     TRIANGLE_THREADS, &task)
        first += vectors
    return 0


cdef int triangle_update(Queue queue, const Update *job) except -1:
    cdef TriangleUpdate task
    cdef Index n = job.a.rows, size = item_size(job.dtype)
    task.a = describe_triangle(&job.a)

    task.x, task.y, task.alpha = job.x, job.y, job.alpha
    task.x.conj ^= task.a.conj
    task.y.conj ^= task.a.conj
    # Two strips from opposite ends have at most this many pieces between them.
    cdef Index pieces = ceil_div(n, PIECE_ROWS(UPDATE_PIECE, size)) + 2
    return queue.launch(UPDATE_TRIANGLE, job.dtype, job.rank - 1, ceil_div(pieces, TRIANGLE_WARPS),
                        ceil_div(n, 2 * PIECE_COLS(UPDATE_PIECE, size)), TRIANGLE_THREADS, &task)
