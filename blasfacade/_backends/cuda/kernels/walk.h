/* How a block brings windows of a matrix to shared memory. */
#ifndef BLASFACADE_WALK_H
#define BLASFACADE_WALK_H
#include "records.h"

/* A divisor under 2^15, with the factor that takes the place of dividing by it. */
typedef struct {
    int value;
    unsigned factor;
} Divisor;

/* Threads stand in lines of `lanes` on a window, and each takes cells that are a `gap` apart along
   both axes: in an inner loop along the first. Distances are in bytes. */
typedef struct {
    int gap, near_step, near_gap;
    Index far_step, far_gap;
} WalkAxis;

typedef struct {
    const char *data;
    WalkAxis inner, outer;
    Divisor lanes, inner_gap;
    int lanes_are_inner, rows_are_inner;
} Walk;

#endif
