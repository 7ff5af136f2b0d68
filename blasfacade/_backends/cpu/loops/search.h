/* iamax and iamin. The search is for the highest score: |re| + |im|, negated for iamin. */
#pragma once

#include <math.h>

#include "pack.h"

/* In every lane of the `count` numbers. The other lanes mean nothing. */
INLINE Pack scores(const Number *numbers, int count, Real sign) {
    Pack parts = absolute(load(numbers, count));
    return sign * (PARTS == 1 ? parts : parts + swap_parts(parts));
}

INLINE Pack higher(Pack a, Pack b) {
#if defined(AVX2) && REAL_BYTES == 4
    return __builtin_ia32_maxps256(a, b);
#elif defined(AVX2)
    return __builtin_ia32_maxpd256(a, b);
#else
    Mask first = a > b;
    return (Pack)(((Mask)a & first) | ((Mask)b & ~first));
#endif
}

INLINE int any(Mask mask) {
    int64_t words[PACK_BYTES / 8], all = 0;
    memcpy(words, &mask, PACK_BYTES);
    UNROLLED(k, PACK_BYTES / 8) all |= words[k];
    return all != 0;
}

/* Of n >= count numbers, taken `count` at a time; NaN if any score is. Scores have one sign, so
   their sum is NaN only then. Seeing a number twice does no harm, so the last pack overlaps. */
INLINE Real top_score(Grid x, Index n, int count, Real sign) {
    Pack sum = spread(0), top = spread(-INFINITY);
    Pack sums[4] = {sum}, tops[4] = {top, top, top, top};
#define TAKE(k, i)                                                                                 \
    do {                                                                                           \
        Pack taken = scores(cell(x, i, 0), count, sign);                                           \
        sums[k] += taken;                                                                          \
        tops[k] = higher(tops[k], taken);                                                          \
    } while (0)
    Index i = 0;
    for (; i + 4 * count <= n; i += 4 * count) UNROLLED(k, 4) TAKE(k, i + k * count);
    for (; i < n; i += count) TAKE(0, least(i, n - count));
    top = higher(higher(tops[0], tops[1]), higher(tops[2], tops[3]));
    sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    if (count > 4) top = higher(top, SHUFFLE(top, top, ACROSS, 4 * PARTS));
    if (count > 2) top = higher(top, SHUFFLE(top, top, ACROSS, 2 * PARTS));
    if (count > 1) top = higher(top, SHUFFLE(top, top, ACROSS, PARTS));
    return any(sum != sum) ? NAN : top[0];
}

/* Finds the first run with the top score, and only then the place in it. */
INLINE Index find_top(Grid x, Index n, int count, Real sign) {
    const Index run = 64 * WIDTH;
    Real top = -INFINITY;
    Index place = 0;
    for (Index next = 0; next < n && !isnan(top); next += run) {
        Index i = least(next, n - count);
        Real value = top_score(from(x, i, 0), least(run, n - i), count, sign);
        if (!(value <= top)) top = value, place = i;
    }
    for (; count > 1 && place + count < n; place += count) {
        Pack values = scores(cell(x, place, 0), count, sign);
        if (any((values == top) | (values != values))) break;
    }
    for (; place < n - 1; place++) {
        Real value = scores(cell(x, place, 0), 1, sign)[0];
        if (value == top || isnan(value)) break;
    }
    return place;
}

LOOP void search(const Reduction *job) {
    Grid x = grid(&job->x, 0);
    Index n = job->x.rows, *result = job->result;
    Real sign = job->op == IAMAX ? 1 : -1;
    if (x.down == 1 && n >= WIDTH) *result = find_top(x, n, WIDTH, sign);
    else *result = find_top(x, n, 1, sign);
}
