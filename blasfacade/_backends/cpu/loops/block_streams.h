/* Products with up to STREAM_VECTORS vectors, in one steady pass down a few columns at a time. */
#pragma once

#include "columns.h"
#include "skinny.h"

enum { STREAM_LEAD = 1024 / sizeof(Number) };

/* For the columns from `left` on. Near their end, it asks for the start of the next ones. */
INLINE void stream_columns(const Block *straight, const Block *turned, Index left, int ways,
                           int vectors) {
    const Block *any = ways & STRAIGHT ? straight : turned;
    const View lines = ways & STRAIGHT ? any->a : transposed(any->a);
    const Number *a[STREAM_COLUMNS], *x[STREAM_VECTORS];
    Number *sums[STREAM_VECTORS];
    Factor factors[STREAM_VECTORS][STREAM_COLUMNS];
    Pack dots[STREAM_VECTORS][8];
#define EACH_PAIR UNROLLED(v, vectors) UNROLLED(k, STREAM_COLUMNS)
    UNROLLED(k, STREAM_COLUMNS)
        a[k] = cell(grid(&lines, 0), 0, left + k) + any->bend * ((left + k) * (left + k + 1) >> 1);
    if (ways & STRAIGHT) {
        Pack sign = flip(spread(straight->alpha.re), conjugation(straight->x.conj));
        UNROLLED(v, vectors) sums[v] = cell(grid(&straight->y, 0), 0, v);
        EACH_PAIR {
            Split parts = split_one(cell(grid(&straight->x, 0), left + k, v));
            parts = (Split){parts.re * split(sign).re, parts.im * split(sign).im};
            factors[v][k] = split_factor(parts, 0, lines.conj);
        }
    }
    if (ways & TRANSPOSED) UNROLLED(v, vectors) x[v] = cell(grid(&turned->x, 0), 0, v);
    EACH_PAIR dots[v][k] = spread(0);
    Mask turn = conjugation(1);
    if (ways & TRANSPOSED && turned->a.conj == turned->x.conj) turn ^= sign_bits();
    Index next_columns = STREAM_COLUMNS * (a[2] - a[1] + 3 * any->bend);
    Index lead = STREAM_LEAD, skipped = 0;
    for (; lead > lines.rows; lead -= lines.rows) skipped += next_columns;
    for (Index i = 0; i < lines.rows; i += WIDTH) {
        Pack cells[STREAM_COLUMNS];
        Index ahead = i + lead + skipped + (i + lead < lines.rows ? 0 : next_columns - lines.rows);
        UNROLLED(k, STREAM_COLUMNS) prefetch(a[k], ahead), cells[k] = load_once(a[k] + i);
        UNROLLED(v, vectors) {
            if (ways & TRANSPOSED) {
                Pack whole;
                Split parts = split(*(Pack *)memcpy(&whole, x[v] + i, sizeof whole));
                Factor by = {parts.re, flip(parts.im, turn), 0};
                UNROLLED(k, STREAM_COLUMNS) dots[v][k] = add_times(dots[v][k], by, cells[k]);
            }
            if (!(ways & STRAIGHT)) continue;
            Pack sum = times(factors[v][0], cells[0]);
            UNROLLED(k, STREAM_COLUMNS - 1) sum = add_times(sum, factors[v][k + 1], cells[k + 1]);
            add_to(sums[v] + i, WIDTH, sum);
        }
    }
    if (!(ways & TRANSPOSED)) return;
    enum { AT_ONCE = WIDTH < STREAM_COLUMNS ? WIDTH : STREAM_COLUMNS };
    Pack sign = flip(spread(turned->alpha.re), conjugation(turned->a.conj));
    UNROLLED(v, vectors) UNROLLED(k, STREAM_COLUMNS / AT_ONCE)
        add_to(cell(grid(&turned->y, 0), left + k * AT_ONCE, v), AT_ONCE,
               sign * add_across_each(dots[v] + k * AT_ONCE, AT_ONCE));
}

/* Does either block, or both if the matrix of one is the other's mirror image. They are as
   `outer_products` and `inner_products` take them, with a real alpha and a beta of 1, but the
   matrix has whole cache lines of whole groups of columns. */
LOOP void stream_products(const Block *straight, const Block *turned) {
    Index cols = straight ? straight->a.cols : turned->a.rows;
    Index vectors = (straight ? straight : turned)->y.cols;
#define STREAM(ways, count)                                                                        \
    if (vectors == count)                                                                          \
        for (Index left = 0; left < cols; left += STREAM_COLUMNS)                                  \
    stream_columns(straight, turned, left, ways, count)
#define STREAM_ANY(ways) STREAM(ways, 1); STREAM(ways, 2); STREAM(ways, 3); STREAM(ways, 4)
    if (!turned) { STREAM_ANY(STRAIGHT); }
    else if (!straight) { STREAM_ANY(TRANSPOSED); }
    else { STREAM_ANY(BOTH); }
}
