from blasfacade._backends.backend cimport Backend
from blasfacade._backends.cuda.queue cimport Queue
from blasfacade._backends.records cimport Transfer


# The GPU's side of the job is compact, with its slowest axis first. `host` does the repacking.
cdef int ship(Queue queue, Backend host, const Transfer *job, bint upload) except -1
