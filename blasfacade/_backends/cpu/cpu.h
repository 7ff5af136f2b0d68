/* The CPU back end. Nothing here touches a Python object, so all of it can run without the GIL. */
#ifndef BLASFACADE_CPU_H
#define BLASFACADE_CPU_H
#include "../route.h"
#include "loops/loops.h"

/* route.c */
void route_on_cpu(const Job *job, int vendor_only, Route *route);
/* Returns 0, or -1 with nothing written if memory ran out. */
int run_on_cpu(const Job *job, int vendor_only, Route *route);
/* Whether a job is long enough to repay releasing the GIL. */
int is_long(const Job *job);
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

#endif
