/* Walks a batch of small items, a group at a time. */
#pragma once

#include "lane_reductions.h"
#include "lane_systems.h"

/* How far ahead of a group its successors are asked for. */
enum { LEAD_BYTES = 2048 };

/* The lanes of a group are read in turns, which the hardware does not see as a stream. */
INLINE void ask_ahead(const Group *group, int role) {
    const Placement *of = &group->plan->of[role];
    Index stride = group->apart[role][1], span = of->highest - of->lowest;
    if (stride < span || stride > 2 * span) return;
    uintptr_t next = (uintptr_t)of->data + group->moved[role] + most(LANES * stride, LEAD_BYTES);
    for (Index k = 0; k < LANES * stride; k += CACHE_LINE) __builtin_prefetch((void *)(next + k));
}

/* Spare lanes repeat the last item, and write the same results again. */
LOOP void in_lanes(const LanePlan *plan, void *scratch, Index first, Index end) {
    const Job *job = plan->job;
    const Batch *batch = &job->batch;
    Index even[ROLES][LANES], uneven[ROLES][LANES], moved[ROLES];
    Group group = {plan, scratch, .is_first = 1};
    Factored factored;
    Cursor next;
    int last = batch->axes - 1;
    for (int role = 0; role < ROLES; role++)
        for (int k = 0; k < LANES; k++) even[role][k] = k * batch->strides[role][last];
    for (seek(&next, batch, first); first < end; first += LANES, group.is_first = 0) {
        group.is_even = least(end - first, batch->shape[last] - next.index[last]) >= LANES;
        if (group.is_even) {
            group.moved = next.moved, group.apart = even;
            UNROLLED(role, VIEW_ROLES) ask_ahead(&group, role);
        } else {
            group.moved = memcpy(moved, next.moved, sizeof moved), group.apart = uneven;
            for (int k = 0; k < LANES; k++) {
                UNROLLED(role, ROLES) uneven[role][k] = next.moved[role] - moved[role];
                if (first + k + 1 < end) advance(&next, batch, 1);
            }
        }
        if (job->kind == PRODUCT) product_lanes(&group, &job->product);
        else if (job->kind == UPDATE) update_lanes(&group, &job->update);
        else if (job->kind == SYSTEM) system_lanes(&group, &job->system, &factored);
        else reduction_lanes(&group, &job->reduction);
        if (group.is_even) advance(&next, batch, LANES);
    }
}
