/* A back end's answer to a job. */
#ifndef BLASFACADE_ROUTE_H
#define BLASFACADE_ROUTE_H
#include "vendor/vendor.h"

/* Who runs a job, or what must happen first. */
enum {
    OWN,       /* the package's loops or kernels */
    VENDOR,    /* the vendor, by `call`. Unless that takes the batch, each item is routed anew */
    HALVE,     /* `submit` restates a triangle of a product as blocks, down to the order `leaf` */
    CONVERT,   /* it restates a mixed job as plain ones, on blocks of up to `room` bytes. Not for a
                  map, nor for a reduction whose items are larger */
    STAGE,     /* copy the array `role` to a compact temporary, and ask again */
    TOO_LARGE  /* nobody: `role` needs the integer `reach` */
};

/* Why an array is staged. The first three need no permission: the layout is a usual one. */
enum {
    CONJUGATION, FAR_STRIDES, LONE_VECTOR,
    NO_UNIT_STRIDE, MIXED_ORDERS, BAND_BY_ROWS, BROADCAST
};

typedef struct {
    int way, role, reason;
    int by_rows, conj; /* of the temporary */
    int takes_batch;   /* whether `call`, or one own product, does all of a batch */
    Index reach, leaf, room;
    BlasCall call;
} Route;

/* The route of a job if it is to go to a vendor. That is OWN if no staging would let it. */
void lower(const Job *job, const Limits *limits, Route *route);

/* A batch of products with one dense matrix, on either side, is one product with many columns.
   Returns whether this one is. */
int as_one_product(const Job *job, Job *whole);

/* For a job that the back end's own code can take as it lies. That beats a copy, unless the user
   asks for the vendor and only the layout is in the way. */
static inline void avoid_staging(Route *route, int vendor_only) {
    int is_wanted = route->way == STAGE && vendor_only && route->reason >= NO_UNIT_STRIDE;
    if (route->way != VENDOR && !is_wanted) route->way = OWN;
}

#endif
