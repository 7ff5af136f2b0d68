/* Arguments of the kernels for one triangular system, dense, packed or banded. */
#ifndef BLASFACADE_SOLVE_H
#define BLASFACADE_SOLVE_H
#include "walk.h"

/* Any such matrix as a lower triangle: an upper one is read backwards. Element (i, j), for i - j up
   to `reach`, is cells(i, j) moved by row_bend i (i - 1) / 2 + col_bend j (j - 1) / 2. */
typedef struct {
    View cells;
    Index reach, row_bend, col_bend;
    int unit_diagonal;
} Lower;

/* A block finds the unknowns of a STRIP of rows, with STRIP_SHARES threads for each row. */
enum { STRIP = 64, STRIP_SHARES = 8, STRIP_THREADS = STRIP * STRIP_SHARES };
#define STRIP_VECTORS(size) ((size) == 16 ? 2 : 4)
#define STRIP_ROOM(vectors) \
    (STRIP * (STRIP + 4) + (vectors) * (2 * STRIP + STRIP_SHARES * (STRIP + 4)))

/* x = alpha inverse(A) b, for `groups` of as many columns as a block takes. Blocks draw strips from
   `tickets`, and post their unknowns in the `mailbox`; both start with every bit set. Without them
   a block has a group to itself. Nothing is done if `is_done` points to a number but 0. */
typedef struct {
    Lower a;
    View b, x;
    Scalar alpha;
    unsigned long long *tickets;
    char *mailbox;
    const int *is_done;
    int groups, by_rows;
} StripSolve;

/* Sets every bit of so many words, unless `is_done` is as above. */
typedef struct {
    int *words;
    Index count;
    const int *is_done;
} Emptying;

/* x = alpha A x, or with inverse(A), for a small A. A thread has several of x's many columns. */
enum { SWEEP_THREADS = 128 };
#define SWEPT_COLUMNS(order, size) ((order) * (size) < 128 ? 128 / (order) / (size) : 1)
typedef struct {
    Lower a;
    View x;
    Walk walk; /* of the transpose of x */
    Scalar alpha;
    int solve;
} Sweep;

/* A block cuts its rows into runs. Going up, it has a thread for each column of each run's map. */
#define RUNS(order) ((order) <= 2 ? 64 : 32)
enum { SCAN_THREADS = 128 };

/* One level of the scan for a narrow band. At the lowest a block takes runs of `run` rows, and at
   the others the last `lower_maps` of as many blocks below, of which there are `count`. On the way
   up it writes products of them to `maps`. On the way down it reads the unknowns before its rows
   from `states`, and writes `lower_states`, or at last the solution. */
typedef struct {
    View band; /* column d holds the elements (i, i - d) */
    Walk walk;
    View x, saved; /* the way up keeps the right side */
    char *maps, *states, *lower_maps, *lower_states;
    int *is_right;
    Index count;
    int reach, unit_diagonal, run, pitch;
} Scan;

#endif
