/* Cuts large jobs into pieces for several threads. The cuts depend on the size and the number of
   processors, and not on which thread takes a piece, so repeating a call gives the same bits. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

/* More pieces than threads let the quick help the slow, but each piece costs a cold start. */
enum { PIECE_BYTES = 1 << 18, MAX_SHARE = 8, MAX_PIECES = MAX_SHARE * MAX_THREADS };
/* Lines cut shorter than this starve the prefetcher, and their writers fight over the ends. */
enum { RUN_BYTES = 1 << 14 };
enum { MIN_TRIANGLE_COLUMNS = 64 }; /* for each thread */

typedef struct {
    const Loops *loops;
    const void *job;
    int threads, pieces, by_rows;
    Index length; /* of the axis that is cut */
    void *results;
} Cuts;

static void cut_axis(Cuts *cuts, const View *view, int by_rows) {
    cuts->by_rows = by_rows;
    cuts->length = by_rows ? view->rows : view->cols;
}

static Cuts share_out(const Loops *loops, const void *job, Index bytes) {
    Index threads = least(bytes / THREAD_BYTES, processors);
    Index share = least(most(bytes / threads / PIECE_BYTES, 1), MAX_SHARE);
    return (Cuts){loops, job, threads, threads * share};
}

/* Keeps the lines along which memory runs whole, unless they are too few to share out evenly. */
static Cuts plan(const Loops *loops, const void *job, const View *view, int dtype) {
    Cuts cuts = share_out(loops, job, bytes_of(view, dtype));
    cut_axis(&cuts, view, lies_by_rows(view));
    if (cuts.length < 8 * cuts.pieces) cut_axis(&cuts, view, view->rows > view->cols);
    return cuts;
}

/* The same for a view that is written: uneven shares cost less than short runs. */
static Cuts plan_writes(const Loops *loops, const void *job, const View *view, int dtype) {
    Cuts cuts = plan(loops, job, view, dtype);
    int down = !lies_by_rows(view);
    Index lines = down ? view->cols : view->rows;
    /* Even shares of whole lines cost nothing, so then much longer runs count as short. */
    int is_even = 8 * ceil_div(lines, cuts.threads) * cuts.threads <= 9 * lines;
    int short_runs =
        cuts.length * item_size(dtype) < RUN_BYTES * (is_even ? 8 * cuts.threads : cuts.pieces);
    if (cuts.by_rows == down && short_runs && 2 * lines > cuts.threads) {
        cut_axis(&cuts, view, !down);
        cuts.pieces = least(cuts.pieces, lines);
        cuts.threads = least(cuts.threads, lines);
    }
    return cuts;
}

/* Long pieces start at whole vector registers and cache lines. */
static Index piece_start(const Cuts *cuts, int piece) {
    if (piece == cuts->pieces) return cuts->length;
    Index each = cuts->length / cuts->pieces, extra = cuts->length % cuts->pieces;
    Index grain = each >= 128 ? 16 : each >= 16 ? 4 : 1;
    return (each * piece + extra * piece / cuts->pieces) & -grain;
}

static void cut(View *view, int by_rows, const Cuts *cuts, int piece) {
    Index first = piece_start(cuts, piece), step = by_rows ? view->row_step : view->col_step;
    view->data += first * step * item_size(view->dtype);
    *(by_rows ? &view->rows : &view->cols) = piece_start(cuts, piece + 1) - first;
}

static void cut_matrix(Matrix *a, const Cuts *cuts, int piece) {
    cut(&a->cells, cuts->by_rows, cuts, piece);
    a->rows = a->cells.rows;
    a->cols = a->cells.cols;
}

/* Members fetch the start of their context at once, so a copy of the job goes there. */
static void run_with_job(Work *work, const Cuts *cuts, size_t job_bytes) {
    struct { Cuts cuts; union { Map m; Reduction r; Product p; Update u; } job; } context;
    context.cuts = *cuts;
    context.cuts.job = memcpy(&context.job, cuts->job, job_bytes);
    in_parallel(work, &context, cuts->pieces, cuts->threads);
}

static void run(Work *work, Cuts *cuts) { in_parallel(work, cuts, cuts->pieces, cuts->threads); }

static void map_piece(void *context, int piece) {
    const Cuts *cuts = context;
    Map job = *(const Map *)cuts->job;
    cut(&job.z, cuts->by_rows, cuts, piece);
    cut(&job.x, cuts->by_rows, cuts, piece);
    cut(&job.y, cuts->by_rows, cuts, piece);
    cuts->loops->map(&job);
}

void large_map(const Loops *loops, const Map *job) {
    Cuts cuts = plan_writes(loops, job, &job->z, job->dtype);
    run_with_job(map_piece, &cuts, sizeof *job);
}

