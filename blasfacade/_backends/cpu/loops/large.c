/* Cuts large jobs into pieces for several threads. The cuts depend on the size alone, so the
   result is the same with any number of threads. */
#include <string.h>

#include "internal.h"

enum { PIECES = 32, THREAD_BYTES = LARGE_BYTES / 2, MAX_ITEM = 16 };

typedef struct {
    const Loops *loops;
    const void *job;
    Index places[PIECES];
    _Alignas(MAX_ITEM) char results[PIECES * SKINNY * MAX_ITEM];
} Shared;

static void run_pieces(Work *work, Shared *shared, const View *data, int dtype) {
    double threads = (double)data->rows * data->cols * item_size(dtype) / THREAD_BYTES;
    in_parallel(work, shared, PIECES, threads < PIECES ? threads : PIECES);
}

static Index piece_start(Index length, int piece) {
    return piece == PIECES ? length : length / PIECES * piece;
}

static void cut(View *view, int by_rows, int piece, int dtype) {
    Index *length = by_rows ? &view->rows : &view->cols, first = piece_start(*length, piece);
    view->data += first * (by_rows ? view->row_step : view->col_step) * item_size(dtype);
    *length = piece_start(*length, piece + 1) - first;
}

static void cut_matrix(Matrix *a, int by_rows, int piece, int dtype) {
    cut(&a->cells, by_rows, piece, dtype);
    a->rows = a->cells.rows;
    a->cols = a->cells.cols;
}

/* Leaves a number that stands for the piece: its norm, or the element that its search found. */
static void reduce_piece(void *context, int piece) {
    Shared *shared = context;
    Reduction job = *(const Reduction *)shared->job;
    Index size = item_size(job.dtype), first = piece_start(job.x.rows, piece), place;
    char *number = memset(shared->results + piece * size, 0, size);
    cut(&job.x, 1, piece, job.dtype);
    job.result = job.op == NRM2 ? (void *)number : &place;
    shared->loops->reduction(&job);
    if (job.op == NRM2) return;
    memcpy(number, job.x.data + place * job.x.row_step * size, size);
    shared->places[piece] = first + place;
}

void large_reduction(const Loops *loops, const Reduction *job) {
    Shared shared = {loops, job};
    run_pieces(reduce_piece, &shared, &job->x, job->dtype);
    Reduction last = *job;
    last.x = (View){shared.results, PIECES, 1, 1};
    loops->reduction(&last);
    if (job->op != NRM2) *(Index *)job->result = shared.places[*(Index *)job->result];
}

/* A piece of a tall matrix gives its rows of y. One of a wide matrix leaves a column of sums. */
static void multiply_piece(void *context, int piece) {
    Shared *shared = context;
    Product job = *(const Product *)shared->job;
    int tall = job.a.rows > SKINNY;
    cut_matrix(&job.a, tall, piece, job.dtype);
    cut(tall ? &job.y : &job.x, 1, piece, job.dtype);
    if (!tall) {
        job.y = (View){shared->results + piece * SKINNY * item_size(job.dtype), job.a.rows, 1, 1};
        job.alpha = (Scalar){.re = 1, .real = 1};
        job.beta = (Scalar){.re = 0, .real = 1};
    }
    shared->loops->dense_product(&job);
}

void large_product(const Loops *loops, const Product *job) {
    Shared shared = {loops, job};
    run_pieces(multiply_piece, &shared, &job->a.cells, job->dtype);
    if (job->a.rows > SKINNY) return;
    static const float single_one[2] = {1};
    static const double double_one[2] = {1};
    int single = job->dtype == FLOAT32 || job->dtype == COMPLEX64;
    Product last = *job;
    last.a.cols = PIECES;
    last.a.cells = (View){shared.results, job->a.rows, PIECES, 1, SKINNY};
    last.x = (View){single ? (char *)single_one : (char *)double_one, PIECES, 1, 0};
    loops->dense_product(&last);
}

static void update_piece(void *context, int piece) {
    Shared *shared = context;
    Update job = *(const Update *)shared->job;
    int tall = job.a.rows > SKINNY;
    cut_matrix(&job.a, tall, piece, job.dtype);
    cut(tall ? &job.x : &job.y, 1, piece, job.dtype);
    shared->loops->update(&job);
}

void large_update(const Loops *loops, const Update *job) {
    Shared shared = {loops, job};
    run_pieces(update_piece, &shared, &job->a.cells, job->dtype);
}
