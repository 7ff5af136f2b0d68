// Matrix products with a short side, which memory bounds. Every operand passes through shared
// memory, so that any layout is read and written in the order in which it lies.
#include "walk.cuh"
#include "skinny.h"

// Line r of tile i. Tiles take their lines in rotation, so that neighbours use different banks.
template <class T, int TILE> INLINE int line_of(int i, int r) {
    return TILE * i + (TILE % 2 ? r : unsigned(r + TILE * i * int(sizeof(T)) / 128) % TILE);
}

// Leaves the total of a tile's `ways` threads, which are `gap` apart, in the first.
template <class T, int TILE>
INLINE void add_ways(T (&sums)[TILE][TILE], T *room, int way, int ways, int gap) {
    T *const own = room + threadIdx.x;
    __syncthreads();
#pragma unroll 1
    for (int left = ways, half; left > 1; left = half) {
        half = (left + 1) / 2;
#pragma unroll
        for (int e = 0; e < TILE * TILE; e++)
            if (way >= half && way < left) own[e * SKINNY_THREADS] = sums[e / TILE][e % TILE];
        __syncthreads();
        if (way + half >= left) continue;
#pragma unroll
        for (int e = 0; e < TILE * TILE; e++) {
            T &sum = sums[e / TILE][e % TILE];
            sum = sum + own[e * SKINNY_THREADS + half * gap];
        }
    }
}

// Adds one term to the block's `part` of the output. Tiles outnumber the threads only if one step
// takes all the columns of the factors.
template <class T, int TILE>
INLINE void add_term(const SkinnyProduct &task, int second, Window part, T alpha, T beta, T *out) {
    const Walk &x = task.factors[second], &y = task.factors[!second];
    const bool conj_x = x.cells.conj, conj_y = y.cells.conj != task.blend.adjoint;
    T *const stages = out + task.rows * task.out_pitch;
    const Index leap = Index(gridDim.y) * task.depth, origin = Index(blockIdx.y) * task.depth;
#pragma unroll 1
    for (int turn = 0; turn < task.tiles.value; turn += SKINNY_THREADS) {
        const int slot = turn + threadIdx.x, way = quotient(slot, task.tiles);
        const int place = slot - way * task.tiles.value;
        int j = quotient(place, task.tiles_down), i = place - j * task.tiles_down.value;
        if (task.tiled_triangle) find_in_triangle(task.tiled_triangle, place, i, j);
        int lefts[TILE], rights[TILE];
#pragma unroll
        for (int r = 0; r < TILE; r++) {
            lefts[r] = min(line_of<T, TILE>(i, r), part.rows - 1) * task.pitch;
            rights[r] = min(line_of<T, TILE>(j, r), part.cols - 1) * task.pitch + task.second_start;
        }

        T sums[TILE][TILE] = {};
        int stage = turn ? 0 : 1; // the loop starts early, to fill the other stages
#pragma unroll 1
        for (Index start = origin - (turn ? 0 : SKINNY_STAGES - 1) * leap; start < task.k;
             start += leap, stage = stage == SKINNY_STAGES - 1 ? 0 : stage + 1) {
            if (turn == 0) {
                if (start >= 0) await_rounds<SKINNY_STAGES - 2>(), __syncthreads();
                const Index ahead = start + (SKINNY_STAGES - 1) * leap;
                const int depth = min(task.k - ahead, Index(task.depth));
                T *const room = stages + ((stage ? stage : SKINNY_STAGES) - 1) * task.stage_size;
                if (ahead < task.k) {
                    fetch_window(x, room, {part.top, ahead, part.rows, depth});
                    if (task.second_start)
                        fetch_window(y, room + task.second_start,
                                     {part.left, ahead, part.cols, depth});
                }
                end_round();
            }
            if (start < 0 || way >= task.ways) continue;
            const T *cells = stages + stage * task.stage_size + way * task.run;
            const auto add_column = [&](int k) {
                T right[TILE];
#pragma unroll
                for (int c = 0; c < TILE; c++)
                    right[c] = conj_if(conj_x != conj_y, cells[rights[c] + k]);
#pragma unroll
                for (int r = 0; r < TILE; r++)
#pragma unroll
                    for (int c = 0; c < TILE; c++)
                        sums[r][c] = mul_add(cells[lefts[r] + k], right[c], sums[r][c]);
            };
            constexpr int UNROLL = sizeof(T) * TILE > 32 ? 1 : sizeof(T) * TILE > 16 ? 2 : 4;
            int left = min(clipped(task.k - start) - way * task.run, task.run);
#pragma unroll 1
            for (; left >= UNROLL; left -= UNROLL, cells += UNROLL)
#pragma unroll
                for (int k = 0; k < UNROLL; k++) add_column(k);
#pragma unroll
            for (int k = 0; k < UNROLL - 1; k++)
                if (k < left) add_column(k);
        }

        if (task.ways > 1) add_ways(sums, stages, way, task.ways, task.tiles.value);
        if (way > 0) continue;
        const auto deliver = [&](auto blend) {
#pragma unroll
            for (int r = 0; r < TILE; r++)
#pragma unroll
                for (int c = 0; c < TILE; c++) {
                    const int row = line_of<T, TILE>(i, r), col = line_of<T, TILE>(j, c);
                    if (row < part.rows && col < part.cols)
                        blend(out[row * task.out_pitch + col], conj_if(conj_x, sums[r][c]));
                }
        };
        if (equals(beta, 0) && equals(alpha, 1)) deliver([](T &cell, T sum) { cell = sum; });
        else deliver([&](T &cell, T sum) { cell = combined(alpha, sum, beta, cell); });
    }
    __syncthreads();
}

