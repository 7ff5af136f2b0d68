// A triangular solve in one launch. A block multiplies its strip of rows by the unknowns as they
// appear, and then substitutes. It waits only for strips drawn before its own, whose blocks are
// running, so the kernel ends however few blocks the GPU has room for.
#include "division.cuh"
#include "walk.cuh"
#include "solve.h"

constexpr int COLS = STRIP / STRIP_SHARES;

template <class T, int VECTORS> struct Room {
    static constexpr int PACKED = VECTORS < WIDEST<T> ? VECTORS : WIDEST<T>;
    Pack<T, PACKED> known[2][VECTORS / PACKED][STRIP];
    // Minus each column of the strip's own triangle over its diagonal element, in pairs of rows.
    // It has zeros in the diagonal's blocks of 2 x 2, whose one element is `beside`, and above.
    Pack<T, 2> triangle[STRIP + 2][WARP]; // the last two are loaded, but not used
    T inverses[STRIP], beside[WARP];
    T sums[VECTORS][STRIP_SHARES][STRIP + 4];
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

template <class T> INLINE T present(T a) {
    const auto part = [](auto p) { return to_bits(p) == -1 ? from_bits<Real<T>>(-2) : p; };
    return make<T>(part(real_part(a)), part(imag_part(a)));
}

template <class T> INLINE void post(T *box, T a) {
    volatile Real<T> *const parts = reinterpret_cast<volatile Real<T> *>(box);
    parts[0] = real_part(a);
    if (is_complex<T>) parts[1] = imag_part(a);
}

// One warp has two rows in each lane. Each step waits for one exchange and two multiplications.
// Only finite results are right.
template <class T, class R> INLINE bool substitute_quickly(const R &room, T *exchange, T (&x)[2]) {
    const int lane = threadIdx.x % WARP;
    const T beside = room.beside[lane];
    const T inverses[] = {room.inverses[2 * lane], room.inverses[2 * lane + 1]};
    Pack<T, 2> first = room.triangle[0][lane], second = room.triangle[1][lane];
#pragma unroll 8
    for (int pair = 0; pair < WARP; pair++) {
        Pack<T, 2> found = {{x[0], mul_add(beside, x[0], x[1])}};
        if constexpr (sizeof(T) < 16)
            found = {{from_lane(found.item[0], pair), from_lane(found.item[1], pair)}};
        else { // shuffles move only four bytes each
            Pack<T, 2> &slot = reinterpret_cast<Pack<T, 2> *>(exchange)[pair];
            if (lane == pair) slot = found;
            __syncwarp();
            found = slot;
        }
        const T upper = found.item[0], lower = found.item[1];
        const Pack<T, 2> next_first = room.triangle[2 * pair + 2][lane];
        const Pack<T, 2> next_second = room.triangle[2 * pair + 3][lane];
#pragma unroll
        for (int r = 0; r < 2; r++) x[r] = mul_add(first.item[r], upper, x[r]);
#pragma unroll
        for (int r = 0; r < 2; r++) x[r] = mul_add(second.item[r], lower, x[r]);
        first = next_first, second = next_second;
    }
    x[1] = mul_add(beside, x[0], x[1]) * inverses[1], x[0] = x[0] * inverses[0];
    return __all_sync(ALL_LANES, is_finite(x[0]) && is_finite(x[1]));
}

// This one divides, and multiplies no zero outside the matrix.
template <class T> INLINE void substitute_safely(const Lower &a, Index top, T (&x)[2]) {
    const int lane = threadIdx.x % WARP, rows = min(clipped(a.cells.rows - top), int(STRIP));
#pragma unroll 1
    for (int j = 0; j < rows; j++) {
        T found = from_lane(j % 2 ? x[1] : x[0], j / 2);
        if (!a.unit_diagonal) found = divided(found, *element<T>(a, top + j, top + j));
#pragma unroll
        for (int r = 0; r < 2; r++) {
            const int i = 2 * lane + r;
            if (i == j) x[r] = found;
            else if (i > j && i < rows && i - j <= a.reach)
                x[r] = mul_add(*element<T>(a, top + i, top + j), negated(found), x[r]);
        }
    }
}

// A thread's cells of one tile after another: in one row, every STRIP_SHARES columns.
template <class T> struct Tiles {
    const T *cell;
    Index step, bend;
    int first; // of the columns in the band, counted from the thread's next

    INLINE Tiles(const Lower &a, Index i, Index j)
        : cell(element<T>(a, i, j)),
          step((STRIP_SHARES * (a.cells.col_step + j * a.col_bend) +
                STRIP_SHARES * (STRIP_SHARES - 1) / 2 * a.col_bend) * sizeof(T)),
          bend(STRIP_SHARES * STRIP_SHARES * a.col_bend * sizeof(T)),
          first(max(i - a.reach - j, Index(0))) {}

    template <bool IS_WHOLE> INLINE void load(T (&cells)[COLS], int end = STRIP) {
#pragma unroll
        for (int c = 0; c < COLS; c++, cell = moved(cell, step), step += IS_WHOLE ? 0 : bend) {
            const int j = c * STRIP_SHARES;
            cells[c] = IS_WHOLE || (j >= first && j < end) ? *cell : T{};
        }
        if (!IS_WHOLE) first = max(first - int(STRIP), 0);
    }
};

// A conjugated matrix is left as it is: b and x are conjugated instead.
template <class T, int VECTORS>
INLINE void solve_strip(const StripSolve &task, Room<T, VECTORS> &room, Index top, Index first) {
    constexpr int AHEAD = sizeof(T) == 4 ? 4 : 2, PACKED = Room<T, VECTORS>::PACKED;
    const Lower &a = task.a;
    const Index n = a.cells.rows, start = max(top - a.reach, Index(0)) / STRIP * STRIP;
    const int thread = threadIdx.x, lane = thread % WARP, warp = from_lane(thread / WARP, 0);
    const int row = task.by_rows ? thread / STRIP_SHARES : thread % STRIP;
    const int share = task.by_rows ? thread % STRIP_SHARES : thread / STRIP;
    const int vectors = min(clipped(task.x.cols - first), VECTORS);
    const int rows = min(clipped(n - top), int(STRIP)), tiles = (top - start) / STRIP;
    const bool conj = a.cells.conj, collects = warp < vectors * (STRIP / WARP);
    const Index i = top + min(row, rows - 1);

    T cells[AHEAD][COLS], rest[2] = {}, diagonal = make<T>(1);
    Tiles<T>(a, i, top + share).template load<false>(cells[0], row < rows ? row - share : 0);
    if (thread < rows && !a.unit_diagonal) diagonal = *element<T>(a, top + thread, top + thread);
#pragma unroll
    for (int r = 0; r < 2; r++)
        if (warp < vectors && 2 * lane + r < rows)
            rest[r] = read<T>(task.b, top + 2 * lane + r, first + warp);
    const T alpha = value_of<T>(task.alpha), inverse = divided(make<T>(1), diagonal);
    if (thread < STRIP) room.inverses[thread] = inverse;
    __syncthreads();
    bool in_range = is_normal(inverse);
#pragma unroll
    for (int c = 0; c < COLS; c++) {
        const int j = share + c * STRIP_SHARES;
        const T ratio = negated(cells[0][c] * room.inverses[j]);
        const bool is_beside = row == j + 1 && row % 2;
        in_range &= equals(cells[0][c], 0) || is_normal(ratio);
        room.triangle[j][row / 2].item[row % 2] = is_beside ? T{} : ratio;
        if (is_beside) room.beside[row / 2] = ratio;
    }
#pragma unroll
    for (int r = 0; r < 2; r++) rest[r] = conj_if(conj, scaled(alpha, rest[r]));
    in_range = __syncthreads_and(in_range);

    // Tiles wait in registers, with their unknowns if those had arrived.
    Tiles<T> source(a, i, start + share);
    T *const mailbox = reinterpret_cast<T *>(task.mailbox) + first * n;
    T *const posted = mailbox + warp * n + top + 2 * lane;
    const T *box = task.mailbox ? mailbox + thread / STRIP * n + start + thread % STRIP
                                : at<T>(task.x, start + thread % STRIP, first + thread / STRIP);
    const Index box_step = task.mailbox ? STRIP : STRIP * task.x.row_step;
    const bool is_whole = !a.col_bend && a.reach >= n - 1, posts = task.mailbox && top + STRIP < n;
    T unknowns[AHEAD], sums[VECTORS] = {};
    const auto fetch = [&](int place, int ahead) {
        if (is_whole) source.template load<true>(cells[place]);
        else source.template load<false>(cells[place]);
        if (collects) unknowns[place] = collect(box + ahead * box_step);
    };
#pragma unroll
    for (int place = 0; place < AHEAD; place++)
        if (place < tiles) fetch(place, place);

#pragma unroll 1
    for (int left = tiles; left > 0;)
#pragma unroll
        for (int place = 0; place < AHEAD; place++, left--, box += box_step) {
            if (left == 0) break;
            auto &known = room.known[place % 2];
            if (collects) {
                T x = unknowns[place];
                if (!task.mailbox) x = conj_if(conj, x);
                else
                    for (bool is_first = true; is_missing(x); is_first = false) {
#if __CUDA_ARCH__ >= 700
                        // Blocks whose turn is far off would crowd out the next one.
                        if (!is_first && left > 2) __nanosleep(200);
#endif
                        x = collect(box);
                    }
                known[thread / STRIP / PACKED][thread % STRIP].item[thread / STRIP % PACKED] = x;
            }
            __syncthreads();
#pragma unroll
            for (int c = 0; c < COLS; c++)
#pragma unroll
                for (int v = 0; v < VECTORS; v += PACKED) {
                    const auto x = known[v / PACKED][share + c * STRIP_SHARES];
#pragma unroll
                    for (int k = 0; k < PACKED; k++)
                        sums[v + k] = mul_add(cells[place][c], x.item[k], sums[v + k]);
                }
            if (left > AHEAD) fetch(place, AHEAD);
        }

#pragma unroll
    for (int v = 0; v < VECTORS; v++) room.sums[v][share][row] = sums[v];
    __syncthreads();
    if (warp >= vectors) return;
    T x[2];
#pragma unroll
    for (int r = 0; r < 2; r++) {
        const auto sum = [&](int s) {
            return reinterpret_cast<const Pack<T, 2> *>(room.sums[warp][s])[lane].item[r];
        };
        x[r] = rest[r] = rest[r] - (((sum(0) + sum(1)) + (sum(2) + sum(3))) +
                                    ((sum(4) + sum(5)) + (sum(6) + sum(7))));
    }
    if (!in_range || !substitute_quickly(room, room.sums[warp][0], x)) {
        substitute_safely(a, top, rest);
        x[0] = present(rest[0]), x[1] = present(rest[1]);
    }
    if (posts) post(posted, x[0]), post(posted + 1, x[1]);
#pragma unroll
    for (int r = 0; r < 2; r++)
        if (2 * lane + r < rows)
            *at<T>(task.x, top + 2 * lane + r, first + warp) =
                equals(alpha, 0) ? T{} : conj_if(conj, x[r]);
}

template <class T> __global__ void empty_mailbox(const Emptying task) {
    if (task.is_done && *task.is_done) return;
    const int threads = gridDim.x * blockDim.x;
    for (Index k = blockIdx.x * blockDim.x + threadIdx.x; k < task.count; k += threads)
        task.words[k] = -1;
}

template <class T, bool SEVERAL>
__global__ void __launch_bounds__(STRIP_THREADS, 1) solve_strips(const StripSolve task) {
    constexpr int VECTORS = SEVERAL ? STRIP_VECTORS(sizeof(T)) : 1;
    static_assert(sizeof(Room<T, VECTORS>) <= STRIP_ROOM(VECTORS) * sizeof(T));
    __shared__ unsigned long long ticket;
    if (task.is_done && *task.is_done) return;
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
