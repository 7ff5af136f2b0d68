/* General products and updates in which some size is small. The cuts depend on the sizes and the
   number of processors alone, so repeating a call gives the same bits. */
#include <stdlib.h>

#include "skinny.h"

/* In `triangle`, y = alpha a x + beta y. With rank 2, the mirror image of that product is added. */
typedef struct {
    View y, a, x;
    Scalar alpha, beta;
    int triangle, rank, is_hermitian;
    /* The plan: pieces are a grid, whose second axis cuts the columns of y or the inner size. */
    int threads;
    Index row_parts, other_parts;
    double bytes;
    double *totals; /* the sums of each piece, if the inner size is cut */
    Index totals_each;
} Task;

static void transpose_task(Task *task) {
    View a = task->a;
    task->y = transposed(task->y), task->a = transposed(task->x), task->x = transposed(a);
    task->triangle = flipped(task->triangle);
}

static View mirrored(const Task *task, View v) {
    return task->is_hermitian ? adjoint(v) : transposed(v);
}

static Scalar mirrored_alpha(const Task *task) {
    Scalar alpha = task->alpha;
    return alpha.im = task->is_hermitian ? -alpha.im : alpha.im, alpha;
}

/* For the block of y at (top, left). */
static void keep_to_triangle(Block *block, int triangle, Index top, Index left) {
    if (triangle == LOWER) block->low = left - top;
    if (triangle == UPPER) block->high = left - top;
}

static void make_diagonal_real(const Task *task, Index first, Index end) {
    Index part = item_size(task->y.dtype) / 2;
    for (Index j = first; task->is_hermitian && j < end; j++)
        memset(block_of(task->y, j, j, 1, 1).data + part, 0, part);
}

static View copy_to(char *space, View view, Lookahead *ahead) {
    View copy = scratch_view(space, view.rows, view.cols, view.dtype);
    widest_loops(view.dtype)->read_block(&copy, &view, ahead);
    return copy.conj = view.conj, copy;
}

/* With a small inner size, a block of `a` stays in the cache while blocks of y are finished. */

/* The cuts of y: into blocks that fit scratch, and into the rows and columns of one piece. */
typedef struct { Range rows, cols; Index height, width; int is_tall, is_y_far; } Blocks;

static Blocks blocks_of_piece(const Task *task, int piece) {
    enum { GRAIN = 8, FAR_WIDTH = 32, SHALLOWEST = 4 };
    const View *y = &task->y;
    Index size = item_size(y->dtype), depth = task->a.cols * task->rank;
    Index part = piece / task->row_parts, parts = task->other_parts;
    Blocks of = {part_of(y->rows, STRIP_BYTES / size, piece % task->row_parts, task->row_parts),
                 task->triangle == FULL ? part_of(y->cols, GRAIN, part, parts)
                                        : part_of_triangle(y->cols, task->triangle, part, parts)};
    if (task->triangle == LOWER) of.rows.first = of.cols.first;
    if (task->triangle == UPPER) of.rows.end = of.cols.end;
    of.is_tall = y->cols <= MAX_SKINNY;
    of.is_y_far = !of.is_tall && y->rows > MAX_SKINNY && y->row_step == 1;
    of.height = of.is_tall ? rows_in(BLOCK_BYTES, most(depth, y->cols), y->dtype)
                           : rows_in(2 * BLOCK_BYTES, most(depth, SHALLOWEST), y->dtype);
    of.height = least(of.height, y->rows);
    of.width = most(BLOCK_BYTES / size / most(of.height, depth) & -GRAIN, GRAIN);
    if (of.is_tall || of.is_y_far) of.width = of.is_tall ? y->cols : FAR_WIDTH;
    if (y->row_step == 1) return of;
    of.width = least(of.width, MAX_SKINNY);
    of.height = least(of.height, rows_in(BLOCK_BYTES, of.width, y->dtype));
    return of;
}

/* Finishes the block of y at (top, left), whose rows of each first factor are `a`. */
static void finish_block(const Task *task, const Blocks *of, const View *a, Index top, Index left,
                         Index cols, Lookahead *ahead) {
    _Alignas(CACHE_LINE) char space[BLOCK_BYTES];
    const Loops *loops = widest_loops(task->y.dtype);
    View y = block_of(task->y, top, left, a->rows, cols), sums = y;
    if (y.row_step != 1) {
        sums = scratch_view(space, y.rows, cols, y.dtype);
        if (!is_host(&task->beta, 0)) loops->read_block(&sums, &y, ahead);
    }
    for (int k = 0; k < task->rank; k++) {
        View x = block_of(k ? mirrored(task, task->a) : task->x, 0, left, a->cols, cols);
        Block block = k ? whole_block(sums, a[k], x, mirrored_alpha(task), host_scalar(1))
                        : whole_block(sums, a[k], x, task->alpha, task->beta);
        keep_to_triangle(&block, task->triangle, top, left);
        block.is_y_far = of->is_y_far && !k;
        loops->outer_products(&block, ahead);
    }
    if (y.row_step != 1) loops->write_block(&sums, &y, ahead);
    make_diagonal_real(task, most(top, left), least(top + y.rows, left + cols));
}

