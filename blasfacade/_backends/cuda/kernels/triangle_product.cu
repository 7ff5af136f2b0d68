// Symmetric and triangular products that read each element once. `triangle_sums` multiplies the
// tiles, less the diagonal; `triangle_finish` adds their sums in a fixed order. Only the second
// writes y, so y may be x.
#include "triangle.cuh"

// Sums each of N values over the warp, halving their number at each exchange. Lane l returns the
// total of value l / (WARP / N).
template <int N, int LANES = WARP / 2, class T> INLINE T sum_each(T *values, int lane) {
    if constexpr (N == 1) {
        return warp_sum(values[0], 2 * LANES);
    } else {
        const bool high = lane & LANES;
#pragma unroll
        for (int k = 0; k < N / 2; k++) {
            const T front = values[k], back = values[k + N / 2];
            values[k] = (high ? back : front) + shuffle_xor(high ? front : back, LANES);
        }
        return sum_each<N / 2, LANES / 2>(values, lane);
    }
}

// Adds a piece times each vector to `row_sums`, and returns the sum down this lane's column. Each
// group of WARP / COLS lanes has one column, and lane v of it has that of vector v.
template <class P, bool ROW_SUMS, bool COL_SUMS, bool EDGE, class T, int VECTORS, class Rows>
INLINE T multiply_piece(const Triangle &a, int top, int left, int vectors, Rows x_rows, T x_col,
                        T (&row_sums)[VECTORS][P::ROWS]) {
    constexpr int GROUP = WARP / P::COLS;
    const int lane = threadIdx.x % WARP;
    T cells[P::COLS][P::ROWS] = {}, own = {};
    const auto each = [&](auto visit) { for_piece<T, P, EDGE>(a, top + lane, left, 1, visit); };
    each([&](int r, int c, T *cell) { cells[c][r] = *cell; });
#pragma unroll
    for (int v = 0; v < VECTORS; v++) {
        if (v >= vectors) break;
        T col_sums[P::COLS] = {}, x_cols[P::COLS];
        if constexpr (ROW_SUMS) {
#pragma unroll
            for (int c = 0; c < P::COLS; c++) x_cols[c] = from_lane(x_col, c * GROUP + v);
            each([&](int r, int c, T *) {
                row_sums[v][r] = mul_add(cells[c][r], x_cols[c], row_sums[v][r]);
            });
        }
        if constexpr (COL_SUMS) {
            each([&](int r, int c, T *) {
                col_sums[c] = mul_add(cells[c][r], x_rows(v, r), col_sums[c]);
            });
            const T sum = sum_each<P::COLS>(col_sums, lane);
            if (v == 0 || lane % GROUP == v) own = sum;
        }
    }
    return own;
}

