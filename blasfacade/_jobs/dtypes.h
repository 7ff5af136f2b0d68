/* What is known of each dtype, and scalars in them. */
#ifndef BLASFACADE_DTYPES_H
#define BLASFACADE_DTYPES_H
#include "records.h"

/* For what is on the path of a small call, and what must be kept off it. */
#define HOT static inline __attribute__((always_inline))
#define APART __attribute__((noinline))

typedef struct {
    const char *name;
    unsigned char size_shift, is_complex;
    unsigned char real; /* the dtype of one part */
} DtypeTraits;

static const DtypeTraits DTYPES[OTHER_DTYPE] = {
    [FLOAT32] = {"float32", 2, 0, FLOAT32},     [FLOAT64] = {"float64", 3, 0, FLOAT64},
    [COMPLEX64] = {"complex64", 3, 1, FLOAT32}, [COMPLEX128] = {"complex128", 4, 1, FLOAT64},
    [INT64] = {"int64", 3, 0, INT64},           [INT32] = {"int32", 2, 0, INT32},
    [INT16] = {"int16", 1, 0, INT16},           [INT8] = {"int8", 0, 0, INT8},
    [UINT64] = {"uint64", 3, 0, UINT64},        [UINT32] = {"uint32", 2, 0, UINT32},
    [UINT16] = {"uint16", 1, 0, UINT16},        [UINT8] = {"uint8", 0, 0, UINT8},
    [BOOL] = {"bool", 0, 0, BOOL},              [FLOAT16] = {"float16", 1, 0, FLOAT16},
    [BFLOAT16] = {"bfloat16", 1, 0, BFLOAT16},
};

static inline int is_complex(int dtype) { return dtype == COMPLEX64 || dtype == COMPLEX128; }
static inline int real_dtype(int dtype) { return DTYPES[dtype].real; }
static inline int widened(int dtype) { return dtype < BLAS_DTYPES ? dtype : FLOAT32; }
static inline int is_single(int dtype) { return real_dtype(dtype) == FLOAT32; }
static inline int size_shift(int dtype) { return DTYPES[dtype].size_shift; }
static inline Index item_size(int dtype) { return (Index)1 << size_shift(dtype); }

static inline Scalar host_scalar(double value) { return (Scalar){value, 0, 0, 1}; }

/* An assignment would load two fields at once, which stalls if they have just been stored. */
HOT void set_scalar(Scalar *to, const Scalar *from) {
    to->re = from->re, to->im = from->im, to->device = from->device, to->real = from->real;
}

HOT int is_host(const Scalar *scalar, double value) {
    return scalar->re == value && scalar->im == 0 && !scalar->device;
}

/* GCC 12 drops two such roundings when it can pair them in one register, unless they are stored. */
static inline double rounded(double value, int dtype) {
    if (!is_single(dtype)) return value;
    volatile float single = value;
    return single;
}

/* A host scalar as the bytes of a dtype. */
typedef union {
    float float32[2];
    double float64[2];
} StoredScalar;

static inline void *store_scalar(StoredScalar *slot, const Scalar *scalar, int dtype) {
    if (is_single(dtype)) slot->float32[0] = scalar->re, slot->float32[1] = scalar->im;
    else slot->float64[0] = scalar->re, slot->float64[1] = scalar->im;
    return slot;
}

#endif
