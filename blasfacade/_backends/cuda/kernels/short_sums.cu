// Matrix products whose sums are short. A thread holds ROWS rows of x in registers, and runs along
// them in the output, past rows of y in shared memory.
#include "skinny.h"
#include "walk.cuh"

constexpr int blocks_with_registers_for(int depth, int size, bool is_tall) {
    const int held_bytes = (is_tall ? HELD_ROWS(depth, size) : 1) * depth * size;
    return held_bytes <= 64 ? 7 : held_bytes <= 128 ? 5 : 4;
}

template <class T, int DEPTH, bool IS_TALL>
__global__ void
__launch_bounds__(SHORT_THREADS, blocks_with_registers_for(DEPTH, sizeof(T), IS_TALL))
short_sums(const ShortSums task) {
    constexpr int SIZE = sizeof(T), ROWS = IS_TALL ? HELD_ROWS(DEPTH, SIZE) : 1;
    constexpr int FITTING = 64 / SIZE / ROWS, BATCH = FITTING < 8 ? FITTING : 8;
    constexpr int PITCH = SHORT_PITCH(DEPTH, SIZE), PACKED = DEPTH < WIDEST<T> ? DEPTH : WIDEST<T>;
    constexpr int CERTAIN = DEPTH > 4 ? DEPTH - 3 : DEPTH - 1; // the terms that every sum has
    const Skinny &job = task.job;
    const int lanes = IS_TALL ? SHORT_THREADS : task.lanes.value, lines = IS_TALL ? 1 : task.lines;
    const int line = IS_TALL ? 0 : quotient(threadIdx.x, task.lanes), depth = job.x.cols;
    const unsigned across = blockIdx.x / task.blocks_down;
    const Index top = Index(blockIdx.x - across * task.blocks_down) * (ROWS * lanes);
    const Index left = Index(across) * task.cols, row = top + (int(threadIdx.x) - line * lanes);
    const int cols = min(clipped(job.out.cols - left), task.cols);
    if (job.triangle == UPPER ? top >= left + cols
                              : job.triangle == LOWER && top + ROWS * lanes <= left)
        return;

    T *const y = reinterpret_cast<T *>(shared_room);
    const T alpha = conj_if(task.conj_alpha, value_of<T>(job.alpha)), beta = value_of<T>(job.beta);
    const bool adds = !equals(alpha, 0), reads = !equals(beta, 0);
    if (adds) Walker<T>(task.y, y, left, 0).fetch(cols, depth);
    else
        for (int k = threadIdx.x; k < cols * PITCH; k += SHORT_THREADS) y[k] = {};

    // Row r has the `lengths[r]` columns from `firsts[r]` on, counted from this thread's first.
    const int rows = line < lines ? clipped(job.out.rows - row) : 0;
    const int diagonal = max(Index(-1 << 20), min(row - left, Index(1 << 20)));
    int firsts[ROWS];
    unsigned lengths[ROWS];
    T x[ROWS][DEPTH] = {};
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        const int first = job.triangle == UPPER ? max(diagonal + r * lanes, 0) : 0;
        const int end = job.triangle == LOWER ? min(diagonal + r * lanes + 1, cols) : cols;
        firsts[r] = first - line, lengths[r] = r * lanes < rows ? max(end - first, 0) : 0;
        const T *cell = at<T>(job.x, row) + r * lanes * job.x.row_step;
#pragma unroll
        for (int k = 0; k < DEPTH; k++, cell += job.x.col_step)
            if (adds && r * lanes < rows && (k < CERTAIN || k < depth)) x[r][k] = *cell;
    }
    // x conj(y) is conj(conj(x) y), which leaves y as it is.
    const bool conj = job.y.conj != job.hermitian;
    const auto change_x = [&](auto change) {
#pragma unroll
        for (int e = 0; e < ROWS * DEPTH; e++) change(x[e / DEPTH][e % DEPTH]);
    };
    if (is_complex<T> && conj != job.x.conj) change_x([](T &cell) { cell = conj_if(true, cell); });
    const T factor = conj_if(conj, alpha);
    if (imag_part(alpha) != 0) change_x([&](T &cell) { cell = factor * cell; });
    else if (real_part(alpha) != 1) change_x([&](T &cell) { cell = real_part(alpha) * cell; });
    await_copies();
    __syncthreads();

    const Index down = lanes * job.out.row_step * SIZE, along = lines * job.out.col_step * SIZE;
    T *column = at<T>(job.out, row, left + line);
    const T *factors = y + line * PITCH;
#pragma unroll 1
    for (int j = 0; j + line < cols; j += BATCH * lines) {
        const auto exists = [&](int c, int r) { return j + c * lines - firsts[r] < lengths[r]; };
        T sums[BATCH][ROWS] = {};
        if (reads) {
            const T *next = column;
#pragma unroll
            for (int c = 0; c < BATCH; c++, next = moved(next, along))
#pragma unroll
                for (int r = 0; r < ROWS; r++)
                    if (exists(c, r)) sums[c][r] = *moved(next, r * down);
            if (!is_complex<T> || conj || !equals(beta, 1))
#pragma unroll
                for (int e = 0; e < BATCH * ROWS; e++) {
                    T &sum = sums[e / ROWS][e % ROWS];
                    sum = conj_if(conj, scaled(beta, sum));
                }
        }
#pragma unroll
        for (int c = 0; c < BATCH; c++, column = moved(column, along), factors += lines * PITCH) {
            if (c % 2 == 0 && c > 0 && j + line + c * lines >= cols) break;
#pragma unroll
            for (int k = 0; k < DEPTH; k += PACKED) {
                const auto pack = *reinterpret_cast<const Pack<T, PACKED> *>(factors + k);
#pragma unroll
                for (int p = 0; p < PACKED; p++)
#pragma unroll
                    for (int r = 0; r < ROWS; r++)
                        if (k + p < CERTAIN || k + p < depth)
                            sums[c][r] = mul_add(x[r][k + p], pack.item[p], sums[c][r]);
            }
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                if (exists(c, r)) *moved(column, r * down) = conj_if(conj, sums[c][r]);
        }
    }
    if constexpr (is_complex<T>) {
        if (!job.hermitian) return;
        __syncthreads();
        for (int r = 0; r < ROWS && line == 0 && r * lanes < rows; r++)
            if (unsigned(diagonal + r * lanes) < cols)
                at<T>(job.out, row + r * lanes, row + r * lanes)->im = 0;
    }
}
