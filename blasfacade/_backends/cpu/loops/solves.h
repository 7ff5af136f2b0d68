/* Triangular solves. They divide, because the reciprocal of a diagonal may be out of range. */
#pragma once

#include "columns.h"

/* While complex numbers lie between this size and its inverse, their products are in range. */
static const Real MODERATE = REAL_BYTES == 4 ? 0x1p48 : 0x1p480;

INLINE int is_moderate(Pack number) {
    Real size = absolute(number)[0] + absolute(number)[1];
    return size < MODERATE && size > 1 / MODERATE;
}

INLINE Pack divide(Pack x, Pack by) {
    if (PARTS == 1) return (Pack){x[0] / by[0]};
    if (__builtin_expect(!is_moderate(by) || !(is_moderate(x) || (x[0] == 0 && x[1] == 0)), 0)) {
        Complex quotient = divide_any((Complex){x[0], x[1]}, (Complex){by[0], by[1]});
        return (Pack){quotient.re, quotient.im};
    }
    Pack squares = by * by;
    Factor conjugate = split_factor(split(flip(by, conjugation(1))), 0, 0);
    /* The ones keep unused lanes from dividing 0 by 0. */
    Pack unused = keep(spread(1), ~below(1, 0));
    return times(conjugate, x) / (squares + swap_parts(squares) + unused);
}

/* Solves for a run of unknowns, a row at a time. `sums`, if any, hold the terms of earlier runs. */
LOOP void substitute(const Product *job, const Columns *a, const Number *sums, Span run) {
    int forwards = (a->low > 0) != a->transposed, conj = a->conj, unit = job->a.unit_diagonal;
    Index way = forwards ? 1 : -1, reach = most(a->high, -a->low), down = a->cells.down;
    Index i = forwards ? run.first : run.end - 1, x_step = way * job->y.row_step;
    Index bend = a->transposed ? 0 : a->bend;
    Mask signs = conjugation(conj);
    Pack latest = spread(0);
    for (Index done = 0; done < run.end - run.first; done++, i += way) {
        Index terms = least(done, reach), j = i - way * terms;
        const Number *entry = a->transposed ? column(a, i) + j * down : column(a, j) + i * down;
        Index step = way * (a->transposed ? down : a->cells.across + bend * (j + forwards));
        Number *x = cell(grid(&job->y, 0), j, 0);
        Sum sum = {0};
        for (Index k = 1; k < terms; k++, entry += step, step += bend, x += x_step)
            sum = add_product(sum, load(entry, 1), split_one(x));
        Pack rest = load(x + (terms ? x_step : 0), 1) - settle(sum, conj, 0);
        if (sums) rest -= load(sums + i, 1);
        if (terms) {
            /* Each row waits for the last, so that one's result comes late and from a register. */
            rest = add_times(rest, split_factor(split(-flip(load(entry, 1), signs)), 0, 0), latest);
            entry += step, x += x_step;
        }
        latest = unit ? rest : divide(rest, flip(load(entry, 1), signs));
        store(x, 1, latest);
    }
}

/* For a diagonal block, whose unknowns have lost their other terms already. Without room for their
   sums, it takes them as one run. */
LOOP void solve(const Product *job, void *space, Index top, Index end) {
    Columns a = columns_of(&job->a);
    if (!space) return substitute(job, &a, NULL, (Span){top, end});
    int lower = a.low > 0, forwards = lower != a.transposed;
    Index runs = (end - top + SOLVE_RUN - 1) / SOLVE_RUN;
    Number *sums = (Number *)memset(space, 0, (end - top) * sizeof(Number) + SPARE_BYTES) - top;
    for (Index done = 0; done < runs; done++) {
        Index first = top + (forwards ? done : runs - 1 - done) * SOLVE_RUN;
        Span run = {first, least(first + SOLVE_RUN, end)};
        Span others = lower ? (Span){run.end, end} : (Span){top, first};
        if (a.transposed && done > 0) add_block(sums, &a, TRANSPOSED, &job->y, others, run);
        substitute(job, &a, sums, run);
        if (!a.transposed && done < runs - 1) add_block(sums, &a, STRAIGHT, &job->y, others, run);
    }
}
