// What each element-wise op reads, computes and writes.
#pragma once
#include "bits.cuh"
#include "map.h"
#include "storage.cuh"

// As a template argument: the op is the task's. Only the commonest have kernels of their own.
constexpr int ANY_OP = -1;

template <class T> struct Factor {
    T value;
    bool real;

    INLINE T times(T a) const { return !is_complex<T> || real ? real_part(value) * a : value * a; }
};

template <class T> INLINE Factor<T> factor(const Scalar &scalar) {
    const T value = value_of<T>(scalar);
    return {value, imag_part(value) == 0};
}

// Flips a bit, because negating would lose a NaN's payload.
template <class T> INLINE T conj_bits_if(bool conj, T a) {
    if constexpr (is_complex<T>) a.im = from_bits<Real<T>>(to_bits(a.im) ^ sign_if<Real<T>>(conj));
    return a;
}

// An op with its scalars fetched, which also settle what it reads and writes.
template <class T, int OP> struct Operation {
    int op;
    bool idle = false, reads_a = true, reads_b = true, writes_a, conj_a, conj_b;
    Factor<T> alpha = {}, beta = {};
    Factor<T> gamma = {}, delta = {};  // a rotation is a, z = alpha a + beta b, gamma a + delta b

    INLINE Operation(const MapTask &task)
        : op(OP == ANY_OP ? task.op : OP), writes_a(op == SWAP || op == ROTATE || op == ROTM),
          conj_a(task.a.conj), conj_b(task.b.conj) {
        if (op == SCALE || op == AXPY || op == COMBINE || op == RESCALE || op == ROTATE)
            alpha = factor<T>(task.alpha);
        if (op == COMBINE || op == ROTATE) beta = factor<T>(task.beta);
        if (op == COPY || op == SCALE || op == RESCALE) reads_b = false;
        if (op == COMBINE || op == RESCALE) reads_a = !equals(alpha.value, 0);
        if (op == COMBINE) reads_b = !equals(beta.value, 0);
        if (op == AXPY || op == RESCALE) idle = equals(alpha.value, op == RESCALE);
        if (op == ROTATE) {
            alpha.real = true;
            gamma = {make<T>(-real_part(beta.value), imag_part(beta.value)), beta.real};
            delta = alpha;
        }
        if constexpr (!is_complex<T>)
            if (op == ROTM) fetch_rotation(task);
    }

    INLINE void fetch_rotation(const MapTask &task) {
        const T *device = static_cast<const T *>(task.device_param);
        const auto param = [&](int k) { return device ? device[k] : T(task.param[k]); };
        const T flag = param(0);
        idle = flag == -2;
        alpha.value = flag == 0 ? 1 : param(1);
        gamma.value = flag <= 0 ? param(2) : -1;
        beta.value = flag <= 0 ? param(3) : 1;
        delta.value = flag == 0 ? 1 : param(4);
    }

    // Leaves z in b.
    template <int N> INLINE void apply(T (&a)[N], T (&b)[N]) const {
        const auto each = [&](auto formula) {
#pragma unroll
            for (int k = 0; k < N; k++)
                b[k] = formula(conj_bits_if(conj_a, a[k]), conj_bits_if(conj_b, b[k]), a[k]);
        };
        if (op == COPY) each([&](T x, T, T &) { return x; });
        else if (op == AXPY) each([&](T x, T y, T &) { return alpha.times(x) + y; });
        else if (op == MULTIPLY) each([&](T x, T y, T &) { return x * y; });
        else if (op == SWAP) each([&](T x, T y, T &other) { return other = y, x; });
        else if (writes_a)
            each([&](T x, T y, T &other) {
                other = alpha.times(x) + beta.times(y);
                return gamma.times(x) + delta.times(y);
            });
        else if (reads_a && reads_b)
            each([&](T x, T y, T &) { return alpha.times(x) + beta.times(y); });
        else if (reads_a) each([&](T x, T, T &) { return alpha.times(x); });
        else each([&](T, T y, T &) { return reads_b ? beta.times(y) : T{}; });
    }

    // On elements as they are stored. An op that writes both takes one type.
    template <class A, class Z, int N> INLINE void apply_stored(A (&a)[N], Z (&b)[N]) const {
        T wide_a[N], wide_b[N];
        convert(a, wide_a), convert(b, wide_b);
        apply(wide_a, wide_b);
        if constexpr (is_same<A, Z>) convert(wide_a, a);
        convert(wide_b, b);
    }
};
