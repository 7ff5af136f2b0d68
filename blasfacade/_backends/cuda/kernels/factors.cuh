// Factorisations of one small matrix by a team of threads. Each returns the first failing column,
// counted from 1, or 0.
#pragma once
#include "division.cuh"
#include "items.h"
#include "reduction_ops.cuh"

template <class T> INLINE T not_a_number() {
    const Real<T> part = from_bits<Real<T>>(ALL_BUT_SIGN<Real<T>>);
    return make<T>(part, part);
}

template <class T> INLINE void trade(T &a, T &b, bool wanted = true) {
    if constexpr (is_complex<T>) trade(a.re, b.re, wanted), trade(a.im, b.im, wanted);
    else {
        const T first = a, second = b;
        a = wanted ? second : first, b = wanted ? first : second;
    }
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

    INLINE void sync() const {
        if (!ORDER) __syncwarp();
    }
    template <class T> INLINE void agree(Pivot<T> &best) const {
#if __CUDA_ARCH__ >= 800
        if (size == WARP) {
            const int own_high = best.rank >> (8 * sizeof best.rank - 32);
            decltype(best.rank) top = __reduce_max_sync(ALL_LANES, own_high);
            if constexpr (sizeof top == 8)
                top = top * (1ll << 32) |
                      __reduce_max_sync(ALL_LANES, own_high == top ? unsigned(best.rank) : 0);
            best = {top, int(__reduce_min_sync(ALL_LANES, best.rank == top ? best.row : ~0u))};
            return sync();
        }
#endif
        for (int apart = size / 2; apart > 0; apart /= 2)
            best.merge({shuffle_xor(best.rank, apart), shuffle_xor(best.row, apart)});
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
        const Lanes<0> lanes = {WARP, own % WARP};
        lanes.agree(best);
        if (lanes.own == 0) of_warp[own / WARP] = best;
        __syncthreads();
        best = of_warp[lanes.own < size / WARP ? lanes.own : 0];
        lanes.agree(best);
    }
};

// LU of a panel in Crout's order: one sum, which only reads, finishes each element.
template <class T, class Team, class At, class Note>
INLINE int eliminate(const Team &team, At a, int rows, int n, Note note_pivot) {
    int failure = 0;
    for (int k = 0; k < n; k++) {
        const auto finish = [&](int i, int j) {
            T sum = a(i, j);
#pragma unroll 4
            for (int l = 0; l < k; l++) sum = mul_add(Real<T>(-1) * a(i, l), a(l, j), sum);
            return a(i, j) = sum;
        };
        Pivot<T> best = {-1, k};
        team.each(k, rows, [&](int i) { best.consider(finish(i, k), i); });
        team.agree(best);
        if (team.own == 0) note_pivot(k, best.row);
        team.each(0, n, [&](int j) { trade(a(k, j), a(best.row, j)); });
        team.sync();
        if (best.rank == 0 && !failure) failure = k + 1;
        const Inverse<T> inverse(best.rank == 0 ? make<T>(1) : a(k, k));
        team.each(k + 1, rows, [&](int i) { a(i, k) = inverse.times(a(i, k)); });
        team.each(k + 1, n, [&](int j) { finish(k, j); });
        team.sync();
    }
    return failure;
}

template <int END, class Visit> INLINE void unrolled(int first, Visit visit) {
#pragma unroll
    for (int i = 0; i < END; i++)
        if (i >= first) visit(i);
}

