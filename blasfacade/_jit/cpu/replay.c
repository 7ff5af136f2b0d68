/* Replays a tape on the CPU. It is linked into that back end. */
#include "replay.h"

#include <time.h>

/* Python gets a turn this often, so that it can be interrupted. */
static const double TURN_SECONDS = 0.1;

static double now(void) {
    struct timespec time;
#ifdef CLOCK_MONOTONIC_COARSE
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
#else
    clock_gettime(CLOCK_MONOTONIC, &time);
#endif
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* A kind that is a constant here makes its loads and stores single instructions. */
HOT void evaluate_as(const Formula *step, const Index *shifts, int domain, int result, int a, int b,
                     int c) {
    Formula job = {.op = step->op, .domain = domain, .kinds = {result, a, b, c}};
    job.stride = step->stride;
    _Pragma("GCC unroll 4") for (int place = 0; place < 4; place++)
        job.cells[place] = shifted(step->cells[place], shifts);
    evaluate(&job);
}

static APART void evaluate_any(const Formula *step, const Index *shifts) {
    const unsigned char *kinds = step->kinds;
    evaluate_as(step, shifts, step->domain, kinds[0], kinds[1], kinds[2], kinds[3]);
}

#define KINDS(result, a, b, c) (result | a << 8 | b << 16 | c << 24)
#define WITH(domain, result, a, b, c)                                                              \
    case KINDS(result, a, b, c): return evaluate_as(step, shifts, domain, result, a, b, c);
#define IN(F) WITH(REALS, F, F, F, F) WITH(REALS, BOOL, F, F, F) WITH(REALS, F, BOOL, F, F)

/* An unused operand has the kind of the one before it. */
HOT void evaluate_step(const Formula *step, const Index *shifts) {
    Bits32 kinds = *(const Bits32 *)step->kinds;
    if (step->domain == REALS) switch (kinds) { IN(FLOAT64) IN(FLOAT32) }
    evaluate_any(step, shifts);
}

static void read_rotation(Map *job) {
    for (int k = 0; k < 5; k++)
        job->param[k] =
            read_number((char *)job->device_param + k * item_size(job->dtype), job->dtype).re;
    job->device_param = 0;
}

static APART const Step *run_links(const Step *step, const Index *shifts) {
    Link links[MAX_CHAIN];
    Job job;
    int count = 0;
    for (int left = step->control.number; left > 0; left--) {
        load_job(&job, step = step_after(step), shifts);
        if (!settle_factors(&job, step, 1)) continue;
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
        if (step->kind == FORMULA && !step->axes) {
            evaluate_step(&step->formula, shifts);
        } else if (step->kind < ENTER) {
            load_job(&job, step, shifts);
            if (job.kind == MAP && job.map.device_param) read_rotation(&job.map);
            if (settle_factors(&job, step, 1)) {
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
