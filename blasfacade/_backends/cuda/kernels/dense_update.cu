// A += alpha x transpose(y), where A's smaller step runs down its columns. Memory is fastest when
// each thread moves a few bytes, and each warp whole cache lines.
#include "dense.h"
#include "storage.cuh"

INLINE Index periods_in(const DenseUpdate &job, Index number) {
    return __umul64hi(number + 1, job.reciprocal);
}

// A, X and Y are how the operands are stored. A and x may be in pairs.
template <class T, class A, class X, class Y>
INLINE A updated(const DenseUpdate &job, A cell, X x, Y y, T alpha) {
    const T factor = scaled(alpha, conj_if(job.y.conj, converted<T>(y)));
    const T wide = conj_if(job.x.conj, converted<T>(x));
    if constexpr (is_paired<A>)
        return converted<A>(add_product(wide, real_part(factor), false, converted<T>(cell)));
    else return converted<A>(mul_add(wide, factor, converted<T>(cell)));
}

// Numbers the cells column by column, so that no thread idles however short the columns are. If
// all operands are PACKED, without gaps, a thread's COUNT cells are neighbours and move as one.
template <class T, bool PACKED, class A = T, class X = T, class Y = T>
__global__ void __launch_bounds__(DENSE_THREADS) update_cells(const DenseUpdate job) {
    constexpr int COUNT = UPDATE_BYTES / sizeof(A), GAP = PACKED ? 1 : DENSE_THREADS;
    const T alpha = factor_for<T, A>(job.alpha);
    const Index first = Index(blockIdx.x) * (DENSE_THREADS * COUNT) +
                        (PACKED ? int(threadIdx.x) * COUNT - job.lead : int(threadIdx.x));
    const Index left = job.a.rows * job.a.cols - first;
    if (equals(alpha, 0)) return;

    const auto update = [&](bool whole) {
        const auto exists = [&](int k) { return whole || (first + k >= 0 && k * GAP < left); };
        const auto pack = reinterpret_cast<Pack<A, COUNT> *>((A *)job.a.data + first);
        Pack<A, COUNT> cells = {};
        A *places[COUNT] = {};
        X x[COUNT] = {};
        Y y[COUNT] = {};
        if (PACKED && whole) cells = *pack;
        Index col = periods_in(job, max(first, Index(0)));
        int row = max(first, Index(0)) - col * job.period;
#pragma unroll
        for (int k = 0; k < COUNT; k++) {
            if (!exists(k)) continue;
            places[k] = PACKED ? (A *)pack + k : at<A>(job.a, row, col);
            if (!(PACKED && whole)) cells.item[k] = *places[k];
            x[k] = PACKED ? ((X *)job.x.data)[row] : *at<X>(job.x, row);
            y[k] = PACKED ? ((Y *)job.y.data)[col] : *at<Y>(job.y, col);
            row += PACKED ? 1 : job.rows_on, col += PACKED ? 0 : job.cols_on;
            if (row >= int(job.period)) row -= job.period, col++;
        }
#pragma unroll
        for (int k = 0; k < COUNT; k++) {
            cells.item[k] = updated(job, cells.item[k], x[k], y[k], alpha);
            if (!(PACKED && whole) && exists(k)) *places[k] = cells.item[k];
        }
        if (PACKED && whole) *pack = cells;
    };
    // Two copies, so that the usual one tests nothing.
    if (first >= 0 && left > (COUNT - 1) * GAP) update(true);
    else update(false);
}

// A block takes a piece of one column. The pieces are cut where that column's cache lines end.
// In bands, the blocks cross all the columns before they move down, so that x stays in the cache.
template <class T, class A = T, class X = T, class Y = T>
__global__ void __launch_bounds__(DENSE_THREADS) update_columns(const DenseUpdate job) {
    constexpr int COUNT = UPDATE_BYTES / sizeof(A);
    const T alpha = factor_for<T, A>(job.alpha);
    const unsigned turn = job.in_bands ? blockIdx.x / BAND_PIECES : blockIdx.x;
    const Index major = periods_in(job, turn), minor = turn - major * job.period;
    const Index col = job.in_bands ? minor : major;
    const Index piece = job.in_bands ? major * BAND_PIECES + blockIdx.x % BAND_PIECES : minor;
    const int gap = blockDim.x, lead = Index(at<A>(job.a, 0, col)) % LINE_BYTES / sizeof(A);
    const Index row = piece * (gap * COUNT) + (int(threadIdx.x) - lead);
    const int rows = clipped(job.a.rows - row);
    const auto exists = [&](int k) { return (k > 0 || row >= 0) && k * gap < rows; };
    if (equals(alpha, 0)) return;

    A *const top = at<A>(job.a, row, col), *cell = top, cells[COUNT];
    X *x = at<X>(job.x, row), xs[COUNT];
    const Y y = *at<Y>(job.y, col);
#pragma unroll
    for (int k = 0; k < COUNT; k++, cell = moved(cell, job.down), x = moved(x, job.x_gap))
        if (exists(k)) cells[k] = *cell, xs[k] = *x;
    cell = top;
#pragma unroll
    for (int k = 0; k < COUNT; k++, cell = moved(cell, job.down))
        if (exists(k)) *cell = updated(job, cells[k], xs[k], y, alpha);
}
