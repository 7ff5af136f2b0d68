/* Sends each job to the loops for its dtype and for this CPU. */
#include <stdint.h>
#include <stdlib.h>

#include "mixed.h"

#define TABLES(set) float32_##set, float64_##set, complex64_##set, complex128_##set
#define ADDRESSES(set) {&float32_##set, &float64_##set, &complex64_##set, &complex128_##set}
extern const Loops TABLES(portable), TABLES(avx2), TABLES(avx512);

/* By dtype, for short lines and for long ones: only those repay the widest registers. */
enum { LONG_LINE_BYTES = 512 };
typedef struct { const Loops *of[4]; } Tables;
static Tables loops[2] = {{ADDRESSES(portable)}, {ADDRESSES(portable)}};
int vector_bits = 128;

#ifdef __x86_64__
__attribute__((constructor)) static void choose_loops(void) {
    const char *limit = getenv("BLASFACADE_VECTOR_BITS");
    int bits = limit && *limit ? atoi(limit) : 512;
    __builtin_cpu_init();
    if (bits < 256 || !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return;
    vector_bits = 256;
    loops[0] = loops[1] = (Tables){ADDRESSES(avx2)};
    if (bits < 512 || !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
        return;
    vector_bits = 512;
    loops[1] = (Tables){ADDRESSES(avx512)};
}
#endif

HOT int has_long_lines(const View *view, int dtype) {
    int down = !lies_by_rows(view);
    Index line = (down ? view->row_step : view->col_step) != 1 ? 1 : down ? view->rows : view->cols;
    return line * item_size(dtype) >= LONG_LINE_BYTES;
}

HOT const Loops *loops_for(const View *view, int dtype) {
    return loops[has_long_lines(view, dtype)].of[dtype];
}

/* Long lines leave the cache so fast that threads pay later, the more so the less is done. */
enum { LARGE_AXPY = 112 << 10, LARGE_DOT = 160 << 10, LARGE_SCAL = 192 << 10 };
enum { LARGE_READ = 256 << 10, LARGE_ASUM = 384 << 10 };
HOT int repays_threads(const View *view, int dtype, Index in_long_lines) {
    Index bytes = bytes_of(view, dtype);
    return bytes >= least(in_long_lines, LARGE_BYTES) && processors > 1 &&
           bytes >= (has_long_lines(view, dtype) ? in_long_lines : LARGE_BYTES);
}

const Loops *loops_for_batches(int dtype) { return loops[0].of[dtype]; }
const Loops *widest_loops(int dtype) { return loops[1].of[dtype]; }
const Loops *loops_for_view(const View *view, int dtype) { return loops_for(view, dtype); }

static APART void run_mixed_map(const Map *map) {
    Job job;
    start_job(&job, MAP), job.map = *map;
    map_in_blocks(&job);
}

void run_map(const Map *job) {
    if (is_mixed_map(job)) return run_mixed_map(job);
    const Loops *own = loops_for(&job->z, job->dtype);
    int has_diagonal = job->op == RESCALE && (job->triangle != FULL || job->real_diagonal);
    Index large = job->op == SCALE || job->op == RESCALE ? LARGE_SCAL : LARGE_AXPY;
    if (repays_threads(&job->z, job->dtype, large) && !has_diagonal) large_map(own, job);
    else own->map(job);
}

void run_reduction(const Reduction *job) {
    const Loops *own = is_mixed_reduction(job) ? &MIXED_LOOPS : loops_for(&job->x, job->dtype);
    Index large = job->op == ASUM ? LARGE_ASUM : job->op == DOT ? LARGE_DOT : LARGE_READ;
    if (repays_threads(&job->x, job->dtype, large) && job->op != NOT_FINITE)
        large_reduction(own, job);
    else own->reduction(job);
}

void run_transfer(const Transfer *job) {
    Index bytes = job->parts * job->part_size;
    for (int axis = 0; axis < job->ndim; axis++) bytes *= job->shape[axis];
    if (bytes >= LARGE_BYTES && processors > 1) large_transfer(job, bytes);
    else transfer(job);
}

/* Stepped vectors longer than this are worth a contiguous copy. */
enum { SHORT_VECTOR = 8 };
/* Stepped bands with no more rows than this are solved without blocks. */
enum { NARROW_BAND = 16 };
enum { STACK_BYTES = 1 << 13 };

static int wants_gathering(const View *vector) {
    return vector->row_step != 1 && vector->rows > SHORT_VECTOR;
}

static View gather(const View *vector, char *space, int dtype) {
    View copy = compact_view(space, vector->rows, 1, dtype);
    run_map(&(Map){COPY, dtype, copy, *vector, *vector});
    return copy;
}

static int is_large_triangle(const Matrix *a, int dtype) {
    return a->storage != BAND && triangle_bytes(a, dtype) >= LARGE_TRIANGLE_BYTES && processors > 1;
}

static const Loops *loops_for_triangle(const Matrix *a, int dtype) {
    /* A packed triangle's columns are shorter than its vector. */
    Index line = a->storage == BAND ? a->cells.rows : a->rows;
    return loops[line * item_size(dtype) >= LONG_LINE_BYTES].of[dtype];
}

static int has_contiguous_band(const Product *job) {
    enum { FEWEST_TO_TURN = 128 };
    const View *cells = &job->a.cells;
    return job->a.storage == BAND && job->y.row_step == 1 &&
           (cells->row_step == 1 || (cells->col_step == 1 && cells->cols >= FEWEST_TO_TURN));
}

/* A band whose diagonals are contiguous is turned into columns, a window at a time. */
static APART int solve_band_by_windows(const Product *job) {
    enum { WINDOW_BYTES = 1 << 19, FEWEST_COLUMNS = 128, STREAMS = 16 };
    const View *cells = &job->a.cells;
    const int dtype = job->dtype, forwards = (job->a.triangle == LOWER) != job->a.transposed;
    const Index n = job->a.rows, column_bytes = cells->rows * item_size(dtype);
    const Index width = least(most(WINDOW_BYTES / column_bytes, FEWEST_COLUMNS), n);
    char *window = malloc((width + BAND_LOOKBACK) * column_bytes);
    if (!window) return -1;
    /* The hardware fetches ahead along only so many diagonals at once. */
    const Index group = ceil_div(cells->rows, ceil_div(cells->rows, STREAMS));
    const View all_columns = compact_view(window, cells->rows, width + BAND_LOOKBACK, dtype);
    Product turned = *job;
    Lookahead none = start_lookahead(0);
    turned.a.cells.row_step = 1, turned.a.cells.col_step = cells->rows;
    for (Index done = 0; done < n; done += width) {
        Index end = least(done + width, n), cols = end - most(done - BAND_LOOKBACK, 0);
        Index left = forwards ? end - cols : n - end;
        for (Index top = 0; top < cells->rows; top += group) {
            Index rows = least(group, cells->rows - top);
            View diagonals = transposed(block_of(*cells, top, left, rows, cols));
            View columns = transposed(block_of(all_columns, top, 0, rows, cols));
            widest_loops(dtype)->write_block(&diagonals, &columns, &none);
        }
        turned.a.cells.data = (char *)((uintptr_t)window - left * column_bytes);
        loops[0].of[dtype]->solve_band(&turned, done, end);
    }
    return free(window), 0;
}

static int solve_contiguous_band(const Product *job) {
    if (job->a.cells.row_step != 1) return solve_band_by_windows(job);
    return loops[0].of[job->dtype]->solve_band(job, 0, job->a.rows), 0;
}

static int use_triangle(const Product *job, char *sums) {
    const Loops *own = loops_for_triangle(&job->a, job->dtype);
    if (job->solve && !is_host(&job->alpha, 1))
        run_map(&(Map){SCALE, job->dtype, job->y, job->y, job->y, job->alpha});
    if (job->solve && has_contiguous_band(job)) return solve_contiguous_band(job);
    if (job->solve) loops[0].of[job->dtype]->solve(job, sums, 0, job->a.rows);
    else if (is_large_triangle(&job->a, job->dtype)) return large_triangle_product(own, job);
    else own->triangle_product(job, sums);
    return 0;
}

/* Finds room for the sums, and for a copy of x. */
static APART int run_triangle(const Product *job) {
    _Alignas(SPARE_BYTES) char stack[STACK_BYTES];
    Index room = room_for_sums(&job->x, job->dtype);
    char *sums = 2 * room <= STACK_BYTES ? stack : aligned_alloc(SPARE_BYTES, 2 * room);
    if (!sums) return -1;
    int status;
    if (wants_gathering(&job->x)) {
        Product plain = *job;
        plain.x = gather(&job->x, sums + room, job->dtype);
        if (job->solve) plain.y = plain.x;
        status = use_triangle(&plain, sums);
        if (job->solve) run_map(&(Map){COPY, job->dtype, job->y, plain.y, plain.y});
    } else status = use_triangle(job, sums);
    if (sums != stack) free(sums);
    return status;
}

static int has_long_columns(const Matrix *a, int dtype) {
    return a->storage != BAND && triangle_bytes(a, dtype) >= LARGE_TRIANGLE_BYTES &&
           has_contiguous_lines(&a->cells);
}

/* Whether the loops would read a long, stepped x many times over. */
static int repays_gathering(const Product *job) {
    enum { FEWEST_ELEMENTS = 128, FEWEST_READS = 16 };
    const View *cells = &job->a.cells;
    return job->x.row_step != 1 && job->x.rows >= FEWEST_ELEMENTS && cells->rows >= FEWEST_READS &&
           job->a.structure != TRIANGULAR && (job->a.storage == BAND || lies_by_rows(cells));
}

static APART int gather_and_multiply(const Product *job) {
    char *space = malloc(bytes_of(&job->x, job->dtype));
    if (!space) return -1;
    Product plain = *job;
    plain.x = gather(&job->x, space, job->dtype);
    int status = run_product(&plain);
    return free(space), status;
}

int run_product(const Product *job) {
    const Matrix *a = &job->a;
    if (job->solve && has_contiguous_band(job)) return solve_contiguous_band(job);
    int narrow = a->storage == BAND && a->cells.rows <= NARROW_BAND;
    if (job->solve && (a->rows <= SOLVE_RUN || narrow))
        return loops[0].of[job->dtype]->solve(job, NULL, 0, a->rows), 0;
    if (job->solve && has_long_columns(a, job->dtype)) return run_large_triangle(job);
    if (job->solve || (a->structure != GENERAL && a->storage != BAND)) return run_triangle(job);
    if (repays_gathering(job)) return gather_and_multiply(job);
    const Loops *own = loops_for(&job->a.cells, job->dtype);
    Index large = a->storage == DENSE ? LARGE_READ : LARGE_BYTES;
    if (repays_threads(&a->cells, job->dtype, large)) {
        if (job->a.storage == DENSE) return large_product(own, job);
        /* Threads need a copy of a triangular product's vector, which only a wide band repays. */
        if (job->a.structure != TRIANGULAR || job->a.cells.rows >= 8)
            return large_band_product(own, job);
    }
    if (job->a.storage == DENSE) own->dense_product(job);
    else own->band_product(job, 0, job->y.rows);
    return 0;
}

int run_mixed_product(const Product *job) {
    const int is_wide = job->y.cols > job->y.rows;
    const View x = is_wide ? transposed(job->a.cells) : job->x;
    const View y = is_wide ? transposed(job->y) : job->y;
    Product one = *job;
    if (is_wide) one.a = general_matrix(transposed(job->x));
    for (Index j = 0; j < y.cols; j++) {
        one.x = block_of(x, 0, j, x.rows, 1), one.y = block_of(y, 0, j, y.rows, 1);
        if (!repays_threads(&one.a.cells, one.dtype, LARGE_READ)) MIXED_LOOPS.dense_product(&one);
        else if (large_product(&MIXED_LOOPS, &one)) return -1;
    }
    return 0;
}

void run_mixed_update(const Update *job) {
    if (is_large(&job->a.cells, job->dtype)) large_update(&MIXED_LOOPS, job);
    else MIXED_LOOPS.update(job);
}

int run_matrix_product(const Product *job) {
    const Matrix *a = &job->a;
    if (a->structure == GENERAL) return run_skinny_product(job);
    if (job->y.cols == 1 && !(job->solve && has_long_columns(a, job->dtype)))
        return run_triangle(job);
    if (a->rows > MAX_SKINNY) return run_large_triangle(job);
    return a->structure == TRIANGULAR ? (run_small_triangle(job), 0) : run_skinny_product(job);
}

static APART void update_triangle(const Update *job) {
    const Loops *own = loops_for_triangle(&job->a, job->dtype);
    if (is_large_triangle(&job->a, job->dtype)) large_triangle_update(own, job);
    else own->triangle_update(job, 0, job->a.rows);
}

static APART int gather_and_update(const Update *job) {
    Index room = room_for_sums(&job->x, job->dtype);
    char *space = malloc(job->rank * room);
    if (!space) return -1;
    Update plain = *job;
    plain.x = gather(&job->x, space, job->dtype);
    plain.y = job->rank == 1 ? plain.x : gather(&job->y, space + room, job->dtype);
    update_triangle(&plain);
    free(space);
    return 0;
}

int run_update(const Update *job) {
    if (job->a.structure == HERMITIAN) {
        if (wants_gathering(&job->x) || wants_gathering(&job->y)) return gather_and_update(job);
        return update_triangle(job), 0;
    }
    const Loops *own = loops_for(&job->a.cells, job->dtype);
    if (is_large(&job->a.cells, job->dtype)) large_update(own, job);
    else own->update(job);
    return 0;
}
