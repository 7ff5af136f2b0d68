// The parts of an LSTM step that are not matrix products.
#include "gpu.cuh"

template <class T> INLINE T activate(int activation, T z) {
    using F = Formulas<T>;
    if (activation == AS_TANH) return tanh(z);
    if (activation == AS_SIGMOID) return 1 / (1 + exp(-z));
    return activation == AS_IS ? z : F::clamp(z, 0, activation == AS_RELU6 ? 6 : F::infinity());
}

// One gate of one sample.
template <class T, bool NORM> struct Gate {
    const T *products, *bias, *peephole, *norm;
    T unit = 1, first, mean, scale;

    INLINE T sum(Index j, T state) const {
        return peephole ? products[j] + peephole[j] * state : products[j];
    }

    INLINE T deviation(Index j, T state) const { return sum(j, state) * unit - first - mean; }

    // Sets `first` and `mean`, and returns the variance. Measuring from the first entry makes a
    // constant row exactly zero.
    INLINE T measure(const T *state, Index n) {
        T total = 0, squares = 0;
        first = sum(0, state[0]) * unit, mean = 0;
        for (Index j = threadIdx.x; j < n; j += THREADS) total += deviation(j, state[j]);
        mean = sum_across(THREADS, total) / n;
        for (Index j = threadIdx.x; j < n; j += THREADS) {
            const T apart = deviation(j, state[j]);
            squares += apart * apart;
        }
        return sum_across(THREADS, squares) / n;
    }

    // With NORM the whole block must call it.
    INLINE Gate(const Cell &job, Index sample, int gate, const T *state) {
        const Index n = job.cells;
        const auto part = [&](const void *all) { return static_cast<const T *>(all) + gate * n; };
        products = part(job.gates) + sample * job.gate_count * n;
        bias = part(job.bias);
        peephole = job.peephole && gate != CELL_GATE ? part(job.peephole) : nullptr;
        if constexpr (NORM) {
            norm = part(job.norm);
            T variance = measure(state, n);
            if (!Formulas<T>::is_sound(variance)) {  // all threads have the same variance
                T largest = 0;
                for (Index j = threadIdx.x; j < n; j += THREADS)
                    largest = fmax(largest, fabs(sum(j, state[j])));
                unit = Formulas<T>::unit_for(max_across(THREADS, largest));
                variance = measure(state, n);
            }
            scale = Formulas<T>::norm_scale(variance);
        }
    }

    INLINE T open(int activation, Index j, T state) const {
        const T z = NORM ? deviation(j, state) * scale * norm[j] : sum(j, state);
        return activate(activation, z + bias[j]);
    }
};

// With layer norm a block takes a sample; without, a thread takes a cell.
template <class T, bool NORM> __global__ void __launch_bounds__(THREADS) lstm_cell(const Cell job) {
    const Index n = job.cells, sample = NORM ? Index(blockIdx.x) : thread_number() / n;
    if (sample >= job.batch) return;
    T *state = reinterpret_cast<T *>(job.state) + sample * n;
    T *output = reinterpret_cast<T *>(job.output) + sample * n;
    const bool coupled = job.gate_count <= INPUT_GATE;
    const Gate<T, NORM> forget(job, sample, FORGET_GATE, state);
    const Gate<T, NORM> cell(job, sample, CELL_GATE, state);
    const Gate<T, NORM> input = coupled ? forget : Gate<T, NORM>(job, sample, INPUT_GATE, state);
    const auto next_state = [&](Index j) {
        const T c = state[j], f = forget.open(AS_SIGMOID, j, c);
        const T i = coupled ? 1 - f : input.open(AS_SIGMOID, j, c);
        return Formulas<T>::clamp(f * c + i * cell.open(job.activation, j, c), -job.clip, job.clip);
    };
    if constexpr (NORM) {
        for (Index j = threadIdx.x; j < n; j += THREADS) state[j] = next_state(j);
        __syncthreads();
        const Gate<T, NORM> out(job, sample, OUTPUT_GATE, state);
        for (Index j = threadIdx.x; j < n; j += THREADS)
            output[j] = out.open(AS_SIGMOID, j, state[j]) * activate(job.activation, state[j]);
    } else {
        const Gate<T, NORM> out(job, sample, OUTPUT_GATE, state);
        const Index j = thread_number() - sample * n;
        const T c = next_state(j);
        output[j] = out.open(AS_SIGMOID, j, c) * activate(job.activation, c);
        state[j] = c;
    }
}

template <class T>
__global__ void __launch_bounds__(THREADS) lstm_projection(const Projection job) {
    const Index i = thread_number();
    if (i >= job.batch * job.outputs) return;
    T *h = reinterpret_cast<T *>(job.output) + i;
    const T sum = job.bias ? *h + reinterpret_cast<const T *>(job.bias)[i % job.outputs] : *h;
    *h = Formulas<T>::clamp(sum, -job.clip, job.clip);
}
