// A triangular solve in one launch. A block multiplies its strip of rows by the unknowns as they
// appear, and then substitutes. It waits only for strips drawn before its own, whose blocks are
// running, so the kernel ends however few blocks the GPU has room for.
#include "division.cuh"
#include "walk.cuh"
#include "solve.h"

constexpr int HALVES = STRIP / WARP, COLS = STRIP / STRIP_SHARES;

template <class T, int VECTORS> struct Room {
    static constexpr int PACKED = VECTORS < WIDEST<T> ? VECTORS : WIDEST<T>;
    Pack<T, PACKED> known[2][VECTORS / PACKED][STRIP];
    T triangle[STRIP][STRIP + 1]; // by columns, with zeros on and above the diagonal
    T inverses[STRIP];            // of the diagonal, or NaN where that is out of range
    T sums[VECTORS][STRIP_SHARES][STRIP + WIDEST<T>];
};

template <class T> INLINE const T *element(const Lower &a, Index i, Index j) {
    return at<T>(a.cells, i, j) + a.row_bend * (i * (i - 1) >> 1) + a.col_bend * (j * (j - 1) >> 1);
}

// A number is its own signal, so no fence is needed: a part with every bit set has not arrived.
template <class T> INLINE bool is_missing(T a) {
    return to_bits(real_part(a)) == -1 || to_bits(imag_part(a)) == -1;
}

template <class T> INLINE T collect(const T *box) {
    const volatile Real<T> *const parts = reinterpret_cast<const volatile Real<T> *>(box);
    return make<T>(parts[0], is_complex<T> ? parts[1] : 0);
}

template <class T> INLINE void post(T *box, T a) {
    using R = Real<T>;
    volatile R *const parts = reinterpret_cast<volatile R *>(box);
    const auto present = [](R part) { return to_bits(part) == -1 ? from_bits<R>(-2) : part; };
    parts[0] = present(real_part(a));
    if (is_complex<T>) parts[1] = present(imag_part(a));
}

template <class T> INLINE T inverse_in_range(T diagonal) {
    using R = Real<T>;
    const T inverse = divided(make<T>(1), diagonal);
    const bool is_normal = size_of(inverse) >= (sizeof(R) == 4 ? 0x1p-125 : 0x1p-1021);
    return is_normal && is_finite(inverse) ? inverse : make<T>(from_bits<R>(-2));
}

// By one warp, which has a row of each half in each lane. Every lane finds several unknowns for
// itself, as an exchange takes longer. Only finite results are right.
template <class T, class R> INLINE bool substitute_quickly(const R &room, T (&rest)[HALVES]) {
    constexpr int GROUP = sizeof(T) == 16 ? 2 : 4;
    const int lane = threadIdx.x % WARP;
    bool all_finite = true;
#pragma unroll
    for (int half = 0; half < HALVES; half++) {
#pragma unroll 2
        for (int first = 0; first < WARP; first += GROUP) {
            const int j = half * WARP + first;
            T x[GROUP];
#pragma unroll
            for (int k = 0; k < GROUP; k++) x[k] = from_lane(rest[half], first + k);
#pragma unroll
            for (int k = 0; k < GROUP; k++) {
                const T *const column = room.triangle[j + k];
                const T found = negated(mul_add(x[k], room.inverses[j + k], T{}));
#pragma unroll
                for (int m = k + 1; m < GROUP; m++) x[m] = mul_add(column[j + m], found, x[m]);
#pragma unroll
                for (int h = half; h < HALVES; h++)
                    rest[h] = mul_add(column[h * WARP + lane], found, rest[h]);
            }
        }
        rest[half] = mul_add(rest[half], room.inverses[half * WARP + lane], T{});
        all_finite &= is_finite(rest[half]);
    }
    return __all_sync(ALL_LANES, all_finite);
}

// The same steps, but no zero outside the matrix is multiplied, and extreme diagonals divide.
template <class T, class R>
INLINE void substitute_safely(const R &room, const Lower &a, Index top, T (&rest)[HALVES]) {
    const int lane = threadIdx.x % WARP, rows = min(clipped(a.cells.rows - top), int(STRIP));
#pragma unroll 1
    for (int j = 0; j < rows; j++) {
        T x = from_lane(j < WARP ? rest[0] : rest[1], j % WARP);
        if (!is_finite(room.inverses[j])) x = divided(x, *element<T>(a, top + j, top + j));
        else if (!a.unit_diagonal) x = mul_add(x, room.inverses[j], T{});
#pragma unroll
        for (int h = 0; h < HALVES; h++) {
            const int i = h * WARP + lane;
            if (i == j) rest[h] = x;
            else if (i > j && i - j <= a.reach)
                rest[h] = mul_add(room.triangle[j][i], negated(x), rest[h]);
        }
    }
}

