// y = alpha A x + beta y. Each thread loads a tile of ROWS x COLS packs before it uses any, and
// walks along the rows. The block then adds its threads' sums in shared memory, in a fixed order.
#include "dense.cuh"

// A pack is DOWN x ALONG elements, and one of the two is 1.
template <class T, int ROWS, int COLS, int DOWN, int ALONG>
INLINE void sum_tiles(const DenseProduct &job, Index row, int col, T (&sums)[ROWS * DOWN]) {
    const Gaps &gaps = job.gaps;
    const int rows = clipped(job.a.rows - row);
    const bool conj = job.x.conj != job.a.conj;
    const T *top = at<T>(job.a, row, col), *x = at<T>(job.x, col);
#pragma unroll 1
    for (Index left = job.a.cols - col; left > 0; left -= gaps.cols * COLS) {
        const int cols = clipped(left);
        Pack<T, DOWN * ALONG> cells[COLS][ROWS] = {};
        Pack<T, ALONG> factors[COLS] = {};
#pragma unroll
        for (int c = 0; c < COLS; c++, top = moved(top, gaps.across), x = moved(x, gaps.x)) {
            const bool inside = c * gaps.cols < cols;
            const T *cell = top;
#pragma unroll
            for (int r = 0; r < ROWS; r++, cell = moved(cell, gaps.down))
                if (inside && r * gaps.rows < rows) cells[c][r] = STREAM<DOWN * ALONG>(cell);
            if (inside) factors[c] = load<ALONG>(x);
        }
#pragma unroll
        for (int c = 0; c < COLS; c++)
#pragma unroll
            for (int r = 0; r < ROWS; r++)
#pragma unroll
                for (int k = 0; k < DOWN * ALONG; k++) {
                    const T factor = conj_if(conj, factors[c].item[k % ALONG]);
                    T &sum = sums[r * DOWN + k % DOWN];
                    sum = mul_add(cells[c][r].item[k], factor, sum);
                }
    }
}

// Adds up the threads' sums for `rows` rows from `top`, and writes y: at most COUNT rows a thread.
template <class T, int COUNT>
INLINE void finish_rows(const DenseProduct &job, T *shared, Index top, int rows) {
    const T alpha = value_of<T>(job.alpha), beta = value_of<T>(job.beta);
    const int lanes = 1 << job.lanes_shift, lane = threadIdx.x & (lanes - 1);
    const int first = threadIdx.x >> job.lanes_shift, gap = blockDim.x >> job.lanes_shift;
    const int mine = lane == 0 ? rows - first : 0;
    T *y = at<T>(job.y, top + first, blockIdx.y);

    // With short rows y is much of the traffic, so its loads must overlap too.
    T old[COUNT] = {};
    if (!equals(beta, 0)) {
        const T *next = y;
#pragma unroll
        for (int s = 0; s < COUNT; s++, next = moved(next, job.gaps.y))
            if (s * gap < mine) old[s] = *next;
    }
    __syncthreads();

    T *sums = shared + first * job.pitch;
    auto add_up = [&](const T *terms) {
        T sum = {};
        for (int k = lane; k < job.col_threads; k += lanes) sum = sum + terms[k];
        return sum;
    };
    if (lanes > 1) {
        const T sum = warp_sum(first < rows ? add_up(sums) : T{}, lanes);
        if (mine > 0) *sums = sum;
    } else if (job.col_threads > 1) {
#pragma unroll 1
        for (int s = 0; s < mine; s += gap) sums[s * job.pitch] = add_up(sums + s * job.pitch);
    }

#pragma unroll
    for (int s = 0; s < COUNT && s * gap < mine; s++, y = moved(y, job.gaps.y)) {
        T sum = conj_if(job.a.conj, sums[s * (gap * job.pitch)]);
        if (equals(alpha, 0)) sum = {};
        // Multiplying by a complex 1 would turn an infinity into NaN.
        if (!is_complex<T> || !equals(alpha, 1)) sum = alpha * sum;
        *y = is_complex<T> && equals(beta, 1) ? sum + old[s] : mul_add(beta, old[s], sum);
    }
}

template <class T, int ROWS, int COLS, int DOWN, int ALONG, int THREADS, int BLOCKS>
__global__ void __launch_bounds__(THREADS, BLOCKS) dense_product(const DenseProduct job) {
    constexpr int SUMS = ROWS * DOWN;
    __shared__ T shared[THREADS * SUMS * 5 / 4];
    const Seat seat = seat_in(job.threads);
    const int row = (job.along ? seat.slow : seat.fast) * DOWN;
    const int col = job.along ? seat.fast : seat.slow;
    const int height = job.gaps.rows * ROWS;
    const Index top = Index(blockIdx.x) * height;

    if (seat.slow < job.threads.slow) {
        T sums[SUMS] = {};
        const int left = (blockIdx.y * job.col_threads + col) * ALONG;
        sum_tiles<T, ROWS, COLS, DOWN, ALONG>(job, top + row, left, sums);
#pragma unroll
        for (int s = 0; s < SUMS; s++)
            shared[(row + s / DOWN * job.gaps.rows + s % DOWN) * job.pitch + col] = sums[s];
    }
    finish_rows<T, SUMS>(job, shared, top, min(clipped(job.a.rows - top), height));
}

template <class T>
__global__ void __launch_bounds__(DENSE_THREADS) dense_finish(const DenseFinish job) {
    constexpr int BATCH = 8;
    __shared__ T shared[DENSE_THREADS];
    const int rows = 1 << job.rows_shift, gap = DENSE_THREADS >> job.rows_shift;
    const int splits = job.partial.cols;
    const Index row = (Index(blockIdx.x) << job.rows_shift) + (threadIdx.x & (rows - 1));
    T sum = {};
    if (row < job.y.rows)
#pragma unroll 1
        for (int first = threadIdx.x >> job.rows_shift; first < splits; first += BATCH * gap) {
            T terms[BATCH] = {};
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                if (first + k * gap < splits) terms[k] = *at<T>(job.partial, row, first + k * gap);
#pragma unroll
            for (int k = 0; k < BATCH; k++) sum = sum + terms[k];
        }
    for (int lanes = WARP / 2; lanes >= rows; lanes /= 2) sum = sum + shuffle_xor(sum, lanes);
    shared[threadIdx.x] = sum;
    __syncthreads();
    if (int(threadIdx.x) >= rows || row >= job.y.rows) return;
    const int step = max(rows, WARP);
    for (int k = threadIdx.x + step; k < DENSE_THREADS; k += step) sum = sum + shared[k];
    finish_product(job.y, row, sum, job.alpha, job.beta);
}
