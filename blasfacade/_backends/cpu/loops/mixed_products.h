/* Mixed matrix-vector products. The vectors are converted a piece at a time. The usual matrices are
   widened in registers, and any other goes through scratch. */
#pragma once

#include "dense.h"
#include "mixed.h"

#define WIDENING(dtype)                                                                            \
    PANEL_LOOP(columns_of_##dtype, multiply_columns, dtype)                                        \
    PANEL_LOOP(streams_of_##dtype, multiply_streams, dtype)                                        \
    PANEL_LOOP(rows_of_##dtype, multiply_rows, dtype, 1)
#define PANELS_OF(dtype)                                                                           \
    [dtype] = {columns_of_##dtype, streams_of_##dtype, rows_of_##dtype, rows_of_##dtype}

#if PARTS == 1 && REAL_BYTES == 4
WIDENING(FLOAT16)
WIDENING(BFLOAT16)
static const Panels PANELS[OTHER_DTYPE] = {PANELS_OF(FLOAT16), PANELS_OF(BFLOAT16)};
#elif PARTS == 1 || REAL_BYTES == 4
WIDENING(FLOAT32)
static const Panels PANELS[OTHER_DTYPE] = {PANELS_OF(FLOAT32)};
#else
WIDENING(FLOAT32)
WIDENING(FLOAT64)
static const Panels PANELS[OTHER_DTYPE] = {PANELS_OF(FLOAT32), PANELS_OF(FLOAT64)};
#endif

/* The dtype in which the loops take a matrix. A real one stays real. */
INLINE int taken_as(const View *a) {
    if (!is_complex(a->dtype) && PANELS[a->dtype].rows && has_contiguous_lines(a)) return a->dtype;
    return is_complex(a->dtype) ? OWN_DTYPE : OWN_REAL;
}

/* The columns from `left` on, in a job whose y is plain. */
LOOP void multiply_tile(const Product *job, Index left, Index cols) {
    _Alignas(CACHE_LINE) Number cells[TALL_ROWS], factors[TALL_ROWS];
    const View a = block_of(job->a.cells, 0, left, job->a.rows, cols);
    Product tile = *job;
    tile.a = general_matrix(converted(a, taken_as(&job->a.cells), cells));
    tile.x = converted(block_of(job->x, left, 0, cols, 1), OWN_DTYPE, factors);
    if (tile.a.cells.dtype == OWN_DTYPE) dense_product(&tile);
    else multiply_panels(&tile, &PANELS[tile.a.cells.dtype]);
}

LOOP void by_tiles(Number *sums, const Product *job, Index top, Index left, Index rows,
                   Index cols) {
    Product part = *job;
    part.y = compact_view((char *)sums, rows, 1, OWN_DTYPE);
    part.alpha = host_scalar(1), part.beta = host_scalar(0);
    multiply_tile(&part, left, cols);
}

LOOP void mixed_product(const Product *job) {
    enum { FEWEST_LINES = 8 };
    _Alignas(CACHE_LINE) Number sums[TALL_ROWS], results[TALL_ROWS];
    const View *a = &job->a.cells;
    const int dtype = taken_as(a), by_rows = lies_by_rows(a);
    Index height = TALL_ROWS, width = TALL_ROWS;
    if (dtype != a->dtype || !has_contiguous_lines(a)) {
        Index room = sizeof sums / item_size(dtype), lines = by_rows ? a->rows : a->cols;
        Index length = least(by_rows ? a->cols : a->rows, TALL_ROWS / least(lines, FEWEST_LINES));
        lines = least(room / length, TALL_ROWS);
        height = by_rows ? lines : length, width = by_rows ? length : lines;
    }
    Product part = *job;
    for (Index top = 0; top < a->rows; top += height) {
        const Index rows = least(height, a->rows - top);
        const View y = block_of(job->y, top, 0, rows, 1);
        part.a = general_matrix(block_of(*a, top, 0, rows, a->cols));
        part.y = (equals(job->beta, 0) ? room_for : converted)(y, OWN_DTYPE, results);
        if (a->cols <= width) multiply_tile(&part, 0, a->cols);
        else add_panels(sums, &part, by_tiles, 0, rows, width), deliver(&part, 0, sums, rows);
        write_converted(y, part.y);
    }
}
