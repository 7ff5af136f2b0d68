/* Banded products: a block of the result at a time, and in it a diagonal or a column at a time. */
#pragma once

#include "maps.h"
#include "reductions.h"

enum { BAND_BLOCK = 64 * WIDTH, WIDE_BAND = sizeof(Number) == 16 ? 4 : 10 };

/* sums += a x, number by number. Only the real part of a counts if `real` is set. */
LOOP void add_diagonal(Number *sums, Grid a, int conj_a, int real, Grid x, int conj_x, Index n) {
    Mask a_signs = conjugation(conj_a), x_signs = conjugation(conj_x);
    ALONG(i, n, a.down == 1 && x.down == 1, Pack u = flip(load(cell(a, i, 0), count), a_signs);
          Pack v = flip(load(cell(x, i, 0), count), x_signs);
          Pack terms = real ? split(u).re * v : multiply(u, v);
          store(sums + i, count, load(sums + i, count) + terms));
}

/* Adds diagonals `low` to `high` of the same product, a column of the stored band at a time. */
LOOP void add_band_columns(Number *sums, const Product *job, Index top, Index end, Index low,
                           Index high, int transposed, int conj) {
    Grid cells = from(grid(&job->a.cells, 0), job->a.ku, 0), x = grid(&job->x, 0);
    Index cols = job->x.rows;
    cells.down = 1;
    if (transposed) {
        for (Index i = top; i < end; i++) {
            Index j = most(i + low, 0), n = least(i + high + 1, cols) - j;
            if (n <= 0) continue;
            Pack sum = dot_run(from(cells, j - i, i), conj, from(x, j, 0), job->x.conj, n);
            store(sums + (i - top), 1, load(sums + (i - top), 1) + sum);
        }
        return;
    }
    for (Index j = most(top + low, 0); j < least(end + high, cols); j++) {
        Index i = most(j - high, top), n = least(j - low + 1, end) - i;
        const Real *parts = cell(x, j, 0)->part;
        Scalar by = {parts[0], job->x.conj ? -parts[PARTS - 1] : parts[PARTS - 1]};
        add_scaled((Grid){sums + (i - top), 1, 0}, factor(by, conj), from(cells, i - j, j), n, 1);
    }
}

/* Adds rows `top` to `end` of B x, where B is the stored band or its transpose. `mirror` makes it
   the adjoint, without the main diagonal. */
LOOP void add_band(Number *sums, const Product *job, Index top, Index end, int mirror) {
    const Matrix *a = &job->a;
    int transposed = a->transposed || mirror, conj = a->cells.conj != mirror;
    int skips_main = mirror || (a->structure == TRIANGULAR && a->unit_diagonal);
    Index below = transposed ? a->ku : a->kl, above = transposed ? a->kl : a->ku;
    Index cols = job->x.rows;
    Grid diagonals = grid(&a->cells, 1), x = grid(&job->x, 0);
    /* In Fortran order each diagonal is one more stepped pass over the same cache lines. */
    if (a->cells.row_step == 1 && below + above >= WIDE_BAND) {
        int main_apart = a->structure != GENERAL;
        add_band_columns(sums, job, top, end, main_apart && !below ? 1 : -below,
                         main_apart && !above ? -1 : above, transposed, conj);
        if (!main_apart) return;
        below = above = 0;
    }
    /* Diagonal d holds B(i, i + d). */
    for (Index d = most(-below, 1 - end); d <= least(above, cols - 1 - top); d++) {
        if (d == 0 && skips_main) continue;
        Index i = most(top, -d), n = least(end, cols - d) - i;
        Grid cells = transposed ? from(diagonals, i, a->ku + d) : from(diagonals, i + d, a->ku - d);
        add_diagonal(sums + (i - top), cells, conj, d == 0 && a->structure == HERMITIAN,
                     from(x, i + d, 0), job->x.conj, n);
    }
}

LOOP void band_product(const Product *job, Index first, Index end) {
    const Matrix *a = &job->a;
    Index blocks = (end - first + BAND_BLOCK - 1) / BAND_BLOCK;
    /* In place, a block must come before the ones that it reads. */
    int backwards = a->structure == TRIANGULAR && (a->transposed ? a->ku : a->kl) > 0;
    Number sums[BAND_BLOCK];
    for (Index block = 0; block < blocks; block++) {
        Index top = first + (backwards ? blocks - 1 - block : block) * BAND_BLOCK;
        Index n = least(BAND_BLOCK, end - top);
        if (a->structure == TRIANGULAR && a->unit_diagonal)
            scale((Grid){sums, 1, 0}, factor((Scalar){.re = 1, .real = 1}, 0),
                  from(grid(&job->x, 0), top, 0), n, 1);
        else memset(sums, 0, n * sizeof(Number));
        add_band(sums, job, top, top + n, 0);
        if (a->structure == HERMITIAN) add_band(sums, job, top, top + n, 1);
        deliver(job, top, sums, n);
    }
}
