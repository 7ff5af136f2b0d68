// Element-wise jobs on short vectors, long vectors and 2-D views.
#include "map_ops.cuh"
#include "map_tiles.cuh"

// Maps COUNT packs of WIDTH elements, a block's worth of packs apart, from element `first` on.
// Packs of several elements must all lie inside the vectors. A is how a is stored, and Z b and z.
template <int COUNT, int WIDTH, class A, class Z, class T, int OP>
INLINE void map_packs(const MapTask &task, const Operation<T, OP> &operation, Index first) {
    const auto each = [&](const View &view, auto &packs, auto visit) {
        const Index step = WIDTH > 1 ? 1 : view.row_step;
        auto *cell = reinterpret_cast<decltype(+packs->item)>(view.data) + first * step;
#pragma unroll
        for (int k = 0; k < COUNT; k++, cell += MAP_THREADS * WIDTH * step)
            if (WIDTH > 1 || k * MAP_THREADS < task.z.rows - first)
                visit(packs[k], *reinterpret_cast<decltype(+packs)>(cell));
    };
    const auto load = [](auto &held, const auto &cell) { held = cell; };
    const auto store = [](const auto &held, auto &cell) { cell = held; };
    Pack<A, WIDTH> a[COUNT] = {};
    Pack<Z, WIDTH> b[COUNT] = {};
    if (operation.reads_a) each(task.a, a, load);
    if (operation.reads_b) each(task.b, b, load);
#pragma unroll
    for (int k = 0; k < COUNT; k++) operation.apply_stored(a[k].item, b[k].item);
    if (is_same<A, Z> && operation.writes_a) each(task.a, a, store);
    each(task.z, b, store);
}

template <class T, int OP>
__global__ void __launch_bounds__(MAP_THREADS) map_plain(const PlainMapTask task) {
    const int i = blockIdx.x * MAP_THREADS + threadIdx.x;
    if (i >= task.n) return;
    T *const z = reinterpret_cast<T *>(task.z) + i;
    const T old = *z, x = OP == AXPY ? reinterpret_cast<const T *>(task.x)[i] : old;
    const Factor<T> alpha = factor<T>(task.alpha);
    if (OP == SCALE) *z = alpha.times(old);
    else if (!equals(alpha.value, 0)) *z = alpha.times(x) + old;
}

template <class T, int OP, class A = T, class Z = T>
__global__ void __launch_bounds__(MAP_THREADS) map_short(const MapTask task) {
    const Operation<T, OP> operation(task);
    if (operation.idle) return;
    map_packs<1, 1, A, Z>(task, operation, blockIdx.x * MAP_THREADS + threadIdx.x);
}

template <class T, int OP, class A = T, class Z = T>
__global__ void __launch_bounds__(MAP_THREADS) map_long(const MapTask task) {
    constexpr int ITEMS = MAP_THREAD_BYTES / LARGER_SIZE<A, Z>, WIDTH = 16 / LARGER_SIZE<A, Z>;
    const Operation<T, OP> operation(task);
    const Index first = task.head + Index(blockIdx.x) * MAP_THREADS * ITEMS;
    if (operation.idle) return;
    if (WIDTH > 1 && task.packed && first + MAP_THREADS * ITEMS <= task.z.rows)
        map_packs<ITEMS / WIDTH, WIDTH, A, Z>(task, operation, first + threadIdx.x * WIDTH);
    else map_packs<ITEMS, 1, A, Z>(task, operation, first + threadIdx.x);
    if (blockIdx.x == 0 && int(threadIdx.x) < task.head)
        map_packs<1, 1, A, Z>(task, operation, threadIdx.x);
}

template <class T, int OP, class A = T, class Z = T>
__global__ void __launch_bounds__(TILE_THREADS) map_tiles(const TiledMapTask task) {
    const Operation<T, OP> operation(task.map);
    if (operation.idle) return;
    const Tile<T> tile(task.tiling, task.map.z, blockIdx.x);
    A a[TILE_ITEMS<T>] = {};
    Z b[TILE_ITEMS<T>] = {};
    if (operation.reads_a) tile.load(task.map.a, task.a_across, a);
    if (operation.reads_b) tile.load(task.map.b, task.b_across, b);
    if (task.a_across) tile.turn(true, a);
    if (task.b_across) tile.turn(true, b);
    if constexpr (is_complex<A>)
        if (operation.op == RESCALE && task.real_diagonal) {
#pragma unroll
            for (int k = 0; k < TILE_ITEMS<T>; k++)
                if (tile.depth(k) == 0) a[k].im = 0;
        }
    operation.apply_stored(a, b);
    tile.store(task.map.z, false, b);
    if (!is_same<A, Z> || !operation.writes_a) return;
    if (task.a_across) tile.turn(false, a);
    tile.store(task.map.a, task.a_across, a);
}
