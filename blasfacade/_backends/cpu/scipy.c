/* Calls through the function pointers of `scipy.linalg.cython_blas`. The wrappers in
   `scipy.linalg.blas` take no leading dimension, so they would copy sub-blocks. */
#include <limits.h>

#include "cpu.h"

typedef void *P;
typedef struct { float re, im; } Complex64;
typedef struct { double re, im; } Complex128;

/* An array takes two of a call's arguments: the second is its step. */
enum { STEP_OF = RESULT + 1 - ARRAY_A, SLOTS = STEP_OF + ARRAY_Y + 1, MAX_ARGUMENTS = 13 };

void *scipy_functions[FAMILIES][BLAS_DTYPES];
static char slots_of[FAMILIES][MAX_ARGUMENTS]; /* END where it has no more */
static int low_half; /* the offset in an Index of as much of it as SciPy's integers have */

Limits scipy_limits = {
    .lacks = 1ull << BLAS_ROT | 1ull << BLAS_GEAM | 1ull << BLAS_DGMM,
    .lines_crossed = 1,
    .output_lines_crossed = 15, /* by OpenBLAS's kernels for a small gemm */
    .longest_transpose = LLONG_MAX,
    .triangle_leaf = 128,
};

void start_scipy(int has_wide_integers) {
    scipy_limits.largest_integer = has_wide_integers ? LLONG_MAX : INT_MAX;
    low_half = !has_wide_integers && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof(int) : 0;
    for (int family = 0; family < FAMILIES; family++) {
        char *slot = slots_of[family];
        for (const char *kind = BLAS_TABLE[family].arguments; *kind != END; kind++) {
            if (*kind < B_AGAIN) *slot++ = *kind;
            if (*kind >= ARRAY_A && *kind <= ARRAY_Y) *slot++ = STEP_OF + *kind;
        }
    }
}

#define ARGUMENT(k) p[(int)order[k]]
#define FIRST_FIVE ARGUMENT(0), ARGUMENT(1), ARGUMENT(2), ARGUMENT(3), ARGUMENT(4)

static void call_function(const BlasCall *call, void *function, P *p, const char *order) {
    int is_norm = call->family == BLAS_NRM2 || call->family == BLAS_ASUM;
#define RETURNING(Type) *(Type *)call->result = ((Type(*)(P, P, P, P, P))function)(FIRST_FIVE)
    switch (is_norm ? real_dtype(call->dtype) : call->dtype) {
    case FLOAT32: RETURNING(float); break;
    case FLOAT64: RETURNING(double); break;
    case COMPLEX64: RETURNING(Complex64); break;
    default: RETURNING(Complex128);
    }
}

/* Every argument is a pointer, and a C function ignores any that follow its own. Laying out all
   that any family takes is quicker than asking which this one does. */
void call_scipy(const BlasCall *call) {
    void *function = scipy_functions[call->family][call->dtype];
    const char *order = slots_of[call->family];
    StoredScalar alpha, beta;
    P p[SLOTS];
    p[END] = 0, p[TRANS] = &"NTC"[call->trans], p[TRANS_B] = &"NTC"[call->trans_b];
    p[UPLO] = &"LU"[call->triangle == UPPER], p[DIAG] = &"NU"[call->unit_diagonal];
    p[SIDE] = &"LR"[call->right], p[PACKED_A] = call->a.data, p[PARAM] = (P)&call->param;
    p[ALPHA] = store_scalar(&alpha, &call->alpha, call->dtype);
    p[BETA] = store_scalar(&beta, &call->beta, call->dtype);
    _Pragma("GCC unroll 5") for (int k = 0; k < 5; k++) {
        p[SIZE_M + k] = (char *)&call->sizes[k] + low_half;
        p[ARRAY_A + k] = call->arrays[k].data;
        p[STEP_OF + ARRAY_A + k] = (char *)&call->arrays[k].step + low_half;
    }
    if (call->family >= BLAS_DOTU && call->family <= BLAS_ASUM)
        return call_function(call, function, p, order);
    ((void (*)(P, P, P, P, P, P, P, P, P, P, P, P, P))function)(
        FIRST_FIVE, ARGUMENT(5), ARGUMENT(6), ARGUMENT(7), ARGUMENT(8), ARGUMENT(9), ARGUMENT(10),
        ARGUMENT(11), ARGUMENT(12));
}
