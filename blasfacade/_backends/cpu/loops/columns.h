/* Dense triangles, packed triangles and bands, all seen as columns that each hold a run of rows,
   and their products with a vector. */
#pragma once

#include "tiles.h"

/* Column j holds rows j + low to j + high. It lies `bend` j further from its predecessor than
   `across` says. The job's matrix is this one, or its transpose or conjugate as flagged. */
typedef struct { Grid cells; Index bend, low, high; int transposed, conj, is_hermitian; } Columns;

INLINE Number *column(const Columns *a, Index j) {
    return cell(a->cells, 0, j) + a->bend * (j * (j + 1) >> 1);
}

INLINE Span rows_held(const Columns *a, Index j, Span rows) {
    return (Span){most(j + a->low, rows.first), least(j + a->high + 1, rows.end)};
}

/* Of a matrix with a triangle, they leave out the diagonal. */
INLINE Columns columns_of(const Matrix *a) {
    int turned = is_stored_by_rows(a), upper = (a->triangle == UPPER) != turned;
    Index n = a->rows;
    Columns of = {grid(&a->cells, turned), 0, upper ? -n : 1, upper ? -1 : n,
                  a->transposed || turned, a->cells.conj, a->structure == HERMITIAN};
    if (of.is_hermitian) of.conj ^= turned;
    if (a->storage == PACKED) {
        of.bend = upper ? of.cells.down : -of.cells.down;
        of.cells.across = upper ? 0 : n * of.cells.down;
    } else if (a->storage == BAND) {
        of.cells = from(of.cells, a->ku, 0);
        of.cells.across -= of.cells.down;
        of.low = a->triangle == LOWER ? 1 : -a->ku;
        of.high = a->triangle == UPPER ? -1 : a->kl;
    }
    return of;
}

/* What to add to the sums: A x, its transpose's product, or A x and its mirror image's. */
enum { STRAIGHT = 1, TRANSPOSED = 2, BOTH = 3 };
enum { GROUP = 4 }; /* columns that share a pass over the vectors */

/* For `count` columns from j on. Packs of sums always start at the same places, because a load
   that straddles two recent stores is slow. */
INLINE void add_group(Number *sums, const Columns *a, int ways, Grid x, int conj_x, Span rows,
                      Index j, int count) {
    const Number *starts[GROUP] = {column(a, j)}, *next = cell(x, j, 0);
    Index step = a->cells.across + a->bend * j;
    Split factors[GROUP];
    Sum dots[GROUP] = {0};
    UNROLLED(k, GROUP) {
        if (k > 0) starts[k] = starts[k - 1] + (step += a->bend);
        if (k > 0 && k < count) next += x.down;
        if (ways & STRAIGHT) factors[k] = split_one(next);
    }
    Span left = rows_held(a, j, rows), right = rows_held(a, j + count - 1, rows);
    Index last_whole = count == GROUP ? left.end - WIDTH : -1;
#define ADD_PACKS(LOAD, FACTOR)                                                                    \
    Sum sum = {0};                                                                                 \
    UNROLLED(k, GROUP) {                                                                           \
        Pack cells = LOAD(starts[k] + i);                                                          \
        if (ways & STRAIGHT) sum = add_product(sum, cells, FACTOR);                                \
        if (ways & TRANSPOSED) dots[k] = add_product(dots[k], cells, split(LOAD(x.data + i)));     \
    }                                                                                              \
    if (ways & STRAIGHT) add_to(sums + i, WIDTH, settle(sum, conj, conj_x))
#define WHOLE(source) load(source, WIDTH)
#define HELD(source) load_where(source, HELD_LANES)
#define HELD_LANES (below(high, k) & ~below(low, k) & below(end, 0) & present[k])
/* Unmasked, an infinite factor would leave NaN in rows that its column does not hold. */
#define HELD_FACTOR ((Split){keep(factors[k].re, HELD_LANES), keep(factors[k].im, HELD_LANES)})
    const int conj = a->conj;
    Mask present[GROUP];
    UNROLLED(k, GROUP) present[k] = (Mask)((Words){0} + count > k);
    for (Index i = rows.first + ((left.first - rows.first) & -WIDTH); i < right.end; i += WIDTH) {
        if (i >= right.first)
            for (; i <= last_whole; i += WIDTH) { ADD_PACKS(WHOLE, factors[k]); }
        if (i >= right.end) break;
        int low = most(j + a->low - i, -GROUP), high = least(j + a->high + 1 - i, WIDTH);
        int end = least(rows.end - i, WIDTH);
        ADD_PACKS(HELD, HELD_FACTOR);
    }
    if (!(ways & TRANSPOSED)) return;
    enum { AT_ONCE = WIDTH < GROUP ? WIDTH : GROUP };
    Pack packs[GROUP];
    int conj_dots = conj != (ways == BOTH && a->is_hermitian);
    UNROLLED(k, GROUP) packs[k] = settle(dots[k], conj_dots, conj_x);
    UNROLLED(k, GROUP / AT_ONCE)
        add_to(sums + j + k * AT_ONCE, AT_ONCE, add_across_each(packs + k * AT_ONCE, AT_ONCE));
}

INLINE void add_stepped(Number *sums, const Columns *a, int ways, Grid x, int conj_x, Span rows,
                        Index j) {
    Grid cells = {column(a, j), a->cells.down};
    Sum dot = {0};
    rows = rows_held(a, j, rows);
    for (Index i = rows.first; i < rows.end; i++) {
        Pack value = load(cell(cells, i, 0), 1);
        if (ways & TRANSPOSED) dot = add_product(dot, value, split_one(cell(x, i, 0)));
        if (!(ways & STRAIGHT)) continue;
        Sum term = add_product((Sum){0}, value, split_one(cell(x, j, 0)));
        add_to(sums + i, 1, settle(term, a->conj, conj_x));
    }
    int conj_dot = a->conj != (ways == BOTH && a->is_hermitian);
    if (ways & TRANSPOSED) add_to(sums + j, 1, settle(dot, conj_dot, conj_x));
}

/* Adds the product with a block of A. The sums are followed by SPARE_BYTES, to which it adds 0. */
LOOP void add_block(Number *sums, const Columns *of, int ways, const View *vector, Span rows,
                    Span cols) {
    const Columns a = *of;
    Grid x = grid(vector, 0);
    int conj_x = vector->conj;
#define IN_GROUPS(ways)                                                                            \
    for (Index j = cols.first; j < cols.end; j += GROUP)                                           \
        add_group(sums, &a, ways, x, conj_x, rows, j, least(GROUP, cols.end - j))
    if (a.cells.down != 1 || (ways & TRANSPOSED && x.down != 1))
        for (Index j = cols.first; j < cols.end; j++)
            add_stepped(sums, &a, ways, x, conj_x, rows, j);
    else if (ways == STRAIGHT) IN_GROUPS(STRAIGHT);
    else if (ways == TRANSPOSED) IN_GROUPS(TRANSPOSED);
    else IN_GROUPS(BOTH);
}
