/* Factorisations and solves for a group of small items. */
#pragma once

#include "lane_products.h"

/* Row j trades places with each lane's pivot row: row by row, or by lanes if those are fewer. */
INLINE void swap_rows(Tile a, Index rows, Index cols, Index j, Mask pivots) {
    static const Bits counting[] = {0, 1, 2, 3, 4, 5, 6, 7};
    Mask lanes;
    memcpy(&lanes, counting, sizeof lanes);
    Index below = rows - j - 1, turns = least(below, LANES);
    IN_PIECES(turn, turns, BLOCK_ROWS,
        Cell *lower[BLOCK_ROWS];
        Mask where[BLOCK_ROWS];
        UNROLLED(r, count) {
            Index i = below <= LANES ? j + 1 + turn + r : pivots[turn + r];
            where[r] = below <= LANES ? pivots == (Bits)i : lanes == (Bits)(turn + r);
            lower[r] = at(a, i, 0);
        }
        for (Index k = 0; k < cols; k++) {
            Cell upper = *at(a, j, k), pivot = upper;
            UNROLLED(r, count) {
                Cell old = lower[r][k * a.across];
                pivot = either(where[r], old, pivot);
                lower[r][k * a.across] = either(where[r], upper, old);
            }
            *at(a, j, k) = pivot;
        });
}

/* Both do column j of a factorisation, and return the lanes in which it fails. */
INLINE Mask lu_column(Tile a, Index rows, Index cols, Index j, Cell *found) {
    Pack top = size_of(*at(a, j, j));
    Mask pivots = all_lanes(j);
    for (Index i = j + 1; i < rows; i++) {
        Pack size = size_of(*at(a, i, j));
        pivots = (Mask)choose(size > top, (Pack)all_lanes(i), (Pack)pivots);
        top = higher(size, top);
    }
    found->RE = (Pack)pivots;
    Index n = rows - j - 1;
    if (!n) return top == 0;
    swap_rows(a, rows, cols, j, pivots);
    Divisor by = divisor(either(top == 0, constant(1, 0), *at(a, j, j)));
    IN_PIECES(i, n, BLOCK_ROWS,
        Tile rest = corner(a, j + 1 + i, 0);
        Cell ratios[BLOCK_ROWS];
        UNROLLED(r, count) put_quotient(at(rest, r, j), *at(rest, r, j), &by);
        UNROLLED(r, count) ratios[r] = *at(rest, r, j);
        for (Index k = j + 1; k < cols; k++) {
            Cell upper = *at(a, j, k);
            UNROLLED(r, count) *at(rest, r, k) = minus_product(*at(rest, r, k), ratios[r], upper);
        });
    return top == 0;
}

/* Of the lower triangle. */
INLINE Mask cholesky_column(Tile a, Index order, Index j) {
    Cell square = *at(a, j, j);
    for (Index k = 0; k < j; k++)
        square = minus_product(square, *at(a, j, k), conjugated(*at(a, j, k)));
    Pack root = square_roots(square.RE);
    *at(a, j, j) = cell_of(root, spread(0));
    Index n = order - j - 1;
    IN_PIECES(i, n, BLOCK_ROWS,
        Tile rest = corner(a, j + 1 + i, 0);
        Cell sums[BLOCK_ROWS];
        UNROLLED(r, count) sums[r] = *at(rest, r, j);
        for (Index k = 0; k < j; k++) UNROLLED(r, count)
            sums[r] = minus_product(sums[r], *at(rest, r, k), conjugated(*at(a, j, k)));
        UNROLLED(r, count) *at(rest, r, j) = cell_of(sums[r].RE / root, sums[r].IM / root));
    return ~(square.RE > 0);
}

/* Leaves LAPACK's `info` in the first spare cell, and the pivots in those after it. */
LOOP void factor_lanes(Round *round, const System *job) {
    Tile a = tile_of(round, OUTPUT);
    Cell *info = spare_cells(round);
    Index rows = job->a.rows, n = job->a.cols;
    int is_cholesky = job->op == CHOLESKY;
    if (is_cholesky && job->triangle == UPPER) a = turned(a);
    for (Index j = 0; j < n; j++) {
        look_ahead(round);
        EACH_GROUP(g) {
            Mask fails = is_cholesky ? cholesky_column(shifted(a, g), n, j)
                                     : lu_column(shifted(a, g), rows, n, j, info + g + 1 + j);
            Mask earlier = j ? (Mask)info[g].RE : all_lanes(0);
            info[g].RE = (Pack)(earlier | (fails & (earlier == 0) & (Bits)(j + 1)));
        }
    }
}

LOOP void system_lanes(Round *round, const System *job) {
    Tile a = tile_of(round, OUTPUT), b = tile_of(round, FIRST_INPUT);
    const Cell *info = spare_cells(round), *pivots = info + 1;
    Index n = job->a.cols, offset = job->offset, cols = job->b.cols;
    int result = job->op == SOLVE ? FIRST_INPUT : OUTPUT;
    if (gather(round, OUTPUT)) factor_lanes(round, job);
    if (job->op == SOLVE) {
        read_role(round, FIRST_INPUT);
        for (Index j = 0; j < n - 1; j++)
            EACH_GROUP(g) swap_rows(shifted(b, g), n, cols, j, (Mask)pivots[g + j].RE);
        substitute_lanes(round, &(Banded){a, n, n, n, 0, 1}, &b, cols);
        substitute_lanes(round, &(Banded){a, n, n, 0, n, 0}, &b, cols);
    }
    Mask failed = {0};
    Cell *cells = tile_of(round, result).data;
    EACH_GROUP(g) failed |= (Mask)info[g].RE;
    if (job->op != LU && bits_of(failed != 0))
        EACH_CELL(k, g, result)
            cells[k] = either((Mask)info[g].RE != 0, constant(NAN, NAN), cells[k]);
    scatter(round, result);
    for (Index j = 0; job->op == LU && j < n; j++)
        EACH_GROUP_AT(g, first, SECOND_INPUT, (int *)job->pivots.data + j * job->pivots.row_step) {
            Mask rows = (Mask)pivots[g + j].RE + (Bits)offset;
            UNROLLED(k, LANES) *(int *)(first + round->apart[SECOND_INPUT][k]) = rows[k];
        }
    if (!job->info) return;
    /* Items that share a matrix share its `info`, across threads too. */
    EACH_GROUP_AT(g, first, FIRST_FACTOR, job->info) for (int k = 0; k < LANES; k++) {
        int *target = (int *)(first + round->apart[FIRST_FACTOR][k]), code = ((Mask)info[g].RE)[k];
        if (offset && __atomic_load_n(target, __ATOMIC_RELAXED)) continue;
        __atomic_store_n(target, code ? code + offset : 0, __ATOMIC_RELAXED);
    }
}
