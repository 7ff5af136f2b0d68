"""What a call asks of a back end. The defaults are those of one that works at once."""

cimport cython


@cython.no_gc
cdef class Scratch:
    """Uninitialised memory on a back end's device, valid while this object lives."""


@cython.no_gc
cdef class Flag:
    """An integer that a back end's jobs can raise, and that the host can read without waiting."""

    def __cinit__(self):
        self.raised = &self.on_host

    cdef int note_scan(self, Backend backend) except -1:
        """A job that may raise it has just been queued."""
        return 0

    def is_settled(self):
        return True

    def wait(self):
        pass

    def lower(self):
        """Whether it was raised."""
        if not self.raised[0]:
            return False
        self.raised[0] = 0
        return True


@cython.final
@cython.no_gc
cdef class Tape:
    """The steps of a recorded function, as _jit/tape.h has them."""


@cython.no_gc
cdef class Backend:
    cdef int route(self, const Job *job, bint vendor_only, Route *route) except -1:
        """Decide who runs a job. Nothing is written."""
        raise NotImplementedError

    cdef int run(self, const Job *job, bint vendor_only, Route *route) except -1:
        """By a route that is OWN or VENDOR."""
        raise NotImplementedError

    cdef Index replay(self, Tape tape, Index start, const Index *shifts) except -1:
        """Run the steps from `start` up to a callback or the end, and return where that is."""
        raise NotImplementedError

    cdef Scratch scratch(self, Index size):
        raise NotImplementedError

    cdef Flag new_flag(self):
        return Flag()

    cdef Backend on_stream(self, void *stream):
        """The same device, in the order of a library's stream."""
        return self

    cdef Backend shared_with(self, void *stream):
        """For a call that must be ordered with another stream too, until `release`."""
        return self

    cdef bint is_capturing(self) noexcept:
        return False

    cdef int release(self) except -1:
        return 0

    cdef int synchronize(self) except -1:
        return 0

    cdef int keep_alive(self, owners) except -1:
        """Hold a reference until the work queued so far has finished."""
        return 0

    cdef int fetch(self, void *target, const void *source, size_t size) except -1:
        """Wait for some bytes of its device's memory."""
        raise NotImplementedError
