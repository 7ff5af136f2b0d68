/* What the loops for skinny level 3 share. Those jobs are bound by memory, so they go by blocks
   that fit the first-level cache, and ask for the next block while they work on one. */
#ifndef BLASFACADE_LOOPS_SKINNY_H
#define BLASFACADE_LOOPS_SKINNY_H
#include <stdint.h>

#include "batch.h"

/* Scratch for one operand of a block. Its columns are whole strips, where they can be. */
enum { BLOCK_BYTES = 1 << 14, STRIP_BYTES = 256 };

/* Runs of memory that will soon be wanted. `rate` is in cache lines for each unit of work. */
typedef struct {
    uintptr_t start, next;
    Index run_bytes, runs, leap, bend, since;
    float rate;
} Wanted;

/* `work` counts vector instructions, roughly, and the next requests are made when it is `due`. */
struct Lookahead { Index work, due, last; Wanted of[VIEW_ROLES]; };
enum { WORK_BETWEEN_REQUESTS = 256 };

/* y = alpha a x + beta y, where the columns of y are contiguous. Only rows j + low to j + high of
   its column j are wanted. Each line of `a` lies `bend` further from the last than that one did. */
struct Block {
    View y, a, x;
    Scalar alpha, beta;
    Index low, high, bend;
    int is_y_far; /* whether the loop itself must ask for y in time */
};

static inline Block whole_block(View y, View a, View x, Scalar alpha, Scalar beta) {
    return (Block){y, a, x, alpha, beta, -y.cols, y.rows, 0};
}

/* Contiguous columns of a dense or packed matrix, and the vectors that they are used with. Their
   product with x goes to `straight`, and that of their transpose to `turned`, if it has data. */
typedef struct {
    View cells, x, straight, turned;
    Index bend;
    int conj_turned; /* whether that is the adjoint */
    Scalar alpha;
} Sweep;

/* Up to so many vectors stay in registers while so many columns pass. */
enum { STREAM_VECTORS = 4, STREAM_COLUMNS = 4 };

typedef struct { Index first, end; } Range;

static inline Index length_of(Range range) { return range.end - range.first; }

static inline View column_of(View v, Range rows, Index j) {
    return block_of(v, rows.first, j, length_of(rows), 1);
}

#pragma GCC visibility push(hidden)

/* ahead.c. The first takes the bytes that one thread will pass over. */
Lookahead start_lookahead(double bytes);
void expect(Lookahead *ahead, int role, View view, Index bend);
void expect_block(Lookahead *ahead, int role, View view, Index top, Index left, Index rows,
                  Index cols);
void make_requests(Lookahead *ahead);

/* sweep.c */
View bent_block(View cells, Index bend, Range rows, Range cols);
void sweep(const Sweep *job, Range rows, Range cols);

/* Those that return a status return 0, or -1 with nothing written if memory ran out. */
int run_skinny_product(const Product *job);
void run_small_triangle(const Product *job);
int run_large_triangle(const Product *job);
const Loops *widest_loops(int dtype);

#pragma GCC visibility pop

/* The largest inner size or order that counts as small, and the most vectors that share a pass over
   a large matrix. */
enum { MAX_SKINNY = 64, MAX_VECTORS = 32 };
/* From this size of a triangle on, threads repay their waits for each other. */
enum { SHARED_SOLVE_BYTES = 1 << 21 };

static inline Index round_up(Index count, Index unit) { return ceil_div(count, unit) * unit; }

static inline int has_contiguous_lines(const View *v) {
    return (lies_by_rows(v) ? v->col_step : v->row_step) == 1;
}

/* Whether the loops are better off with a copy. Columns that lie about a multiple of half a page
   apart would evict each other from the first-level cache. */
static inline int wants_copy(const View *v) {
    enum { HALF_PAGE = 2048, WAYS = 8 };
    Index offset = (v->col_step * item_size(v->dtype) + CACHE_LINE / 2) & (HALF_PAGE - 1);
    return v->row_step != 1 || (v->cols > WAYS && offset < CACHE_LINE);
}

/* The rows of scratch that has so many columns: whole strips, or else whole cache lines. */
static inline Index rows_in(Index bytes, Index cols, int dtype) {
    Index column = bytes / cols;
    return (column & -(column < STRIP_BYTES ? CACHE_LINE : STRIP_BYTES)) >> size_shift(dtype);
}

/* The columns start on cache lines. */
static inline View scratch_view(char *data, Index rows, Index cols, int dtype) {
    return (View){data, rows, cols, 1, round_up(rows, CACHE_LINE >> size_shift(dtype)), 0, dtype};
}

/* For a job that takes as long as a pass over so many bytes. */
static inline int threads_for_bytes(double bytes) {
    return bytes < LARGE_BYTES ? 1 : fmin(bytes / THREAD_BYTES, processors);
}

/* More pieces than threads let the quick help the slow, but each piece costs a cold start. */
static inline int pieces_for_bytes(double bytes, int threads) {
    enum { PIECE_BYTES = 1 << 20, MAX_SHARE = 8 };
    return threads == 1 ? 1 : threads * (int)fmin(1 + bytes / threads / PIECE_BYTES, MAX_SHARE);
}

static inline void run_pieces(Work *work, void *context, int pieces, int threads) {
    if (pieces == 1) work(context, 0);
    else in_parallel(work, context, pieces, least(threads, pieces));
}

/* Part of `length` things that are cut into even `parts`, at multiples of `grain`. */
static inline Range part_of(Index length, Index grain, Index part, Index parts) {
    Index grains = ceil_div(length, grain), each = grains / parts, extra = grains % parts;
    return (Range){least((each * part + extra * part / parts) * grain, length),
                   least((each * (part + 1) + extra * (part + 1) / parts) * grain, length)};
}

/* The same for the columns of a triangle, so that the parts have about the same area. */
static inline Range part_of_triangle(Index n, int triangle, int part, int parts) {
    enum { GRAIN = 16 };
    Index ends[2];
    for (int k = 0; k < 2; k++) {
        double share = (double)(part + k) / parts;
        share = triangle == UPPER ? sqrt(share) : 1 - sqrt(1 - share);
        ends[k] = part + k == parts ? n : (Index)(n * share) & -GRAIN;
    }
    return (Range){ends[0], ends[1]};
}

#endif