// LU in one thread's registers. It solves the `sides` that follow the matrix, or else stores it.
template <class T, int N, class Note>
INLINE int eliminate_alone(T *cells, int sides, Note note_pivot) {
    constexpr int PITCH = N | 1;
    T a[N][N];
    int pivots[N], failure = 0;
    unrolled<N * N>(0, [&](int c) { a[c / N][c % N] = cells[c / N * PITCH + c % N]; });
    unrolled<N>(0, [&](int k) {
        Pivot<T> best = {-1, k};
        unrolled<N>(k, [&](int i) { best.consider(a[i][k], i); });
        note_pivot(k, pivots[k] = best.row);
        unrolled<N>(k + 1, [&](int i) {
            unrolled<N>(0, [&](int j) { trade(a[k][j], a[i][j], i == best.row); });
        });
        if (best.rank == 0 && !failure) failure = k + 1;
        const Inverse<T> inverse(best.rank == 0 ? make<T>(1) : a[k][k]);
        unrolled<N>(k + 1, [&](int i) {
            const T factor = Real<T>(-1) * (a[i][k] = inverse.times(a[i][k]));
            unrolled<N>(k + 1, [&](int j) { a[i][j] = mul_add(factor, a[k][j], a[i][j]); });
        });
    });
    if (!sides) unrolled<N * N>(0, [&](int c) { cells[c / N * PITCH + c % N] = a[c / N][c % N]; });
#pragma unroll 1
    for (T *column = cells + N * PITCH; sides--; column += PITCH) {
        T x[N];
        const auto subtract = [&](int i, int k) {
            x[i] = mul_add(Real<T>(-1) * a[i][k], x[k], x[i]);
        };
        unrolled<N - 1>(0, [&](int k) { trade(column[k], column[pivots[k]]); });
        unrolled<N>(0, [&](int i) { x[i] = column[i]; });
        unrolled<N>(0, [&](int k) { unrolled<N>(k + 1, [&](int i) { subtract(i, k); }); });
        unrolled<N>(0, [&](int turn) {
            const int k = N - 1 - turn;
            x[k] = divided(x[k], a[k][k]);
            unrolled<N>(turn + 1, [&](int later) { subtract(N - 1 - later, k); });
            column[k] = failure ? not_a_number<T>() : x[k];
        });
    }
    return failure;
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

// LU with a row in the registers of each of WIDTH lanes, which beats shared memory from about order
// 9. Rows trade their numbers and stay where they are, and each step moves them one column to the
// left, so that every register has a fixed index.
template <class T, int WIDTH> struct RowInLane {
    const Lanes<0> &team;
    const int n;
    T *const row;  // in shared memory
    int number = team.own;

    INLINE T from_lane(T value, int lane) const {
        const auto fetch = [&](Real<T> part) { return __shfl_sync(ALL_LANES, part, lane, WIDTH); };
        return make<T>(fetch(real_part(value)), is_complex<T> ? fetch(imag_part(value)) : 0);
    }
    INLINE int lane_of(int wanted) const {
        const unsigned found = __ballot_sync(ALL_LANES, number == wanted);
        return __ffs(found >> (threadIdx.x % WARP - team.own)) - 1;
    }
    // In runs of four, which need no test between them.
    template <class Visit> INLINE void first_cells(int count, Visit visit) const {
#pragma unroll
        for (int j = 0; j < WIDTH; j += 4) {
            if (j >= count) break;
            visit(j), visit(j + 1), visit(j + 2), visit(j + 3);
        }
    }

    template <class Note> INLINE int eliminate(Note note_pivot) {
        T cells[WIDTH + 1] = {};
        int failure = 0;
        first_cells(n, [&](int j) { cells[j] = j < n ? row[j] : T{}; });
#pragma unroll 1
        for (int k = 0; k < n; k++) {
            Pivot<T> best = {-1, k};
            if (number >= k && number < n) best.consider(cells[0], number * WIDTH + team.own);
            team.agree(best);
            const int chosen = unsigned(best.row) / WIDTH, lane = best.row;
            if (team.own == 0) note_pivot(k, chosen);
            number = number == chosen ? k : number == k ? chosen : number;
            if (best.rank == 0 && !failure) failure = k + 1;
            const T pivot = from_lane(cells[0], lane);
            const T ratio = Inverse<T>(best.rank == 0 ? make<T>(1) : pivot).times(cells[0]);
            if (number < n) row[k] = number > k ? ratio : cells[0];
            const T factor = number > k ? Real<T>(-1) * ratio : T{};
            first_cells(n - 1 - k, [&](int j) {
                cells[j] = mul_add(factor, from_lane(cells[j + 1], lane), cells[j + 1]);
            });
        }
        return failure;
    }

    INLINE void move_to(T *place) const {
        T cells[WIDTH];
        first_cells(n, [&](int j) { cells[j] = j < n ? row[j] : T{}; });
        team.sync();
        first_cells(n, [&](int j) {
            if (j < n && number < n) place[j] = cells[j];
        });
    }

    INLINE void solve(T *column, bool is_singular) const {
        const Inverse<T> inverse(row[min(number, n - 1)]);
        T value = column[min(team.own, n - 1)];
        for (int k = 0; k < n - 1; k++) {
            const T known = from_lane(value, lane_of(k));
            if (number > k) value = mul_add(Real<T>(-1) * row[k], known, value);
        }
        for (int k = n - 1; k > 0; k--) {
            const T known = from_lane(inverse.times(value), lane_of(k));
            if (number < k) value = mul_add(Real<T>(-1) * row[k], known, value);
        }
        team.sync();
        if (number < n) column[number] = is_singular ? not_a_number<T>() : inverse.times(value);
    }
};
