// Batches of factorisations and solves.
#include "factors.cuh"
#include "items.cuh"

INLINE void report(const SystemsTask &task, const Group &group, int item, int failure) {
    if (!task.job.info) return;
    int *const info = group.find(task.job.info, FIRST_FACTOR, item);
    if (!task.job.offset || !*info) *info = failure ? task.job.offset + failure : 0;
}

// Hands each item that has been fetched to a team. A warp stays whole, since shuffles are slow
// otherwise, so its spare teams work on spare room.
template <int ORDER, class Work>
INLINE void work_on_items(const SystemsTask &task, const Group &group, int lanes, Work work) {
    const int shift = __ffs(lanes) - 1;
    __syncthreads();
#pragma unroll 1
    for (int first = 0; first < group.items; first += blockDim.x >> shift) {
        const int item = first + (threadIdx.x >> shift);
        if (ORDER ? item >= group.items : __all_sync(ALL_LANES, item >= group.items)) break;
        const Lanes<ORDER> team = {lanes, int(threadIdx.x) & (lanes - 1)};
        const int failure = work(team, item);
        if (team.own == 0 && item < group.items) report(task, group, item, failure);
    }
    __syncthreads();
}

// Also SOLVE. The order is exactly ORDER, or at most that above MAX_FIXED_ORDER. With 0, a warp
// has a panel of any shape.
template <class T, int ORDER>
__global__ void
__launch_bounds__(ITEM_THREADS, ORDER <= MAX_FIXED_ORDER ? 1 : sizeof(T) < 16 ? 4 : 3)
lu_items(const SystemsTask task) {
    constexpr int FIXED = ORDER <= MAX_FIXED_ORDER ? ORDER : 0;
    constexpr int LANES = FIXED ? 1 : ORDER ? ORDER : WARP;
    const int n = FIXED ? FIXED : task.job.a.cols, rows = ORDER ? n : task.job.a.rows;
    const int pitch = n | 1, sides = ORDER && task.job.op == SOLVE ? task.job.b.cols : 0;
    const Group group(task.groups, blockIdx.x);
    const Staged<T> a = {task.pieces[OUTPUT], group, OUTPUT};
    const Staged<T> b = {task.pieces[FIRST_INPUT], group, FIRST_INPUT};
    const Staged<int> pivots = {task.pieces[SECOND_INPUT], group, SECOND_INPUT};
    a.fetch({0, 0, rows, n});
    if (sides) b.fetch({0, 0, sides, n});
    await_copies();
    a.interpret({0, 0, rows, n});
    work_on_items<FIXED>(task, group, LANES, [&](const auto &team, int item) {
        T *const cells = a.item(item);
        const auto note_pivot = [&](int k, int row) {
            if (!sides) pivots.item(item)[k] = row + task.job.offset;
        };
        int failure;
        if constexpr (ORDER > MAX_FIXED_ORDER) {
            RowInLane<T, ORDER> own = {team, n, cells + min(team.own, n - 1) * pitch};
            failure = own.eliminate(note_pivot);
            if (!sides) own.move_to(cells + own.number * pitch);
            for (int j = n; j < n + sides; j++) own.solve(cells + j * pitch, failure);
        } else if constexpr (FIXED > 0) {
            failure = eliminate_alone<T, FIXED>(cells, sides, note_pivot);
        } else {
            const auto cell = [&](int i, int j) -> T & { return cells[i * pitch + j]; };
            failure = eliminate<T>(team, cell, rows, n, note_pivot);
        }
        return failure;
    });
    if (sides) return b.store({0, 0, sides, n});
    a.store({0, 0, rows, n});
    pivots.store({0, 0, 1, n});
}

// An ORDER of 0 stands for any.
template <class T, int ORDER>
__global__ void __launch_bounds__(ITEM_THREADS) cholesky_items(const SystemsTask task) {
    const int n = ORDER ? ORDER : task.job.a.cols;
    const Group group(task.groups, blockIdx.x);
    const Staged<T, T, PackedRows> a = {task.pieces[OUTPUT], group, OUTPUT};
    a.fetch({0, 0, n, n});
    await_copies();
    work_on_items<ORDER>(task, group, ORDER ? 1 : task.lanes, [&](const auto &team, int item) {
        return take_root(team, a.item(item), n);
    });
    a.store({0, 0, n, n});
}

// A panel too tall for shared memory has a block to itself.
template <class T>
__global__ void __launch_bounds__(MAX_PANEL_THREADS) lu_panels(const SystemsTask task) {
    const Group group(task.groups, blockIdx.x);
    const View a = group.spot.view(task.job.a, OUTPUT);
    const View pivots = group.spot.view(task.job.pivots, SECOND_INPUT);
    const WholeBlock team = {{int(blockDim.x), int(threadIdx.x)}};
    const int failure = eliminate<T>(
        team, [&](int i, int j) -> T & { return *at<T>(a, i, j); }, a.rows, a.cols,
        [&](int k, int row) { *at<int>(pivots, k) = row + task.job.offset; });
    if (threadIdx.x == 0) report(task, group, 0, failure);
}

// PERMUTE and SPOIL, with a thread for each column.
template <class T> __global__ void amend_columns(const FlatTask task) {
    if (thread_number() >= task.count) return;
    const System &job = task.system;
    const Spot spot(task.grid, thread_number(), task.col_axis);
    const View b = spot.view(job.b, FIRST_INPUT), pivots = spot.view(job.pivots, SECOND_INPUT);
    const Index j = spot.first, swaps = job.op == PERMUTE ? pivots.rows : 0;
    bool spoiled = job.op == SPOIL && *moved(job.info, spot.offsets[FIRST_FACTOR]);
    for (Index k = 0; k < swaps; k++)
        spoiled |= *at<int>(pivots, k) < 0 || *at<int>(pivots, k) >= b.rows;
    if (spoiled) {
        for (Index i = 0; i < b.rows; i++)
            if (job.op == PERMUTE || !is_outside(job.triangle, i, j))
                *at<T>(b, i, j) = not_a_number<T>();
        return;
    }
    for (Index turn = 0; turn < swaps; turn++) {
        const Index k = job.backwards ? swaps - 1 - turn : turn;
        trade(*at<T>(b, job.offset + k, j), *at<T>(b, *at<int>(pivots, k), j));
    }
}
