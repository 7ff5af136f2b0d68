/* Arguments of the kernels for general dense matrices. */
#ifndef BLASFACADE_DENSE_H
#define BLASFACADE_DENSE_H
#include "records.h"

enum { DENSE_THREADS = 256, MOST_THREADS = 1024, RECIPROCAL_BITS = 20, LINE_BYTES = 128 };

/* What a thread loads before it waits. A product's tile has two columns even if that is more. */
enum { TILE_BYTES = 64, UPDATE_BYTES = 16 };

/* The columns of a tile, by the bytes in an element of A and of x. Both must fit in registers. */
#define FEWER(a, b) ((a) < (b) ? (a) : (b))
#define MORE(a, b) ((a) > (b) ? (a) : (b))
#define TILE_COLS(rows, a_size, x_size)                                                            \
    MORE(2, FEWER(TILE_BYTES / ((rows) * (a_size)),                                                \
                  ((a_size) < 4 ? 140 : 192) / ((rows) * MORE(a_size, 4) + MORE(x_size, 4))))

/* Hopper's codes for two policies of the L2 cache. Those that createpolicy makes in a kernel cost
   two more instructions for each load. */
#define EVICT_NORMALLY 0x1000000000000000
#define EVICT_FIRST 0x12F0000000000000

/* y = alpha A x + beta y. The grid's second axis splits the columns of A, and each split writes a
   column of y. The host works out the distances in bytes, because on a skinny matrix a thread
   would spend longer on them than on its loads. */
typedef struct {
    View a, x, y;
    Scalar alpha, beta;
    int row_gap, col_gap; /* between the cells of a thread's tile; col_gap threads share a row */
    int leap;             /* columns from one of a thread's tiles to its next */
    int lanes_shift;      /* row_sums: col_gap is 1 << lanes_shift */
    int reciprocal;       /* column_sums: n / row_gap is n * reciprocal >> RECIPROCAL_BITS */
    long long policy;     /* for wide loads of A, or 0 for plain ones */
    Index down, across, x_gap, y_gap; /* the gaps in bytes: of A both ways, of x and of y */
    Index a_skip, x_skip;             /* bytes from the end of a tile to the start of the next */
} DenseProduct;

enum { BAND_PIECES = 256 }; /* 1 MiB of a column */

/* A += alpha x transpose(y). Both kernels divide a running number by `period`. */
typedef struct {
    View a, x, y;
    Scalar alpha;
    Index period;
    unsigned long long reciprocal; /* (2^64 - 1) / period */
    int in_bands;                  /* update_columns: of BAND_PIECES blocks to each column */
    Index down, x_gap;             /* update_columns: bytes between a thread's cells of A and x */
    int lead;                      /* update_cells: idle places before the first cell */
    int rows_on, cols_on;          /* update_cells: from one of a thread's cells to its next */
} DenseUpdate;

#endif
