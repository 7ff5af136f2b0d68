from blasfacade._backends.cuda.queue cimport Queue
from blasfacade._backends.records cimport Product


# Takes every job, so it always returns True.
cdef bint band_product(Queue queue, const Product *job) except -1
