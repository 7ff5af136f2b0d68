// The state of each reduction. It starts as empty(), takes elements in rising order with add(),
// merges with that of another lane, which exchanged() fetches, and writes the result with finish().
#pragma once
#include "bits.cuh"
#include "reduction.h"
#include "storage.cuh"

template <int OP> constexpr bool READS_Y = OP == DOT || OP == DSDOT;

template <class T, int OP> struct State;

template <class T> struct State<T, DOT> {
    T sum;

    static INLINE State empty() { return {}; }
    INLINE void add(const ReductionTask &task, T x, T y, Index) {
        sum = mul_add(conj_if(task.x.conj, x), conj_if(task.y.conj, y), sum);
    }
    INLINE State exchanged(int lanes) const { return {shuffle_xor(sum, lanes)}; }
    INLINE void merge(State other) { sum = sum + other.sum; }
    INLINE void finish(const ReductionTask &task) const { *static_cast<T *>(task.result) = sum; }
};

// Also SDSDOT.
template <> struct State<float, DSDOT> {
    double sum;

    static INLINE State empty() { return {}; }
    INLINE void add(const ReductionTask &, double x, double y, Index) { sum = fma(x, y, sum); }
    INLINE State exchanged(int lanes) const { return {shuffle_xor(sum, lanes)}; }
    INLINE void merge(State other) { sum += other.sum; }
    INLINE void finish(const ReductionTask &task) const {
        if (task.op == DSDOT) *static_cast<double *>(task.result) = sum;
        else *static_cast<float *>(task.result) = sum + value_of<float>(task.addend);
    }
};

template <class T> INLINE Real<T> absolute_sum(T x) {
    if constexpr (is_complex<T>) return fabs(x.re) + fabs(x.im);
    else return fabs(x);
}

template <class T> struct State<T, ASUM> {
    Real<T> sum;

    static INLINE State empty() { return {}; }
    INLINE void add(const ReductionTask &, T x, T, Index) { sum += absolute_sum(x); }
    INLINE State exchanged(int lanes) const { return {shuffle_xor(sum, lanes)}; }
    INLINE void merge(State other) { sum += other.sum; }
    INLINE void finish(const ReductionTask &task) const {
        *static_cast<Real<T> *>(task.result) = sum;
    }
};

// A sum of squares that neither overflows nor underflows. A double holds those of any floats.
template <class R> struct Squares {
    double sum;

    INLINE void add(double x) { sum = fma(x, x, sum); }
    INLINE Squares exchanged(int lanes) const { return {shuffle_xor(sum, lanes)}; }
    INLINE void merge(Squares other) { sum += other.sum; }
    INLINE double root() const { return sqrt(sum); }
};

// Blue's method: very large and very small numbers are scaled, and summed apart. NaN is medium.
template <> struct Squares<double> {
    static constexpr double LARGE = 0x1p450, SMALL = 0x1p-450, UP = 0x1p600, DOWN = 0x1p-600;
    double small, medium, large;

    INLINE void add(double x) {
        if (fabs(x) > LARGE) large = fma(x * DOWN, x * DOWN, large);
        else if (fabs(x) < SMALL) small = fma(x * UP, x * UP, small);
        else medium = fma(x, x, medium);
    }
    INLINE Squares exchanged(int lanes) const {
        return {shuffle_xor(small, lanes), shuffle_xor(medium, lanes), shuffle_xor(large, lanes)};
    }
    INLINE void merge(Squares other) {
        small += other.small;
        medium += other.medium;
        large += other.large;
    }
    INLINE double root() const {
        if (large != 0) return sqrt(large + medium * DOWN * DOWN) * UP;
        return medium != 0 ? sqrt(medium + small * DOWN * DOWN) : sqrt(small) * DOWN;
    }
};

template <class T> struct State<T, NRM2> {
    Squares<Real<T>> squares;

    static INLINE State empty() { return {}; }
    INLINE void add(const ReductionTask &, T x, T, Index) {
        squares.add(real_part(x));
        if constexpr (is_complex<T>) squares.add(x.im);
    }
    INLINE State exchanged(int lanes) const { return {squares.exchanged(lanes)}; }
    INLINE void merge(State other) { squares.merge(other.squares); }
    INLINE void finish(const ReductionTask &task) const {
        *static_cast<Real<T> *>(task.result) = squares.root();
    }
};

// Also IAMIN. The highest rank wins: a magnitude's bits, inverted for IAMIN, with NaN above all.
template <class T> struct State<T, IAMAX> {
    using Rank = Bits<Real<T>>;
    static constexpr Rank HIGHEST = ALL_BUT_SIGN<Real<T>>;
    Index index;
    Rank rank;

    static INLINE State empty() { return {0, ~HIGHEST}; }
    INLINE void add(const ReductionTask &task, T x, T, Index i) {
        const Real<T> size = absolute_sum(x);
        const Rank own = size != size ? HIGHEST : to_bits(size) ^ -Rank(task.op == IAMIN);
        if (own > rank) *this = {i, own};
    }
    INLINE State exchanged(int lanes) const {
        return {shuffle_xor(index, lanes), shuffle_xor(rank, lanes)};
    }
    INLINE void merge(State other) {
        if (other.rank > rank || (other.rank == rank && other.index < index)) *this = other;
    }
    INLINE void finish(const ReductionTask &task) const {
        *static_cast<Index *>(task.result) = index;
    }
};

// Zero times a number is zero, unless that is NaN or infinite.
template <class T> struct State<T, NOT_FINITE> {
    Real<T> zero;

    static INLINE State empty() { return {}; }
    INLINE void add(const ReductionTask &, T x, T, Index) {
        zero = fma(real_part(x), Real<T>(0), zero);
        if constexpr (is_complex<T>) zero = fma(x.im, Real<T>(0), zero);
    }
    INLINE State exchanged(int lanes) const { return {shuffle_xor(zero, lanes)}; }
    INLINE void merge(State other) { zero += other.zero; }
    INLINE void finish(const ReductionTask &task) const {
        if (zero != 0) *static_cast<int *>(task.result) = 1;
    }
};

template <class S> INLINE S merged_over_warp(S state) {
#pragma unroll
    for (int lanes = WARP / 2; lanes > 0; lanes /= 2) state.merge(state.exchanged(lanes));
    return state;
}

// Merges the states of a block into one of `partials`, or without those into the result.
template <class S> INLINE void conclude(const ReductionTask &task, S state, void *partials) {
    static_assert(sizeof(S) <= PARTIAL_BYTES);
    __shared__ S of_warp[MAX_REDUCTION_THREADS / WARP];
    state = merged_over_warp(state);
    if (blockDim.x > WARP) {
        if (threadIdx.x % WARP == 0) of_warp[threadIdx.x / WARP] = state;
        __syncthreads();
        if (threadIdx.x >= WARP) return;
        state = S::empty();
        if (threadIdx.x < blockDim.x / WARP) state = of_warp[threadIdx.x];
        state = merged_over_warp(state);
    }
    if (threadIdx.x > 0) return;
    if (partials) static_cast<S *>(partials)[blockIdx.x] = state;
    else state.finish(task);
}
