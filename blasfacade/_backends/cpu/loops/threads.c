/* Threads that live for one call, so that none spins afterwards or is lost in a fork. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "internal.h"

enum { MAX_THREADS = 16 };

int processors;

/* Counts as OpenBLAS does, so that a limit set for it holds here too. */
__attribute__((constructor)) static void count_processors(void) {
    processors = most(sysconf(_SC_NPROCESSORS_ONLN), 1);
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) processors = CPU_COUNT(&allowed);
#endif
    const char *limit = getenv("OPENBLAS_NUM_THREADS");
    if (!limit) limit = getenv("OMP_NUM_THREADS");
    if (limit && atoi(limit) > 0) processors = least(processors, atoi(limit));
}

typedef struct {
    Work *work;
    void *context;
    int pieces;
    atomic_int next;
} Team;

static void *take_pieces(void *shared) {
    Team *team = shared;
    for (int piece; (piece = team->next++) < team->pieces;) team->work(team->context, piece);
    return NULL;
}

/* A thread that starts late, or not at all, leaves its share to the others. */
void in_parallel(Work *work, void *context, int pieces, int threads) {
    Team team = {work, context, pieces, 0};
    pthread_t others[MAX_THREADS];
    int wanted = least(least(threads, processors), MAX_THREADS) - 1, started = 0;
    while (started < wanted && pthread_create(&others[started], NULL, take_pieces, &team) == 0)
        started++;
    take_pieces(&team);
    while (started > 0) pthread_join(others[--started], NULL);
}
