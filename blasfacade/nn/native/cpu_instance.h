/* Compiles the CPU loops for the real type T, as the table TABLE. */
/* Without this GCC keeps conditional arithmetic as branches. It changes no result. */
#pragma GCC optimize("no-trapping-math")
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cpu.h"
#include "_backends/cpu/loops/internal.h"

#define FORMULA static inline __attribute__((always_inline))
/* A loop whose rounds are independent. */
#define EACH(i, n) _Pragma("GCC ivdep") for (Index i = 0, end = (n); i < end; i++)

#ifdef __x86_64__
/* Opens the function name(const Task *job), compiled once for each instruction set. */
#define FOR(set) __attribute__((target(set))) static void
#define DISPATCHED(name, Task)                                                                     \
    FORMULA void name##_body(const Task *job);                                                     \
    FOR("avx2,fma") name##_256(const Task *job) { name##_body(job); }                              \
    FOR("fma,avx512dq,avx512vl") name##_512(const Task *job) { name##_body(job); }                 \
    static void name(const Task *job) {                                                            \
        if (cpu.vector_bits >= 512) name##_512(job);                                               \
        else if (cpu.vector_bits >= 256) name##_256(job);                                          \
        else name##_body(job);                                                                     \
    }                                                                                              \
    FORMULA void name##_body(const Task *job)
#else
#define DISPATCHED(name, Task) static void name(const Task *job)
#endif

#include "formulas.h"

/* e ^ x, flushed to 0 below the normal range. */
FORMULA T exponential(T x) {
    Parts parts = exp_parts(clamp(x, (T)(-0.7 * BIAS), (T)(0.6931 * (BIAS + 1))));
    return (1 + parts.fraction) * power_of_two(parts.exponent);
}

/* The compiler may not reorder a sum to vectorise it, so this keeps one for each lane. */
enum { LANES = 32 / sizeof(T) };
#define REDUCTION(name, Kept, start, join)                                                         \
    FORMULA T name(const T *x, Index n) {                                                          \
        Kept lanes[LANES], all = start;                                                            \
        EACH(k, LANES) lanes[k] = start;                                                           \
        for (; n >= LANES; n -= LANES, x += LANES)                                                 \
            _Pragma("GCC unroll 1") EACH(k, LANES) lanes[k] = join(x[k], lanes[k]);                \
        for (int k = 0; k < LANES; k++) all = join(k < n ? join(x[k], lanes[k]) : lanes[k], all);  \
        return all;                                                                                \
    }
#define ADD(a, b) ((a) + (b))
REDUCTION(sum_of, T, 0, ADD)
REDUCTION(long_sum_of, double, 0, ADD) /* classes may number millions */
REDUCTION(largest_of, T, -infinity(), larger)

#include "ctc.h"
#include "lstm.h"
#include "sequence.h"

__attribute__((visibility("hidden"))) const NnLoops TABLE = {ctc, cell, projection, sequence};
