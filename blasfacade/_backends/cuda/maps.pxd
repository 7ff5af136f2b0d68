from blasfacade._backends.cuda.queue cimport Queue
from blasfacade._backends.records cimport Index, Map, Transfer, View, magnitude


cdef extern from "map_tiles.h" nogil:
    enum:
        TILE_THREAD_BITS, TILE_THREADS

    int TILE_ITEM_BITS(Index size)

    ctypedef struct Tiling:
        Index down, count
        int row_bits, col_bits, triangle


# Each of these takes every job of its kind.
cdef int run_map(Queue queue, const Map *job) except -1
cdef int run_transfer(Queue queue, const Transfer *job) except -1

cdef Tiling plan_tiles(const View *shape, int dtype, int triangle, bint any_across) noexcept


cdef inline int bits_to_hold(Index count) noexcept:
    cdef int bits = 0
    while (count - 1) >> bits:
        bits += 1
    return bits


cdef inline bint lies_across(const View *view) noexcept:
    return 0 < magnitude(view.col_step) < magnitude(view.row_step)
