// Element-wise jobs on short vectors, long vectors and 2-D views.
#include "map_ops.cuh"
#include "map_tiles.cuh"

// Maps COUNT packs of WIDTH elements, a block's worth of packs apart, from element `first` on.
// Packs of several elements must all lie inside the vectors.
template <int COUNT, int WIDTH, class T, int OP>
INLINE void map_packs(const MapTask &task, const Operation<T, OP> &operation, Index first) {
    using Packed = Pack<T, WIDTH>;
    const auto each = [&](const View &view, auto visit) {
        const Index step = WIDTH > 1 ? 1 : view.row_step;
        T *cell = reinterpret_cast<T *>(view.data) + first * step;
#pragma unroll
        for (int k = 0; k < COUNT; k++, cell += MAP_THREADS * WIDTH * step)
            if (WIDTH > 1 || k * MAP_THREADS < task.z.rows - first)
                visit(k, *reinterpret_cast<Packed *>(cell));
    };
    Packed a[COUNT] = {}, b[COUNT] = {};
    if (operation.reads_a) each(task.a, [&](int k, Packed &pack) { a[k] = pack; });
    if (operation.reads_b) each(task.b, [&](int k, Packed &pack) { b[k] = pack; });
#pragma unroll
    for (int k = 0; k < COUNT; k++) operation.apply(a[k].item, b[k].item);
    if (operation.writes_a) each(task.a, [&](int k, Packed &pack) { pack = a[k]; });
    each(task.z, [&](int k, Packed &pack) { pack = b[k]; });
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

template <class T, int OP>
__global__ void __launch_bounds__(MAP_THREADS) map_short(const MapTask task) {
    const Operation<T, OP> operation(task);
    if (!operation.idle) map_packs<1, 1>(task, operation, blockIdx.x * MAP_THREADS + threadIdx.x);
}

template <class T, int OP>
__global__ void __launch_bounds__(MAP_THREADS) map_long(const MapTask task) {
    constexpr int ITEMS = MAP_THREAD_BYTES / sizeof(T);
    const Operation<T, OP> operation(task);
    const Index first = task.head + Index(blockIdx.x) * MAP_THREADS * ITEMS;
    if (operation.idle) return;
    if (WIDEST<T> > 1 && task.packed && first + MAP_THREADS * ITEMS <= task.z.rows)
        map_packs<ITEMS / WIDEST<T>, WIDEST<T>>(task, operation, first + threadIdx.x * WIDEST<T>);
    else map_packs<ITEMS, 1>(task, operation, first + threadIdx.x);
    if (blockIdx.x == 0 && int(threadIdx.x) < task.head)
        map_packs<1, 1>(task, operation, threadIdx.x);
}

template <class T, int OP>
__global__ void __launch_bounds__(TILE_THREADS) map_tiles(const TiledMapTask task) {
    const Operation<T, OP> operation(task.map);
    if (operation.idle) return;
    const Tile<T> tile(task.tiling, task.map.z, blockIdx.x);
    T a[TILE_ITEMS<T>] = {}, b[TILE_ITEMS<T>] = {};
    if (operation.reads_a) tile.load(task.map.a, task.a_across, a);
    if (operation.reads_b) tile.load(task.map.b, task.b_across, b);
    if (task.a_across) tile.turn(true, a);
    if (task.b_across) tile.turn(true, b);
    if (is_complex<T> && operation.op == RESCALE && task.real_diagonal) {
#pragma unroll
        for (int k = 0; k < TILE_ITEMS<T>; k++)
            if (tile.depth(k) == 0) a[k] = make<T>(real_part(a[k]));
    }
    operation.apply(a, b);
    tile.store(task.map.z, false, b);
    if (!operation.writes_a) return;
    if (task.a_across) tile.turn(false, a);
    tile.store(task.map.a, task.a_across, a);
}
