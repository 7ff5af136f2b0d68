// Real numbers as signed integers of the same size.
#pragma once
#include "common.cuh"

template <class R> struct BitsOf {
    using Type = int;
};
template <> struct BitsOf<double> {
    using Type = long long;
};
template <> struct BitsOf<short> {
    using Type = short;
};
template <class R> using Bits = typename BitsOf<R>::Type;

template <class R> union Punned {
    R real;
    Bits<R> bits;
};

template <class R> INLINE Bits<R> to_bits(R real) { return Punned<R>{real}.bits; }

template <class R> INLINE R from_bits(Bits<R> bits) {
    Punned<R> both;
    both.bits = bits;
    return both.real;
}

template <class R> constexpr Bits<R> ALL_BUT_SIGN = ~0ull >> (65 - 8 * sizeof(R));

template <class R> INLINE Bits<R> sign_if(bool wanted) { return wanted ? ~ALL_BUT_SIGN<R> : 0; }
