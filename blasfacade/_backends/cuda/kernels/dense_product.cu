// y = alpha A x + beta y. A thread walks along ROWS rows, and loads a whole tile of them before it
// uses any of it. The threads that share rows then add up their sums in a fixed order.
//
// A, X and Y are how the operands are stored. If A is in pairs, they lie along a row if T is real,
// and x is paired too. Else they lie down a column, and y is paired.
#include "dense.h"
#include "storage.cuh"

#define LOAD "ld.global.L2::cache_hint.L2::256B"

// Where rows or columns start inside cache lines, two warps ask for the parts of a line at
// different times. Memory is faster if the first of them fetches it all.
template <class T> INLINE void load_wide(Loaded<T> &into, const T *cell, long long policy) {
#if __CUDA_ARCH__ == 900
    union {
        Loaded<T> value;
        short half;
        int word;
        long long words[2];
    } loaded;
    if constexpr (sizeof(T) == 2)
        asm volatile(LOAD ".b16 %0, [%1], %2;" : "=h"(loaded.half) : "l"(cell), "l"(policy));
    else if constexpr (sizeof(T) == 4)
        asm volatile(LOAD ".b32 %0, [%1], %2;" : "=r"(loaded.word) : "l"(cell), "l"(policy));
    else if constexpr (sizeof(T) == 8)
        asm volatile(LOAD ".b64 %0, [%1], %2;" : "=l"(loaded.words[0]) : "l"(cell), "l"(policy));
    else
        asm volatile(LOAD ".v2.b64 {%0, %1}, [%2], %3;"
                     : "=l"(loaded.words[0]), "=l"(loaded.words[1]) : "l"(cell), "l"(policy));
    into = loaded.value;
#else
    into.load(cell);
#endif
}

// Adds to `sums` the products of this lane's columns, or just their cells if there is no x.
template <class A, class X, bool HAS_X, class T, int ROWS>
INLINE void walk(const DenseProduct &job, Index row, int lane, T (&sums)[ROWS]) {
    constexpr int COLS = TILE_COLS(ROWS, sizeof(A), sizeof(X));
    const int col = blockIdx.y * COLS * job.col_gap + lane, rows = clipped(job.a.rows - row);
    if (rows <= 0) return;
    const bool conj = job.x.conj != job.a.conj;
    const A *top = at<A>(job.a, row, col);
    const X *x = at<X>(job.x, col);

    const auto walk_with = [&](auto load) {
#pragma unroll 1
        for (Index left = job.a.cols - col; left > 0; left -= job.leap) {
            const int cols = clipped(left);
            Loaded<A> cells[COLS][ROWS] = {};
            Loaded<X> factors[COLS] = {};
#pragma unroll
            for (int c = 0; c < COLS; c++, top = moved(top, job.across), x = moved(x, job.x_gap)) {
                const bool inside = c == 0 || c * job.col_gap < cols;
                const A *cell = top;
#pragma unroll
                for (int r = 0; r < ROWS; r++, cell = moved(cell, job.down))
                    if (inside && r * job.row_gap < rows) load(cells[c][r], cell);
                if (HAS_X && inside) factors[c].load(x);
            }
#pragma unroll
            for (int c = 0; c < COLS; c++)
#pragma unroll
                for (int r = 0; r < ROWS; r++) {
                    const A cell = cells[c][r].value();
                    if constexpr (!HAS_X) sums[r] = sums[r] + cell;
                    else sums[r] = add_product(cell, factors[c].value(), conj, sums[r]);
                }
            top = moved(top, job.a_skip), x = moved(x, job.x_skip);
        }
    };
    if (HAS_X && job.policy)
        walk_with([&](Loaded<A> &into, const A *cell) { load_wide(into, cell, job.policy); });
    else walk_with([](Loaded<A> &into, const A *cell) { into.load(cell); });
}

