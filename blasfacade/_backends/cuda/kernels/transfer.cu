// Copies between arrays of any rank, alignment and byte order: one thread for each element.
#include "bits.cuh"

// Numbers that are misaligned or swapped go byte by byte.
template <class R> INLINE bool is_plain(const char *place, bool swapped) {
    return !swapped && reinterpret_cast<unsigned long long>(place) % sizeof(R) == 0;
}

template <class R> INLINE Bits<R> load_bits(const char *place, bool swapped) {
    if (is_plain<R>(place, swapped)) return *reinterpret_cast<const Bits<R> *>(place);
    unsigned long long bits = 0;
#pragma unroll
    for (unsigned k = 0; k < sizeof(R); k++)
        bits |= (place[swapped ? sizeof(R) - 1 - k : k] & 0xffull) << 8 * k;
    return bits;
}

template <class R> INLINE void store_bits(char *place, bool swapped, Bits<R> bits) {
    if (is_plain<R>(place, swapped)) {
        *reinterpret_cast<Bits<R> *>(place) = bits;
        return;
    }
#pragma unroll
    for (unsigned k = 0; k < sizeof(R); k++) place[swapped ? sizeof(R) - 1 - k : k] = bits >> 8 * k;
}

template <class T, class R = T> __global__ void transfer(const Transfer job) {
    const char *source = job.source;
    char *target = job.target;
    Index rest = Index(blockIdx.x) * blockDim.x + threadIdx.x;
    Index below = 0;  // i - j on the last two axes
#pragma unroll 1
    for (int axis = job.ndim - 1; axis > 0; axis--) {
        const Index quotient = rest / job.shape[axis];
        const Index index = rest - quotient * job.shape[axis];
        if (axis >= job.ndim - 2) below = axis == job.ndim - 1 ? -index : below + index;
        rest = quotient;
        source += index * job.source_strides[axis];
        target += index * job.target_strides[axis];
    }
    if (rest >= job.shape[0]) return;
    if (job.ndim == 2) below += rest;
    if (job.ndim > 1 && job.triangle == UPPER && below > job.diagonal) return;
    if (job.ndim > 1 && job.triangle == LOWER && below < job.diagonal) return;
    source += rest * job.source_strides[0];
    target += rest * job.target_strides[0];

#pragma unroll 1
    for (int part = 0; part < job.parts; part++, source += sizeof(R), target += sizeof(R)) {
        const Bits<R> flip = sign_if<R>(part ? job.flip_imag : job.flip_real);
        store_bits<R>(target, job.target_swapped, load_bits<R>(source, job.source_swapped) ^ flip);
    }
}
