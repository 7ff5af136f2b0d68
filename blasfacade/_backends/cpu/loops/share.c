/* Hands out the independent units of a batch to the team. */
#include <stdatomic.h>

#include "batch.h"

/* Short turns even out the threads, but each starts with a cold cache. */
enum { TURNS_EACH = 4, TURN_BYTES = 1 << 20 };

typedef struct { Share *share; void *context; Index units, turn; atomic_llong next; } Queue;

int threads_for(Index units, Index bytes_each) {
    double bytes = (double)units * bytes_each;
    return bytes < LARGE_BYTES ? 1 : fmin(bytes / THREAD_BYTES, least(units, processors));
}

static void take_turns(void *context, int rank) {
    Queue *queue = context;
    for (Index first; (first = atomic_fetch_add(&queue->next, queue->turn)) < queue->units;)
        queue->share(queue->context, rank, first, least(first + queue->turn, queue->units));
}

void share_units(Share *share, void *context, Index units, Index bytes_each, int threads) {
    if (threads == 1) return share(context, 0, 0, units);
    Index turn = least(ceil_div(units, threads * TURNS_EACH), ceil_div(TURN_BYTES, bytes_each));
    in_parallel(take_turns, &(Queue){share, context, units, turn, 0}, threads, threads);
}
