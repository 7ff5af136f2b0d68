/* Packs of elements that are stored in a narrower dtype than the loops compute in. */
#pragma once

#include "tiles.h"

#define OWN_REAL (REAL_BYTES == 4 ? FLOAT32 : FLOAT64)
#define OWN_DTYPE (PARTS == 1 ? OWN_REAL : REAL_BYTES == 4 ? COMPLEX64 : COMPLEX128)

typedef uint32_t Unsigned __attribute__((vector_size(PACK_BYTES)));
typedef uint64_t Unsigned64 __attribute__((vector_size(PACK_BYTES)));
typedef uint16_t Shorts __attribute__((vector_size(PACK_BYTES / 2)));
typedef float Singles __attribute__((vector_size(PACK_BYTES / 2)));

#define WHERE(mask, a, b) (((a) & (Unsigned)(mask)) | ((b) & ~(Unsigned)(mask)))

/* Every CPU with AVX2 has F16C. */
INLINE Floats from_halves(Shorts halves, int dtype) {
    Unsigned bits;
#if PACK_BYTES > 16
    if (dtype == FLOAT16) __asm__("vcvtph2ps %1, %0" : "=v"(bits) : "v"(halves));
    else __asm__("vpmovzxwd %1, %0" : "=v"(bits) : "v"(halves));
#elif defined(__aarch64__)
    if (dtype == FLOAT16) __asm__("fcvtl %0.4s, %1.4h" : "=w"(bits) : "w"(halves));
    else __asm__("uxtl %0.4s, %1.4h" : "=w"(bits) : "w"(halves));
#else
    bits = __builtin_convertvector(halves, Unsigned);
    if (dtype == FLOAT16) {
        Unsigned exponent = bits & 0x7c00, normal = ((bits & 0x7fff) << 13) + (112 << 23);
        Floats small = __builtin_convertvector((Words)(bits & 0x3ff), Floats) * 0x1p-24f;
        normal |= (Unsigned)(exponent == 0x7c00) & 0x7f800000;
        bits = WHERE(exponent == 0, (Unsigned)small, normal) | bits >> 15 << 31;
    }
#endif
    return (Floats)(dtype == FLOAT16 ? bits : bits << 16);
}

