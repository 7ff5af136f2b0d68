cimport cython

from blasfacade._backends.records cimport Index, Map, Product, Reduction, Transfer, Update
from blasfacade._backends.vendor cimport BlasCall

# What the vendor's BLAS would need in order to take a level 2 job.
cdef enum:
    VENDOR_READY  # nothing
    VENDOR_CONJUGATES  # extra passes over the vectors
    VENDOR_UNFIT  # a staged operand, or wider integers than it has


@cython.no_gc
cdef class Scratch:
    cdef char *data
    cdef object owner


@cython.no_gc
cdef class Backend:
    cdef Index largest_integer  # that the vendor's BLAS is trusted with

    cdef Scratch scratch(self, Index size)

    # The vendor's BLAS.
    cdef bint offers(self, int family, int dtype) noexcept
    cdef int call(self, const BlasCall *call) except -1

    # The package's own loops or kernels, which take every job of these kinds.
    cdef int map(self, const Map *job) except -1
    cdef int reduce(self, const Reduction *job) except -1
    cdef int transfer(self, const Transfer *job) except -1
    cdef bint prefers_own_map(self, const Map *job) noexcept
    cdef bint prefers_own_reduction(self, const Reduction *job) noexcept

    # These return False, having done nothing, to leave the job to the vendor. They always take a
    # general dense job that is VENDOR_UNFIT.
    cdef bint product(self, const Product *job, int vendor) except -1
    cdef bint update(self, const Update *job, int vendor) except -1
