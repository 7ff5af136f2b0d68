/* The LSTM cell on the CPU, in passes over one sample's gates, which stay in the cache. */

FORMULA T sigmoid(T z) { return 1 / (1 + exponential(-z)); }

/* From e ^ 2z - 1, which keeps its precision near zero. */
FORMULA T hyperbolic_tangent(T z) {
    Parts parts = exp_parts(2 * clamp(z, -20, 20));
    T scale = power_of_two(parts.exponent), grown = parts.fraction * scale + (scale - 1);
    return grown / (grown + 2);
}

FORMULA void activate(int activation, const T *from, T *to, Index n) {
    T low = activation == AS_IS ? -infinity() : 0, high = activation == AS_RELU6 ? 6 : infinity();
    if (activation == AS_TANH) {
        EACH(j, n) to[j] = hyperbolic_tangent(from[j]);
    } else if (activation == AS_SIGMOID) {
        EACH(j, n) to[j] = sigmoid(from[j]);
    } else {
        EACH(j, n) to[j] = clamp(from[j], low, high);
    }
}

/* The mean is measured from the first entry, which makes a constant row exactly zero. */
typedef struct { T first, mean, variance; } Moments;

FORMULA Moments moments_of(const T *z, T *spare, Index n) {
    T first = z[0];
    EACH(j, n) spare[j] = z[j] - first;
    T mean = sum_of(spare, n) / n;
    EACH(j, n) spare[j] = (spare[j] - mean) * (spare[j] - mean);
    return (Moments){first, mean, sum_of(spare, n) / n};
}

FORMULA void layer_norm(T *z, const T *weights, T *spare, Index n) {
    Moments row = moments_of(z, spare, n);
    if (!is_sound(row.variance)) {
        EACH(j, n) spare[j] = larger(z[j], -z[j]);
        T unit = unit_for(largest_of(spare, n));
        EACH(j, n) z[j] *= unit;
        row = moments_of(z, spare, n);
    }
    T scale = norm_scale(row.variance);
    EACH(j, n) z[j] = (z[j] - row.first - row.mean) * scale * weights[j];
}

/* Turns one gate's matrix products into its value, in place. */
FORMULA T *open_gate(const Cell *job, T *gates, int gate, const T *state, T *spare) {
    Index n = job->cells, first = gate * n;
    T *z = gates + first;
    if (job->peephole && gate != CELL_GATE) {
        const T *peephole = (const T *)job->peephole + first;
        EACH(j, n) z[j] += peephole[j] * state[j];
    }
    if (job->norm) layer_norm(z, (const T *)job->norm + first, spare, n);
    const T *bias = (const T *)job->bias + first;
    EACH(j, n) z[j] += bias[j];
    activate(gate == CELL_GATE ? job->activation : AS_SIGMOID, z, z, n);
    return z;
}

DISPATCHED(cell, Cell) {
    Index n = job->cells;
    T clip = job->clip;
    for (Index sample = 0; sample < job->batch; sample++) {
        T *gates = (T *)job->gates + sample * job->gate_count * n;
        T *c = (T *)job->state + sample * n, *output = (T *)job->output + sample * n;
        const T *f = open_gate(job, gates, FORGET_GATE, c, output);
        const T *g = open_gate(job, gates, CELL_GATE, c, output);
        if (job->gate_count > INPUT_GATE) {
            const T *i = open_gate(job, gates, INPUT_GATE, c, output);
            EACH(j, n) c[j] = clamp(f[j] * c[j] + i[j] * g[j], -clip, clip);
        } else {
            EACH(j, n) c[j] = clamp(f[j] * c[j] + (1 - f[j]) * g[j], -clip, clip);
        }
        const T *o = open_gate(job, gates, OUTPUT_GATE, c, output);
        activate(job->activation, c, output, n);
        EACH(j, n) output[j] *= o[j];
    }
}

DISPATCHED(projection, Projection) {
    const T *bias = (const T *)job->bias, clip = job->clip;
    for (Index sample = 0; sample < job->batch; sample++) {
        T *h = (T *)job->output + sample * job->outputs;
        if (bias) {
            EACH(j, job->outputs) h[j] += bias[j];
        }
        EACH(j, job->outputs) h[j] = clamp(h[j], -clip, clip);
    }
}
