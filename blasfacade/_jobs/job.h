/* What can be asked of a job of any kind. */
#ifndef BLASFACADE_JOB_H
#define BLASFACADE_JOB_H
#include "layout.h"
#include "number.h"

static inline void start_job(Job *job, int kind) {
    job->kind = kind, job->tf32 = 0, job->batch.axes = 0;
}

/* Views that the operation does not use stay copies of z. */
HOT Map *start_map(Job *job, int op, View z) {
    Map *map = &job->map;
    start_job(job, MAP);
    map->op = op, map->dtype = widened(z.dtype);
    set_view(&map->z, z), set_view(&map->x, z), set_view(&map->y, z);
    map->alpha = host_scalar(1), map->beta = host_scalar(0);
    map->triangle = FULL, map->real_diagonal = 0, map->device_param = 0;
    return map;
}

static inline Formula *start_assignment(Job *job, char *target, int target_kind, const char *source,
                                        int source_kind) {
    start_job(job, FORMULA);
    job->formula = (Formula){{target, (char *)source}, 0, {target_kind, source_kind}, ASSIGN};
    return &job->formula;
}

/* Null for a role that is one number. */
static inline View *view_in(Job *job, int role) {
    View *views[FORMULA + 1][ROLES] = {
        [MAP] = {&job->map.z, &job->map.x, &job->map.y},
        [REDUCTION] = {0, &job->reduction.x, &job->reduction.y},
        [PRODUCT] = {&job->product.y, &job->product.a.cells, &job->product.x},
        [UPDATE] = {&job->update.a.cells, &job->update.x, &job->update.y},
        [SYSTEM] = {&job->system.a, &job->system.b, &job->system.pivots},
    };
    return views[job->kind][role];
}

/* Null for a job that has no such factor. */
static inline Scalar *factor_in(Job *job, int role) {
    int second = role == SECOND_FACTOR;
    if (job->kind == MAP) return second ? &job->map.beta : &job->map.alpha;
    if (job->kind == PRODUCT) return second ? &job->product.beta : &job->product.alpha;
    return job->kind != UPDATE ? 0 : second ? &job->update.beta : &job->update.alpha;
}

/* Where a job keeps the address of a role. Null if it has no such role. */
static inline void *address_in(Job *job, int role) {
    if (job->kind == FORMULA) return role <= FIRST_INPUT ? &job->formula.cells[role] : 0;
    if (job->kind == REDUCTION && role == OUTPUT) return &job->reduction.result;
    if (role < VIEW_ROLES) return &view_in(job, role)->data;
    if (job->kind == SYSTEM) return role == FIRST_FACTOR ? &job->system.info : 0;
    return factor_in(job, role) ? &factor_in(job, role)->device : 0;
}

static inline void move_role(Job *job, int role, Index bytes) {
    char *address;
    if (!bytes) return;
    __builtin_memcpy(&address, address_in(job, role), sizeof address);
    address += bytes;
    __builtin_memcpy(address_in(job, role), &address, sizeof address);
}

/* Of a map, a reduction, a product or an update. */
HOT int dtype_of(const Job *job) {
    if (job->kind == MAP) return job->map.dtype;
    if (job->kind == REDUCTION) return job->reduction.dtype;
    return job->kind == PRODUCT ? job->product.dtype : job->update.dtype;
}

HOT int any_differs(int dtype, const View *a, const View *b, const View *c) {
    return ((a->dtype ^ dtype) | (b->dtype ^ dtype) | (c->dtype ^ dtype)) != 0;
}

HOT int is_mixed_map(const Map *job) { return any_differs(job->dtype, &job->z, &job->x, &job->x); }

HOT int is_mixed_reduction(const Reduction *job) {
    return any_differs(job->dtype, &job->x, &job->y, &job->y);
}

HOT int is_mixed(const Job *job) {
    const Product *p = &job->product;
    const Update *u = &job->update;
    if (job->kind == MAP) return is_mixed_map(&job->map);
    if (job->kind == REDUCTION) return is_mixed_reduction(&job->reduction);
    if (job->kind == PRODUCT) return any_differs(p->dtype, &p->a.cells, &p->x, &p->y);
    return job->kind == UPDATE && any_differs(u->dtype, &u->a.cells, &u->x, &u->y);
}

/* Whether a map only moves elements, so that even a NaN's payload must survive. */
static inline int keeps_bits(const Map *job) {
    return (job->op == COPY || job->op == SWAP) && job->x.dtype == job->z.dtype &&
           item_size(job->z.dtype) <= item_size(job->dtype);
}

/* Whether a job is more than a matrix-vector routine could do. */
HOT int is_level3(const Job *job) {
    const Product *product = &job->product;
    const Update *update = &job->update;
    if (job->kind == PRODUCT)
        return product->y.cols > 1 || product->a.structure == SYMMETRIC ||
               (product->a.structure == TRIANGULAR && !is_host(&product->alpha, 1));
    return job->kind == UPDATE &&
           (update->x.cols > 1 || update->a.structure == SYMMETRIC || !is_host(&update->beta, 1) ||
            (update->a.structure == GENERAL && update->a.triangle != FULL));
}

