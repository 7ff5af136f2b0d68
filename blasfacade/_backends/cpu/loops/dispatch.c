/* Sends each job to the loops for its dtype and for this CPU. */
#include <stdlib.h>

#include "internal.h"

#define TABLES(set) float32_##set, float64_##set, complex64_##set, complex128_##set
#define ADDRESSES(set) {&float32_##set, &float64_##set, &complex64_##set, &complex128_##set}
extern const Loops TABLES(portable), TABLES(avx2), TABLES(avx512);

/* By dtype, for short lines and for long ones: only those repay the widest registers. */
enum { LONG_LINE_BYTES = 512 };
typedef struct { const Loops *of[4]; } Tables;
static Tables loops[2] = {{ADDRESSES(portable)}, {ADDRESSES(portable)}};
int vector_bits = 128;

#ifdef __x86_64__
__attribute__((constructor)) static void choose_loops(void) {
    const char *limit = getenv("BLASFACADE_VECTOR_BITS");
    int bits = limit && *limit ? atoi(limit) : 512;
    __builtin_cpu_init();
    if (bits < 256 || !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return;
    vector_bits = 256;
    loops[0] = loops[1] = (Tables){ADDRESSES(avx2)};
    if (bits < 512 || !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
        return;
    vector_bits = 512;
    loops[1] = (Tables){ADDRESSES(avx512)};
}
#endif

Cpu describe_cpu(void) { return (Cpu){processors, vector_bits, in_parallel}; }

static const Loops *loops_for(const View *view, int dtype) {
    int down = runs_down(view);
    Index line = (down ? view->row_step : view->col_step) != 1 ? 1 : down ? view->rows : view->cols;
    return loops[line * item_size(dtype) >= LONG_LINE_BYTES].of[dtype];
}

void run_map(const Map *job) {
    const Loops *own = loops_for(&job->z, job->dtype);
    int has_diagonal = job->op == RESCALE && (job->triangle != FULL || job->real_diagonal);
    if (is_large(&job->z, job->dtype) && !has_diagonal) large_map(own, job);
    else own->map(job);
}

void run_reduction(const Reduction *job) {
    const Loops *own = loops_for(&job->x, job->dtype);
    if (is_large(&job->x, job->dtype) && job->op != NOT_FINITE) large_reduction(own, job);
    else own->reduction(job);
}

int run_product(const Product *job) {
    const Loops *own = loops_for(&job->a.cells, job->dtype);
    if (is_large(&job->a.cells, job->dtype)) {
        if (job->a.storage == DENSE) return large_product(own, job);
        /* Threads need a copy of a triangular product's vector, which only a wide band repays. */
        if (job->a.structure != TRIANGULAR || job->a.cells.rows >= 8)
            return large_band_product(own, job);
    }
    if (job->a.storage == DENSE) own->dense_product(job);
    else own->band_product(job, 0, job->y.rows);
    return 0;
}

int run_update(const Update *job) {
    const Loops *own = loops_for(&job->a.cells, job->dtype);
    if (is_large(&job->a.cells, job->dtype)) large_update(own, job);
    else own->update(job);
    return 0;
}
