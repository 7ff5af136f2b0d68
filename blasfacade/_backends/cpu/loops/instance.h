/* Compiles every loop as the table LOOPS, for numbers of PARTS reals of REAL_BYTES each, in vector
   registers of PACK_BYTES. */
#include "internal.h"

#if defined(__x86_64__) || PACK_BYTES == 16
#include "band.h"
#include "dense.h"
#include "maps.h"
#include "reductions.h"

__attribute__((visibility("hidden")))
const Loops LOOPS = {map, reduction, add_up, conclude, dense_product, band_product, update};
#endif
