/* Compiles every loop as the table LOOPS, for numbers of PARTS reals of REAL_BYTES each, in vector
   registers of PACK_BYTES. */
/* The loops are already in vectors, so -O3 would add little but compile time. */
#if defined(__OPTIMIZE__) && !defined(__clang__)
#if defined(__x86_64__) && PACK_BYTES == 16 /* only old CPUs run these */
#pragma GCC optimize("O1")
#else
#pragma GCC optimize("O2", "unswitch-loops", "no-tree-vectorize", "align-loops=32")
/* Else GCC 12 may return without a vzeroupper, which costs the caller's SSE code 200 ns. */
#pragma GCC optimize("no-ipa-ra")
#endif
#endif

#include "internal.h"

#if defined(__x86_64__) || PACK_BYTES == 16
#include "band.h"
#include "block_moves.h"
#include "block_streams.h"
#include "block_triangles.h"
#include "dense.h"
#include "maps.h"
#include "mixed_products.h"
#include "reductions.h"
#include "triangles.h"
#if PACK_BYTES < 64
#include "band_solves.h"
#include "factors.h"
#include "lane_jobs.h"
#define NARROW_ONLY                                                                                \
    solve, solve_band, LANES, in_lanes, tally_columns, conclude_tally, map_with_factors
#else
#define NARROW_ONLY NULL /* they wait for divisions and for memory, so width gains little */
#endif

__attribute__((visibility("hidden")))
const Loops LOOPS = {map, reduction, add_up, conclude, dense_product, band_product, update,
                     triangle_product, triangle_sums, triangle_update, outer_products,
                     inner_products, stream_products, read_block, write_block, triangle_on_strips,
                     mixed_product, widen_line, narrow_line, NARROW_ONLY};
#endif
