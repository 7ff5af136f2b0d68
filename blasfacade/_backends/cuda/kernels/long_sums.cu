// Matrix products with few columns and long sums. Both factors pass through shared memory, so that
// any layout is read in the order in which it lies.
#include "skinny.h"
#include "walk.cuh"

// Line r of tile i. Tiles take their lines in rotation, so that neighbours use different banks.
template <class T, int TILE> INLINE int line_of(int i, int r) {
    return TILE * i + (TILE % 2 ? r : unsigned(r + TILE * i * int(sizeof(T)) / 128) % TILE);
}

template <class T> INLINE void deliver(const Skinny &job, Index i, Index j, T sum, T mirrored) {
    const Output<T> output(job.out, i, true, job.alpha, job.beta, j);
    T value = combined(output.alpha, sum, output.beta, output.old);
    if (job.terms == 2)
        value = value + conj_if(job.hermitian, combined(output.alpha, mirrored, T{}, T{}));
    *output.cell = job.hermitian && i == j ? make<T>(real_part(value)) : value;
}

template <class T, int TILE>
__global__ void __launch_bounds__(LONG_THREADS, LONG_BLOCKS) long_sums(const LongSums task) {
    constexpr int UNROLL = sizeof(T) * TILE > 32 ? 2 : 4;
    const Skinny &job = task.job;
    T *const room = reinterpret_cast<T *>(shared_room);
    const Index top = Index(blockIdx.x) * task.rows, origin = Index(blockIdx.y) * task.depth;
    const Index leap = Index(task.splits) * task.depth;
    const int rows = min(clipped(job.out.rows - top), task.rows), cols = job.out.cols;
    Walker<T> x(task.x, room, top, origin), y(task.y, room + task.y_start, 0, origin);
    const Index x_leap = leap * job.x.col_step * sizeof(T);
    const Index y_leap = leap * job.y.col_step * sizeof(T);
    const auto fetch = [&](Index remaining, int stage) {
        const int depth = min(remaining, Index(task.depth));
        x.fetch(rows, depth, stage * sizeof(T));
        if (task.y_start) y.fetch(cols, depth, stage * sizeof(T));
        x.far += x_leap, y.far += y_leap;
    };
    fetch(job.x.cols - origin, 0);

    const auto find_tile = [&](int place, int &i, int &j) {
        j = quotient(place, task.tiles_down), i = place - j * task.tiles_down.value;
        if (task.triangle) find_in_triangle(task.triangle, place, i, j);
    };
    const int tiles = task.tiles.value, way = quotient(threadIdx.x, task.tiles);
    const int skipped = way < task.ways ? way * task.run : 1 << 30;
    const bool conj = (job.x.conj != job.y.conj) != job.hermitian;
    int i, j, lefts[TILE], rights[TILE];
    find_tile(threadIdx.x - way * tiles, i, j);
#pragma unroll
    for (int r = 0; r < TILE; r++) {
        lefts[r] = min(line_of<T, TILE>(i, r), rows - 1) * task.pitch + way * task.run;
        rights[r] = min(line_of<T, TILE>(j, r), cols - 1) * task.pitch + way * task.run;
        rights[r] += task.y_start;
    }

    T sums[TILE][TILE] = {};
    int stage = 0;
#pragma unroll 1
    for (Index remaining = job.x.cols - origin; remaining > 0; remaining -= leap) {
        const T *cells = room + stage;
        stage = task.stage_size - stage;
        await_copies();
        __syncthreads();
        if (remaining > leap) fetch(remaining - leap, stage);
        const auto add_term = [&](int k) {
            T right[TILE];
#pragma unroll
            for (int c = 0; c < TILE; c++) right[c] = conj_if(conj, cells[rights[c] + k]);
#pragma unroll
            for (int r = 0; r < TILE; r++)
#pragma unroll
                for (int c = 0; c < TILE; c++)
                    sums[r][c] = mul_add(cells[lefts[r] + k], right[c], sums[r][c]);
        };
        int left = min(clipped(remaining) - skipped, task.run);
#pragma unroll 1
        for (; left >= UNROLL; left -= UNROLL, cells += UNROLL)
#pragma unroll
            for (int k = 0; k < UNROLL; k++) add_term(k);
        if (UNROLL > 2 && left >= 2) add_term(0), add_term(1), left -= 2, cells += 2;
        if (left > 0) add_term(0);
    }

    // The ways are added up by halves until few are left, and then by a thread for each output.
    T *const own = room + threadIdx.x;
    int ways = task.ways;
    __syncthreads();
#pragma unroll
    for (int e = 0; e < TILE * TILE; e++) own[e * LONG_THREADS] = sums[e / TILE][e % TILE];
    __syncthreads();
#pragma unroll 1
    for (int half; ways > 16; ways = half) {
        half = (ways + 1) / 2;
#pragma unroll
        for (int k = 0; k < TILE * TILE * LONG_THREADS; k += LONG_THREADS)
            if (way + half < ways) own[k] = own[k] + own[k + half * tiles];
        __syncthreads();
    }
#pragma unroll 1
    for (int turn = threadIdx.x; turn < tiles * TILE * TILE; turn += LONG_THREADS) {
        const int e = quotient(turn, task.tiles), place = turn - e * tiles;
        T sum = {};
        for (int w = 0; w < ways; w++) sum = sum + room[e * LONG_THREADS + w * tiles + place];
        sum = conj_if(job.x.conj, sum);
        find_tile(place, i, j);
        i = line_of<T, TILE>(i, e / TILE), j = line_of<T, TILE>(j, e % TILE);
        if (i >= rows || j >= cols || is_outside(task.triangle, i, j)) continue;
        T *const partial = reinterpret_cast<T *>(task.partial);
        if (partial) partial[(blockIdx.y * cols + j) * job.out.rows + top + i] = sum;
        else deliver(job, top + i, j, sum, T{});
    }
}

template <class T> __global__ void __launch_bounds__(LONG_THREADS) add_splits(const LongSums task) {
    constexpr int BATCH = 8;
    const Skinny &job = task.job;
    const int lane = threadIdx.x % WARP, outputs = 1 << task.output_bits;
    const int shares = WARP >> task.output_bits, share = lane >> task.output_bits;
    const unsigned m = job.out.rows, count = m * job.out.cols;
    const unsigned warp = (blockIdx.x * LONG_THREADS + threadIdx.x) / WARP;
    const unsigned place = warp * outputs + (lane & (outputs - 1)), i = place % m, j = place / m;
    const bool exists = place < count && !is_outside(job.triangle, i, j);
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
    const T sum = total(place), mirrored = job.terms == 2 ? total(j + i * m) : T{};
    if (exists && share == 0) deliver(job, i, j, sum, mirrored);
}
