/* Banded products: a block of the result at a time, and in it a diagonal or a column at a time. */
#pragma once

#include "columns.h"
#include "maps.h"

enum { BAND_BLOCK = 64 * WIDTH, WIDE_BAND = sizeof(Number) == 16 ? 7 : 10 };

/* sums += a x, number by number. Only the real part of a counts if `real` is set. */
LOOP void add_diagonal(Number *sums, Grid a, int conj_a, int real, Grid x, int conj_x, Index n) {
    Mask a_signs = conjugation(conj_a), x_signs = conjugation(conj_x);
#define ADD_TERMS(cells)                                                                           \
    Pack u = flip(cells, a_signs), v = flip(load(cell(x, i, 0), count), x_signs);                  \
    add_to(sums + i, count, real ? split(u).re * v : multiply(u, v))
    if (PARTS == 1 && a.down != 1 && x.down == 1)
        IN_PIECES(i, n, WIDTH, ADD_TERMS(load_stepped(from(a, i, 0), count)));
    else ALONG(i, n, a.down == 1 && x.down == 1, ADD_TERMS(load(cell(a, i, 0), count)));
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
        Columns band = columns_of(a);
        Span own = {top, end}, others = {most(top - below, 0), least(end + above, cols)};
        band.conj = conj;
        if (transposed) add_block(sums - top, &band, TRANSPOSED, &job->x, others, own);
        else add_block(sums - top, &band, STRAIGHT, &job->x, own, others);
        if (a->structure == GENERAL) return;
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
    _Alignas(PACK_BYTES) Number sums[BAND_BLOCK + SPARE_BYTES / sizeof(Number)];
    for (Index block = 0; block < blocks; block++) {
        Index top = first + (backwards ? blocks - 1 - block : block) * BAND_BLOCK;
        Index n = least(BAND_BLOCK, end - top);
        if (a->structure == TRIANGULAR && a->unit_diagonal)
            scale((Grid){sums, 1, 0}, factor((Scalar){.re = 1, .real = 1}, 0),
                  from(grid(&job->x, 0), top, 0), n, 1);
        else memset(sums, 0, n * sizeof(Number));
        memset(sums + n, 0, SPARE_BYTES);
        add_band(sums, job, top, top + n, 0);
        if (a->structure == HERMITIAN) add_band(sums, job, top, top + n, 1);
        deliver(job, top, sums, n);
    }
}
