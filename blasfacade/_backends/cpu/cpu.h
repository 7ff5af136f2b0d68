/* The CPU back end. Nothing here touches a Python object, so all of it can run without the GIL. */
#ifndef BLASFACADE_CPU_H
#define BLASFACADE_CPU_H
#include "../route.h"
#include "loops/loops.h"

/* route.c */
void route_on_cpu(const Job *job, int vendor_only, Route *route);
/* Returns 0, or -1 with nothing written if memory ran out. */
int run_on_cpu(const Job *job, int vendor_only, Route *route);
Cpu describe_cpu(void);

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
int guard_forks(void);

/* Jobs on fewer elements keep the GIL, because releasing it would be much of their cost. */
enum { LONG_JOB = 1 << 13 };

HOT int is_long(const Job *job) {
    const View *lead = &job->map.z, *side = 0;
    if (job->kind == REDUCTION) lead = &job->reduction.x;
    else if (job->kind == PRODUCT) lead = &job->product.a.cells, side = &job->product.y;
    else if (job->kind == UPDATE) lead = &job->update.a.cells, side = &job->update.x;
    else if (job->kind != MAP) return 1;
    /* A broadcast view may have more elements than an integer holds. */
    if (job->batch.axes || (lead->rows | lead->cols) >= LONG_JOB) return 1;
    return lead->rows * lead->cols >= LONG_JOB || (side && side->rows * side->cols >= LONG_JOB);
}

#endif
