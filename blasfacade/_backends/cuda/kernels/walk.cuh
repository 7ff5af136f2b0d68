// Bringing windows of a matrix to shared memory, in any layout.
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
template <int BYTES, bool IS_CACHED = true> INLINE void start_copy(unsigned near, const void *far) {
#if __CUDA_ARCH__ < 800
    using Bytes = Pack<int, BYTES / 4>;
    *static_cast<Bytes *>(__cvta_shared_to_generic(near)) = *static_cast<const Bytes *>(far);
#else
    if constexpr (IS_CACHED || BYTES < 16)
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(near), "l"(far), "n"(BYTES));
    else asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(near), "l"(far));
#endif
}

template <class E> INLINE void start_copy(E *to, const E *from) {
    start_copy<sizeof(E), false>(__cvta_generic_to_shared(to), from);
}

INLINE void await_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// One thread's cells of the window whose first is (top, left), and of those that lie like it.
template <class T> struct Walker {
    const Walk &walk;
    const char *far;
    unsigned near;
    int inner, outer;

    INLINE Walker(const Walk &walk, T *room, Index top, Index left) : walk(walk) {
        const int line = quotient(threadIdx.x, walk.lanes);
        const int lane = threadIdx.x - line * walk.lanes.value;
        inner = walk.lanes_are_inner ? lane : line, outer = walk.lanes_are_inner ? line : lane;
        far = walk.data + ((walk.rows_are_inner ? top : left) + inner) * walk.inner.far_step +
              ((walk.rows_are_inner ? left : top) + outer) * walk.outer.far_step;
        near = __cvta_generic_to_shared(room) + inner * walk.inner.near_step +
               outer * walk.outer.near_step;
        if (inner >= walk.inner.gap || outer >= walk.outer.gap) outer = 1 << 30;
        inner = walk.inner.gap - 1 - inner;
    }

    template <class Visit>
    INLINE void visit(int rows, int cols, int near_offset, Visit visit_cell) const {
        const int count = quotient((walk.rows_are_inner ? rows : cols) + inner, walk.inner_gap);
        const char *line = far;
        unsigned near_line = near + near_offset;
#pragma unroll 1
        for (int left = (walk.rows_are_inner ? cols : rows) - outer; left > 0;
             left -= walk.outer.gap, line += walk.outer.far_gap, near_line += walk.outer.near_gap) {
            const char *from = line;
            unsigned to = near_line;
            const auto take = [&](int cells) {
#pragma unroll
                for (int k = 0; k < cells; k++) {
                    visit_cell(to, from);
                    from += walk.inner.far_gap, to += walk.inner.near_gap;
                }
            };
#pragma unroll 1
            for (int eights = count >> 3; eights > 0; eights--) take(8);
            if (count & 4) take(4);
            if (count & 2) take(2);
            if (count & 1) take(1);
        }
    }

    INLINE void fetch(int rows, int cols, int near_offset = 0) const {
        visit(rows, cols, near_offset,
              [](unsigned to, const char *from) { start_copy<sizeof(T)>(to, from); });
    }

    INLINE void store(int rows, int cols) const {
        visit(rows, cols, 0, [](unsigned from, const char *to) {
            *(T *)to = *static_cast<const T *>(__cvta_shared_to_generic(from));
        });
    }
};

// The row and column of tile `place` in a triangle of tiles, counted by lines that grow.
INLINE void find_in_triangle(int triangle, int place, int &i, int &j) {
    const int line = __fsqrt_rn(2 * place + 1.f) - 0.5f, within = place - line * (line + 1) / 2;
    i = triangle == UPPER ? within : line, j = triangle == UPPER ? line : within;
}
