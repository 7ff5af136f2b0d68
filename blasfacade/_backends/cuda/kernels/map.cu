// Element-wise jobs on short vectors, long vectors and 2-D views.
#include "map.h"
#include "map_tiles.cuh"
#include "bits.cuh"

// As a template argument: the op is the task's. Only the commonest have kernels of their own.
constexpr int ANY_OP = -1;

template <class T> struct Factor {
    T value;
    bool real;

    INLINE T times(T a) const { return !is_complex<T> || real ? real_part(value) * a : value * a; }
};

template <class T> INLINE Factor<T> factor(const Scalar &scalar) {
    const T value = value_of<T>(scalar);
    return {value, imag_part(value) == 0};
}

// Flips a bit, because negating would lose a NaN's payload.
template <class T> INLINE T conj_bits_if(bool conj, T a) {
    if constexpr (is_complex<T>) a.im = from_bits<Real<T>>(to_bits(a.im) ^ sign_if<Real<T>>(conj));
    return a;
}

// An op with its scalars fetched, which also settle what it reads and writes.
template <class T, int OP> struct Operation {
    int op;
    bool idle = false, reads_a = true, reads_b = true, writes_a, conj_a, conj_b;
    Factor<T> alpha = {}, beta = {};
    Factor<T> gamma = {}, delta = {};  // a rotation is a, z = alpha a + beta b, gamma a + delta b

    INLINE Operation(const MapTask &task)
        : op(OP == ANY_OP ? task.op : OP), writes_a(op == SWAP || op == ROTATE || op == ROTM),
          conj_a(task.a.conj), conj_b(task.b.conj) {
        if (op == SCALE || op == AXPY || op == COMBINE || op == RESCALE || op == ROTATE)
            alpha = factor<T>(task.alpha);
        if (op == COMBINE || op == ROTATE) beta = factor<T>(task.beta);
        if (op == COPY || op == SCALE || op == RESCALE) reads_b = false;
        if (op == COMBINE || op == RESCALE) reads_a = !equals(alpha.value, 0);
        if (op == COMBINE) reads_b = !equals(beta.value, 0);
        if (op == AXPY || op == RESCALE) idle = equals(alpha.value, op == RESCALE);
        if (op == ROTATE) {
            alpha.real = true;
            gamma = {make<T>(-real_part(beta.value), imag_part(beta.value)), beta.real};
            delta = alpha;
        }
        if constexpr (!is_complex<T>)
            if (op == ROTM) fetch_rotation(task);
    }

    INLINE void fetch_rotation(const MapTask &task) {
        const T *device = static_cast<const T *>(task.device_param);
        const auto param = [&](int k) { return device ? device[k] : T(task.param[k]); };
        const T flag = param(0);
        idle = flag == -2;
        alpha.value = flag == 0 ? 1 : param(1);
        gamma.value = flag <= 0 ? param(2) : -1;
        beta.value = flag <= 0 ? param(3) : 1;
        delta.value = flag == 0 ? 1 : param(4);
    }

    // Leaves z in b.
    template <int N> INLINE void apply(T (&a)[N], T (&b)[N]) const {
        const auto each = [&](auto formula) {
#pragma unroll
            for (int k = 0; k < N; k++)
                b[k] = formula(conj_bits_if(conj_a, a[k]), conj_bits_if(conj_b, b[k]), a[k]);
        };
        if (op == COPY) each([&](T x, T, T &) { return x; });
        else if (op == AXPY) each([&](T x, T y, T &) { return alpha.times(x) + y; });
        else if (op == MULTIPLY) each([&](T x, T y, T &) { return x * y; });
        else if (op == SWAP) each([&](T x, T y, T &other) { return other = y, x; });
        else if (writes_a)
            each([&](T x, T y, T &other) {
                other = alpha.times(x) + beta.times(y);
                return gamma.times(x) + delta.times(y);
            });
        else if (reads_a && reads_b)
            each([&](T x, T y, T &) { return alpha.times(x) + beta.times(y); });
        else if (reads_a) each([&](T x, T, T &) { return alpha.times(x); });
        else each([&](T, T y, T &) { return reads_b ? beta.times(y) : T{}; });
    }
};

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
