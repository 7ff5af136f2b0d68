/* What the files of this folder share. */
#ifndef BLASFACADE_LOOPS_INTERNAL_H
#define BLASFACADE_LOOPS_INTERNAL_H

#include "loops.h"

/* The loops of one dtype on one instruction set. */
typedef struct {
    void (*map)(const Map *);
    void (*reduction)(const Reduction *);
    void (*dense_product)(const Product *);
    void (*band_product)(const Product *);
    void (*update)(const Update *);
} Loops;

#pragma GCC visibility push(hidden)

/* The threads that SciPy's BLAS may be expected to use, and that the loops may use too. */
extern int processors;

/* Calls work(context, piece) once for each piece, on this thread and on up to `threads` - 1 more,
   which have ended on return. */
typedef void Work(void *context, int piece);
void in_parallel(Work *work, void *context, int pieces, int threads);

/* Each runs a job that passes its test below in pieces and on several threads. */
void large_reduction(const Loops *loops, const Reduction *job);
void large_product(const Loops *loops, const Product *job);
void large_update(const Loops *loops, const Update *job);

#pragma GCC visibility pop

static inline Index least(Index a, Index b) { return a < b ? a : b; }
static inline Index most(Index a, Index b) { return a > b ? a : b; }
static inline Index distance(Index step) { return step < 0 ? -step : step; }

static inline Index item_size(int dtype) {
    return dtype == FLOAT32 ? 4 : dtype == COMPLEX128 ? 16 : 8;
}

/* Whether memory is best walked down the columns of a view, rather than along its rows. */
static inline int runs_down(const View *view) {
    if (view->rows == 1 || view->cols == 1) return view->cols == 1;
    return distance(view->row_step) <= distance(view->col_step);
}

/* One core cannot draw all of memory's bandwidth, and from this size a thread repays its start. */
enum { LARGE_BYTES = 1 << 23, SKINNY = 16 };

static inline int is_large_reduction(const Reduction *job) {
    return job->x.rows >= LARGE_BYTES / item_size(job->dtype) && job->x.cols == 1 &&
           (job->op == NRM2 || job->op == IAMAX || job->op == IAMIN);
}

static inline int is_large_and_skinny(const Matrix *a, int dtype) {
    return (double)a->rows * a->cols * item_size(dtype) >= LARGE_BYTES &&
           least(a->rows, a->cols) <= SKINNY;
}

#endif
