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
    Moments row;
    /* A loop, so that the second try is not compiled again. */
    _Pragma("GCC unroll 1") for (int tries = 1; tries <= 2; tries++) {
        row = moments_of(z, spare, n);
        if (is_sound(row.variance) || tries == 2) break;
        EACH(j, n) spare[j] = larger(z[j], -z[j]);
        T unit = unit_for(largest_of(spare, n));
        EACH(j, n) z[j] *= unit;
    }
    T scale = norm_scale(row.variance);
    EACH(j, n) z[j] = (z[j] - row.first - row.mean) * scale * weights[j];
}

typedef struct {
    const Cell *cell;
    T *z, *spare;
    const T *state;
    int gate;
} Opening;

/* Turns one gate's matrix products into its value, in place. */
DISPATCHED(open_gate, Opening) {
    const Cell *cell = job->cell;
    Index n = cell->cells, first = job->gate * n;
    T *z = job->z;
    if (cell->peephole && job->gate != CELL_GATE) {
        const T *peephole = (const T *)cell->peephole + first, *state = job->state;
        EACH(j, n) z[j] += peephole[j] * state[j];
    }
    if (cell->norm) layer_norm(z, (const T *)cell->norm + first, job->spare, n);
    const T *bias = (const T *)cell->bias + first;
    EACH(j, n) z[j] += bias[j];
    activate(job->gate == CELL_GATE ? cell->activation : AS_SIGMOID, z, z, n);
}

static __attribute__((noinline)) const T *opened(const Cell *job, T *gates, int gate,
                                                 const T *state, T *spare) {
    open_gate(&(Opening){job, gates + gate * job->cells, spare, state, gate});
    return gates + gate * job->cells;
}

DISPATCHED(cell, Cell) {
    Index n = job->cells;
    T clip = job->clip;
    for (Index sample = 0; sample < job->batch; sample++) {
        T *gates = (T *)job->gates + sample * job->gate_count * n;
        T *c = (T *)job->state + sample * n, *output = (T *)job->output + sample * n;
        const T *f = opened(job, gates, FORGET_GATE, c, output);
        const T *g = opened(job, gates, CELL_GATE, c, output);
        if (job->gate_count > INPUT_GATE) {
            const T *i = opened(job, gates, INPUT_GATE, c, output);
            EACH(j, n) c[j] = clamp(f[j] * c[j] + i[j] * g[j], -clip, clip);
        } else {
            EACH(j, n) c[j] = clamp(f[j] * c[j] + (1 - f[j]) * g[j], -clip, clip);
        }
        const T *o = opened(job, gates, OUTPUT_GATE, c, output);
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
