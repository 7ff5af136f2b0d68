/* Arguments and tile shapes of the kernels for one triangle of a dense or packed matrix. */
#ifndef BLASFACADE_TRIANGLE_H
#define BLASFACADE_TRIANGLE_H
#include "records.h"

enum { TRIANGLE_WARPS = 8, TRIANGLE_THREADS = 32 * TRIANGLE_WARPS, FINISH_ROWS = 32 };
enum { MAX_DIRECT_THREADS = 1024, TRIANGLE_VECTORS = 4 };

/* A piece is what one warp loads at once, for elements of `size` bytes. Short pieces spread a
   product over more blocks; tall ones waste less of memory's bursts when columns are unaligned.
   Shared ones are as tall as leaves registers for the sums of several vectors. */
enum { SHORT_PIECE, TALL_PIECE, SHARED_PIECE, UPDATE_PIECE };
#define PIECE_ROWS(shape, size) \
    ((shape) == TALL_PIECE ? ((size) == 16 ? 128 : 256) \
     : (shape) == SHARED_PIECE ? 1024 / (size) \
     : (shape) == UPDATE_PIECE && (size) == 4 ? 128 : 64)
#define PIECE_COLS(shape, size) \
    ((shape) == UPDATE_PIECE ? 2 : (shape) != SHORT_PIECE || (size) == 16 ? 4 : 8)

/* Element (i, j) is at data + i + j lead + growth j (j - 1) / 2. Growth is 0 for a dense matrix,
   and 1 or -1 for the lengthening or shortening columns of a packed one. */
typedef struct {
    char *data;
    Index n, lead;
    int growth, upper;
    int conj; /* the matrix is the conjugate of the data */
} Triangle;

/* The triangle is cut into `panels` x `panels` tiles of `side` elements. Each tile leaves its sums
   along rows, columns or both in `partial`, which has panels + 1 slots of n elements for each
   vector. */
typedef struct {
    Triangle a;
    View x, y;
    Scalar alpha, beta;
    char *partial;
    int side, panels;
    int row_sums, col_sums, unit_diagonal, hermitian;
} TriangleProduct;

/* A block makes 2^row_bits elements of a column of y, with 2^share_bits threads for each. */
typedef struct {
    Triangle a;
    View x, y;
    Scalar alpha, beta;
    int row_bits, share_bits;
    int transposed, unit_diagonal, hermitian;
} DirectProduct;

typedef struct {
    Triangle a;
    View x, y;
    Scalar alpha;
} TriangleUpdate;

#endif
