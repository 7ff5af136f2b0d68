/* A team of threads that nobody has to wait for.

   OpenBLAS gives each of its threads a fixed share and lets idle ones spin for a tenth of a second,
   so two copies of it stall each other. Here a member that is late loses its pieces to the others,
   and an idle one soon sleeps: at once, if it has to share its core. */
#define _GNU_SOURCE
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"
#include "pools.h"
#include "quota.h"

enum { SPIN_NANOSECONDS = 1000000 };
/* A core counts as crowded for a while after two pauses of this length in quick succession. */
enum { PAUSE_NANOSECONDS = 500000, SUCCESSION_NANOSECONDS = 5000000 };
enum { CROWDED_NANOSECONDS = 50000000 };
enum { WAKES = 3 }; /* each member wakes as many others, so that the caller pays for few */
enum { CONTEXT_LINES = 6 };
enum { IDLE, CALLED, WORKING, DISMISSED };

typedef struct {
    _Alignas(128) atomic_int state;
    atomic_int pieces_left;
    _Atomic(char *) context;
    _Alignas(128) atomic_int asleep;
    pthread_mutex_t lock;
    pthread_cond_t bell;
    pthread_t thread;
    long long crowded_until, suspect_until;
} Member;

_Atomic int processors;
static Member members[MAX_THREADS]; /* the first is the caller */
static int hired = 1;
static pthread_mutex_t in_use = PTHREAD_MUTEX_INITIALIZER;
static struct {
    _Alignas(128) Work *work;
    void *context;
    int pieces, threads, backwards;
    fenv_t mode; /* the caller's rounding, and its way with subnormals */
} task;
#ifdef __linux__
static cpu_set_t allowed[8]; /* the process's at import, with room for 8192 processors */
#endif

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void wake(Member *member) {
    if (!member->asleep) return;
    pthread_mutex_lock(&member->lock);
    member->asleep = 0;
    pthread_mutex_unlock(&member->lock);
    pthread_cond_signal(&member->bell);
}

/* Whether a call came. A sleeper that is woken gets a crowded core back sooner than a spinner. */
static int spin(Member *member) {
    long long now = nanoseconds(CLOCK_MONOTONIC), end = now + SPIN_NANOSECONDS;
    while (now < end && now > member->crowded_until) {
        for (int turn = 0; turn < 128; turn++, relax())
            if (member->state != IDLE) return 1;
        sched_yield();
        long long before = now;
        now = nanoseconds(CLOCK_MONOTONIC);
        if (now - before < PAUSE_NANOSECONDS) continue;
        note_pause();
        if (before < member->suspect_until) member->crowded_until = now + CROWDED_NANOSECONDS;
        member->suspect_until = most(now, member->crowded_until) + SUCCESSION_NANOSECONDS;
    }
    return 0;
}

/* Returns once the member has been called, or woken for a call that is already over. */
static void rest(Member *member) {
    if (spin(member)) return;
    pthread_mutex_lock(&member->lock);
    member->asleep = 1;
    while (member->asleep && member->state == IDLE) pthread_cond_wait(&member->bell, &member->lock);
    member->asleep = 0;
    pthread_mutex_unlock(&member->lock);
}

static int first_piece(int rank) { return task.pieces * rank / task.threads; }

/* Its own share comes first: that is the same in each call, so it may still be in the cache. The
   order turns round with each call, since the last pieces are the likeliest to be. */
static void take_pieces(int rank) {
    for (int turn = 0; turn < task.threads; turn++) {
        int owner = (rank + turn) % task.threads, left;
        while (members[owner].pieces_left > 0 && (left = members[owner].pieces_left--) > 0)
            task.work(task.context, task.backwards ? first_piece(owner) + left - 1
                                                   : first_piece(owner + 1) - left);
    }
}

static void stand_in(int rank) {
    if (rank) fesetenv(&task.mode);
    take_pieces(rank);
}

static void join_in(int rank) {
    for (int next = WAKES * rank + 1; next <= WAKES * (rank + 1) && next < task.threads; next++)
        wake(&members[next]);
    take_pieces(rank);
}

/* What the caller has just written would otherwise cross between the cores a line at a time. */
static void fetch_task(Member *member) {
    char *context = atomic_load_explicit(&member->context, memory_order_relaxed);
    __builtin_prefetch(&task), __builtin_prefetch(&members[0]);
    for (int line = 0; context && line < CONTEXT_LINES; line++)
        __builtin_prefetch(context + 64 * line);
}

