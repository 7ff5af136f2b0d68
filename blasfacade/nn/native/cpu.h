/* The CPU's entry points, one table for each dtype. */
#ifndef BLASFACADE_NN_CPU_H
#define BLASFACADE_NN_CPU_H

#include "_backends/cpu/loops/loops.h"
#include "jobs.h"

/* The threads and instructions of the BLAS loops, which live in another module. */
extern Cpu cpu;
static inline void use_cpu(Cpu shared) { cpu = shared; }

/* All steps of an LSTM. `cell.gates` has room for every step, and `cell.output` for one. */
typedef struct {
    Cell cell;
    Projection after;
    View x; /* a row for each sample of each step */
    Index steps;
    char *weights, *recurrent, *projection; /* the last may be null */
    char *first_h, *hs;
} Sequence;

typedef struct {
    int (*ctc)(const Ctc *); /* returns -1, with nothing written, if memory runs out */
    void (*cell)(const Cell *);
    void (*projection)(const Projection *);
    int (*sequence)(const Sequence *); /* returns 0, with nothing done, to leave it to the caller */
} NnLoops;

extern const NnLoops nn_float32, nn_float64;

/* Calls work(context, phase, piece) for each piece of each phase, on so many threads. A phase
   begins when the one before it has ended. Spare pieces let a fast core relieve a slow one. */
enum { PIECES_PER_THREAD = 2 };
typedef void Phased(const void *context, Index phase, int piece);
void in_phases(Phased *work, const void *context, Index phases, int threads);

#endif
