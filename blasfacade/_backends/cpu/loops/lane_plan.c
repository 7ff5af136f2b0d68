/* Works out, once for a batch of small items, where each element goes in scratch. */
#include <stdlib.h>

#include "batch.h"

/* Scratch shares the first-level cache with this round's items and the next one's. */
enum { ROUND_BYTES = 10 << 10, MAX_GROUPS = 32 };

static int is_small(const View *v) { return v->rows <= LANE_ORDER && v->cols <= LANE_ORDER; }

int fits_lanes(const Job *job) {
    switch (job->kind) {
    case PRODUCT: return is_small(&job->product.x) && is_small(&job->product.y);
    case UPDATE: return is_small(&job->update.x) && is_small(&job->update.y);
    case REDUCTION: return job->reduction.op <= IAMIN && is_small(&job->reduction.x);
    case SYSTEM: return job->system.op <= SOLVE && is_small(&job->system.a);
    default: return 0;
    }
}

/* The elements of a role that the job touches. There may be none. */
static Matrix matrix_in(const Job *job, int role) {
    Matrix a = {0};
    if (role >= VIEW_ROLES) {
        const Scalar *factor = factor_in((Job *)job, role);
        if (!factor || !factor->device) return a;
        return general_matrix((View){(char *)factor->device, 1, 1});
    }
    if (job->kind == PRODUCT && role == FIRST_INPUT) return job->product.a;
    if (job->kind == PRODUCT && role == SECOND_INPUT && job->product.a.structure == TRIANGULAR)
        return a;
    if (job->kind == UPDATE && role == OUTPUT) return job->update.a;
    if (job->kind == REDUCTION && role == OUTPUT)
        return job->reduction.op == DOT ? general_matrix((View){job->reduction.result, 1, 1}) : a;
    if (job->kind == REDUCTION && role == SECOND_INPUT && job->reduction.op != DOT) return a;
    if (job->kind == SYSTEM && role > (job->system.op == SOLVE ? FIRST_INPUT : OUTPUT)) return a;
    a = general_matrix(*view_in((Job *)job, role));
    if (job->kind == SYSTEM && job->system.op == CHOLESKY) a.triangle = job->system.triangle;
    return a;
}

static Index element_of(const Matrix *a, Index i, Index j) {
    if (a->storage == DENSE) return i * a->cells.row_step + j * a->cells.col_step;
    if (a->storage == BAND) return (a->ku + i - j) * a->cells.row_step + j * a->cells.col_step;
    Index before = a->triangle == UPPER ? j * (j + 1) / 2 : j * (2 * a->rows - j - 1) / 2;
    return (before + i) * a->cells.row_step;
}

/* Scratch takes the order of memory, which makes the stretches long. */
static void place(Placement *to, const Matrix *a, Index size) {
    int by_rows = is_stored_by_rows(a), skips = a->structure == TRIANGULAR && a->unit_diagonal;
    Index below = a->triangle == UPPER ? -skips : a->storage == BAND ? a->kl : a->rows;
    Index above = a->triangle == LOWER ? -skips : a->storage == BAND ? a->ku : a->cols;
    Index lines = by_rows ? a->rows : a->cols, length = by_rows ? a->cols : a->rows;
    to->data = a->cells.data, to->conj = a->cells.conj, to->rows = a->rows, to->cols = a->cols;
    to->down = by_rows ? length : 1, to->across = by_rows ? 1 : length;
    Stretch *last = NULL;
    for (Index line = 0; line < lines; line++) {
        Index end = least(line + (by_rows ? above : below) + 1, length);
        for (Index k = most(line - (by_rows ? below : above), 0); k < end; k++) {
            Index offset = size * (by_rows ? element_of(a, line, k) : element_of(a, k, line));
            int cell = line * length + k;
            if (!last || cell != last->cell + last->length ||
                offset != last->offset + last->length * size)
                *(last = &to->stretches[to->count++]) = (Stretch){offset, cell, 0};
            last->length++;
            to->lowest = least(to->lowest, offset), to->highest = most(to->highest, offset + size);
        }
    }
}

typedef struct { LanePlan plan; const Loops *loops; char *scratch; Index room, items; } Groups;

static void take_groups(void *context, int rank, Index first, Index end) {
    const Groups *all = context;
    int lanes = all->loops->lanes;
    all->loops->in_lanes(&all->plan, all->scratch + rank * all->room, first * lanes,
                         least(end * lanes, all->items));
}

static int run_groups(const Job *job, int dtype) {
    Groups all = {{job}, loops_for_batches(dtype), .items = items_in(&job->batch)};
    Matrix matrices[ROLES];
    Index cells = 0, size = item_size(dtype);
    for (int role = 0; role < ROLES; role++) {
        matrices[role] = matrix_in(job, role);
        all.plan.of[role].first_cell = cells;
        all.plan.of[role].is_shared = !moves(&job->batch, role);
        cells += most(matrices[role].rows * matrices[role].cols, 1);
    }
    Index groups = ceil_div(all.items, all.loops->lanes), cell_bytes = size * all.loops->lanes;
    Index spare = all.plan.of[FIRST_INPUT].first_cell;
    if (job->kind == SYSTEM) spare = job->system.a.cols + 1;
    Index pitch = (cells + spare) | 1; /* odd, so that groups fall in different sets of the cache */
    Index bytes = cells * cell_bytes, fitting = most(ROUND_BYTES / (pitch * cell_bytes), 1);
    all.plan.spare_cell = cells, all.plan.pitch = pitch;
    all.plan.groups = least(fitting, least(groups, MAX_GROUPS));
    all.room = (all.plan.groups * pitch * cell_bytes + 2 * CACHE_LINE) & -CACHE_LINE;
    int threads = threads_for(groups, bytes);
    char *memory = malloc(cells * sizeof(Stretch) + threads * all.room + CACHE_LINE);
    if (!memory) return -1;
    all.scratch = memory + cells * sizeof(Stretch);
    all.scratch += -(size_t)all.scratch % CACHE_LINE;
    for (int role = 0; role < ROLES; role++) {
        all.plan.of[role].stretches = (Stretch *)memory + all.plan.of[role].first_cell;
        place(&all.plan.of[role], &matrices[role], size);
    }
    share_units(take_groups, &all, groups, bytes, threads);
    free(memory);
    return 0;
}

/* A right side of many columns is a batch of narrow ones, and a remainder. */
static int solve_wide(Job *job) {
    View *b = &job->system.b;
    Index blocks = b->cols / LANE_ORDER, rest = b->cols % LANE_ORDER;
    Index stride = LANE_ORDER * b->col_step * item_size(b->dtype);
    int axis = add_axis(&job->batch, blocks);
    job->batch.strides[FIRST_INPUT][axis] = stride, b->cols = LANE_ORDER;
    if (run_groups(job, b->dtype)) return -1;
    if (!rest) return 0;
    job->batch.shape[axis] = 1, b->cols = rest, b->data += blocks * stride;
    return run_groups(job, b->dtype);
}

int run_in_lanes(const Job *job) {
    int dtype = view_in((Job *)job, job->kind == REDUCTION ? FIRST_INPUT : OUTPUT)->dtype;
    int is_wide = job->kind == SYSTEM && job->system.op == SOLVE && !is_small(&job->system.b);
    if (job->batch.axes && !is_wide) return run_groups(job, dtype);
    Job copy;
    select_item(&copy, job, 0, 0);
    if (is_wide) return solve_wide(&copy);
    add_axis(&copy.batch, 1);
    return run_groups(&copy, dtype);
}
