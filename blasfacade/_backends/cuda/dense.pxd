from blasfacade._backends.cuda.queue cimport Queue
from blasfacade._backends.records cimport Product, Update


# These take every GENERAL DENSE job, whatever its steps.
cdef int dense_product(Queue queue, const Product *job) except -1
cdef int dense_update(Queue queue, const Update *job) except -1

# Asked only about jobs that cuBLAS could do in one call.
cdef bint product_wins(Queue queue, const Product *job) noexcept
cdef bint update_wins(Queue queue, const Update *job) noexcept
