// CTC in three kernels: look up the emissions, sweep both ways at once, and join the sweeps. Every
// sum has a fixed order.
#include "gpu.cuh"

// Frames whose emissions a sweep loads together, so that it waits for memory once.
constexpr int AHEAD = 8;

// A Wide or a Pair in global memory, aligned so that it moves in one piece.
template <class V> struct alignas(sizeof(V) < 16 ? sizeof(V) : 16) Stored {
    V value;
};
template <class V> INLINE Stored<V> *cells(char *table, Index first) {
    return reinterpret_cast<Stored<V> *>(table) + first;
}

template <class T> __global__ void deliver(const Parcel parcel) {
    const Index i = thread_number();
    if (i < parcel.count) parcel.target[i] = parcel.words[i];
}

// The frame that a warp works on.
template <class T> struct Frame {
    Index number, t, n, first_cell;
    Sample sample;
    const T *x;
    int lane;

    INLINE Frame(const Ctc &job) : number(thread_number() / WARP), lane(threadIdx.x % WARP) {
        t = number / job.batch;
        n = number - t * job.batch;
        sample = job.samples[n];
        first_cell = sample.first_cell + t * (sample.count + 1);
        x = reinterpret_cast<const T *>(job.x) + t * job.frame_step + n * job.sample_step;
    }
};

template <class T> __global__ void __launch_bounds__(THREADS) ctc_emissions(const Ctc job) {
    using F = Formulas<T>;
    const Frame<T> frame(job);
    if (frame.t >= frame.sample.frames) return;
    Softmax<T> found = {0, 1};
    if (job.kind == LOGITS) found = softmax(frame.x, 1, job.classes, frame.lane, WARP);
    const T scale = 1 / found.sum;
    auto *emissions = cells<typename F::Wide>(job.emissions, frame.first_cell);
    for (Index j = frame.lane; j <= frame.sample.count; j += WARP) {
        const bool is_label = j < frame.sample.count;
        const Index label = frame.sample.first_label + j;
        const T x = frame.x[is_label ? job.labels[label] : job.blank];
        if (is_label && job.deadlines && frame.t > job.deadlines[label])
            emissions[j].value = F::zero();
        else if (job.kind == PROBS) emissions[j].value = F::from_probability(x);
        else emissions[j].value = F::from_logarithm(x, found.top, scale);
    }
    if (!job.adds_exp) return;
    T *result = reinterpret_cast<T *>(job.result) + frame.number * job.classes;
    for (Index k = frame.lane; k < job.classes; k += WARP)
        result[k] = exp(frame.x[k] - found.top) * scale;
}

// Chains the labels of each class, so that one thread can sum them in order.
INLINE void link_labels(const int *labels, Index count, int *links) {
    for (Index j = threadIdx.x; j < count; j += blockDim.x) {
        Index before = j - 1, after = j + 1;
        while (before >= 0 && labels[before] != labels[j]) before--;
        while (after < count && labels[after] != labels[j]) after++;
        links[2 * j] = before < 0;
        links[2 * j + 1] = after;
    }
}

