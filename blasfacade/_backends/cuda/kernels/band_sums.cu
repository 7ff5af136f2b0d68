// Products with a large, wide band that read each cell once, in the order in which it lies.
// `band_sums` multiplies panels of columns; `band_finish` adds their sums in a fixed order. Only
// the second writes y, so y may be x.
#include "band.cuh"
#include "walk.cuh"

template <class T> INLINE T *slot_of(const BandSums &task, Index panel, int split) {
    return reinterpret_cast<T *>(task.partial) + (panel * task.splits + split) * task.slot;
}

// sum + cells[d STEP] x[d X_STEP], for d from `first` to `end`.
template <int STEP, int X_STEP, class T>
INLINE T add_terms(T sum, const T *cells, const T *x, int first, int end, bool conj) {
    cells += first * STEP, x += first * X_STEP;
    const auto take = [&](int count) {
#pragma unroll
        for (int d = 0; d < count; d++)
            sum = mul_add(cells[d * STEP], conj_if(conj, x[d * X_STEP]), sum);
        cells += count * STEP, x += count * X_STEP;
    };
    const int count = max(end - first, 0);
#pragma unroll 1
    for (int eights = count >> 3; eights > 0; eights--) take(8);
    if (count & 4) take(4);
    if (count & 2) take(2);
    if (count & 1) take(1);
    return sum;
}

template <class T> __global__ void __launch_bounds__(BAND_PANEL) band_sums(const BandSums task) {
    constexpr int PITCH = BAND_PANEL + 1;
    const BandProduct &job = task.job;
    T *const own_x = reinterpret_cast<T *>(shared_room), *const other_x = own_x + BAND_PANEL;
    T *const cells = other_x + 2 * BAND_PANEL;
    const unsigned panel = blockIdx.x / task.splits, split = blockIdx.x - panel * task.splits;
    const int thread = threadIdx.x;
    const Index left = Index(panel) * BAND_PANEL, first = task.first + Index(split) * task.span;
    const int cols = min(clipped(job.cells.cols - left), int(BAND_PANEL));
    const int length = min(clipped(task.end - first), task.span);
    const bool conj_straight = job.cells.conj, has_diagonal = job.diagonal != STORED_DIAGONAL;
    const bool conj_mirrored = conj_straight != (job.diagonal == REAL_DIAGONAL);
    T *const slot = slot_of<T>(task, panel, split);
    Walker<T> walker(task.cells, cells, first, left);

    T x = {}, diagonal = {};
    if (thread < cols && (task.straight || has_diagonal)) x = read<T>(job.x, left + thread);
    if (thread < cols && job.diagonal == REAL_DIAGONAL && split == 0)
        diagonal = *at<T>(job.cells, job.ku, left + thread);
    for (int d = 0; thread >= cols && d < task.depth; d++) cells[d * PITCH + thread] = {};

    // This thread's column meets the rows of A from `top` on, of which those in a range exist.
    const Index top = left + thread + first - job.ku;
    const int lowest = top < 0 ? clipped(-top) : 0, highest = -clipped(max(top - job.rows, Index(-1 << 30)));
    const T *next_x = at<T>(job.x, top);
    // A thread has one straight sum at a time: that of `row`, and then of a panel further down.
    T mirrored = {}, straight = {};
    int row = thread;
#pragma unroll 1
    for (int done = 0; done < length; done += task.depth) {
        const int depth = min(length - done, task.depth);
        walker.fetch(depth, cols);
        walker.far += task.depth * job.cells.row_step * sizeof(T);
        for (int k = 0; task.mirrored && k <= BAND_PANEL; k += BAND_PANEL)
            if (thread + k < BAND_PANEL + depth && done + k >= lowest && done + k < highest)
                start_copy(other_x + thread + k, next_x + (done + k) * job.x.row_step);
        if (done == 0) own_x[thread] = conj_if(conj_straight, x);
        await_copies();
        __syncthreads();
        if (task.mirrored)
            mirrored = add_terms<PITCH, 1>(mirrored, cells + thread, other_x + thread,
                                           max(lowest - done, 0), min(highest - done, depth),
                                           conj_mirrored != bool(job.x.conj));
        if (task.straight) {
            const int col = row - done;
            straight = add_terms<PITCH - 1, -1>(straight, cells + col, own_x + col, 0,
                                                min(col + 1, depth), false);
            if (col < depth) {
                slot[row] = conj_if(conj_straight, straight), row += BAND_PANEL;
                straight = add_terms<PITCH - 1, -1>(T{}, cells + col + BAND_PANEL,
                                                    own_x + col + BAND_PANEL, col + 1, depth, false);
            }
        }
        __syncthreads();
    }
    if (task.straight) slot[row] = conj_if(conj_straight, straight);
    mirrored = conj_if(conj_mirrored, mirrored);
    if (has_diagonal && split == 0) mirrored = mirrored + diagonal_term(job, diagonal, x);
    if (task.mirrored || has_diagonal) slot[task.slot - BAND_PANEL + thread] = mirrored;
}

template <class T> __global__ void band_finish(const BandSums task) {
    const BandProduct &job = task.job;
    const Index i = Index(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i >= job.y.rows) return;
    const Output<T> output(job.y, i, true, job.alpha, job.beta);
    const Index last_panel = (job.cells.cols - 1) / BAND_PANEL;
    T sum = {};
    if ((task.mirrored || job.diagonal != STORED_DIAGONAL) && i < job.cells.cols) {
        const T *const own = slot_of<T>(task, i / BAND_PANEL, 0) + task.slot - BAND_PANEL;
#pragma unroll 4
        for (int split = 0; split < task.splits; split++)
            sum = sum + own[Index(split) * task.slot + i % BAND_PANEL];
    }
    for (int split = 0; task.straight && split < task.splits; split++) {
        const Index first = task.first + Index(split) * task.span, row = i + job.ku - first;
        if (row < 0) break;
        const Index length = min(task.end - first, Index(task.span));
        const Index last = min(row / BAND_PANEL, last_panel);
#pragma unroll 4
        for (Index panel = max(row - length, Index(0)) / BAND_PANEL; panel <= last; panel++)
            sum = sum + slot_of<T>(task, panel, split)[row - panel * BAND_PANEL];
    }
    output.finish(sum);
}
