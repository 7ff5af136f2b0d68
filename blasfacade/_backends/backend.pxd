cimport cython

from blasfacade._jobs.records cimport Index, Job


cdef extern from "_backends/route.h" nogil:
    enum:
        OWN, VENDOR, HALVE, CONVERT, STAGE, TOO_LARGE
        CONJUGATION, FAR_STRIDES, LONE_VECTOR
        NO_UNIT_STRIDE, MIXED_ORDERS, BAND_BY_ROWS, BROADCAST

    ctypedef struct Route:
        int way, role, reason
        bint by_rows, conj, takes_batch
        Index reach, leaf, room


@cython.no_gc
cdef class Scratch:
    cdef char *data
    cdef object owner


@cython.no_gc
cdef class Flag:
    cdef int *raised
    cdef int on_host

    cdef int note_scan(self, Backend backend) except -1


@cython.final
@cython.no_gc
cdef class Tape:
    cdef bytes steps
    cdef int buffers
    cdef Index number_bytes, launches  # a group of steps is one launch
    cdef bint has_loops, has_callbacks
    cdef object graphs  # the back end's own


@cython.no_gc
cdef class Backend:
    cdef int route(self, const Job *job, bint vendor_only, Route *route) except -1
    cdef int run(self, const Job *job, bint vendor_only, Route *route) except -1
    cdef Index replay(self, Tape tape, Index start, const Index *shifts) except -1
    cdef Scratch scratch(self, Index size)
    cdef Flag new_flag(self)

    # For a back end that works asynchronously.
    cdef Backend on_stream(self, void *stream)
    cdef Backend shared_with(self, void *stream)
    cdef bint is_capturing(self) noexcept
    cdef int release(self) except -1
    cdef int synchronize(self) except -1
    cdef int keep_alive(self, owners) except -1
    cdef int fetch(self, void *target, const void *source, size_t size) except -1
