/* The package's own CPU loops. They touch no Python object, so they can run without the GIL. */
#ifndef BLASFACADE_LOOPS_H
#define BLASFACADE_LOOPS_H

#include "job.h"

/* Each of these takes every job of its kind. */
void run_map(const Map *job);
void run_reduction(const Reduction *job);
void run_transfer(const Transfer *job);

/* So do these, in level 2. They return 0, or -1 with nothing written if memory ran out. */
int run_product(const Product *job);
int run_update(const Update *job);

/* Mixed jobs on general matrices. A product goes a vector at a time, along its shorter side. */
int run_mixed_product(const Product *job);
void run_mixed_update(const Update *job);

/* These take the jobs of level 3 that are skinny, as rules.h has it, and any solve whose triangle
   has contiguous lines. They return the same. */
int run_matrix_product(const Product *job);
int run_skinny_update(const Update *job);

/* What other modules' loops need in order to share the threads and the choice of instructions. */
typedef void Work(void *context, int piece);
typedef struct {
    int processors, vector_bits;
    void (*in_parallel)(Work *work, void *context, int pieces, int threads);
    int (*run)(const Job *); /* one that needs no staging; without the GIL, between the next two */
    void (*pass_in)(void), (*pass_out)(void);
} Cpu;

#endif
