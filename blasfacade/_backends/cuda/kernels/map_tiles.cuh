// Moves the tiles of 2-D views between memory and registers. A view that lies across, by rows, is
// accessed along them and turned in shared memory.
#pragma once
#include "common.cuh"
#include "map_tiles.h"

template <class T> constexpr int TILE_ITEMS = 1 << TILE_ITEM_BITS(sizeof(T));
// One spare cell after every 32 spreads a tile's rows over the banks.
template <class T> constexpr int TILE_CELLS = TILE_THREADS * TILE_ITEMS<T> / WARP * (WARP + 1);

// A thread's item k is element (i + k di, j + k dj) of the tile, if bit k of `present` is set.
struct Walk {
    int i, j, di, dj;
    unsigned present;

    INLINE bool has(int k) const { return present >> k & 1; }
};

template <class T> struct Tile {
    static constexpr int ITEMS = TILE_ITEMS<T>, ITEM_BITS = TILE_ITEM_BITS(sizeof(T));
    Index top, left;
    int height, width, row_bits, col_bits;
    Walk down;

    INLINE Tile(const Tiling &tiling, const View &shape, Index number)
        : row_bits(tiling.row_bits), col_bits(tiling.col_bits) {
        const Index column = number / tiling.down;
        top = (number - column * tiling.down) << row_bits;
        left = column << col_bits;
        height = shape.rows - top < 1 << row_bits ? shape.rows - top : 1 << row_bits;
        width = shape.cols - left < 1 << col_bits ? shape.cols - left : 1 << col_bits;
        down = walk(false);
        if (tiling.triangle == FULL) return;
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            if (tiling.triangle == UPPER ? depth(k) > 0 : depth(k) < 0) down.present &= ~(1u << k);
    }

    // How far item k is below the diagonal.
    INLINE Index depth(int k) const {
        return top - left + (down.i - down.j + k * (down.di - down.dj));
    }

    // Neighbouring threads follow each other down the columns, or across them.
    INLINE Walk walk(bool across) const {
        const int side_bits = across ? col_bits : row_bits;
        const bool long_side = side_bits > TILE_THREAD_BITS;
        const int bits = long_side ? side_bits - ITEM_BITS : side_bits;
        const int fast = threadIdx.x & ((1 << bits) - 1), slow = threadIdx.x >> bits;
        const int fast_room = (across ? width : height) - fast;
        const int slow_room = (across ? height : width) - slow;
        // A thread's items follow each other along a long side, else from line to line.
        const int step_bits = long_side ? bits : TILE_THREAD_BITS - bits;
        const int count = (((long_side ? fast_room : slow_room) - 1) >> step_bits) + 1;
        const unsigned present = fast_room > 0 && slow_room > 0 ? (1u << count) - 1 : 0;
        const int di = long_side != across ? 1 << step_bits : 0, dj = (1 << step_bits) - di;
        return {across ? slow : fast, across ? fast : slow, di, dj, present};
    }

    template <class E, class Visit>
    INLINE void each(const View &view, const Walk &path, Visit visit) const {
        E *cell = at<E>(view, top + path.i, left + path.j);
        const Index step = path.di * view.row_step + path.dj * view.col_step;
#pragma unroll
        for (int k = 0; k < ITEMS; k++, cell += step)
            if (path.has(k)) visit(k, *cell);
    }

    template <class E> INLINE void load(const View &view, bool across, E (&items)[ITEMS]) const {
        each<E>(view, across ? walk(true) : down, [&](int k, E &cell) { items[k] = cell; });
    }

    template <class E>
    INLINE void store(const View &view, bool across, const E (&items)[ITEMS]) const {
        each<E>(view, across ? walk(true) : down, [&](int k, E &cell) { cell = items[k]; });
    }

    // Trades the items of one walk for those of the other. The whole block must call it.
    template <class E> INLINE void turn(bool from_across, E (&items)[ITEMS]) const {
        __shared__ E cells[TILE_CELLS<T>];
        const auto cell = [&](const Walk &path, int k) -> E & {
            const int place = path.i + k * path.di + ((path.j + k * path.dj) << row_bits);
            return cells[place + (place >> 5)];
        };
        const Walk from = walk(from_across), to = walk(!from_across);
#pragma unroll
        for (int k = 0; k < ITEMS; k++) cell(from, k) = items[k];
        __syncthreads();
#pragma unroll
        for (int k = 0; k < ITEMS; k++) items[k] = cell(to, k);
        __syncthreads();
    }
};
