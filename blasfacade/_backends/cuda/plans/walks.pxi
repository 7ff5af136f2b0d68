# Dealing the cells of a window out to the threads that move it to or from shared memory.

cdef extern from "walk.h" nogil:
    ctypedef struct Divisor:
        int value
        unsigned factor

    ctypedef struct Walk:
        View cells
        bint turned, by_rows
        int down, across
        Divisor lanes
        int row_pitch, col_pitch


cdef inline Divisor divisor(int value) noexcept:
    return Divisor(value, (1u << 31) // max(value, 1) + 1)


cdef inline Index even_part(Index count, Index limit) noexcept:
    """The size of the fewest equal parts that are within the limit."""
    return ceil_div(count, ceil_div(count, limit))


cdef Walk walk_of(View cells, int rows, int cols, int row_pitch, int col_pitch,
                    int threads) noexcept:
    """For windows of up to that size. Neighbouring threads take neighbouring cells."""
    cdef bint by_rows = rows == 1 or cols > 1 and lies_by_rows(&cells)
    cdef int lanes = min(cols if by_rows else rows, threads), lines = threads // lanes
    cdef int down = lines if by_rows else lanes, across = lanes if by_rows else lines
    if ceil_div(rows, down) >= ceil_div(cols, across):
        return Walk(cells, False, by_rows, down, across, divisor(lanes), row_pitch, col_pitch)
    return Walk(
        transposed(cells), True, not by_rows, across, down, divisor(lanes), col_pitch, row_pitch
    )
