/* Borrows the workers of an OpenBLAS while they are awake.

   After each threaded call they spin for a tenth of a second, without yielding, on the cores that
   the team needs. Nothing can send them to sleep, so they do the team's work instead. But a loan
   restarts their spinning, so loans go on only while OpenBLAS has work for them too. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "cpu.h"
#include "loops/internal.h"
#include "loops/pools.h"

enum {
    LEASE = 100 * MILLISECOND, /* from the last sign of use: they would spin so long anyway */
    TRIAL = 30 * MILLISECOND,  /* the lease of a pool that has yet to show such a sign */
    SPINNING = 150 * MILLISECOND, MAX_SPINNING = 8 * SPINNING, /* it is 2^28 ticks of some clock */
    BETWEEN_LOOKS = 2 * MILLISECOND,
    /* So many pauses in this time are worth waking a pool, to find out who its workers are. */
    PAUSES = 3, PAUSE_WINDOW = 500 * MILLISECOND,
    /* A loan must wait for workers that are busy or have no core. Waits longer than LATE may take
       one part of the time in WAIT_SHARE, after a first allowance. */
    LATE = MILLISECOND / 2, WAIT_SHARE = 16, ALLOWANCE = 20 * MILLISECOND,
};

struct Pool {
    int (*run)(int threads, void (*work)(void *), void *arguments, int bytes_each);
    const volatile int *threads, *is_started; /* threadpoolctl changes one, and a fork the other */
    int is_known;
    clockid_t clock; /* the processor time of its first worker */
    long long ran, looked_at, lease_end, lent_at, spinning;
};

typedef struct {
    _Alignas(64) void (*work)(int rank);
    int rank, was_used;
    pthread_t thread, caller;
    atomic_llong stay; /* in nanoseconds. It also orders the accesses to the rest */
} Visit;

static Pool pools[2];
static int pool_count;
static atomic_int pauses;
static long long next_look, window_end, waits_repaid_at;
static pthread_mutex_t on_loan = PTHREAD_MUTEX_INITIALIZER;

void note_pause(void) { pauses++; }

static long long worker_time(const Pool *pool) {
    return pool->is_known ? nanoseconds(pool->clock) : -1;
}

/* A worker that has run within the last LEASE is still spinning. */
static int is_awake(Pool *pool, long long now) {
    long long before = now - pool->looked_at < LEASE ? pool->ran : worker_time(pool);
    pool->ran = worker_time(pool), pool->looked_at = now;
    pool->is_known = pool->ran >= 0;
    return pool->is_known && pool->ran != before;
}

static int has_workers(const Pool *pool, int threads) {
    return *pool->is_started && *pool->threads >= threads;
}

static int spins_from_loan(const Pool *pool, long long now) {
    return now < pool->lent_at + pool->spinning;
}

/* Only a loan can tell that a lease should end, so there is one more after its time. */
static int is_leased(const Pool *pool, long long now) {
    return pool->lent_at < pool->lease_end && now < pool->lent_at + SPINNING;
}

static Pool *choose_pool(int threads, long long now) {
    if (waits_repaid_at - now > WAIT_SHARE * ALLOWANCE) return NULL;
    for (Pool *pool = pools; pool < pools + pool_count; pool++)
        if (is_leased(pool, now) && has_workers(pool, threads)) return pool;
    if (now < next_look) return NULL;
    next_look = now + BETWEEN_LOOKS;
    if (now > window_end) window_end = now + PAUSE_WINDOW, pauses = 0;
    Pool *stranger = NULL;
    for (Pool *pool = pools; pool < pools + pool_count; pool++) {
        if (spins_from_loan(pool, now)) pauses = 0;
        else if (!has_workers(pool, threads)) continue;
        else if (is_awake(pool, now)) return pool;
        else if (!pool->is_known && !stranger) stranger = pool;
    }
    return pauses >= PAUSES ? stranger : NULL;
}

