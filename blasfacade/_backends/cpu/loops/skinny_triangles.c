/* A small triangle on many right sides, and a large one on a few. */
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "skinny.h"

typedef struct { const Product *job; double bytes; int threads, pieces; } Sides;

/* The loop wants whole strips of right sides, side by side. Others go by way of scratch. */
static void sides_piece(void *context, int piece) {
    const Sides *all = context;
    Product part = *all->job;
    const Loops *loops = widest_loops(part.dtype);
    const View sides = transposed(part.y);
    _Alignas(CACHE_LINE) char space[BLOCK_BYTES];
    Index size = item_size(part.dtype), strip = STRIP_BYTES / size, n = sides.cols;
    Index height = rows_in(sizeof space, n, part.dtype);
    Range own = part_of(sides.rows, strip, piece, all->pieces);
    Lookahead ahead = start_lookahead(all->bytes / all->threads);
    for (Index top = own.first; top < own.end; top += height) {
        View block = block_of(sides, top, 0, least(height, own.end - top), n), strips = block;
        expect_block(&ahead, OUTPUT, sides, top + height, 0, height, n);
        if (wants_copy(&block) || block.rows % strip) {
            strips = compact_view(space, round_up(block.rows, strip), n, part.dtype);
            if (block.rows % strip) memset(space, 0, strips.rows * n * size);
            loops->read_block(&strips, &block, &ahead);
        }
        part.y = transposed(strips);
        loops->triangle_on_strips(&part, &ahead);
        if (strips.data == space) loops->write_block(&strips, &block, &ahead);
    }
}

void run_small_triangle(const Product *job) {
    Sides all = {job, bytes_of(&job->y, job->dtype)};
    all.threads = threads_for_bytes(all.bytes);
    all.pieces = pieces_for_bytes(all.bytes, all.threads);
    run_pieces(sides_piece, &all, all.pieces, all.threads);
}

/* A large triangle is halved into rectangles, down to this order, where level 2 takes over. */
enum { LEAF = 32 };

typedef struct {
    Product job;  /* with x in scratch, and alpha 1 */
    Sweep stored; /* its matrix as contiguous columns, which hold `triangle` */
    int triangle, is_turned; /* the second if they are the rows of the job's matrix */
    int threads;
    /* For products: each thread's sums. */
    char *sums;
    Index sums_bytes;
    /* For solves: strips of unknowns are taken, and finished, in order. */
    Index height, strips;
    _Alignas(128) atomic_llong taken;
    _Alignas(128) atomic_llong finished;
} Plan;

static Index middle_of(Range range) {
    return range.first + round_up((length_of(range)) / 2, LEAF);
}

static void multiply_diagonal(const Plan *plan, const Sweep *stored, View sums, Range range) {
    Index n = length_of(range);
    if (n > LEAF) {
        Range first = {range.first, middle_of(range)}, second = {first.end, range.end};
        int is_lower = plan->triangle == LOWER;
        multiply_diagonal(plan, stored, sums, first);
        sweep(stored, is_lower ? second : first, is_lower ? first : second);
        return multiply_diagonal(plan, stored, sums, second);
    }
    _Alignas(CACHE_LINE) char space[LEAF * sizeof(Complex) + SPARE_BYTES];
    Product leaf = plan->job;
    leaf.a.cells = block_of(leaf.a.cells, range.first, range.first, n, n);
    leaf.a.rows = leaf.a.cols = n, leaf.beta = host_scalar(1);
    for (Index j = 0; j < sums.cols && n > 0; j++) {
        leaf.x = column_of(plan->job.x, range, j), leaf.y = column_of(sums, range, j);
        widest_loops(leaf.dtype)->triangle_product(&leaf, space);
    }
}

static View sums_of(const Plan *plan, int piece) {
    View sums = plan->job.x;
    return sums.data = plan->sums + piece * plan->sums_bytes, sums.conj = 0, sums;
}

