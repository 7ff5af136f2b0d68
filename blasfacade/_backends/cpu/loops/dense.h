/* Products and rank-1 updates of general dense matrices. */
#pragma once

#include "maps.h"
#include "reductions.h"

/* A panel has at most PANEL rows. A strip is the part of a column that is held in registers. */
enum { PANEL = 64 * WIDTH, STRIP = 4 * WIDTH, ROWS_AT_ONCE = WIDTH < 8 ? WIDTH : 8 };

/* The panels of long columns are larger. */
enum { TALL_ROWS = 16384 / sizeof(Number), TALL_COLS = 2048 / PARTS };

enum { FAR_BYTES = 4096 };

/* As many columns as keep a panel in the first-level cache while its strips pass over it. */
INLINE Index panel_cols(Index rows) {
    return rows <= 2 * WIDTH ? 512 : rows <= STRIP ? 128 : rows <= 4 * STRIP ? 32 : 4;
}

/* sums = `count` rows of A times x. Short strips take several columns at once, to hide latency. */
INLINE void strip_product(Number *sums, const Product *job, Grid a, Grid x, int count, Index cols) {
    const int packs = (count + WIDTH - 1) / WIDTH, ways = 4 / packs;
    Sum partial[4] = {0};
#define ADD_COLUMN(j, way)                                                                         \
    UNROLLED(k, packs) partial[way * packs + k] = add_product(                                     \
        partial[way * packs + k], load(cell(a, 0, j) + k * WIDTH, count), split_one(cell(x, j, 0)))
    /* Narrow loads keep too few cache lines in flight, so long rows are asked for well ahead. */
    int is_long = ways > 1 && job->a.cols > 4096;
    Index j = 0, far = is_long ? FAR_BYTES / sizeof(Number) / (magnitude(a.across) + 1) : 0;
    for (; j + ways <= cols; j += ways) {
        UNROLLED(way, ways) { ADD_COLUMN(j + way, way); }
        if (!far) continue;
        UNROLLED(k, 2) prefetch(cell(a, 0, j), (far + k * ways / 2) * a.across);
        prefetch(cell(x, j, 0), 4 * far * x.down);
    }
    for (; j < cols; j++) { ADD_COLUMN(j, 0); }
    UNROLLED(k, packs) {
        UNROLLED(way, ways - 1) partial[k] = add_sums(partial[k], partial[(way + 1) * packs + k]);
        store(sums + k * WIDTH, count, settle(partial[k], job->a.cells.conj, job->x.conj));
    }
}

/* sums = `rows` contiguous rows of A, at most ROWS_AT_ONCE, times a contiguous x. */
INLINE void row_products(Number *sums, const Product *job, Grid a, const Number *x, int rows,
                         Index cols) {
    Sum partial[ROWS_AT_ONCE] = {0};
    IN_PIECES(j, cols, WIDTH, Split factors = split(load(x + j, count));
              UNROLLED(i, rows) partial[i] =
                  add_product(partial[i], stream(cell(a, i, 0) + j, count), factors));
    Pack packs[8];
    UNROLLED(i, ROWS_AT_ONCE) packs[i] = settle(partial[i], job->a.cells.conj, job->x.conj);
    store(sums, rows, add_across_each(packs, ROWS_AT_ONCE));
}

/* Each of these sets sums = A x for one panel. */
typedef void PanelProduct(Number *sums, const Product *job, Index top, Index left, Index rows,
                          Index cols);
#define PANEL_OPERANDS                                                                             \
    Grid a = from(grid(&job->a.cells, 0), top, left), x = from(grid(&job->x, 0), left, 0)

LOOP void by_columns(Number *sums, const Product *job, Index top, Index left, Index rows,
                     Index cols) {
    PANEL_OPERANDS;
    IN_PIECES(i, rows, STRIP, strip_product(sums + i, job, from(a, i, 0), x, count, cols));
}

LOOP void by_rows(Number *sums, const Product *job, Index top, Index left, Index rows, Index cols) {
    PANEL_OPERANDS;
    Number gathered[PANEL];
    if (x.down != 1) {
        for (Index j = 0; j < cols; j++) gathered[j] = *cell(x, j, 0);
        x.data = gathered;
    }
    IN_PIECES(i, rows, ROWS_AT_ONCE,
              row_products(sums + i, job, from(a, i, 0), x.data, count, cols));
}

LOOP void by_numbers(Number *sums, const Product *job, Index top, Index left, Index rows,
                     Index cols) {
    PANEL_OPERANDS;
    Index i = 0;
#define STEPPED_ROWS(n)                                                                            \
    for (; i + n <= rows; i += n) {                                                                \
        Sum partial[n] = {0};                                                                      \
        for (Index j = 0; j < cols; j++) UNROLLED(k, n) partial[k] =                               \
            add_product(partial[k], load(cell(a, i + k, j), 1), split_one(cell(x, j, 0)));         \
        UNROLLED(k, n) store(sums + i + k, 1, settle(partial[k], job->a.cells.conj, job->x.conj)); \
    }
    STEPPED_ROWS(4)
    STEPPED_ROWS(1)
}

