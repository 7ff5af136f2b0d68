// Products with a small triangle, in one launch: a block makes whole elements of y. A symmetric
// matrix is thus read twice, from the cache. If y is x there must be one block for each column.
#include "triangle.cuh"

// A thread's share of the terms of y[i], every `gap`th of columns `first` to `last`.
template <class T, bool MIRRORED>
INLINE T sum_terms(const DirectProduct &job, int i, int first, int last, int gap) {
    constexpr int BATCH = MIRRORED && sizeof(T) < 16 ? 8 : 4;
    const Triangle &a = job.a;
    T sum = {};
#pragma unroll 1
    for (; first <= last; first += BATCH * gap) {
        T cells[BATCH] = {}, x[BATCH] = {};
        const auto mirrored = [&](int j) {
            return MIRRORED ? (j < i) == bool(a.upper) : bool(job.transposed);
        };
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const int j = first + k * gap, row = mirrored(j) ? j : i;
            if (j > last || j == i) continue;
            cells[k] = *small_element<T>(a, row, i + j - row);
            x[k] = *at<T>(job.x, j, blockIdx.y);
        }
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const bool conj = bool(a.conj) != (job.hermitian && mirrored(first + k * gap));
            sum = mul_add(conj_if(conj, cells[k]), conj_if(job.x.conj, x[k]), sum);
        }
    }
    return sum;
}

template <class T, bool MIRRORED>
__global__ void __launch_bounds__(MAX_DIRECT_THREADS) triangle_direct(const DirectProduct job) {
    __shared__ T parts[2 * MAX_DIRECT_THREADS];
    const int n = job.a.n, thread = threadIdx.x, top = blockIdx.x << job.row_bits;
    const int rows = 1 << job.row_bits, shares = 1 << job.share_bits;

    // Each group of `lanes` threads will add up the shares of one row.
    const int lanes = min(shares, WARP), lane = thread & (lanes - 1);
    const int own_row = thread >> min(job.share_bits, 5), own = top + own_row;
    const bool finishes = lane == 0 && own_row < rows && own < n;
    const Output<T> output(job.y, own, finishes, job.alpha, job.beta, blockIdx.y);
    T diagonal = {}, x = {};
    if (finishes) {
        x = *at<T>(job.x, own, blockIdx.y);
        if (!job.unit_diagonal) diagonal = *small_element<T>(job.a, own, own);
    }

    // Neighbouring threads read neighbouring cells.
    const int row = job.transposed ? thread >> job.share_bits : thread & (rows - 1);
    const int share = job.transposed ? thread & (shares - 1) : thread >> job.row_bits;
    const int i = top + row;
    const bool ahead = job.a.upper != job.transposed;
    const int first = !MIRRORED && ahead ? i : 0;
    const int last = i >= n ? -1 : MIRRORED || ahead ? n - 1 : i;
    parts[row * (shares + 1) + share] =
        sum_terms<T, MIRRORED>(job, i, first + share, last, shares);
    __syncthreads();

    if (thread / WARP * WARP >= rows * lanes) return;
    T sum = {};
    if (own_row < rows)
        for (int k = lane; k < shares; k += lanes) sum = sum + parts[own_row * (shares + 1) + k];
    sum = warp_sum(sum, lanes);
    if (!finishes) return;
    x = conj_if(job.x.conj, x);
    if (job.hermitian) x = real_part(diagonal) * x;
    else if (!job.unit_diagonal) x = conj_if(job.a.conj, diagonal) * x;
    output.finish(sum + x);
}
