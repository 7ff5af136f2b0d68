/* The argument of the kernel that converts scalars. */
#ifndef BLASFACADE_SCALAR_H
#define BLASFACADE_SCALAR_H
#include "records.h"

/* One number of any dtype, at any alignment. */
typedef struct {
    const char *data;
    int dtype, size, conj, neg;
} AnyNumber;

/* Puts `number`, or the host scalar `value` if it has no data, at `target`. */
typedef struct {
    int dtype;
    AnyNumber number;
    Scalar value;
    void *target;
} Conversion;

#endif
