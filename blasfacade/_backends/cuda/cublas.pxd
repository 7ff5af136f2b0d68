from blasfacade._backends.cuda.queue cimport Queue
from blasfacade._backends.vendor cimport BlasCall


cdef int call_cublas(Queue queue, const BlasCall *call) except -1