/* A GENERAL update, as if it had no triangle. The roles stay. */
static inline Product full_product(const Update *job) {
    return (Product){job->dtype,   general_matrix(job->x), transposed(job->y),
                     job->a.cells, job->alpha,             job->beta};
}

static inline Index items_in(const Batch *batch) {
    Index items = 1;
    for (int axis = 0; axis < batch->axes; axis++) items *= batch->shape[axis];
    return items;
}

static inline int moves(const Batch *batch, int role) {
    for (int axis = 0; axis < batch->axes; axis++)
        if (batch->strides[role][axis]) return 1;
    return 0;
}

/* Makes a factor that the host can read a host scalar. */
HOT void read_factor(Scalar *factor, int dtype) {
    if (!factor->device) return;
    const char *data = factor->device;
    Quantity value = dtype == FLOAT64 ? decode(load_parts(data, FLOAT64), FLOAT64)
                                    : decode(load_parts(data, dtype), dtype);
    factor->re = value.re, factor->im = value.im, factor->device = 0, factor->real = value.im == 0;
}

/* What is left of a product or an update whose alpha is 0. A packed triangle's beta is 1. */
static APART void restate_as_rescaling(Job *job) {
    const int is_update = job->kind == UPDATE;
    const View z = *view_in(job, OUTPUT);
    Map map = {RESCALE, dtype_of(job), z, z, z, host_scalar(1), *factor_in(job, SECOND_FACTOR)};
    if (is_update) map.triangle = job->update.a.triangle;
    map.real_diagonal = is_update && job->update.a.structure == HERMITIAN;
    straighten(&map.z, &map.x, &map.y, &map.triangle, 0);
    job->kind = MAP, job->map = map;
    for (int axis = 0; axis < job->batch.axes; axis++)
        for (int role = FIRST_INPUT; role < VIEW_ROLES; role++)
            job->batch.strides[role][axis] = job->batch.strides[OUTPUT][axis];
}

/* For a job whose factors have just been read. A host alpha of 0 restates it, or leaves none. */
HOT int has_work(Job *job) {
    if (!is_host(factor_in(job, FIRST_FACTOR), 0)) return 1;
    if (job->kind == MAP) return job->map.op != AXPY;
    if (is_host(factor_in(job, SECOND_FACTOR), 1)) return 0;
    return restate_as_rescaling(job), 1;
}

static inline void move_axis(Batch *batch, int from, int to) {
    batch->shape[to] = batch->shape[from];
    for (int role = 0; role < ROLES; role++) batch->strides[role][to] = batch->strides[role][from];
}

/* Drops axes of length 1, and joins each to the one before it if every role continues there. */
static inline void merge_axes(Batch *batch) {
    int kept = 0;
    for (int axis = 0; axis < batch->axes; axis++) {
        Index length = batch->shape[axis];
        int continues = kept > 0;
        if (length == 1) continue;
        for (int role = 0; role < ROLES && continues; role++)
            continues = batch->strides[role][kept - 1] == length * batch->strides[role][axis];
        if (continues) length *= batch->shape[--kept];
        move_axis(batch, axis, kept);
        batch->shape[kept++] = length;
    }
    batch->axes = kept;
}

/* Makes `item` the job of one index of a batch's first `axes` axes, counted in C order. It keeps
   the other axes as its own batch. */
static inline void select_item(Job *item, const Job *job, int axes, Index number) {
    const Batch *batch = &job->batch;
    /* No record that has batches is larger than these. */
    __builtin_memcpy(item, job, __builtin_offsetof(Job, map) + most(sizeof(Map), sizeof(Product)));
    item->batch.axes = batch->axes - axes;
    for (int axis = axes; axis < batch->axes; axis++) {
        item->batch.shape[axis - axes] = batch->shape[axis];
        for (int role = 0; role < ROLES; role++)
            item->batch.strides[role][axis - axes] = batch->strides[role][axis];
    }
    for (int axis = axes - 1; axis >= 0; number /= batch->shape[axis--])
        for (int role = 0; role < ROLES; role++)
            move_role(item, role, number % batch->shape[axis] * batch->strides[role][axis]);
}

/* Makes `part` the first or the second half of a batch. It keeps any axis of length 1, which may be
   all that says that a factor on a CPU is in an array. */
static inline void select_half(Job *part, const Job *job, int second) {
    int axis = 0;
    while (job->batch.shape[axis] == 1 && axis + 1 < job->batch.axes) axis++;
    Index length = job->batch.shape[axis], first = length / 2;
    select_item(part, job, 0, 0);
    part->batch.shape[axis] = second ? length - first : first;
    for (int role = 0; role < ROLES; role++)
        move_role(part, role, second * first * job->batch.strides[role][axis]);
}

#endif
