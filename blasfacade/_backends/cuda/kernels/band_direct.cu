// Products with a short, narrow band: a thread makes one element of y, straight from memory.
#include "band.cuh"

// The next few terms of y[i] on one side of the diagonal. Those outside the matrix are 0 times 0.
template <class T> struct Terms {
    static constexpr int BATCH = 4;
    T cells[BATCH] = {}, factors[BATCH] = {};

    INLINE Terms(const BandProduct &job, const BandSide &side, int sign, int i, int done) {
        const Index cell_step = sign * step_along(job, side), x_step = sign * job.x.row_step;
        const T *cell = at<T>(job.cells, job.ku, i) + done * cell_step;
        const T *x = at<T>(job.x, i + sign * done);
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const int distance = done + k + 1;
            cell += cell_step;
            x += x_step;
            if (distance <= int(side.reach) && unsigned(i + sign * distance) < unsigned(job.x.rows))
                cells[k] = *cell, factors[k] = *x;
        }
    }

    INLINE T added_to(T sum, const BandProduct &job, const BandSide &side) const {
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            sum = mul_add(conj_if(side.conj, cells[k]), conj_if(job.x.conj, factors[k]), sum);
        return sum;
    }
};

template <class T>
__global__ void __launch_bounds__(DIRECT_BAND_THREADS) band_direct(const BandProduct job) {
    const int i = blockIdx.x * DIRECT_BAND_THREADS + threadIdx.x;
    if (i >= int(job.y.rows)) return;
    T cell = {}, x = {}, sum = {};
    if (i < int(job.x.rows)) cell = *at<T>(job.cells, job.ku, i), x = *at<T>(job.x, i);
    const Output<T> output(job.y, i, true, job.alpha, job.beta);
    const int reach = max(int(job.behind.reach), int(job.ahead.reach));
#pragma unroll 1
    for (int done = 0; done < reach; done += Terms<T>::BATCH) {
        const Terms<T> behind(job, job.behind, -1, i, done), ahead(job, job.ahead, 1, i, done);
        sum = ahead.added_to(behind.added_to(sum, job, job.behind), job, job.ahead);
    }
    output.finish(sum + diagonal_term(job, cell, conj_if(job.x.conj, x)));
}

// x = A x in one block, for a triangle whose terms are ahead (SIGN is 1) or behind (-1).
template <class T, int SIGN>
__global__ void __launch_bounds__(MAX_IN_PLACE_BAND) band_in_place(const BandProduct job) {
    const BandSide &side = SIGN > 0 ? job.ahead : job.behind;
    const int i = threadIdx.x;
    T *const own = at<T>(job.x, i);
    const T x = *own, cell = job.diagonal == UNIT_DIAGONAL ? T{} : *at<T>(job.cells, job.ku, i);
    T sum = Terms<T>(job, side, SIGN, i, 0).added_to({}, job, side);
#pragma unroll 1
    for (int done = Terms<T>::BATCH; done < int(side.reach); done += Terms<T>::BATCH)
        sum = Terms<T>(job, side, SIGN, i, done).added_to(sum, job, side);
    sum = sum + diagonal_term(job, cell, x);
    __syncthreads();
    *own = sum;
}
