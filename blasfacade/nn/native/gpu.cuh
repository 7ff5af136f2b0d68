// What the kernels of blasfacade.nn share.
#pragma once
#include "common.cuh"
#include "jobs.h"

template <int BYTES> struct Unsigned { using Type = unsigned; };
template <> struct Unsigned<8> { using Type = unsigned long long; };

template <class T> struct Formulas {
    using Bits = typename Unsigned<sizeof(T)>::Type;
#define FORMULA static INLINE
#include "formulas.h"
};

INLINE Index thread_number() { return Index(blockIdx.x) * blockDim.x + threadIdx.x; }

// Joins the values of each aligned group of `width` threads, and gives all of them the result. The
// width is a power of two up to WARP, or all THREADS. Every thread must call it.
template <class V, class Join> INLINE V across(int width, V value, Join join) {
#pragma unroll
    for (int lanes = WARP / 2; lanes > 0; lanes /= 2)
        if (lanes < width) value = join(value, shuffle_xor(value, lanes));
    if (width <= WARP) return value;
    __shared__ V of_warps[THREADS / WARP];
    if (threadIdx.x % WARP == 0) of_warps[threadIdx.x / WARP] = value;
    __syncthreads();
    value = of_warps[0];
    for (int warp = 1; warp < THREADS / WARP; warp++) value = join(value, of_warps[warp]);
    __syncthreads();
    return value;
}

template <class V> INLINE V sum_across(int width, V value) {
    return across(width, value, [](V a, V b) { return a + b; });
}
template <class V> INLINE V min_across(int width, V value) {
    return across(width, value, [](V a, V b) { return a < b ? a : b; });
}
// NaN is passed over.
template <class T> INLINE T max_across(int width, T value) {
    return across(width, value, [](T a, T b) { return fmax(a, b); });
}

// The largest of n numbers, and the sum of exp(x - largest), by a group in which this is `lane`.
template <class T> struct Softmax {
    T top, sum;
};
template <class T> INLINE Softmax<T> softmax(const T *x, Index step, Index n, int lane, int width) {
    T top = -Formulas<T>::infinity();
    for (Index k = lane; k < n; k += width) top = fmax(top, x[k * step]);
    top = max_across(width, top);
    double sum = 0;
    for (Index k = lane; k < n; k += width) sum += exp(x[k * step] - top);
    return {top, sum_across(width, T(sum))};
}
