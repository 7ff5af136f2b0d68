// Batches of factorisations, in Crout's order: each element is finished by one sum, which only reads.
#include "division.cuh"
#include "items.cuh"
#include "reduction_ops.cuh"

template <class T> INLINE T not_a_number() {
    const Real<T> part = from_bits<Real<T>>(ALL_BUT_SIGN<Real<T>>);
    return make<T>(part, part);
}

// The largest candidate wins, NaN above all, and of equals the first.
template <class T> struct Pivot {
    Bits<Real<T>> rank;
    int row;

    // In rising order of rows.
    INLINE void consider(T value, int i) {
        const auto own = to_bits(absolute_sum(value)) & ALL_BUT_SIGN<Real<T>>;
        if (own > rank) *this = {own, i};
    }
    INLINE void merge(Pivot other) {
        if (other.rank > rank || (other.rank == rank && other.row < row)) *this = other;
    }
};

// The threads that share a matrix. With a fixed ORDER, one has it alone, and its loops unroll.
template <int ORDER> struct Lanes {
    static constexpr int UNROLL = ORDER ? ORDER : 1, SUM_UNROLL = ORDER ? ORDER : 4;
    const int size, own;
    const unsigned warp;  // those of its threads that have a matrix

    INLINE void sync() const {
        if (!ORDER) __syncwarp(warp);
    }
    template <class T> INLINE void agree(Pivot<T> &best) const {
        for (int apart = size / 2; apart > 0; apart /= 2)
            best.merge({__shfl_xor_sync(warp, best.rank, apart), __shfl_xor_sync(warp, best.row, apart)});
        sync();
    }
    template <class Visit> INLINE void each(int first, int end, Visit visit) const {
#pragma unroll UNROLL
        for (int i = first + own; i < end; i += size) visit(i);
    }
};

struct WholeBlock : Lanes<0> {
    INLINE void sync() const { __syncthreads(); }
    template <class T> INLINE void agree(Pivot<T> &best) const {
        __shared__ Pivot<T> of_warp[MAX_PANEL_THREADS / WARP];
        const Lanes<0> lanes = {WARP, own % WARP, ALL_LANES};
        lanes.agree(best);
        if (lanes.own == 0) of_warp[own / WARP] = best;
        __syncthreads();
        best = of_warp[lanes.own < size / WARP ? lanes.own : 0];
        lanes.agree(best);
    }
};

// LU of the first n columns. Those from there to `width` end up as inverse(L) times themselves.
// Like `take_root`, it returns the first failing column, counted from 1, or 0.
template <class T, class Team, class At, class Note>
INLINE int eliminate(const Team &team, At a, int rows, int n, int width, Note note_pivot) {
    int failure = 0;
#pragma unroll Team::UNROLL
    for (int k = 0; k < n; k++) {
        const auto finish = [&](int i, int j) {
            T sum = a(i, j);
#pragma unroll Team::SUM_UNROLL
            for (int l = 0; l < k; l++) sum = mul_add(Real<T>(-1) * a(i, l), a(l, j), sum);
            return a(i, j) = sum;
        };
        const auto each_column = [&](int first, auto visit) {
            if (Team::UNROLL == 1) return team.each(first, width, visit);
            team.each(first, n, visit);
#pragma unroll 1
            for (int j = n; j < width; j++) visit(j);
        };
        Pivot<T> best = {-1, k};
        team.each(k, rows, [&](int i) { best.consider(finish(i, k), i); });
        team.agree(best);
        if (team.own == 0) note_pivot(k, best.row);
        each_column(0, [&](int j) {
            const T held = a(best.row, j);
            a(best.row, j) = a(k, j), a(k, j) = held;
        });
        team.sync();
        if (best.rank == 0 && !failure) failure = k + 1;
        const Inverse<T> inverse(best.rank == 0 ? make<T>(1) : a(k, k));
        team.each(k + 1, rows, [&](int i) { a(i, k) = inverse.times(a(i, k)); });
        if (k) each_column(k + 1, [&](int j) { finish(k, j); });
        team.sync();
    }
    return failure;
}

// Column j becomes inverse(U) times itself.
template <class T, class Team, class At>
INLINE void substitute_back(const Team &team, At a, int n, int j) {
#pragma unroll Team::UNROLL
    for (int k = n - 1; k >= 0; k--) {
        const T known = divided(a(k, j), a(k, k));
        team.each(0, k, [&](int i) { a(i, j) = mul_add(Real<T>(-1) * a(i, k), known, a(i, j)); });
        team.sync();
        if (team.own == 0) a(k, j) = known;
    }
}

