/* Takes long vectors through several maps and sums a block at a time, so that what one leaves in
   the cache the next finds there. */
#include "_backends/cpu/loops/skinny.h"
#include "replay.h"

/* The hardware takes a while to start fetching each stream again, so blocks are as long as the
   second-level cache allows. */
enum { CHAIN_BLOCK_BYTES = 512 << 10 };

typedef struct {
    const Link *links;
    int count;
    const Loops *loops;
    Index length, block, share;
    Totals totals[MAX_THREADS][MAX_CHAIN];
} Chain;

static void narrow(View *vector, Index first, Index count) {
    *vector = block_of(*vector, first, 0, count, 1);
}

static void run_share(void *context, int piece) {
    Chain *chain = context;
    Totals totals[MAX_CHAIN] = {0};
    const Index end = least((piece + 1) * chain->share, chain->length);
    for (Index first = piece * chain->share; first < end; first += chain->block) {
        const Index count = least(chain->block, end - first);
        for (int k = 0; k < chain->count; k++) {
            Link link = chain->links[k];
            if (link.kind == MAP) {
                narrow(&link.map.z, first, count), narrow(&link.map.x, first, count);
                narrow(&link.map.y, first, count);
                chain->loops->map(&link.map);
            } else {
                narrow(&link.reduction.x, first, count), narrow(&link.reduction.y, first, count);
                add_totals(&totals[k], chain->loops->add_up(&link.reduction));
            }
        }
    }
    memcpy(chain->totals[piece], totals, sizeof totals);
}

void run_chain(const Link *links, int count) {
    const View *lead = links->kind == MAP ? &links->map.z : &links->reduction.x;
    Chain chain;
    chain.links = links, chain.count = count, chain.loops = widest_loops(lead->dtype);
    chain.length = lead->rows, chain.block = CHAIN_BLOCK_BYTES / item_size(lead->dtype);
    chain.share = ceil_div(chain.length, processors * CACHE_LINE) * CACHE_LINE;
    const int pieces = ceil_div(chain.length, chain.share);
    in_parallel(run_share, &chain, pieces, pieces);
    for (int k = 0; k < count; k++) {
        if (links[k].kind == MAP) continue;
        Totals all = {0};
        for (int piece = 0; piece < pieces; piece++) add_totals(&all, chain.totals[piece][k]);
        chain.loops->conclude(&links[k].reduction, all);
    }
}
