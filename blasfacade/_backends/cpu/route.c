/* The choice between our loops and SciPy's BLAS. The loops take any job of levels 1 and 2, and
   the skinny ones of level 3. */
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

/* The bytes of a block. Those for gemm must be worth its copies into panels, and the others should
   stay in the second-level cache. */
enum { GEMM_ROOM = 2 << 20, ITEMS_ROOM = 256 << 10 };

/* SciPy has no mixed routines. A replay cannot convert, so only shapes and strides may count. */
static APART void route_mixed(const Job *job, Route *route) {
    enum { FEW_VECTORS = 3 };
    const Batch *batch = &job->batch;
    Job whole;
    route->takes_batch = 0;
    if (batch->axes && fits_lanes(job)) route->way = CONVERT, route->room = ITEMS_ROOM;
    else if (is_level3(job) || (items_in(batch) > FEW_VECTORS && as_one_product(job, &whole)))
        route->way = CONVERT, route->room = GEMM_ROOM;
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

int run_on_cpu(const Job *job, int vendor_only, Route *route) {
    if (job->batch.axes && !route->takes_batch) return run_batch(job, vendor_only, route);
    if (route->way == VENDOR) {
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
    return (Cpu){processors, vector_bits, on_own_threads, run_unstaged, pass_in, pass_out};
}
