/* The CPU back end. Nothing here touches a Python object, so all of it can run without the GIL. */
#ifndef BLASFACADE_CPU_H
#define BLASFACADE_CPU_H
#include "../route.h"
#include "loops/loops.h"

/* route.c */
void route_on_cpu(const Job *job, int vendor_only, Route *route);
/* Returns 0, or -1 if memory ran out: with nothing written, unless it is a batch. */
int run_on_cpu(const Job *job, int vendor_only, Route *route);
Cpu describe_cpu(void);

/* batches.c. The second also takes systems and assignments that have no batch. */
void route_batch(const Job *job, int vendor_only, Route *route);
int run_batch(const Job *job, int vendor_only, const Route *route);
/* Whether a mixed batch is converted in bulk, rather than item by item. */
int has_small_items(const Job *job);

/* scipy.c. The first two must be filled in before any job. */
extern void *scipy_functions[FAMILIES][BLAS_DTYPES];
void start_scipy(int has_wide_integers);
extern Limits scipy_limits;
void call_scipy(const BlasCall *call);

/* openblas.c */
int is_safe_for_openblas(const BlasCall *call);
void call_in_safe_blocks(const BlasCall *call);

/* gate.c. A job that runs without the GIL goes between these. */
void pass_in(void);
void pass_out(void);
/* Lets in up to so many more threads with one that is inside, and returns how many. */
int pass_in_guests(int wanted);
int is_alone_inside(void);
int guard_forks(void);

/* pools.c. Lets the team borrow the threads of the OpenBLAS, if any, that a loaded module uses. */
void find_pool(const char *module);

/* Jobs on fewer elements keep the GIL, because releasing it would be much of their cost. */
enum { LONG_JOB = 1 << 13 };

HOT int has_many(const View *v) {
    return (v->rows | v->cols) >= LONG_JOB || v->rows * v->cols >= LONG_JOB; /* never overflows */
}

/* Level 1 is so quick that it also needs this many bytes. */
enum { LONG_MAP_BYTES = 112 << 10, LONG_REDUCTION_BYTES = 160 << 10 };

HOT int has_bytes(const View *v, int dtype, Index bytes) {
    if (!has_many(v)) return 0;
    return (v->rows | v->cols) >= bytes || v->rows * v->cols * item_size(dtype) >= bytes;
}

HOT int is_long(const Job *job) {
    if (job->batch.axes) return 1;
    if (job->kind == MAP) return has_bytes(&job->map.z, job->map.dtype, LONG_MAP_BYTES);
    if (job->kind == REDUCTION)
        return has_bytes(&job->reduction.x, job->reduction.dtype, LONG_REDUCTION_BYTES);
    if (job->kind == PRODUCT)
        return has_many(&job->product.a.cells) ||
               has_many(&job->product.x) || has_many(&job->product.y);
    return job->kind != UPDATE || has_many(&job->update.a.cells) || has_many(&job->update.x);
}

#endif
