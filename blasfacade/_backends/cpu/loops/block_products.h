/* Products of blocks, with a tile of the result in registers. */
#pragma once

#include "skinny.h"
#include "tiles.h"

INLINE void count_work(Lookahead *ahead, Index work) {
    if ((ahead->work += work) >= ahead->due) make_requests(ahead);
}

/* The sums of a tile fill half of the registers. */
enum { TILE_SUMS = PACK_BYTES == 64 ? 16 : 8, TILE_COLS = 4, TILE_PACKS = TILE_SUMS / TILE_COLS };

/* The rows that any of `cols` columns from j on wants, and those that all of them do. */
INLINE Span wanted_by_any(const Block *job, Index j, int cols) {
    return (Span){most(j + job->low, 0), least(j + cols + job->high, job->y.rows)};
}

INLINE Span wanted_by_all(const Block *job, Index j, int cols) {
    return (Span){most(j + cols - 1 + job->low, 0), least(j + 1 + job->high, job->y.rows)};
}

/* A conjugate of `a` is taken of x and of the sum instead. `turn` gives a times i, or times -i. */
typedef struct { Factor alpha, beta; Mask turn; int reads_y; } Finish;

/* A tile that is not whole has one pack, of which only the wanted lanes are touched. In a short
   one, those are the same in each column. */
enum { WHOLE_TILE, EDGE_TILE, SHORT_TILE };
enum { TILE_ROWS = TILE_PACKS * WIDTH, SHORT_TILE_COLS = 8 };

INLINE void outer_tile(const Block *job, const Finish *with, Index top, Index left, int cols,
                       int kind) {
    const int is_whole = kind == WHOLE_TILE, packs = is_whole ? TILE_PACKS : 1;
    const Number *a = (const Number *)job->a.data + top;
    Grid x = from(grid(&job->x, 0), 0, left), y = from(grid(&job->y, 0), top, left);
    Mask inside = below(least(job->y.rows - top, WIDTH), 0), wanted[SHORT_TILE_COLS];
    Pack sums[SHORT_TILE_COLS][TILE_PACKS];
#define EACH_SUM UNROLLED(j, cols) UNROLLED(i, packs)
    EACH_SUM sums[j][i] = spread(0);
    Index step = job->a.col_step, depth = job->a.cols;
    do {
        Pack cells[TILE_PACKS], turned[TILE_PACKS];
        UNROLLED(i, packs) {
            cells[i] = is_whole ? load_once(a + i * WIDTH) : load_where(a, inside);
            turned[i] = flip(swap_parts(cells[i]), with->turn);
        }
        EACH_SUM {
            sums[j][i] += cells[i] * split_one(cell(x, 0, j)).re;
            if (PARTS == 2) sums[j][i] += turned[i] * split_one(cell(x, 0, j)).im;
        }
        a += step += job->bend, x.data += x.down;
    } while (--depth);
    UNROLLED(j, cols) {
        Index first = left + j + job->low - top, last = left + j + job->high - top;
        wanted[j] = inside;
        if (kind == EDGE_TILE && first > 0) wanted[j] &= ~below(least(first, WIDTH), 0);
        if (kind == EDGE_TILE && last < WIDTH) wanted[j] &= below(most(last + 1, 0), 0);
    }
#define PLACE (y.data + j * y.across + i * WIDTH)
#define OLD (is_whole ? load(PLACE, WIDTH) : load_where(PLACE, wanted[j]))
    if (PARTS == 1 || with->alpha.real) EACH_SUM sums[j][i] *= with->alpha.straight;
    else EACH_SUM sums[j][i] = times(with->alpha, sums[j][i]);
    if (with->reads_y) EACH_SUM sums[j][i] += with->beta.straight * OLD;
    if (PARTS == 2 && !with->beta.real) EACH_SUM sums[j][i] += with->beta.crossed * swap_parts(OLD);
    if (is_whole || (kind == SHORT_TILE && top + WIDTH <= job->y.rows))
        EACH_SUM store(PLACE, WIDTH, sums[j][i]);
    else EACH_SUM store_where(PLACE, wanted[j], sums[j][i]);
}

/* Asks for the tile that comes a little after the one at (i, j), perhaps in the next columns. */
INLINE void prefetch_tile(const Block *job, Span rows, Index i, Index j, int cols) {
    const Number *y = cell(grid(&job->y, 0), 0, j);
    Index soon = i + AHEAD_BYTES / sizeof(Number), step = job->y.col_step;
    if (soon >= rows.end) soon += cols * step + rows.first - rows.end;
    UNROLLED(k, cols) UNROLLED(line, TILE_PACKS * PACK_BYTES / CACHE_LINE)
        prefetch(y, soon + k * step + line * (CACHE_LINE / sizeof(Number)));
}

/* Of `cols` columns from j on, the rows before `end`. */
INLINE void outer_tiles(const Block *job, const Finish *with, Index j, int cols, Index end,
                        Lookahead *ahead) {
    Span any = wanted_by_any(job, j, cols), all = wanted_by_all(job, j, cols);
    Index work = (job->a.cols * PARTS + 2) * (cols + 1);
    for (Index i = any.first & -WIDTH; i < least(any.end, end);) {
        int is_whole = i >= all.first && i + TILE_ROWS <= all.end;
        count_work(ahead, is_whole ? work * TILE_PACKS : work);
        if (job->is_y_far) prefetch_tile(job, any, i, j, cols);
        if (is_whole) outer_tile(job, with, i, j, cols, WHOLE_TILE), i += TILE_ROWS;
        else outer_tile(job, with, i, j, cols, EDGE_TILE), i += WIDTH;
    }
}

