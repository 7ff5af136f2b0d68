/* Counts the calls that are inside OpenBLAS without the GIL. Before a fork OpenBLAS ends its
   threads, and hangs if they are at work, so a fork shuts the gate and waits for those inside. */
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "cpu.h"

/* Each call needs one of OpenBLAS's 128 work buffers, and its own threads keep up to 64. */
enum { MAX_INSIDE = 60 };

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static atomic_int inside;

static void shut_gate(int most_inside) {
    pthread_mutex_lock(&gate);
    while (inside > most_inside) nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
}

static void open_gate(void) { pthread_mutex_unlock(&gate); }

void pass_in(void) {
    shut_gate(MAX_INSIDE - 1);
    inside++;
    open_gate();
}

/* It cannot wait, since whoever has shut the gate may be waiting for the caller. */
int pass_in_guests(int wanted) {
    if (pthread_mutex_trylock(&gate) != 0) return 0;
    int guests = least(wanted, MAX_INSIDE - inside);
    inside += guests;
    open_gate();
    return guests;
}

void pass_out(void) { inside--; }

int is_alone_inside(void) { return inside == 1; }

static void before_fork(void) { shut_gate(0); }

/* OpenBLAS must be loaded first, because the last handler to be registered is the first to run. */
int guard_forks(void) { return pthread_atfork(before_fork, open_gate, open_gate); }
