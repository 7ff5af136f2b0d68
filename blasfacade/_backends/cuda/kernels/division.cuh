// Division that overflows or underflows only if its result does.
#pragma once
#include "bits.cuh"

// One over a number, as a power of two and a factor near 1, so that neither leaves the range.
template <class T> struct Inverse {
    using R = Real<T>;
    R power;
    T factor;

    INLINE Inverse(T number) {
        const Bits<R> one = to_bits(R(1)), least = one & -one;
        const R size = fmax(fabs(real_part(number)), fabs(imag_part(number)));
        power = from_bits<R>(2 * one - min(max(to_bits(size) & -least, least), 2 * one - least));
        const T near = power * number;
        if constexpr (is_complex<T>)
            factor = 1 / fma(near.re, near.re, near.im * near.im) * conj_if(true, near);
        else factor = 1 / near;
    }

    INLINE T times(T number) const { return power * number * factor; }
};

// Whether it has all its digits, so that a reciprocal can stand in for division.
template <class T> INLINE bool is_normal(T a) {
    return size_of(a) >= (sizeof(Real<T>) == 4 ? 0x1p-125 : 0x1p-1021) && is_finite(a);
}

template <class T> INLINE T divided(T number, T divisor) {
    if constexpr (is_complex<T>) return Inverse<T>(divisor).times(number);
    else return number / divisor;
}