static void *serve(void *self) {
    Member *member = self;
    fenv_t mode;
    fegetenv(&mode);
    for (;; rest(member)) {
        int state = CALLED;
        fetch_task(member);
        if (atomic_compare_exchange_strong(&member->state, &state, WORKING)) {
            if (memcmp(&mode, &task.mode, sizeof mode) != 0) mode = task.mode, fesetenv(&mode);
            join_in(member - members);
            atomic_store_explicit(&member->state, IDLE, memory_order_release);
        } else if (state == DISMISSED) return NULL;
    }
}

static int hire(Member *member) {
    *member = (Member){.lock = PTHREAD_MUTEX_INITIALIZER, .bell = PTHREAD_COND_INITIALIZER};
    if (pthread_create(&member->thread, NULL, serve, member) != 0) return 0;
#ifdef __linux__
    /* It inherits the caller's mask, which may be one core. If this fails, it keeps that. */
    pthread_setaffinity_np(member->thread, sizeof allowed, allowed);
#endif
    return 1;
}

/* Calls off a member that has not started, and waits for one that has. */
static void release(Member *member) {
    int state = CALLED;
    if (member->state == CALLED) atomic_compare_exchange_strong(&member->state, &state, IDLE);
    for (unsigned turn = 1; member->state != IDLE; turn++, relax())
        if (turn % 2048 == 0) sched_yield();
}

static void run_task(Work *work, void *context, int pieces, int threads, int may_borrow) {
    /* Callers that come at once already fill the cores. */
    if (pthread_mutex_trylock(&in_use) != 0) {
        for (int piece = 0; piece < pieces; piece++) work(context, piece);
        return;
    }
    while (hired < threads && hire(&members[hired])) hired++;
    threads = least(threads, hired);
    Pool *pool = may_borrow ? reserve_pool(threads) : NULL;
    fegetenv(&task.mode);
    task.work = work, task.context = context;
    task.pieces = pieces, task.threads = threads, task.backwards = !task.backwards;
    for (int rank = 0; rank < threads; rank++) {
        Member *member = &members[rank];
        int share = first_piece(rank + 1) - first_piece(rank);
        atomic_store_explicit(&member->context, context, memory_order_relaxed);
        atomic_store_explicit(&member->pieces_left, share, memory_order_release);
        if (!pool) atomic_store_explicit(&member->state, CALLED, memory_order_release);
    }
    if (pool) borrow_pool(pool, stand_in, threads);
    else {
        join_in(0);
        for (int rank = 1; rank < threads; rank++) release(&members[rank]);
    }
    pthread_mutex_unlock(&in_use);
}

void in_parallel(Work *work, void *context, int pieces, int threads) {
    run_task(work, context, pieces, threads, 1);
}

void on_own_threads(Work *work, void *context, int pieces, int threads) {
    run_task(work, context, pieces, threads, 0);
}

/* Threads do not survive a fork, so they end before it and are hired again when needed. */
static void before_fork(void) {
    pthread_mutex_lock(&in_use);
    while (hired > 1) {
        Member *member = &members[--hired];
        member->state = DISMISSED;
        wake(member);
        pthread_join(member->thread, NULL);
    }
}

static void after_fork(void) { pthread_mutex_unlock(&in_use); }

/* For threadpoolctl, which also tells this module from others by them. */
__attribute__((visibility("default"))) int blasfacade_get_threads(void) { return processors; }

__attribute__((visibility("default"))) void blasfacade_set_threads(int count) {
    if (count > 0) processors = least(count, MAX_THREADS);
}

static Index setting(const char *name, Index otherwise) {
    const char *text = getenv(name);
    return text && atoi(text) > 0 ? atoi(text) : otherwise;
}

/* A limit that is set for OpenBLAS holds here too. */
__attribute__((constructor)) static void set_up(void) {
    Index count = most(sysconf(_SC_NPROCESSORS_ONLN), 1);
#ifdef __linux__
    if (sched_getaffinity(getpid(), sizeof allowed, allowed) == 0)
        count = CPU_COUNT_S(sizeof allowed, allowed);
    count = least(count, processor_quota());
#endif
    count = least(count, setting("OPENBLAS_NUM_THREADS", setting("OMP_NUM_THREADS", count)));
    processors = least(setting("BLASFACADE_NUM_THREADS", count), MAX_THREADS);
    pthread_atfork(before_fork, after_fork, after_fork);
}
