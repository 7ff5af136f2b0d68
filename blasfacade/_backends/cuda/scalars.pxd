from blasfacade._backends.any_number cimport Number
from blasfacade._backends.backend cimport Scratch
from blasfacade._backends.cuda.queue cimport Queue
from blasfacade._backends.records cimport Scalar


cdef int convert_number(Queue queue, Number number, int dtype, void *target) except -1
cdef Scratch upload_scalar(Queue queue, Scalar value, int dtype)