static void shallow_piece(void *context, int piece) {
    const Task *task = context;
    const Blocks of = blocks_of_piece(task, piece);
    const Index depth = task->a.cols;
    _Alignas(CACHE_LINE) char space[2 * BLOCK_BYTES];
    Lookahead ahead = start_lookahead(of.is_y_far ? 0 : task->bytes / task->threads);
    for (Index top = of.rows.first; top < of.rows.end; top += of.height) {
        Index rows = least(of.height, of.rows.end - top), bottom = top + rows;
        Index first = task->triangle == UPPER ? most(of.cols.first, top) : of.cols.first;
        Index end = task->triangle == LOWER ? least(of.cols.end, bottom) : of.cols.end;
        if (of.is_tall) {
            expect_block(&ahead, FIRST_INPUT, task->a, bottom, 0, rows, depth);
            expect_block(&ahead, OUTPUT, task->y, bottom, 0, rows, of.width);
        }
        View a[2] = {task->a, mirrored(task, task->x)};
        for (int k = 0; k < task->rank; k++) {
            a[k] = block_of(a[k], top, 0, rows, depth);
            if (!of.is_tall || wants_copy(&a[k]))
                a[k] = copy_to(space + k * BLOCK_BYTES, a[k], &ahead);
        }
        for (Index left = first; left < end; left += of.width) {
            expect_block(&ahead, SECOND_INPUT, task->x, 0, left + of.width, depth, of.width);
            expect_block(&ahead, OUTPUT, task->y, top, left + of.width, rows, of.width);
            finish_block(task, &of, a, top, left, least(of.width, end - left), &ahead);
        }
    }
}

static void run_shallow(Task *task) {
    enum { SHORTEST_LINE_BYTES = 16 };
    Index pieces = pieces_for_bytes(task->bytes, task->threads);
    /* Packs go along the lines of y, unless those would leave most lanes empty. */
    if (lies_by_rows(&task->y)) transpose_task(task);
    Index line_bytes = task->y.rows * item_size(task->y.dtype);
    if (line_bytes < SHORTEST_LINE_BYTES && task->y.rows < task->y.cols) transpose_task(task);
    /* A piece copies the rows of `a` that it uses, which only many columns repay. */
    int cuts_columns = task->triangle != FULL || task->y.cols >= task->y.rows ||
                       task->y.cols >= MAX_SKINNY * pieces;
    task->row_parts = cuts_columns ? 1 : pieces, task->other_parts = cuts_columns ? pieces : 1;
    run_pieces(shallow_piece, task, pieces, task->threads);
}

/* With a large inner size and few columns, the sums of a panel of rows stay in the cache. */

/* Single precision adds so many terms before their sum goes to one in double. */
enum { RUN_TERMS = 1024 };

static Index reals_in(const View *sums) {
    return sums->col_step * sums->cols << is_complex(sums->dtype);
}

static void add_reals(double *totals, const void *reals, Index count, int is_float) {
    if (is_float) for (Index k = 0; k < count; k++) totals[k] += ((const float *)reals)[k];
    else for (Index k = 0; k < count; k++) totals[k] += ((const double *)reals)[k];
}

static void round_totals(const View *sums, const double *totals) {
    if (!is_single(sums->dtype)) memcpy(sums->data, totals, reals_in(sums) * sizeof(double));
    else for (Index k = 0, n = reals_in(sums); k < n; k++) ((float *)sums->data)[k] = totals[k];
}

static void deliver_panel(const Task *task, Index top, View sums) {
    const Loops *loops = widest_loops(sums.dtype);
    View y = block_of(task->y, top, 0, sums.rows, sums.cols);
    if (task->triangle == FULL)
        return loops->map(&(Map){COMBINE, y.dtype, y, sums, y, task->alpha, task->beta});
    for (Index j = 0; j < y.cols; j++) {
        Range rows = task->triangle == LOWER ? (Range){j, y.rows} : (Range){0, j + 1};
        View z = column_of(y, rows, j), own = column_of(sums, rows, j);
        View image = column_of(mirrored(task, sums), rows, j);
        loops->map(&(Map){COMBINE, y.dtype, z, own, z, task->alpha, task->beta});
        if (task->rank == 2) loops->map(&(Map){AXPY, y.dtype, z, image, z, mirrored_alpha(task)});
    }
    make_diagonal_real(task, 0, y.cols);
}

