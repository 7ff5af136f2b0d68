/* Products and solves with a small triangle, with one right side in each place of a pack. */
#pragma once

#include "block_products.h"

/* The power of two whose product with a normal, positive number is from 0.5 to 1. */
INLINE Pack bringing_under_one(Pack size) {
    return (Pack)((Mask)spread(1) - ((Mask)size & (Mask)spread(INFINITY)) + (Mask)spread(0.5));
}

/* x / d is x `reduced` / `by`. For a complex d those are conj(s d) and s |d|^2, where the power of
   two s makes |s d| just under 1. Unless d is extreme, that overflows only if x / d does. */
typedef struct { Factor reduced; Pack by; int is_extreme; } Pivot;

INLINE Pivot pivot_of(Real re, Real im) {
    if (PARTS == 1 || im == 0) return (Pivot){{spread(1), spread(0), 1}, spread(re), 0};
    const Real limit = REAL_BYTES == 4 ? 0x1p120 : 0x1p1000;
    Pack size = absolute(spread(re)) + absolute(spread(im));
    if (!(size[0] < limit && size[0] > 1 / limit)) return (Pivot){.is_extreme = 1};
    Pack s = bringing_under_one(size);
    return (Pivot){split_factor((Split){s * re, s * -im}, 0, 0), s * re * re + s * im * im, 0};
}

/* With a small d, x `reduced` could underflow where x / d does not. This one's cannot. */
INLINE Pivot raised(Pivot pivot) {
    if (PARTS == 1 || pivot.reduced.real || pivot.is_extreme || pivot.by[0] >= 0.5) return pivot;
    Pack s = bringing_under_one(pivot.by);
    return (Pivot){{s * pivot.reduced.straight, s * pivot.reduced.crossed, 0}, s * pivot.by, 0};
}

LOOP void divide_one_by_one(Number *x, Index n, Complex by) {
    for (Real *part = x->part; n > 0; n--, part += PARTS) {
        Complex quotient = divide_any((Complex){part[0], part[PARTS - 1]}, by);
        part[PARTS - 1] = quotient.im, part[0] = quotient.re;
    }
}

/* The rows of y are contiguous, and are whole strips. */
LOOP void triangle_on_strips(const Product *job, Lookahead *ahead) {
    enum { PACKS = 4 };
    Index n = job->a.rows, sides = job->y.cols;
    Grid a = grid(&job->a.cells, 0), y = {(Number *)job->y.data, job->y.row_step, 1};
    if (job->a.triangle == UPPER) {
        a = (Grid){cell(a, n - 1, n - 1), -a.down, -a.across};
        y = (Grid){cell(y, n - 1, 0), -y.down, 1};
    }
    const int solves = job->solve, conj = job->a.cells.conj;
    Factor alpha = factor(job->alpha, 0);
    alpha.real = job->alpha.im == 0;
    for (Index done = 0; done < n; done++) {
        Index i = solves ? done : n - 1 - done;
        Number d = job->a.unit_diagonal ? (Number){{1}} : *cell(a, i, i);
        Real re = d.part[0], im = PARTS == 1 ? 0 : conj ? -d.part[PARTS - 1] : d.part[PARTS - 1];
        Factor diagonal = split_factor((Split){spread(re), spread(im)}, im == 0, 0);
        Pivot pivot = raised(pivot_of(re, im));
        int divides = solves && !job->a.unit_diagonal && !pivot.is_extreme;
        for (Index left = 0; left < sides; left += PACKS * WIDTH) {
            count_work(ahead, 2 * PACKS * (i + (divides ? 12 : 3)));
            Sum sums[PACKS];
            Pack own[PACKS];
            UNROLLED(k, PACKS) sums[k] = (Sum){spread(0), spread(0)};
            Number *row = cell(y, 0, left);
            for (Index j = 0; j < i; j++, row += y.down)
                UNROLLED(k, PACKS) sums[k] =
                    add_product(sums[k], load(row + k * WIDTH, WIDTH), split_one(cell(a, i, j)));
            UNROLLED(k, PACKS) own[k] = load(row + k * WIDTH, WIDTH);
            if (solves) UNROLLED(k, PACKS) own[k] = times(alpha, own[k]) - settle(sums[k], 0, conj);
            else UNROLLED(k, PACKS)
                own[k] = times(alpha, add_times(settle(sums[k], 0, conj), diagonal, own[k]));
            if (divides && !pivot.reduced.real)
                UNROLLED(k, PACKS) own[k] = times(pivot.reduced, own[k]);
            if (divides) UNROLLED(k, PACKS) own[k] /= pivot.by;
            UNROLLED(k, PACKS) store(row + k * WIDTH, WIDTH, own[k]);
        }
        if (solves && pivot.is_extreme) divide_one_by_one(cell(y, i, 0), sides, (Complex){re, im});
    }
}
