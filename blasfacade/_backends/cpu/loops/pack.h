/* Arithmetic on packs: one vector register of WIDTH numbers, with real and imaginary parts in
   alternate lanes. A pack may be partly filled, so one loop body serves tails and steps too. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "internal.h"

/* No loop includes immintrin.h, which would take a quarter of the time to compile them. */
#if PACK_BYTES == 64
#define TARGET __attribute__((target("avx512f,avx512dq,avx512vl,fma")))
#elif PACK_BYTES == 32
#define TARGET __attribute__((target("avx2,fma")))
#else
#define TARGET
#endif
#define LOOP static TARGET __attribute__((noinline))
#define INLINE static inline TARGET __attribute__((always_inline))

#if REAL_BYTES == 4
typedef float Real;
typedef int32_t Bits;
#else
typedef double Real;
typedef int64_t Bits;
#endif
typedef struct { Real part[PARTS]; } Number;
typedef Real Pack __attribute__((vector_size(PACK_BYTES)));
typedef Bits Mask __attribute__((vector_size(PACK_BYTES)));

#define LANES (PACK_BYTES / REAL_BYTES)
#define WIDTH (LANES / PARTS)
#if LANES == 2
#define EACH_LANE(f, k) f(0, k), f(1, k)
#elif LANES == 4
#define EACH_LANE(f, k) f(0, k), f(1, k), f(2, k), f(3, k)
#elif LANES == 8
#define EACH_LANE(f, k) f(0, k), f(1, k), f(2, k), f(3, k), f(4, k), f(5, k), f(6, k), f(7, k)
#else
#define EACH_LANE(f, k)                                                                            \
    f(0, k), f(1, k), f(2, k), f(3, k), f(4, k), f(5, k), f(6, k), f(7, k), f(8, k), f(9, k),      \
        f(10, k), f(11, k), f(12, k), f(13, k), f(14, k), f(15, k)
#endif

/* Lane i of the result is lane f(i, k) of a and b laid end to end. */
#ifdef __clang__
#define SHUFFLE(a, b, f, k) __builtin_shufflevector(a, b, EACH_LANE(f, k))
#else
#define SHUFFLE(a, b, f, k) __builtin_shuffle(a, b, (Mask){EACH_LANE(f, k)})
#endif
#define SAME(i, k) (k)
#define ACROSS(i, k) (((i) ^ (k)) % LANES)
#define PART(i, k) ((i) / 2 * 2 + (k))
#define SECOND_WHERE(i, k) ((i) & (k) ? (i) + LANES : (i))
#define UNZIP(i, k) (2 * (i) + (k))
#define WEAVE(i, k) ((k) * LANES / 2 + (i) / 2 + (i) % 2 * LANES)
#define IF_ODD(i, k) ((i) % 2 ? (k) : 0)

/* Runs the body for i from 0 to n in pieces of a constant `count`: `widest`, a power of two of at
   most 64, and then its halves. */
#define IN_PIECES(i, n, widest, ...)                                                               \
    do {                                                                                           \
        Index i = 0;                                                                               \
        for (; i + (widest) <= (n); i += (widest)) { enum { count = (widest) }; __VA_ARGS__; }     \
        if (i == (n)) break;                                                                       \
        PIECE(i, n, widest, 32, __VA_ARGS__) PIECE(i, n, widest, 16, __VA_ARGS__)                  \
        PIECE(i, n, widest, 8, __VA_ARGS__) PIECE(i, n, widest, 4, __VA_ARGS__)                    \
        PIECE(i, n, widest, 2, __VA_ARGS__) PIECE(i, n, widest, 1, __VA_ARGS__)                    \
    } while (0)
#define PIECE(i, n, widest, size, ...)                                                             \
    if (size < (widest) && ((n) & size)) { enum { count = size }; __VA_ARGS__; i += size; }

