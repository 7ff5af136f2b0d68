/* Banded products: a block of the result at a time, and in it a diagonal at a time. */
#pragma once

#include "maps.h"

enum { BAND_BLOCK = 64 * WIDTH };

/* sums += a x, number by number. Only the real part of a counts if `real` is set. */
LOOP void add_diagonal(Number *sums, Grid a, int conj_a, int real, Grid x, int conj_x, Index n) {
    Mask a_signs = conjugation(conj_a), x_signs = conjugation(conj_x);
    ALONG(i, n, a.down == 1 && x.down == 1, Pack u = flip(load(cell(a, i, 0), count), a_signs);
          Pack v = flip(load(cell(x, i, 0), count), x_signs);
          Pack terms = real ? split(u).re * v : multiply(u, v);
          store(sums + i, count, load(sums + i, count) + terms));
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
