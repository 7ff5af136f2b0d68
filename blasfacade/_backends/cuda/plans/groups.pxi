# Dealing the items of a batch out to blocks, and laying their operands out in shared memory.

cdef extern from "items.h" nogil:
    enum:
        BATCH_AXES, GRID_AXES, ITEM_THREADS, LINE_THREADS, MAX_PANEL_THREADS, MAX_FIXED_ORDER

    ctypedef struct Grid:
        int axes
        unsigned shape[GRID_AXES]
        Index strides[ROLES][GRID_AXES]

    ctypedef struct Groups:
        Grid grid
        int axis, size
        unsigned length
        Index steps[ROLES]

    ctypedef struct Piece:
        Matrix matrix
        bint by_rows, by_items
        int size, start, item_pitch, row_pitch, abreast
        Divisor cells, width
        bint is_plain
        int lowest, highest

    ctypedef struct FlatTask:
        Grid grid
        unsigned count
        int row_axis, col_axis, triangle
        bint real_diagonal
        MapTask map
        Reduction reduction
        Product product
        System system
        Formula formula


cdef enum:
    # Of shared memory. With the small size many blocks fit on a processor, and some load while
    # others compute. Where each thread has more to set up, the large one pays for that.
    SMALL_GROUP_BYTES = 12 << 10
    LARGE_GROUP_BYTES = 28 << 10
    MAX_GROUP_BYTES = 47 << 10
    FLAT_THREADS = 256


cdef void start_grid(Grid *grid, const Batch *batch) noexcept:
    cdef int axis, role
    grid.axes = batch.axes if batch != NULL else 0
    for axis in range(grid.axes):
        grid.shape[axis] = batch.shape[axis]
        for role in range(ROLES):
            grid.strides[role][axis] = batch.strides[role][axis]


cdef int add_axis(Grid *grid, Index length, const Index *strides, int lead, int after) noexcept:
    """In the order of the strides of the role `lead`, but past the axis `after`. Returns where."""
    cdef int role, place = grid.axes
    if length == 1:
        return -1
    while place > after + 1 and magnitude(grid.strides[lead][place - 1]) < magnitude(strides[lead]):
        grid.shape[place] = grid.shape[place - 1]
        for role in range(ROLES):
            grid.strides[role][place] = grid.strides[role][place - 1]
        place -= 1
    grid.shape[place], grid.axes = length, grid.axes + 1
    for role in range(ROLES):
        grid.strides[role][place] = strides[role] if role < VIEW_ROLES else 0
    return place


cdef Index size_of_grid(const Grid *grid) noexcept:
    cdef Index count = 1
    cdef int axis
    for axis in range(grid.axes):
        count *= grid.shape[axis]
    return count


cdef int launch_flat(Queue queue, Kernel kernel, int dtype, FlatTask *task) except -1:
    task.count = size_of_grid(&task.grid)
    cdef int threads = min(<Index>FLAT_THREADS, WARP * ceil_div(task.count, 1024))
    return queue.launch(kernel, dtype, 0, ceil_div(task.count, threads), 1, threads, task)


cdef void start_groups(Groups *groups, const Batch *batch) noexcept:
    """Along the last axis, unless that is too short to fill a block."""
    cdef int axis, role
    start_grid(&groups.grid, batch)
    groups.axis, groups.length = batch.axes - 1, 1
    for axis in reversed(range(batch.axes)):
        if groups.length < min(batch.shape[axis], <Index>WARP):
            groups.axis, groups.length = axis, batch.shape[axis]
    for role in range(ROLES):
        groups.steps[role] = batch.strides[role][groups.axis] if batch.axes else 0


cdef Index finish_groups(Groups *groups, Index size) noexcept:
    """Returns the number of groups."""
    cdef int role
    groups.size = size = min(size, groups.length)
    if groups.axis >= 0:
        groups.grid.shape[groups.axis] = ceil_div(groups.length, size)
        for role in range(ROLES):
            groups.grid.strides[role][groups.axis] *= size
    return size_of_grid(&groups.grid)


cdef Piece piece_of(Matrix matrix, Index step, int rows, int cols, bint mirror=False) noexcept:
    """For windows of that size, in items `step` bytes apart. Odd pitches avoid bank conflicts."""
    cdef const View *cells = &matrix.cells
    cdef bint by_rows = lies_by_rows(cells)
    cdef Index nearest = (cells.col_step if by_rows else cells.row_step) * item_size(cells.dtype)
    cdef Piece piece
    piece.matrix, piece.by_rows = matrix, by_rows != matrix.transposed
    piece.size = item_size(cells.dtype)
    piece.by_items = 0 < magnitude(step) < magnitude(nearest) and rows * cols != 1
    piece.row_pitch, piece.item_pitch = cols | 1, rows * (cols | 1) | 1
    piece.cells, piece.width = divisor(rows * cols), divisor(cols if piece.by_rows else rows)
    piece.is_plain = matrix.storage == DENSE and not (mirror and matrix.structure != GENERAL)
    piece.lowest, piece.highest = -INT_MAX, INT_MAX
    if piece.is_plain and matrix.triangle == LOWER:
        piece.lowest = matrix.unit_diagonal
    elif piece.is_plain and matrix.triangle == UPPER:
        piece.highest = -matrix.unit_diagonal
    return piece


cdef inline void deal_threads(Piece *piece, int threads) noexcept:
    piece.abreast = WARP if piece.by_items else max(threads // max(piece.cells.value, 1), 1)


cdef struct Room:
    Index groups, size

cdef Room share_room(Queue queue, Groups *groups, Piece *pieces, int count, int first_input,
                     Index room, int threads, Index unit) noexcept:
    """Give each block as many items as fit, but keep every processor busy. Room comes in `unit`s.

    Of the pieces from `first_input` on, one copy is enough if the items share it.
    """
    cdef Index item_bytes = 0, spare = MAX_GROUP_BYTES, used = 0, size
    cdef int k
    for k in range(count):
        size = pieces[k].item_pitch * pieces[k].size
        if k < first_input or groups.steps[k]:
            item_bytes += size
        else:
            spare -= size
    cdef Index items = min(
        min(room, spare) // item_bytes,
        size_of_grid(&groups.grid) // (4 * device_of(queue).processors)
    )
    cdef Index blocks = finish_groups(groups, max(items // unit, 1) * unit)
    for k in range(count):
        size = pieces[k].size
        pieces[k].start = used // size
        deal_threads(&pieces[k], threads)
        if k < first_input or groups.steps[k]:
            used += ceil_div(groups.size, unit) * unit * pieces[k].item_pitch * size
        else:
            used += pieces[k].item_pitch * size
            pieces[k].item_pitch = 0
    return Room(blocks, used)
