// Batches of factorisations. A few lanes hold a matrix in registers, each every LANES-th row of it.
#include "items.cuh"
#include "reduction_ops.cuh"
#include "substitution.cuh"

template <class T> INLINE T not_a_number() {
    const Real<T> part = from_bits<Real<T>>(ALL_BUT_SIGN<Real<T>>);
    return make<T>(part, part);
}

template <int LANES, class T> INLINE T from_lane(T value, int lane) {
    if constexpr (LANES == 1) return value;
    else if constexpr (is_complex<T>)
        return {from_lane<LANES>(value.re, lane), from_lane<LANES>(value.im, lane)};
    else return __shfl_sync(ALL_LANES, value, lane, LANES);
}

// The largest candidate wins, NaN above all, and of equals the one with the lowest tag.
template <class T> struct Pivot {
    Bits<Real<T>> rank = -1;
    int tag = 0;

    INLINE void merge(Pivot other) {
        if (other.rank > rank || (other.rank == rank && other.tag < tag)) *this = other;
    }
    INLINE void consider(T value, int own_tag) {
        merge({to_bits(absolute_sum(value)) & ALL_BUT_SIGN<Real<T>>, own_tag});
    }
    template <int LANES> INLINE void agree() {
#if __CUDA_ARCH__ >= 800
        if constexpr (LANES == WARP) {
            const int high = rank >> (8 * sizeof rank - 32);
            bool leads = high == __reduce_max_sync(ALL_LANES, high);
            if constexpr (sizeof rank == 8)
                leads &= unsigned(rank) == __reduce_max_sync(ALL_LANES, leads ? unsigned(rank) : 0);
            tag = __reduce_min_sync(ALL_LANES, leads ? unsigned(tag) : ~0u);
            return;
        }
#endif
#pragma unroll
        for (int lanes = LANES / 2; lanes > 0; lanes /= 2)
            merge({shuffle_xor(rank, lanes), shuffle_xor(tag, lanes)});
    }
};

template <class T, int ORDER> struct Held {
    static constexpr int ROWS = ROWS_HELD(ORDER, sizeof(T)), LANES = ORDER / ROWS;
    const int n, lane = threadIdx.x % LANES;
    T cells[ROWS][ORDER];
    int rows[ROWS];  // where each belongs: they trade these numbers, and never move

    INLINE Held(int n, const T *matrix, int row_pitch) : n(n) {
#pragma unroll
        for (int r = 0; r < ROWS; r++) rows[r] = r * LANES + lane;
#pragma unroll
        for (int j = 0; j < ORDER; j++) {
            if (j == n) break;
#pragma unroll
            for (int r = 0; r < ROWS; r++) cells[r][j] = matrix[min(rows[r], n - 1) * row_pitch + j];
        }
        __syncwarp();
    }

    INLINE void put(T *matrix, int row_pitch) const {
#pragma unroll
        for (int j = 0; j < ORDER; j++) {
            if (j == n) break;
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                if (rows[r] < n) matrix[rows[r] * row_pitch + j] = cells[r][j];
        }
    }

    // These two return the first failing column, counted from 1, or 0.
    INLINE int eliminate(int *pivots, bool reports) {
        int failure = 0;
#pragma unroll
        for (int k = 0; k < ORDER; k++) {
            if (k == n) break;
            Pivot<T> best;
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                if (rows[r] >= k && rows[r] < n) best.consider(cells[r][k], rows[r] * LANES + lane);
            best.template agree<LANES>();
            const int chosen = unsigned(best.tag) / LANES;
            if (reports) pivots[k] = chosen;
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                rows[r] = rows[r] == chosen ? k : rows[r] == k ? chosen : rows[r];
            const auto of_pivot_row = [&](int j) {
                T value = cells[0][j];
#pragma unroll
                for (int r = 1; r < ROWS; r++)
                    if (rows[r] == k) value = cells[r][j];
                return from_lane<LANES>(value, best.tag);
            };

            const T pivot = of_pivot_row(k);
            if (equals(pivot, 0) && !failure) failure = k + 1;
            const Inverse<T> inverse(equals(pivot, 0) ? make<T>(1) : pivot);
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                if (rows[r] > k) cells[r][k] = inverse.times(cells[r][k]);
#pragma unroll
            for (int j = k + 1; j < ORDER; j++) {
                if (j == n) break;
                const T above = Real<T>(-1) * of_pivot_row(j);
#pragma unroll
                for (int r = 0; r < ROWS; r++)
                    if (rows[r] > k) cells[r][j] = mul_add(cells[r][k], above, cells[r][j]);
            }
        }
        return failure;
    }

    // Of the lower triangle. What it makes of the other one is never stored.
    INLINE int take_root() {
        int failure = 0;
#pragma unroll
        for (int k = 0; k < ORDER; k++) {
            if (k == n) break;
            const Real<T> square = from_lane<LANES>(real_part(cells[k / LANES][k]), k % LANES);
            const Real<T> root = sqrt(square), inverse = 1 / root;
            if (!(square > 0) && !failure) failure = k + 1;
#pragma unroll
            for (int r = k / LANES; r < ROWS; r++)
                cells[r][k] = rows[r] == k ? make<T>(root) : inverse * cells[r][k];
#pragma unroll
            for (int j = k + 1; j < ORDER; j++) {
                if (j == n) break;
                const T beside = from_lane<LANES>(cells[j / LANES][k], j % LANES);
                const T above = make<T>(-real_part(beside), imag_part(beside));
#pragma unroll
                for (int r = j / LANES; r < ROWS; r++)
                    cells[r][j] = mul_add(cells[r][k], above, cells[r][j]);
            }
        }
        return failure;
    }
};

