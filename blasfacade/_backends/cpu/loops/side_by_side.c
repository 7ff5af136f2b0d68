/* Reductions of long lines that lie side by side along a batch's last axis, so that memory is best
   read across them. */
#include <stdlib.h>

#include "mixed.h"

/* A few lines that fill their rows are folded into rows of about this many bytes. The fold is a
   multiple of any register's length. */
enum { FOLDED_BYTES = 384, FOLD_UNIT = 8, LONG_LINE = 256 };
/* Lines are cut into segments until there are this many units of work, unless they would be short.
   Neither depends on the number of threads. */
enum { ENOUGH_UNITS = 2 * MAX_THREADS, SEGMENT_BYTES = 1 << 18, MAX_SEGMENT = 1 << 30 };
/* Of a mixed job at a time. With less, merging the tallies would be most of the work. */
enum { CONVERTED_BYTES = 1 << 16 };

typedef struct {
    const Job *job;
    const Loops *loops;
    Index lines, width, blocks; /* on the last axis, in one block, and the blocks that makes */
    Index fold, segment, segments;
    Tally *partial; /* for each unit, if there are several segments */
} Lines;

/* Makes `item` the first line of a block, and returns how many the block has. */
static Index select_block(Job *item, const Lines *all, Index block) {
    Index left = block % all->blocks * all->width;
    select_item(item, all->job, all->job->batch.axes, block / all->blocks * all->lines + left);
    return least(all->width, all->lines - left);
}

static Index last_stride(const Lines *all, int role) {
    return all->job->batch.strides[role][all->job->batch.axes - 1];
}

static void conclude_block(const Lines *all, Job *item, const Tally *tallies, Index width) {
    for (Index j = 0; j < width; j++) {
        for (int role = 0; j && role < VIEW_ROLES; role++)
            move_role(item, role, last_stride(all, role));
        all->loops->conclude_tally(&item->reduction, &tallies[j]);
    }
}

static APART void tally_converted(const Lines *all, Reduction part, Tally *columns) {
    _Alignas(CACHE_LINE) char x[CONVERTED_BYTES], y[CONVERTED_BYTES];
    part.x = converted(part.x, part.dtype, x);
    if (part.op == DOT) part.y = converted(part.y, part.dtype, y);
    all->loops->tally_columns(&part, columns);
}

/* Adds `rows` rows from `top` on, each of `fold` elements of every line. */
static void add_rows(const Lines *all, Reduction part, Tally *tallies, Index width, Index top,
                     Index rows, Index fold) {
    Tally columns[MAX_TALLIES];
    if (!rows) return;
    for (int role = FIRST_INPUT; role <= (part.op == DOT ? SECOND_INPUT : FIRST_INPUT); role++) {
        View *v = role == FIRST_INPUT ? &part.x : &part.y;
        Index size = item_size(v->dtype);
        v->data += top * v->row_step * size, v->rows = rows, v->cols = fold * width;
        v->row_step *= fold, v->col_step = last_stride(all, role) / size;
    }
    if (is_mixed_reduction(&part)) tally_converted(all, part, columns);
    else all->loops->tally_columns(&part, columns);
    for (Index k = 0; k < fold; k++)
        for (Index j = 0; j < width; j++) {
            Tally column = columns[k * width + j];
            column.place = top + column.place * fold + k;
            merge_tally(&tallies[j], column, part.op);
        }
}

/* The same, in as many turns as a mixed job needs. */
static void add_segment(const Lines *all, const Reduction *line, Tally *tallies, Index width,
                        Index top, Index rows) {
    const Index fold = all->fold, whole = rows / fold, rest = rows % fold;
    const Index fitting = CONVERTED_BYTES / (fold * width * item_size(line->dtype));
    const Index turn = is_mixed_reduction(line) ? fitting : whole;
    for (Index done = 0; done < whole; done += turn)
        add_rows(all, *line, tallies, width, top + done * fold, least(turn, whole - done), fold);
    add_rows(all, *line, tallies, width, top + rows - rest, rest, 1);
}

static void tally_units(void *context, int rank, Index first, Index end) {
    const Lines *all = context;
    Tally own[MAX_TALLIES];
    Job item;
    for (Index unit = first; unit < end; unit++) {
        Index width = select_block(&item, all, unit / all->segments);
        Index top = unit % all->segments * all->segment;
        Index rows = least(all->segment, item.reduction.x.rows - top);
        Tally *tallies = all->partial ? all->partial + unit * all->width : own;
        for (Index j = 0; j < width; j++) tallies[j] = empty_tally(item.reduction.op);
        add_segment(all, &item.reduction, tallies, width, top, rows);
        if (!all->partial) conclude_block(all, &item, tallies, width);
    }
}

static Index bytes_down(const View *line) { return line->row_step * item_size(line->dtype); }

int reduce_side_by_side(const Job *job) {
    const Reduction *total = &job->reduction;
    Index lines = job->batch.shape[job->batch.axes - 1], size = item_size(total->dtype);
    Index n = total->x.rows, width = least(lines, MAX_TALLIES);
    Lines all = {job, loops_for_batches(total->dtype), lines, width, ceil_div(lines, width), 1};
    int is_filled = bytes_down(&total->x) == lines * last_stride(&all, FIRST_INPUT);
    if (total->op == DOT)
        is_filled &= bytes_down(&total->y) == lines * last_stride(&all, SECOND_INPUT);
    if (is_filled && n >= LONG_LINE && lines * FOLD_UNIT <= MAX_TALLIES)
        all.fold = most(FOLDED_BYTES / (lines * size * FOLD_UNIT), 1) * FOLD_UNIT;
    Index blocks = items_in(&job->batch) / lines * all.blocks;
    Index rows = most(ceil_div(n, ceil_div(ENOUGH_UNITS, blocks)), SEGMENT_BYTES / (width * size));
    all.segment = ceil_div(least(rows, MAX_SEGMENT), all.fold) * all.fold;
    all.segments = ceil_div(n, all.segment);
    Index units = blocks * all.segments, bytes = least(all.segment, n) * width * size;
    if (all.segments > 1 && !(all.partial = malloc(units * width * sizeof(Tally)))) return -1;
    share_units(tally_units, &all, units, bytes, threads_for(units, bytes));
    for (Index block = 0; all.partial && block < blocks; block++) {
        Job item;
        Tally *tallies = all.partial + block * all.segments * width;
        Index count = select_block(&item, &all, block);
        for (Index k = 1; k < all.segments; k++)
            for (Index j = 0; j < count; j++)
                merge_tally(&tallies[j], tallies[k * width + j], total->op);
        conclude_block(&all, &item, tallies, count);
    }
    free(all.partial);
    return 0;
}
