cimport cython

from blasfacade._arrays.operand cimport Operand
from blasfacade._backends.backend cimport Backend
from blasfacade._backends.cuda.queue cimport Queue


@cython.final
cdef class GpuFlag:
    cdef int *raised
    cdef dict events


@cython.final
cdef class Monitor:
    cdef int raised
    cdef GpuFlag on_gpu

    cdef int *flag_for(self, Queue queue) except NULL
    cdef int scan(self, Backend backend, Operand output) except -1
