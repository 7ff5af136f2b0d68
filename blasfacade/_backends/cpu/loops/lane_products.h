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
LOOP void multiply_tiles(const Tile *tiles, Index rows, Index cols, Index depth, int triangle) {
    const Tile y = tiles[0], a = tiles[1], x = tiles[2];
    IN_PIECES(j, cols, BLOCK_COLS,
        enum { width = count };
        Index top = triangle == LOWER ? j : 0, n = (triangle == UPPER ? j + width : rows) - top;
        IN_PIECES(i, n, BLOCK_ROWS,
            Cell sums[BLOCK_ROWS * BLOCK_COLS];
            block_sums(sums, corner(a, top + i, 0), corner(x, 0, j), count, width, depth);
            UNROLLED(r, count) UNROLLED(c, width) *at(y, top + i + r, j + c) = sums[r * width + c]));
}

/* A matrix with so many diagonals on each side of the main one. The rest takes no part, as even a
   zero would turn an infinity into NaN. */
typedef struct { Tile cells; Index rows, cols, below, above; int unit; } Banded;

/* y = A X, which are apart. */
LOOP void multiply_band(const Banded *a, Tile y, Tile x, Index cols) {
    for (Index i = 0; i < a->rows; i++) {
        Index first = most(i - a->below, 0), end = least(i + a->above + 1, a->cols);
        if (a->unit) a->below ? end-- : first++;
        first = least(first, end);
        IN_PIECES(j, cols, BLOCK_ROWS,
            Cell sums[BLOCK_ROWS];
            block_sums(sums, corner(a->cells, i, first), corner(x, first, j), 1, count, end - first);
            UNROLLED(c, count) *at(y, i, j + c) = a->unit ? plus(sums[c], *at(x, i, j + c)) : sums[c]);
    }
}

/* y = inverse(A) y. The terms come in the order in which they were found, so few must wait. */
LOOP void substitute_lanes(const Banded *band, const Tile *unknowns, Index cols) {
    Tile a = band->cells, y = *unknowns;
    Index n = band->rows, reach = band->below + band->above;
    if (band->above) {
        a = (Tile){at(a, n - 1, n - 1), -a.down, -a.across};
        y = (Tile){at(y, n - 1, 0), -y.down, y.across};
    }
    for (Index i = 0, unit = band->unit; i < n; i++) {
        Index first = most(i - reach, 0);
        Divisor by = divisor(unit ? constant(1, 0) : *at(a, i, i));
        IN_PIECES(j, cols, 4,
            Cell rest[4];
            UNROLLED(c, count) rest[c] = *at(y, i, j + c);
            for (Index k = first; k < i; k++)
                UNROLLED(c, count) rest[c] = minus_product(rest[c], *at(a, i, k), *at(y, k, j + c));
            if (unit) UNROLLED(c, count) *at(y, i, j + c) = rest[c];
            else UNROLLED(c, count) put_quotient(at(y, i, j + c), rest[c], &by));
    }
}

/* output = alpha sums + beta output, without the terms whose factor is 0. */
INLINE void add_to_output(const Group *group, const Cell *sums, Cell alpha, Cell beta) {
    const Placement *of = &group->plan->of[OUTPUT];
    Cell *y = tile_of(group, OUTPUT).data, zero = constant(0, 0);
    Mask no_sums = is_value(alpha, 0), no_old = is_value(beta, 0), same = is_value(beta, 1);
    if (!bits_of(~no_old | no_sums)) {
        EACH_CELL(k, of) y[k] = scaled(alpha, sums[k]);
        return;
    }
    if (bits_of(~no_old)) read_role(group, OUTPUT);
    if (!bits_of(~same | no_sums | ~is_value(alpha, 1))) {
        EACH_CELL(k, of) y[k] = plus(y[k], sums[k]);
        return;
    }
    EACH_CELL(k, of) {
        Cell old = either(no_old, zero, either(same, y[k], scaled(beta, y[k])));
        y[k] = either(no_sums, old, plus(old, scaled(alpha, sums[k])));
    }
}

