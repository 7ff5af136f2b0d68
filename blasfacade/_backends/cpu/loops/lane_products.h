/* Levels 2 and 3 for a group of small items. */
#pragma once

#include "groups.h"

/* Eight registers of sums hide the latency of a multiply-add. */
enum { BLOCK_ROWS = 4 / PARTS, BLOCK_COLS = 2 };

/* sums = a block of A X, over `depth` terms. */
INLINE void block_sums(Cell *sums, Tile a, Tile x, int rows, int cols, Index depth) {
    UNROLLED(k, rows * cols) sums[k] = constant(0, 0);
    for (Index k = 0; k < depth; k++)
        UNROLLED(i, rows) UNROLLED(j, cols)
            sums[i * cols + j] = plus_product(sums[i * cols + j], *at(a, i, k), *at(x, k, j));
}

/* y = A X, in at least its `triangle`. */
LOOP void multiply_tiles(Round *round, const Tile *tiles, Index rows, Index cols, Index depth,
                         int triangle) {
    const Tile y = tiles[0], a = tiles[1], x = tiles[2];
    IN_PIECES(j, cols, BLOCK_COLS,
        enum { width = count };
        Index top = triangle == LOWER ? j : 0, n = (triangle == UPPER ? j + width : rows) - top;
        IN_PIECES(i, n, BLOCK_ROWS,
            look_ahead(round);
            Tile block = corner(y, top + i, j);
            Tile left = corner(a, top + i, 0), right = corner(x, 0, j);
            EACH_GROUP(g) {
                Cell sums[BLOCK_ROWS * BLOCK_COLS];
                block_sums(sums, shifted(left, g), shifted(right, g), count, width, depth);
                UNROLLED(r, count) UNROLLED(c, width) at(block, r, c)[g] = sums[r * width + c];
            }));
}

/* A matrix with so many diagonals on each side of the main one. The rest takes no part, as even a
   zero would turn an infinity into NaN. */
typedef struct { Tile cells; Index rows, cols, below, above; int unit; } Banded;

/* y = A X, which are apart. */
LOOP void multiply_band(Round *round, const Banded *a, Tile y, Tile x, Index cols) {
    for (Index i = 0; i < a->rows; i++) {
        Index first = most(i - a->below, 0), end = least(i + a->above + 1, a->cols);
        if (a->unit) a->below ? end-- : first++;
        first = least(first, end);
        look_ahead(round);
        IN_PIECES(j, cols, BLOCK_ROWS, EACH_GROUP(g) {
            Cell sums[BLOCK_ROWS];
            Tile row = shifted(corner(a->cells, i, first), g), right = shifted(corner(x, 0, j), g);
            block_sums(sums, row, corner(right, first, 0), 1, count, end - first);
            if (a->unit) UNROLLED(c, count) sums[c] = plus(sums[c], *at(right, i, c));
            UNROLLED(c, count) at(y, i, j + c)[g] = sums[c];
        });
    }
}

/* y = inverse(A) y. The terms come in the order in which they were found, so few must wait. */
LOOP void substitute_lanes(Round *round, const Banded *band, const Tile *unknowns, Index cols) {
    Tile a = band->cells, y = *unknowns;
    Index n = band->rows, reach = band->below + band->above;
    if (band->above) {
        a = (Tile){at(a, n - 1, n - 1), -a.down, -a.across};
        y = (Tile){at(y, n - 1, 0), -y.down, y.across};
    }
    for (Index i = 0, unit = band->unit; i < n; i++) {
        Index first = most(i - reach, 0);
        IN_PIECES(j, cols, 4, look_ahead(round); EACH_GROUP(g) {
            Tile row = shifted(corner(a, i, 0), g), x = shifted(corner(y, 0, j), g);
            Cell rest[4];
            UNROLLED(c, count) rest[c] = *at(x, i, c);
            for (Index k = first; k < i; k++)
                UNROLLED(c, count) rest[c] = minus_product(rest[c], *at(row, 0, k), *at(x, k, c));
            if (unit) UNROLLED(c, count) *at(x, i, c) = rest[c];
            else {
                Divisor by = divisor(*at(row, 0, i));
                UNROLLED(c, count) put_quotient(at(x, i, c), rest[c], &by);
            }
        });
    }
}

/* output = alpha sums + beta output, without the terms whose factor is 0. */
LOOP void add_to_output(Round *round, const Cell *sums, int has_alpha_already) {
    const Scalar *alpha = factor_in((Job *)round->plan->job, FIRST_FACTOR);
    const Scalar *beta = factor_in((Job *)round->plan->job, SECOND_FACTOR);
    const Cell *alphas = tile_of(round, FIRST_FACTOR).data;
    const Cell *betas = tile_of(round, SECOND_FACTOR).data;
    const Cell zero = constant(0, 0), by = has_alpha_already ? constant(1, 0) : *alphas;
    Cell *y = tile_of(round, OUTPUT).data;
    if (!is_host(beta, 0)) read_role(round, OUTPUT);
    if (!alpha->device && is_host(beta, 0)) EACH_CELL(k, g, OUTPUT) y[k] = scaled(by, sums[k]);
    else if (!alpha->device && is_host(beta, 1))
        EACH_CELL(k, g, OUTPUT) y[k] = plus(y[k], scaled(by, sums[k]));
    else EACH_CELL(k, g, OUTPUT) {
        Cell old = either(is_value(betas[g], 1), y[k], scaled(betas[g], y[k]));
        Cell term = has_alpha_already ? sums[k] : scaled(alphas[g], sums[k]);
        old = either(is_value(betas[g], 0), zero, old);
        y[k] = either(is_value(alphas[g], 0), old, plus(old, term));
    }
}