// Cholesky's factor of a packed lower triangle.
template <class T, class Team> INLINE int take_root(const Team &team, T *cells, int n) {
    const auto row = [&](int i) { return cells + i * (i + 1) / 2; };
    int failure = 0;
#pragma unroll Team::UNROLL
    for (int k = 0; k < n; k++) {
        team.each(k, n, [&](int i) {
            T sum = row(i)[k];
#pragma unroll Team::SUM_UNROLL
            for (int l = 0; l < k; l++)
                sum = mul_add(Real<T>(-1) * row(i)[l], conj_if(true, row(k)[l]), sum);
            row(i)[k] = sum;
        });
        team.sync();
        const Real<T> square = real_part(row(k)[k]), root = sqrt(square), inverse = 1 / root;
        if (!(square > 0) && !failure) failure = k + 1;
        team.each(k + 1, n, [&](int i) { row(i)[k] = inverse * row(i)[k]; });
        team.sync();
        if (team.own == 0) row(k)[k] = make<T>(root);
    }
    team.sync();
    if (failure)
        for (int cell = team.own; cell < n * (n + 1) / 2; cell += team.size)
            cells[cell] = not_a_number<T>();
    return failure;
}

INLINE void report(const SystemsTask &task, const Group &group, int item, int failure) {
    if (!task.job.info) return;
    int *const info = group.find(task.job.info, FIRST_FACTOR, item);
    if (!task.job.offset || !*info) *info = failure ? task.job.offset + failure : 0;
}

// Hands each item that has been fetched to a team.
template <int ORDER, class Work>
INLINE void work_on_items(const SystemsTask &task, const Group &group, Work work) {
    const int lanes = ORDER ? 1 : task.lanes, shift = __ffs(lanes) - 1;
    __syncthreads();
#pragma unroll 1
    for (int item = threadIdx.x >> shift;; item += blockDim.x >> shift) {
        const unsigned warp = ORDER ? 0 : __ballot_sync(ALL_LANES, item < group.items);
        if (ORDER ? item >= group.items : !warp) break;
        if (item >= group.items) continue;
        const Lanes<ORDER> team = {lanes, int(threadIdx.x) & (lanes - 1), warp};
        const int failure = work(team, item);
        if (team.own == 0) report(task, group, item, failure);
    }
    __syncthreads();
}

// Also SOLVE. An ORDER of 0 stands for any.
template <class T, int ORDER>
__global__ void __launch_bounds__(ITEM_THREADS) lu_items(const SystemsTask task) {
    const int n = ORDER ? ORDER : task.job.a.cols, rows = ORDER ? ORDER : task.job.a.rows;
    const int sides = task.job.op == SOLVE ? task.job.b.cols : 0;
    const Group group(task.groups, blockIdx.x);
    const Staged<T> a = {task.pieces[OUTPUT], group, OUTPUT};
    const Staged<T> b = {task.pieces[FIRST_INPUT], group, FIRST_INPUT};
    const Staged<int> pivots = {task.pieces[SECOND_INPUT], group, SECOND_INPUT};
    a.fetch({0, 0, rows, n});
    if (sides) b.fetch({0, 0, n, sides});
    await_copies();
    a.interpret({0, 0, rows, n});
    work_on_items<ORDER>(task, group, [&](const auto &team, int item) {
        const auto cell = [cells = a.item(item), pitch = a.piece.row_pitch](int i, int j) -> T & {
            return cells[i * pitch + j];
        };
        const int failure = eliminate<T>(team, cell, rows, n, n + sides, [&](int k, int row) {
            if (!sides) pivots.item(item)[k] = row + task.job.offset;
        });
#pragma unroll 1
        for (int j = n; j < n + sides; j++) {
            substitute_back<T>(team, cell, n, j);
            team.sync();
            if (failure) team.each(0, n, [&](int i) { cell(i, j) = not_a_number<T>(); });
        }
        return failure;
    });
    if (sides) return b.store({0, 0, n, sides});
    a.store({0, 0, rows, n});
    pivots.store({0, 0, 1, n});
}

template <class T, int ORDER>
__global__ void __launch_bounds__(ITEM_THREADS) cholesky_items(const SystemsTask task) {
    const int n = ORDER ? ORDER : task.job.a.cols;
    const Group group(task.groups, blockIdx.x);
    const Staged<T, PackedRows> a = {task.pieces[OUTPUT], group, OUTPUT};
    a.fetch({0, 0, n, n});
    await_copies();
    work_on_items<ORDER>(task, group, [&](const auto &team, int item) {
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
    const WholeBlock team = {{int(blockDim.x), int(threadIdx.x), ALL_LANES}};
    const int failure = eliminate<T>(
        team, [&](int i, int j) -> T & { return *at<T>(a, i, j); }, a.rows, a.cols, a.cols,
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
        T *const own = at<T>(b, job.offset + k, j), *const other = at<T>(b, *at<int>(pivots, k), j);
        const T held = *other;
        *other = *own, *own = held;
    }
}