template <class T, int SHAPE, int VECTORS, bool ROW_SUMS, bool COL_SUMS>
__global__ void __launch_bounds__(TRIANGLE_THREADS, SHAPE == SHORT_PIECE && VECTORS == 1 ? 3 : 2)
triangle_sums(const TriangleProduct job) {
    using P = Piece<T, SHAPE>;
    constexpr int HEIGHT = P::HEIGHT, GROUP = WARP / P::COLS, WIDTH = TRIANGLE_WARPS * P::COLS;
    __shared__ T warp_sums[VECTORS][TRIANGLE_WARPS][HEIGHT], shared_x[VECTORS][HEIGHT];
    const Triangle &a = job.a;
    const int n = a.n, thread = threadIdx.x, lane = thread % WARP, warp = warp_number();
    const int vectors = VECTORS == 1 ? 1 : job.x.cols, vector = VECTORS == 1 ? 0 : lane % GROUP;
    int tile_row, tile_col;
    if (!find_tile(a.upper, job.panels, 1, blockIdx.y, blockIdx.x, tile_row, tile_col)) return;
    const int first_row = tile_row * job.side, end_row = min(first_row + job.side, n);
    const int first_col = tile_col * job.side, end_col = min(first_col + job.side, n);
    const auto slot = [&](int v, int number) {
        return reinterpret_cast<T *>(job.partial) + (v * (job.panels + 1) + number) * a.n;
    };
    T *const col_slot = slot(vector, tile_row + !a.upper);
    // conj(A) x is conj(A conj(x)), which leaves the matrix's elements alone.
    const bool conj_rows = a.conj, conj_cols = a.conj != job.hermitian;

    for (int top = first_row; top < end_row; top += HEIGHT) {
        T own_x[P::ROWS], sums[VECTORS][P::ROWS] = {};
        const auto x_at = [&](int v, int row) {
            return conj_if(conj_cols, read_or_zero<T>(job.x, top + row, n, v));
        };
        const auto x_rows = [&](int v, int r) {
            return VECTORS == 1 ? own_x[r] : shared_x[v][lane + r * WARP];
        };
        if constexpr (VECTORS == 1) {
#pragma unroll
            for (int r = 0; r < P::ROWS; r++) own_x[r] = x_at(0, lane + r * WARP);
        } else if constexpr (COL_SUMS) {
#pragma unroll
            for (int k = 0; k < VECTORS * HEIGHT; k += TRIANGLE_THREADS) {
                const int v = (k + thread) / HEIGHT, row = (k + thread) % HEIGHT;
                if (v < vectors) shared_x[v][row] = x_at(v, row);
            }
            __syncthreads();
        }

#pragma unroll 1
        for (int left = first_col + warp * P::COLS; left < end_col; left += WIDTH) {
            const int j = left + lane / GROUP;
            const bool keeps_col = COL_SUMS && lane % GROUP < vectors && j < n;
            const T x_col =
                conj_if(conj_rows, read_or_zero<T>(job.x, j, vector < vectors ? n : 0, vector));
            const T so_far = keeps_col && top > first_row ? col_slot[j] : T{};
            const T sum = is_interior<P>(a, top, left)
                ? multiply_piece<P, ROW_SUMS, COL_SUMS, false>(a, top, left, vectors, x_rows, x_col,
                                                               sums)
                : multiply_piece<P, ROW_SUMS, COL_SUMS, true>(a, top, left, vectors, x_rows, x_col,
                                                              sums);
            if (keeps_col) col_slot[j] = so_far + conj_if(conj_cols, sum);
        }

        if constexpr (ROW_SUMS) {
#pragma unroll
            for (int k = 0; k < VECTORS * P::ROWS; k++)
                warp_sums[k / P::ROWS][warp][lane + k % P::ROWS * WARP] =
                    sums[k / P::ROWS][k % P::ROWS];
            __syncthreads();
            for (int k = thread; k < vectors * HEIGHT; k += TRIANGLE_THREADS) {
                const int v = k / HEIGHT, row = k % HEIGHT;
                T sum = {};
#pragma unroll
                for (int w = 0; w < TRIANGLE_WARPS; w++) sum = sum + warp_sums[v][w][row];
                if (top + row < n) slot(v, tile_col + a.upper)[top + row] = conj_if(conj_rows, sum);
            }
        }
        if (ROW_SUMS || VECTORS > 1) __syncthreads();
    }
}

template <class T> INLINE T diagonal_term(const TriangleProduct &job, int i) {
    const T x = read<T>(job.x, i, blockIdx.y);
    if (job.unit_diagonal) return x;
    const T cell = conj_if(job.a.conj, *element<T>(job.a, i, i));
    return job.hermitian ? real_part(cell) * x : cell * x;
}

template <class T>
__global__ void __launch_bounds__(TRIANGLE_THREADS) triangle_finish(const TriangleProduct job) {
    constexpr int SHARES = TRIANGLE_THREADS / FINISH_ROWS, BATCH = 9;
    __shared__ T shares[SHARES][FINISH_ROWS];
    const int row = threadIdx.x % FINISH_ROWS, share = threadIdx.x / FINISH_ROWS;
    const int i = blockIdx.x * FINISH_ROWS + row, panel = i / job.side;
    // Slots up to `panel` hold the terms left of the diagonal, and the others those right of it.
    const int first = (job.a.upper ? job.col_sums : job.row_sums) ? 0 : panel + 1;
    const int last = (job.a.upper ? job.row_sums : job.col_sums) ? job.panels : panel;
    const T *const partial =
        reinterpret_cast<const T *>(job.partial) + blockIdx.y * (job.panels + 1) * job.a.n + i;
    const bool finishes = share == 0 && i < job.a.n;
    const Output<T> output(job.y, i, finishes, job.alpha, job.beta, blockIdx.y);
    T sum = {};
    if (i < job.a.n) {
#pragma unroll 1
        for (int slot = first + share; slot <= last; slot += BATCH * SHARES) {
            T terms[BATCH];
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                terms[k] = slot + k * SHARES <= last ? partial[(slot + k * SHARES) * job.a.n] : T{};
#pragma unroll
            for (int k = 0; k < BATCH; k++) sum = sum + terms[k];
        }
        if (share == SHARES - 1) sum = sum + diagonal_term<T>(job, i);
    }
    shares[share][row] = sum;
    __syncthreads();
    if (!finishes) return;
#pragma unroll
    for (int s = 1; s < SHARES; s++) sum = sum + shares[s][row];
    output.finish(sum);
}
