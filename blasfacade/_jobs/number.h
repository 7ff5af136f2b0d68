/* Loading and storing one number of any dtype, on the host or in a kernel. */
#ifndef BLASFACADE_NUMBER_H
#define BLASFACADE_NUMBER_H
#include "records.h"

#ifdef __CUDACC_RTC__
#define NUMERIC __forceinline__
#define MAY_ALIAS
#define NOT_UNROLLED _Pragma("unroll 1")
#else
#define NUMERIC static inline __attribute__((always_inline))
#define MAY_ALIAS __attribute__((may_alias))
#define NOT_UNROLLED
#endif

/* An integer or a boolean is in `whole`, and in `re` as nearly as a double can have it. */
typedef struct {
    double re, im;
    Index whole;
} Quantity;

typedef unsigned long long MAY_ALIAS Bits64;
typedef unsigned MAY_ALIAS Bits32;
typedef union { double real; unsigned long long bits; } PunnedDouble;
typedef union { float real; unsigned bits; } PunnedSingle;

NUMERIC Quantity complex_number(double re, double im) {
    const Quantity made = {re, im, 0};
    return made;
}

NUMERIC Quantity real_number(double re) { return complex_number(re, 0); }

NUMERIC Quantity whole_number(Index whole) {
    const Quantity made = {(double)whole, 0, whole};
    return made;
}

/* The first test spares a boolean the way through a double. */
NUMERIC int is_true(Quantity number) { return number.whole || number.re != 0 || number.im != 0; }

NUMERIC int has_two_parts(int kind) { return (kind & DTYPE_BITS & ~1) == COMPLEX64; }

NUMERIC int part_size(int kind) {
    switch (kind & DTYPE_BITS) {
    case FLOAT64: case COMPLEX128: case INT64: case UINT64: return 8;
    case FLOAT32: case COMPLEX64: case INT32: case UINT32: return 4;
    case INT8: case UINT8: case BOOL: return 1;
    default: return 2;
    }
}

NUMERIC unsigned long long load_part(const char *data, int kind) {
    const int size = part_size(kind);
    unsigned long long bits = 0;
    if (size == 1) return *(const unsigned char *)data;
    if (size > 2 && !(kind & (SWAPPED | UNALIGNED)))
        return size == 8 ? *(const Bits64 *)data : *(const Bits32 *)data;
    NOT_UNROLLED for (int i = 0; i < size; i++)
        bits = bits << 8 | (unsigned char)data[kind & SWAPPED ? i : size - 1 - i];
    return bits;
}

NUMERIC void store_part(char *data, int kind, unsigned long long bits) {
    const int size = part_size(kind);
    if (size == 1) *data = bits;
    else if (size == 2 || kind & (SWAPPED | UNALIGNED))
        NOT_UNROLLED for (int i = 0; i < size; i++)
            data[kind & SWAPPED ? size - 1 - i : i] = bits >> 8 * i;
    else if (size == 8) *(Bits64 *)data = bits;
    else *(Bits32 *)data = bits;
}

NUMERIC RawNumber load_parts(const char *data, int kind) {
    const RawNumber parts = {
        load_part(data, kind), has_two_parts(kind) ? load_part(data + part_size(kind), kind) : 0
    };
    return parts;
}

NUMERIC void store_parts(char *data, int kind, RawNumber parts) {
    store_part(data, kind, parts.first);
    if (has_two_parts(kind)) store_part(data + part_size(kind), kind, parts.second);
}

NUMERIC double from_double(unsigned long long bits) {
    PunnedDouble both;
    return both.bits = bits, both.real;
}

NUMERIC double from_single(unsigned bits) {
    PunnedSingle both;
    return both.bits = bits, both.real;
}

NUMERIC unsigned long long to_double(double real) {
    PunnedDouble both;
    return both.real = real, both.bits;
}

NUMERIC unsigned to_single(double real) {
    PunnedSingle both;
    return both.real = real, both.bits;
}

/* Widens the fields to float32's, then corrects the exponent's bias. */
NUMERIC double from_half(unsigned half) {
    const unsigned not_finite = (half & 0x7c00) == 0x7c00 ? 0x7f800000 : 0;
    return from_single((half & 0x8000) << 16 | (half & 0x7fff) << 13 | not_finite) * 0x1p112;
}

/* A 16-bit float with so many bits of fraction, rounded once to nearest even. */
NUMERIC unsigned to_narrow(double real, int fraction) {
    const unsigned long long bits = to_double(real), size = bits & ~0ull >> 1;
    const int infinity = 0x7fff >> fraction << fraction, bias = 0x3fff >> fraction;
    const int exponent = (int)(size >> 52) - 1023 + bias, sign = bits >> 48 & 0x8000;
    const int dropped = 52 - fraction + (exponent < 1 ? 1 - exponent : 0);
    if (real != real) return sign | infinity | 1 << (fraction - 1);
    if (dropped > 53) return sign;
    const unsigned long long digits = (size & ~0ull >> 12) | 1ull << 52;
    const int kept = (digits + (1ull << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
    const int narrow = (exponent < 1 ? 0 : (exponent - 1) << fraction) + kept;
    return sign | (narrow < infinity ? narrow : infinity);
}

NUMERIC Quantity with_signs(Quantity number, int kind) {
    if (kind & NEGATED) number.re = -number.re, number.whole = -(unsigned long long)number.whole;
    if (has_two_parts(kind) && !(kind & NEGATED) != !(kind & CONJUGATED)) number.im = -number.im;
    return number;
}

NUMERIC Quantity decode(RawNumber parts, int kind) {
    const unsigned long long bits = parts.first;
    Quantity number;
    switch (kind & DTYPE_BITS) {
    case FLOAT32: number = real_number(from_single(bits)); break;
    case FLOAT64: number = real_number(from_double(bits)); break;
    case COMPLEX64: number = complex_number(from_single(bits), from_single(parts.second)); break;
    case COMPLEX128: number = complex_number(from_double(bits), from_double(parts.second)); break;
    case INT64: number = whole_number(bits); break;
    case INT32: number = whole_number((int)bits); break;
    case INT16: number = whole_number((short)bits); break;
    case INT8: number = whole_number((signed char)bits); break;
    case BOOL: number = whole_number(bits != 0); break;
    case FLOAT16: number = real_number(from_half(bits)); break;
    case BFLOAT16: number = real_number(from_single(bits << 16)); break;
    default: number = real_number(bits), number.whole = bits;
    }
    return with_signs(number, kind);
}

/* An integer takes `whole`, and wraps around. */
NUMERIC RawNumber encode(Quantity number, int kind) {
    number = with_signs(number, kind);
    RawNumber parts = {(unsigned long long)number.whole, 0};
    switch (kind & DTYPE_BITS) {
    case FLOAT32: case COMPLEX64:
        parts.first = to_single(number.re), parts.second = to_single(number.im);
        break;
    case FLOAT64: case COMPLEX128:
        parts.first = to_double(number.re), parts.second = to_double(number.im);
        break;
    case FLOAT16: case BFLOAT16:
        parts.first = to_narrow(number.re, (kind & DTYPE_BITS) == FLOAT16 ? 10 : 7);
        break;
    case BOOL: parts.first = is_true(number);
    }
    return parts;
}

static inline Scalar read_number(const char *data, int kind) {
    const Quantity number = decode(load_parts(data, kind), kind);
    const Scalar value = {number.re, number.im, 0, !has_two_parts(kind)};
    return value;
}

#endif
