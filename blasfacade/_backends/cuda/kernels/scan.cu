// A solve with a narrow band, in parallel. A run of rows is an affine map from the ORDER unknowns
// before it to its own last ones, so a scan of those maps tells each run where to start.
//
// Such a scan is as accurate as substitution only in twice the precision, and not even then if
// products of multipliers grow, vanish or cancel. So each run checks that the next one started
// from its results, and otherwise asks for substitution to do the whole system again.
#include "walk.cuh"
#include "solve.h"
#include "wide.cuh"

// The latest unknown comes first.
template <class T, int ORDER> struct State {
    Wide<T> x[ORDER];
};

// The images of the unit states without a right side, and then of zero with it.
template <class T, int ORDER> struct AffineMap {
    State<T, ORDER> columns[ORDER + 1];

    INLINE State<T, ORDER> of(const State<T, ORDER> &state, bool with_right_side) const {
        State<T, ORDER> image = {};
        if (with_right_side) image = columns[ORDER];
#pragma unroll(ORDER > 2 ? 1 : ORDER)
        for (int j = 0; j < ORDER; j++)
#pragma unroll
            for (int i = 0; i < ORDER; i++) image.x[i].add_product(columns[j].x[i], state.x[j]);
#pragma unroll
        for (int i = 0; i < ORDER; i++) image.x[i].normalize();
        return image;
    }
};

// NaN if it cannot be had simply.
template <class D> INLINE D inverse_of(D a) {
    if constexpr (is_complex<D>) {
        const double square = fma(a.re, a.re, a.im * a.im), nan = __longlong_as_double(-2);
        return (square > 0x1p-1000 && square < 0x1p1000 ? 1 / square : nan) * conj_if(true, a);
    } else return 1 / a;
}

// A block's rows in shared memory, and the ORDER after them: the right side, then each diagonal.
template <class T, int ORDER> struct Rows {
    using D = Double<T>;
    const Scan &task;
    T *const right;

    INLINE D cell(int i, int distance) const {
        return converted<D>(right[(distance + 1) * task.pitch + i]);
    }

    template <class Keep>
    INLINE void substitute(State<T, ORDER> &state, int i, int end, bool with_right_side,
                           Keep keep) const {
#pragma unroll(sizeof(T) * ORDER <= 16 ? 2 : 1)
        for (; i < end; i++) {
            Wide<T> x = {with_right_side ? converted<D>(right[i]) : D{}};
#pragma unroll
            for (int d = ORDER; d > 0; d--) {
                if (d <= task.reach) x.add_product(negated(cell(i, d)), state.x[d - 1]);
                if (d < ORDER) state.x[d] = state.x[d - 1];
            }
            const D diagonal = task.unit_diagonal ? make<D>(1) : cell(i, 0);
            state.x[0] = x.over(diagonal, inverse_of(diagonal));
            keep(i, state.x[0]);
        }
    }

    // Would `assumed` in place of `found` move the residual of a row from i on by under a rounding?
    INLINE bool agree(const State<T, ORDER> &found, const State<T, ORDER> &assumed, int i, int end,
                      const T *given) const {
        constexpr double ROUNDING = sizeof(Real<T>) == 4 ? 0x1p-25 : 0x1p-54, UNDERFLOW = 0x1p-1064;
        bool all = true;
#pragma unroll 1
        for (int r = 0; r < task.reach && i + r < end; r++) {
            double error = 0, size = size_of(given[i + r]);
#pragma unroll
            for (int m = 0; m < ORDER; m++) {
                if (r + m >= task.reach) break;
                const double factor = size_of(cell(i + r, r + m + 1));
                const double gap = size_of(found.x[m].minus(assumed.x[m]));
                error += gap <= UNDERFLOW ? 0 : factor * gap;
                size += factor * size_of(found.x[m].value());
            }
            all &= error <= ROUNDING * size;
        }
        return all;
    }
};

// Each map becomes the product of those up to it in its largest aligned group. Returns whether all
// amplify so little that the extra digits cover it.
template <class T, int ORDER> INLINE bool multiply_up(AffineMap<T, ORDER> *maps) {
    constexpr double GROWTH = sizeof(Real<T>) == 4 ? 0x1p29 : 0x1p53;
    const int pair = threadIdx.x / (ORDER + 1), column = threadIdx.x % (ORDER + 1);
    bool is_tame = true;
#pragma unroll 1
    for (int gap = 1; gap < RUNS(ORDER); gap *= 2) {
        const int last = 2 * gap * (pair + 1) - 1;
        State<T, ORDER> image;
        __syncthreads();
        if (last < RUNS(ORDER))
            image = maps[last].of(maps[last - gap].columns[column], column == ORDER);
        __syncthreads();
        if (last >= RUNS(ORDER)) continue;
        maps[last].columns[column] = image;
#pragma unroll
        for (int i = 0; i < ORDER; i++)
            is_tame &= column == ORDER || size_of(image.x[i].value()) <= GROWTH;
    }
    __syncthreads();
    return is_tame;
}

