/* Arguments and tile shapes of the band kernels. */
#ifndef BLASFACADE_BAND_H
#define BLASFACADE_BAND_H
#include "records.h"

enum {
    BAND_THREADS = 256,
    DIRECT_BAND_THREADS = 128,
    MAX_IN_PLACE_BAND = 1024, /* the order that one block can take, with a thread for each row */
    CELL_BYTES = 96,   /* of the band that a thread loads at once */
    VECTOR_BYTES = 32, /* likewise of x, at most */
    WINDOW_BYTES = BAND_THREADS * CELL_BYTES + 2048 /* leaves room for gaps between diagonals */
};
/* The outputs that a thread has a share in, if a wide band of elements of that size is long. */
#define WIDE_GROUPS(size) (32 / (size))

enum { STORED_DIAGONAL, REAL_DIAGONAL, UNIT_DIAGONAL };

/* The terms of y[i] on one side of the diagonal: x[j] for j up to `reach` away from i, times
   A(i, j), or A(j, i) if `mirrored`. */
typedef struct {
    Index reach;
    int mirrored, conj;
} BandSide;

/* cells(ku + i - j, j) is A(i, j), for an A of rows x cells.cols. */
typedef struct {
    View cells, x, y;
    Scalar alpha, beta;
    Index rows, ku;
    BandSide behind, ahead;
    int diagonal;
    int walks_down; /* neighbours in a column of cells are closer than neighbours in a row */
    /* Narrow bands only. A block makes `span` elements of y. A `team` of threads loads each
       diagonal, and diagonals are `pitch` apart in shared memory. If y is x, `halos` holds what
       each block needs from outside its span. */
    int span, team, pitch;
    const char *halos;
} BandProduct;

/* saved[r length + k] = x[first + r spacing + k], where that is in x, for r < runs. */
typedef struct {
    View x;
    char *saved;
    Index first, spacing, length, runs;
} BandSave;

#endif
