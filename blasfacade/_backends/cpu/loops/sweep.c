/* Passes once over a rectangle of a large matrix, for a few vectors. */
#include "skinny.h"

View bent_block(View cells, Index bend, Range rows, Range cols) {
    cells.data += bend * (cols.first * (cols.first + 1) / 2) * item_size(cells.dtype);
    cells = block_of(cells, rows.first, cols.first, length_of(rows), length_of(cols));
    return cells.col_step += bend * cols.first, cells;
}

static Block block_for(const Sweep *job, View a, View sums, Range of_sums, Range of_x, Range some) {
    Block block = whole_block(bent_block(sums, 0, of_sums, some), a,
                              bent_block(job->x, 0, of_x, some), job->alpha, host_scalar(1));
    return block.bend = job->bend, block;
}

static void multiply_block(const Sweep *job, Range rows, Range cols, Range vectors, int is_edge) {
    if (!length_of(rows) || !length_of(cols)) return;
    const Loops *loops = widest_loops(job->cells.dtype);
    View a = bent_block(job->cells, job->bend, rows, cols);
    Block blocks[2], *straight = job->straight.data ? blocks : NULL;
    Block *turned = job->turned.data ? blocks + 1 : NULL;
    if (straight) *straight = block_for(job, a, job->straight, rows, cols, vectors);
    a = job->conj_turned ? adjoint(a) : transposed(a);
    if (turned) *turned = block_for(job, a, job->turned, cols, rows, vectors);
    if (!is_edge) return loops->stream_products(straight, turned);
    Lookahead none = start_lookahead(0);
    if (straight) loops->outer_products(straight, &none);
    if (turned) loops->inner_products(turned, &none);
}

/* Columns are cut into runs, beside which the vectors stay in the second-level cache. So does a
   group of runs, for the vectors that must wait their turn, and for its edges. */
void sweep(const Sweep *job, Range rows, Range cols) {
    enum { VECTOR_BYTES = 128 << 10, GROUP_BYTES = 128 << 10, MOST_COLUMNS = 128 };
    if (!length_of(rows) || !length_of(cols)) return;
    Index size = item_size(job->cells.dtype), turns = ceil_div(job->x.cols, STREAM_VECTORS);
    Index vectors = job->x.cols * (!!job->straight.data + !!job->turned.data);
    Index runs = ceil_div(length_of(rows) * size, VECTOR_BYTES / vectors);
    Range all = {0, job->x.cols};
    for (Index run = 0; run < runs; run++) {
        Range down = part_of(length_of(rows), CACHE_LINE / size, run, runs);
        down.first += rows.first, down.end += rows.first;
        Range lines = {down.first, down.end - length_of(down) % (CACHE_LINE / size)};
        Index group = least(ceil_div(GROUP_BYTES, length_of(down) * size), MOST_COLUMNS);
        group = round_up(group, STREAM_COLUMNS);
        for (Index left = cols.first; left < cols.end; left += group) {
            Index right = least(left + group, cols.end);
            Range whole = {left, right - (right - left) % STREAM_COLUMNS};
            for (Index turn = 0; turn < turns; turn++)
                multiply_block(job, lines, whole, part_of(all.end, 1, turn, turns), 0);
            multiply_block(job, (Range){lines.end, down.end}, whole, all, 1);
            multiply_block(job, down, (Range){whole.end, right}, all, 1);
        }
    }
}