INLINE void report(const SystemsTask &task, const Group &group, int item, int failure) {
    if (!task.job.info) return;
    int *const info = group.find(task.job.info, FIRST_FACTOR, item);
    if (!task.job.offset || !*info) *info = failure ? task.job.offset + failure : 0;
}

template <int ORDER, class T>
INLINE void solve_column(int n, const T *factors, int row_pitch, const int *pivots, T *column) {
    if (pivots[n]) {
        for (int i = 0; i < n; i++) column[i] = not_a_number<T>();
        return;
    }
#pragma unroll 1
    for (int i = 0; i < n - 1; i++) {
        const T held = column[pivots[i]];
        column[pivots[i]] = column[i], column[i] = held;
    }
    const T *const end = factors + (n - 1) * (row_pitch + 1), one = make<T>(1);
    sweep<ORDER, 1>(n, [&](int i) { return factors + i * row_pitch; }, column, one, true, true);
    sweep<ORDER, -1>(n, [&](int i) { return end - i * row_pitch; }, column + n - 1, one, true, false);
}

// OP is CHOLESKY, or LU, which also serves SOLVE.
template <class T, int ORDER, int OP>
__global__ void __launch_bounds__(ITEM_THREADS) factor_items(const SystemsTask task) {
    constexpr int LANES = Held<T, ORDER>::LANES;
    const int n = task.job.a.rows;
    const bool solves = OP == LU && task.job.op == SOLVE;
    const Group group(task.groups, blockIdx.x);
    const Staged<T> a = {task.pieces[OUTPUT], group, OUTPUT};
    const Staged<T> b = {task.pieces[FIRST_INPUT], group, FIRST_INPUT};
    const Staged<int> pivots = {task.pieces[SECOND_INPUT], group, SECOND_INPUT};
    a.fetch({0, 0, n, n});
    if (solves) b.fetch({0, 0, task.cols, n});
    await_copies();
    if (solves) a.interpret({0, 0, n, n});
    __syncthreads();

    // A warp stays whole for its shuffles: spare lanes repeat its first item, and store nothing.
#pragma unroll 1
    for (int first = threadIdx.x / WARP * (WARP / LANES); first < group.items;
         first += blockDim.x / LANES) {
        const int own = first + threadIdx.x % WARP / LANES, item = own < group.items ? own : first;
        Held<T, ORDER> held(n, a.item(item), a.piece.row_pitch);
        const bool reports = item == own && held.lane == 0;
        int failure;
        if constexpr (OP == LU) failure = held.eliminate(pivots.item(item), reports);
        else failure = held.take_root();
        if (item != own) continue;
        if (OP == LU || !failure) held.put(a.item(item), a.piece.row_pitch);
        else
            for (int cell = held.lane; cell < n * a.piece.row_pitch; cell += LANES)
                a.item(item)[cell] = not_a_number<T>();
        if (reports) report(task, group, item, failure);
        if (reports && OP == LU) pivots.item(item)[n] = failure;
    }
    __syncthreads();

    if (!solves) {
        a.store({0, 0, n, n});
        if constexpr (OP == LU)
            pivots.walk({0, 0, 1, n}, false, [&](const int *near, int *far, Cell) {
                *far = *near + task.job.offset;
            });
        return;
    }
#pragma unroll 1
    for (Index done = 0; done < task.job.b.cols; done += task.cols) {
        const Window columns = {done, 0, int(min(Index(task.cols), task.job.b.cols - done)), n};
        if (done) __syncthreads(), b.fetch(columns), await_copies(), __syncthreads();
#pragma unroll 1
        for (int turn = threadIdx.x; turn < group.items * columns.rows; turn += blockDim.x) {
            const int item = quotient(turn, columns.rows);
            T *const column = b.item(item) + (turn - item * columns.rows) * b.piece.row_pitch;
            solve_column<ORDER>(n, a.item(item), a.piece.row_pitch, pivots.item(item), column);
        }
        __syncthreads();
        b.store(columns);
    }
}

