// Moving parts of a matrix between global and shared memory, in any layout.
#pragma once
#include "common.cuh"
#include "walk.h"

extern __shared__ __align__(16) char shared_room[];

// For numbers under 2^20, in a quarter of the time of an integer division.
INLINE int quotient(int number, int divisor) { return __fdividef(number + 0.5f, divisor); }
INLINE int quotient(int number, Divisor divisor) { return __umulhi(2 * number, divisor.factor); }

INLINE bool is_outside(int triangle, Index i, Index j) {
    return triangle == UPPER ? i > j : triangle == LOWER && i < j;
}

// The copy is whole after `await_copies`. It holds no register, so many can be in flight.
template <class E> INLINE void start_copy(E *to, const E *from) {
#if __CUDA_ARCH__ >= 800
    const unsigned near = __cvta_generic_to_shared(to);
    if constexpr (sizeof(E) == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(near), "l"(from));
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(near), "l"(from),
                     "n"(sizeof(E)));
#else
    *to = *from;
#endif
}

INLINE void await_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// The copies started since the last of these form a round.
INLINE void end_round() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

template <int UNFINISHED> INLINE void await_rounds() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(UNFINISHED) : "memory");
#endif
}

struct Window {
    Index top, left;
    int rows, cols;
};

// Calls visit(near, far, i - j) for this thread's cells (i, j) of a window. Far from the diagonal
// the last has only the right sign.
template <class T, class Visit>
INLINE void for_cells(const Walk &walk, T *room, Window part, Visit visit) {
    const int depth = max(Index(-1 << 20), min(part.top - part.left, Index(1 << 20)));
    const int sign = walk.turned ? -1 : 1, down = walk.down;
    if (walk.turned) part = {part.left, part.top, part.cols, part.rows};
    const int slow = quotient(threadIdx.x, walk.lanes);
    const int fast = threadIdx.x - slow * walk.lanes.value;
    const int i = walk.by_rows ? slow : fast, first = walk.by_rows ? fast : slow;
    if (i >= down || first >= walk.across) return;
    const Index far_step = down * walk.cells.row_step;
    T *column = at<T>(walk.cells, part.top + i, part.left + first);
#pragma unroll 1
    for (int j = first; j < part.cols; j += walk.across) {
        T *far = column, *near = room + i * walk.row_pitch + j * walk.col_pitch;
        int below = depth + sign * (i - j), left = part.rows - i;
        const auto take = [&] {
            visit(near, far, below);
            far += far_step, near += down * walk.row_pitch, below += sign * down;
        };
        // Unrolled by hand, since the compiler would divide to count the turns.
#pragma unroll 1
        for (; left > 3 * down; left -= 4 * down) take(), take(), take(), take();
#pragma unroll 1
        for (; left > 0; left -= down) take();
        column += walk.across * walk.cells.col_step;
    }
}

template <class T> INLINE void fetch_window(const Walk &walk, T *room, Window part) {
    for_cells(walk, room, part, [](T *near, const T *far, int) { start_copy(near, far); });
}

// The row and column of tile `place` in a triangle of tiles, counted by lines that grow.
INLINE void find_in_triangle(int triangle, int place, int &i, int &j) {
    const int line = __fsqrt_rn(2 * place + 1.f) - 0.5f, within = place - line * (line + 1) / 2;
    i = triangle == UPPER ? within : line, j = triangle == UPPER ? line : within;
}