INLINE Banded banded(Tile cells, const Matrix *a) {
    Index below = a->storage == BAND ? a->kl : a->rows;
    Index above = a->storage == BAND ? a->ku : a->cols;
    int unit = a->structure == TRIANGULAR && a->unit_diagonal;
    if (a->structure == TRIANGULAR) *(a->triangle == UPPER ? &below : &above) = 0;
    else if (a->structure != GENERAL) below = above = most(below, above);
    if (a->transposed) return (Banded){turned(cells), a->cols, a->rows, above, below, unit};
    return (Banded){cells, a->rows, a->cols, below, above, unit};
}

INLINE void mirror(Tile a, Index n, Index reach, int hermitian) {
    for (Index j = 0; j < n; j++) {
        if (PARTS == 2 && hermitian) at(a, j, j)->IM = spread(0);
        for (Index i = j + 1; i < least(n, j + reach + 1); i++)
            *at(a, j, i) = hermitian ? conjugated(*at(a, i, j)) : *at(a, i, j);
    }
}

LOOP void product_lanes(Round *round, const Product *job) {
    const Matrix *matrix = &job->a;
    int in_place = matrix->structure == TRIANGULAR;
    int is_plain = is_host(&job->alpha, 1) && is_host(&job->beta, 0) && (job->solve || !in_place);
    Tile y = tile_of(round, OUTPUT), cells = tile_of(round, FIRST_INPUT), sums = y;
    Tile x = in_place ? y : tile_of(round, SECOND_INPUT);
    Banded a = banded(cells, matrix);
    if (!is_plain) gather_factors(round);
    if (gather(round, FIRST_INPUT) && matrix->structure != GENERAL && !in_place)
        EACH_GROUP(g) mirror(shifted(matrix->triangle == LOWER ? cells : turned(cells), g), a.rows,
                             a.below, matrix->structure == HERMITIAN);
    gather(round, in_place ? OUTPUT : SECOND_INPUT);
    if (job->solve) {
        const Cell *alphas = tile_of(round, FIRST_FACTOR).data;
        if (!is_plain) EACH_CELL(k, g, OUTPUT) y.data[k] = scaled(alphas[g], y.data[k]);
        substitute_lanes(round, &a, &y, job->y.cols);
        if (job->alpha.device) add_to_output(round, y.data, 1);
    } else {
        if (!is_plain) sums.data = spare_cells(round);
        if (in_place || matrix->storage == BAND) multiply_band(round, &a, sums, x, job->y.cols);
        else multiply_tiles(round, (Tile[]){sums, a.cells, x}, a.rows, job->y.cols, a.cols, FULL);
        if (!is_plain) add_to_output(round, sums.data, 0);
    }
    scatter(round, OUTPUT);
}

/* The sums of a rank-2 update are alpha x adjoint(y), and the adjoint of that. */
INLINE void add_mirrored(Tile sums, Index n, Cell alpha, int hermitian) {
    for (Index j = 0; j < n; j++)
        for (Index i = j; i < n; i++) {
            Cell other = scaled(alpha, *at(sums, j, i));
            *at(sums, i, j) =
                plus(scaled(alpha, *at(sums, i, j)), hermitian ? conjugated(other) : other);
        }
}

LOOP void update_lanes(Round *round, const Update *job) {
    const Cell *alphas = tile_of(round, FIRST_FACTOR).data;
    const Cell *betas = tile_of(round, SECOND_FACTOR).data;
    Tile a = tile_of(round, OUTPUT), x = tile_of(round, FIRST_INPUT), y = x;
    Index n = job->a.rows, depth = job->x.cols;
    int general = job->a.structure == GENERAL, has_y = general || job->rank == 2;
    int hermitian = PARTS == 2 && job->a.structure == HERMITIAN;
    int is_plain = is_host(&job->alpha, 1) && is_host(&job->beta, 0) && !has_y;
    Tile sums = {is_plain ? a.data : spare_cells(round), a.down, a.across};
    gather_factors(round);
    int is_new = gather(round, FIRST_INPUT);
    if (has_y) is_new = gather(round, SECOND_INPUT), y = tile_of(round, SECOND_INPUT);
    if (hermitian) {
        const Cell *given = y.data;
        y.data = tile_of(round, SECOND_INPUT).data;
        if (is_new) EACH_CELL(k, g, FIRST_INPUT) y.data[k] = conjugated(given[k]);
    }
    multiply_tiles(round, (Tile[]){sums, x, turned(y)}, n, job->a.cols, depth,
                   has_y && !general ? FULL : job->a.triangle);
    if (has_y && !general)
        EACH_GROUP(g) add_mirrored(shifted(job->a.triangle == LOWER ? sums : turned(sums), g), n,
                                   alphas[g], hermitian);
    if (!is_plain) add_to_output(round, sums.data, has_y && !general);
    if (hermitian) EACH_GROUP(g) {
        Mask untouched = is_value(alphas[g], 0) & is_value(betas[g], 1);
        for (Index j = 0; j < n; j++) at(a, j, j)[g].IM = keep(at(a, j, j)[g].IM, untouched);
    }
    scatter(round, OUTPUT);
}
