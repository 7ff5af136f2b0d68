"""Lowers CTC to the CPU's loop, or to three kernels."""

cimport cython
cimport numpy as cnp
from libc.limits cimport INT_MAX
from libc.string cimport memcpy, memset

from blasfacade._arrays.lookup cimport describe, dtype_name, library_of
from blasfacade._arrays.operand cimport DTYPE_NAMES, HOST, Operand, is_empty, shape_of
from blasfacade._backends.backend cimport Scratch
from blasfacade._backends.cuda.backend cimport backend_on
from blasfacade._backends.cuda.queue cimport Kernel
from blasfacade._backends.records cimport Index, ceil_div, item_size, magnitude
from blasfacade.nn._call cimport RealCall, as_numpy, real_kernel
from blasfacade.nn._jobs cimport (
    GRADIENT,
    LOSS_ONLY,
    PARCEL_WORDS,
    POSTERIORS,
    THREADS,
    WARP,
    Ctc,
    Parcel,
    Sample,
)

import numpy as np

from blasfacade._errors import ArgumentError, DeviceError, DTypeError, ShapeError
from blasfacade.nn._call import choice

cnp.import_array()

cdef Kernel DELIVER = real_kernel("ctc.cu", "deliver")
cdef Kernel EMISSIONS = real_kernel("ctc.cu", "ctc_emissions")
cdef Kernel SWEEP = real_kernel("ctc.cu", "ctc_sweep")
cdef Kernel JOIN = real_kernel("ctc.cu", "ctc_join")
cdef tuple KINDS = ("logits", "log_probs", "probs")  # in the order of native/jobs.h


cdef object download(Operand operand):
    """A NumPy copy of a GPU array that is not empty, for which this waits."""
    cdef Index before = 0, span = operand.itemsize
    cdef int axis
    for axis in range(operand.ndim):
        before += (operand.shape[axis] - 1) * max(-operand.strides[axis], 0)
        span += (operand.shape[axis] - 1) * magnitude(operand.strides[axis])
    gpu = backend_on(operand.device, operand.library.stream(operand.device))
    if gpu.queue.is_capturing():
        raise ArgumentError(
            f"{operand.name} is on the GPU, and cannot be fetched and checked while a CUDA graph "
            "is being captured; pass it from the host"
        )
    cdef cnp.ndarray memory = np.empty(span, np.uint8)
    gpu.fetch(memory.data, operand.data - before, span)
    return as_numpy(operand, memory.data + before).copy()