/* The rows from `top` on, of the columns before `end`. */
LOOP void short_tiles(const Block *given, const Finish *finish, Index top, Index end,
                      Lookahead *ahead) {
    /* Copies, since the compiler must take any store to y as one to these. */
    const Block job = *given;
    const Finish with = *finish;
    Index work = (job.a.cols * PARTS + 2) * (SHORT_TILE_COLS + 1);
    for (Index j = 0; j < end; j += SHORT_TILE_COLS)
        for (Index i = top; i < job.y.rows; i += WIDTH)
            count_work(ahead, work), outer_tile(&job, &with, i, j, SHORT_TILE_COLS, SHORT_TILE);
}

/* The columns of `a` are contiguous. */
LOOP void outer_products(const Block *job, Lookahead *ahead) {
    Finish with = {factor(job->alpha, job->a.conj), factor(job->beta, 0), conjugation(1)};
    with.alpha.real = job->alpha.im == 0, with.beta.real = job->beta.im == 0;
    with.reads_y = !equals(job->beta, 0);
    if (job->a.conj == job->x.conj) with.turn ^= sign_bits();
    Index rows = job->y.rows, cols = job->y.cols, bottom = rows & -TILE_ROWS;
    int is_all_wanted = job->low <= -cols && job->high >= rows;
    Index short_cols = is_all_wanted && !job->is_y_far ? cols & -SHORT_TILE_COLS : 0;
    Index skipped = bottom ? 0 : short_cols;
    IN_PIECES(k, cols - skipped, TILE_COLS, Index j = skipped + k;
              outer_tiles(job, &with, j, count, j < short_cols ? bottom : rows, ahead));
    if (bottom < rows && short_cols) short_tiles(job, &with, bottom, short_cols, ahead);
}

/* A complex sum takes two registers: the products of like parts, and those of unlike ones. */
enum { DOT_ROWS = TILE_SUMS / PARTS < 8 || WIDTH < 4 ? (WIDTH < 2 ? 1 : 2) : 4 };
enum { DOT_COLS = TILE_SUMS / PARTS < 16 ? 2 : 4 };

/* A tile that lacks rows repeats its last one. */
INLINE void dot_tile(const Block *job, Index top, Index left, int cols) {
    Index depth = job->a.cols, rows = least(job->y.rows - top, DOT_ROWS), k = 0;
    const Number *a[DOT_ROWS], *x[DOT_COLS];
    Pack like[DOT_COLS][DOT_ROWS], unlike[DOT_COLS][DOT_ROWS];
    UNROLLED(i, DOT_ROWS) {
        Index row = top + least(i, rows - 1);
        a[i] = cell(grid(&job->a, 0), row, 0) + job->bend * (row * (row + 1) >> 1);
    }
    UNROLLED(j, cols) x[j] = cell(grid(&job->x, 0), 0, left + j);
    UNROLLED(j, cols) UNROLLED(i, DOT_ROWS) like[j][i] = unlike[j][i] = spread(0);
#define ADD_DOTS(LOAD)                                                                             \
    Pack cells[DOT_ROWS];                                                                          \
    UNROLLED(i, DOT_ROWS) cells[i] = LOAD(a[i] + k);                                               \
    UNROLLED(j, cols) {                                                                            \
        Pack factors = LOAD(x[j] + k);                                                             \
        UNROLLED(i, DOT_ROWS) {                                                                    \
            like[j][i] += cells[i] * factors;                                                      \
            if (PARTS == 2) unlike[j][i] += cells[i] * swap_parts(factors);                        \
        }                                                                                          \
    }
#define LAST_PACK(source) load_where(source, below(depth - k, 0))
    for (; k + WIDTH <= depth; k += WIDTH) { ADD_DOTS(load_once); }
    if (k < depth) { ADD_DOTS(LAST_PACK); }
    Mask like_signs = conjugation(job->a.conj == job->x.conj);
    Mask unlike_signs = conjugation(job->a.conj) ^ (Mask)swap_parts((Pack)conjugation(job->x.conj));
    UNROLLED(j, cols) {
        Pack packs[8];
        UNROLLED(i, DOT_ROWS) {
            Pack re = flip(like[j][i], like_signs), im = flip(unlike[j][i], unlike_signs);
            packs[i] = PARTS == 1 ? re : FOLD(re, im, 1);
        }
        Pack sums = add_across_each(packs, DOT_ROWS) * (Real)job->alpha.re;
        Number *y = cell(grid(&job->y, 0), top, left + j);
        if (rows == DOT_ROWS) add_to(y, DOT_ROWS, sums);
        else store_where(y, below(rows, 0), load_where(y, below(rows, 0)) + sums);
    }
}

/* The rows of `a` and the columns of x are contiguous, alpha is real and beta is 1. Unwanted cells
   may be written too. */
LOOP void inner_products(const Block *job, Lookahead *ahead) {
    Index work = (job->a.cols / WIDTH * PARTS + 4) * DOT_ROWS;
    IN_PIECES(j, job->y.cols, DOT_COLS,
        Span rows = wanted_by_any(job, j, count);
        for (Index i = rows.first & -DOT_ROWS; i < rows.end; i += DOT_ROWS)
            count_work(ahead, work * (count + 1)), dot_tile(job, i, j, count));
}
