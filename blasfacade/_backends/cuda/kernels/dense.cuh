// What the kernels for general dense matrices share.
#pragma once
#include "common.cuh"
#include "dense.h"

struct Seat {
    int fast, slow;
};

// The last warp may have threads beyond the rectangle, whose `slow` is too large.
INLINE Seat seat_in(const Rectangle &threads) {
    const int slow = threadIdx.x * threads.reciprocal >> RECIPROCAL_BITS;
    return {int(threadIdx.x) - slow * threads.fast, slow};
}

// A count to compare with offsets inside a tile, which are small.
INLINE int clipped(Index count) { return count < 1 << 30 ? int(count) : 1 << 30; }

template <class T> INLINE T *moved(T *cell, Index bytes) { return (T *)((char *)cell + bytes); }

template <int N, class T> INLINE Pack<T, N> load(const T *first) {
    return *reinterpret_cast<const Pack<T, N> *>(first);
}
#ifndef STREAM
#define STREAM load
#endif