static void multiply_piece(void *context, int piece) {
    const Plan *plan = context;
    Index n = plan->job.a.rows;
    Range cols = part_of_triangle(n, plan->triangle, piece, plan->threads);
    View sums = sums_of(plan, piece);
    Sweep stored = plan->stored;
    int is_triangular = plan->job.a.structure == TRIANGULAR;
    if (!is_triangular || !plan->is_turned) stored.straight = sums;
    if (!is_triangular || plan->is_turned) stored.turned = sums;
    memset(sums.data, 0, plan->sums_bytes);
    multiply_diagonal(plan, &stored, sums, cols);
    sweep(&stored, plan->triangle == LOWER ? (Range){cols.end, n} : (Range){0, cols.first}, cols);
}

/* Adds a share of each thread's sums to the first one's. */
static void join_piece(void *context, int piece) {
    const Plan *plan = context;
    int real = real_dtype(plan->job.dtype);
    Range part = part_of(plan->sums_bytes / item_size(real), CACHE_LINE, piece, plan->threads);
    View total = column_of(compact_view(plan->sums, 0, 0, real), part, 0), more = total;
    for (int k = 1; k < plan->threads && total.rows; k++) {
        more.data += plan->sums_bytes;
        widest_loops(real)->map(&(Map){AXPY, real, total, more, more, host_scalar(1)});
    }
}

/* Takes from the `unknowns` their terms in the `known` ones. */
static void subtract_terms(const Plan *plan, Range unknowns, Range known) {
    if (plan->is_turned) sweep(&plan->stored, known, unknowns);
    else sweep(&plan->stored, unknowns, known);
}

static int goes_forwards(const Plan *plan) { return (plan->triangle == LOWER) != plan->is_turned; }

static void solve_diagonal(const Plan *plan, Range range) {
    if (length_of(range) > LEAF) {
        Range halves[2] = {{range.first, middle_of(range)}, {middle_of(range), range.end}};
        Range earlier = halves[!goes_forwards(plan)], later = halves[goes_forwards(plan)];
        solve_diagonal(plan, earlier);
        subtract_terms(plan, later, earlier);
        return solve_diagonal(plan, later);
    }
    _Alignas(CACHE_LINE) char sums[LEAF * sizeof(Complex) + SPARE_BYTES];
    Product leaf = plan->job;
    for (Index j = 0; j < plan->job.x.cols; j++) {
        leaf.x = leaf.y = column_of(plan->job.x, (Range){0, leaf.a.rows}, j);
        loops_for_batches(leaf.dtype)->solve(&leaf, sums, range.first, range.end);
    }
}

/* The unknowns of some strips, which are counted in the order of solving. */
static Range unknowns_of(const Plan *plan, Index first, Index end) {
    Index from = goes_forwards(plan) ? first : plan->strips - end;
    Index to = from + end - first;
    return (Range){from * plan->height, least(to * plan->height, plan->job.a.rows)};
}

/* Others will wait for these unknowns in turn, so the time goes to fetching what they need. */
static void await_strips(Plan *plan, Index strips, Range own, Range known) {
    enum { TURNS_BEFORE_YIELDING = 1 << 9 };
    const Sweep *a = &plan->stored;
    Lookahead idle = start_lookahead(INFINITY);
    Range rows = plan->is_turned ? known : own, cols = plan->is_turned ? own : known;
    expect(&idle, FIRST_INPUT, bent_block(a->cells, a->bend, rows, cols), a->bend);
    expect(&idle, SECOND_INPUT, bent_block(a->cells, a->bend, own, own), a->bend);
    for (Index turn = 0; plan->finished < strips; turn++) {
        idle.work += 4;
        make_requests(&idle);
        if (turn > TURNS_BEFORE_YIELDING) sched_yield();
    }
}

/* A strip waits only for strips that a running thread has taken, so one thread can do them all. */
static void solve_strips(void *context, int piece) {
    Plan *plan = context;
    for (Index strip; (strip = atomic_fetch_add(&plan->taken, 1)) < plan->strips;) {
        Range own = unknowns_of(plan, strip, strip + 1);
        /* Half of the rest at a time: long runs first, and little to do after the last wait. */
        for (Index used = 0, end; used < strip; used = end) {
            end = used + ceil_div(strip - used, 2);
            if (plan->finished < end) await_strips(plan, end, own, unknowns_of(plan, used, end));
            subtract_terms(plan, own, unknowns_of(plan, used, end));
        }
        solve_diagonal(plan, own);
        plan->finished = strip + 1;
    }
}

