/* Products and rank-1 updates of general dense matrices. */
#pragma once

#include "batch.h"
#include "maps.h"
#include "reductions.h"
#include "stored.h"

/* A panel has at most PANEL rows. A strip is the part of a column that is held in registers. */
enum { PANEL = 64 * WIDTH, STRIP = 4 * WIDTH, ROWS_AT_ONCE = WIDTH < 8 ? WIDTH : 8 };

/* The panels of long columns are larger. */
enum { TALL_ROWS = 16384 / sizeof(Number), TALL_COLS = 2048 / PARTS };
enum { SHORT_COLUMN = PACK_BYTES == 16 ? 4 * STRIP : 512 / PARTS / sizeof(Number) };
enum { FEW_COLUMNS = 7 }; /* strips take so many in one pass, and streams would need several */

enum { FAR_BYTES = 4096 };

/* As many columns as keep a panel in the first-level cache while its strips pass over it. */
INLINE Index panel_cols(Index rows) {
    return rows <= 2 * WIDTH ? 512 : rows <= STRIP ? 128 : rows <= 4 * STRIP ? 64 : FEW_COLUMNS;
}

/* Doubled reals multiply both parts of x at once, so their sums have no use for `by_im`. */
#define BOTH_PARTS(i, k) ((i) % PARTS)
INLINE Split split_for(Cells a, Pack x) { return is_doubled(a.dtype) ? cross(x) : split(x); }

INLINE Split split_one_for(Cells a, const Number *x) {
    Pack one = load(x, 1);
    return is_doubled(a.dtype) ? cross(SHUFFLE(one, one, BOTH_PARTS, 0)) : split_one(x);
}

INLINE Pack settle_for(Cells a, Sum sum, const Product *job) {
    if (is_doubled(a.dtype)) return flip(sum.by_re, conjugation(job->x.conj));
    return settle(sum, job->a.cells.conj, job->x.conj);
}

/* sums = `count` rows of A times x, or all but the last `missing` of them, which lie in one pack.
   Short strips take several columns at once, to hide latency. */
INLINE void strip_product(Number *sums, const Product *job, Cells a, Grid x, int count, int missing,
                          Index cols) {
    const int packs = (count + WIDTH - 1) / WIDTH, ways = 4 / packs;
    Mask last = below(WIDTH - missing, 0);
    Sum partial[4] = {0};
#define ADD_COLUMN(j, way)                                                                         \
    UNROLLED(k, packs) partial[way * packs + k] = add_product(                                     \
        partial[way * packs + k],                                                                  \
        missing && k == packs - 1 ? load_where((Number *)cells_from(a, k * WIDTH, j).data, last)   \
                                  : load_cells(cells_from(a, k * WIDTH, j), count),                \
        split_one_for(a, cell(x, j, 0)))
    /* Narrow loads keep too few cache lines in flight, so long rows are asked for well ahead. */
    int is_long = ways > 1 && job->a.cols > 4096;
    Index j = 0, far = is_long ? FAR_BYTES / item_size(a.dtype) / (magnitude(a.across) + 1) : 0;
    for (; j + ways <= cols; j += ways) {
        UNROLLED(way, ways) { ADD_COLUMN(j + way, way); }
        if (!far) continue;
        UNROLLED(k, 2) prefetch_cells(cells_from(a, 0, j), (far + k * ways / 2) * a.across);
        prefetch(cell(x, j, 0), 4 * far * x.down);
    }
    for (; j < cols; j++) { ADD_COLUMN(j, 0); }
    UNROLLED(k, packs) {
        UNROLLED(way, ways - 1) partial[k] = add_sums(partial[k], partial[(way + 1) * packs + k]);
        store(sums + k * WIDTH, count, settle_for(a, partial[k], job));
    }
}

/* How far beyond place i to prefetch in lines of this length: near their end, into those that come
   `next` numbers after them. */
INLINE Index reach(Cells a, Index i, Index length, Index next) {
    const Index ahead = cells_ahead(a);
    return i + ahead < length ? ahead : next + least(ahead, length) - length;
}

/* For pack k of a bunch, which is at place i in several lines that are `step` apart. Short ones
   share pages, and a narrow matrix then comes sooner if it is asked for in the order of memory. */
INLINE void ask_for_lines(Cells a, int lines, Index step, Index length, Index i, int k) {
    const Index size = item_size(a.dtype);
    Index ahead = i + reach(a, i, length, lines * step);
    if (a.dtype != OWN_DTYPE && step == length && length * size <= FAR_BYTES / 2)
        ahead = FAR_BYTES / size + (length + i) * lines, step = CACHE_LINE / size;
    UNROLLED(line, lines) ask_for_cells(a, k, ahead + line * step);
}

/* sums = `rows` contiguous rows of A, at most ROWS_AT_ONCE, times a contiguous x. Few long rows
   get several sums each, to hide latency. */
