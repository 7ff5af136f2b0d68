/* The choice between our loops and SciPy's BLAS. The loops take any job of levels 1 and 2, and
   the skinny ones of level 3. */
#include <math.h>
#include <string.h>

#include "cpu.h"
#include "rules.h"

HOT int loops_win(const Job *job) {
    switch (job->kind) {
    case MAP: return map_wins(&job->map);
    case REDUCTION: return reduction_wins(&job->reduction);
    case PRODUCT:
        return is_level3(job) ? matrix_product_wins(&job->product) : product_wins(&job->product);
    case UPDATE:
        return is_level3(job) ? matrix_update_wins(&job->update) : update_wins(&job->update);
    default: return 1;
    }
}

static APART void try_scipy(const Job *job, int vendor_only, Route *route) {
    lower(job, &scipy_limits, route);
    if (!is_level3(job)) avoid_staging(route, vendor_only);
    if (route->way == VENDOR && !is_safe_for_openblas(&route->call)) route->way = OWN;
}

/* Otherwise the items' routes may differ. */
static int has_host_factors(const Job *job) {
    return !factor_in((Job *)job, FIRST_FACTOR)->device &&
           !factor_in((Job *)job, SECOND_FACTOR)->device;
}

/* A batch that is one product may be a skinny one, and items that the loops take need no
   staging. */
static APART void route_any_batch(const Job *job, int vendor_only, Route *route) {
    Job whole;
    route->takes_batch = !vendor_only && as_one_product(job, &whole) && loops_win(&whole);
    if (route->takes_batch) return;
    route_batch(job, vendor_only, route);
    if (route->way == STAGE && !vendor_only && is_level3(job) && has_host_factors(job) &&
        loops_win(job))
        route->way = OWN, route->takes_batch = 0;
}

static APART int run_as_one(const Job *job) {
    Job whole;
    return as_one_product(job, &whole), run_on_cpu(&whole, 0, &(Route){OWN});
}

/* The bytes of a converted block. Those for a large gemm must be worth its copies into panels, and
   the others should stay in the second-level caches. */
enum { MOST_ROOM = 2 << 20, ROOM_PER_THREAD = 256 << 10 };

/* So many passes over a large matrix take less time than converting it. */
enum { FEW_VECTORS = 4 };

static int is_bound_by_memory(const Job *job) {
    const View *y = &job->product.y;
    if (job->kind != PRODUCT) return 1;
    return least(least(y->rows, y->cols), job->product.x.rows) <= MAX_SKINNY;
}

static int has_mixed_loops(const Job *job) {
    const View *y = &job->product.y;
    if (job->batch.axes && has_small_items(job)) return 0;
    if (!is_level3(job)) return 1;
    return job->kind == PRODUCT && least(y->rows, y->cols) <= FEW_VECTORS &&
           least(most(y->rows, y->cols), job->product.x.rows) > MAX_SKINNY;
}

/* SciPy has no mixed routines. A replay cannot convert, so only shapes and strides may count. */
static APART void route_mixed(const Job *job, Route *route) {
    Job whole;
    int is_one = items_in(&job->batch) > FEW_VECTORS && as_one_product(job, &whole);
    route->takes_batch = 0;
    if (!is_one && has_mixed_loops(job)) return;
    route->way = CONVERT, route->room = MOST_ROOM;
    if (is_bound_by_memory(is_one ? &whole : job))
        route->room = least(processors * ROOM_PER_THREAD, MOST_ROOM);
}

void route_on_cpu(const Job *job, int vendor_only, Route *route) {
    route->way = OWN;
    if (is_mixed(job)) route_mixed(job, route);
    else if (job->batch.axes) route_any_batch(job, vendor_only, route);
    else if (vendor_only || !loops_win(job)) try_scipy(job, vendor_only, route);
}

static void multiply_by(Scalar factor, int op, View z, int triangle, const Batch *batch) {
    Job job;
    Map *map = start_map(&job, op, z);
    map->alpha = map->beta = factor, map->triangle = triangle;
    straighten(&map->z, &map->x, &map->y, &map->triangle, 0);
    if (!batch || !batch->axes) return run_map(map);
    job.batch = *batch;
    memset(job.batch.strides[FIRST_INPUT], 0, (ROLES - FIRST_INPUT) * sizeof *batch->strides);
    run_batch(&job, 0, &(Route){OWN});
}

/* OpenBLAS gives a real beta an imaginary 0, which turns an infinity into NaN, but skips a 1. */
static APART void apply_real_beta(const Job *job, BlasCall *call) {
    if (job->kind == MAP || !call->beta.real || call->beta.re == 0 || call->beta.re == 1) return;
    int triangle = job->kind == UPDATE ? job->update.a.triangle : FULL;
    multiply_by(call->beta, RESCALE, *view_in((Job *)job, OUTPUT), triangle, &job->batch);
    call->beta = host_scalar(1);
}

/* MKL and OpenBLAS for Arm can give NaN for two infinities. */
static APART void run_vendor_norm(const Reduction *job, const BlasCall *call) {
    call_scipy(call);
    double norm = is_single(call->dtype) ? *(float *)call->result : *(double *)call->result;
    if (isnan(norm)) run_reduction(job);
}

int run_on_cpu(const Job *job, int vendor_only, Route *route) {
    if (job->batch.axes && !route->takes_batch) return run_batch(job, vendor_only, route);
    if (route->way == VENDOR) {
        if (route->call.family == BLAS_NRM2)
            return run_vendor_norm(&job->reduction, &route->call), 0;
        if (is_complex(route->call.dtype)) apply_real_beta(job, &route->call);
        return call_in_safe_blocks(&route->call), 0;
    }
    if (job->batch.axes) return run_as_one(job);
    switch (job->kind) {
    case MAP: return run_map(&job->map), 0;
    case REDUCTION: return run_reduction(&job->reduction), 0;
    case PRODUCT:
        if (is_mixed(job)) return run_mixed_product(&job->product);
        return (is_level3(job) ? run_matrix_product : run_product)(&job->product);
    case UPDATE:
        if (is_mixed(job)) return run_mixed_update(&job->update), 0;
        return (is_level3(job) ? run_skinny_update : run_update)(&job->update);
    case TRANSFER: return run_transfer(&job->transfer), 0;
    default: return run_batch(job, vendor_only, route);
    }
}

static int run_unstaged(const Job *job) {
    Route route;
    route_on_cpu(job, 0, &route);
    return run_on_cpu(job, 0, &route);
}

Cpu describe_cpu(void) {
    return (Cpu){&processors, vector_bits, on_own_threads, run_unstaged, pass_in, pass_out};
}
