// General, Hermitian and triangular products with a narrow band.
#include "band.cuh"

INLINE int clamp(Index value, int limit) { return value < 0 ? 0 : value > limit ? limit : value; }

// Calls visit(k, k BAND_THREADS) for a thread's places in a span. All but the last exist, unless
// the span is cut short by an EDGE.
template <int N, bool EDGE, class Visit> INLINE void for_places(int span, Visit visit) {
#pragma unroll
    for (int k = 0; k < N; k++)
        if ((!EDGE && k < N - 1) || int(threadIdx.x) + k * BAND_THREADS < span)
            visit(k, k * BAND_THREADS);
}

// Loads a thread's share of a block's span of a vector.
template <bool EDGE, class T, int N>
INLINE void load_span(T (&values)[N], const View &vector, Index first, int span) {
    const T *const source = at<T>(vector, first + threadIdx.x);
    for_places<N, EDGE>(EDGE ? clamp(vector.rows - first, span) : span,
                        [&](int k, int offset) { values[k] = source[offset * vector.row_step]; });
}

// Loads cells(row, col + k team) for each k.
template <bool EDGE, class T, int N>
INLINE void load_diagonal(T (&values)[N], const BandProduct &job, int row, Index col) {
    const int window = N * job.team;
    const int begin = clamp(max(job.ku - row, Index(0)) - col, window);
    const int end = clamp(min(job.cells.cols, job.rows + job.ku - row) - col, window);
    const Index step = job.team * job.cells.col_step;
    const T *source = at<T>(job.cells, row, col);
#pragma unroll
    for (int k = 0; k < N; k++, source += step)
        if (!EDGE || (k * job.team >= begin && k * job.team < end)) values[k] = *source;
}

template <class T> INLINE T load_halo(const BandProduct &job, int halo, Index i) {
    if (i < 0 || i >= job.x.rows) return {};
    const T *const saved = reinterpret_cast<const T *>(job.halos);
    return *(saved ? saved + Index(blockIdx.x) * halo + threadIdx.x : at<T>(job.x, i));
}

// `diagonal` and `x` point at the thread's first place in shared memory.
template <class T, int N>
INLINE void sum_window(T (&sums)[N], const BandProduct &job, const T *diagonal, const T *x) {
    const bool unit = job.diagonal == UNIT_DIAGONAL;
    for_places<N, false>(job.span, [&](int k, int offset) {
        sums[k] = diagonal_term(job, unit ? T{} : diagonal[offset], x[offset]);
    });
    const auto add_side = [&](const BandSide &side, int sign) {
        const int step = sign * (side.mirrored ? job.pitch : 1 - job.pitch);
        const T *a = diagonal, *b = x;
#pragma unroll 2
        for (int remaining = side.reach; remaining > 0; remaining--) {
            a += step;
            b += sign;
            for_places<N, false>(job.span, [&](int k, int offset) {
                sums[k] = mul_add(conj_if(side.conj, a[offset]), b[offset], sums[k]);
            });
        }
    };
    add_side(job.behind, -1);
    add_side(job.ahead, 1);
}

// Every load is issued before the first is used, so a block waits for memory only once. On an
// EDGE, a term outside the matrix gets zero for both factors, so that it cannot make a NaN.
template <class T, int N, bool EDGE>
INLINE void multiply_window(const BandProduct &job, T *cells, T *xs) {
    constexpr int LOADS = CELL_BYTES / sizeof(T);
    const int thread = threadIdx.x, width = job.cells.rows, ku = job.ku, span = job.span;
    const int behind = job.behind.reach, halo = behind + job.ahead.reach, place = behind + thread;
    const int halo_place = thread < behind ? thread : span + thread;
    const Index first = Index(blockIdx.x) * span, origin = first - behind;
    const T beta = value_of<T>(job.beta);

    // Neighbouring threads read neighbouring cells, and each keeps to one diagonal.
    const unsigned divisor = job.walks_down ? width : job.team;
    const int major = thread / divisor, minor = thread % divisor;
    const int row = job.walks_down ? minor : major, col = job.walks_down ? major : minor;
    const bool loads = thread < width * job.team && !(row == ku && job.diagonal == UNIT_DIAGONAL);

    T cell[LOADS] = {}, x[N] = {}, old[N] = {}, outside = {};
    if (loads) load_diagonal<EDGE>(cell, job, row, origin + col);
    load_span<EDGE>(x, job.x, first, span);
    if (thread < halo) outside = load_halo<T>(job, halo, origin + halo_place);
    if (!equals(beta, 0)) load_span<EDGE>(old, job.y, first, span);

    if (loads) {
#pragma unroll
        for (int k = 0; k < LOADS; k++) cells[row * job.pitch + col + k * job.team] = cell[k];
    }
    for_places<N, false>(
        span, [&](int k, int offset) { xs[place + offset] = conj_if(job.x.conj, x[k]); });
    if (thread < halo) xs[halo_place] = conj_if(job.x.conj, outside);
    __syncthreads();

    const T alpha = value_of<T>(job.alpha);
    T sums[N] = {};
    sum_window(sums, job, cells + ku * job.pitch + place, xs + place);
    T *const y = at<T>(job.y, first + thread);
    for_places<N, EDGE>(EDGE ? clamp(job.y.rows - first, span) : span, [&](int k, int offset) {
        y[offset * job.y.row_step] = combined(alpha, sums[k], beta, old[k]);
    });
}

// A block brings a window of the band's columns and of x to shared memory, and each thread makes
// up to OUTPUTS elements of y from them.
template <class T, int OUTPUTS>
__global__ void __launch_bounds__(BAND_THREADS, 4) band_narrow(const BandProduct job) {
    constexpr int MOST = VECTOR_BYTES / sizeof(T), N = OUTPUTS < MOST ? OUTPUTS : MOST;
    __shared__ T cells[WINDOW_BYTES / sizeof(T)], xs[MOST * BAND_THREADS];
    const Index origin = Index(blockIdx.x) * job.span - job.behind.reach;
    const Index end = origin + job.team * int(CELL_BYTES / sizeof(T));
    const Index kl = job.cells.rows - 1 - job.ku;
    if (origin >= job.ku && end <= job.cells.cols && end <= job.rows - kl)
        multiply_window<T, N, false>(job, cells, xs);
    else multiply_window<T, N, true>(job, cells, xs);
}

template <class T> __global__ void band_save(const BandSave job) {
    const Index place = Index(blockIdx.x) * BAND_THREADS + threadIdx.x, run = place / job.length;
    const Index i = job.first + run * job.spacing + place % job.length;
    if (run < job.runs && i >= 0 && i < job.x.rows)
        reinterpret_cast<T *>(job.saved)[place] = *at<T>(job.x, i);
}
