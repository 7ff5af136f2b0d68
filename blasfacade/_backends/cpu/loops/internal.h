/* What the files of this folder share. */
#ifndef BLASFACADE_LOOPS_INTERNAL_H
#define BLASFACADE_LOOPS_INTERNAL_H

#include "loops.h"

/* A reduction's sums so far. The last two hold squares that had to be scaled. */
typedef struct { double sum, imaginary, huge, tiny; } Totals;

/* The loops of one dtype on one instruction set. */
typedef struct {
    void (*map)(const Map *);
    void (*reduction)(const Reduction *);
    Totals (*add_up)(const Reduction *); /* these two are the halves of one that is a sum */
    void (*conclude)(const Reduction *, Totals);
    void (*dense_product)(const Product *);
    void (*band_product)(const Product *, Index first_row, Index end_row);
    void (*update)(const Update *);
} Loops;

#pragma GCC visibility push(hidden)

/* Of the widest registers in use: 128, 256 with AVX2, or 512 with AVX-512. */
extern int vector_bits;

/* The threads that a job may use, the caller included. */
enum { MAX_THREADS = 64 };
extern int processors;

/* Calls work(context, piece) once for each piece, on up to `threads` threads. */
void in_parallel(Work *work, void *context, int pieces, int threads);

/* Each runs a job that `is_large` on several threads. */
void large_map(const Loops *loops, const Map *job);
void large_reduction(const Loops *loops, const Reduction *job);
int large_product(const Loops *loops, const Product *job);
int large_band_product(const Loops *loops, const Product *job);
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

static inline Index bytes_of(const View *view, int dtype) {
    return view->rows * view->cols * item_size(dtype);
}

/* Bytes of the main operand: from which threads pay, and the least share that is worth one. */
enum { LARGE_BYTES = 1 << 17 };
enum { THREAD_BYTES = 1 << 15 };

static inline int is_large(const View *view, int dtype) {
    return bytes_of(view, dtype) >= LARGE_BYTES && processors > 1;
}

#endif
