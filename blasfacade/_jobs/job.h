/* What can be asked of a job of any kind. */
#ifndef BLASFACADE_JOB_H
#define BLASFACADE_JOB_H
#include "layout.h"

static inline void start_job(Job *job, int kind) { job->kind = kind, job->batch.axes = 0; }

/* Views that the operation does not use stay copies of z. */
HOT Map *start_map(Job *job, int op, View z) {
    Map *map = &job->map;
    start_job(job, MAP);
    map->op = op, map->dtype = z.dtype;
    set_view(&map->z, z), set_view(&map->x, z), set_view(&map->y, z);
    map->alpha = host_scalar(1), map->beta = host_scalar(0);
    map->triangle = FULL, map->real_diagonal = 0, map->device_param = 0;
    return map;
}

/* Null for the output of a reduction, which is a number. */
static inline View *view_in(Job *job, int role) {
    View *views[][ROLES] = {
        [MAP] = {&job->map.z, &job->map.x, &job->map.y},
        [REDUCTION] = {0, &job->reduction.x, &job->reduction.y},
        [PRODUCT] = {&job->product.y, &job->product.a.cells, &job->product.x},
        [UPDATE] = {&job->update.a.cells, &job->update.x, &job->update.y},
    };
    return views[job->kind][role];
}

/* Whether a job is more than a matrix-vector routine could do. */
HOT int is_level3(const Job *job) {
    const Product *product = &job->product;
    const Update *update = &job->update;
    if (job->kind == PRODUCT)
        return product->y.cols > 1 || product->a.structure == SYMMETRIC ||
               (product->a.structure == TRIANGULAR && !is_host(&product->alpha, 1));
    return job->kind == UPDATE &&
           (update->x.cols > 1 || update->a.structure == SYMMETRIC || !is_host(&update->beta, 1));
}

static inline Index items_in(const Batch *batch) {
    Index items = 1;
    for (int axis = 0; axis < batch->axes; axis++) items *= batch->shape[axis];
    return items;
}

/* Makes `item`, a copy of a job, into the job of one index of its batch, counted in C order. */
static inline void select_item(Job *item, const Job *job, Index number) {
    Index offsets[ROLES] = {0};
    for (int axis = job->batch.axes - 1; axis >= 0; number /= job->batch.shape[axis--])
        for (int role = 0; role < ROLES; role++)
            offsets[role] += number % job->batch.shape[axis] * job->batch.strides[role][axis];
    item->batch.axes = 0;
    for (int role = 0; role < ROLES; role++) {
        View *view = view_in(item, role);
        if (view) view->data = view_in((Job *)job, role)->data + offsets[role];
        else item->reduction.result = (char *)job->reduction.result + offsets[role];
    }
}

#endif
