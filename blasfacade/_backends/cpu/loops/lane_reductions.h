/* Reductions of many lines at once, one in each lane. Squares are not scaled here: a line for which
   that matters is done again alone. */
#pragma once

#include "groups.h"
#include "mixed.h"
#include "reductions.h"

/* Where `scores` is the first NaN or a new top, it and `place` are kept. */
INLINE void keep_top(Pack *top, Mask *places, Pack scores, Index place) {
    Mask better = ~(scores <= *top) & (*top == *top);
    *top = choose(better, scores, *top);
    *places = (Mask)choose(better, (Pack)all_lanes(place), (Pack)*places);
}

LOOP void norms_alone(const Round *round, const Reduction *job, Index group, unsigned lanes) {
    for (; lanes; lanes &= lanes - 1) {
        Reduction alone = *job;
        Index lane = __builtin_ctz(lanes), before = group * LANES;
#define OF_LANE(role) round->moved[role] + before * round->apart[role][1] + round->apart[role][lane]
        alone.x.data += OF_LANE(FIRST_INPUT), alone.result = (char *)job->result + OF_LANE(OUTPUT);
        reduction(&alone);
    }
}

/* For short lines. */
LOOP void reduction_lanes(Round *round, const Reduction *job) {
    const Cell *x = tile_of(round, FIRST_INPUT).data, *y = tile_of(round, SECOND_INPUT).data;
    const Index *apart = round->apart[OUTPUT], n = job->x.rows;
    gather(round, FIRST_INPUT);
    if (job->op == DOT) {
        gather(round, SECOND_INPUT);
        EACH_GROUP(g) {
            Cell sum = constant(0, 0);
            for (Index i = g; i < g + n; i++) sum = plus_product(sum, x[i], y[i]);
            tile_of(round, OUTPUT).data[g] = sum;
        }
        scatter(round, OUTPUT);
    } else if (job->op == IAMAX || job->op == IAMIN) {
        Real sign = job->op == IAMAX ? 1 : -1;
        EACH_GROUP_AT(g, results, OUTPUT, job->result) {
            Pack top = sign * size_of(x[g]);
            Mask places = {0};
            for (Index i = 1; i < n; i++) keep_top(&top, &places, sign * size_of(x[g + i]), i);
            UNROLLED(k, LANES) *(Index *)(results + apart[k]) = places[k];
        }
    } else EACH_GROUP_AT(g, results, OUTPUT, job->result) {
        Pack sum = spread(0), squares = sum;
        for (Index i = g; i < g + n; i++) {
            sum += size_of(x[i]);
            squares += PARTS == 1 ? x[i].RE * x[i].RE : x[i].RE * x[i].RE + x[i].IM * x[i].IM;
        }
        Mask is_tiny = (squares < (Real)(1 / SAFE)) & (sum != 0);
        unsigned unsafe = bits_of((squares > (Real)SAFE) | is_tiny);
        if (job->op == NRM2) sum = square_roots(squares);
        if (round->is_even && apart[1] == REAL_BYTES) memcpy(results, &sum, sizeof sum);
        else UNROLLED(k, LANES) *(Real *)(results + apart[k]) = sum[k];
        if (job->op == NRM2 && unsafe) norms_alone(round, job, g / pitch, unsafe);
    }
}

/* The rows that are summed in the dtype's precision, and streamed together. */
enum { TALLY_ROWS = 8 };

/* Numbers j and on of a row. Past `width` the last one is repeated. */
INLINE Pack load_row(Grid x, Index i, Index j, Index width, int is_whole) {
    if (is_whole) return prefetch(cell(x, i, j), TALLY_ROWS * x.down), load(cell(x, i, j), WIDTH);
#define CLAMPED(lane, k) cell(x, i, least(j + lane / PARTS, width - 1))->part[lane % PARTS]
    return (Pack){EACH_LANE(CLAMPED, 0)};
}

/* For long lines, which are the columns of x and y. There are at most MAX_TALLIES, of fewer than
   2^31 rows. */
LOOP void tally_columns(const Reduction *job, Tally *tallies) {
    enum { PACKS = MAX_TALLIES / WIDTH, HALVES = LANES / DOUBLES };
    union {
        Doubles totals[PACKS][HALVES];
        struct { Pack top; Mask places; } best[PACKS];
    } held;
    Grid x = grid(&job->x, 0), y = grid(&job->y, 0);
    Index rows = job->x.rows, width = job->x.cols;
    int op = job->op, searches = op == IAMAX || op == IAMIN;
    Real sign = op == IAMAX ? 1 : -1;
    for (Index p = 0; p * WIDTH < width; p++)
        if (searches) held.best[p].top = spread(-INFINITY), held.best[p].places = all_lanes(0);
        else UNROLLED(k, HALVES) held.totals[p][k] = (Doubles){0};
    for (Index first = 0; first < rows; first += TALLY_ROWS)
        for (Index p = 0, j = 0; j < width; p++, j += WIDTH) {
            Index end = least(first + TALLY_ROWS, rows);
            int is_whole = j + WIDTH <= width && x.across == 1 && (op != DOT || y.across == 1);
#define DOWN_ROWS(...)                                                                             \
    for (Index i = first; i < end; i++) {                                                          \
        Pack v = load_row(x, i, j, width, is_whole);                                               \
        __VA_ARGS__;                                                                               \
    }
            if (searches) {
                Pack top = held.best[p].top;
                Mask places = held.best[p].places;
                DOWN_ROWS(v = absolute(v);
                          keep_top(&top, &places, sign * (PARTS == 1 ? v : v + swap_parts(v)), i));
                held.best[p].top = top, held.best[p].places = places;
                continue;
            }
            Pack sum = spread(0);
            if (op == DOT) {
                Sum terms = {0};
                DOWN_ROWS(terms = add_product(terms, v, split(load_row(y, i, j, width, is_whole))));
                sum = settle(terms, job->x.conj, job->y.conj);
            } else if (op == NRM2) { DOWN_ROWS(sum += v * v); }
            else { DOWN_ROWS(sum += absolute(v)); }
            UNROLLED(k, HALVES) held.totals[p][k] += load_widened((Real *)&sum + k * DOUBLES);
        }
    for (Index j = 0; j < width; j++) {
        Index p = j / WIDTH, lane = j % WIDTH * PARTS;
        const double *parts = (const double *)held.totals[p] + lane;
        if (searches) tallies[j] = (Tally){held.best[p].top[lane], 0, held.best[p].places[lane]};
        else if (PARTS == 2 && op != DOT) tallies[j] = (Tally){parts[0] + parts[PARTS - 1]};
        else tallies[j] = (Tally){parts[0], parts[PARTS - 1]};
    }
}

LOOP void conclude_tally(const Reduction *job, const Tally *tally) {
    if (job->op == IAMAX || job->op == IAMIN) *(Index *)job->result = tally->place;
    else if (job->op == NRM2 && (tally->sum > SAFE || tally->sum < 1 / SAFE))
        (is_mixed_reduction(job) ? MIXED_LOOPS.reduction : reduction)(job);
    else conclude(job, (Totals){tally->sum, tally->imaginary});
}
