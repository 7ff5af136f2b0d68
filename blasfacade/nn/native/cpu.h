/* The CPU's entry points, one table for each dtype. */
#ifndef BLASFACADE_NN_CPU_H
#define BLASFACADE_NN_CPU_H

#include "jobs.h"

typedef struct {
    int (*ctc)(const Ctc *); /* returns -1, with nothing written, if memory runs out */
    void (*cell)(const Cell *);
    void (*projection)(const Projection *);
} NnLoops;

extern const NnLoops nn_float32, nn_float64;

#endif
