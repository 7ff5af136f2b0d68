/* Arguments and block shapes of the reduction kernels. */
#ifndef BLASFACADE_REDUCTION_H
#define BLASFACADE_REDUCTION_H
#include "map_tiles.h"

enum {
    MAX_REDUCTION_THREADS = 1024,
    PACKS_IN_FLIGHT = 4, /* of 16 bytes, for each thread and input */
    ITEMS_IN_FLIGHT = 4, /* where elements are loaded one by one; of 16 bits, four times that */
    PARTIAL_BYTES = 24   /* room for any op's state */
};

/* With `partials`, each of the `blocks` leaves its state there for a second kernel to merge.
   Without, it writes the result itself. */
typedef struct {
    View x, y;
    void *result, *partials;
    /* Vectors: after `head` elements come `chunks` runs that a block can load as aligned packs. */
    Index chunks;
    int head, blocks;
    int op;
    int y_across; /* 2-D views */
    Tiling tiling;
    Scalar addend;
} ReductionTask;

#endif
