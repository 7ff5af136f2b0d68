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

#endif
