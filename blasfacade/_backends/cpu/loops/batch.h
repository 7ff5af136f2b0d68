/* What the loops for batches share. No result depends on which thread finds it. */
#ifndef BLASFACADE_LOOPS_BATCH_H
#define BLASFACADE_LOOPS_BATCH_H
#include <math.h>
#include <string.h>

#include "internal.h"

enum { CACHE_LINE = 64 };

/* A place in a batch of at least one axis, and the bytes by which each role has moved there. */
typedef struct { Index moved[ROLES], index[MAX_AXES]; } Cursor;

static inline void seek(Cursor *at, const Batch *batch, Index number) {
    memset(at->moved, 0, sizeof at->moved);
    for (int axis = batch->axes - 1; axis >= 0; number /= batch->shape[axis--]) {
        at->index[axis] = number % batch->shape[axis];
        for (int role = 0; role < ROLES; role++)
            at->moved[role] += at->index[axis] * batch->strides[role][axis];
    }
}

/* By no more items than are left on the last axis. */
HOT void advance(Cursor *at, const Batch *batch, Index items) {
    for (int axis = batch->axes - 1; axis >= 0; axis--, items = 1) {
        int wraps = at->index[axis] + items == batch->shape[axis];
        if (wraps) items = -at->index[axis];
        at->index[axis] += items;
        _Pragma("GCC unroll 5") for (int role = 0; role < ROLES; role++)
            at->moved[role] += items * batch->strides[role][axis];
        if (!wraps) return;
    }
}

/* Returns the new last axis, along which no role moves yet. */
static inline int add_axis(Batch *batch, Index length) {
    for (int role = 0; role < ROLES; role++) batch->strides[role][batch->axes] = 0;
    batch->shape[batch->axes] = length;
    return batch->axes++;
}

/* Small items are taken in groups, one in each lane of a register. A cell of scratch holds the same
   element of them all. A stretch is of elements that are neighbours both there and in memory. Each
   step is done for a round of groups at once, as tiny items would not repay its set-up. */
enum { LANE_ORDER = MAX_SYSTEM };
typedef struct { Index offset; int cell, length; } Stretch;
typedef struct {
    char *data;
    Stretch *stretches;
    int count, conj, is_shared;
    int first_cell, rows, cols, down, across; /* of its dense matrix in scratch */
    Index lowest, highest;                    /* the bytes that an item spans */
} Placement;
struct LanePlan {
    const Job *job;
    Placement of[ROLES];
    int spare_cell; /* from here on there is room for the output, or for `info` and pivots */
    int pitch, groups; /* the cells of a group, and the most groups in a round */
};

/* A reduction of part of a line: its sum, or its top score and the first place of that. */
struct Tally { double sum, imaginary; Index place; };
enum { MAX_TALLIES = 512 };

static inline Tally empty_tally(int op) {
    return (Tally){op == IAMAX || op == IAMIN ? -INFINITY : 0, 0, 0};
}

static inline void merge_tally(Tally *all, Tally part, int op) {
    if (op != IAMAX && op != IAMIN) all->sum += part.sum, all->imaginary += part.imaginary;
    else if (part.sum == all->sum || (isnan(part.sum) && isnan(all->sum)))
        all->place = least(all->place, part.place);
    else if (part.sum > all->sum || isnan(part.sum)) *all = part;
}

/* Does the units from `first` to `end`. No two threads have the same `rank` at once. */
typedef void Share(void *context, int rank, Index first, Index end);

#pragma GCC visibility push(hidden)

int threads_for(Index units, Index bytes_each);
void share_units(Share *share, void *context, Index units, Index bytes_each, int threads);
const Loops *loops_for_batches(int dtype);

/* Those that return a status return 0, or -1 if memory ran out. */
int fits_lanes(const Job *job);
int run_in_lanes(const Job *job);
void map_in_blocks(const Job *job);
int reduce_side_by_side(const Job *job);
int run_system_step(const System *job);

#pragma GCC visibility pop
#endif
