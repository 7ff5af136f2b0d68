// Puts scalars in GPU memory, in the call's dtype.
#include "items.cuh"

static inline Scalar read_number(AnyNumber number) {
    union {
        char bytes[16];
        float f32[2];
        double f64[2];
        long long i64;
        int i32;
        short i16;
        signed char i8;
        unsigned long long u64;
        unsigned u32;
        unsigned short u16;
        unsigned char u8;
    } raw = {{0}};
    Scalar value = {0, 0, 0, number.dtype != COMPLEX64 && number.dtype != COMPLEX128};
    for (int i = 0; i < number.size; i++) raw.bytes[i] = number.data[i];
    switch (number.dtype) {
    case FLOAT32: case COMPLEX64: value.re = raw.f32[0], value.im = raw.f32[1]; break;
    case FLOAT64: case COMPLEX128: value.re = raw.f64[0], value.im = raw.f64[1]; break;
    case INT64: value.re = raw.i64; break;
    case INT32: value.re = raw.i32; break;
    case INT16: value.re = raw.i16; break;
    case INT8: value.re = raw.i8; break;
    case UINT64: value.re = raw.u64; break;
    case UINT32: value.re = raw.u32; break;
    case UINT16: value.re = raw.u16; break;
    case UINT8: value.re = raw.u8; break;
    case BOOL: value.re = raw.u8 != 0; break;
    case BFLOAT16: raw.u32 = (unsigned)raw.u16 << 16, value.re = raw.f32[0]; break;
    case FLOAT16: {
        /* Widen the fields to float32's, then correct the exponent's bias. */
        const unsigned half = raw.u16, not_finite = (half & 0x7c00) == 0x7c00 ? 0x7f800000 : 0;
        raw.u32 = (half & 0x8000) << 16 | (half & 0x7fff) << 13 | not_finite;
        value.re = raw.f32[0] * 0x1p112;
    }
    }
    if (number.neg) value.re = -value.re;
    if (!value.real && number.neg != number.conj) value.im = -value.im;
    return value;
}

template <class T> __global__ void convert_scalar(const FlatTask task) {
    if (thread_number() >= task.count) return;
    const Spot spot(task.grid, thread_number());
    Conversion job = task.conversion;
    job.number.data += spot.offsets[FIRST_INPUT];
    const Scalar value = job.number.data ? read_number(job.number) : job.value;
    *moved(static_cast<T *>(job.target), spot.offsets[OUTPUT]) = make<T>(value.re, value.im);
}