static int has_few_rows(const Task *task) { return task->y.rows <= MAX_VECTORS; }

static Index rows_of_panel(const Task *task) {
    return rows_in(BLOCK_BYTES, task->y.cols, task->y.dtype);
}

/* The terms that are added at once. */
static Index depth_of_block(const Task *task) {
    int dtype = task->y.dtype;
    if (!has_few_rows(task) && task->a.row_step == 1) return RUN_TERMS;
    return rows_in(2 * BLOCK_BYTES, task->y.cols + has_few_rows(task) * task->y.rows, dtype);
}

static int is_same(View a, View b) {
    return a.data == b.data && a.cols == b.cols && a.row_step == b.row_step &&
           a.col_step == b.col_step;
}

/* Each of the next two adds to the sums the product of blocks of the task's a and x. */
static void add_small_product(const Task *task, View sums, View a, View x, Lookahead *ahead) {
    _Alignas(CACHE_LINE) char space[2 * BLOCK_BYTES];
    View lines = transposed(a), others = x;
    if (wants_copy(&lines)) lines = copy_to(space, lines, ahead);
    Index taken = round_up(a.cols * item_size(a.dtype), CACHE_LINE) * a.rows;
    if (is_same(transposed(a), x)) others = lines, others.conj = x.conj;
    else if (wants_copy(&x)) others = copy_to(space + taken, x, ahead);
    Block block = whole_block(sums, transposed(lines), others, host_scalar(1), host_scalar(1));
    if (task->rank == 1) keep_to_triangle(&block, task->triangle, 0, 0);
    widest_loops(a.dtype)->inner_products(&block, ahead);
}

static void add_large_product(const Task *task, View sums, View a, View x, Lookahead *ahead) {
    _Alignas(CACHE_LINE) char space[2 * BLOCK_BYTES];
    Sweep job = {a, x, sums, .alpha = host_scalar(1)};
    if (a.row_step != 1) {
        if (x.row_step != 1) x = copy_to(space, x, ahead);
        job = (Sweep){transposed(a), x, .turned = sums, .alpha = host_scalar(1)};
    }
    sweep(&job, (Range){0, job.cells.rows}, (Range){0, job.cells.cols});
}

/* The hardware keeps up with a few lines that are read once, and a sweep looks ahead by itself. */
static int needs_lookahead(const Task *task) {
    if (!has_few_rows(task)) return 0;
    return task->a.col_step != 1 || task->x.row_step != 1 || task->y.cols > STREAM_VECTORS;
}

static Range rows_of_part(const Task *task, Index part) {
    return part_of(task->y.rows, CACHE_LINE / item_size(task->y.dtype), part, task->row_parts);
}

static void deep_piece(void *context, int piece) {
    const Task *task = context;
    const int dtype = task->y.dtype;
    _Alignas(CACHE_LINE) char space[BLOCK_BYTES];
    double own_totals[BLOCK_BYTES / sizeof(float)];
    double *totals = task->totals ? task->totals + piece * task->totals_each : own_totals;
    Lookahead ahead = start_lookahead(needs_lookahead(task) * task->bytes / task->threads);
    Range rows = rows_of_part(task, piece / task->other_parts);
    Range terms = part_of(task->a.cols, CACHE_LINE, piece % task->other_parts, task->other_parts);
    Index height = rows_of_panel(task), depth = depth_of_block(task);
    int needs_totals = task->totals || (is_single(dtype) && task->a.cols > RUN_TERMS);
    for (Index top = rows.first; top < rows.end; top += height) {
        View sums = scratch_view(space, least(height, rows.end - top), task->y.cols, dtype);
        Index reals = reals_in(&sums), bytes = reals * item_size(real_dtype(dtype));
        memset(space, 0, bytes);
        if (needs_totals) memset(totals, 0, reals * sizeof(double));
        for (Index first = terms.first, held = 0; first < terms.end; first += depth) {
            Index n = least(depth, terms.end - first);
            expect_block(&ahead, FIRST_INPUT, task->a, top, first + n, sums.rows, n);
            if (!is_same(transposed(task->a), task->x))
                expect_block(&ahead, SECOND_INPUT, task->x, first + n, 0, n, sums.cols);
            (has_few_rows(task) ? add_small_product : add_large_product)(
                task, sums, block_of(task->a, top, first, sums.rows, n),
                block_of(task->x, first, 0, n, sums.cols), &ahead);
            if (!needs_totals || ((held += n) < RUN_TERMS && first + n < terms.end)) continue;
            add_reals(totals, space, reals, is_single(dtype));
            memset(space, 0, bytes), held = 0;
        }
        if (task->totals) return;
        if (needs_totals) round_totals(&sums, totals);
        deliver_panel(task, top, sums);
    }
}

