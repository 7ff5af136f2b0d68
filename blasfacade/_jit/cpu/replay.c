/* Replays a tape on the CPU. It is linked into that back end. */
#include "replay.h"

#include <time.h>

#include "_backends/cpu/rules.h"

/* Python gets a turn this often, so that it can be interrupted. */
static const double TURN_SECONDS = 0.1;

/* A long tape does not stay in the cache, and a step cannot start before it has been read. */
enum { READ_AHEAD = 2048 };

static double now(void) {
    struct timespec time;
#ifdef CLOCK_MONOTONIC_COARSE
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
#else
    clock_gettime(CLOCK_MONOTONIC, &time);
#endif
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* With constants for all but the cells, its loads and stores are single instructions. */
HOT void evaluate_as(const Formula *step, const Index *shifts, int op, int domain, int result,
                     int a, int b, int c) {
    Formula job = {.op = op, .domain = domain, .kinds = {result, a, b, c}, .stride = step->stride};
    _Pragma("GCC unroll 4") for (int place = 0; place < 4; place++) {
        job.cells[place] = shifted(step->cells[place], shifts);
        if (place <= operands_of(op) && !job.cells[place]) __builtin_unreachable();
    }
    evaluate(&job);
}

static APART void evaluate_any(const Formula *step, const Index *shifts) {
    const unsigned char *kinds = step->kinds;
    evaluate_as(step, shifts, step->op, step->domain, kinds[0], kinds[1], kinds[2], kinds[3]);
}

/* Runs formulas up to the first step that is none. */
static APART const Step *evaluate_steps(const Step *step, const Index *shifts) {
#define RUN(F, op, result, a)                                                                      \
    case USUAL_FORM(F, op): evaluate_as(&step->formula, shifts, op, REALS, result, a, F, F); break;
    for (; step->form; step = (const Step *)((const char *)step + size_of_step(FORMULA, 0))) {
        __builtin_prefetch((const void *)((Index)step + READ_AHEAD));
        switch (step->form) {
            EACH_USUAL_FORMULA(RUN)
        default: evaluate_any(&step->formula, shifts);
        }
    }
    return step;
}

/* Its route is known, and would be a fifth of its cost. */
HOT int is_short_sum(const Step *step) {
    const Reduction *sum = &step->reduction;
    return sum->x.rows <= SHORT && sum->x.cols == 1 && sum->op < SDSDOT && !step->axes &&
           !step->vendor_only;
}

/* Most updates of a sparse solution are by 0, so that is seen before the job is loaded. */
HOT int adds_nothing(const Step *step, const Index *shifts) {
    if (step->kind != MAP || step->map.op != AXPY || step->axes) return 0;
    Scalar alpha = {1, 0, shifted(step->map.alpha.device, shifts)};
    read_factor(&alpha, step->map.dtype);
    return is_host(&alpha, 0);
}

static APART void read_rotation(Map *job) {
    for (int k = 0; k < 5; k++)
        job->param[k] =
            read_number((char *)job->device_param + k * item_size(job->dtype), job->dtype).re;
    job->device_param = 0;
}

/* False if nothing is left to do. */
HOT int load_for_cpu(Job *job, const Step *step, const Index *shifts) {
    load_job(job, step, shifts);
    if (job->kind == MAP && job->map.device_param) read_rotation(&job->map);
    return settle_factors(job, step, 1);
}

static APART const Step *run_links(const Step *step, const Index *shifts) {
    Link links[MAX_CHAIN];
    Job job;
    int count = 0;
    for (int left = step->control.number; left > 0; left--) {
        if (!load_for_cpu(&job, step = step_after(step), shifts)) continue;
        links[count].kind = job.kind;
        memcpy(&links[count++].map, &job.map, CONTENTS[job.kind].size);
    }
    if (count) run_chain(links, count);
    return step;
}

Index replay_on_cpu(const char *steps, Index start, const Index *shifts) {
    const Step *step = (const Step *)(steps + start);
    double deadline = 0;
    Job job;
    Route route;
    for (;;) {
        int takes_long = 0;
        if (step->form) step = evaluate_steps(step, shifts);
        if (step->kind == REDUCTION && is_short_sum(step)) {
            load_contents(&job, step, REDUCTION, shifts);
            run_reduction(&job.reduction);
        } else if (step->kind < ENTER) {
            if (!adds_nothing(step, shifts) && load_for_cpu(&job, step, shifts)) {
                /* What needed staging has been, but addresses and factors may change the route. */
                route_on_cpu(&job, step->vendor_only, &route);
                if (run_on_cpu(&job, step->vendor_only, &route)) return -1;
                takes_long = is_long(&job);
            }
        } else if (step->kind == CHAIN) {
            step = run_links(step, shifts), takes_long = 1;
        } else if (step->kind <= REPEAT) {
            takes_long = step->kind == REPEAT;
            if (*shifted(step->control.condition, shifts) == takes_long)
                step = (const Step *)((const char *)step + step->control.jump);
        } else break;
        step = step_after(step);
        if (!takes_long) continue;
        if (!deadline) deadline = now() + TURN_SECONDS;
        else if (now() > deadline) break;
    }
    return (const char *)step - steps;
}