/* The panels of one block of rows are added in double. */
LOOP void add_panels(Number *sums, const Product *job, PanelProduct *product, Index top, Index rows,
                     Index width) {
    Doubles totals[TALL_ROWS * PARTS / DOUBLES];
    Real *parts = (Real *)sums;
    Index packs = (rows * PARTS + DOUBLES - 1) / DOUBLES;
    memset(totals, 0, packs * sizeof(Doubles));
    memset(parts + (packs - 1) * DOUBLES, 0, sizeof(Narrow));
    for (Index left = 0; left < job->a.cols; left += width) {
        product(sums, job, top, left, rows, least(width, job->a.cols - left));
        for (Index k = 0; k < packs; k++) totals[k] += load_widened(parts + k * DOUBLES);
    }
    for (Index k = 0; k < packs; k++) {
        Narrow narrow = __builtin_convertvector(totals[k], Narrow);
        memcpy(parts + k * DOUBLES, &narrow, sizeof narrow);
    }
}

/* sums += `ways` contiguous columns of A times x. */
INLINE void add_columns(Number *sums, const Product *job, Grid a, Grid x, Index rows, int ways) {
    int conj_a = job->a.cells.conj, conj_x = job->x.conj;
    Split factors[8];
    UNROLLED(j, ways) factors[j] = split_one(cell(x, j, 0));
    a.down = 1;
    IN_PIECES(i, rows, WIDTH, Sum sum = {0};
              UNROLLED(j, ways) sum = add_product(sum, stream(cell(a, i, j), count), factors[j]);
              store(sums + i, count, load(sums + i, count) + settle(sum, conj_a, conj_x)));
}

/* Long columns are streamed a few at a time, past sums that stay in the first-level cache. */
LOOP void by_streams(Number *sums, const Product *job, Index top, Index left, Index rows,
                     Index cols) {
    PANEL_OPERANDS;
    memset(sums, 0, rows * sizeof(Number));
    IN_PIECES(j, cols, 8 / PARTS,
              add_columns(sums, job, from(a, 0, j), from(x, j, 0), rows, count));
}

LOOP void dense_product(const Product *job) {
    const View *a = &job->a.cells;
    int down = !lies_by_rows(a);
    PanelProduct *product = (down ? a->row_step : a->col_step) != 1 ? by_numbers
                            : down                                  ? by_columns
                                                                    : by_rows;
    Index across = product == by_rows && job->x.row_step == 1 ? 16 * PANEL : PANEL;
    Index height = down || a->cols <= across ? PANEL : 8;
    int tall = product == by_columns && a->rows > 4 * STRIP && a->cols > 4;
    if (tall) product = by_streams, height = TALL_ROWS, across = TALL_COLS;
    _Alignas(PACK_BYTES) Number sums[TALL_ROWS];
    for (Index top = 0; top < a->rows; top += height) {
        Index rows = least(height, a->rows - top);
        Index width = down && !tall ? panel_cols(rows) : across;
        if (a->cols <= width) product(sums, job, top, 0, rows, a->cols);
        else add_panels(sums, job, product, top, rows, width);
        deliver(job, top, sums, rows);
    }
}

/* `count` rows of A += alpha x transpose(y), where x is contiguous. */
INLINE void strip_update(Grid a, Factor alpha, const Number *x, Grid y, int conj_y, int count,
                         Index cols) {
    const int packs = (count + WIDTH - 1) / WIDTH;
    Pack by_re[4], by_im[4];
    UNROLLED(k, packs) {
        by_re[k] = times(alpha, load(x + k * WIDTH, count));
        by_im[k] = conj_y ? -times_i(by_re[k]) : times_i(by_re[k]);
    }
    for (Index j = 0; j < cols; j++) {
        Split parts = split_one(cell(y, j, 0));
        UNROLLED(k, packs) {
            Number *cells = cell(a, 0, j) + k * WIDTH;
            Pack sum = load(cells, count) + by_re[k] * parts.re;
            store(cells, count, PARTS == 1 ? sum : sum + by_im[k] * parts.im);
        }
    }
}

LOOP void update(const Update *job) {
    const View *cells = &job->a.cells;
    int down = !lies_by_rows(cells);
    const View *along = down ? &job->x : &job->y, *across = down ? &job->y : &job->x;
    Index all_rows = along->rows, all_cols = across->rows, width = panel_cols(all_rows);
    Factor alpha = factor(job->alpha, along->conj);
    Number gathered[PANEL];
    Tiling tiling = {all_rows, all_cols, PANEL, width, 0};
    EACH_TILE(tiling, top, left, rows, cols) {
        Grid a = from(grid(cells, !down), top, left), x = from(grid(along, 0), top, 0);
        Grid y = from(grid(across, 0), left, 0);
        if (x.down != 1) {
            for (Index i = 0; i < rows; i++) gathered[i] = *cell(x, i, 0);
            x.data = gathered;
        }
#define STRIP_AT(i, count)                                                                         \
    strip_update(from(a, i, 0), alpha, x.data + i, y, across->conj, count, cols)
        if (a.down == 1) IN_PIECES(i, rows, STRIP, STRIP_AT(i, count));
        else for (Index i = 0; i < rows; i++) STRIP_AT(i, 1);
    }
}