@cython.final
@cython.no_gc
cdef class CtcCall(RealCall):
    cdef readonly tuple shape
    cdef Ctc job
    cdef Index cells, label_count, most_labels

    def __init__(self, x, kind, bint zero_infinity):
        self.shape = shape_of(self.input("x", x))
        if len(self.shape) != 3:
            raise ShapeError(f"x has shape {self.shape}, but (frames, batch, classes) is needed")
        if max(self.shape) > INT_MAX:
            raise ShapeError(f"x has shape {self.shape}, but each length needs to be below 2**31")
        self.job.frames, self.job.batch, self.job.classes = self.shape
        self.job.kind, self.job.zero_infinity = choice("kind", kind, KINDS), zero_infinity

    def fetch_integers(self, str name, array):
        """An integer array of any library, on the host or beside x, as a NumPy copy."""
        if library_of(array) is None:
            kind = type(array).__name__
            raise DTypeError(f"{name} is of type {kind}, but a sequence or plain array is needed")
        cdef Operand operand = describe(name, array)
        if operand.device not in (HOST, self.first.device):
            raise DeviceError(f"{name} is on GPU {operand.device}, but x is not")
        if is_empty(operand):
            return np.empty(shape_of(operand), np.int64)
        if operand.dtype >= len(DTYPE_NAMES) or "int" not in DTYPE_NAMES[operand.dtype]:
            raise DTypeError(f"{name} is {dtype_name(operand)}, but integers are needed")
        found = as_numpy(operand, operand.data) if operand.device == HOST else download(operand)
        return (-found if operand.neg else found).astype(np.int64)

    def run(self, targets, str wanted):
        """The losses, and the array that `wanted` names: "grad", "gamma" or None."""
        cdef Ctc *job = &self.job
        cdef Operand x = self.first, result = None
        cdef Operand loss = self.allocate("loss", (job.batch,), self.dtype, False)
        cdef int status
        if wanted is not None:
            result = self.allocate(wanted, self.shape, self.dtype, False)
        job.wanted = LOSS_ONLY if wanted is None else GRADIENT if wanted == "grad" else POSTERIORS
        self.begin()
        if job.batch:
            self.prepare(x, True)
            if job.classes > 1 and x.strides[2] != x.itemsize and job.frames:
                self.stage(x, False, True, "its classes are not contiguous")
            job.x, job.blank = x.data, targets.blank
            job.frame_step, job.sample_step = x.strides[0] // x.itemsize, x.strides[1] // x.itemsize
            self.prepare(loss, False)
            job.loss = loss.data
            if result is not None:
                self.prepare(result, False)
                job.result = result.data
            _tables = self.place_tables(targets)
            if self.gpu is not None:
                self.run_kernels()
            else:
                loops = self.loops()
                with nogil:
                    status = loops.ctc(job)
                if status:
                    raise MemoryError
        self.finish(None)
        return loss.array, None if result is None else result.array

    cdef place_tables(self, targets):
        """Put the samples, labels and deadlines where the job runs, and return their owner."""
        cdef const cnp.int64_t[:] frames = targets.frames, counts = targets.counts
        cdef Index n, head = self.job.batch * sizeof(Sample) // sizeof(int)
        parts = [np.empty(head, np.int32), targets.labels]
        if targets.deadlines is not None:
            parts.append(targets.deadlines)
        cdef cnp.ndarray words = np.concatenate(parts, dtype=np.int32)
        cdef Sample *samples = <Sample *>words.data
        for n in range(self.job.batch):
            samples[n] = Sample(self.label_count, self.cells, frames[n], counts[n])
            self.label_count += counts[n]
            self.cells += frames[n] * (counts[n] + 1)
            self.most_labels = max(self.most_labels, counts[n])
        cdef Scratch sent = None if self.gpu is None else self.send(<int *>words.data, len(words))
        self.job.samples = samples if sent is None else <Sample *>sent.data
        self.job.labels = <int *>self.job.samples + head
        if targets.deadlines is not None:
            self.job.deadlines = self.job.labels + self.label_count
        return words, sent

    cdef Scratch send(self, const int *words, Index count):
        """A copy from ordinary memory could wait, and a graph would not keep its source alive."""
        cdef Scratch sent = self.gpu.scratch(count * sizeof(int))
        cdef Parcel parcel
        cdef Index first
        memset(&parcel, 0, sizeof(parcel))
        for first in range(0, count, PARCEL_WORDS):
            parcel.target = <int *>sent.data + first
            parcel.count = min(count - first, <Index>PARCEL_WORDS)
            memcpy(parcel.words, words + first, parcel.count * sizeof(int))
            self.launch(DELIVER, 0, parcel.count, &parcel)
        return sent

    cdef int run_kernels(self) except -1:
        cdef Ctc *job = &self.job
        cdef Index wide = 2 * item_size(self.dtype), passes = 1 if job.wanted == LOSS_ONLY else 2
        cdef Index lattice = (passes - 1) * 2 * wide * self.cells
        cdef Index edges = passes * job.batch * (job.frames + 1) * wide
        cdef Index integers = (2 * self.label_count + job.batch) * sizeof(int)
        cdef Scratch work = self.gpu.scratch(2 * lattice + wide * self.cells + edges + integers)
        # The widest items come first, so that each table is aligned.
        job.lattices[0], job.lattices[1] = work.data, work.data + lattice
        job.emissions = work.data + 2 * lattice
        job.edges = job.emissions + wide * self.cells
        job.links = <int *>(job.edges + edges)
        job.outcomes = job.links + 2 * self.label_count

        self.launch(EMISSIONS, 0, job.frames * job.batch * WARP, job)
        threads = min(ceil_div(self.most_labels + 1, WARP) * WARP, <Index>THREADS)
        self.gpu.queue.launch(SWEEP, self.dtype, 0, job.batch, passes, threads, job)
        if job.wanted != LOSS_ONLY:
            self.launch(JOIN, 0, job.frames * job.batch * WARP, job)
        return 0
