/* CTC on the CPU, with the samples dealt out to threads. */

/* Wide numbers as two planes, which vectorise. */
typedef struct { T *fractions, *exponents; } Row;

FORMULA Row row(T *rows, Index which, Index width) {
    return (Row){rows + 2 * which * width, rows + (2 * which + 1) * width};
}
FORMULA Wide get(Row from, Index j) { return wide(from.fractions[j], from.exponents[j]); }
FORMULA void put(Row to, Index j, Wide value) {
    to.fractions[j] = value.fraction;
    to.exponents[j] = value.exponent;
}

/* The tables of one sample, in rows of count + 2 numbers. */
typedef struct {
    Index frames, count, width;
    const int *labels;
    T *skips;
    T *emissions; /* a row for each frame: the blank, the labels, the blank again */
    T *states;    /* the blanks, then the labels of even and of odd steps, each after a zero */
    T *arrived;   /* the blanks and labels of the present frame, before emission */
    T *forward;   /* the same for every frame of the forward pass, or else one frame's softmax */
    T *spare;
} Tables;

FORMULA Index table_size(const Ctc *job, const Sample *sample) {
    return (13 + (job->wanted == LOSS_ONLY ? 2 : 6) * sample->frames) * (sample->count + 2) +
           job->classes;
}

/* Looks up the probabilities that frame t needs, and leaves any softmax in `result`. */
FORMULA void read_frame(const Ctc *job, const Tables *in, const T *x, T *result, Index t) {
    T top = 0, scale = 1;
    if (job->kind == LOGITS) {
        top = largest_of(x, job->classes);
        EACH(k, job->classes) result[k] = exponential(x[k] - top);
        scale = 1 / long_sum_of(result, job->classes);
        EACH(k, job->classes) result[k] *= scale;
    } else if (job->adds_exp) {
        EACH(k, job->classes) result[k] = exponential(x[k]);
    }
    Row to = row(in->emissions, t, in->width);
    T *values = to.fractions;
    values[0] = values[in->count + 1] = x[job->blank];
    for (Index j = 0; j < in->count; j++) values[j + 1] = x[in->labels[j]];
    if (job->kind == PROBS) {
        EACH(j, in->width) put(to, j, from_probability(values[j]));
    } else {
        EACH(j, in->width) put(to, j, from_logarithm(values[j], top, scale));
    }
}

FORMULA void start_pass(const Tables *in, int backward) {
    const int *labels = in->labels;
    for (Index j = 0; j < in->width; j++) {
        Index own = backward ? in->count - j : j;
        in->skips[j] = j > 0 && j < in->count && labels[own] != labels[own - 1];
        for (int which = 0; which < 3; which++) put(row(in->states, which, in->width), j, zero());
    }
    put(row(in->states, 0, in->width), 0, wide(1, 0));
}

/* Moves the states on by frame t, and leaves what reached them in `arrived`. */
FORMULA void advance(const Tables *in, Index t, int backward, T *arrived) {
    Index width = in->width, count = in->count;
    const T *skips = in->skips;
    Row emissions = row(in->emissions, t, width), blanks = row(in->states, 0, width);
    Row before = row(in->states, 1 + t % 2, width), after = row(in->states, 2 - t % 2, width);
    Row arrived_blanks = row(arrived, 0, width), arrived_labels = row(arrived, 1, width);
    Wide blank = get(emissions, 0);
#pragma GCC ivdep
    for (Index j = 0; j <= count; j++) {
        Pair own = {get(blanks, j), get(before, j + 1)};
        Pair next = arrivals(own, get(before, j), skips[j] != 0);
        put(arrived_blanks, j, next.blank);
        put(arrived_labels, j, next.label);
        put(blanks, j, emit(next.blank, blank));
        put(after, j + 1, emit(next.label, get(emissions, backward ? count - j : j + 1)));
    }
}

/* Joins the two passes at frame t. Dividing by the frame's own total, not the sample's, makes its
   posteriors sum to 1 whatever the rounding. */
