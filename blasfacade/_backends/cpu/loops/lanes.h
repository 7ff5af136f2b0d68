/* Arithmetic with one item of a batch in each lane, so that no lane ever affects another. */
#pragma once

#include "batch.h"
#include "search.h"

/* An element of each item. `IM` of a real one is its only part. */
typedef struct { Pack part[PARTS]; } Cell;
#define RE part[0]
#define IM part[PARTS - 1]

typedef struct { Cell *data; Index down, across; } Tile;

INLINE Cell *at(Tile of, Index i, Index j) { return of.data + i * of.down + j * of.across; }
INLINE Tile corner(Tile of, Index i, Index j) { return (Tile){at(of, i, j), of.down, of.across}; }
INLINE Tile shifted(Tile of, Index cells) { return (Tile){of.data + cells, of.down, of.across}; }
INLINE Tile turned(Tile of) { return (Tile){of.data, of.across, of.down}; }

INLINE Cell cell_of(Pack re, Pack im) {
    Cell made;
    return made.IM = im, made.RE = re, made;
}

INLINE Pack choose(Mask where, Pack yes, Pack no) {
#if PACK_BYTES == 32
    return (Pack)__builtin_ia32_blendvps256((Floats)no, (Floats)yes, (Floats)where);
#else
    return (Pack)(((Mask)yes & where) | ((Mask)no & ~where));
#endif
}

INLINE Cell either(Mask where, Cell yes, Cell no) {
    return cell_of(choose(where, yes.RE, no.RE), choose(where, yes.IM, no.IM));
}

INLINE Mask all_lanes(Bits value) { return (Mask){0} + value; }
INLINE Cell constant(Real re, Real im) { return cell_of(spread(re), spread(im)); }
INLINE Cell conjugated(Cell a) { return cell_of(a.RE, -a.IM); }
INLINE Cell plus(Cell a, Cell b) { return cell_of(a.RE + b.RE, a.IM + b.IM); }
INLINE Cell minus(Cell a, Cell b) { return cell_of(a.RE - b.RE, a.IM - b.IM); }

INLINE Pack size_of(Cell a) {
    return PARTS == 1 ? absolute(a.RE) : absolute(a.RE) + absolute(a.IM);
}

INLINE Mask is_value(Cell a, Real re) {
    return PARTS == 1 ? a.RE == re : (a.RE == re) & (a.IM == 0);
}

INLINE Cell plus_product(Cell sum, Cell a, Cell b) {
    if (PARTS == 1) return cell_of(sum.RE + a.RE * b.RE, sum.RE);
    return cell_of(sum.RE + a.RE * b.RE - a.IM * b.IM, sum.IM + a.RE * b.IM + a.IM * b.RE);
}

INLINE Cell minus_product(Cell sum, Cell a, Cell b) {
    if (PARTS == 1) return cell_of(sum.RE - a.RE * b.RE, sum.RE);
    return cell_of(sum.RE - a.RE * b.RE + a.IM * b.IM, sum.IM - a.RE * b.IM - a.IM * b.RE);
}

/* A factor without an imaginary part scales the parts separately. */
INLINE Cell scaled(Cell by, Cell x) {
    if (PARTS == 1) return cell_of(by.RE * x.RE, x.RE);
    Mask crosses = by.IM != 0;
    return cell_of(by.RE * x.RE - keep(by.IM * x.IM, crosses),
                   by.RE * x.IM - keep(-by.IM * x.RE, crosses));
}

INLINE Pack square_roots(Pack pack) {
#if PACK_BYTES == 32
    if (REAL_BYTES == 4) __asm__("vsqrtps %0, %0" : "+x"(pack));
    else __asm__("vsqrtpd %0, %0" : "+x"(pack));
#else
    UNROLLED(k, LANES) pack[k] = sqrt(pack[k]);
#endif
    return pack;
}

/* A complex x / d is x conj(s d) / (s |d|^2), where the power of two s makes |s d| just under 1.
   That is in range for any x. Lanes in which d is too near the ends of the range are `extreme`. */
typedef struct { Cell whole, reduced; Pack by; unsigned extreme; } Divisor;

INLINE Divisor divisor(Cell d) {
    if (PARTS == 1) return (Divisor){d, d, d.RE, 0};
    const Real limit = REAL_BYTES == 4 ? 0x1p120 : 0x1p1000;
    Pack size = size_of(d);
    Mask ordinary = (size < limit) & (size > 1 / limit);
    Mask exponent = (Mask)choose(ordinary, size, spread(1)) & (Mask)spread(INFINITY);
    Pack s = (Pack)((Mask)spread(1) - exponent + (Mask)spread(0.5));
    Cell reduced = cell_of(d.RE * s, -d.IM * s);
    return (Divisor){d, reduced, plus_product(constant(0, 0), d, reduced).RE, bits_of(~ordinary)};
}

LOOP void divide_extremes(Cell *result, const Cell *x, const Cell *d, unsigned lanes) {
    for (; lanes; lanes &= lanes - 1) {
        int k = __builtin_ctz(lanes);
        Complex exact = divide_any((Complex){x->RE[k], x->IM[k]}, (Complex){d->RE[k], d->IM[k]});
        result->IM[k] = exact.im, result->RE[k] = exact.re;
    }
}

INLINE void put_quotient(Cell *result, Cell x, const Divisor *d) {
    Cell above = PARTS == 1 ? x : plus_product(constant(0, 0), x, d->reduced);
    *result = cell_of(above.RE / d->by, above.IM / d->by);
    if (PARTS == 1 || __builtin_expect(!d->extreme, 1)) return;
    Cell pair[2] = {x, d->whole};
    divide_extremes(result, pair, pair + 1, d->extreme);
}
