/* What passes between the team and the pools of threads that OpenBLAS keeps. */
#ifndef BLASFACADE_POOLS_H
#define BLASFACADE_POOLS_H

#include <time.h>

enum { MILLISECOND = 1000000 };

/* A pool that is awake, or NULL. It must go to `borrow_pool`, which calls work(rank) on it. */
typedef struct Pool Pool;
Pool *reserve_pool(int threads);
void borrow_pool(Pool *pool, void (*work)(int rank), int threads);

/* A member has had to leave its core to another thread. */
void note_pause(void);

/* Negative if there is no such clock. */
static inline long long nanoseconds(clockid_t clock) {
    struct timespec now;
    return clock_gettime(clock, &now) == 0 ? now.tv_sec * 1000000000LL + now.tv_nsec : -1;
}

#endif