// A conjugated matrix is left as it is: b and x are conjugated instead.
template <class T, int VECTORS>
INLINE void solve_strip(const StripSolve &task, Room<T, VECTORS> &room, Index top, Index first) {
    constexpr int AHEAD = sizeof(T) == 4 ? 4 : 2, PACKED = Room<T, VECTORS>::PACKED;
    const Lower &a = task.a;
    const Index n = a.cells.rows;
    const int thread = threadIdx.x, lane = thread % WARP, warp = thread / WARP;
    const int row = task.by_rows ? thread / STRIP_SHARES : thread % STRIP;
    const int share = task.by_rows ? thread % STRIP_SHARES : thread / STRIP;
    const int vectors = min(clipped(task.x.cols - first), VECTORS);
    const Index i = top + row;
    const bool conj = a.cells.conj, collects = thread < vectors * STRIP;
    // Of a tile that starts at column `left`, this thread's cells from this column on exist.
    const auto first_held = [&](Index left) {
        return i < n ? -clipped(a.reach + left + share - i) : int(STRIP);
    };

    // Tiles wait in registers, with their unknowns if those had arrived.
    const Index start = max(top - a.reach, Index(0)) / STRIP * STRIP;
    const T *cell = element<T>(a, i, start + share);
    Index step = element<T>(a, i, start + share + STRIP_SHARES) - cell;
    const T *const boxes = reinterpret_cast<const T *>(task.mailbox) + (first + thread / STRIP) * n;
    const auto unknown = [&](Index left) {
        const Index j = left + thread % STRIP;
        if (task.mailbox) return collect(boxes + j);
        return conj_if(conj, *at<T>(task.x, j, first + thread / STRIP));
    };
    T cells[AHEAD][COLS], unknowns[AHEAD], sums[VECTORS] = {};
    const auto fetch = [&](int place, Index left) {
        if (left >= top) return;
        const int held = first_held(left);
#pragma unroll
        for (int c = 0; c < COLS; c++) {
            if (c * STRIP_SHARES >= held) cells[place][c] = *cell;
            cell += step, step += STRIP_SHARES * STRIP_SHARES * a.col_bend;
        }
        if (collects) unknowns[place] = unknown(left);
    };

#pragma unroll 1
    for (int j = share; j < STRIP; j += STRIP_SHARES)
        if (j < row && j - share >= first_held(top))
            start_copy(&room.triangle[j][row], element<T>(a, i, top + j));
        else room.triangle[j][row] = {};
    T rest[HALVES] = {}, diagonal = make<T>(1);
#pragma unroll
    for (int h = 0; h < HALVES; h++)
        if (warp < vectors && top + h * WARP + lane < n)
            rest[h] = read<T>(task.b, top + h * WARP + lane, first + warp);
    const int own = thread - (STRIP_THREADS - STRIP);
    if (own >= 0 && top + own < n && !a.unit_diagonal)
        diagonal = *element<T>(a, top + own, top + own);
#pragma unroll
    for (int place = 0; place < AHEAD; place++) fetch(place, start + place * STRIP);
    if (own >= 0) room.inverses[own] = inverse_in_range(diagonal);
    const T alpha = value_of<T>(task.alpha);
#pragma unroll
    for (int h = 0; h < HALVES; h++) rest[h] = conj_if(conj, scaled(alpha, rest[h]));
    await_copies();

#pragma unroll 1
    for (Index left = start; left < top;)
#pragma unroll
        for (int place = 0; place < AHEAD; place++, left += STRIP) {
            if (left >= top) break;
            auto &known = room.known[place % 2];
            if (collects) {
                T x = unknowns[place];
                for (int tries = 0; task.mailbox && is_missing(x); tries++) {
#if __CUDA_ARCH__ >= 700
                    // Blocks whose turn is far off would crowd out the next one.
                    if (tries && top - left > 2 * STRIP) __nanosleep(200);
#endif
                    x = unknown(left);
                }
                known[thread / STRIP / PACKED][thread % STRIP].item[thread / STRIP % PACKED] = x;
            }
            __syncthreads();
            const int held = first_held(left);
#pragma unroll
            for (int c = 0; c < COLS; c++)
#pragma unroll
                for (int v = 0; v < VECTORS; v += PACKED) {
                    const auto x = known[v / PACKED][share + c * STRIP_SHARES];
#pragma unroll
                    for (int k = 0; k < PACKED; k++)
                        if (c * STRIP_SHARES >= held)
                            sums[v + k] = mul_add(cells[place][c], x.item[k], sums[v + k]);
                }
            fetch(place, left + AHEAD * STRIP);
        }

#pragma unroll
    for (int v = 0; v < VECTORS; v++) room.sums[v][share][row] = sums[v];
    __syncthreads();
    if (warp >= vectors) return;
    T x[HALVES];
#pragma unroll
    for (int h = 0; h < HALVES; h++) {
        const auto pair = [&](int s) {
            return room.sums[warp][s][h * WARP + lane] + room.sums[warp][s + 1][h * WARP + lane];
        };
        x[h] = rest[h] = rest[h] - ((pair(0) + pair(2)) + (pair(4) + pair(6)));
    }
    if (!substitute_quickly(room, x)) {
        substitute_safely(room, a, top, rest);
        x[0] = rest[0], x[1] = rest[1];
    }
    T *const posted = reinterpret_cast<T *>(task.mailbox) + (first + warp) * n + top + lane;
#pragma unroll
    for (int h = 0; h < HALVES; h++)
        if (task.mailbox && top + STRIP < n) post(posted + h * WARP, x[h]);
#pragma unroll
    for (int h = 0; h < HALVES; h++)
        if (top + h * WARP + lane < n)
            *at<T>(task.x, top + h * WARP + lane, first + warp) =
                equals(alpha, 0) ? T{} : conj_if(conj, x[h]);
}

template <class T, int VECTORS>
__global__ void __launch_bounds__(STRIP_THREADS, 1) solve_strips(const StripSolve task) {
    static_assert(sizeof(Room<T, VECTORS>) <= STRIP_ROOM(VECTORS) * sizeof(T));
    __shared__ unsigned long long ticket;
    if (task.is_needed && !*task.is_needed) return;
    for (Index turn = 0;; turn++) {
        Index strip = turn, group = blockIdx.x;
        if (task.tickets && threadIdx.x == 0) ticket = atomicAdd(task.tickets, 1) + 1;
        __syncthreads();
        if (task.tickets) strip = ticket / task.groups, group = ticket % task.groups;
        if (strip * STRIP >= task.a.cells.rows) return;
        solve_strip(task, *reinterpret_cast<Room<T, VECTORS> *>(shared_room), strip * STRIP,
                    group * VECTORS);
    }
}
