/* iamax and iamin. The search is for the highest score: |re| + |im|, negated for iamin. */
#pragma once

#include <math.h>

#include "pack.h"

/* In every lane of the `count` numbers. The other lanes mean nothing. */
INLINE Pack scores(const Number *numbers, int count, Real sign) {
    Pack parts = absolute(stream(numbers, count));
    return sign * (PARTS == 1 ? parts : parts + swap_parts(parts));
}

INLINE Pack higher(Pack a, Pack b) {
#if PACK_BYTES > 16
    Pack top;
    if (REAL_BYTES == 4) __asm__("vmaxps %2, %1, %0" : "=v"(top) : "v"(a), "v"(b));
    else __asm__("vmaxpd %2, %1, %0" : "=v"(top) : "v"(a), "v"(b));
    return top;
#else
    Mask first = a > b;
    return (Pack)(((Mask)a & first) | ((Mask)b & ~first));
#endif
}

/* A bit for each lane that is set. */
INLINE unsigned bits_of(Mask mask) {
#if PACK_BYTES == 64
    typedef long long Longs __attribute__((vector_size(PACK_BYTES)));
    return REAL_BYTES == 4 ? __builtin_ia32_cvtd2mask512((Words)mask)
                           : __builtin_ia32_cvtq2mask512((Longs)mask);
#elif PACK_BYTES == 32
    return REAL_BYTES == 4 ? __builtin_ia32_movmskps256((Floats)mask)
                           : __builtin_ia32_movmskpd256((Doubles)mask);
#else
    unsigned bits = 0;
    UNROLLED(k, LANES) bits |= mask[k] & 1 << k;
    return bits;
#endif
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
    if (count > 8) top = higher(top, SHUFFLE(top, top, ACROSS, 8 * PARTS));
    if (count > 4) top = higher(top, SHUFFLE(top, top, ACROSS, 4 * PARTS));
    if (count > 2) top = higher(top, SHUFFLE(top, top, ACROSS, 2 * PARTS));
    if (count > 1) top = higher(top, SHUFFLE(top, top, ACROSS, PARTS));
    return bits_of(sum != sum) ? NAN : top[0];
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
    for (;; place += count) {
        place = least(place, n - count);
        Pack values = scores(cell(x, place, 0), count, sign);
        unsigned found = bits_of((values == top) | (values != values)) & ((1 << count * PARTS) - 1);
        if (found) return place + __builtin_ctz(found) / PARTS;
        if (place == n - count) return place; /* another thread has written to x */
    }
}

LOOP void search(const Reduction *job) {
    Grid x = grid(&job->x, 0);
    Index n = job->x.rows, *result = job->result;
    Real sign = job->op == IAMAX ? 1 : -1;
    if (x.down == 1 && n >= WIDTH) *result = find_top(x, n, WIDTH, sign);
    else *result = find_top(x, n, 1, sign);
}