static void add_piece(void *context, int piece) {
    const Cuts *cuts = context;
    Reduction job = *(const Reduction *)cuts->job;
    cut(&job.x, cuts->by_rows, cuts, piece);
    cut(&job.y, cuts->by_rows, cuts, piece);
    ((Totals *)cuts->results)[piece] = cuts->loops->add_up(&job);
}

static void large_sum(Cuts cuts, const Reduction *job) {
    Totals parts[MAX_PIECES], all = {0};
    cuts.results = parts;
    run_with_job(add_piece, &cuts, sizeof *job);
    for (int piece = 0; piece < cuts.pieces; piece++) add_totals(&all, parts[piece]);
    cuts.loops->conclude(job, all);
}

/* Its size is a multiple of every dtype's. */
typedef struct { _Alignas(16) char number[16]; Index place; } Find;

static void search_piece(void *context, int piece) {
    const Cuts *cuts = context;
    Reduction job = *(const Reduction *)cuts->job;
    Find *find = (Find *)cuts->results + piece;
    Index size = item_size(job.x.dtype), place;
    cut(&job.x, 1, cuts, piece);
    job.result = &place;
    cuts->loops->reduction(&job);
    memcpy(find->number, job.x.data + place * job.x.row_step * size, size);
    find->place = piece_start(cuts, piece) + place;
}

/* Searches again, among the numbers that the pieces found. */
static void large_search(Cuts cuts, const Reduction *job) {
    Find finds[MAX_PIECES];
    cuts.results = finds;
    run(search_piece, &cuts);
    Reduction last = *job;
    last.x = compact_view((char *)finds, cuts.pieces, 1, job->x.dtype);
    last.x.row_step = sizeof(Find) / item_size(job->x.dtype);
    cuts.loops->reduction(&last);
    *(Index *)job->result = finds[*(Index *)job->result].place;
}

void large_reduction(const Loops *loops, const Reduction *job) {
    Cuts cuts = plan(loops, job, &job->x, job->dtype);
    if (job->op == IAMAX || job->op == IAMIN) large_search(cuts, job);
    else large_sum(cuts, job);
}

static const Scalar ZERO = {.re = 0, .real = 1}, ONE = {.re = 1, .real = 1};

/* A block of rows gives its part of y. A block of columns leaves a column of sums. */
static void multiply_piece(void *context, int piece) {
    const Cuts *cuts = context;
    Product job = *(const Product *)cuts->job;
    cut_matrix(&job.a, cuts, piece);
    cut(cuts->by_rows ? &job.y : &job.x, 1, cuts, piece);
    if (!cuts->by_rows) {
        char *sums = (char *)cuts->results + piece * job.a.rows * item_size(job.dtype);
        job.y = compact_view(sums, job.a.rows, 1, job.dtype);
        job.alpha = ONE, job.beta = ZERO;
    }
    cuts->loops->dense_product(&job);
}

/* y = alpha (the sum of so many columns, `bytes` apart) + beta y. One more follows, for that sum.
   It is taken over real parts, since a complex 1 would turn infinity into NaN. */
static int add_columns(const Product *job, char *columns, int count, Index bytes) {
    static const float single_one = 1;
    static const double double_one = 1;
    int real = job->dtype == FLOAT32 || job->dtype == COMPLEX64 ? FLOAT32 : FLOAT64;
    Index parts = bytes_of(&job->y, job->dtype) / item_size(real);
    char *one = real == FLOAT32 ? (char *)&single_one : (char *)&double_one;
    View ones = {one, count, 1, .dtype = real};
    View sum = compact_view(columns + count * bytes, parts, 1, real);
    Matrix all = general_matrix((View){columns, parts, count, 1, bytes / item_size(real), 0, real});
    if (run_product(&(Product){real, all, ones, sum, ONE, ZERO})) return -1;
    sum = compact_view(sum.data, job->y.rows, 1, job->dtype);
    Map last = {COMBINE, job->dtype, job->y, sum, job->y, job->alpha, job->beta};
    if (last.beta.re == 1 && last.beta.im == 0) last.op = AXPY;
    run_map(&last);
    return 0;
}

int large_product(const Loops *loops, const Product *job) {
    const View *a = &job->a.cells;
    Index column_bytes = a->rows * item_size(job->dtype);
    Cuts cuts = plan(loops, job, a, job->dtype);
    if (!lies_by_rows(a)) {
        /* Columns of sums must stay few and short beside the matrix. */
        int few_rows = column_bytes < RUN_BYTES * cuts.threads && a->cols >= 64 * cuts.threads;
        cut_axis(&cuts, a, !few_rows && a->rows >= cuts.pieces);
        /* Whole shares, where more pieces would make short runs or many long columns of sums. */
        if (few_rows ? 4 * column_bytes > RUN_BYTES : column_bytes < RUN_BYTES * cuts.pieces)
            cuts.pieces = cuts.threads;
    }
    if (cuts.by_rows) return run_with_job(multiply_piece, &cuts, sizeof *job), 0;
    if (!(cuts.results = malloc((cuts.pieces + 1) * column_bytes))) return -1;
    run_with_job(multiply_piece, &cuts, sizeof *job);
    int status = add_columns(job, cuts.results, cuts.pieces, column_bytes);
    free(cuts.results);
    return status;
}

