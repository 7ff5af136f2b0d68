"""What the core asks of a back end."""

cimport cython


@cython.no_gc
cdef class Scratch:
    """Uninitialised memory on a back end's device, valid while this object lives."""


@cython.no_gc
cdef class Backend:
    cdef Scratch scratch(self, Index size):
        raise NotImplementedError

    cdef bint offers(self, int family, int dtype) noexcept:
        return True

    cdef int call(self, const BlasCall *call) except -1:
        raise NotImplementedError

    cdef int map(self, const Map *job) except -1:
        raise NotImplementedError

    cdef int reduce(self, const Reduction *job) except -1:
        raise NotImplementedError

    cdef int transfer(self, const Transfer *job) except -1:
        raise NotImplementedError

    cdef bint prefers_own_map(self, const Map *job) noexcept:
        return False

    cdef bint prefers_own_reduction(self, const Reduction *job) noexcept:
        return False

    cdef bint product(self, const Product *job, int vendor) except -1:
        raise NotImplementedError

    cdef bint update(self, const Update *job, int vendor) except -1:
        raise NotImplementedError