Pool *reserve_pool(int threads) {
    /* Any other thread inside the gate may be using the workers, or be a piece that will. */
    if (!pool_count || threads < 2 || !is_alone_inside()) return NULL;
    if (pthread_mutex_trylock(&on_loan) != 0) return NULL;
    Pool *pool = choose_pool(threads, nanoseconds(CLOCK_MONOTONIC));
    if (!pool) pthread_mutex_unlock(&on_loan);
    return pool;
}

/* Any work of OpenBLAS's rounds something. So a worker is left with that flag clear, and if it is
   found set, the pool has been used in between. */
static void pay_visit(void *argument) {
    Visit *visit = argument;
    long long start = visit->stay + nanoseconds(CLOCK_MONOTONIC);
    visit->thread = pthread_self();
    if (pthread_equal(visit->thread, visit->caller)) visit->work(visit->rank);
    else {
        fenv_t own;
        if ((visit->was_used = fetestexcept(FE_INEXACT))) feclearexcept(FE_INEXACT);
        fegetenv(&own);
        visit->work(visit->rank);
        fesetenv(&own);
    }
    visit->stay = nanoseconds(CLOCK_MONOTONIC) - start;
}

static void meet(Pool *pool, pthread_t worker) {
#ifdef __linux__
    pool->is_known = pthread_getcpuclockid(worker, &pool->clock) == 0;
#endif
}

void borrow_pool(Pool *pool, void (*work)(int rank), int threads) {
    long long start = nanoseconds(CLOCK_MONOTONIC);
    Visit visits[MAX_THREADS];
    for (int rank = 0; rank < threads; rank++) {
        visits[rank] = (Visit){work, rank, .caller = pthread_self()};
        atomic_store_explicit(&visits[rank].stay, 0, memory_order_release);
    }
    /* Some builds hand the caller's flags to the workers. */
    if (fetestexcept(FE_INEXACT)) feclearexcept(FE_INEXACT);
    pool->run(threads, pay_visit, visits, sizeof(Visit));
    long long end = nanoseconds(CLOCK_MONOTONIC), wait = end - start;
    int was_used = 0;
    for (const Visit *visit = visits; visit < visits + threads; visit++) {
        wait = least(wait, end - start - visit->stay);
        was_used |= visit->was_used;
    }
    if (wait > LATE) waits_repaid_at = most(waits_repaid_at, end) + WAIT_SHARE * wait;
    if (!pool->is_known) meet(pool, visits[1].thread), pool->lease_end = end + TRIAL;
    else if (was_used) pool->lease_end = end + LEASE, pool->spinning = SPINNING;
    else if (!spins_from_loan(pool, start)) /* it did after all, so its clock is a slow one */
        pool->spinning = least(2 * pool->spinning, MAX_SPINNING);
    pool->lent_at = end;
    pauses = 0;
    pthread_mutex_unlock(&on_loan);
}

/* OpenBLAS ends its threads at a fork and at exit, and hangs if they are at work. */
static void stop_loans(void) { pthread_mutex_lock(&on_loan); }
static void allow_loans(void) { pthread_mutex_unlock(&on_loan); }

void find_pool(const char *module) {
#ifdef __linux__
    void *library = dlopen(module, RTLD_LAZY | RTLD_NOLOAD);
    if (!library || pool_count == sizeof pools / sizeof *pools) return;
    Pool pool = {dlsym(library, "gotoblas_pthread"), dlsym(library, "blas_cpu_number"),
                 dlsym(library, "blas_server_avail"), .spinning = SPINNING};
    int (*timeout)(void) = dlsym(library, "openblas_thread_timeout");
    if (!pool.run || !pool.threads || !pool.is_started || !timeout || pool.run == pools[0].run)
        return;
    /* With OPENBLAS_THREAD_TIMEOUT under 24, they are asleep within a few milliseconds. */
    if (0 < timeout() && timeout() < 24) return;
    if (!pool_count && (pthread_atfork(stop_loans, allow_loans, allow_loans) || atexit(stop_loans)))
        return;
    pools[pool_count++] = pool;
#endif
}