INLINE Banded banded(Tile cells, const Matrix *a) {
    Index below = a->storage == BAND ? a->kl : a->rows, above = a->storage == BAND ? a->ku : a->cols;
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

INLINE void product_lanes(const Group *group, const Product *job) {
    const Matrix *matrix = &job->a;
    Cell alpha = gather_factor(group, FIRST_FACTOR, &job->alpha);
    Cell beta = gather_factor(group, SECOND_FACTOR, &job->beta);
    Tile y = tile_of(group, OUTPUT), cells = tile_of(group, FIRST_INPUT);
    Tile x = matrix->structure == TRIANGULAR ? y : tile_of(group, SECOND_INPUT), sums = y;
    Banded a = banded(cells, matrix);
    int is_plain = is_host(&job->alpha, 1) && is_host(&job->beta, 0);
    if (gather(group, FIRST_INPUT) && matrix->structure != GENERAL && matrix->structure != TRIANGULAR)
        mirror(matrix->triangle == LOWER ? cells : turned(cells), a.rows, a.below,
               matrix->structure == HERMITIAN);
    gather(group, matrix->structure == TRIANGULAR ? OUTPUT : SECOND_INPUT);
    if (job->solve) {
        if (!is_plain) EACH_CELL(k, &group->plan->of[OUTPUT]) y.data[k] = scaled(alpha, y.data[k]);
        substitute_lanes(&a, &y, job->y.cols);
        alpha = either(is_value(alpha, 0), constant(0, 0), constant(1, 0));
    } else {
        if (matrix->structure == TRIANGULAR) is_plain = 0;
        if (!is_plain) sums.data = group->scratch + group->plan->spare_cell;
        if (matrix->structure == TRIANGULAR || matrix->storage == BAND)
            multiply_band(&a, sums, x, job->y.cols);
        else multiply_tiles((Tile[]){sums, a.cells, x}, a.rows, job->y.cols, a.cols, FULL);
    }
    if (!is_plain) add_to_output(group, sums.data, alpha, beta);
    scatter(group, OUTPUT);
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

INLINE void update_lanes(const Group *group, const Update *job) {
    Cell alpha = gather_factor(group, FIRST_FACTOR, &job->alpha);
    Cell beta = gather_factor(group, SECOND_FACTOR, &job->beta);
    Tile a = tile_of(group, OUTPUT), x = tile_of(group, FIRST_INPUT), y = x;
    Tile sums = {group->scratch + group->plan->spare_cell, a.down, a.across};
    Index n = job->a.rows, depth = job->x.cols;
    int general = job->a.structure == GENERAL, has_y = general || job->rank == 2;
    int hermitian = PARTS == 2 && job->a.structure == HERMITIAN;
    int is_new = gather(group, FIRST_INPUT);
    if (has_y) is_new = gather(group, SECOND_INPUT), y = tile_of(group, SECOND_INPUT);
    if (hermitian) {
        const Cell *given = y.data;
        y.data = tile_of(group, SECOND_INPUT).data;
        for (Index k = 0; is_new && k < n * depth; k++) y.data[k] = conjugated(given[k]);
    }
    multiply_tiles((Tile[]){sums, x, turned(y)}, n, job->a.cols, depth,
                   has_y ? FULL : job->a.triangle);
    Mask untouched = is_value(alpha, 0) & is_value(beta, 1);
    if (has_y && !general) {
        add_mirrored(job->a.triangle == LOWER ? sums : turned(sums), n, alpha, hermitian);
        alpha = either(is_value(alpha, 0), constant(0, 0), constant(1, 0));
    }
    add_to_output(group, sums.data, alpha, beta);
    for (Index j = 0; hermitian && j < n; j++) at(a, j, j)->IM = keep(at(a, j, j)->IM, untouched);
    scatter(group, OUTPUT);
}