// A block sweeps one sample in one direction, with a pair in each thread's registers. More pairs
// than threads go in strips, and each strip leaves the history of its last label for the next.
template <class T> __global__ void __launch_bounds__(THREADS) ctc_sweep(const Ctc job) {
    using F = Formulas<T>;
    using Wide = typename F::Wide;
    using Pair = typename F::Pair;
    __shared__ Stored<Wide> labels_of_step[2][THREADS];
    const Index n = blockIdx.x;
    const int thread = threadIdx.x;
    const bool backward = blockIdx.y;
    const Sample sample = job.samples[n];
    const Index count = sample.count, frames = sample.frames;
    const Index frame_step = backward ? -count - 1 : count + 1;
    const Index first_cell = sample.first_cell + (backward ? (frames - 1) * (count + 1) : 0);
    const int *labels = job.labels + sample.first_label;
    auto *edge = cells<Wide>(job.edges, (backward * job.batch + n) * (job.frames + 1));
    if (backward && frames) link_labels(labels, count, job.links + 2 * sample.first_label);

    bool spoiled = false;
    for (Index strip = 0; strip <= count; strip += blockDim.x) {
        const Index j = strip + thread, place = backward ? count - j : j;
        const bool skips = j > 0 && j < count && labels[place] != labels[place - 1];
        const bool reads_edge = thread == 0 && strip > 0;
        const bool writes_edge = thread == blockDim.x - 1 && j < count;
        const bool keeps = job.wanted != LOSS_ONLY && j <= count;
        const auto *emissions = cells<Wide>(job.emissions, first_cell);
        const Index column = j < count ? place - backward : count;
        auto *kept = cells<Pair>(backward ? job.lattices[1] : job.lattices[0], first_cell + j);
        Pair own = {j == 0 ? F::wide(1, 0) : F::zero(), F::zero()};

        // A last step, with no emission, gathers the finished paths in the last blank.
        for (Index first = 0; first <= frames; first += AHEAD) {
            Wide blank[AHEAD], label[AHEAD], outside[AHEAD];
#pragma unroll
            for (int k = 0; k < AHEAD; k++) {
                const Index step = first + k;
                blank[k] = label[k] = outside[k] = F::zero();
                if (step < frames) blank[k] = emissions[step * frame_step + count].value;
                if (step < frames) label[k] = emissions[step * frame_step + column].value;
                if (step <= frames && reads_edge) outside[k] = edge[step].value;
            }
#pragma unroll
            for (int k = 0; k < AHEAD; k++) {
                const Index step = first + k;
                if (step > frames) break;
                labels_of_step[k % 2][thread].value = own.label;
                __syncthreads();
                if (writes_edge) edge[step].value = own.label;
                const Wide previous = thread ? labels_of_step[k % 2][thread - 1].value : outside[k];
                const Pair next = F::arrivals(own, previous, skips);
                if (step == frames) {
                    own = next;
                    break;
                }
                if (keeps) kept[step * frame_step].value = next;
                own = {F::emit(next.blank, blank[k]), F::emit(next.label, label[k])};
            }
        }
        // A state keeps a NaN, even one that came too late to reach the total.
        spoiled = __syncthreads_or(spoiled || own.label.fraction != own.label.fraction);
        if (j == count && !backward) {
            if (spoiled) own.blank.fraction = F::not_a_number();
            reinterpret_cast<T *>(job.loss)[n] = F::loss_of(own.blank, job.kind, job.zero_infinity);
            job.outcomes[n] = F::outcome(own.blank);
        }
    }
}

// Dividing by the frame's own total, not the sample's, makes its posteriors sum to 1 whatever the
// rounding.
template <class T> __global__ void __launch_bounds__(THREADS) ctc_join(const Ctc job) {
    using F = Formulas<T>;
    using Wide = typename F::Wide;
    const Frame<T> frame(job);
    if (frame.t >= job.frames) return;
    const Index count = frame.sample.count;
    const int outcome = frame.t < frame.sample.frames ? job.outcomes[frame.n] : F::INFEASIBLE;
    T *result = reinterpret_cast<T *>(job.result) + frame.number * job.classes;
    if (outcome != F::FEASIBLE || !job.adds_exp)
        for (Index k = frame.lane; k < job.classes; k += WARP)
            result[k] = outcome == F::UNDEFINED ? F::not_a_number() : 0;
    if (outcome != F::FEASIBLE) return;

    auto *emissions = cells<Wide>(job.emissions, frame.first_cell);
    const auto *forward = cells<typename F::Pair>(job.lattices[0], frame.first_cell);
    const auto *backward = cells<typename F::Pair>(job.lattices[1], frame.first_cell);
    const Wide blank = emissions[count].value;
    const auto through_blank = [&](Index j) {
        return F::times(forward[j].value.blank, backward[count - j].value.blank);
    };
    const auto through_label = [&](Index j) {
        return F::times(forward[j].value.label, backward[count - 1 - j].value.label);
    };
    T top = -F::infinity();
    for (Index j = frame.lane; j <= count; j += WARP) {
        top = fmax(top, F::times(through_blank(j), blank).exponent);
        if (j < count) top = fmax(top, F::times(through_label(j), emissions[j].value).exponent);
    }
    top = max_across(WARP, top);

    // Each label's contribution takes the place of its emission.
    const bool per_probability = job.kind == PROBS && job.wanted == GRADIENT;
    T total = 0, of_blank = 0;
    for (Index j = frame.lane; j <= count; j += WARP) {
        total += F::relative(F::times(through_blank(j), blank), top);
        of_blank += F::contribution(through_blank(j), blank, top, per_probability);
        if (j == count) break;
        const Wide paths = through_label(j), emission = emissions[j].value;
        total += F::relative(F::times(paths, emission), top);
        emissions[j].value.fraction = F::contribution(paths, emission, top, per_probability);
    }
    const T scale = (job.wanted == GRADIENT ? -1 : 1) / warp_sum(total);
    of_blank = warp_sum(of_blank);
    __syncwarp();

    if (frame.lane == 0) result[job.blank] += scale * of_blank;
    const int *links = job.links + 2 * frame.sample.first_label;
    for (Index j = frame.lane; j < count; j += WARP) {
        if (!links[2 * j]) continue;
        T sum = 0;
        for (Index k = j; k < count; k = links[2 * k + 1]) sum += emissions[k].value.fraction;
        result[job.labels[frame.sample.first_label + j]] += scale * sum;
    }
}
