/* What the CPU back end does with a tape. */
#ifndef BLASFACADE_REPLAY_H
#define BLASFACADE_REPLAY_H
#include "../tape.h"
#include "_backends/cpu/cpu.h"

/* Runs the steps from `start` on, between `pass_in` and `pass_out`. Returns where it stopped: at a
   callback, at the end, or anywhere after a while. That is -1 if memory ran out. */
Index replay_on_cpu(const char *steps, Index start, const Index *shifts);

/* A map or a sum of a chain. */
typedef struct {
    int kind;
    union {
        Map map;
        Reduction reduction;
    };
} Link;

void run_chain(const Link *links, int count);

#endif
