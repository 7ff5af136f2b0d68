// Element-wise and per-frame functions on any view. CuPy's own would flush float32 subnormals.
#include "gpu.cuh"

// Where item i of the walk lies in each of the first N arrays.
template <class T, int N> struct Places {
    T *in[N];

    INLINE Places(const Walk &job, Index i) {
        for (int k = 0; k < N; k++) in[k] = reinterpret_cast<T *>(job.data[k]);
        for (int axis = 0; axis < job.ndim; axis++) {
            const Index rest = axis + 1 < job.ndim ? i / job.shape[axis] : 0;
            const Index position = i - rest * job.shape[axis];
            for (int k = 0; k < N; k++) in[k] += position * job.steps[axis][k];
            i = rest;
        }
    }
};

template <class T, int OP> INLINE T evaluate(const Walk &job, T *const *in) {
    const T x = *in[1];
    if constexpr (OP == TANH) return tanh(x);
    else if constexpr (OP == EXP) return exp(x);
    else if constexpr (OP == LOG) return log(x);
    else if constexpr (OP == CLIPPED_LOG) return x < T(1e-37f) ? T(-85.1f) : log(x);
    else if constexpr (OP == SQRT) return sqrt(x);
    else if constexpr (OP == CLIPPED_SQRT) return x <= 0 ? T(0) : sqrt(x);
    else if constexpr (OP == SIGMOID_DERIVATIVE) return x * (1 - x);
    else {
        const T error = T(1 - job.setting) * *in[2] + T(job.setting) * *in[3] - x;
        return *in[0] + value_of<T>(job.alpha) * error;
    }
}

template <class T, int OP> __global__ void __launch_bounds__(THREADS) each_element(const Walk job) {
    const Index first = Index(blockIdx.x) * THREADS * ELEMENTS_PER_THREAD + threadIdx.x;
    T values[ELEMENTS_PER_THREAD], *targets[ELEMENTS_PER_THREAD];
#pragma unroll
    for (int k = 0; k < ELEMENTS_PER_THREAD; k++) {
        if (first + k * THREADS >= job.size) break;
        const Places<T, OP == SEQUENCE_ERROR ? 4 : 2> places(job, first + k * THREADS);
        values[k] = evaluate<T, OP>(job, places.in);
        targets[k] = places.in[0];
    }
#pragma unroll
    for (int k = 0; k < ELEMENTS_PER_THREAD; k++)
        if (first + k * THREADS < job.size) *targets[k] = values[k];
}

// The first of n positions that passes the test, or n.
template <class Test> INLINE Index first_where(Index n, int lane, int width, Test test) {
    Index k = lane;
    while (k < n && !test(k)) k += width;
    return min_across(width, k < n ? k : n);
}

// A thread writes only the positions that it alone has read, so the output may be the input.
template <class T, int OP> __global__ void __launch_bounds__(THREADS) each_line(const Walk job) {
    const int width = job.width, lane = threadIdx.x % width;
    const Index line = Index(blockIdx.x) * (THREADS / width) + threadIdx.x / width;
    const Index n = line < job.size ? job.length : 0;
    const Places<T, OP == DROP_FRAMES ? 3 : 2> places(job, n ? line : 0);
    const auto x = [&](Index k) { return places.in[1][k * job.along[1]]; };
    const auto write = [&](auto value) {
        for (Index k = lane; k < n; k += width) places.in[0][k * job.along[0]] = value(k);
    };
    if constexpr (OP == LOG_SOFTMAX) {
        const Softmax<T> found = softmax(places.in[1], job.along[1], n, lane, width);
        const T shift = log(found.sum);
        write([&](Index k) { return x(k) - found.top - shift; });
    } else if constexpr (OP == HARDMAX) {
        const auto stronger = [](T a, T b) { return a > b || a != a ? a : b; };
        T top = -Formulas<T>::infinity();
        for (Index k = lane; k < n; k += width) top = stronger(top, x(k));
        top = across(width, top, stronger);
        const Index best =
            first_where(n, lane, width, [&](Index k) { return x(k) == top || x(k) != x(k); });
        write([&](Index k) { return T(k == best); });
    } else {
        const Index label =
            first_where(n, lane, width, [&](Index k) { return fabs(x(k) - 1) < T(0.1); });
        if (label < n && places.in[2][label * job.along[2]] < T(job.setting))
            write([](Index) { return T(0); });
    }
}
