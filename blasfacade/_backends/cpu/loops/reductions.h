/* Jobs that reduce a view to one number. Runs of about RUN numbers are summed in the dtype's
   precision and their sums in double, which keeps float32 accurate at any length. */
#pragma once

#include <math.h>

#include "search.h"
#include "tiles.h"

enum { RUN = 256 * WIDTH };

/* Like ALONG, but shares long lines among four sums, numbered k, to hide latency. */
#define FOUR_WAYS(i, k, n, contiguous, ...)                                                        \
    do {                                                                                           \
        if (contiguous) IN_BUNCHES(i, k, n, 4, WIDTH, __VA_ARGS__);                                \
        else IN_BUNCHES(i, k, n, 4, 1, __VA_ARGS__);                                               \
    } while (0)

/* The same for a long contiguous run and more sums, in packs that are aligned in `line`. The body
   reads through RUN_PACK. Aligning only rotates the lanes of the sums, which adding them by halves
   does not notice, so the bits do not depend on the address. */
enum { LONG_RUN = 32 * WIDTH };
#define ALIGNED_WAYS(k, ways, line, n, ...)                                                        \
    do {                                                                                           \
        Index at = -(Index)((uintptr_t)(line) % PACK_BYTES / sizeof(Number));                      \
        UNROLLED(k, ways) { Mask lanes = ~below(-at, 0); int is_whole = k > 0; __VA_ARGS__; }      \
        for (at += ways * WIDTH; at + ways * WIDTH <= (n); at += ways * WIDTH)                     \
            UNROLLED(k, ways) { Mask lanes = {0}; int is_whole = 1; __VA_ARGS__; }                 \
        UNROLLED(k, ways) if (at + k * WIDTH < (n)) {                                              \
            Mask lanes = below((n) - at, -k * WIDTH);                                              \
            int is_whole = 0;                                                                      \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    } while (0)
#define RUN_PACK(line, k)                                                                          \
    (is_whole ? load((line) + at + k * WIDTH, WIDTH) : load_where((line) + at + k * WIDTH, lanes))

INLINE Pack add_products(const Sum sums[4], int conj_x, int conj_y) {
    Sum sum = add_sums(add_sums(sums[0], sums[2]), add_sums(sums[1], sums[3]));
    return add_across(settle(sum, conj_x, conj_y));
}

/* `split` with one shuffle less, for long loops. Its sums have their odd lanes exchanged. */
INLINE Split cross(Pack pack) { return (Split){pack, swap_parts(pack)}; }

INLINE Sum uncross(Sum sum) {
    if (PARTS == 1) return sum;
    return (Sum){SHUFFLE(sum.by_re, sum.by_im, SECOND_WHERE, 1),
                 SHUFFLE(sum.by_im, sum.by_re, SECOND_WHERE, 1)};
}

LOOP Pack long_dot_run(const Number *x, int conj_x, const Number *y, int conj_y, Index n) {
    Sum sums[4] = {0};
    ALIGNED_WAYS(k, 4, x, n, ask_ahead(y + at + k * WIDTH, k, AHEAD);
                 sums[k] = add_product(sums[k], RUN_PACK(x, k), cross(RUN_PACK(y, k))));
    UNROLLED(k, 4) sums[k] = uncross(sums[k]);
    return add_products(sums, conj_x, conj_y);
}

INLINE Pack dot_run(Grid x, int conj_x, Grid y, int conj_y, Index n) {
    int contiguous = x.down == 1 && y.down == 1;
    if (n >= LONG_RUN && contiguous) return long_dot_run(x.data, conj_x, y.data, conj_y, n);
    Sum sums[4] = {0};
    FOUR_WAYS(i, k, n, contiguous,
              sums[k] = add_product(sums[k], stream(cell(x, i, 0), count),
                                    split(stream(cell(y, i, 0), count))));
    return add_products(sums, conj_x, conj_y);
}

INLINE double add_lanes(const Pack packs[4]) {
    Pack sum = add_across((packs[0] + packs[2]) + (packs[1] + packs[3]));
    return PARTS == 1 ? sum[0] : (double)sum[0] + sum[1];
}

/* The sum over all parts of `term`, an expression in the pack `v`. */
#define RETURN_SUM(term)                                                                           \
    Pack sums[4] = {0};                                                                            \
    FOUR_WAYS(i, k, n, x.down == 1, Pack v = stream(cell(x, i, 0), count); sums[k] += term);       \
    return add_lanes(sums)

LOOP double sum_many_magnitudes(const Number *x, Index n) {
    Pack sums[8] = {0};
    ALIGNED_WAYS(k, 8, x, n, sums[k] += absolute(RUN_PACK(x, k)));
    UNROLLED(k, 4) sums[k] += sums[k + 4];
    return add_lanes(sums);
}

INLINE double sum_magnitudes(Grid x, Index n) {
    if (n >= LONG_RUN && x.down == 1) return sum_many_magnitudes(x.data, n);
    RETURN_SUM(absolute(v));
}

INLINE double sum_squares(Grid x, Index n) { RETURN_SUM(v * v); }
LOOP double sum_scaled_squares(Grid x, Index n, Real by) { RETURN_SUM((v * by) * (v * by)); }
LOOP double zero_if_finite(Grid x, Index n) { RETURN_SUM(v - v); }

LOOP double widened_dot(Grid x, Grid y, Index n) {
    Doubles sums[2] = {0};
    double sum = 0;
    Index i = 0;
    if (x.down == 1 && y.down == 1)
        for (; i + 2 * DOUBLES <= n; i += 2 * DOUBLES) UNROLLED(k, 2)
            sums[k] += load_widened(x.data[i + k * DOUBLES].part) *
                       load_widened(y.data[i + k * DOUBLES].part);
    for (; i < n; i++) sum += (double)cell(x, i, 0)->part[0] * cell(y, i, 0)->part[0];
    UNROLLED(k, DOUBLES) sum += (sums[0] + sums[1])[k];
    return sum;
}

/* A run whose squares add up to more than SAFE, or less than its inverse, may have overflowed or
   underflowed. It is summed again, scaled by RESCUE, into a total of its own. */
static const double SAFE = REAL_BYTES == 4 ? 0x1p80 : 0x1p900;
static const double RESCUE = REAL_BYTES == 4 ? 0x1p90 : 0x1p600;

INLINE void add_squares(Totals *totals, Grid x, Index n) {
    double sum = sum_squares(x, n);
    if (sum > SAFE) totals->huge += sum_scaled_squares(x, n, 1 / RESCUE);
    else if (sum < 1 / SAFE) totals->tiny += sum_scaled_squares(x, n, RESCUE);
    else totals->sum += sum;
}

INLINE double norm(Totals totals) {
    if (totals.huge != 0) return sqrt(totals.huge + totals.sum / RESCUE / RESCUE) * RESCUE;
    if (totals.sum == 0) return sqrt(totals.tiny) / RESCUE;
    return sqrt(totals.sum + totals.tiny / RESCUE / RESCUE);
}

INLINE double run_norm(Grid x, Index n) {
    Totals totals = {0};
    add_squares(&totals, x, n);
    return totals.sum != 0 ? sqrt(totals.sum) : norm(totals);
}

INLINE void add_run(Totals *totals, const Reduction *job, Grid x, Grid y, Index n) {
    if (job->op == DOT) {
        Pack sum = dot_run(x, job->x.conj, y, job->y.conj, n);
        totals->sum += sum[0];
        totals->imaginary += sum[1];
    } else if (job->op == NRM2) add_squares(totals, x, n);
    else if (job->op == ASUM) totals->sum += sum_magnitudes(x, n);
    else if (sizeof(Number) == 4) totals->sum += widened_dot(x, y, n);
}

LOOP Totals add_up(const Reduction *job) {
    int has_y = job->op != NRM2 && job->op != ASUM;
    Tiling tiling = tiling_of(&job->x, has_y && lies_across(&job->y));
    Grid x = grid(&job->x, tiling.transposed), y = has_y ? grid(&job->y, tiling.transposed) : x;
    /* The end of a run shows in the quickest loops, and float32 allows 128 terms in a lane. */
    int has_long_runs = (job->op == ASUM || job->op == DOT) && x.down == 1 && y.down == 1;
    Index run = RUN * (!has_long_runs ? 1 : REAL_BYTES == 8 ? 16 : job->op == ASUM ? 4 : 2);
    Totals totals = {0};
    EACH_TILE(tiling, top, left, rows, cols)
        for (Index j = left; j < left + cols; j++)
            for (Index i = top, end = top + rows; i < end; i += run)
                add_run(&totals, job, from(x, i, j), from(y, i, j), least(run, end - i));
    return totals;
}

LOOP void conclude(const Reduction *job, Totals totals) {
    Real *result = job->result;
    if (job->op == DSDOT) *(double *)job->result = totals.sum;
    else if (job->op == SDSDOT) *result = job->addend.re + totals.sum;
    else *result = job->op == NRM2 ? norm(totals) : totals.sum;
    if (PARTS == 2 && job->op == DOT) result[1] = totals.imaginary;
}

LOOP void check_finite(const Reduction *job) {
    Tiling tiling = tiling_of(&job->x, 0);
    double sum = 0;
    if (job->triangle == FULL) {
        Grid x = grid(&job->x, tiling.transposed);
        EACH_TILE(tiling, i, left, rows, cols)
            for (Index j = left; j < left + cols; j++) sum += zero_if_finite(from(x, i, j), rows);
    } else {
        for (Index j = 0; j < job->x.cols; j++) {
            Span span = triangle_rows(job->triangle, job->x.rows, j);
            sum += zero_if_finite(from(grid(&job->x, 0), span.first, j), span.end - span.first);
        }
    }
    if (sum != 0) *(int *)job->result = 1;
}

LOOP void reduction(const Reduction *job) {
    const View *x = &job->x, *y = &job->y;
    int one_run = x->cols == 1 && x->rows <= RUN;
    if (one_run && job->op == DOT)
        store(job->result, 1, dot_run(grid(x, 0), x->conj, grid(y, 0), y->conj, x->rows));
    else if (one_run && job->op == ASUM) *(Real *)job->result = sum_magnitudes(grid(x, 0), x->rows);
    else if (one_run && job->op == NRM2) *(Real *)job->result = run_norm(grid(x, 0), x->rows);
    else if (job->op == IAMAX || job->op == IAMIN) search(job);
    else if (job->op == NOT_FINITE) check_finite(job);
    else conclude(job, add_up(job));
}
