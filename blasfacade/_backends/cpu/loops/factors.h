/* Element-wise jobs with factors of their own for each element. */
#pragma once

#include "lanes.h"

/* A factor without an imaginary part scales the parts separately. */
INLINE Pack times_each(Pack by, Pack x) {
    Split parts = split(by);
    return PARTS == 1 ? by * x : parts.re * x - keep(-parts.im * times_i(x), parts.im != 0);
}

INLINE Mask zeros_in(Pack by) { return (split(by).re == 0) & (split(by).im == 0); }

/* Its views are contiguous vectors, and so are both factors. */
LOOP void map_with_factors(const Map *job) {
    Number *z = (Number *)job->z.data, *x = (Number *)job->x.data, *y = (Number *)job->y.data;
    const Number *alphas = job->alpha.device, *betas = job->beta.device;
    Mask x_signs = conjugation(job->x.conj), y_signs = conjugation(job->y.conj);
    Index n = job->z.rows;
#define OVER_ELEMENTS(...)                                                                         \
    do {                                                                                           \
        Index i = 0;                                                                               \
        for (; i + WIDTH <= n; i += WIDTH) { enum { count = WIDTH }; __VA_ARGS__; }                \
        for (; i < n; i++) { enum { count = 1 }; __VA_ARGS__; }                                    \
    } while (0)
#define OF(line) load(line + i, count)
    if (job->op == SCALE) OVER_ELEMENTS(store(z + i, count, times_each(OF(alphas), OF(z))));
    else if (job->op == AXPY)
        OVER_ELEMENTS(Pack by = OF(alphas), sum = OF(z) + times_each(by, flip(OF(x), x_signs));
                      store(z + i, count, choose(zeros_in(by), OF(z), sum)));
    else if (job->op == RESCALE)
        OVER_ELEMENTS(Pack by = OF(betas);
                      store(z + i, count, keep(times_each(by, OF(z)), ~zeros_in(by))));
    else if (job->op == COMBINE)
        OVER_ELEMENTS(Pack a = OF(alphas), u = times_each(a, flip(OF(x), x_signs));
                      Pack b = OF(betas), v = times_each(b, flip(OF(y), y_signs));
                      store(z + i, count, choose(zeros_in(b), keep(u, ~zeros_in(a)),
                                                 choose(zeros_in(a), v, u + v))));
    else
        OVER_ELEMENTS(Pack u = OF(x), v = OF(z), c = split(OF(alphas)).re, s = OF(betas);
                      store(x + i, count, c * u + times_each(s, v));
                      store(z + i, count, c * v - times_each(flip(s, conjugation(1)), u)));
}
