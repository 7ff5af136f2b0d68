// Numbers with twice the digits of T: doubles for floats, and unevaluated sums of two for doubles.
#pragma once
#include "common.cuh"

template <class T> struct Doubled {
    using Type = double;
};
template <class R> struct Doubled<Complex<R>> {
    using Type = Complex<double>;
};
template <class T> using Double = typename Doubled<T>::Type;

template <class To, class From> INLINE To converted(From a) {
    return make<To>(real_part(a), imag_part(a));
}

template <class T, bool = sizeof(Real<T>) == 4> struct Wide {
    using D = Double<T>;
    D high;

    INLINE void add_product(D a, Wide x) { high = mul_add(a, x.high, high); }
    INLINE void add_product(Wide a, Wide x) { add_product(a.high, x); }
    INLINE Wide over(D, D inverse) const { return {high * inverse}; }
    INLINE void normalize() {}
    INLINE D minus(Wide other) const { return high - other.high; }
    INLINE D value() const { return high; }
};

// high += a b, with both rounding errors added to `low`. The intrinsics are never fused.
INLINE void add_exactly(double &high, double &low, double a, double b) {
    const double product = __dmul_rn(a, b), sum = __dadd_rn(high, product), part = sum - high;
    low += (high - (sum - part)) + (product - part) + fma(a, b, -product);
    high = sum;
}

template <class T> struct Wide<T, false> {
    T high, low;

    INLINE void add_product(T a, T x) {
        if constexpr (is_complex<T>) {
            add_exactly(high.re, low.re, a.re, x.re), add_exactly(high.re, low.re, -a.im, x.im);
            add_exactly(high.im, low.im, a.re, x.im), add_exactly(high.im, low.im, a.im, x.re);
        } else add_exactly(high, low, a, x);
    }
    INLINE void add_product(T a, Wide x) { add_product(a, x.high), low = mul_add(a, x.low, low); }
    INLINE void add_product(Wide a, Wide x) {
        add_product(a.high, x), low = mul_add(a.low, x.high, low);
    }
    // After cancellation the low part may be as large as the high one.
    INLINE void normalize() {
        const T sum = value(), part = sum - high;
        low = (high - (sum - part)) + (low - part), high = sum;
    }
    INLINE Wide over(T divisor, T inverse) const {
        const T quotient = value() * inverse;
        Wide rest = *this;
        rest.add_product(negated(divisor), quotient);
        return {quotient, rest.value() * inverse};
    }
    INLINE T minus(Wide other) const { return (high - other.high) + (low - other.low); }
    INLINE T value() const { return high + low; }
};
