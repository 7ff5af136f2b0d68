// Products and solves with a small triangle and many columns, which threads hold in registers. If
// each column lies in one piece, they are STAGED through shared memory.
#include "division.cuh"
#include "solve.h"
#include "walk.cuh"

// Rarely run, so it is kept out of the unrolled code.
template <class T> __device__ __noinline__ T divided_apart(T a, T b) { return divided(a, b); }

template <class T, int ORDER, bool STAGED>
__global__ void __launch_bounds__(SWEEP_THREADS) sweep_columns(const Sweep task) {
    constexpr int COLUMNS = SWEPT_COLUMNS(ORDER, int(sizeof(T))), PACKED = WIDEST<T>;
    T *const triangle = reinterpret_cast<T *>(shared_room);
    T *const inverses = triangle + ORDER * ORDER, *const staged = inverses + ORDER;
    const Lower &a = task.a;
    const int n = a.cells.rows, thread = threadIdx.x, pitch = n | 1;
    const Index left = Index(blockIdx.x) * (COLUMNS * SWEEP_THREADS);
    const int cols = min(clipped(task.x.cols - left), COLUMNS * SWEEP_THREADS);
    const Index gap = STAGED ? SWEEP_THREADS * pitch : SWEEP_THREADS * task.x.col_step;
    T *const top = STAGED ? staged + thread * pitch : at<T>(task.x, 0, left + thread);
    T x[ORDER][COLUMNS] = {};
    const auto for_row = [&](int i, auto visit) {
        T *const row = top + (STAGED ? i : i * task.x.row_step);
#pragma unroll
        for (int c = 0; c < COLUMNS; c++)
            if (STAGED || thread + c * SWEEP_THREADS < cols) visit(x[i][c], row[c * gap]);
    };
    const auto load = [&] {
#pragma unroll
        for (int i = 0; i < ORDER; i++) {
            if (i == n) break;
            for_row(i, [](T &held, T &cell) { held = cell; });
        }
    };
    if (STAGED) Walker<T>(task.walk, staged, left, 0).fetch(cols, n);
    else load();

    bool in_range = true;
#pragma unroll
    for (int k = 0; k < ORDER * ORDER; k += SWEEP_THREADS) {
        const int i = (k + thread) / ORDER, j = (k + thread) % ORDER;
        if (i < n && j < i + !a.unit_diagonal) triangle[k + thread] = read<T>(a.cells, i, j);
    }
    if (task.solve && !a.unit_diagonal && thread < n) {
        inverses[thread] = divided(make<T>(1), read<T>(a.cells, thread, thread));
        in_range = is_normal(inverses[thread]);
    }
    const T alpha = value_of<T>(task.alpha);
    await_copies();
    in_range = __syncthreads_and(in_range);
    if (STAGED) load();

    // Those of row i, without its diagonal.
    const auto add_terms = [&](int i, bool subtracts) {
#pragma unroll
        for (int j = 0; j < i; j += PACKED) {
            const auto cells = *reinterpret_cast<const Pack<T, PACKED> *>(triangle + i * ORDER + j);
#pragma unroll
            for (int k = 0; k < PACKED && j + k < i; k++)
#pragma unroll
                for (int c = 0; c < COLUMNS; c++)
                    x[i][c] = mul_add(subtracts ? negated(cells.item[k]) : cells.item[k],
                                      x[j + k][c], x[i][c]);
        }
    };
    const auto change = [&](int i, auto changed) {
#pragma unroll
        for (int c = 0; c < COLUMNS; c++) x[i][c] = changed(x[i][c]);
    };
    if (!equals(alpha, 1)) {
#pragma unroll
        for (int i = 0; i < ORDER; i++)
            change(i, [&](T b) { return equals(alpha, 0) ? T{} : scaled(alpha, b); });
    }
    if (!equals(alpha, 0) && task.solve) {
#pragma unroll
        for (int i = 0; i < ORDER; i++) {
            if (i == n) break;
            add_terms(i, true);
            const T &diagonal = triangle[i * ORDER + i];
            if (!in_range) change(i, [&](T b) { return divided_apart(b, diagonal); });
            else if (!a.unit_diagonal) change(i, [&](T b) { return b * inverses[i]; });
        }
    } else if (!equals(alpha, 0)) {
#pragma unroll
        for (int i = ORDER - 1; i >= 0; i--) {
            if (i >= n) continue;
            if (!a.unit_diagonal) change(i, [&](T b) { return b * triangle[i * ORDER + i]; });
            add_terms(i, false);
        }
    }
#pragma unroll
    for (int i = 0; i < ORDER; i++) {
        if (i == n) break;
        for_row(i, [](T &held, T &cell) { cell = held; });
    }
    if (!STAGED) return;
    __syncthreads();
    Walker<T>(task.walk, staged, left, 0).store(cols, n);
}
