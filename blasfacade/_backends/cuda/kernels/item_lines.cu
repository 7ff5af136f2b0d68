// Reductions along one axis. Every order of summation is fixed, so results repeat.
#include "items.cuh"
#include "reduction_ops.cuh"

constexpr int LOADS_IN_FLIGHT = 8;

template <class S>
INLINE void finish_line(const LinesTask &task, const Group &group, int line, S state) {
    ReductionTask own = task.reduction;
    own.result = group.find(own.result, OUTPUT, line);
    state.finish(own);
}

// A thread for each line.
template <class T, int OP, class X, class Y>
INLINE void reduce_short(const LinesTask &task, const Group &group) {
    const int n = task.reduction.x.rows;
    const Staged<T, X> x = {task.pieces[0], group, FIRST_INPUT};
    const Staged<T, Y> y = {task.pieces[1], group, SECOND_INPUT};
    x.fetch({0, 0, 1, n});
    if (READS_Y<OP>) y.fetch({0, 0, 1, n});
    await_copies();
    __syncthreads();
#pragma unroll 1
    for (int line = threadIdx.x; line < group.items; line += blockDim.x) {
        auto state = State<T, OP>::empty();
#pragma unroll 4
        for (int i = 0; i < n; i++)
            state.add(task.reduction, x.item(line)[i], READS_Y<OP> ? y.item(line)[i] : T{}, i);
        finish_line(task, group, line, state);
    }
}

// Every `gap`-th element of a line, from `i` on.
template <class T, int OP, class X, class Y>
INLINE State<T, OP> reduce_part(const LinesTask &task, const Group &group, int line, Index i,
                                Index gap) {
    constexpr int LOADS = sizeof(T) == 16 ? LOADS_IN_FLIGHT / 2 : LOADS_IN_FLIGHT;
    const ReductionTask &job = task.reduction;
    const X *x = group.find(at<X>(job.x, i), FIRST_INPUT, line);
    const Y *y = group.find(at<Y>(job.y, i), SECOND_INPUT, line);
    const Index x_gap = gap * job.x.row_step, y_gap = gap * job.y.row_step;
    auto state = State<T, OP>::empty();
#pragma unroll 1
    for (; i + (LOADS - 1) * gap < job.x.rows; i += LOADS * gap) {
        X xs[LOADS];
        Y ys[LOADS] = {};
#pragma unroll
        for (int k = 0; k < LOADS; k++, x += x_gap, y += y_gap) {
            xs[k] = *x;
            if (READS_Y<OP>) ys[k] = *y;
        }
#pragma unroll
        for (int k = 0; k < LOADS; k++)
            state.add(job, converted<T>(xs[k]), converted<T>(ys[k]), i + k * gap);
    }
    for (; i < job.x.rows; i += gap, x += x_gap, y += y_gap)
        state.add(job, converted<T>(*x), READS_Y<OP> ? converted<T>(*y) : T{}, i);
    return state;
}

template <class T, int OP, class X = T, class Y = T>
__global__ void __launch_bounds__(LINE_THREADS) reduce_lines(const LinesTask task) {
    using S = State<T, OP>;
    const Group group(task.groups, blockIdx.x);
    if (task.pieces[0].item_pitch) return reduce_short<T, OP, X, Y>(task, group);

    // Neighbouring threads take what lies closest. The merging launch has a block for each line.
    const bool merges = task.splits > 0;
    const int parts = merges ? LINE_THREADS : task.parts, lines = task.groups.size;
    const int apart = task.pieces[0].by_items && !merges ? lines : 1;
    const int part = apart > 1 ? threadIdx.x / lines : threadIdx.x % parts;
    const int line = merges ? blockIdx.y : apart > 1 ? threadIdx.x % lines : threadIdx.x / parts;
    const bool works = line < group.items && part < parts;
    S *const partials = static_cast<S *>(task.reduction.partials);
    const Index number = Index(blockIdx.x) * lines + line;
    S state = S::empty();
    if (works && merges)
        for (int split = part; split < task.splits; split += parts)
            state.merge(partials[number * task.splits + split]);
    else if (works)
        state = reduce_part<T, OP, X, Y>(task, group, line, blockIdx.y * parts + part,
                                         gridDim.y * parts);

    S *const own = reinterpret_cast<S *>(shared_room) + threadIdx.x;
    for (int left = parts, half; left > 1; left = half) {
        half = (left + 1) / 2;
        if (part >= half && part < left) *own = state;
        __syncthreads();
        if (works && part + half < left) state.merge(own[half * apart]);
    }
    if (!works || part) return;
    if (partials && !merges) partials[number * gridDim.y + blockIdx.y] = state;
    else finish_line(task, group, line, state);
}
