/* Products and updates of Hermitian and triangular matrices. */
#pragma once

#include "columns.h"
#include "maps.h"

/* sums = what the stored columns `left` to `right` give to A x. */
LOOP void triangle_sums(const Product *job, void *space, Index left, Index right) {
    Columns a = columns_of(&job->a);
    Number *sums = space;
    Grid x = grid(&job->x, 0);
    Index n = job->a.rows, step = a.cells.down + a.cells.across + a.bend * left;
    int is_triangular = job->a.structure == TRIANGULAR;
    int unit = is_triangular && job->a.unit_diagonal;
    Mask a_signs = conjugation(a.conj), x_signs = conjugation(job->x.conj);
    if (right - left < n) memset(sums, 0, n * sizeof(Number));
    memset(sums + n, 0, SPARE_BYTES);
    const Number *diagonal = column(&a, left) + left * a.cells.down;
    for (Index j = left; j < right; j++, diagonal += step += a.bend) {
        Pack term = flip(load(cell(x, j, 0), 1), x_signs);
        if (a.is_hermitian) term *= diagonal->part[0];
        else if (!unit) term = multiply(term, flip(load(diagonal, 1), a_signs));
        store(sums + j, 1, term);
    }
    int ways = !is_triangular ? BOTH : a.transposed ? TRANSPOSED : STRAIGHT;
    add_block(sums, &a, ways, &job->x, (Span){0, n}, (Span){left, right});
}

LOOP void triangle_product(const Product *job, void *sums) {
    triangle_sums(job, sums, 0, job->a.rows);
    deliver(job, 0, sums, job->a.rows);
}

/* The product of `by` and one number, as a factor. */
INLINE Factor factor_times(Factor by, const Number *number, int conj_pack) {
    Pack value = times(by, load(number, 1));
    Split parts = {SHUFFLE(value, value, SAME, 0), SHUFFLE(value, value, SAME, PARTS - 1)};
    return split_factor(parts, 0, conj_pack);
}

INLINE void update_columns(const Update *job, int rank, Index left, Index right) {
    Columns a = columns_of(&job->a);
    if (a.low == 1) a.low = 0;
    else a.high = 0;
    /* Cells that hold the conjugate of A take the conjugate of the update. */
    int conj_x = job->x.conj != a.conj, conj_y = job->y.conj != a.conj;
    Scalar alpha = job->alpha, conjugate = alpha;
    (a.conj ? &alpha : &conjugate)->im *= -1;
    Factor for_x = factor(alpha, !conj_y), for_y = factor(conjugate, !conj_x);
    Grid x = grid(&job->x, 0), y = grid(&job->y, 0), cells = {column(&a, left), a.cells.down};
    Span all = {0, job->a.rows};
    int contiguous = cells.down == 1 && x.down == 1 && y.down == 1;
    for (Index j = left; j < right; j++, cells.data += a.cells.across + a.bend * j) {
        Factor by_x = factor_times(for_x, cell(y, j, 0), conj_x);
        Factor by_y = factor_times(for_y, cell(x, j, 0), conj_y);
        Span rows = rows_held(&a, j, all);
        Grid z = from(cells, rows.first, 0), u = from(x, rows.first, 0), v = from(y, rows.first, 0);
        Index n = rows.end - rows.first;
#define UPDATE(cells, first, second, count)                                                        \
    Pack sum = add_times(load(cells, count), by_x, load(first, count));                          \
    store(cells, count, rank == 2 ? add_times(sum, by_y, load(second, count)) : sum)
        if (contiguous) IN_PIECES(i, n, WIDTH, UPDATE(z.data + i, u.data + i, v.data + i, count));
        else ALONG(i, n, 0, UPDATE(cell(z, i, 0), cell(u, i, 0), cell(v, i, 0), count));
        if (PARTS == 2) cell(cells, j, 0)->part[PARTS - 1] = 0;
    }
}

/* Of the stored columns `left` to `right`. */
LOOP void triangle_update(const Update *job, Index left, Index right) {
    if (job->rank == 1) update_columns(job, 1, left, right);
    else update_columns(job, 2, left, right);
}
