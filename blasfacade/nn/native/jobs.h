/* The jobs of blasfacade.nn. Plain C, shared by Cython, the CPU loops and the CUDA kernels. Data is
   aligned and in native byte order, steps count elements, and arrays with none are in C order. */
#ifndef BLASFACADE_NN_JOBS_H
#define BLASFACADE_NN_JOBS_H

#include "records.h"

enum { THREADS = 256 };

/* A walk over up to four arrays of one shape, of which the first is the output. An element-wise
   function visits `size` elements. The others visit `size` lines of `length` classes, `along`
   apart, with `width` threads to a line. */
enum {
    TANH, EXP, LOG, CLIPPED_LOG, SQRT, CLIPPED_SQRT, SIGMOID_DERIVATIVE, SEQUENCE_ERROR,
    LOG_SOFTMAX, HARDMAX, DROP_FRAMES
};
typedef struct {
    char *data[4];
    Index size, length, along[4];
    int ndim, width;
    Scalar alpha;
    double setting;                            /* the smoothing, or the threshold */
    Index shape[MAX_AXES], steps[MAX_AXES][4]; /* the fastest axis comes first */
} Walk;
enum { ELEMENTS_PER_THREAD = 4 };

/* A sample of a CTC batch. An infeasible one is given no frames. Its lattice has a cell for each
   frame and each of count + 1 pairs of a blank and the label after it. */
typedef struct {
    Index first_label, first_cell, frames, count;
} Sample;

enum { LOGITS, LOG_PROBS, PROBS };
enum { LOSS_ONLY, GRADIENT, POSTERIORS };
typedef struct {
    const char *x;
    Index frames, batch, classes, frame_step, sample_step; /* classes are contiguous */
    int blank, kind, wanted, zero_infinity;
    int adds_exp; /* the result starts from exp(x), which for LOGITS is normalised */
    const Sample *samples;
    const int *labels;
    const int *deadlines; /* the last frame that may emit each label, or null */
    char *loss, *result;
    /* The rest is the GPU's working memory. */
    char *emissions;   /* a Wide for each cell: the frame's labels, then its blank */
    char *lattices[2]; /* a Pair for each cell, forward and backward */
    char *edges;       /* a Wide for each direction, sample and frame */
    int *links;        /* two for each label: whether it is the first of its class, and the next */
    int *outcomes;     /* one for each sample */
} Ctc;

/* The part of an LSTM step between the matrix products. Each row of `gates`, and `bias`, `peephole`
   and `norm`, hold `cells` numbers for each gate. The last two may be null. */
enum { FORGET_GATE, CELL_GATE, OUTPUT_GATE, INPUT_GATE };
enum { AS_TANH, AS_RELU, AS_RELU6, AS_SIGMOID, AS_IS };
typedef struct {
    char *gates, *state, *output; /* `gates` may be overwritten; `state` is updated */
    const char *bias, *peephole, *norm;
    Index batch, cells;
    int gate_count, activation;
    double clip; /* infinite when off */
} Cell;

/* What follows the projection's product, in place. */
typedef struct {
    char *output;
    const char *bias; /* or null */
    Index batch, outputs;
    double clip;
} Projection;

/* Host bytes that reach the GPU as a kernel's argument, which a captured graph keeps. */
enum { PARCEL_WORDS = 1000 };
typedef struct {
    int *target;
    Index count;
    int words[PARCEL_WORDS];
} Parcel;

#endif
