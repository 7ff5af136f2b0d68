// Elements that are stored in another type than the one that a kernel computes in.
#pragma once
#include "common.cuh"
#include "number.h"

enum Format { HALF, BRAIN, UNTOUCHED };

template <Format> struct Narrow {
    unsigned short bits;
};
using Half = Narrow<HALF>;
using BFloat16 = Narrow<BRAIN>;
using Bits16 = Narrow<UNTOUCHED>;  // of a copy, which must keep even a NaN's payload

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;

template <class A, class B>
constexpr int LARGER_SIZE = sizeof(A) > sizeof(B) ? sizeof(A) : sizeof(B);

// Two neighbouring 16-bit numbers may travel as one complex number, beside real factors.
template <class S> constexpr bool is_paired = is_complex<S> && sizeof(S) == 4;

// An element as it is loaded. A pair stays one word until it is used, since taking it apart would
// hold up the loads that follow.
template <class S, bool = is_paired<S>> struct Loaded {
    S word;

    INLINE void load(const S *cell) { word = *cell; }
    INLINE S value() const { return word; }
};

template <class S> struct Loaded<S, true> {
    unsigned word;

    INLINE void load(const S *cell) { word = *reinterpret_cast<const unsigned *>(cell); }
    INLINE S value() const {
        S pair;
        asm("mov.b32 {%0, %1}, %2;" : "=h"(pair.re.bits), "=h"(pair.im.bits) : "r"(word));
        return pair;
    }
};

template <class R> INLINE R widen(R a) { return a; }

template <Format FORMAT> INLINE float widen(Narrow<FORMAT> a) {
    float wide = __uint_as_float(unsigned(a.bits) << 16);
#if __CUDA_ARCH__ >= 800
    if (FORMAT == HALF) asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(a.bits));
#else
    if (FORMAT == HALF) wide = from_half(a.bits);
#endif
    return wide;
}

template <class R, class From> INLINE void round_into(R &to, From a) { to = a; }

template <Format FORMAT, class From> INLINE void round_into(Narrow<FORMAT> &to, From a) {
    if constexpr (FORMAT == UNTOUCHED) to.bits = __float_as_uint(a) >> 16;
    else {
#if __CUDA_ARCH__ >= 800
        float single = a;
        if constexpr (sizeof(From) == 8) {  // rounding to odd first cannot make a tie
            single = __double2float_rz(a);
            single = __uint_as_float(__float_as_uint(single) | (single != a));
        }
        if (FORMAT == HALF) asm("cvt.rn.f16.f32 %0, %1;" : "=h"(to.bits) : "f"(single));
        else asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(to.bits) : "f"(single));
#else
        to.bits = to_narrow(a, FORMAT == HALF ? 10 : 7);
#endif
    }
}

// Rounded once, to nearest even.
template <class To, class From> INLINE To converted(From a) {
    To to = {};
    if constexpr (is_same<To, From>) to = a;
    else if constexpr (is_complex<From>)
        round_into(to.re, widen(a.re)), round_into(to.im, widen(a.im));
    else if constexpr (is_complex<To>) round_into(to.re, widen(a));
    else round_into(to, widen(a));
    return to;
}

template <class To, class From, int N> INLINE void convert(const From (&from)[N], To (&to)[N]) {
#pragma unroll
    for (int k = 0; k < N; k++) to[k] = converted<To>(from[k]);
}

template <class T, class A> INLINE T factor_for(const Scalar &scalar) {
    if constexpr (is_paired<A>) return make<T>(value_of<Real<T>>(scalar));
    else return value_of<T>(scalar);
}

// cell x + sum, which spends nothing on the imaginary part of a real number. Into a real sum go
// the products of two pairs.
template <class T, class A, class X> INLINE T add_product(A cell, X x, bool conj, T sum) {
    using R = Real<T>;
    const auto by_parts = [&](R real, T both) {
        return make<T>(fma(real, real_part(both), real_part(sum)),
                       fma(real, imag_part(both), imag_part(sum)));
    };
    if constexpr (is_complex<A> && !is_complex<T>)
        return add_product(cell.im, x.im, false, add_product(cell.re, x.re, false, sum));
    else if constexpr (!is_complex<A>)
        return by_parts(converted<R>(cell), conj_if(conj, converted<T>(x)));
    else if constexpr (!is_complex<X>) return by_parts(converted<R>(x), converted<T>(cell));
    else return mul_add(converted<T>(cell), conj_if(conj, converted<T>(x)), sum);
}
