# What a custom job needs in order to launch kernels of its own.

cimport cython

from blasfacade._backends.backend cimport Scratch
from blasfacade._jobs.records cimport Index


@cython.final
cdef class Kernel:
    cdef readonly str file
    cdef readonly list names
    cdef Index first_slot
    cdef object name, variants
    cdef dict mixed  # its twins for other storage types


@cython.final
cdef class Queue:
    cdef object gpu
    cdef void *stream
    cdef object lender  # of scratch, for a graph that may not allocate
    cdef bint is_rehearsal  # kernels are loaded and scratch is counted, but nothing runs

    cdef int launch(self, Kernel kernel, int dtype, int variant, Index blocks_x, Index blocks_y,
                    int threads, const void *argument, Index shared_bytes=*,
                    bint together=*) except -1
    cdef Scratch scratch(self, Index size)
    cdef bint is_capturing(self) noexcept
    cdef int synchronize(self) except -1
