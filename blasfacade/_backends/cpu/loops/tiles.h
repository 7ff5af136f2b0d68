/* The order in which element-wise loops walk 2-D views. */
#pragma once

#include "pack.h"

typedef struct { Index rows, cols, tile_rows, tile_cols; int transposed; } Tiling;

#define EACH_TILE(tiling, i, j, height, width)                                                     \
    for (Index j = 0, width; (width = least(tiling.tile_cols, tiling.cols - j)) > 0; j += width)   \
        for (Index i = 0, height; (height = least(tiling.tile_rows, tiling.rows - i)) > 0;         \
             i += height)

/* `mixed` says that some operand lies in the other order, so that its cache lines are used up only
   over several columns. */
INLINE Tiling tiling_of(const View *view, int mixed) {
    Index rows = view->rows, cols = view->cols;
    if (rows < 8 && cols > rows) return (Tiling){cols, rows, 256, rows, 1};
    if (mixed) return (Tiling){rows, cols, 64, 64, 0};
    return (Tiling){rows, cols, rows, cols, 0};
}

/* Rows `first` to `end` of column j are in the triangle. */
typedef struct { Index first, end; } Span;

INLINE Span triangle_rows(int triangle, Index rows, Index j) {
    return (Span){triangle == LOWER ? least(j, rows) : 0,
                  triangle == UPPER ? least(j + 1, rows) : rows};
}

/* IN_PIECES, but first in bunches of `size` whole pieces, numbered k. For the rest k is 0. */
#define IN_BUNCHES(i, k, n, size, widest, ...)                                                     \
    do {                                                                                           \
        Index done = 0;                                                                            \
        for (; done + (size) * widest <= (n); done += (size) * widest) UNROLLED(k, size) {         \
            enum { count = widest };                                                               \
            Index i = done + k * widest;                                                           \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        IN_PIECES(rest, (n) - done, widest, Index i = done + rest; enum { k = 0 }; __VA_ARGS__);   \
    } while (0)

enum { LINE_PACKS = PACK_BYTES < 32 ? 1 : 64 / PACK_BYTES, AHEAD = AHEAD_BYTES / sizeof(Number) };

/* For pack k of a bunch. It asks once for each cache line. */
INLINE void ask_ahead(const Number *from, int k, Index ahead) {
    if (PACK_BYTES >= 32 && k % LINE_PACKS == 0) prefetch(from, ahead);
}
