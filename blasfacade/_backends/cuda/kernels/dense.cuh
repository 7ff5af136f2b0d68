// What the kernels for general dense matrices share.
#pragma once
#include "common.cuh"
#include "dense.h"

// A count to compare with offsets inside a tile, which are small.
INLINE int clipped(Index count) { return count < 1 << 30 ? int(count) : 1 << 30; }

template <class T> INLINE T *moved(T *cell, Index bytes) { return (T *)((char *)cell + bytes); }
