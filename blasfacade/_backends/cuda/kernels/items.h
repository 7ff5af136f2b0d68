/* Arguments and block shapes of the kernels for batches. */
#ifndef BLASFACADE_ITEMS_H
#define BLASFACADE_ITEMS_H
#include "map.h"
#include "walk.h"
#include "reduction.h"

enum { BATCH_AXES = 6, GRID_AXES = BATCH_AXES + 2 };
enum { MAX_FIXED_ORDER = 8 }; /* of the systems that one thread factors, in unrolled loops */
enum { ITEM_THREADS = 128, LINE_THREADS = 256, MAX_PANEL_THREADS = 1024 };

/* What the blocks or threads of a launch are numbered by, in C order. Strides are in bytes. */
typedef struct {
    int axes;
    unsigned shape[GRID_AXES];
    Index strides[ROLES][GRID_AXES];
} Grid;

/* A block takes `size` items, `steps` apart, of the `length` along one axis. The grid counts such
   groups there. */
typedef struct {
    Grid grid;
    int axis, size;
    unsigned length;
    Index steps[ROLES];
} Groups;

/* An operand, and its place in shared memory, in its own elements. An item pitch of 0 keeps one
   copy for the group. Threads are dealt over the `cells` of its largest window, in lines of
   `width`, and over so many items `abreast`. */
typedef struct {
    Matrix matrix;
    int by_rows, by_items; /* what lies closest in global memory */
    int size;              /* of an element in shared memory */
    int start, item_pitch, row_pitch, abreast;
    Divisor cells, width;
    int is_plain, lowest, highest; /* if it is dense and not mirrored, the range of i - j in use */
} Piece;

/* Piece 0 is the output. A block makes `rows` x `cols` of it, from `depth` columns at a time of
   piece 1 times the transpose of piece 2. A second term has those two the other way round. */
typedef struct {
    Groups groups;
    Piece pieces[VIEW_ROLES];
    Scalar alpha, beta;
    Index length; /* of the sums */
    int rows, cols, depth, terms;
    unsigned tiles_across, tiles;
} ProductsTask;

/* Piece 0 is the transpose of the right sides, of which a block takes `cols`. */
typedef struct {
    Groups groups;
    Piece pieces[2];
    Scalar alpha;
    int cols, is_upper, solve;
    unsigned tiles;
} TrianglesTask;

/* The pieces are `a`, the transpose of `b`, which follows it, and the pivots. So many `lanes` share
   an item. */
typedef struct {
    Groups groups;
    Piece pieces[VIEW_ROLES];
    System job;
    int lanes;
} SystemsTask;

/* Lines go through shared memory if their pieces have a pitch. Otherwise `parts` threads in each of
   a grid's rows of blocks share a line, and a second launch merges the `splits` partial results. */
typedef struct {
    Groups groups;
    Piece pieces[2];
    ReductionTask reduction;
    int parts, splits;
} LinesTask;

/* A thread for each index of the grid, which has `count`. */
typedef struct {
    Grid grid;
    unsigned count;
    int row_axis, col_axis, triangle, real_diagonal; /* if the grid runs over an item's cells too */
    union {
        MapTask map;
        Reduction reduction;
        Product product;
        System system;
        Formula formula;
    };
} FlatTask;

#endif