static void band_piece(void *context, int piece) {
    const Cuts *cuts = context;
    cuts->loops->band_product(cuts->job, piece_start(cuts, piece), piece_start(cuts, piece + 1));
}

int large_band_product(const Loops *loops, const Product *job) {
    Product apart = *job;
    if (job->a.structure == TRIANGULAR) {
        /* In place, a piece would read what its neighbour has written. */
        apart.x = compact_view(malloc(bytes_of(&job->x, job->dtype)), job->x.rows, 1, job->dtype);
        if (!apart.x.data) return -1;
        run_map(&(Map){COPY, job->dtype, apart.x, job->x, job->x});
    }
    Cuts cuts = plan(loops, &apart, &job->a.cells, job->dtype);
    cut_axis(&cuts, &job->y, 1);
    run(band_piece, &cuts);
    if (job->a.structure == TRIANGULAR) free(apart.x.data);
    return 0;
}

static void update_piece(void *context, int piece) {
    const Cuts *cuts = context;
    Update job = *(const Update *)cuts->job;
    cut_matrix(&job.a, cuts, piece);
    cut(cuts->by_rows ? &job.x : &job.y, 1, cuts, piece);
    cuts->loops->update(&job);
}

void large_update(const Loops *loops, const Update *job) {
    Cuts cuts = plan_writes(loops, job, &job->a.cells, job->dtype);
    run_with_job(update_piece, &cuts, sizeof *job);
}

/* The stored column at which a piece of a triangle starts, so that all have about the same area. */
static Index triangle_start(const Cuts *cuts, const Matrix *a, int piece) {
    if (piece == cuts->pieces) return a->rows;
    double share = (double)piece / cuts->pieces;
    int upper = (a->triangle == UPPER) != is_stored_by_rows(a);
    return (Index)(a->rows * (upper ? sqrt(share) : 1 - sqrt(1 - share))) & -4;
}

static void triangle_piece(void *context, int piece) {
    const Cuts *cuts = context;
    const Product *job = cuts->job;
    char *sums = (char *)cuts->results + piece * room_for_sums(&job->y, job->dtype);
    cuts->loops->triangle_sums(job, sums, triangle_start(cuts, &job->a, piece),
                               triangle_start(cuts, &job->a, piece + 1));
}

int large_triangle_product(const Loops *loops, const Product *job) {
    Cuts cuts = share_out(loops, job, triangle_bytes(&job->a, job->dtype));
    Index room = room_for_sums(&job->y, job->dtype);
    /* Each piece leaves a column of sums, and those must stay few beside the matrix. */
    cuts.pieces = cuts.threads = least(cuts.threads, job->a.rows / MIN_TRIANGLE_COLUMNS);
    if (!(cuts.results = aligned_alloc(SPARE_BYTES, (cuts.pieces + 1) * room))) return -1;
    run(triangle_piece, &cuts);
    int status = add_columns(job, cuts.results, cuts.pieces, room);
    free(cuts.results);
    return status;
}

static void triangle_update_piece(void *context, int piece) {
    const Cuts *cuts = context;
    const Update *job = cuts->job;
    cuts->loops->triangle_update(job, triangle_start(cuts, &job->a, piece),
                                 triangle_start(cuts, &job->a, piece + 1));
}

void large_triangle_update(const Loops *loops, const Update *job) {
    Cuts cuts = share_out(loops, job, triangle_bytes(&job->a, job->dtype));
    run(triangle_update_piece, &cuts);
}

/* The slowest axis that is long enough to share out evenly, or else the longest. */
static int axis_to_cut(const Transfer *job, int pieces) {
    int best = 0;
    for (int axis = 1; axis < job->ndim && job->shape[best] < 8 * pieces; axis++)
        if (job->shape[axis] > job->shape[best]) best = axis;
    return best;
}

static void transfer_piece(void *context, int piece) {
    const Cuts *cuts = context;
    Transfer job = *(const Transfer *)cuts->job;
    int axis = axis_to_cut(&job, cuts->pieces);
    Index first = piece_start(cuts, piece);
    job.shape[axis] = piece_start(cuts, piece + 1) - first;
    job.source += first * job.source_strides[axis];
    job.target += first * job.target_strides[axis];
    if (axis >= job.ndim - 2) job.diagonal += axis == job.ndim - 1 ? first : -first;
    transfer(&job);
}

void large_transfer(const Transfer *job, Index bytes) {
    Cuts cuts = share_out(NULL, job, bytes);
    cuts.length = job->shape[axis_to_cut(job, cuts.pieces)];
    run(transfer_piece, &cuts);
}
