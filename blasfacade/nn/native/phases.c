/* Work in phases, on the threads of the BLAS loops. */
#include <sched.h>
#include <stdatomic.h>

#include "cpu.h"
#include "_backends/cpu/loops/internal.h"

Cpu cpu;

enum { SPINS_PER_YIELD = 256 };

typedef struct { _Alignas(64) _Atomic Index count; } Counter; /* alone in its cache line */

typedef struct {
    Phased *work;
    const void *context;
    Index phases;
    int pieces;
    Counter finished, begun[PIECES_PER_THREAD * MAX_THREADS];
} Schedule;

/* A thread does its own pieces, then any that nobody has begun, so none waits for a late one. */
static void follow(void *shared, int own) {
    Schedule *plan = shared;
    for (Index phase; (phase = plan->finished.count / plan->pieces) < plan->phases;) {
        Index goal = (phase + 1) * plan->pieces;
        for (int k = 0; k < plan->pieces && plan->finished.count < goal; k++) {
            int piece = (PIECES_PER_THREAD * own + k) % plan->pieces;
            Index expected = phase;
            if (plan->begun[piece].count == phase &&
                atomic_compare_exchange_strong(&plan->begun[piece].count, &expected, phase + 1)) {
                plan->work(plan->context, phase, piece);
                plan->finished.count++;
            }
        }
        for (unsigned spins = 1; plan->finished.count < goal; spins++) {
#ifdef __x86_64__
            __builtin_ia32_pause();
#endif
            if (spins % SPINS_PER_YIELD == 0) sched_yield();
        }
    }
}

void in_phases(Phased *work, const void *context, Index phases, int threads) {
    Schedule plan = {work, context, phases, PIECES_PER_THREAD * threads};
    cpu.in_parallel(follow, &plan, threads, threads);
}
