/* Arguments of the kernels for matrix products with a short side. */
#ifndef BLASFACADE_SKINNY_H
#define BLASFACADE_SKINNY_H
#include "walk.h"

enum { SKINNY_THREADS = 128, SKINNY_BLOCKS = 4, SKINNY_STAGES = 3 };

/* A `triangle` of the output becomes alpha P + beta times itself. A second term adds the transpose
   of alpha P, or with `adjoint` its adjoint. */
typedef struct {
    Scalar alpha, beta;
    int triangle, terms, adjoint;
} Blend;

/* P is the first factor, m x k, times the transpose of the second, n x k. A block makes `rows` x
   `cols` of it, from `depth` columns of the factors at a time. Each of its `tiles` is shared by
   `ways` threads, which take `run` of those columns each. The grid's second axis deals out the
   columns too, and then each block has an output of its own, `split_step` from the last. */
typedef struct {
    Walk out, factors[2];
    Blend blend;
    Index m, n, k, split_step;
    unsigned blocks_down;
    int rows, cols, depth, ways, run;
    Divisor tiles, tiles_down;
    int tiled_triangle; /* only its tiles are counted */
    int pitch, out_pitch, second_start, stage_size; /* a start of 0: both factors are one copy */
} SkinnyProduct;

/* P is the sum of `splits` compact matrices. A warp has 2^output_bits elements of it. */
typedef struct {
    View out;
    Blend blend;
    const char *partial;
    int splits, output_bits;
} SkinnySums;

#endif