static void join_panel(void *context, int part) {
    const Task *task = context;
    _Alignas(CACHE_LINE) char space[BLOCK_BYTES];
    Range rows = rows_of_part(task, part);
    if (!length_of(rows)) return;
    View sums = scratch_view(space, length_of(rows), task->y.cols, task->y.dtype);
    double *totals = task->totals + part * task->other_parts * task->totals_each;
    for (Index k = 1; k < task->other_parts; k++)
        add_reals(totals, totals + k * task->totals_each, reals_in(&sums), 0);
    round_totals(&sums, totals);
    deliver_panel(task, rows.first, sums);
}

/* Short columns are slow to read, and few rows do not repay their pass over x. So if the panels
   are fewer than the threads, the inner size is cut too, and each piece takes one panel. */
static void plan_deep(Task *task) {
    enum { FEWEST_ROWS = 64, TERMS_FOR_EACH_SUM = 8 };
    Index rows = task->y.rows, threads = task->threads;
    Index pieces = pieces_for_bytes(task->bytes, threads);
    Index panels = ceil_div(rows, rows_of_panel(task));
    task->row_parts = least(pieces, round_up(panels, threads)), task->other_parts = 1;
    if (panels >= threads || (task->a.row_step != 1 && rows >= FEWEST_ROWS * threads)) return;
    while (threads % panels) panels++;
    Index most_parts = most(task->a.cols / (TERMS_FOR_EACH_SUM * task->y.cols), 1);
    task->row_parts = panels;
    task->other_parts = least(has_few_rows(task) ? pieces : threads / panels, most_parts);
}

static int run_deep(Task *task) {
    if (task->y.rows < task->y.cols) transpose_task(task);
    plan_deep(task);
    Index pieces = task->row_parts * task->other_parts;
    Index rows = least(task->y.rows, rows_of_panel(task));
    if (task->other_parts == 1) return run_pieces(deep_piece, task, pieces, task->threads), 0;
    View largest = scratch_view(NULL, rows, task->y.cols, task->y.dtype);
    task->totals_each = reals_in(&largest);
    task->totals = aligned_alloc(CACHE_LINE, pieces * task->totals_each * sizeof(double));
    if (!task->totals) return -1;
    run_pieces(deep_piece, task, pieces, task->threads);
    run_pieces(join_panel, task, task->row_parts, task->threads);
    return free(task->totals), 0;
}

static int run_task(Task *task) {
    enum { TERMS_IN_A_READ = 8 }; /* that take as long as reading one element from the cache */
    double m = task->y.rows, n = task->y.cols, depth = task->a.cols;
    double size = item_size(task->y.dtype);
    task->bytes = (m * n + m * depth + depth * n) * size;
    task->threads = threads_for_bytes(fmax(task->bytes, m * n * depth * size / TERMS_IN_A_READ));
    if (depth > MAX_SKINNY) return run_deep(task);
    return run_shallow(task), 0;
}

/* Writes out a small Hermitian or symmetric matrix in full, in Fortran order. */
static void fill_both_triangles(char *space, const Matrix *a) {
    View stored = a->triangle == LOWER ? a->cells : transposed(a->cells);
    View full = compact_view(space, a->rows, a->rows, stored.dtype);
    View lower = a->triangle == LOWER ? full : transposed(full);
    Task whole = {full, .is_hermitian = a->structure == HERMITIAN && is_complex(full.dtype)};
    for (Index j = 0; j < a->rows; j++) {
        View column = block_of(stored, j, j, a->rows - j, 1);
        run_map(&(Map){COPY, full.dtype, block_of(lower, j, j, column.rows, 1), column, column});
        column.conj ^= whole.is_hermitian;
        View row = block_of(transposed(lower), j, j, column.rows, 1);
        run_map(&(Map){COPY, full.dtype, row, column, column});
    }
    make_diagonal_real(&whole, 0, a->rows);
}

int run_skinny_product(const Product *job) {
    Task task = {job->y, job->a.cells, job->x, job->alpha, job->beta, FULL, 1};
    if (job->a.structure == GENERAL) return run_task(&task);
    Index n = job->a.rows;
    char *space = malloc(n * n * item_size(job->dtype));
    if (!space) return -1;
    fill_both_triangles(space, &job->a);
    task.a = compact_view(space, n, n, job->dtype);
    int status = run_task(&task);
    return free(space), status;
}

int run_skinny_update(const Update *job) {
    Task task = {job->a.cells, job->x, job->y, job->alpha, job->beta, job->a.triangle, job->rank,
                 job->a.structure == HERMITIAN && is_complex(job->dtype)};
    task.x = mirrored(&task, job->y);
    return run_task(&task);
}
