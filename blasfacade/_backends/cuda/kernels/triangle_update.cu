// Hermitian updates of rank 1 and 2. Each warp updates one piece, and a block's pieces follow one
// another down the columns.
#include "triangle.cuh"

template <class T, int RANK, bool EDGE>
INLINE void update_piece(const TriangleUpdate &job, T alpha, int top, int left, int lane) {
    using P = Piece<T, UPDATE_PIECE>;
    const int n = job.a.n, i = top + lane, j = left + lane % P::COLS;
    T cells[P::COLS][P::ROWS] = {};
    for_piece<T, P, EDGE>(job.a, i, left, 0, [&](int r, int c, T *cell) { cells[c][r] = *cell; });

    // The terms are x conj(conj(alpha) y) and y conj(alpha x). Lane c brings column c's factor.
    T rows[RANK][P::ROWS], factors[RANK];
#pragma unroll
    for (int term = 0; term < RANK; term++) {
        factors[term] = read_or_zero<T>(term ? job.x : job.y, j, n);
#pragma unroll
        for (int r = 0; r < P::ROWS; r++)
            rows[term][r] = read_or_zero<T>(term ? job.y : job.x, i + r * WARP, n);
    }
#pragma unroll
    for (int term = 0; term < RANK; term++) {
        const T conjugate = conj_if(true, factors[term]);
        const T factor =
            RANK == 1 ? real_part(alpha) * conjugate : scaled(conj_if(term, alpha), conjugate);
#pragma unroll
        for (int c = 0; c < P::COLS; c++) {
            const T col = from_lane(factor, c);
#pragma unroll
            for (int r = 0; r < P::ROWS; r++)
                cells[c][r] = mul_add(rows[term][r], col, cells[c][r]);
        }
    }

    for_piece<T, P, EDGE>(job.a, i, left, 0, [&](int r, int c, T *cell) {
        const bool on_diagonal = EDGE && i + r * WARP == left + c;
        *cell = make<T>(real_part(cells[c][r]), on_diagonal ? 0 : imag_part(cells[c][r]));
    });
}

template <class T, int RANK>
__global__ void __launch_bounds__(TRIANGLE_THREADS, 3) triangle_update(const TriangleUpdate job) {
    using P = Piece<T, UPDATE_PIECE>;
    constexpr int HEIGHT = P::HEIGHT;
    const int lane = threadIdx.x % WARP, slot = blockIdx.x * TRIANGLE_WARPS + warp_number();
    const int strips = (int(job.a.n) + P::COLS - 1) / P::COLS;
    const T alpha = conj_if(job.a.conj, value_of<T>(job.alpha));
    int row, strip;
    if (equals(alpha, 0)) return;
    if (!find_tile(job.a.upper, strips, HEIGHT / P::COLS, blockIdx.y, slot, row, strip)) return;
    const int top = row * HEIGHT, left = strip * P::COLS;
    if (is_interior<P>(job.a, top, left)) update_piece<T, RANK, false>(job, alpha, top, left, lane);
    else update_piece<T, RANK, true>(job, alpha, top, left, lane);
}
