/* What OpenBLAS cannot be given. It checks none of this, and crashes, hangs or loses the answer. */
#include <float.h>
#include <math.h>
#include <stdint.h>

#include "cpu.h"

enum {
    /* In its work buffer of 32 MiB, level 2 puts a vector for each of 64 threads, and two more. */
    MAX_VECTOR_BYTES = 480 << 10,
    /* A rank update packs up to 4 KiB there for each row of its triangle, after 3 MiB of others. */
    MAX_TRIANGLE = 4096,
    /* A longer dot product asks for threads. If it runs on one of them, it waits for itself. */
    MAX_COLUMN = 10000,
    /* It sums in the data's precision: in a row, or in about 32 lanes if the data is contiguous. */
    MAX_TERMS = 256,
    LANES = 32,
    /* Some kernels load up to 32 bytes past an operand, which is harmless within its last page. */
    READ_AHEAD = 32,
    PAGE = 4096,
};

static int is_short_sum(const BlasCall *call) {
    int in_lanes = call->x.step == 1 && call->y.step == 1;
    return call->n << is_complex(call->dtype) <= MAX_TERMS * (in_lanes ? LANES : 1);
}

/* The array has n columns, or n elements if `rows` is 1. */
static int has_room_behind(const BlasCall *call, const BlasArray *array, Index rows) {
    Index span = ((call->n - 1) * magnitude(array->step) + rows) * item_size(call->dtype);
    return ((uintptr_t)array->data + span - 1) % PAGE < PAGE - READ_AHEAD;
}

static inline double larger_part(const char *number, int dtype) {
    const float *singles = (const float *)number;
    const double *doubles = (const double *)number;
    double re = fabs(is_single(dtype) ? singles[0] : doubles[0]);
    if (!is_complex(dtype)) return re;
    double im = fabs(is_single(dtype) ? singles[1] : doubles[1]);
    return re > im ? re : im;
}

/* Is the reciprocal of each diagonal element a normal number? OpenBLAS multiplies by it. */
static int has_reciprocals(const BlasCall *call) {
    if (call->unit_diagonal) return 1;
    Index count = call->family == BLAS_TRSM && !call->right ? call->m : call->n;
    Index at = 0, step = call->a.step + 1, growth = 0;
    int upper = call->triangle == UPPER, dtype = call->dtype;
    if (call->family == BLAS_TBSV) at = upper ? call->k : 0, step = call->a.step;
    if (call->family == BLAS_TPSV) step = upper ? 2 : count, growth = upper ? 1 : -1;
    /* A complex reciprocal goes by way of twice the size. */
    double lowest = is_single(dtype) ? FLT_MIN : DBL_MIN, highest = 0.5 / lowest;
    for (; count > 0; count--, at += step, step += growth) {
        double size = larger_part(call->a.data + at * item_size(dtype), dtype);
        if (!(lowest <= size && size <= highest)) return 0;
    }
    return 1;
}

/* Of level 3, only a trsm is ever unsafe. */
int is_safe_for_openblas(const BlasCall *call) {
    int family = call->family, dtype = call->dtype;
    if (family >= BLAS_GEMV && family < BLAS_GEMM &&
        most(call->m, call->n) * item_size(dtype) > MAX_VECTOR_BYTES)
        return 0;
    switch (family) {
    case BLAS_SCAL: return !is_complex(dtype) || has_room_behind(call, &call->x, 1);
    case BLAS_DOTU: case BLAS_DOTC: case BLAS_ASUM: return !is_single(dtype) || is_short_sum(call);
    case BLAS_GEMV:
        return !is_single(dtype) || (call->trans == PLAIN ? call->n : call->m) <= MAX_TERMS * LANES;
    case BLAS_GBMV: case BLAS_HBMV: case BLAS_TBMV: return call->k < MAX_COLUMN;
    case BLAS_HPMV: case BLAS_TPMV: return call->n <= MAX_COLUMN;
    case BLAS_HEMV:
        return has_room_behind(call, &call->a, call->n) && has_room_behind(call, &call->y, 1);
    case BLAS_TRMV: /* the kernel for the oldest CPUs overruns a buffer on the stack */
        return !(dtype == COMPLEX128 && call->trans == PLAIN && 64 < call->n && call->n <= 128);
    case BLAS_TRSV: case BLAS_TBSV: case BLAS_TPSV: /* the real ones divide */
        return !is_complex(dtype) || has_reciprocals(call);
    case BLAS_TRSM: return has_reciprocals(call);
    default: return 1;
    }
}

static int has_two_factors(const BlasCall *call) {
    return call->family == BLAS_SYR2K || call->family == BLAS_HER2K;
}

/* The part of a rank update in the rows of one triangle and the columns of another. */
static void update_rectangle(const BlasCall *rows, const BlasCall *cols, char *c) {
    BlasCall call = *rows;
    int hermitian = rows->family == BLAS_HERK || rows->family == BLAS_HER2K;
    call.family = BLAS_GEMM, call.m = rows->n, call.n = cols->n, call.c.data = c;
    call.trans_b = call.trans != PLAIN ? PLAIN : hermitian ? ADJOINT : TRANSPOSE;
    call.b = has_two_factors(rows) ? cols->b : cols->a;
    call_scipy(&call);
    if (!has_two_factors(rows)) return;
    call.a = rows->b, call.b = cols->a, call.beta = host_scalar(1);
    if (hermitian) call.alpha.im = -call.alpha.im;
    call_scipy(&call);
}

/* A large rank update is two smaller ones, and the rectangle between their triangles. The rest of
   level 3 keeps to the buffer at any size. */
void call_in_safe_blocks(const BlasCall *call) {
    if (call->family < BLAS_SYRK || call->family > BLAS_HER2K || call->n <= MAX_TRIANGLE)
        return call_scipy(call);
    BlasCall first = *call, second = *call;
    Index half = call->n / 2, skipped = half * item_size(call->dtype);
    first.n = half, second.n = call->n - half;
    second.a.data += skipped * (call->trans == PLAIN ? 1 : call->a.step);
    if (has_two_factors(call)) second.b.data += skipped * (call->trans == PLAIN ? 1 : call->b.step);
    second.c.data += skipped * (1 + call->c.step);
    call_in_safe_blocks(&first);
    call_in_safe_blocks(&second);
    if (call->triangle == LOWER) update_rectangle(&second, &first, call->c.data + skipped);
    else update_rectangle(&first, &second, call->c.data + skipped * call->c.step);
}