/* The same along lines with steps: by packs if all are contiguous, else number by number. */
#define ALONG(i, n, contiguous, ...)                                                               \
    do {                                                                                           \
        if (contiguous) IN_PIECES(i, n, WIDTH, __VA_ARGS__);                                       \
        else for (Index i = 0; i < (n); i++) { enum { count = 1 }; __VA_ARGS__; }                  \
    } while (0)
#define UNROLLED(k, n) _Pragma("GCC unroll 8") for (int k = 0; k < (n); k++)

typedef int32_t Words __attribute__((vector_size(PACK_BYTES)));
typedef float Floats __attribute__((vector_size(PACK_BYTES)));
typedef double Doubles __attribute__((vector_size(PACK_BYTES)));
typedef double TwoDoubles __attribute__((vector_size(16)));

/* As many reals as fill a register once they are doubles. */
enum { DOUBLES = PACK_BYTES / 8 };
typedef Real Narrow __attribute__((vector_size(DOUBLES * REAL_BYTES)));

INLINE Doubles load_widened(const Real *source) {
    Narrow narrow;
    memcpy(&narrow, source, sizeof narrow);
#if REAL_BYTES == 4 && PACK_BYTES > 16 /* GCC would convert each half apart */
    Doubles wide;
    __asm__("vcvtps2pd %1, %0" : "=v"(wide) : "v"(narrow));
    return wide;
#else
    return __builtin_convertvector(narrow, Doubles);
#endif
}

/* So many bytes, a power of two, then zeros. Each size is spelled out so that it stays in
   registers. */
INLINE Pack load_bytes(const void *source, size_t bytes) {
    Pack whole;
    TwoDoubles sixteen;
    double eight;
    float four;
    uint16_t two;
    if (bytes >= PACK_BYTES) {
        memcpy(&whole, source, PACK_BYTES);
#if PARTS == 2 && PACK_BYTES > 16
        /* Complex packs are used twice, and would be loaded twice, often across two cache lines. */
        __asm__("" : "+v"(whole));
#endif
        return whole;
    }
#if PACK_BYTES == 64 && defined(__clang__)
    double __attribute__((vector_size(32))) half;
    if (bytes == 32)
        return memcpy(&half, source, 32), (Pack)(Doubles){half[0], half[1], half[2], half[3]};
#elif PACK_BYTES == 64
    if (bytes == 32) __asm__("vmovups %1, %t0" : "=v"(whole) : "m"(*(const char(*)[32])source));
    if (bytes == 16) __asm__("vmovups %1, %x0" : "=v"(whole) : "m"(*(const char(*)[16])source));
    if (bytes >= 16) return whole;
#endif
    if (bytes == 16) return memcpy(&sixteen, source, 16), (Pack)(Doubles){sixteen[0], sixteen[1]};
    if (bytes == 8) return memcpy(&eight, source, 8), (Pack)(Doubles){eight};
    if (bytes == 4) return memcpy(&four, source, 4), (Pack)(Floats){four};
    return memcpy(&two, source, 2), (Pack)(Words){two};
}

INLINE Pack load(const Number *source, int count) {
    return load_bytes(source, count * sizeof(Number));
}

/* A whole pack for several uses, each of which might otherwise load it again. */
INLINE Pack load_once(const Number *source) {
    Pack whole = load(source, WIDTH);
#if PACK_BYTES > 16
    __asm__("" : "+v"(whole));
#endif
    return whole;
}

enum { AHEAD_BYTES = 768 };

/* The place may lie beyond the array. */
INLINE void prefetch(const Number *from, Index ahead) {
    __builtin_prefetch((const void *)((uintptr_t)from + ahead * sizeof(Number)));
}

/* `load` in a long line. A load across two cache lines is slow unless both are at hand. */
INLINE Pack stream(const Number *source, int count) {
    if (count * sizeof(Number) >= 32) prefetch(source, AHEAD_BYTES / sizeof(Number));
    return load(source, count);
}

