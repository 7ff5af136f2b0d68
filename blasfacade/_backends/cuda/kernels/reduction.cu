// Reductions of vectors and 2-D views. Every order of summation is fixed, so results repeat.
#include "map_tiles.cuh"
#include "reduction_ops.cuh"

// Adds COUNT packs of WIDTH elements, a block's worth of packs apart, from element `first` on.
// A GUARDED call leaves out those from `end` on; any other needs contiguous vectors.
template <int COUNT, int WIDTH, bool GUARDED, class X, class Y, class T, int OP>
INLINE void add_packs(const ReductionTask &task, State<T, OP> &state, Index first, Index end) {
    const int gap = blockDim.x * WIDTH;
    const auto present = [&](int k) { return !GUARDED || k * gap < end - first; };
    const auto load = [&](const View &view, auto &packs) {
        const Index step = GUARDED ? view.row_step : 1;
        auto *cell = reinterpret_cast<decltype(+packs->item)>(view.data) + first * step;
#pragma unroll
        for (int k = 0; k < COUNT; k++, cell += gap * step)
            if (present(k)) packs[k] = *reinterpret_cast<decltype(+packs)>(cell);
    };
    Pack<X, WIDTH> x[COUNT] = {};
    Pack<Y, WIDTH> y[COUNT] = {};
    load(task.x, x);
    if (READS_Y<OP>) load(task.y, y);
#pragma unroll
    for (int k = 0; k < COUNT; k++)
#pragma unroll
        for (int w = 0; w < WIDTH; w++)
            if (present(k))
                state.add(task, converted<T>(x[k].item[w]), converted<T>(y[k].item[w]),
                          first + (k * gap + w));
}

template <class T, int OP, class X = T, class Y = T>
__global__ void __launch_bounds__(MAX_REDUCTION_THREADS, 1)
reduce_vector(const ReductionTask task) {
    constexpr int WIDTH = 16 / LARGER_SIZE<X, Y>, ITEMS = ITEMS_IN_FLIGHT << 2 * (WIDTH == 8);
    auto state = State<T, OP>::empty();
    Index done = 0;
    if (task.chunks) {
        const int length = blockDim.x * PACKS_IN_FLIGHT * WIDTH;
        const int offset = task.head + threadIdx.x * WIDTH;
        if (blockIdx.x == 0) add_packs<1, 1, true, X, Y>(task, state, threadIdx.x, task.head);
#pragma unroll 1
        for (Index chunk = blockIdx.x; chunk < task.chunks; chunk += gridDim.x)
            add_packs<PACKS_IN_FLIGHT, WIDTH, false, X, Y>(task, state, chunk * length + offset, 0);
        done = task.head + task.chunks * length;
    }
    const int length = blockDim.x * ITEMS;
    const Index n = task.x.rows;
#pragma unroll 1
    for (Index i = done + blockIdx.x * length + threadIdx.x; i < n; i += gridDim.x * length)
        add_packs<ITEMS, 1, true, X, Y>(task, state, i, n);
    conclude(task, state, task.partials);
}

template <class T, int OP, class X = T, class Y = T>
__global__ void __launch_bounds__(TILE_THREADS) reduce_tiles(const ReductionTask task) {
    auto state = State<T, OP>::empty();
    for (Index number = blockIdx.x; number < task.tiling.count; number += gridDim.x) {
        const Tile<T> tile(task.tiling, task.x, number);
        X x[TILE_ITEMS<T>] = {};
        Y y[TILE_ITEMS<T>] = {};
        tile.load(task.x, false, x);
        if constexpr (READS_Y<OP>) {
            tile.load(task.y, task.y_across, y);
            if (task.y_across) tile.turn(true, y);
        }
        // Absent items are zeros, which change none of the ops that take 2-D views.
#pragma unroll
        for (int k = 0; k < TILE_ITEMS<T>; k++)
            state.add(task, converted<T>(x[k]), converted<T>(y[k]), 0);
    }
    conclude(task, state, task.partials);
}

template <class T, int OP>
__global__ void __launch_bounds__(MAX_REDUCTION_THREADS) reduce_partials(const ReductionTask task) {
    auto state = State<T, OP>::empty();
#pragma unroll 4
    for (int block = threadIdx.x; block < task.blocks; block += blockDim.x)
        state.merge(static_cast<const State<T, OP> *>(task.partials)[block]);
    conclude(task, state, nullptr);
}
