/* How maps and reductions cut 2-D views into tiles, one for a block at a time. */
#ifndef BLASFACADE_MAP_TILES_H
#define BLASFACADE_MAP_TILES_H
#include "records.h"

enum { TILE_THREAD_BITS = 8, TILE_THREADS = 1 << TILE_THREAD_BITS };

/* Each thread has 2 to this power of a tile's elements, which are of `size` bytes. */
#define TILE_ITEM_BITS(size) ((size) == 4 ? 3 : 2)

/* A tile is 2^row_bits x 2^col_bits. There are `count` in all, and `down` in a column of them. */
typedef struct {
    Index down, count;
    int row_bits, col_bits;
    int triangle; /* the elements outside it are skipped */
} Tiling;

#endif
