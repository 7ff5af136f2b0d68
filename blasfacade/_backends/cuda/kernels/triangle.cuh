// How the product and update kernels walk a triangle. Rows and columns are counted in 32 bits,
// which no triangle that fits in memory outgrows; offsets are counted in 64.
#pragma once
#include "common.cuh"
#include "triangle.h"

// A lane holds ROWS x COLS elements of a piece, with its rows WARP apart. Single elements are
// moved because packed or oddly spaced columns have no common alignment.
template <class T, int SHAPE> struct Piece {
    static constexpr int HEIGHT = PIECE_ROWS(SHAPE, sizeof(T)), ROWS = HEIGHT / WARP;
    static constexpr int COLS = PIECE_COLS(SHAPE, sizeof(T));
};

template <class T> INLINE T *element(const Triangle &a, int i, int j) {
    return reinterpret_cast<T *>(a.data) + (i + j * a.lead + a.growth * (Index(j) * (j - 1) >> 1));
}

// The same with fewer instructions, for orders under 2^15.
template <class T> INLINE T *small_element(const Triangle &a, int i, int j) {
    return reinterpret_cast<T *>(a.data) + (j * a.lead + (i + a.growth * (j * (j - 1) >> 1)));
}

// The shuffle shows the compiler that all lanes agree, which frees registers and simplifies
// branches.
INLINE int warp_number() { return from_lane(int(threadIdx.x / WARP), 0); }

template <class T> INLINE T read_or_zero(const View &vector, int i, int n, int j = 0) {
    return i < n ? read<T>(vector, i, j) : T{};
}

// Finds tile `slot` of two strips of columns, the `pair`th from each end. Pairs have nearly equal
// numbers of tiles, so a rectangular grid covers the triangle. A tile is `aspect` strips high.
INLINE bool find_tile(bool upper, int strips, int aspect, int pair, int slot, int &row,
                      int &strip) {
    const int last_row = (strips - 1) / aspect;
    const auto length = [=](int s) { return 1 + (upper ? s / aspect : last_row - s / aspect); };
    strip = pair;
    if (slot >= length(pair)) {
        slot -= length(pair);
        strip = strips - 1 - pair;
        if (strip == pair || slot >= length(strip)) return false;
    }
    row = upper ? slot : strip / aspect + slot;
    return true;
}

// Is the piece at (top, left) inside the matrix and the triangle, and clear of the diagonal?
template <class P> INLINE bool is_interior(const Triangle &a, int top, int left) {
    const int bottom = top + P::HEIGHT, right = left + P::COLS, n = a.n;
    return a.upper ? bottom <= left && right <= n : right <= top && bottom <= n;
}

// Calls visit(r, c, address) for a lane's elements (i + r WARP, left + c) of a piece. On an EDGE
// it keeps to those in the matrix and at least `gap` into the triangle.
template <class T, class P, bool EDGE, class Visit>
INLINE void for_piece(const Triangle &a, int i, int left, int gap, Visit visit) {
    const int n = a.n;
    T *column = element<T>(a, 0, left) + i;
    Index lead = a.lead + a.growth * left;
#pragma unroll
    for (int c = 0; c < P::COLS; c++) {
        const int j = left + c, first = a.upper ? 0 : j + gap;
        const unsigned count = j >= n ? 0 : a.upper ? j + 1 - gap : n - first;
#pragma unroll
        for (int r = 0; r < P::ROWS; r++)
            if (!EDGE || unsigned(i + r * WARP - first) < count) visit(r, c, column + r * WARP);
        column += lead;
        lead += a.growth;
    }
}
