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