// Brings a block's rows, and the `more` after them, to shared memory. Cells outside A are 0.
template <class T, int ORDER>
INLINE void fetch_rows(const Rows<T, ORDER> &rows, const View &side, Index top, int height,
                       int more) {
    const Scan &task = rows.task;
    const int skipped = top ? 0 : task.reach, thread = threadIdx.x;
    T *const cells = rows.right + task.pitch;
    Walker<T>(task.walk, cells + skipped, top + skipped, 0)
        .fetch(height + more - skipped, task.reach + 1);
    if (thread < skipped)
        for (int d = 0; d <= task.reach; d++)
            cells[d * task.pitch + thread] = d <= thread ? *at<T>(task.band, thread, d) : T{};
    const T *from = at<T>(side, top + thread);
#pragma unroll 4
    for (int i = thread; i < height; i += blockDim.x, from += blockDim.x * side.row_step)
        start_copy(rows.right + i, from);
}

// A conjugated band is left as it is: the two sides are conjugated instead.
template <class T>
INLINE void store_rows(const View &side, Index top, int height, T *right, bool conj) {
    T *to = at<T>(side, top + threadIdx.x);
#pragma unroll 4
    for (int i = threadIdx.x; i < height; i += blockDim.x, to += blockDim.x * side.row_step)
        *to = right[i] = conj_if(conj, right[i]);
}

template <class T, int ORDER>
__global__ void __launch_bounds__(RUNS(ORDER) * (ORDER + 1)) scan_up(const Scan task) {
    using Map = AffineMap<T, ORDER>;
    constexpr int COUNT = RUNS(ORDER);
    Map *const maps = reinterpret_cast<Map *>(shared_room);
    const Rows<T, ORDER> rows = {task, reinterpret_cast<T *>(maps + COUNT)};
    const int run = threadIdx.x % COUNT, column = threadIdx.x / COUNT;
    const Index top = Index(blockIdx.x) * COUNT * task.run;
    const int height = min(clipped(task.count - top), COUNT * task.run), first = run * task.run;

    State<T, ORDER> state;
#pragma unroll
    for (int i = 0; i < ORDER; i++) state.x[i] = {make<Double<T>>(i == column)};
    if (!task.lower_maps) {
        fetch_rows(rows, task.x, top, height, 0);
        await_copies();
        store_rows(task.saved, top, height, rows.right, task.band.conj);
        __syncthreads();
        rows.substitute(state, first, min(first + task.run, height), column == ORDER,
                        [](int, Wide<T>) {});
    } else if (run < height) {
        const Map *const lower = reinterpret_cast<const Map *>(task.lower_maps);
        state = lower[(top + run + 1) * COUNT - 1].columns[column];
    }
    maps[run].columns[column] = state;
    if (!multiply_up(maps)) *task.is_right = 0;
    Wide<T> *const kept = reinterpret_cast<Map *>(task.maps)[blockIdx.x * Index(COUNT)].columns->x;
#pragma unroll
    for (int k = 0; k < ORDER; k++)
        kept[k * blockDim.x + threadIdx.x] = maps->columns->x[k * blockDim.x + threadIdx.x];
}

template <class T, int ORDER>
__global__ void __launch_bounds__(SCAN_THREADS) scan_down(const Scan task) {
    using Map = AffineMap<T, ORDER>;
    using Unknowns = State<T, ORDER>;
    constexpr int COUNT = RUNS(ORDER);
    Unknowns *const states = reinterpret_cast<Unknowns *>(shared_room);
    const Rows<T, ORDER> rows = {task, reinterpret_cast<T *>(states + COUNT + 1)};
    const int thread = threadIdx.x;
    const Index top = Index(blockIdx.x) * COUNT * task.run;
    const int remaining = clipped(task.count - top), height = min(remaining, COUNT * task.run);
    if (!task.lower_maps) fetch_rows(rows, task.saved, top, height, min(remaining - height, ORDER));

    if (thread == 0 || thread == COUNT) {
        const Index block = blockIdx.x + (thread > 0);
        const Unknowns *const starts = reinterpret_cast<const Unknowns *>(task.states);
        states[thread] = starts && block < gridDim.x ? starts[block] : Unknowns{};
    }
    // A run starts from the map just before it, applied to the start of that map's group.
    const Map *const far = reinterpret_cast<const Map *>(task.maps) + blockIdx.x * Index(COUNT) +
                           max(min(thread, COUNT) - 1, 0);
    Map near;
    if constexpr (ORDER <= 2) near = *far;
#pragma unroll 1
    for (int gap = COUNT / 2; gap > 0; gap /= 2) {
        __syncthreads();
        if (thread < COUNT && (thread & -thread) == gap)
            states[thread] = (ORDER <= 2 ? near : *far).of(states[thread - gap], true);
    }
    await_copies();
    __syncthreads();
    if (task.lower_maps) {
        if (thread < height)
            reinterpret_cast<Unknowns *>(task.lower_states)[top + thread] = states[thread];
        return;
    }
    const int first = thread * task.run, end = min(first + task.run, height);
    if (first < end) {
        Unknowns state = states[thread];
        bool all_finite = true;
        rows.substitute(state, first, end, true, [&](int i, Wide<T> x) {
            all_finite &= is_finite(rows.right[i] = converted<T>(x.value()));
        });
        const T *const given = at<T>(task.saved, top);
        if (!all_finite || !rows.agree(state, states[thread + 1], end, remaining, given))
            *task.is_right = 0;
    }
    __syncthreads();
    store_rows(task.x, top, height, rows.right, task.band.conj);
}
