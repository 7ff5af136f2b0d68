/* The argument of the kernel that runs several steps of a tape. */
#ifndef BLASFACADE_FUSED_H
#define BLASFACADE_FUSED_H
#include "records.h"

enum {
    MAX_FUSED_THREADS = 512,
    FUSED_ITEMS = 4, /* in flight, for each thread and vector */
    MAX_MEMBERS = 25,
    BAND_ROWS = 8,   /* of a product, that a block takes at a time */
    LOOP_TEST = 255  /* the code of a member that tells a graph whether its loop goes on */
};

/* Of a map: z, a and b, as a MapTask has them. Of a reduction: the result, x and y. Of a product:
   y, A's first column and x. */
typedef struct {
    char *data[3];
    Scalar alpha, beta;
    int cols, across; /* of A: its columns, and the bytes between them */
} Vectors;

typedef struct {
    const char *condition;
    unsigned long long loop;
} LoopTest;

/* `code` is as tape.h makes it. Strides are in bytes. */
typedef struct {
    unsigned long long code;
    int length, strides[3];
    union {
        Vectors vectors;
        Formula formula;
        LoopTest test;
    };
} Member;

/* Each block takes `span` elements. With several blocks, a reduction's result is their partials. */
typedef struct {
    int span, count;
    const char *enters;        /* of a whole loop: its first condition */
    Index *started, *finished; /* and zeros that count its products, and other blocks' parts */
} FusedHead;

typedef struct {
    FusedHead head;
    Member members[MAX_MEMBERS];
} FusedTask;

#endif
