from blasfacade._backends.backend cimport Scratch
from blasfacade._backends.cuda.driver cimport Device
from blasfacade._backends.records cimport Index


cdef class Kernel:
    cdef readonly str file
    cdef readonly list names
    cdef Index first_slot


cdef class Queue:
    cdef Device device
    cdef void *stream

    cdef int launch(self, Kernel kernel, int dtype, int variant, Index blocks_x, Index blocks_y,
                    int threads, const void *argument) except -1
    cdef Scratch scratch(self, Index size)
    cdef bint is_capturing(self) noexcept
    cdef int synchronize(self) except -1


cdef Queue queue_on(Device device, void *stream)