static void solve_large(Plan *plan) {
    enum { GRAIN = 2 * LEAF, STRIPS_EACH = 4, LONG_RUN_BYTES = 1 << 12 };
    Index n = plan->job.a.rows, size = item_size(plan->job.dtype);
    /* A strip cuts across the stored columns, unless those are rows, and short runs are slow. */
    Index height = least(n / (STRIPS_EACH * plan->threads), LONG_RUN_BYTES / size);
    plan->height = plan->threads == 1 ? n : plan->is_turned ? GRAIN : round_up(height, GRAIN);
    plan->strips = ceil_div(n, plan->height), plan->taken = plan->finished = 0;
    plan->stored.alpha = host_scalar(-1);
    *(plan->is_turned ? &plan->stored.turned : &plan->stored.straight) = plan->job.x;
    run_pieces(solve_strips, plan, plan->threads, plan->threads);
}

static void describe_storage(Plan *plan, const Matrix *a) {
    int by_rows = is_stored_by_rows(a), is_hermitian = a->structure == HERMITIAN;
    Sweep *stored = &plan->stored;
    stored->cells = by_rows ? transposed(a->cells) : a->cells, stored->alpha = host_scalar(1);
    stored->conj_turned = is_hermitian && is_complex(a->cells.dtype);
    stored->cells.conj ^= by_rows && stored->conj_turned;
    plan->triangle = by_rows ? flipped(a->triangle) : a->triangle;
    plan->is_turned = by_rows || a->transposed;
    if (a->storage != PACKED) return;
    stored->bend = a->triangle == UPPER ? 1 : -1;
    stored->cells.col_step = a->triangle == UPPER ? 0 : a->rows;
}

static int threads_for_triangle(const Product *job, Index vectors) {
    enum { FEWEST_COLUMNS = 64 }; /* for each thread */
    Index bytes = triangle_bytes(&job->a, job->dtype) * vectors;
    if (bytes < (job->solve ? SHARED_SOLVE_BYTES : LARGE_TRIANGLE_BYTES)) return 1;
    return most(least(job->a.rows / FEWEST_COLUMNS, processors), 1);
}

/* The triangle is dense or packed, and its lines are contiguous. */
int run_large_triangle(const Product *job) {
    enum { MAX_SCRATCH_VECTORS = 4 * (1 + MAX_THREADS) };
    const int dtype = job->dtype;
    const Loops *loops = widest_loops(dtype);
    Index n = job->a.rows, width = least(job->y.cols, MAX_VECTORS);
    Plan plan = {*job, .threads = threads_for_triangle(job, width)};
    /* Each thread of a product has sums of its own, which must stay few beside the matrix. */
    if (!job->solve) width = least(width, most(MAX_SCRATCH_VECTORS / (1 + plan.threads), 1));
    plan.job.alpha = host_scalar(1);
    describe_storage(&plan, &job->a);
    /* An odd number of cache lines apart, the vectors do not compete for the same sets. */
    Index column_bytes = round_up(n * item_size(dtype), CACHE_LINE) | CACHE_LINE;
    Index copies = job->solve ? 1 : 1 + plan.threads;
    char *space = aligned_alloc(CACHE_LINE, column_bytes * width * copies);
    if (!space) return -1;
    Lookahead none = start_lookahead(0);
    for (Index left = 0; left < job->y.cols; left += width) {
        Index cols = least(width, job->y.cols - left);
        View x = block_of(job->x, 0, left, n, cols), y = block_of(job->y, 0, left, n, cols);
        View copy = {space, n, cols, 1, column_bytes / item_size(dtype), x.conj, dtype};
        loops->read_block(&copy, &x, &none);
        plan.job.x = plan.stored.x = copy;
        if (job->solve) {
            if (!is_host(&job->alpha, 1))
                loops->map(&(Map){SCALE, dtype, copy, copy, copy, job->alpha});
            solve_large(&plan);
            loops->write_block(&copy, &y, &none);
        } else {
            plan.sums = space + column_bytes * width, plan.sums_bytes = column_bytes * cols;
            run_pieces(multiply_piece, &plan, plan.threads, plan.threads);
            run_pieces(join_piece, &plan, plan.threads, plan.threads);
            loops->map(&(Map){COMBINE, dtype, y, sums_of(&plan, 0), y, job->alpha, job->beta});
        }
    }
    return free(space), 0;
}