template <class T, int TILE>
__global__ void __launch_bounds__(SKINNY_THREADS, SKINNY_BLOCKS)
skinny_product(const SkinnyProduct task) {
    const Blend &blend = task.blend;
    const unsigned across = blockIdx.x / task.blocks_down;
    const Index top = Index(blockIdx.x - across * task.blocks_down) * task.rows;
    const Index left = Index(across) * task.cols;
    const Window part = {top, left, min(clipped(task.m - top), task.rows),
                         min(clipped(task.n - left), task.cols)};
    const bool misses_top = is_outside(blend.triangle, top, left + part.cols - 1);
    if (misses_top && is_outside(blend.triangle, top + part.rows - 1, left)) return;

    T *const out = reinterpret_cast<T *>(shared_room);
    const T alpha = value_of<T>(blend.alpha), beta = value_of<T>(blend.beta);
    const int outside = blend.triangle == UPPER ? 1 : blend.triangle == LOWER ? -1 : 0;
    if (!equals(beta, 0))
        for_cells(task.out, out, part, [&](T *near, const T *far, int below) {
            if (below * outside <= 0) start_copy(near, far);
        });
#pragma unroll 1
    for (int second = 0; second < blend.terms; second++)
        add_term<T, TILE>(task, second, part, conj_if(second && blend.adjoint, alpha),
                          second ? make<T>(1) : beta, out);
    const Index split = blockIdx.y * task.split_step;
    if (!outside && !split)
        for_cells(task.out, out, part, [](const T *near, T *far, int) { *far = *near; });
    else
        for_cells(task.out, out, part, [&](const T *near, T *far, int below) {
            const bool is_real = blend.adjoint && outside && below == 0;
            if (below * outside <= 0) far[split] = is_real ? make<T>(real_part(*near)) : *near;
        });
}

template <class T>
__global__ void __launch_bounds__(SKINNY_THREADS) skinny_sums(const SkinnySums task) {
    constexpr int BATCH = 8;
    const Blend &blend = task.blend;
    const int lane = threadIdx.x % WARP, outputs = 1 << task.output_bits;
    const int shares = WARP >> task.output_bits, share = lane >> task.output_bits;
    const unsigned m = task.out.rows, count = m * task.out.cols;
    const unsigned warp = (blockIdx.x * SKINNY_THREADS + threadIdx.x) / WARP;
    const unsigned place = warp * outputs + (lane & (outputs - 1)), i = place % m, j = place / m;
    const bool exists = place < count && !is_outside(blend.triangle, i, j);
    const auto total = [&](unsigned place) {
        const T *const partial = reinterpret_cast<const T *>(task.partial) + place;
        T sum = {};
#pragma unroll 1
        for (int split = share; exists && split < task.splits; split += BATCH * shares) {
            T terms[BATCH] = {};
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                if (split + k * shares < task.splits)
                    terms[k] = partial[Index(split + k * shares) * count];
#pragma unroll
            for (int k = 0; k < BATCH; k++) sum = sum + terms[k];
        }
        for (int lanes = outputs; lanes < WARP; lanes *= 2) sum = sum + shuffle_xor(sum, lanes);
        return sum;
    };
    const T alpha = value_of<T>(blend.alpha), beta = value_of<T>(blend.beta);
    T *const cell = at<T>(task.out, i, j);
    const T old = exists && share == 0 && !equals(beta, 0) ? *cell : T{};
    T value = combined(alpha, total(place), beta, old);
    if (blend.terms == 2)
        value = value + conj_if(blend.adjoint, combined(alpha, total(j + i * m), T{}, T{}));
    if (exists && share == 0) *cell = blend.adjoint && i == j ? make<T>(real_part(value)) : value;
}