// LU of a tall panel by one block, in shared memory if its piece has a pitch there.
template <class T>
__global__ void __launch_bounds__(MAX_PANEL_THREADS) factor_panels(const SystemsTask task) {
    __shared__ Bits<Real<T>> ranks[WARP];
    __shared__ int tags[WARP];
    const Group group(task.groups, blockIdx.x);
    const Staged<T> staged = {task.pieces[OUTPUT], group, OUTPUT};
    const View pivots = group.spot.view(task.job.pivots, SECOND_INPUT);
    View a = group.spot.view(task.job.a, OUTPUT);
    const int rows = a.rows, cols = a.cols, lane = threadIdx.x % WARP;
    int failure = 0;
    if (staged.piece.item_pitch) {
        staged.fetch({0, 0, rows, cols}), await_copies(), __syncthreads();
        a.data = shared_room, a.row_step = staged.piece.row_pitch, a.col_step = 1;
    }
    for (int k = 0; k < cols; k++) {
        Pivot<T> best;
        for (int i = threadIdx.x; i < rows; i += blockDim.x)
            if (i >= k) best.consider(*at<T>(a, i, k), i);
        Pivot<T> agreed = best;
        agreed.template agree<WARP>();
        if (lane == 0) tags[threadIdx.x / WARP] = agreed.tag, ranks[threadIdx.x / WARP] = -1;
        __syncwarp();
        if (best.rank >= 0 && best.tag == agreed.tag) ranks[threadIdx.x / WARP] = best.rank;
        __syncthreads();
        if (threadIdx.x < WARP) {
            best = lane < blockDim.x / WARP ? Pivot<T>{ranks[lane], tags[lane]} : Pivot<T>{};
            best.template agree<WARP>();
            if (lane == 0) *at<int>(pivots, k) = best.tag + task.job.offset;
            if (lane < cols) {
                const T held = *at<T>(a, best.tag, lane);
                *at<T>(a, best.tag, lane) = *at<T>(a, k, lane), *at<T>(a, k, lane) = held;
            }
        }
        __syncthreads();
        const T pivot = *at<T>(a, k, k);
        if (equals(pivot, 0) && !failure) failure = k + 1;
        const Inverse<T> inverse(equals(pivot, 0) ? make<T>(1) : pivot);
        for (int i = threadIdx.x; i < rows; i += blockDim.x) {
            if (i <= k) continue;
            T *__restrict__ const own = at<T>(a, i);
            const T *__restrict__ const above = at<T>(a, k);
            const T ratio = own[k * a.col_step] = inverse.times(own[k * a.col_step]);
#pragma unroll 4
            for (Index j = k + 1, place = j * a.col_step; j < cols; j++, place += a.col_step)
                own[place] = mul_add(Real<T>(-1) * ratio, above[place], own[place]);
        }
    }
    __syncthreads();
    if (staged.piece.item_pitch) staged.store({0, 0, rows, cols});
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