// Writes y from the first `count` sums, for the rows from `row` on that exist.
template <class A, class Y, class T, int ROWS>
INLINE void store_sums(const DenseProduct &job, Index row, int count, const T (&sums)[ROWS]) {
    const int rows = min(clipped(job.a.rows - row), count * job.row_gap);
    const T alpha = factor_for<T, A>(job.alpha), beta = factor_for<T, A>(job.beta);
    Y *y = at<Y>(job.y, row, blockIdx.y);

    // With short rows y is much of the traffic, so its loads must overlap too.
    Loaded<Y> old[ROWS] = {};
    if (!equals(beta, 0)) {
        const Y *next = y;
#pragma unroll
        for (int r = 0; r < ROWS; r++, next = moved(next, job.y_gap))
            if (r * job.row_gap < rows) old[r].load(next);
    }
#pragma unroll
    for (int r = 0; r < ROWS; r++, y = moved(y, job.y_gap)) {
        if (r * job.row_gap >= rows) break;
        const T sum = conj_if(job.a.conj, sums[r]);
        *y = converted<Y>(combined(alpha, sum, beta, converted<T>(old[r].value())));
    }
}

// Neighbouring threads share rows, and a warp's rows are consecutive.
template <class T, int ROWS, class A = T, class X = T, class Y = T>
__global__ void __launch_bounds__(DENSE_THREADS, sizeof(T) * ROWS < 64 ? 4 : 3)
row_sums(const DenseProduct job) {
    const int lanes = job.col_gap, lane = threadIdx.x & (lanes - 1);
    const int group = threadIdx.x >> job.lanes_shift, in_warp = group & (job.row_gap - 1);
    const Index row = Index(blockIdx.x) * ((blockDim.x >> job.lanes_shift) * ROWS) +
                      ((group - in_warp) * ROWS + in_warp);
    T sums[ROWS] = {};
    walk<A, X, true>(job, row, lane, sums);

    // Two lanes each finish half of their rows, which halves the shuffles of the next step.
    int first = 0, count = ROWS;
#pragma unroll
    for (int step = 0; step < 5; step++) {
        if (step >= job.lanes_shift) break;
        const int half = ROWS >> (step + 1);
        const bool upper = lane >> step & 1;
        if (half == 0) sums[0] = sums[0] + shuffle_xor(sums[0], 1 << step);
        else first += upper * half, count = half;
#pragma unroll
        for (int r = 0; r < half; r++) {
            const T low = sums[r], high = sums[r + half];
            sums[r] = (upper ? high : low) + shuffle_xor(upper ? low : high, 1 << step);
        }
    }
    if (lanes > WARP) {
        __shared__ T shared[DENSE_THREADS];
        shared[threadIdx.x] = sums[0];
        __syncthreads();
#pragma unroll
        for (int k = WARP; k < DENSE_THREADS; k += WARP)
            if (lane < ROWS && k < lanes) sums[0] = sums[0] + shared[threadIdx.x + k];
    }
    if (lane < ROWS) store_sums<A, Y>(job, row + first * job.row_gap, count, sums);
}

// Neighbouring threads share columns. The block is row_gap x col_gap threads, which need not be
// powers of two, so short contiguous columns are read as one unbroken run.
template <class T, int ROWS, bool HAS_X, class A = T, class X = T, class Y = T>
__global__ void __launch_bounds__(MOST_THREADS, 1) column_sums(const DenseProduct job) {
    constexpr int RADIX = 8;
    __shared__ T shared[ROWS][MOST_THREADS];
    const int lane = threadIdx.x * job.reciprocal >> RECIPROCAL_BITS;
    const Index row = Index(blockIdx.x) * (job.row_gap * ROWS) + (threadIdx.x - lane * job.row_gap);
    T sums[ROWS] = {};
    walk<A, X, HAS_X>(job, row, lane, sums);

    // A lane hands its sums over once, so no slot is written twice.
#pragma unroll 1
    for (int lanes = job.col_gap, rest; lanes > 1; lanes = rest) {
        rest = (lanes + RADIX - 1) / RADIX;
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            if (lane >= rest && lane < lanes) shared[r][threadIdx.x] = sums[r];
        __syncthreads();
        if (lane >= rest) continue;
#pragma unroll
        for (int k = 1; k < RADIX; k++)
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                if (lane + k * rest < lanes)
                    sums[r] = sums[r] + shared[r][threadIdx.x + k * rest * job.row_gap];
    }
    if (lane == 0) store_sums<A, Y>(job, row, ROWS, sums);
}
