/* Arguments of the kernels for matrix products with a short side. */
#ifndef BLASFACADE_SKINNY_H
#define BLASFACADE_SKINNY_H
#include "walk.h"

/* With P = x transpose(y), a `triangle` of `out` becomes alpha P + beta out. A second term adds
   the transpose of alpha P, or its adjoint if `out` is `hermitian`. */
typedef struct {
    View out, x, y;
    Scalar alpha, beta;
    int triangle, terms, hermitian;
} Skinny;

enum { SHORT_THREADS = 256, LONG_THREADS = 128, LONG_BLOCKS = 4 };

/* For sums of up to `depth` terms of `size` bytes: the rows of x that a thread holds where they are
   many, and the distance between the rows of y in shared memory. */
#define HELD_ROWS(depth, size) \
    ((depth) * (size) > 64 ? 1 : (depth) * (size) > 16 ? 2 : 64 / (depth) / (size))
#define SHORT_PITCH(depth, size) ((depth) * (size) % 32 ? (depth) : (depth) + 16 / (size))

/* Short sums. A block makes `cols` columns, with threads in `lines` of `lanes` down each. */
typedef struct {
    Skinny job;
    Walk y;
    Divisor lanes;
    int lines, cols, conj_alpha;
    unsigned blocks_down;
} ShortSums;

/* Long sums, for a P of few columns. A block makes `rows` of it, from `depth` terms at a time. Each
   of its `tiles` is shared by `ways` threads, which take a `run` of those terms each. The grid's
   second axis deals out the terms too, and then P is the sum of `splits` matrices in `partial`. */
typedef struct {
    Skinny job;
    Walk x, y;
    char *partial;
    int rows, depth, ways, run, splits;
    Divisor tiles, tiles_down;
    int triangle;                   /* of P that is needed */
    int pitch, y_start, stage_size; /* in shared memory. A start of 0 makes x and y one copy */
    int output_bits;                /* in adding up the splits, a warp has 2^this elements */
} LongSums;

#endif
