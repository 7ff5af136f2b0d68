from blasfacade._backends.cuda.queue cimport Queue
from blasfacade._backends.records cimport Reduction


cdef int run_reduction(Queue queue, const Reduction *job) except -1
