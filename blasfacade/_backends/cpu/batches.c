/* Who runs a batch: the loops for small items, one call of the vendor, or each item's own route. */
#include <stdatomic.h>

#include "cpu.h"
#include "formula.h"
#include "loops/batch.h"

/* Beyond this order the vendor is ahead of the lanes if it takes the whole batch in one product, or
   if too few items leave most lanes empty. */
enum { TINY_ORDER = 5, FEW_ITEMS = 3 };
/* From this size on, a rank-1 update is too little work to repay the move into lanes. */
enum { WIDE_UPDATE_BYTES = 1024 };
/* From this many elements on, the loops for one matrix or line repay their set-up. */
enum { LARGE_ITEM = 1024 };
/* OpenBLAS keeps a real gemm of up to this many multiplications, and a complex one of an eighth as
   many, on the calling thread. */
enum { UNTHREADED_GEMM = 1 << 18 };

static Index order_of(const Job *job) {
    const View *x = job->kind == PRODUCT ? &job->product.x : &job->update.x;
    return most(x->rows, job->kind == PRODUCT ? job->product.y.rows : job->update.y.rows);
}

void route_batch(const Job *job, int vendor_only, Route *route) {
    route->way = OWN, route->takes_batch = 0;
    if (job->kind != PRODUCT && job->kind != UPDATE) return;
    int is_small = fits_lanes(job), prefers_lanes = is_small && !vendor_only;
    if (prefers_lanes && order_of(job) <= TINY_ORDER) return;
    lower(job, &scipy_limits, route);
    if (prefers_lanes && items_in(&job->batch) > FEW_ITEMS) {
        if (!route->takes_batch || job->product.a.structure != GENERAL)
            route->way = OWN, route->takes_batch = 0;
    } else if (route->takes_batch) {
        if (!is_safe_for_openblas(&route->call)) route->way = OWN, route->takes_batch = 0;
    } else if (is_small && route->way != VENDOR) route->way = OWN;
    else if (!is_level3(job) && !vendor_only) route->way = OWN;
    else if (!is_level3(job)) avoid_staging(route, vendor_only);
}

HOT void move_as(Formula job, int to, int from, Index count, Index to_step, Index from_step) {
    job.op = ASSIGN, job.kinds[0] = to, job.kinds[1] = from;
    for (Index i = 0; i < count; i++) move_number(&job, i * to_step, i * from_step);
}

/* A batch of formulas, a line at a time. Numbers that stay as they are get loops by their size. */
static void move_numbers(const Job *job) {
    const Batch *batch = &job->batch;
    Formula line = job->formula;
    if (!batch->axes) return move_number(&line, 0, 0);
    const int last = batch->axes - 1, to = line.kinds[0], from = line.kinds[1];
    const int size = to == from && to <= BOOL ? item_size(to) : 0;
    const Index count = batch->shape[last], items = items_in(batch);
    const Index to_step = batch->strides[OUTPUT][last];
    const Index from_step = batch->strides[FIRST_INPUT][last];
    const Index picked = line.op == ASSIGN ? 0 : operand_of(&line, 2).whole * line.stride;
    Cursor at;
    seek(&at, batch, 0);
    for (Index done = 0; done < items; done += count, advance(&at, batch, count)) {
        for (int role = OUTPUT; role <= FIRST_INPUT; role++)
            line.cells[role] = job->formula.cells[role] + at.moved[role];
        line.cells[line.op == GATHER] += picked;
        if (size && to_step == size && from_step == size)
            memcpy(line.cells[0], line.cells[1], count * size);
        else if (size == 4) move_as(line, INT32, INT32, count, to_step, from_step);
        else if (size == 8 && to != COMPLEX64)
            move_as(line, INT64, INT64, count, to_step, from_step);
        else move_as(line, to, from, count, to_step, from_step);
    }
}

