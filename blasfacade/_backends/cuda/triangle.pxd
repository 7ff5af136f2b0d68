from blasfacade._backends.cuda.queue cimport Queue
from blasfacade._backends.records cimport Product, Update


# Both return False, having done nothing, to leave the job to cuBLAS.
cdef bint triangle_product(Queue queue, const Product *job) except -1
cdef bint triangle_update(Queue queue, const Update *job) except -1
