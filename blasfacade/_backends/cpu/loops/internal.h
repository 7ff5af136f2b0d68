/* What the files of this folder share. */
#ifndef BLASFACADE_LOOPS_INTERNAL_H
#define BLASFACADE_LOOPS_INTERNAL_H

#include "loops.h"

/* A reduction's sums so far. The last two hold squares that had to be scaled. */
typedef struct { double sum, imaginary, huge, tiny; } Totals;

static inline void add_totals(Totals *all, Totals part) {
    all->sum += part.sum, all->imaginary += part.imaginary;
    all->huge += part.huge, all->tiny += part.tiny;
}

typedef struct LanePlan LanePlan;
typedef struct Tally Tally;
typedef struct Block Block;
typedef struct Lookahead Lookahead;

/* The loops of one dtype on one instruction set. */
typedef struct {
    void (*map)(const Map *);
    void (*reduction)(const Reduction *);
    Totals (*add_up)(const Reduction *); /* these two are the halves of one that is a sum */
    void (*conclude)(const Reduction *, Totals);
    void (*dense_product)(const Product *);
    void (*band_product)(const Product *, Index first_row, Index end_row);
    void (*update)(const Update *);
    void (*triangle_product)(const Product *, void *sums);
    void (*triangle_sums)(const Product *, void *sums, Index first_column, Index end_column);
    void (*triangle_update)(const Update *, Index first_column, Index end_column);
    /* For skinny level 3. */
    void (*outer_products)(const Block *, Lookahead *);
    void (*inner_products)(const Block *, Lookahead *);
    void (*stream_products)(const Block *straight, const Block *turned);
    void (*read_block)(const View *scratch, const View *, Lookahead *);
    void (*write_block)(const View *scratch, const View *, Lookahead *);
    void (*triangle_on_strips)(const Product *, Lookahead *);
    /* For mixed jobs. The last two take the narrower dtype. */
    void (*mixed_product)(const Product *);
    void (*widen_line)(char *to, char *from, int dtype, Index n);
    void (*narrow_line)(char *to, char *from, int dtype, Index n);
    /* All from here on are missing for the widest registers. */
    void (*solve)(const Product *, void *sums, Index first_unknown, Index end_unknown);
    void (*solve_band)(const Product *, Index done, Index end);
    /* For batches. */
    int lanes;
    void (*in_lanes)(const LanePlan *, void *scratch, Index first_item, Index end_item);
    void (*tally_columns)(const Reduction *, Tally *);
    void (*conclude_tally)(const Reduction *, const Tally *);
    void (*map_with_factors)(const Map *);
} Loops;

/* A vector of sums has this much room after its end, so that it can be taken in whole registers. */
enum { SPARE_BYTES = 64 };
/* The unknowns that a solve finds one by one, before it turns to a block of the matrix. */
enum { SOLVE_RUN = 16 };
/* The terms of a row that a band solve keeps in registers, at most. */
enum { BAND_LOOKBACK = 8 };

typedef struct { double re, im; } Complex;

#pragma GCC visibility push(hidden)

/* Of the widest registers in use: 128, 256 with AVX2, or 512 with AVX-512. */
extern int vector_bits;

/* The threads that a job may use, the caller included. */
enum { MAX_THREADS = 64 };
extern int processors;

/* Calls work(context, piece) once for each piece, on up to `threads` threads. They may be
   OpenBLAS's own, so work that calls it must have guests inside the gate, or use the second. */
void in_parallel(Work *work, void *context, int pieces, int threads);
void on_own_threads(Work *work, void *context, int pieces, int threads);

/* Each runs a job that `is_large` on several threads. */
void large_map(const Loops *loops, const Map *job);
void large_reduction(const Loops *loops, const Reduction *job);
int large_product(const Loops *loops, const Product *job);
int large_band_product(const Loops *loops, const Product *job);
void large_update(const Loops *loops, const Update *job);
int large_triangle_product(const Loops *loops, const Product *job);
void large_triangle_update(const Loops *loops, const Update *job);
void large_transfer(const Transfer *job, Index bytes);

void transfer(const Transfer *job);
Complex divide_any(Complex x, Complex by);

#pragma GCC visibility pop

/* Whether the stored columns of a triangle are the rows of its matrix. */
static inline int is_stored_by_rows(const Matrix *a) {
    return a->storage == DENSE && lies_by_rows(&a->cells);
}

static inline Index bytes_of(const View *view, int dtype) {
    return view->rows * view->cols * item_size(dtype);
}

static inline Index triangle_bytes(const Matrix *a, int dtype) {
    return a->rows * (a->rows + 1) / 2 * item_size(dtype);
}

/* In whole cache lines. */
static inline Index room_for_sums(const View *vector, int dtype) {
    return (bytes_of(vector, dtype) + 2 * SPARE_BYTES - 1) & -SPARE_BYTES;
}

/* Bytes of the main operand: from which threads pay, and the least share that is worth one. */
enum { LARGE_BYTES = 1 << 17, LARGE_TRIANGLE_BYTES = 1 << 18 };
enum { THREAD_BYTES = 1 << 15 };

static inline int is_large(const View *view, int dtype) {
    return bytes_of(view, dtype) >= LARGE_BYTES && processors > 1;
}

#endif
