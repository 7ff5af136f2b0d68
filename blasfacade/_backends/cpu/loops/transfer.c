/* Copies between arrays of any rank, alignment and byte order. */
#include <stdint.h>
#include <string.h>

#include "internal.h"

/* Defines a copy of n elements along the last axis. */
#define COPY_LINE(name, Bits, reversed)                                                            \
    static void name(const Transfer *job, const char *source, char *target, Index n) {             \
        const Bits sign = (Bits)1 << (8 * sizeof(Bits) - 1);                                       \
        const Bits flips[] = {job->flip_real ? sign : 0, job->flip_imag ? sign : 0};               \
        const Index source_stride = job->source_strides[job->ndim - 1];                            \
        const Index target_stride = job->target_strides[job->ndim - 1];                            \
        const int parts = job->parts, before = job->source_swapped, after = job->target_swapped;   \
        for (; n > 0; n--, source += source_stride, target += target_stride)                       \
            for (int part = 0; part < (parts == 1 ? 1 : 2); part++) {                              \
                Bits bits;                                                                         \
                memcpy(&bits, source + part * sizeof bits, sizeof bits);                           \
                bits = (before ? reversed(bits) : bits) ^ flips[part];                             \
                bits = after ? reversed(bits) : bits;                                              \
                memcpy(target + part * sizeof bits, &bits, sizeof bits);                           \
            }                                                                                      \
    }
COPY_LINE(copy_halves, uint16_t, __builtin_bswap16)
COPY_LINE(copy_singles, uint32_t, __builtin_bswap32)
COPY_LINE(copy_doubles, uint64_t, __builtin_bswap64)

static int has_plain_lines(const Transfer *job) {
    Index size = job->parts * job->part_size, last = job->ndim - 1;
    return job->source_strides[last] == size && job->target_strides[last] == size &&
           !(job->source_swapped || job->target_swapped || job->flip_real || job->flip_imag);
}

/* Copies elements `first` to `end` of the last axis, for all indices of the axes from `axis` on. */
static void copy_axes(const Transfer *job, int axis, const char *source, char *target, Index first,
                      Index end) {
    Index source_stride = job->source_strides[axis], target_stride = job->target_strides[axis];
    if (axis == job->ndim - 1) {
        source += first * source_stride, target += first * target_stride;
        if (end > first && has_plain_lines(job))
            memcpy(target, source, (end - first) * source_stride);
        else if (job->part_size == 2) copy_halves(job, source, target, end - first);
        else
            (job->part_size == 4 ? copy_singles : copy_doubles)(job, source, target, end - first);
        return;
    }
    int triangle = axis == job->ndim - 2 ? job->triangle : FULL;
    for (Index i = 0; i < job->shape[axis]; i++)
        copy_axes(job, axis + 1, source + i * source_stride, target + i * target_stride,
                  triangle == UPPER ? most(first, i - job->diagonal) : first,
                  triangle == LOWER ? least(end, i - job->diagonal + 1) : end);
}

void transfer(const Transfer *job) {
    enum { CACHE_LINE = 64, SLICE = 128 };
    int last = job->ndim - 1;
    Index n = job->shape[last];
    /* When transposing, narrow slices let later lines use the rest of each cache line. */
    Index stride = most(magnitude(job->source_strides[last]), magnitude(job->target_strides[last]));
    Index slice = stride > CACHE_LINE ? SLICE : n;
    for (Index first = 0; first < n; first += slice)
        copy_axes(job, 0, job->source, job->target, first, least(first + slice, n));
}
