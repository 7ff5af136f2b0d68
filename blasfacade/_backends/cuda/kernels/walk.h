/* How a block moves parts of a matrix between global and shared memory. */
#ifndef BLASFACADE_WALK_H
#define BLASFACADE_WALK_H
#include "records.h"

/* A divisor under 2^15, with the factor that takes the place of dividing by it. */
typedef struct {
    int value;
    unsigned factor;
} Divisor;

/* Threads stand `down` x `across` on `cells`, in lines of `lanes`, and each runs down the columns.
   Where it has more steps to take along the rows, `cells` is `turned`: the matrix's transpose. */
typedef struct {
    View cells;
    int turned, by_rows, down, across;
    Divisor lanes;
    int row_pitch, col_pitch; /* in shared memory */
} Walk;

#endif
