cimport cython

from blasfacade._backends.backend cimport Backend
from blasfacade._backends.cuda.queue cimport Queue


@cython.final
cdef class CudaBackend(Backend):
    cdef Queue queue
    cdef Queue partner  # another library's stream, which `release` lets go on

    cdef CudaBackend shared_with(self, void *stream)
    cdef int release(self) except -1
    cdef int keep_alive(self, owner) except -1
    cdef int refuse_capture(self) except -1
    cdef int fetch(self, void *target, const void *source, size_t size) except -1


cdef CudaBackend backend_on(int device, void *stream)
