// A += alpha x transpose(y). Each thread loads one tile of ROWS x COLS packs, and stores it again.
#include "dense.cuh"

template <class T, int ROWS, int COLS, int DOWN, int BLOCKS>
__global__ void __launch_bounds__(DENSE_THREADS, BLOCKS) dense_update(const DenseUpdate job) {
    const View &a = job.a;
    const Gaps &gaps = job.gaps;
    const Seat seat = seat_in(job.threads);
    const unsigned major = blockIdx.x / job.minor_blocks, minor = blockIdx.x % job.minor_blocks;
    const unsigned strip = job.columns_first ? minor : major, band = job.columns_first ? major : minor;
    const unsigned phase = strip & ((1 << job.phases_shift) - 1);
    const Index col = Index(strip >> job.phases_shift) * (gaps.cols * COLS) + (phase * job.threads.slow + seat.slow);
    T *const column = at<T>(a, 0, col);
    const int shift = Index(column) / sizeof(T) & job.align_mask;
    const Index row = Index(band) * (gaps.rows * ROWS) + (seat.fast * DOWN - shift);
    const int rows = clipped(a.rows - row), cols = clipped(a.cols - col);
    const T alpha = value_of<T>(job.alpha);
    if (seat.slow >= job.threads.slow || cols <= 0 || equals(alpha, 0)) return;

    auto whole = [&](int r) { return (r > 0 || row >= 0) && r * gaps.rows + DOWN <= rows; };
    Pack<T, DOWN> cells[COLS][ROWS] = {};
    T x[ROWS][DOWN], y[COLS];
    T *const corner = column + row * a.row_step;
    auto each = [&](auto visit) {
        T *top = corner;
#pragma unroll
        for (int c = 0; c < COLS; c++, top = moved(top, gaps.across)) {
            T *cell = top;
#pragma unroll
            for (int r = 0; r < ROWS; r++, cell = moved(cell, gaps.down))
                if (c * gaps.cols < cols && whole(r)) visit(r, c, cell);
        }
    };
    each([&](int r, int c, T *cell) { cells[c][r] = STREAM<DOWN>(cell); });
    const T *next = at<T>(job.x, row);
#pragma unroll
    for (int r = 0; r < ROWS; r++, next = moved(next, gaps.x))
#pragma unroll
        for (int k = 0; k < DOWN; k++) x[r][k] = whole(r) ? next[k * job.x.row_step] : T{};
    next = at<T>(job.y, col);
#pragma unroll
    for (int c = 0; c < COLS; c++, next = moved(next, gaps.y)) y[c] = c * gaps.cols < cols ? *next : T{};
#pragma unroll
    for (int c = 0; c < COLS; c++) {
        y[c] = alpha * conj_if(job.y.conj, y[c]);
#pragma unroll
        for (int r = 0; r < ROWS; r++)
#pragma unroll
            for (int k = 0; k < DOWN; k++)
                cells[c][r].item[k] = mul_add(conj_if(job.x.conj, x[r][k]), y[c], cells[c][r].item[k]);
    }
    each([&](int r, int c, T *cell) { *reinterpret_cast<Pack<T, DOWN> *>(cell) = cells[c][r]; });

    // The packs that straddle a column's ends.
    if constexpr (DOWN > 1) {
#pragma unroll 1
        for (int r = 0; r < ROWS; r++) {
            const Index top = row + r * gaps.rows;
            if (whole(r) || top >= a.rows || top + DOWN <= 0) continue;
            T edge[DOWN][COLS], factor[DOWN];
#pragma unroll
            for (int k = 0; k < DOWN; k++)
                if (top + k >= 0 && top + k < a.rows) {
                    factor[k] = read<T>(job.x, top + k);
#pragma unroll
                    for (int c = 0; c < COLS; c++)
                        if (c * gaps.cols < cols) edge[k][c] = *moved(column + top + k, c * gaps.across);
                }
#pragma unroll
            for (int k = 0; k < DOWN; k++)
                if (top + k >= 0 && top + k < a.rows) {
#pragma unroll
                    for (int c = 0; c < COLS; c++)
                        if (c * gaps.cols < cols) *moved(column + top + k, c * gaps.across) = mul_add(factor[k], y[c], edge[k][c]);
                }
        }
    }
}