/* Items lie alike, so none needs staging, but their addresses and values may change the route. */
static int run_item(Job *item, int vendor_only, int own_only) {
    Route route;
    if (item->kind == SYSTEM) return run_system_step(&item->system);
    if (item->kind == REDUCTION && item->reduction.op == NOT_FINITE) {
        int found = 0, *shared = item->reduction.result;
        item->reduction.result = &found;
        run_reduction(&item->reduction);
        if (found) __atomic_store_n(shared, 1, __ATOMIC_RELAXED);
        return 0;
    }
    if (item->kind != REDUCTION) {
        read_factor(factor_in(item, FIRST_FACTOR), dtype_of(item));
        read_factor(factor_in(item, SECOND_FACTOR), dtype_of(item));
        if (!has_work(item)) return 0;
    }
    if (own_only) route.way = OWN;
    else route_on_cpu(item, vendor_only, &route);
    return run_on_cpu(item, vendor_only, &route);
}

typedef struct { const Job *job; int vendor_only, own_only; atomic_int status; } Items;

static void run_items(void *context, int rank, Index first, Index end) {
    Items *all = context;
    const Job *job = all->job;
    Job item;
    Cursor at;
    for (seek(&at, &job->batch, first); first < end; first++, advance(&at, &job->batch, 1)) {
        item.kind = job->kind, item.batch.axes = 0;
        memcpy(&item.map, &job->map, most(sizeof(Map), sizeof(Product)));
        for (int role = 0; role < ROLES; role++) move_role(&item, role, at.moved[role]);
        if (run_item(&item, all->vendor_only, all->own_only)) all->status = -1;
    }
}

static Index bytes_in_item(const Job *job) {
    Index bytes = CACHE_LINE;
    for (int role = 0; role < VIEW_ROLES; role++) {
        const View *view = view_in((Job *)job, role);
        if (view) bytes = most(bytes, bytes_of(view, view->dtype));
    }
    return bytes;
}

static int stays_on_its_thread(const BlasCall *call) {
    return call->family == BLAS_GEMM &&
           (double)call->m * call->n * call->k <= UNTHREADED_GEMM >> 3 * is_complex(call->dtype);
}

/* The team shares out the items, unless they are few and each can use it, or OpenBLAS's own. */
static int run_each(const Job *job, int vendor_only, const Route *route) {
    Index items = items_in(&job->batch), bytes = bytes_in_item(job);
    int threads = threads_for(items, bytes), guests = 0;
    Items all = {job, vendor_only, route->way != VENDOR && !is_level3(job), 0};
    if (all.own_only) {
        if (bytes >= LARGE_BYTES && items < 4 * processors && job->kind != SYSTEM) threads = 1;
    } else if (route->way == VENDOR && job->product.y.cols > 1 && stays_on_its_thread(&route->call))
        threads = 1 + (guests = pass_in_guests(threads - 1));
    else threads = 1;
    if (threads == 1) all.own_only = 0;
    share_units(run_items, &all, items, bytes, threads);
    while (guests--) pass_out();
    return all.status;
}

static int has_lines_side_by_side(const Job *job) {
    const View *x = &job->reduction.x;
    Index stride = magnitude(job->batch.strides[FIRST_INPUT][job->batch.axes - 1]);
    return job->reduction.op <= IAMIN && stride < magnitude(x->row_step) * item_size(x->dtype);
}

int has_small_items(const Job *job) {
    const View *x = &job->reduction.x;
    if (fits_lanes(job)) return 1;
    return job->kind == REDUCTION && job->reduction.op <= IAMIN && x->rows * x->cols < LARGE_ITEM &&
           !has_lines_side_by_side(job);
}

static int is_elementwise(const Map *job) {
    if (job->op == RESCALE && (job->triangle != FULL || job->real_diagonal)) return 0;
    return job->z.rows * job->z.cols < LARGE_ITEM;
}

static int is_wide_update(const Job *job) {
    const View *a = &job->update.a.cells;
    return job->kind == UPDATE && job->update.a.triangle == FULL &&
           (a->row_step == 1 || a->col_step == 1) && bytes_of(a, a->dtype) >= WIDE_UPDATE_BYTES;
}

int run_batch(const Job *job, int vendor_only, const Route *route) {
    if (job->kind == FORMULA) return move_numbers(job), 0;
    if (route->way != VENDOR && fits_lanes(job) && !is_wide_update(job)) return run_in_lanes(job);
    if (!job->batch.axes) return run_item((Job *)job, 0, 1);
    if (job->kind == MAP && is_elementwise(&job->map)) return map_in_blocks(job), 0;
    if (job->kind == REDUCTION && has_lines_side_by_side(job)) return reduce_side_by_side(job);
    return run_each(job, vendor_only, route);
}