INLINE void row_products(Number *sums, const Product *job, Cells a, const Number *x, int rows,
                         Index cols, int are_long) {
    const int chains = is_complex(a.dtype) ? 2 * rows : rows;
    const int ways = chains >= 8 ? 1 : chains == 4 ? 2 : 4, bunch = most(ways, packs_in_line(a));
    Sum partial[8] = {0};
    Index done = 0;
    if (are_long) {
        for (; done + bunch * WIDTH <= cols; done += bunch * WIDTH) UNROLLED(k, bunch) {
            Index j = done + k * WIDTH, ahead = reach(a, done, cols, rows * a.down);
            if (a.dtype != OWN_DTYPE) ask_for_lines(a, rows, a.down, cols, j, k);
            Split factors = cross(load(x + j, WIDTH));
            if (rows <= 4) ask_ahead(x + j, k, AHEAD);
            UNROLLED(i, rows) {
                Sum *sum = &partial[k % ways * rows + i];
                if (a.dtype == OWN_DTYPE) ask_for_cells(cells_from(a, i, j), k, ahead);
                *sum = add_product(*sum, load_cells(cells_from(a, i, j), WIDTH), factors);
            }
        }
        UNROLLED(k, (ways - 1) * rows)
            partial[k % rows] = add_sums(partial[k % rows], partial[rows + k]);
        if (is_complex(a.dtype)) UNROLLED(i, rows) partial[i] = uncross(partial[i]);
    }
    a = cells_from(a, 0, done), x += done, cols -= done;
    const int packs_at_once = are_long ? 1 : packs_in_line(a);
    IN_BUNCHES(j, k, cols, packs_at_once, WIDTH, Split factors = split_for(a, load(x + j, count));
               UNROLLED(i, rows) {
                   Cells cells = cells_from(a, i, j);
                   partial[i] = add_product(partial[i], load_cells(cells, count), factors);
                   if (count * sizeof(Number) >= 32) ask_for_cells(cells, k, cells_ahead(a));
               });
    Pack packs[8];
    UNROLLED(i, ROWS_AT_ONCE) packs[i] = i < rows ? settle_for(a, partial[i], job) : spread(0);
    store(sums, rows, add_across_each(packs, ROWS_AT_ONCE));
}

/* Each of these sets sums = A x for one panel. */
typedef void PanelProduct(Number *sums, const Product *job, Index top, Index left, Index rows,
                          Index cols);
#define PANEL_OPERANDS                                                                             \
    Grid a = from(grid(&job->a.cells, 0), top, left), x = from(grid(&job->x, 0), left, 0)

INLINE Cells cells_of(const Product *job, Index top, Index left, int dtype) {
    const View *a = &job->a.cells;
    return cells_from((Cells){a->data, a->row_step, a->col_step, dtype}, top, left);
}

