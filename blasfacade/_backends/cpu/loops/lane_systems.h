/* Factorisations and solves for a group of small items. */
#pragma once

#include "lane_products.h"

/* Row j trades places with each lane's pivot row: row by row, or lane by lane if those are fewer. */
INLINE void swap_rows(Tile a, Index rows, Index cols, Index j, Mask pivots) {
    static const Bits counting[] = {0, 1, 2, 3, 4, 5, 6, 7};
    Mask lanes;
    memcpy(&lanes, counting, sizeof lanes);
    Index below = rows - j - 1;
    for (Index turn = 0; turn < least(below, LANES); turn++) {
        Index i = below <= LANES ? j + 1 + turn : pivots[turn];
        Mask where = below <= LANES ? pivots == (Bits)i : lanes == (Bits)turn;
        for (Index k = 0; k < cols; k++) {
            Cell upper = *at(a, j, k), lower = *at(a, i, k);
            *at(a, j, k) = either(where, lower, upper), *at(a, i, k) = either(where, upper, lower);
        }
    }
}

INLINE Mask first_failure(Mask info, Mask fails, Index j) {
    return info | (fails & (info == 0) & (Bits)(j + 1));
}

/* Both factorisations return LAPACK's `info`. */
INLINE Mask factor_lu(Tile a, Index rows, Index cols, Mask *pivots) {
    Mask info = {0};
    for (Index j = 0; j < cols; j++) {
        Pack top = size_of(*at(a, j, j));
        Mask pivot = all_lanes(j);
        for (Index i = j + 1; i < rows; i++) {
            Pack size = size_of(*at(a, i, j));
            pivot = (Mask)choose(size > top, (Pack)all_lanes(i), (Pack)pivot);
            top = higher(size, top);
        }
        swap_rows(a, rows, cols, j, pivots[j] = pivot);
        info = first_failure(info, top == 0, j);
        Divisor by = divisor(either(top == 0, constant(1, 0), *at(a, j, j)));
        Index n = rows - j - 1;
        IN_PIECES(i, n, BLOCK_ROWS,
            Tile rest = corner(a, j + 1 + i, 0);
            Cell ratios[BLOCK_ROWS];
            UNROLLED(r, count) put_quotient(at(rest, r, j), *at(rest, r, j), &by);
            UNROLLED(r, count) ratios[r] = *at(rest, r, j);
            for (Index k = j + 1; k < cols; k++) {
                Cell upper = *at(a, j, k);
                UNROLLED(r, count) *at(rest, r, k) = minus_product(*at(rest, r, k), ratios[r], upper);
            });
    }
    return info;
}

/* Of the lower triangle. */
INLINE Mask factor_cholesky(Tile a, Index order) {
    Mask info = {0};
    for (Index j = 0; j < order; j++) {
        Cell square = *at(a, j, j);
        for (Index k = 0; k < j; k++)
            square = minus_product(square, *at(a, j, k), conjugated(*at(a, j, k)));
        info = first_failure(info, ~(square.RE > 0), j);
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
    }
    return info;
}

INLINE void spoil(const Group *group, int role, Mask info) {
    Cell *cells = tile_of(group, role).data;
    if (!bits_of(info != 0)) return;
    EACH_CELL(k, &group->plan->of[role]) cells[k] = either(info != 0, constant(NAN, NAN), cells[k]);
}

/* The factors of a shared matrix last from group to group. */
typedef struct { Mask info, pivots[LANE_ORDER]; } Factored;

INLINE void system_lanes(const Group *group, const System *job, Factored *found) {
    Tile a = tile_of(group, OUTPUT), b = tile_of(group, FIRST_INPUT);
    Index rows = job->a.rows, n = job->a.cols, offset = job->offset;
    if (gather(group, OUTPUT))
        found->info = job->op == CHOLESKY ? factor_cholesky(job->triangle == LOWER ? a : turned(a), n)
                                          : factor_lu(a, rows, n, found->pivots);
    if (job->op == SOLVE) {
        read_role(group, FIRST_INPUT);
        for (Index j = 0; j < n; j++) swap_rows(b, n, job->b.cols, j, found->pivots[j]);
        substitute_lanes(&(Banded){a, n, n, n, 0, 1}, &b, job->b.cols);
        substitute_lanes(&(Banded){a, n, n, 0, n, 0}, &b, job->b.cols);
    }
    int result = job->op == SOLVE ? FIRST_INPUT : OUTPUT;
    if (job->op != LU) spoil(group, result, found->info);
    scatter(group, result);
    for (int lane = 0; job->op == LU && lane < LANES; lane++) {
        int *pivots = (int *)in_lane(group, SECOND_INPUT, job->pivots.data, lane);
        for (Index j = 0, step = job->pivots.row_step; j < n; j++)
            pivots[j * step] = found->pivots[j][lane] + offset;
    }
    /* Items that share a matrix share its `info`, across threads too. */
    for (int lane = 0; job->info && lane < LANES; lane++) {
        int *info = (int *)in_lane(group, FIRST_FACTOR, job->info, lane), code = found->info[lane];
        if (offset && __atomic_load_n(info, __ATOMIC_RELAXED)) continue;
        __atomic_store_n(info, code ? code + offset : 0, __ATOMIC_RELAXED);
    }
}
