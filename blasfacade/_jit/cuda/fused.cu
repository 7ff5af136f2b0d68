// Several maps, reductions and formulas in one launch. An instance that names its members' codes is
// straight code. The one that names none reads them as it goes, and so serves any group.
#include "formula.h"
#include "fused.h"
#include "map_ops.cuh"
#include "reduction_ops.cuh"

extern "C" __device__ void cudaGraphSetConditional(unsigned long long loop, unsigned goes_on);

using Code = unsigned long long;
constexpr Code ANY_CODE = ~0ull;

INLINE int byte_of(Code code, int place) { return code >> 8 * place & 255; }
INLINE bool is_for_one_thread(Code code) {
    return code == LOOP_TEST || (byte_of(code, 0) == FORMULA && !byte_of(code, 3));
}

// A thread's elements: FUSED_ITEMS at a time, a block's worth apart.
struct Share {
    int first, end;

    template <class Visit> INLINE void in_rounds(Visit visit) const {
#pragma unroll 1
        for (int start = first; start < end; start += FUSED_ITEMS * blockDim.x)
            visit([&](auto take) {
#pragma unroll
                for (int k = 0; k < FUSED_ITEMS; k++)
                    if (start + k * int(blockDim.x) < end) take(k, start + k * int(blockDim.x));
            });
    }
};

// One instruction. Left alone, the compiler sets up a pointer for each item, which takes longer.
INLINE Index offset_of(const Member &member, int place, int i) {
    asm volatile("" : "+r"(i));
    return Index(i) * member.strides[place];
}

template <class T> INLINE T &cell_of(const Member &member, int place, int i) {
    return *reinterpret_cast<T *>(member.vectors.data[place] + offset_of(member, place, i));
}

template <class T> INLINE void map_member(const Member &member, Code code, Share share) {
    MapTask task = {};
    task.op = byte_of(code, 1), task.a.conj = byte_of(code, 2), task.b.conj = byte_of(code, 3);
    task.alpha = member.vectors.alpha, task.beta = member.vectors.beta;
    const Operation<T, ANY_OP> operation(task);
    if (operation.idle) return;
    share.in_rounds([&](auto each) {
        T a[FUSED_ITEMS] = {}, b[FUSED_ITEMS] = {};
        if (operation.reads_a) each([&](int k, int i) { a[k] = cell_of<T>(member, 1, i); });
        if (operation.reads_b) each([&](int k, int i) { b[k] = cell_of<T>(member, 2, i); });
        operation.apply(a, b);
        if (operation.writes_a) each([&](int k, int i) { cell_of<T>(member, 1, i) = a[k]; });
        each([&](int k, int i) { cell_of<T>(member, 0, i) = b[k]; });
    });
}

template <class T, int OP>
INLINE void reduce_member(const Member &member, Code code, Share share, bool is_part) {
    ReductionTask task = {};
    task.op = byte_of(code, 1), task.x.conj = byte_of(code, 2), task.y.conj = byte_of(code, 3);
    task.result = member.vectors.data[0];
    auto state = State<T, OP>::empty();
    share.in_rounds([&](auto each) {
        T x[FUSED_ITEMS] = {}, y[FUSED_ITEMS] = {};
        each([&](int k, int i) { x[k] = cell_of<T>(member, 1, i); });
        if (READS_Y<OP>) each([&](int k, int i) { y[k] = cell_of<T>(member, 2, i); });
        each([&](int k, int i) { state.add(task, x[k], y[k], i); });
    });
    conclude(task, state, is_part ? task.result : nullptr);
}

// Several numbers in flight mean as many copies of the code, which is short only if it is known.
template <bool IS_KNOWN_BATCH>
INLINE void formula_member(const Member &member, Code code, Share share) {
    Formula formula = member.formula;
    formula.op = byte_of(code, 1), formula.domain = byte_of(code, 2);
#pragma unroll
    for (int place = 0; place < 4; place++) formula.kinds[place] = byte_of(code, 4 + place);
    if constexpr (IS_KNOWN_BATCH) {
        share.in_rounds([&](auto each) {
            RawNumber numbers[FUSED_ITEMS] = {};
            each([&](int k, int i) { numbers[k] = pick_up(&formula, offset_of(member, 1, i)); });
            each([&](int k, int i) { put_down(&formula, offset_of(member, 0, i), numbers[k]); });
        });
    } else if (is_for_one_thread(code)) {
        if (threadIdx.x == 0) evaluate(&formula);
    } else {
#pragma unroll 1
        for (int i = share.first; i < share.end; i += blockDim.x)
            move_number(&formula, offset_of(member, 0, i), offset_of(member, 1, i));
    }
}

// KNOWN is the code, or ANY_CODE. Leaving out what it rules out halves the time to compile.
template <class T, Code KNOWN>
INLINE void run_member(const Member &member, Code code, int span, bool is_part = gridDim.x > 1) {
    constexpr bool IS_BATCH = KNOWN >> 24 & 1;
    constexpr int KIND = KNOWN & 255, OP = KNOWN >> 8 & 255;
    const int start = blockIdx.x * span;
    const Share share = {start + int(threadIdx.x), min(start + span, member.length)};
    const int kind = byte_of(code, 0), op = byte_of(code, 1);
    if constexpr (KNOWN == ANY_CODE) {
        if (kind == MAP) map_member<T>(member, code, share);
        else if (kind == FORMULA) formula_member<false>(member, code, share);
        else if (op == DOT) reduce_member<T, DOT>(member, code, share, is_part);
        else if (op == NRM2) reduce_member<T, NRM2>(member, code, share, is_part);
        else if (op == ASUM) reduce_member<T, ASUM>(member, code, share, is_part);
        else reduce_member<T, IAMAX>(member, code, share, is_part);
    } else if constexpr (KNOWN == LOOP_TEST) {
        if (threadIdx.x == 0) cudaGraphSetConditional(member.test.loop, *member.test.condition);
    } else if constexpr (KIND == MAP) map_member<T>(member, code, share);
    else if constexpr (KIND == FORMULA) formula_member<IS_BATCH>(member, code, share);
    else reduce_member<T, OP == IAMIN ? IAMAX : OP>(member, code, share, is_part);
}

// Each member sees what the one before it wrote, in whatever dtype.
INLINE void pass_between(Code earlier, Code later) {
    if (is_for_one_thread(earlier) && is_for_one_thread(later)) asm volatile("" ::: "memory");
    else __syncthreads();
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
          run_member<T, CODES>(task.members[k], CODES, task.head.span), earlier = CODES, k++), ...);
    } else {
#pragma unroll 1
        for (int k = 0; k < task.head.count; k++) {
            const Member member = task.members[k];
            pass_between(earlier, member.code);
            run_member<T, ANY_CODE>(member, member.code, task.head.span);
            earlier = member.code;
        }
    }
}
