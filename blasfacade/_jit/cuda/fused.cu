// Several maps, reductions and formulas in one launch. An instance that names its members' codes is
// straight code. The one that names none reads them as it goes, and so serves any group.
#include "formula.h"
#include "fused.h"
#include "map_ops.cuh"
#include "reduction_ops.cuh"

extern "C" __device__ void cudaGraphSetConditional(unsigned long long loop, unsigned goes_on);

using Code = unsigned long long;

INLINE int byte_of(Code code, int place) { return code >> 8 * place & 255; }
INLINE bool is_for_one_thread(Code code) {
    return code == LOOP_TEST || (byte_of(code, 0) == FORMULA && !byte_of(code, 3));
}

// A thread's elements: FUSED_ITEMS at a time, a block's worth apart.
struct Share {
    Index first, end;

    template <class Visit> INLINE void in_rounds(Visit visit) const {
#pragma unroll 1
        for (Index start = first; start < end; start += FUSED_ITEMS * blockDim.x)
            visit([&](auto take) {
#pragma unroll
                for (int k = 0; k < FUSED_ITEMS; k++)
                    if (start + k * blockDim.x < end) take(k, start + k * blockDim.x);
            });
    }
};

template <class T> INLINE T &cell_of(const Member &member, int place, Index i) {
    return reinterpret_cast<T *>(member.vectors.data[place])[i * member.steps[place]];
}

template <class T> INLINE void map_member(const Member &member, Code code, Share share) {
    MapTask task = {};
    task.op = byte_of(code, 1), task.a.conj = byte_of(code, 2), task.b.conj = byte_of(code, 3);
    task.alpha = member.vectors.alpha, task.beta = member.vectors.beta;
    const Operation<T, ANY_OP> operation(task);
    if (operation.idle) return;
    share.in_rounds([&](auto each) {
        T a[FUSED_ITEMS] = {}, b[FUSED_ITEMS] = {};
        if (operation.reads_a) each([&](int k, Index i) { a[k] = cell_of<T>(member, 1, i); });
        if (operation.reads_b) each([&](int k, Index i) { b[k] = cell_of<T>(member, 2, i); });
        operation.apply(a, b);
        if (operation.writes_a) each([&](int k, Index i) { cell_of<T>(member, 1, i) = a[k]; });
        each([&](int k, Index i) { cell_of<T>(member, 0, i) = b[k]; });
    });
}

template <class T, int OP> INLINE void reduce_member(const Member &member, Code code, Share share) {
    ReductionTask task = {};
    task.op = byte_of(code, 1), task.x.conj = byte_of(code, 2), task.y.conj = byte_of(code, 3);
    task.result = member.vectors.data[0];
    auto state = State<T, OP>::empty();
    share.in_rounds([&](auto each) {
        T x[FUSED_ITEMS] = {}, y[FUSED_ITEMS] = {};
        each([&](int k, Index i) { x[k] = cell_of<T>(member, 1, i); });
        if (READS_Y<OP>) each([&](int k, Index i) { y[k] = cell_of<T>(member, 2, i); });
        each([&](int k, Index i) { state.add(task, x[k], y[k], i); });
    });
    conclude(task, state, gridDim.x > 1 ? task.result : nullptr);
}

INLINE void formula_member(const Member &member, Code code, Share share) {
    Formula formula = member.formula;
    formula.op = byte_of(code, 1), formula.domain = byte_of(code, 2);
#pragma unroll
    for (int place = 0; place < 4; place++) formula.kinds[place] = byte_of(code, 4 + place);
    if (is_for_one_thread(code)) {
        if (threadIdx.x == 0) evaluate(&formula);
        return;
    }
    share.in_rounds([&](auto each) {
        RawNumber numbers[FUSED_ITEMS] = {};
        each([&](int k, Index i) { numbers[k] = pick_up(&formula, i * member.steps[1]); });
        each([&](int k, Index i) { put_down(&formula, i * member.steps[0], numbers[k]); });
    });
}

template <class T> INLINE void run_member(const Member &member, Code code, Index span) {
    const Index start = blockIdx.x * span;
    const Share share = {start + threadIdx.x, min(start + span, member.length)};
    const int kind = byte_of(code, 0), op = byte_of(code, 1);
    if (kind == MAP) map_member<T>(member, code, share);
    else if (kind == FORMULA) formula_member(member, code, share);
    else if (op == DOT) reduce_member<T, DOT>(member, code, share);
    else if (op == NRM2) reduce_member<T, NRM2>(member, code, share);
    else if (op == ASUM) reduce_member<T, ASUM>(member, code, share);
    else reduce_member<T, IAMAX>(member, code, share);
}

// Each member sees what the one before it wrote, in whatever dtype.
INLINE void pass_between(Code earlier, Code later) {
    if (is_for_one_thread(earlier) && is_for_one_thread(later)) asm volatile("" ::: "memory");
    else __syncthreads();
}

template <class T, Code CODE> INLINE void run_known(const Member &member, Index span) {
    if constexpr (CODE != LOOP_TEST) run_member<T>(member, CODE, span);
    else if (threadIdx.x == 0) cudaGraphSetConditional(member.test.loop, *member.test.condition);
}

// The start of a FusedTask: a launch copies no more.
template <int COUNT> struct Fused {
    FusedHead head;
    Member members[COUNT ? COUNT : MAX_MEMBERS];
};

template <class T, Code... CODES>
__global__ void __launch_bounds__(MAX_FUSED_THREADS) run_fused(const Fused<sizeof...(CODES)> task) {
    Code earlier = LOOP_TEST;
    if constexpr (sizeof...(CODES) > 0) {
        int k = 0;
        ((k ? pass_between(earlier, CODES) : void(),
          run_known<T, CODES>(task.members[k], task.head.span), earlier = CODES, k++), ...);
    } else {
#pragma unroll 1
        for (int k = 0; k < task.head.count; k++) {
            const Member member = task.members[k];
            pass_between(earlier, member.code);
            run_member<T>(member, member.code, task.head.span);
            earlier = member.code;
        }
    }
}
