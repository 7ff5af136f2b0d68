/* Walks a batch of small items, a round at a time. */
#pragma once

#include "lane_reductions.h"
#include "lane_systems.h"

/* The next round should pause as often as the last one did. Only items that lie close together, in
   order, are asked for. */
INLINE void plan_ahead(Round *round, Index items) {
    for (int role = 0; role < VIEW_ROLES; role++) {
        const Placement *of = &round->plan->of[role];
        Index stride = round->apart[role][1], span = of->highest - of->lowest;
        Index bytes = items * stride;
        if (stride < span || stride > 2 * span || stride == sizeof(Number)) continue;
        uintptr_t next = (uintptr_t)of->data + round->moved[role] + of->lowest + bytes;
        round->ahead[role] = (Ahead){next, next + bytes, (int)bytes / most(round->pauses, 1) + 1};
    }
    round->pauses = 0;
}

/* Spare lanes repeat the last item, and write the same results again. */
LOOP void in_lanes(const LanePlan *plan, void *scratch, Index first, Index end) {
    const Job *job = plan->job;
    const Batch *batch = &job->batch;
    Index even[ROLES][LANES], uneven[ROLES][LANES], moved[ROLES];
    Round round = {plan, scratch, plan->pitch};
    Cursor next;
    int last = batch->axes - 1;
    for (int role = 0; role < ROLES; role++)
        for (int k = 0; k < LANES; k++) even[role][k] = k * batch->strides[role][last];
    for (seek(&next, batch, first); first < end;) {
        Index in_line = least(end - first, batch->shape[last] - next.index[last]);
        Index groups = most(least(in_line / LANES, plan->groups), 1), items = groups * LANES;
        round.is_even = in_line >= LANES, round.extent = groups * plan->pitch;
        if (round.is_even) {
            round.moved = next.moved, round.apart = even;
            plan_ahead(&round, items);
        } else {
            round.moved = memcpy(moved, next.moved, sizeof moved), round.apart = uneven;
            for (int k = 0; k < LANES; k++) {
                UNROLLED(role, ROLES) uneven[role][k] = next.moved[role] - moved[role];
                if (first + k + 1 < end) advance(&next, batch, 1);
            }
        }
        if (job->kind == PRODUCT) product_lanes(&round, &job->product);
        else if (job->kind == UPDATE) update_lanes(&round, &job->update);
        else if (job->kind == SYSTEM) system_lanes(&round, &job->system);
        else reduction_lanes(&round, &job->reduction);
        if (round.is_even) advance(&next, batch, items);
        first += items, round.filled = most(round.filled, round.extent);
    }
}
