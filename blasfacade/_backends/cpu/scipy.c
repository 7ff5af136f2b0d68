/* Calls through the function pointers of `scipy.linalg.cython_blas`. The wrappers in
   `scipy.linalg.blas` take no leading dimension, so they would copy sub-blocks. */
#include <limits.h>

#include "cpu.h"

typedef void *P;
typedef struct { float re, im; } Complex64;
typedef struct { double re, im; } Complex128;
typedef union { int narrow; Index wide; } Integer;
enum { MAX_ARGUMENTS = 13 };

void *scipy_functions[FAMILIES][BLAS_DTYPES];
static int wide_integers;

Limits scipy_limits = {
    .lacks = 1ull << BLAS_ROT | 1ull << BLAS_GEAM | 1ull << BLAS_DGMM,
    .lines_crossed = 1,
    .output_lines_crossed = 15, /* by OpenBLAS's kernels for a small gemm */
    .longest_transpose = LLONG_MAX,
};

void start_scipy(int has_wide_integers) {
    wide_integers = has_wide_integers;
    scipy_limits.largest_integer = wide_integers ? LLONG_MAX : INT_MAX;
}

static inline P integer(Integer *slot, Index value) {
    *slot = wide_integers ? (Integer){.wide = value} : (Integer){.narrow = value};
    return slot;
}

static void call_function(const BlasCall *call, void *function, P *p) {
    int is_norm = call->family == BLAS_NRM2 || call->family == BLAS_ASUM;
#define RETURNING(Type)                                                                            \
    *(Type *)call->result = ((Type(*)(P, P, P, P, P))function)(p[0], p[1], p[2], p[3], p[4])
    switch (is_norm ? real_dtype(call->dtype) : call->dtype) {
    case FLOAT32: RETURNING(float); break;
    case FLOAT64: RETURNING(double); break;
    case COMPLEX64: RETURNING(Complex64); break;
    default: RETURNING(Complex128);
    }
}

/* Every argument is a pointer, and a C function ignores any that follow its own. */
void call_scipy(const BlasCall *call) {
    void *function = scipy_functions[call->family][call->dtype];
    P p[MAX_ARGUMENTS] = {0};
    Integer integers[MAX_ARGUMENTS];
    StoredScalar alpha, beta;
    int n = 0;
    for (const char *kind = BLAS_TABLE[call->family].arguments; *kind != END; kind++, n++)
        switch (*kind) {
        case TRANS: p[n] = &"NTC"[call->trans]; break;
        case TRANS_B: p[n] = &"NTC"[call->trans_b]; break;
        case UPLO: p[n] = &"LU"[call->triangle == UPPER]; break;
        case DIAG: p[n] = &"NU"[call->unit_diagonal]; break;
        case SIDE: p[n] = &"LR"[call->right]; break;
        case SIZE_M ... SIZE_KU: p[n] = integer(&integers[n], call->sizes[*kind - SIZE_M]); break;
        case ARRAY_A ... ARRAY_Y:
            p[n++] = call->arrays[*kind - ARRAY_A].data;
            p[n] = integer(&integers[n], call->arrays[*kind - ARRAY_A].step);
            break;
        case ALPHA: p[n] = store_scalar(&alpha, &call->alpha, call->dtype); break;
        case BETA: p[n] = store_scalar(&beta, &call->beta, call->dtype); break;
        case PACKED_A: p[n] = call->a.data; break;
        case PARAM: p[n] = (P)&call->param; break;
        case RESULT: return call_function(call, function, p);
        }
    ((void (*)(P, P, P, P, P, P, P, P, P, P, P, P, P))function)(
        p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7], p[8], p[9], p[10], p[11], p[12]);
}
