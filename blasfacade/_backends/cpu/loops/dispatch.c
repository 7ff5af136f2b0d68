/* Sends each job to the loops for its dtype and for this CPU. */
#include "internal.h"

extern const Loops float32_portable, float64_portable, complex64_portable, complex128_portable;
extern const Loops float32_avx2, float64_avx2, complex64_avx2, complex128_avx2;

static const Loops *loops[] = {&float32_portable, &float64_portable, &complex64_portable,
                               &complex128_portable};

#ifdef __x86_64__
__attribute__((constructor)) static void choose_loops(void) {
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return;
    loops[FLOAT32] = &float32_avx2;
    loops[FLOAT64] = &float64_avx2;
    loops[COMPLEX64] = &complex64_avx2;
    loops[COMPLEX128] = &complex128_avx2;
}
#endif

void run_map(const Map *job) { loops[job->dtype]->map(job); }

void run_reduction(const Reduction *job) {
    if (is_large_reduction(job)) large_reduction(loops[job->dtype], job);
    else loops[job->dtype]->reduction(job);
}

int run_product(const Product *job) {
    if (job->a.storage == BAND) loops[job->dtype]->band_product(job);
    else if (is_large_and_skinny(&job->a, job->dtype)) large_product(loops[job->dtype], job);
    else loops[job->dtype]->dense_product(job);
    return 0;
}

int run_update(const Update *job) {
    if (is_large_and_skinny(&job->a, job->dtype)) large_update(loops[job->dtype], job);
    else loops[job->dtype]->update(job);
    return 0;
}
