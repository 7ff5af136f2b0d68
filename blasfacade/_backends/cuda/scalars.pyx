"""Scalars in GPU memory."""

from blasfacade._backends.any_number cimport Conversion
from blasfacade._backends.cuda.queue cimport Kernel
from blasfacade._backends.records cimport host_scalar, item_size


cdef Kernel CONVERT = Kernel("scalar.cu", "convert_scalar")


cdef int convert_number(Queue queue, Number number, int dtype, void *target) except -1:
    cdef Conversion job = Conversion(number, host_scalar(0), target)
    return queue.launch(CONVERT, dtype, 0, 1, 1, 1, &job)


cdef Scratch upload_scalar(Queue queue, Scalar value, int dtype):
    """As a kernel's argument: a captured copy from the host would replay a dead address."""
    cdef Scratch scratch = queue.scratch(item_size(dtype))
    cdef Conversion job = Conversion(Number(NULL, 0, 0, False, False), value, scratch.data)
    queue.launch(CONVERT, dtype, 0, 1, 1, 1, &job)
    return scratch
