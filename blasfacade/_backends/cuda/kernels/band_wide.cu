// Products with a wide band, straight from memory. A block makes GROUPS x WARP elements of y, with
// SHARES threads for each.
#include "band.cuh"

constexpr int SHARES = BAND_THREADS / WARP;

// Puts in `parts` the terms of each y[i] that have x[j] for `count` values of j from i + `from` on.
template <class T, int GROUPS, bool EDGE>
INLINE void sum_terms(const BandProduct &job, const BandSide &side, Index from, Index count,
                      T (&parts)[SHARES][GROUPS * WARP + 4]) {
    constexpr int FITTING = CELL_BYTES / sizeof(T) / GROUPS, BATCH = FITTING < 8 ? FITTING : 8;
    // Neighbouring threads read neighbouring cells: of one output, one column of A or one diagonal.
    const bool one_output = job.walks_down && side.mirrored;
    const bool one_column = job.walks_down && !side.mirrored;
    const int lane = one_output ? threadIdx.x / SHARES : threadIdx.x % WARP;
    const int share = one_output ? threadIdx.x % SHARES : threadIdx.x / WARP;
    const Index top = Index(blockIdx.x) * (GROUPS * WARP), i = top + lane;
    const Index step = step_along(job, side), x_step = EDGE ? job.x.row_step : 1;
    const Index group_gap = WARP * job.cells.col_step * sizeof(T);
    const Index term_gap = SHARES * step * sizeof(T);
    const bool conj = side.conj != job.x.conj;

    // Terms that no output of the block has are passed over.
    Index first = 0;
    if (EDGE) {
        first = max(-from - top - GROUPS * WARP, Index(0));
        count = min(count, job.x.rows - top - from) - first;
    }
    const int skew = share - (one_column ? lane : 0);
    Index j = i + from + first + skew;
    const T *cell = at<T>(job.cells, job.ku, i) + (j - i) * step, *x = at<T>(job.x, j);
    const int outputs = clipped(job.y.rows - i);
    // No memory holds an interior block with 2^31 terms to each output.
    const auto terms = [&] {
        if constexpr (EDGE) return count;
        else return int(count);
    }();
    T sums[GROUPS] = {};
#pragma unroll 1
    for (decltype(+terms) term = skew; term < terms; term += BATCH * SHARES, j += BATCH * SHARES) {
        T cells[BATCH][GROUPS];
        const auto exists = [&](int b, int g) {
            const unsigned long long place = j + (b * SHARES + g * WARP);
            if (!EDGE) return unsigned(term + b * SHARES) < unsigned(terms);
            return term + b * SHARES >= 0 && term + b * SHARES < terms && g * WARP < outputs &&
                   place < job.x.rows;
        };
#pragma unroll
        for (int b = 0; b < BATCH; b++, cell = moved(cell, term_gap)) {
            const T *next = cell;
#pragma unroll
            for (int g = 0; g < GROUPS; g++, next = moved(next, group_gap))
                if (exists(b, g)) cells[b][g] = *next;
        }
#pragma unroll
        for (int b = 0; b < BATCH; b++, x += SHARES * x_step)
#pragma unroll
            for (int g = 0; g < GROUPS; g++)
                if (exists(b, g))
                    sums[g] = mul_add(cells[b][g], conj_if(conj, x[g * WARP * x_step]), sums[g]);
    }
#pragma unroll
    for (int g = 0; g < GROUPS; g++) parts[share][g * WARP + lane] = conj_if(side.conj, sums[g]);
}

template <class T, bool IS_LONG>
__global__ void __launch_bounds__(BAND_THREADS, 4) band_wide(const BandProduct job) {
    constexpr int GROUPS = IS_LONG ? WIDE_GROUPS(int(sizeof(T))) : 1, OUTPUTS = GROUPS * WARP;
    __shared__ T parts[2][SHARES][OUTPUTS + 4];
    const Index top = Index(blockIdx.x) * OUTPUTS, i = top + threadIdx.x;
    const bool finishes = threadIdx.x < OUTPUTS && i < job.y.rows;
    const bool is_hermitian = job.diagonal == REAL_DIAGONAL;
    const bool is_interior = top >= job.behind.reach && top + OUTPUTS <= job.y.rows &&
                             top + OUTPUTS + job.ahead.reach <= job.x.rows && job.x.row_step == 1;
#pragma unroll 1
    for (int ahead = 0; ahead <= is_hermitian; ahead++) {
        // A diagonal that counts as it is stored joins the two sides.
        const BandSide &side = ahead ? job.ahead : job.behind;
        Index from = -job.behind.reach, count = job.cells.rows;
        if (job.diagonal != STORED_DIAGONAL) count--, from = ahead || !from ? 1 : from;
        if (is_interior) sum_terms<T, GROUPS, false>(job, side, from, count, parts[ahead]);
        else sum_terms<T, GROUPS, true>(job, side, from, count, parts[ahead]);
    }
    const Output<T> output(job.y, i, finishes, job.alpha, job.beta);
    T sum = {};
    if (finishes && job.diagonal != STORED_DIAGONAL) {
        const T cell = is_hermitian ? *at<T>(job.cells, job.ku, i) : T{};
        sum = diagonal_term(job, cell, read<T>(job.x, i));
    }
    __syncthreads();
    if (!finishes) return;
#pragma unroll 1
    for (int ahead = 0; ahead <= is_hermitian; ahead++)
#pragma unroll
        for (int share = 0; share < SHARES; share++) sum = sum + parts[ahead][share][threadIdx.x];
    output.finish(sum);
}
