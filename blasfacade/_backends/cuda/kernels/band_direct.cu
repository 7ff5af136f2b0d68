// Products with a short, narrow band: a thread makes one element of y, straight from memory.
// If y is x there must be only one block.
#include "band.cuh"

template <class T>
__global__ void __launch_bounds__(MAX_DIRECT_BAND_THREADS) band_direct(const BandProduct job) {
    constexpr int BATCH = sizeof(T) == 16 ? 2 : 4;
    const int i = blockIdx.x * blockDim.x + threadIdx.x, n = job.x.rows;
    const bool exists = i < int(job.y.rows);
    const T *const diagonal = at<T>(job.cells, job.ku, i), *const x = at<T>(job.x, i);
    T middle = {}, own = {}, sum = {};
    if (exists && i < n) {
        own = *x;
        if (job.diagonal != UNIT_DIAGONAL) middle = *diagonal;
    }
    const Output<T> output(job.y, i, exists, job.alpha, job.beta);

    const int farthest = exists ? max(int(job.behind.reach), int(job.ahead.reach)) : 0;
#pragma unroll 1
    for (int done = 0; done < farthest; done += BATCH) {
        T cells[2][BATCH] = {}, factors[2][BATCH] = {};
#pragma unroll
        for (int ahead = 0; ahead < 2; ahead++) {
            const BandSide &side = ahead ? job.ahead : job.behind;
#pragma unroll
            for (int k = 0; k < BATCH; k++) {
                const int distance = done + k + 1, offset = ahead ? distance : -distance;
                if (distance > int(side.reach) || unsigned(i + offset) >= unsigned(n)) continue;
                cells[ahead][k] = diagonal[offset * step_along(job, side)];
                factors[ahead][k] = x[offset * job.x.row_step];
            }
        }
#pragma unroll
        for (int ahead = 0; ahead < 2; ahead++)
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                sum = mul_add(conj_if((ahead ? job.ahead : job.behind).conj, cells[ahead][k]),
                              conj_if(job.x.conj, factors[ahead][k]), sum);
    }
    sum = sum + diagonal_term(job, middle, conj_if(job.x.conj, own));
    __syncthreads();
    if (exists) output.finish(sum);
}
