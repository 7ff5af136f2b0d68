/* Cuts large jobs into pieces for several threads. The cuts depend on the size and the number of
   processors, and not on which thread takes a piece, so repeating a call gives the same bits. */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

/* More pieces than threads let the quick help the slow, but each piece costs a cold start. */
enum { PIECE_BYTES = 1 << 18, MAX_SHARE = 8, MAX_PIECES = MAX_SHARE * MAX_THREADS };
/* Lines cut shorter than this starve the prefetcher, and their writers fight over the ends. */
enum { RUN_BYTES = 1 << 14 };

typedef struct {
    const Loops *loops;
    const void *job;
    int dtype, threads, pieces, by_rows;
    Index length; /* of the axis that is cut */
    char *results;
    Index *places;
} Cuts;

static void cut_axis(Cuts *cuts, const View *view, int by_rows) {
    cuts->by_rows = by_rows;
    cuts->length = by_rows ? view->rows : view->cols;
}

/* Keeps the lines along which memory runs whole, unless they are too few to share out evenly. */
static Cuts plan(const Loops *loops, const void *job, const View *view, int dtype) {
    Index bytes = bytes_of(view, dtype), threads = least(bytes / THREAD_BYTES, processors);
    Index share = least(most(bytes / threads / PIECE_BYTES, 1), MAX_SHARE);
    Cuts cuts = {loops, job, dtype, threads, threads * share};
    cut_axis(&cuts, view, !runs_down(view));
    if (cuts.length < 8 * cuts.pieces) cut_axis(&cuts, view, view->rows > view->cols);
    return cuts;
}

/* The same for a view that is written: uneven shares cost less than short runs. */
static Cuts plan_writes(const Loops *loops, const void *job, const View *view, int dtype) {
    Cuts cuts = plan(loops, job, view, dtype);
    int down = runs_down(view);
    Index lines = down ? view->cols : view->rows;
    int short_runs = cuts.length * item_size(dtype) < RUN_BYTES * cuts.pieces;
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
    view->data += first * step * item_size(cuts->dtype);
    *(by_rows ? &view->rows : &view->cols) = piece_start(cuts, piece + 1) - first;
}

static void cut_matrix(Matrix *a, const Cuts *cuts, int piece) {
    cut(&a->cells, cuts->by_rows, cuts, piece);
    a->rows = a->cells.rows;
    a->cols = a->cells.cols;
}

static void run(Work *work, Cuts *cuts) { in_parallel(work, cuts, cuts->pieces, cuts->threads); }

static View ones(Index n, int dtype) {
    static const float single_one[2] = {1};
    static const double double_one[2] = {1};
    int single = dtype == FLOAT32 || dtype == COMPLEX64;
    return (View){single ? (char *)single_one : (char *)double_one, n, 1};
}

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
    run(map_piece, &cuts);
}

static int is_search(const Reduction *job) { return job->op == IAMAX || job->op == IAMIN; }

/* Leaves a number that stands for the piece: its sum, its norm, or what its search found. */
static void reduce_piece(void *context, int piece) {
    const Cuts *cuts = context;
    Reduction job = *(const Reduction *)cuts->job;
    Index size = item_size(job.dtype), place;
    double number[2] = {0};
    cut(&job.x, cuts->by_rows, cuts, piece);
    cut(&job.y, cuts->by_rows, cuts, piece);
    job.result = is_search(&job) ? (void *)&place : number;
    cuts->loops->reduction(&job);
    if (is_search(&job)) {
        memcpy(number, job.x.data + place * job.x.row_step * size, size);
        cuts->places[piece] = piece_start(cuts, piece) + place;
    }
    memcpy(cuts->results + piece * size, number, size);
}

void large_reduction(const Loops *loops, const Reduction *job) {
    double results[2 * MAX_PIECES];
    Index places[MAX_PIECES];
    Cuts cuts = plan(loops, job, &job->x, job->dtype);
    cuts.results = (char *)results, cuts.places = places;
    run(reduce_piece, &cuts);
    Reduction last = *job;
    last.x = (View){cuts.results, cuts.pieces, 1, 1};
    last.y = ones(cuts.pieces, job->dtype);
    loops->reduction(&last);
    if (is_search(job)) *(Index *)job->result = places[*(Index *)job->result];
}

/* A block of rows gives its part of y. A block of columns leaves a column of sums. */
static void multiply_piece(void *context, int piece) {
    const Cuts *cuts = context;
    Product job = *(const Product *)cuts->job;
    cut_matrix(&job.a, cuts, piece);
    cut(cuts->by_rows ? &job.y : &job.x, 1, cuts, piece);
    if (!cuts->by_rows) {
        job.y = (View){cuts->results + piece * job.a.rows * item_size(job.dtype), job.a.rows, 1, 1};
        job.alpha = (Scalar){.re = 1, .real = 1};
        job.beta = (Scalar){.re = 0, .real = 1};
    }
    cuts->loops->dense_product(&job);
}

int large_product(const Loops *loops, const Product *job) {
    const View *a = &job->a.cells;
    Index column_bytes = a->rows * item_size(job->dtype);
    Cuts cuts = plan(loops, job, a, job->dtype);
    if (runs_down(a)) {
        /* Columns of sums must stay few and short beside the matrix. */
        int few_rows = column_bytes < RUN_BYTES * cuts.threads && a->cols >= 64 * cuts.threads;
        cut_axis(&cuts, a, !few_rows && a->rows >= cuts.pieces);
        /* Whole shares, where more pieces would make short runs or many long columns of sums. */
        if (few_rows ? 4 * column_bytes > RUN_BYTES : column_bytes < RUN_BYTES * cuts.pieces)
            cuts.pieces = cuts.threads;
    }
    if (cuts.by_rows) return run(multiply_piece, &cuts), 0;
    if (!(cuts.results = malloc(cuts.pieces * column_bytes))) return -1;
    run(multiply_piece, &cuts);
    Product last = *job;
    last.a.cols = cuts.pieces;
    last.a.cells = (View){cuts.results, a->rows, cuts.pieces, 1, a->rows};
    last.x = ones(cuts.pieces, job->dtype);
    int status = run_product(&last);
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
        apart.x = (View){malloc(bytes_of(&job->x, job->dtype)), job->x.rows, 1, 1};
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
    run(update_piece, &cuts);
}