INLINE void store(Number *target, int count, Pack pack) {
    memcpy(target, &pack, least(count, WIDTH) * sizeof(Number));
}

INLINE void add_to(Number *target, int count, Pack pack) {
    store(target, count, load(target, count) + pack);
}

/* The lanes of the first `count` + `more` numbers. A constant `more` costs nothing. */
INLINE Mask below(int count, int more) {
    static const int32_t counting[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    Words words;
    memcpy(&words, counting, PACK_BYTES);
    return (Mask)(words / (int32_t)(sizeof(Number) / 4) - more < count);
}

INLINE Pack keep(Pack pack, Mask lanes) { return (Pack)((Mask)pack & lanes); }

/* The other lanes are zeros, and their memory is not touched. */
INLINE Pack load_where(const Number *source, Mask lanes) {
#if PACK_BYTES == 64
    return (Pack)__builtin_ia32_loadups512_mask((const float *)source, (Floats){0},
                                                __builtin_ia32_cvtd2mask512((Words)lanes));
#elif PACK_BYTES == 32
    return (Pack)__builtin_ia32_maskloadps256((const Floats *)source, (Words)lanes);
#else
#define IF_WANTED(i, k) (lanes[i] ? ((const Real *)source)[i] : 0)
    return (Pack){EACH_LANE(IF_WANTED, 0)};
#endif
}

INLINE void store_where(Number *target, Mask lanes, Pack pack) {
#if PACK_BYTES == 64
    __builtin_ia32_storeups512_mask((float *)target, (Floats)pack,
                                    __builtin_ia32_cvtd2mask512((Words)lanes));
#elif PACK_BYTES == 32
    __builtin_ia32_maskstoreps256((Floats *)target, (Words)lanes, (Floats)pack);
#else
    for (int k = 0; k < LANES; k++)
        if (lanes[k]) ((Real *)target)[k] = pack[k];
#endif
}

INLINE Pack spread(Real value) { return (Pack){EACH_LANE(SAME, value)}; }
INLINE Pack flip(Pack pack, Mask signs) { return (Pack)((Mask)pack ^ signs); }
INLINE Mask sign_bits(void) { return (Mask)spread(-0.0); }
INLINE Pack absolute(Pack pack) { return (Pack)((Mask)pack & ~sign_bits()); }
INLINE Pack swap_parts(Pack pack) { return SHUFFLE(pack, pack, ACROSS, 1); }

/* The signs to flip for a conjugate, if one is wanted. */
INLINE Mask conjugation(int wanted) {
    Bits all = PARTS == 2 && wanted ? -1 : 0;
    return sign_bits() & (Mask){EACH_LANE(IF_ODD, -1)} & all;
}

INLINE Pack times_i(Pack pack) { return swap_parts(flip(pack, conjugation(1))); }

/* Adds neighbours k lanes apart: those of a where the lane's bit k is clear, else those of b. */
#define FOLD(a, b, k)                                                                              \
    (SHUFFLE(a, b, SECOND_WHERE, k) +                                                              \
     SHUFFLE(SHUFFLE(b, a, SECOND_WHERE, k), a, ACROSS, k))

/* Number k is the sum of pack k. `count` is a power of two, at most 8 and at most WIDTH. */
INLINE Pack add_across_each(Pack *packs, int count) {
    UNROLLED(k, count / 2) packs[k] = FOLD(packs[2 * k], packs[2 * k + 1], PARTS);
    UNROLLED(k, count / 4) packs[k] = FOLD(packs[2 * k], packs[2 * k + 1], 2 * PARTS);
    UNROLLED(k, count / 8) packs[k] = FOLD(packs[2 * k], packs[2 * k + 1], 4 * PARTS);
    Pack pack = packs[0];
    if (WIDTH > 8) pack += SHUFFLE(pack, pack, ACROSS, 8 * PARTS);
    if (WIDTH > 4 && count <= 4) pack += SHUFFLE(pack, pack, ACROSS, 4 * PARTS);
    if (WIDTH > 2 && count <= 2) pack += SHUFFLE(pack, pack, ACROSS, 2 * PARTS);
    if (WIDTH > 1 && count == 1) pack += SHUFFLE(pack, pack, ACROSS, PARTS);
    return pack;
}

/* The sum of a pack's numbers, in each of its places. */
INLINE Pack add_across(Pack pack) { return add_across_each(&pack, 1); }

/* Numbers with each part repeated in both lanes. */
typedef struct { Pack re, im; } Split;

INLINE Split split(Pack pack) {
    if (PARTS == 1) return (Split){pack, pack};
    return (Split){SHUFFLE(pack, pack, PART, 0), SHUFFLE(pack, pack, PART, 1)};
}

INLINE Split split_one(const Number *number) {
    return (Split){spread(number->part[0]), spread(number->part[PARTS - 1])};
}

/* A sum of products a x, kept as those of a re(x) and a im(x): conjugates can wait for the end. */
typedef struct { Pack by_re, by_im; } Sum;

INLINE Sum add_product(Sum sum, Pack a, Split x) {
    return (Sum){sum.by_re + a * x.re, PARTS == 2 ? sum.by_im + a * x.im : sum.by_im};
}

INLINE Sum add_sums(Sum a, Sum b) { return (Sum){a.by_re + b.by_re, a.by_im + b.by_im}; }

INLINE Pack settle(Sum sum, int conj_a, int conj_x) {
    if (PARTS == 1) return sum.by_re;
    Mask signs = conjugation(conj_a);
    Pack turned = times_i(flip(sum.by_im, signs));
    return flip(sum.by_re, signs) + (conj_x ? -turned : turned);
}

INLINE Pack multiply(Pack a, Pack b) {
    Split parts = split(b);
    return PARTS == 1 ? a * b : a * parts.re + times_i(a) * parts.im;
}

/* A scalar, ready to multiply packs or their conjugates. */
typedef struct { Pack straight, crossed; int real; } Factor;

INLINE Factor split_factor(Split parts, int real, int conj_pack) {
    Mask signs = conjugation(conj_pack);
    Pack crossed = swap_parts(flip(parts.im, signs ^ conjugation(1)));
    return (Factor){flip(parts.re, signs), crossed, real};
}

INLINE Factor factor(Scalar scalar, int conj_pack) {
    return split_factor((Split){spread(scalar.re), spread(scalar.im)}, scalar.real, conj_pack);
}

INLINE Pack times(Factor by, Pack pack) {
    if (PARTS == 1 || by.real) return by.straight * pack;
    return by.straight * pack + by.crossed * swap_parts(pack);
}

INLINE Pack add_times(Pack sum, Factor by, Pack pack) {
    sum += by.straight * pack;
    return PARTS == 1 || by.real ? sum : sum + by.crossed * swap_parts(pack);
}

INLINE int equals(Scalar scalar, double value) {
    return scalar.re == value && (PARTS == 1 || scalar.im == 0);
}

/* A View without its shape. Lines run `down`; the next one lies `across`. */
typedef struct { Number *data; Index down, across; } Grid;

INLINE Grid grid(const View *view, int transposed) {
    Index down = view->row_step, across = view->col_step;
    return (Grid){(Number *)view->data, transposed ? across : down, transposed ? down : across};
}

INLINE Number *cell(Grid of, Index i, Index j) { return of.data + i * of.down + j * of.across; }
INLINE Grid from(Grid of, Index i, Index j) { return (Grid){cell(of, i, j), of.down, of.across}; }

/* `load` from a line with any step. */
INLINE Pack load_stepped(Grid line, int count) {
#define STEPPED(i, k) (i / PARTS < count ? cell(line, i / PARTS, 0)->part[i % PARTS] : 0)
    return (Pack){EACH_LANE(STEPPED, 0)};
}
