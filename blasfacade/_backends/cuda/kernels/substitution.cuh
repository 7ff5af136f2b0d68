// Division, and one thread's pass over a small triangle.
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

template <class T> INLINE T divided(T number, T divisor) {
    if constexpr (is_complex<T>) return Inverse<T>(divisor).times(number);
    else return number / divisor;
}

// Multiplies a column by alpha and a lower triangle of order n, or its inverse. Elements of the
// column, and those of each `row(i)`, are WAY apart.
template <int ORDER, int WAY, class T, class Row>
INLINE void sweep(int n, Row row, T *column, T alpha, bool solve, bool unit_diagonal) {
    T known[ORDER];
#pragma unroll
    for (int i = 0; i < ORDER; i++) {
        if (i == n) break;
        const T *const cells = row(i);
        const T given = scaled(alpha, column[WAY * i]);
        T sum = {};
#pragma unroll
        for (int j = 0; j < i; j++) sum = mul_add(cells[WAY * j], known[j], sum);
        if (solve) sum = unit_diagonal ? given - sum : divided(given - sum, cells[WAY * i]);
        else sum = unit_diagonal ? given + sum : mul_add(cells[WAY * i], given, sum);
        known[i] = solve ? sum : given;
        column[WAY * i] = sum;
    }
}
