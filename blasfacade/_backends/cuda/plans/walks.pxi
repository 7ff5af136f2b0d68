# Dealing the cells of a window out to the threads that bring it to shared memory.

cdef extern from "walk.h" nogil:
    ctypedef struct Divisor:
        int value
        unsigned factor

    ctypedef struct WalkAxis:
        int gap, near_step, near_gap
        Index far_step, far_gap

    ctypedef struct Walk:
        const char *data
        WalkAxis inner, outer
        Divisor lanes, inner_gap
        bint lanes_are_inner, rows_are_inner


cdef inline Divisor divisor(int value) noexcept:
    return Divisor(value, (1u << 31) // max(value, 1) + 1)


cdef inline Index even_part(Index count, Index limit) noexcept:
    """The size of the fewest equal parts that are within the limit."""
    return ceil_div(count, ceil_div(count, limit))


cdef inline WalkAxis walk_axis(int gap, int pitch, Index step, Index size) noexcept:
    return WalkAxis(gap, pitch * size, gap * pitch * size, step * size, gap * step * size)


cdef Walk walk_of(View cells, int rows, int cols, int row_pitch, int col_pitch,
                  int threads) noexcept:
    """For windows of up to that size. Neighbouring threads take neighbouring cells."""
    cdef bint by_rows = rows == 1 or cols > 1 and lies_by_rows(&cells)
    cdef int lanes = min(cols if by_rows else rows, threads), lines = threads // lanes
    cdef Index size = item_size(cells.dtype)
    cdef WalkAxis down = walk_axis(lines if by_rows else lanes, row_pitch, cells.row_step, size)
    cdef WalkAxis across = walk_axis(lanes if by_rows else lines, col_pitch, cells.col_step, size)
    if ceil_div(rows, down.gap) >= ceil_div(cols, across.gap):
        return Walk(cells.data, down, across, divisor(lanes), divisor(down.gap), not by_rows, True)
    return Walk(cells.data, across, down, divisor(lanes), divisor(across.gap), by_rows, False)


cdef inline int spread_pitch(Index least, Index lines, Index size) noexcept:
    """An odd one, with which the parts of `lines` that a warp stores at once share no bank."""
    cdef Index banks = BANK_ROW_BYTES // size
    if lines >= 8:
        return least | 1
    return least + (((ceil_div(banks, lines) | 1) - least) & (banks - 1))
