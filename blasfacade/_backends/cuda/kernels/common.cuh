// Arithmetic and memory helpers for every kernel. No toolkit header is included, because a user
// may have NVRTC without them.
#pragma once
#include "records.h"

#define INLINE __device__ __forceinline__

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffu;

template <class R> struct alignas(2 * sizeof(R)) Complex {
    R re, im;
};

template <class T> struct Traits {
    using Real = T;
    static constexpr bool complex = false;
};
template <class R> struct Traits<Complex<R>> {
    using Real = R;
    static constexpr bool complex = true;
};
template <class T> using Real = typename Traits<T>::Real;
template <class T> constexpr bool is_complex = Traits<T>::complex;

template <class R> INLINE Complex<R> operator+(Complex<R> a, Complex<R> b) {
    return {a.re + b.re, a.im + b.im};
}
template <class R> INLINE Complex<R> operator-(Complex<R> a, Complex<R> b) {
    return {a.re - b.re, a.im - b.im};
}
template <class R> INLINE Complex<R> operator*(Complex<R> a, Complex<R> b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
template <class R> INLINE Complex<R> operator*(R a, Complex<R> b) { return {a * b.re, a * b.im}; }

template <class T> INLINE Real<T> real_part(T a) {
    if constexpr (is_complex<T>) return a.re;
    else return a;
}
template <class T> INLINE Real<T> imag_part(T a) {
    if constexpr (is_complex<T>) return a.im;
    else return 0;
}
template <class T> INLINE T make(Real<T> re, Real<T> im = 0) {
    if constexpr (is_complex<T>) return {re, im};
    else return re;
}
template <class T> INLINE T conj_if(bool conj, T a) {
    return make<T>(real_part(a), conj ? -imag_part(a) : imag_part(a));
}
template <class T> INLINE T negated(T a) { return make<T>(-real_part(a), -imag_part(a)); }
template <class T> INLINE Real<T> size_of(T a) {
    return is_complex<T> ? fabs(real_part(a)) + fabs(imag_part(a)) : fabs(real_part(a));
}
template <class T> INLINE bool is_finite(T a) {
    return isfinite(real_part(a)) && isfinite(imag_part(a));
}
template <class T> INLINE bool equals(T a, Real<T> value) {
    return real_part(a) == value && imag_part(a) == 0;
}

// a * b + c
template <class T> INLINE T mul_add(T a, T b, T c) {
    if constexpr (is_complex<T>)
        return {fma(a.re, b.re, fma(-a.im, b.im, c.re)), fma(a.re, b.im, fma(a.im, b.re, c.im))};
    else return fma(a, b, c);
}

template <class T> INLINE T value_of(const Scalar &scalar) {
    return scalar.device ? *static_cast<const T *>(scalar.device) : make<T>(scalar.re, scalar.im);
}

// A count to compare with offsets inside a tile, which are small.
INLINE int clipped(Index count) { return count < 1 << 30 ? int(count) : 1 << 30; }

template <class E> INLINE E *moved(E *address, Index bytes) {
    return (E *)((const char *)address + bytes);
}

template <class T> INLINE T *at(const View &view, Index i, Index j = 0) {
    return reinterpret_cast<T *>(view.data) + i * view.row_step + j * view.col_step;
}
template <class T> INLINE T read(const View &view, Index i, Index j = 0) {
    return conj_if(view.conj, *at<T>(view, i, j));
}

// A real factor scales the two parts separately: its imaginary 0 would turn an infinity into NaN.
template <class T> INLINE T scaled(T factor, T a) {
    if constexpr (is_complex<T>)
        if (factor.im == 0) return factor.re * a;
    return factor * a;
}

// alpha sum + beta old, where a term whose factor is 0 is left out.
template <class T> INLINE T combined(T alpha, T sum, T beta, T old) {
    const T term = equals(alpha, 0) ? T{} : scaled(alpha, sum);
    return equals(beta, 0) ? term : scaled(beta, old) + term;
}

// N elements moved by one instruction, from an address aligned to their joint size.
template <class T, int N> struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) Pack {
    T item[N];
};
template <class T> constexpr int WIDEST = 16 / sizeof(T);

template <class T> INLINE T shuffle_xor(T a, int lanes) {
    if constexpr (is_complex<T>) return {shuffle_xor(a.re, lanes), shuffle_xor(a.im, lanes)};
    else return __shfl_xor_sync(ALL_LANES, a, lanes);
}

template <class T> INLINE T from_lane(T a, int lane) {
    if constexpr (is_complex<T>) return {from_lane(a.re, lane), from_lane(a.im, lane)};
    else return __shfl_sync(ALL_LANES, a, lane);
}

// The sum over each aligned group of `width` lanes, in all of them. The whole warp must call it.
template <class T> INLINE T warp_sum(T a, int width = WARP) {
#pragma unroll
    for (int lanes = WARP / 2; lanes > 0; lanes /= 2)
        if (lanes < width) a = a + shuffle_xor(a, lanes);
    return a;
}

// y[i] = alpha sum + beta y[i], in two steps so that y can be loaded along with the matrix.
template <class T> struct Output {
    T alpha, beta, old = {}, *cell;

    INLINE Output(const View &y, Index i, bool exists, const Scalar &a, const Scalar &b, int j = 0)
        : alpha(value_of<T>(a)), beta(value_of<T>(b)), cell(at<T>(y, i, j)) {
        if (exists && !equals(beta, 0)) old = *cell;
    }

    INLINE void finish(T sum) const { *cell = combined(alpha, sum, beta, old); }
};
