/* Arguments of the kernels for general dense matrices. */
#ifndef BLASFACADE_DENSE_H
#define BLASFACADE_DENSE_H
#include "records.h"

enum { DENSE_THREADS = 256 };

/* A block's threads form a rectangle, `fast` of them along the axis with the smaller step. The
   sides need not be powers of two, so short contiguous lines are read as one unbroken run. */
typedef struct {
    int fast, slow;
    int reciprocal; /* thread / fast is thread * reciprocal >> RECIPROCAL_BITS */
} Rectangle;
enum { RECIPROCAL_BITS = 20 };

/* How far apart one thread's packs lie: in rows and columns, and in bytes of each operand. The
   host works these out because a thread would spend longer on them than on its loads. */
typedef struct {
    int rows, cols;
    Index down, across, x, y;
} Gaps;

/* y = alpha A x + beta y. The grid's second axis splits the columns of A, and each split writes a
   column of y. */
typedef struct {
    View a, x, y;
    Scalar alpha, beta;
    Rectangle threads;
    Gaps gaps;
    int along;       /* the fast axis runs along a row */
    int col_threads; /* how many threads of a block share a row */
    int lanes_shift; /* 1 << lanes_shift threads add up their sums */
    int pitch;       /* between two rows' sums in shared memory */
} DenseProduct;

/* y = alpha (the sum of the columns of `partial`) + beta y. */
typedef struct {
    View partial, y;
    Scalar alpha, beta;
    int rows_shift; /* a block takes 1 << rows_shift rows */
} DenseFinish;

/* A += alpha x transpose(y), where the fast axis runs down a column. */
typedef struct {
    View a, x, y;
    Scalar alpha;
    Rectangle threads;
    Gaps gaps;
    unsigned minor_blocks;
    int columns_first;
    int phases_shift;
    int align_mask;
} DenseUpdate;

#endif