FORMULA void finish_frame(const Ctc *job, const Tables *in, T *result, Index t) {
    Index width = in->width, count = in->count;
    Row emissions = row(in->emissions, t, width);
    Row blanks = row(in->forward, 2 * t, width), labels = row(in->forward, 2 * t + 1, width);
    Row later_blanks = row(in->arrived, 0, width), later_labels = row(in->arrived, 1, width);
    Wide blank = get(emissions, 0);
    int per_probability = job->kind == PROBS && job->wanted == GRADIENT;
    /* Each of these has the blanks' numbers, and then the labels'. */
    T *exponents = in->spare, *shares = in->spare, *parts = in->arrived;
    EACH(j, count + 1) {
        put(blanks, j, times(get(blanks, j), get(later_blanks, count - j)));
        exponents[j] = blanks.exponents[j] + blank.exponent;
    }
    EACH(j, count) {
        put(labels, j, times(get(labels, j), get(later_labels, count - 1 - j)));
        exponents[count + 1 + j] = labels.exponents[j] + emissions.exponents[j + 1];
    }
    T top = largest_of(exponents, 2 * count + 1), *of_labels = parts + count + 1;
    EACH(j, count + 1) {
        shares[j] = relative(times(get(blanks, j), blank), top);
        parts[j] = contribution(get(blanks, j), blank, top, per_probability);
    }
    EACH(j, count) {
        shares[count + 1 + j] = relative(times(get(labels, j), get(emissions, j + 1)), top);
        of_labels[j] = contribution(get(labels, j), get(emissions, j + 1), top, per_probability);
    }
    T scale = (job->wanted == GRADIENT ? -1 : 1) / sum_of(shares, 2 * count + 1);
    result[job->blank] += scale * sum_of(parts, count + 1);
    for (Index j = 0; j < count; j++) result[in->labels[j]] += scale * of_labels[j];
}

FORMULA void ctc_sample(const Ctc *job, Index n, T *work) {
    const Sample *sample = job->samples + n;
    Index frames = sample->frames, count = sample->count, width = count + 2;
    Tables in = {frames, count, width, job->labels + sample->first_label, .skips = work,
                 .states = work + width, .arrived = work + 7 * width, .spare = work + 11 * width,
                 .emissions = work + 13 * width, .forward = work + (13 + 2 * frames) * width};
    int loss_only = job->wanted == LOSS_ONLY;
    Index result_step = loss_only ? 0 : job->batch * job->classes;
    T *results = loss_only ? in.forward : (T *)job->result + n * job->classes;

    start_pass(&in, 0);
    for (Index t = 0; t < frames; t++) {
        const T *x = (const T *)job->x + t * job->frame_step + n * job->sample_step;
        read_frame(job, &in, x, results + t * result_step, t);
        for (Index j = 0; job->deadlines && j < count; j++)
            if (t > job->deadlines[sample->first_label + j])
                put(row(in.emissions, t, width), j + 1, zero());
        advance(&in, t, 0, loss_only ? in.arrived : in.forward + 4 * t * width);
    }
    Row last_labels = row(in.states, 1 + frames % 2, width);
    Wide total = plus(get(row(in.states, 0, width), count), get(last_labels, count));
    /* A state keeps a NaN, even one that came too late to reach the total. */
    total.fraction += 0 * sum_of(last_labels.fractions, width);
    ((T *)job->loss)[n] = loss_of(total, job->kind, job->zero_infinity);
    if (loss_only) return;

    start_pass(&in, 1);
    for (Index t = job->frames - 1; t >= 0; t--) {
        T *result = results + t * result_step;
        int live = t < frames && outcome(total) == FEASIBLE;
        T start = t < frames && outcome(total) == UNDEFINED ? not_a_number() : 0;
        if (!(live && job->adds_exp)) {
            EACH(k, job->classes) result[k] = start;
        }
        if (!live) continue;
        advance(&in, t, 1, in.arrived);
        finish_frame(job, &in, result, t);
    }
}

/* Each worker has `size` numbers of `work`, and takes the next sample until none is left. */
typedef struct {
    const Ctc *ctc;
    T *work;
    Index size;
    _Atomic Index *next;
} Workers;

DISPATCHED(ctc_samples, Workers) {
    for (Index n; (n = (*job->next)++) < job->ctc->batch;) ctc_sample(job->ctc, n, job->work);
}

static void ctc_worker(void *all, int worker) {
    Workers own = *(Workers *)all;
    own.work += worker * own.size;
    ctc_samples(&own);
}

/* Table entries that take several times as long to fill as a thread takes to start. */
enum { ENTRIES_PER_THREAD = 1 << 17 };

static int ctc(const Ctc *job) {
    Index size = 0, total = job->frames * job->batch * job->classes;
    for (Index n = 0; n < job->batch; n++) {
        size = most(size, table_size(job, job->samples + n));
        total += table_size(job, job->samples + n);
    }
    int count = least(least(*cpu.processors, job->batch), 1 + total / ENTRIES_PER_THREAD);
    _Atomic Index next = 0;
    Workers workers = {job, malloc(count * size * sizeof(T)), size, &next};
    if (!workers.work) return -1;
    cpu.in_parallel(ctc_worker, &workers, count, count);
    free(workers.work);
    return 0;
}
