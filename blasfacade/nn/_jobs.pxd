# native/jobs.h says what each field means.

from blasfacade._backends.cpu.backend cimport Cpu
from blasfacade._jobs.records cimport MAX_AXES, Index, Scalar, View


cdef extern from "nn/native/jobs.h" nogil:
    enum:
        THREADS, ELEMENTS_PER_THREAD, PARCEL_WORDS
        LOGITS, LOSS_ONLY, GRADIENT, POSTERIORS

    ctypedef struct Walk:
        char *data[4]
        Index size, length
        Index along[4]
        int ndim, width
        Scalar alpha
        double setting
        Index shape[MAX_AXES]
        Index steps[MAX_AXES][4]

    ctypedef struct Sample:
        Index first_label, first_cell, frames, count

    ctypedef struct Ctc:
        const char *x
        Index frames, batch, classes, frame_step, sample_step
        int blank, kind, wanted, zero_infinity, adds_exp
        const Sample *samples
        const int *labels
        const int *deadlines
        char *loss
        char *result
        char *emissions
        char *lattices[2]
        char *edges
        int *links
        int *outcomes

    ctypedef struct Cell:
        char *gates
        char *state
        char *output
        const char *bias
        const char *peephole
        const char *norm
        Index batch, cells
        int gate_count, activation
        double clip

    ctypedef struct Projection:
        char *output
        const char *bias
        Index batch, outputs
        double clip

    ctypedef struct Parcel:
        int *target
        Index count
        int words[PARCEL_WORDS]


cdef extern from "nn/native/cpu.h" nogil:
    ctypedef struct Sequence:
        Cell cell
        Projection after
        View x
        Index steps
        char *weights
        char *recurrent
        char *projection
        char *first_h
        char *hs

    ctypedef struct NnLoops:
        int (*ctc)(const Ctc *) noexcept nogil
        void (*cell)(const Cell *) noexcept nogil
        void (*projection)(const Projection *) noexcept nogil
        int (*sequence)(const Sequence *) noexcept nogil

    const NnLoops nn_float32, nn_float64
    void use_cpu(Cpu cpu)


cdef enum:
    WARP = 32
