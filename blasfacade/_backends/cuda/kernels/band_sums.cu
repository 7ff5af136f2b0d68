// Products with a large, wide band that read each cell once, in the order in which it lies.
// `band_sums` multiplies panels of columns; `band_finish` adds their sums in a fixed order. Only
// the second writes y, so y may be x.
#include "band.cuh"
#include "walk.cuh"

template <class T> INLINE T *slot_of(const BandSums &task, Index panel, int split) {
    return reinterpret_cast<T *>(task.partial) + (panel * task.splits + split) * task.slot;
}

template <class T> __global__ void __launch_bounds__(BAND_PANEL) band_sums(const BandSums task) {
    const BandProduct &job = task.job;
    T *const own_x = reinterpret_cast<T *>(shared_room), *const other_x = own_x + BAND_PANEL;
    T *const cells = other_x + 2 * BAND_PANEL;
    const int thread = threadIdx.x, pitch = task.depth | 1;
    const Index left = Index(blockIdx.x) * BAND_PANEL;
    const Index first = task.first + Index(blockIdx.y) * task.span;
    const int cols = min(clipped(job.cells.cols - left), int(BAND_PANEL));
    const int length = min(clipped(task.end - first), task.span);
    const bool conj_straight = job.cells.conj, has_diagonal = job.diagonal != STORED_DIAGONAL;
    const bool conj_mirrored = conj_straight != (job.diagonal == REAL_DIAGONAL);
    T *const slot = slot_of<T>(task, blockIdx.x, blockIdx.y);

    T x = {}, diagonal = {};
    if (thread < cols && (task.straight || has_diagonal)) x = read<T>(job.x, left + thread);
    if (thread < cols && job.diagonal == REAL_DIAGONAL && blockIdx.y == 0)
        diagonal = *at<T>(job.cells, job.ku, left + thread);

    // A thread has one straight sum at a time: that of `row`, and then of a panel further down.
    T mirrored = {}, straight = {};
    int row = thread;
#pragma unroll 1
    for (int done = 0; done < length; done += task.depth) {
        const int depth = min(length - done, task.depth);
        const Index top = left + first + done - job.ku;
        fetch_window(task.cells, cells, {left, first + done, cols, depth});
        for (int k = thread; task.mirrored && k < cols + depth; k += BAND_PANEL)
            if (top + k >= 0 && top + k < job.rows) start_copy(other_x + k, at<T>(job.x, top + k));
        if (done == 0) own_x[thread] = conj_if(conj_straight, x);
        await_copies();
        __syncthreads();
        if (task.mirrored && thread < cols) {
            const int end = max(min(job.rows - top - thread, Index(depth)), Index(0));
            const bool conj = conj_mirrored != bool(job.x.conj);
#pragma unroll 8
            for (int d = min(max(-top - thread, Index(0)), Index(depth)); d < end; d++)
                mirrored = mul_add(cells[thread * pitch + d], conj_if(conj, other_x[thread + d]),
                                   mirrored);
        }
        if (task.straight) {
            T next = {};
#pragma unroll 8
            for (int d = 0; d < depth; d++) {
                const int lead = row - done - d, col = lead & (BAND_PANEL - 1);
                if (col >= cols) continue;
                const T cell = cells[col * pitch + d], factor = own_x[col];
                if (lead >= 0) straight = mul_add(cell, factor, straight);
                else next = mul_add(cell, factor, next);
            }
            if (row < done + depth) {
                slot[row] = conj_if(conj_straight, straight);
                straight = next, row += BAND_PANEL;
            }
        }
        __syncthreads();
    }
    if (task.straight) slot[row] = conj_if(conj_straight, straight);
    mirrored = conj_if(conj_mirrored, mirrored);
    if (has_diagonal && blockIdx.y == 0) mirrored = mirrored + diagonal_term(job, diagonal, x);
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