INLINE Shorts to_halves(Floats floats, int dtype) {
    Unsigned bits = (Unsigned)floats;
    Shorts halves;
    if (dtype == BFLOAT16) {
        bits = ((bits + 0x7fff + (bits >> 16 & 1)) | (Unsigned)(floats != floats)) >> 16;
#if PACK_BYTES == 64 /* GCC would take twice the steps */
        __asm__("vpmovdw %1, %0" : "=v"(halves) : "v"(bits));
#elif PACK_BYTES == 32
        __asm__("vextracti128 $1, %1, %0; vpackusdw %0, %x1, %0" : "=&x"(halves) : "x"(bits));
#else
        halves = __builtin_convertvector(bits, Shorts);
#endif
        return halves;
    }
#if PACK_BYTES > 16
    __asm__("vcvtps2ph $0, %1, %0" : "=v"(halves) : "v"(floats));
#elif defined(__aarch64__)
    __asm__("fcvtn %0.4h, %1.4s" : "=w"(halves) : "w"(floats));
#else
    /* The last place of 0.5 is that of a subnormal, so the addition rounds one. */
    Floats size = (Floats)(bits & 0x7fffffff);
    Unsigned small = (Unsigned)(size + 0.5f) - (126 << 23);
    Unsigned normal = ((Unsigned)size - (112 << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
    Unsigned large = 0x7c00 | ((Unsigned)(size != size) & 0x200);
    Unsigned rounded = WHERE(size < 0x1p-14f, small, WHERE(size < 0x1p16f, normal, large));
    halves = __builtin_convertvector(rounded | bits >> 31 << 15, Shorts);
#endif
    return halves;
}

/* A Grid of any dtype. That must be a constant by the time the loops are compiled. */
typedef struct { char *data; Index down, across; int dtype; } Cells;

INLINE Cells cells_from(Cells of, Index i, Index j) {
    of.data = of.data + i * of.down * item_size(of.dtype) + j * of.across * item_size(of.dtype);
    return of;
}

/* In complex loops, a real element fills both lanes of its number. */
INLINE int is_doubled(int dtype) { return PARTS == 2 && !is_complex(dtype); }

#define HALFWAY(i, k) ((i) / 2)

/* `load` for `count` contiguous elements. */
INLINE Pack load_cells(Cells source, int count) {
    const int real = real_dtype(source.dtype);
    if (source.dtype == OWN_DTYPE) return load((const Number *)source.data, count);
    const size_t bytes = least(count, WIDTH) * item_size(source.dtype);
    Pack pack = load_bytes(source.data, bytes);
    if (item_size(real) == 2) {
        Shorts halves;
        memcpy(&halves, bytes == sizeof halves ? (void *)source.data : &pack, sizeof halves);
        pack = (Pack)from_halves(halves, real);
    }
    if (REAL_BYTES == 8 && real != FLOAT64) {
        Singles singles;
        int is_whole = real == FLOAT32 && bytes == sizeof singles;
        memcpy(&singles, is_whole ? (void *)source.data : &pack, sizeof singles);
#if PACK_BYTES > 16 /* as in `load_widened` */
        __asm__("vcvtps2pd %1, %0" : "=v"(pack) : "v"(singles));
#else
        pack = (Pack)__builtin_convertvector(singles, Doubles);
#endif
    }
    return is_doubled(source.dtype) ? SHUFFLE(pack, pack, HALFWAY, 0) : pack;
}

INLINE void prefetch_cells(Cells from, Index ahead) {
    __builtin_prefetch((const void *)((uintptr_t)from.data + ahead * item_size(from.dtype)));
}

INLINE Index cells_ahead(Cells a) { return AHEAD_BYTES / item_size(a.dtype); }
INLINE int packs_in_line(Cells a) { return LINE_PACKS * sizeof(Number) / item_size(a.dtype); }

/* As `ask_ahead`. */
INLINE void ask_for_cells(Cells from, int k, Index ahead) {
    if (PACK_BYTES >= 32 && k % packs_in_line(from) == 0) prefetch_cells(from, ahead);
}

/* `store` for reals. */
INLINE void store_cells(Cells target, int count, Pack pack) {
    const size_t bytes = count * item_size(target.dtype);
    Floats floats = (Floats)pack;
    if (REAL_BYTES == 8) {
        /* With 12 bits of fraction, the last one set if any is lost, float32 holds a number exactly
           and a 16-bit float rounds it as it would the original. */
        const uint64_t lost = ((uint64_t)1 << 40) - 1;
        Unsigned64 bits = (Unsigned64)pack;
        if (target.dtype != FLOAT32) bits = (bits | ((bits & lost) + lost)) & ~lost;
        Singles singles = __builtin_convertvector((Doubles)bits, Singles);
        if (target.dtype == FLOAT32) return (void)memcpy(target.data, &singles, bytes);
#define SINGLE(i, k) (i < DOUBLES ? singles[i % DOUBLES] : 0)
#if REAL_BYTES == 8
        floats = (Floats){EACH_LANE(SINGLE, 0)};
#endif
    }
    Shorts halves = to_halves(floats, target.dtype);
    memcpy(target.data, &halves, bytes);
}

/* The loops that follow a conversion leave memory idle, so it asks for what the next will read. */
enum { CONVERT_AHEAD_BYTES = 4096 };

INLINE void convert_as(Number *numbers, Cells line, Index n, int narrows) {
    const Mask real_parts = ~(Mask){EACH_LANE(IF_ODD, -1)};
    IN_BUNCHES(i, k, n, 4, WIDTH, Cells at = cells_from(line, i, 0);
               if (count == WIDTH) ask_for_cells(at, k, CONVERT_AHEAD_BYTES / item_size(at.dtype));
               if (narrows) store_cells(at, count, load(numbers + i, count));
               else if (PARTS == 1) store(numbers + i, count, load_cells(at, count));
               else store(numbers + i, count, keep(load_cells(at, count), real_parts)));
}

/* Complex loops only widen their own reals. */
INLINE void convert_any(Number *numbers, char *cells, int dtype, Index n, int narrows) {
#define CONVERT_AS(dtype) convert_as(numbers, (Cells){cells, 1, 0, dtype}, n, narrows)
    if (PARTS == 2) CONVERT_AS(OWN_REAL);
    else if (dtype == FLOAT16) CONVERT_AS(FLOAT16);
    else if (dtype == BFLOAT16) CONVERT_AS(BFLOAT16);
    else if (REAL_BYTES == 8) CONVERT_AS(FLOAT32);
}

LOOP void widen_line(char *to, char *from, int dtype, Index n) {
    convert_any((Number *)to, from, dtype, n, 0);
}

LOOP void narrow_line(char *to, char *from, int dtype, Index n) {
    if (PARTS == 1) convert_any((Number *)from, to, dtype, n, 1);
}
