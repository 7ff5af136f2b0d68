// A whole loop in one launch. The first block runs its body, and the others help with its products.
#include "fused.cu"

// A dense matrix, or a triangle that stands for one, times a vector. Every block takes part.
template <class T, Code CODE> INLINE void product_member(const Member &member) {
    constexpr int LANES = MAX_FUSED_THREADS / BAND_ROWS, COUNT = sizeof(T) < 16 ? 16 : 8;
    constexpr int STRUCTURE = CODE >> 8 & 255, TRIANGLE = CODE >> 32;
    __shared__ T sums[BAND_ROWS][LANES + 1];
    const Vectors &job = member.vectors;
    const int down = member.strides[1], warp = threadIdx.x / WARP, place = threadIdx.x % WARP;
    const bool by_rows = STRUCTURE == GENERAL && abs(job.across) < abs(down);
    const int line = by_rows ? threadIdx.x / LANES : threadIdx.x % BAND_ROWS;
    const int lane = by_rows ? threadIdx.x % LANES : threadIdx.x / BAND_ROWS;
#pragma unroll 1
    for (int top = blockIdx.x * BAND_ROWS; top < member.length; top += gridDim.x * BAND_ROWS) {
        const T alpha = value_of<T>(job.alpha), beta = value_of<T>(job.beta);
        const bool finishes = warp < BAND_ROWS && top + warp < member.length;
        const T old = finishes && !equals(beta, 0) ? cell_of<T>(member, 0, top + warp) : T{};
        const int i = top + line;
        const auto is_mirrored = [&](int j) {
            return STRUCTURE != GENERAL && (TRIANGLE == UPPER ? i > j : i < j);
        };
        T sum = {};
#pragma unroll 1
        for (int left = lane; left < job.cols && i < member.length; left += COUNT * LANES) {
            T cells[COUNT] = {}, x[COUNT] = {};
#pragma unroll
            for (int k = 0, j = left; k < COUNT; k++, j += LANES) {
                const int row = is_mirrored(j) ? j : i, col = is_mirrored(j) ? i : j;
                if (j >= job.cols) continue;
                cells[k] = *moved(&cell_of<T>(member, 1, row), Index(col) * job.across);
                x[k] = cell_of<T>(member, 2, j);
            }
#pragma unroll
            for (int k = 0, j = left; k < COUNT; k++, j += LANES) {
                const bool flips = STRUCTURE == HERMITIAN && is_mirrored(j);
                T cell = conj_if(byte_of(CODE, 2) != flips, cells[k]);
                if (STRUCTURE == HERMITIAN && i == j) cell = make<T>(real_part(cell));
                sum = mul_add(cell, conj_if(byte_of(CODE, 3), x[k]), sum);
            }
        }
        if (top != blockIdx.x * BAND_ROWS) __syncthreads();
        sums[line][lane] = sum;
        __syncthreads();
        if (!finishes) continue;
        static_assert(LANES == 2 * WARP);
        sum = warp_sum(sums[warp][place] + sums[warp][place + WARP]);
        if (place == 0) cell_of<T>(member, 0, top + warp) = combined(alpha, sum, beta, old);
    }
}

// Counts that pass one block's writes on to another. GPUs without these orders never get here.
INLINE void add_to(Index *count, Index more) {
#if __CUDA_ARCH__ >= 700
    __syncthreads();
    if (threadIdx.x == 0)
        asm volatile("red.release.gpu.add.u64 [%0], %1;" ::"l"(count), "l"(more) : "memory");
#endif
}

constexpr Index ENDED = 1ll << 62;

// False if the loop has ended instead.
INLINE bool await_count(const Index *count, Index least) {
    Index seen = 0;
#if __CUDA_ARCH__ >= 700
    while (threadIdx.x == 0 && seen < least)
        asm volatile("ld.acquire.gpu.u64 %0, [%1];" : "=l"(seen) : "l"(count) : "memory");
#endif
    return !__syncthreads_or(seen >= ENDED);
}

// The last member is the loop's test.
template <class T, Code... CODES>
__global__ void __launch_bounds__(MAX_FUSED_THREADS) run_loop(const Fused<sizeof...(CODES)> task) {
    const FusedHead &head = task.head;
    const bool leads = blockIdx.x == 0;
    const char *condition = head.enters;
    Index products = 0;
    while (!leads || __syncthreads_or(threadIdx.x == 0 && *condition)) {
        Code earlier = LOOP_TEST;
        int k = 0;
        const bool goes_on = ([&] {
            const Member &member = task.members[k++];
            if constexpr ((CODES & 255) == PRODUCT) {
                products++;
                if (gridDim.x == 1) __syncthreads();
                else if (leads) add_to(head.started, 1);
                else if (!await_count(head.started, products)) return false;
                product_member<T, CODES>(member);
                if (leads) await_count(head.finished, products * (gridDim.x - 1));
                else add_to(head.finished, 1);
            } else if (leads) {
                if (k > 1 && byte_of(earlier, 0) != PRODUCT) pass_between(earlier, CODES);
                if constexpr (CODES == LOOP_TEST) condition = member.test.condition;
                else run_member<T, CODES>(member, CODES, head.span, false);
            }
            earlier = CODES;
            return true;
        }() && ...);
        if (!goes_on) return;
    }
    if (gridDim.x > 1) add_to(head.started, ENDED);
}