/* Defines one for a matrix that is stored in this dtype. */
#define PANEL_LOOP(name, multiply, dtype, ...)                                                     \
    LOOP void name(Number *sums, const Product *job, Index top, Index left, Index rows,            \
                   Index cols) {                                                                   \
        multiply(sums, job, cells_of(job, top, left, dtype), from(grid(&job->x, 0), left, 0),      \
                 rows, cols, ##__VA_ARGS__);                                                       \
    }

INLINE void multiply_columns(Number *sums, const Product *job, Cells a, Grid x, Index rows,
                             Index cols) {
    a.down = 1;
    IN_PIECES(i, rows, STRIP, strip_product(sums + i, job, cells_from(a, i, 0), x, count, 0, cols));
}

PANEL_LOOP(by_columns, multiply_columns, OWN_DTYPE)

/* One pass with a mask is quicker than one for each power of two in the last strip. */
INLINE int is_ragged(Index rows) {
    Index rest = rows & (STRIP - 1);
    return PACK_BYTES > 16 && (rest & (WIDTH - 1)) && (rest & (rest - 1));
}

LOOP void by_ragged_columns(Number *sums, const Product *job, Index top, Index left, Index rows,
                            Index cols) {
    Index rest = rows % STRIP, whole = rows - rest, missing = WIDTH - rest % WIDTH;
    Cells a = cells_of(job, top + whole, left, OWN_DTYPE);
    Grid x = from(grid(&job->x, 0), left, 0);
    a.down = 1;
    if (whole) by_columns(sums, job, top, left, whole, cols);
    UNROLLED(k, 4) if (rest / WIDTH == k)
        strip_product(sums + whole, job, a, x, (k + 1) * WIDTH, missing, cols);
}

#if PACK_BYTES == 32
/* Columns shorter than a pack, with no gaps between them or in x. A pack takes as many as fit, and
   its other lanes are never used. */
LOOP void by_tiny_columns(Number *sums, const Product *job, Index top, Index left, Index rows,
                          Index cols) {
    PANEL_OPERANDS;
    enum { WORDS = sizeof(Number) / 4 };
    int fit = WIDTH / (int)rows;
    Words column_of = {0};
    for (int word = 0, j = 0; j < fit; j++)
        for (int k = 0; k < rows * WORDS; k++) column_of[word++] = j * WORDS + k % WORDS;
    Sum partial[4] = {0};
    Index j = 0;
    for (; j + 3 * fit + WIDTH <= cols; j += 4 * fit) {
        UNROLLED(k, 2) prefetch(a.data + j * rows, FAR_BYTES / sizeof(Number) + 2 * k * WIDTH);
        prefetch(x.data + j, FAR_BYTES / sizeof(Number));
        UNROLLED(k, 4) {
            Index first = j + k * fit;
            Floats factors = (Floats)load(x.data + first, WIDTH);
            factors = __builtin_ia32_permvarsf256(factors, column_of);
            Pack cells = load(a.data + first * rows, WIDTH);
            partial[k] = add_product(partial[k], cells, split((Pack)factors));
        }
    }
    by_columns(sums, job, top, left + j, rows, cols - j);
    Sum sum = add_sums(add_sums(partial[0], partial[1]), add_sums(partial[2], partial[3]));
    Number lanes[WIDTH];
    store(lanes, WIDTH, settle(sum, job->a.cells.conj, job->x.conj));
    for (int k = 0; k < fit; k++)
        for (int i = 0; i < rows; i++) add_to(sums + i, 1, load(lanes + k * rows + i, 1));
}

/* Rows of at most one pack, times a contiguous x. */
LOOP void by_tiny_rows(Number *sums, const Product *job, Index top, Index left, Index rows,
                       Index cols) {
    PANEL_OPERANDS;
    Mask lanes = below(cols, 0);
    Split factors = split(load_where(x.data, lanes));
    int conj_a = job->a.cells.conj, conj_x = job->x.conj;
    IN_PIECES(i, rows, ROWS_AT_ONCE, Pack packs[8] = {0}; UNROLLED(k, count) {
        Pack row = load_where(cell(a, i + k, 0), lanes);
        if (k % 2 == 0) prefetch(cell(a, i + k, 0), 128 * a.down);
        packs[k] = settle((Sum){row * factors.re, row * factors.im}, conj_a, conj_x);
    } store(sums + i, count, add_across_each(packs, ROWS_AT_ONCE)));
}
#endif

INLINE void multiply_rows(Number *sums, const Product *job, Cells a, Grid x, Index rows, Index cols,
                          int are_long) {
    Number gathered[PANEL];
    a.across = 1;
    if (x.down != 1) {
        for (Index j = 0; j < cols; j++) gathered[j] = *cell(x, j, 0);
        x.data = gathered;
    }
    IN_PIECES(i, rows, ROWS_AT_ONCE,
              row_products(sums + i, job, cells_from(a, i, 0), x.data, count, cols, are_long));
}

PANEL_LOOP(by_rows, multiply_rows, OWN_DTYPE, 0)
PANEL_LOOP(by_long_rows, multiply_rows, OWN_DTYPE, 1)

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
INLINE void add_columns(Number *sums, const Product *job, Cells a, Grid x, Index rows, int ways) {
    /* The factors take all the signs, so that a sum needs only its parts swapped. */
    Mask re_signs = conjugation(job->a.cells.conj), im_signs = re_signs ^ conjugation(1);
    if (PARTS == 2 && job->x.conj) im_signs ^= sign_bits();
    if (is_doubled(a.dtype)) re_signs = conjugation(job->x.conj);
    Split factors[8];
    UNROLLED(j, ways) {
        Split parts = split_one_for(a, cell(x, j, 0));
        factors[j] = (Split){flip(parts.re, re_signs), flip(parts.im, im_signs)};
    }
    a.down = 1;
    IN_BUNCHES(i, k, rows, packs_in_line(a), WIDTH, Sum sum = {0};
               ask_for_lines(a, ways, a.across, rows, i, k);
               UNROLLED(j, ways)
                   sum = add_product(sum, load_cells(cells_from(a, i, j), count), factors[j]);
               if (is_complex(a.dtype)) sum.by_re += swap_parts(sum.by_im);
               add_to(sums + i, count, sum.by_re));
}

/* Long columns are streamed a few at a time, past sums that stay in the first-level cache. */
INLINE void multiply_streams(Number *sums, const Product *job, Cells a, Grid x, Index rows,
                             Index cols) {
    memset(sums, 0, rows * sizeof(Number));
    IN_PIECES(j, cols, 8 / PARTS,
              add_columns(sums, job, cells_from(a, 0, j), from(x, j, 0), rows, count));
}

PANEL_LOOP(by_streams, multiply_streams, OWN_DTYPE)

/* The loops that exist for each dtype of a matrix. The others are only for a plain one. */
typedef struct { PanelProduct *columns, *streams, *rows, *long_rows; } Panels;

INLINE void multiply_panels(const Product *job, const Panels *by) {
    const View *a = &job->a.cells;
    int down = !lies_by_rows(a);
    PanelProduct *product = (down ? a->row_step : a->col_step) != 1 ? by_numbers
                            : down                                  ? by->columns
                                                                    : by->rows;
    Index across = product == by->rows && job->x.row_step == 1 ? 16 * PANEL : PANEL;
    Index height = down || a->cols <= across ? PANEL : 8;
    /* Strips ask for nothing ahead, which only a plain matrix can afford beyond two of them. */
    const Index short_column = by->columns == by_columns ? SHORT_COLUMN : 2 * STRIP;
    if (product == by->columns && a->rows > short_column && a->cols > FEW_COLUMNS)
        product = by->streams, height = TALL_ROWS, across = TALL_COLS;
    if (product == by->rows && a->cols >= 16 * WIDTH) product = by->long_rows;
#if PACK_BYTES == 32
    if (product == by_rows && a->cols <= WIDTH && job->x.row_step == 1) product = by_tiny_rows;
    int is_gapless = product == by_columns && a->col_step == a->rows && job->x.row_step == 1;
    if (a->cols > 512 && a->rows < WIDTH && is_gapless)
        product = by_tiny_columns, across = WIDTH / a->rows * 512;
#endif
    _Alignas(PACK_BYTES) Number sums[TALL_ROWS];
    for (Index top = 0; top < a->rows; top += height) {
        Index rows = least(height, a->rows - top);
        int in_strips = product == by->columns || (down && product == by_numbers);
        Index width = in_strips ? panel_cols(rows) : across;
        PanelProduct *chosen = product;
        if (product == by_columns && is_ragged(rows)) chosen = by_ragged_columns;
        if (a->cols <= width) chosen(sums, job, top, 0, rows, a->cols);
        else add_panels(sums, job, chosen, top, rows, width);
        deliver(job, top, sums, rows);
    }
}

LOOP void dense_product(const Product *job) {
    multiply_panels(job, &(Panels){by_columns, by_streams, by_rows, by_long_rows});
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

/* column += x times a factor. A store across two cache lines costs double, and each column may
   start anywhere in one. So the packs are aligned, but for one at each end that overlaps them. */
INLINE void column_update(Number *column, Factor by, const Number *x, Index rows) {
#define UPDATED(i) add_times(load(column + (i), WIDTH), by, load(x + (i), WIDTH))
    Pack first = UPDATED(0), last = UPDATED(rows - WIDTH);
    Index i = WIDTH - (uintptr_t)column % PACK_BYTES / sizeof(Number);
    for (; i + 4 * WIDTH < rows; i += 4 * WIDTH)
        UNROLLED(k, 4) store(column + i + k * WIDTH, WIDTH, UPDATED(i + k * WIDTH));
    UNROLLED(k, 3) if (i + WIDTH < rows) store(column + i, WIDTH, UPDATED(i)), i += WIDTH;
    store(column, WIDTH, first), store(column + rows - WIDTH, WIDTH, last);
}

/* Contiguous columns, in even parts beside which x stays in the first-level cache. Those of a
   matrix beyond the second gain more from being longer. */
LOOP void update_long_columns(const Update *job, Grid a, const View *along, const View *across) {
    Number gathered[TALL_ROWS];
    Factor alpha = factor(job->alpha, across->conj);
    int is_far = along->row_step == 1 && along->rows * across->rows > 64 * TALL_ROWS;
    Index height = is_far ? 8 * TALL_ROWS : TALL_ROWS;
    for (Index top = 0, parts = ceil_div(along->rows, height); parts; parts--) {
        Index rows = (along->rows - top) / parts;
        Grid x = from(grid(along, 0), top, 0), y = grid(across, 0);
        if (x.down != 1) {
            for (Index i = 0; i < rows; i++) gathered[i] = *cell(x, i, 0);
            x.data = gathered;
        }
        for (Index j = 0; j < across->rows; j++) {
            Number number;
            store(&number, 1, times(alpha, load(cell(y, j, 0), 1)));
            Factor by = split_factor(split_one(&number), 0, along->conj);
            column_update(cell(a, top, j), by, x.data, rows);
        }
        top += rows;
    }
}

LOOP void update(const Update *job) {
    const View *cells = &job->a.cells;
    int down = !lies_by_rows(cells);
    const View *along = down ? &job->x : &job->y, *across = down ? &job->y : &job->x;
    if (along->rows > 4 * STRIP && grid(cells, !down).down == 1)
        return update_long_columns(job, grid(cells, !down), along, across);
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
