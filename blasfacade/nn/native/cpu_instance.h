/* Compiles the CPU loops for the real type T, as the table TABLE. */
/* Without this GCC keeps conditional arithmetic as branches. It changes no result. */
#pragma GCC optimize("no-trapping-math")
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cpu.h"
#include "cpu/loops/internal.h"

#define FORMULA static inline __attribute__((always_inline))
/* A loop whose rounds are independent. */
#define EACH(i, n) _Pragma("GCC ivdep") for (Index i = 0, end = (n); i < end; i++)

/* Opens the function name(const Task *job), compiled once for each instruction set. */
#ifdef __x86_64__
#define DISPATCHED(name, Task)                                                                     \
    FORMULA void name##_body(const Task *job);                                                     \
    __attribute__((target("avx2,fma"))) static void name##_avx2(const Task *job) {                 \
        name##_body(job);                                                                          \
    }                                                                                              \
    static void name(const Task *job) {                                                            \
        if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) name##_avx2(job);     \
        else name##_body(job);                                                                     \
    }                                                                                              \
    FORMULA void name##_body(const Task *job)
#else
#define DISPATCHED(name, Task) static void name(const Task *job)
#endif

#include "formulas.h"

/* e ^ x, flushed to 0 below the normal range. */
FORMULA T exponential(T x) {
    Wide parts = exp_parts(clamp(x, (T)(-0.7 * BIAS), (T)(0.6931 * (BIAS + 1))));
    return (1 + parts.fraction) * power_of_two(parts.exponent);
}

/* The compiler may not reorder a sum to vectorise it, so this keeps one for each lane. */
enum { LANES = 32 / sizeof(T) };
#define REDUCTION(name, start, join)                                                               \
    FORMULA T name(const T *x, Index n) {                                                          \
        T lanes[LANES], all = start;                                                               \
        EACH(k, LANES) lanes[k] = start;                                                           \
        for (; n >= LANES; n -= LANES, x += LANES)                                                 \
            _Pragma("GCC unroll 1") EACH(k, LANES) lanes[k] = join(x[k], lanes[k]);                \
        for (int k = 0; k < LANES; k++) all = join(k < n ? join(x[k], lanes[k]) : lanes[k], all);  \
        return all;                                                                                \
    }
FORMULA T add(T a, T b) { return a + b; }
REDUCTION(sum_of, 0, add)
REDUCTION(largest_of, -infinity(), larger)

#include "ctc.h"
#include "lstm.h"
#include "sequence.h"

__attribute__((visibility("hidden"))) const NnLoops TABLE = {ctc, cell, projection, sequence};
