/* Arguments and block shapes of the element-wise kernels. */
#ifndef BLASFACADE_MAP_H
#define BLASFACADE_MAP_H
#include "map_tiles.h"

/* A thread takes one element of a short vector, and MAP_THREAD_BYTES of a long one. */
enum { MAP_THREADS = 256, MAP_THREAD_BYTES = 32 };

/* Every op makes z from at most two inputs, a and b. Those with two outputs also write a. */
typedef struct {
    View z, a, b;
    Scalar alpha, beta;
    int op;
    int head;   /* long vectors: the elements before z's first whole cache line */
    int packed; /* and whether the rest of all three is contiguous and aligned to 16 bytes */
    const void *device_param;
    double param[5]; /* ROTM's numbers, unless they are on the device */
} MapTask;

/* SCALE or AXPY on short contiguous vectors, where the time to fetch arguments shows. */
typedef struct {
    char *z, *x;
    int n;
    Scalar alpha;
} PlainMapTask;

typedef struct {
    MapTask map;
    Tiling tiling;
    int a_across, b_across, real_diagonal;
} TiledMapTask;

#endif
