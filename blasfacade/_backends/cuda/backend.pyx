"""The CUDA back end: a stream, and the choice between our kernels and cuBLAS."""

cimport cython
from libc.limits cimport INT_MAX

from blasfacade._backends.backend cimport VENDOR_READY, VENDOR_UNFIT, Scratch
from blasfacade._backends.cuda cimport band, dense, maps, reductions, triangle
from blasfacade._backends.cuda.cublas cimport call_cublas
from blasfacade._backends.cuda.driver cimport Event, check, driver, get_device
from blasfacade._backends.cuda.queue cimport queue_on
from blasfacade._backends.records cimport (
    BAND,
    GENERAL,
    Index,
    Map,
    Product,
    Reduction,
    Transfer,
    Update,
)
from blasfacade._backends.vendor cimport BLAS_NRM2, BlasCall

from concurrent.futures import ThreadPoolExecutor

from blasfacade._errors import ArgumentError


cdef enum:
    # Our kernels were measured on this generation. On others they only do what cuBLAS cannot.
    MEASURED_CAPABILITY = 90

cdef object waiter = ThreadPoolExecutor(1, "blasfacade")
cdef CudaBackend latest = None  # they never change, and most calls use the same stream as the last


cdef inline bint is_measured(Queue queue) noexcept:
    return queue.device.capability == MEASURED_CAPABILITY


cdef int order(Queue earlier, Queue later) except -1:
    cdef Event event = Event(earlier.device)
    event.record(earlier.stream)
    return event.hold_back(later.stream)


def _outlive(event, owner):
    event.wait()


@cython.final
@cython.no_gc
cdef class CudaBackend(Backend):
    cdef Scratch scratch(self, Index size):
        return self.queue.scratch(size)

    cdef bint offers(self, int family, int dtype) noexcept:
        # Its nrm2 loses subnormal numbers, and lets an infinity hide a NaN.
        return family != BLAS_NRM2

    cdef int call(self, const BlasCall *call) except -1:
        return call_cublas(self.queue, call)

    cdef int map(self, const Map *job) except -1:
        return maps.run_map(self.queue, job)

    cdef int reduce(self, const Reduction *job) except -1:
        return reductions.run_reduction(self.queue, job)

    cdef int transfer(self, const Transfer *job) except -1:
        return maps.run_transfer(self.queue, job)

    cdef bint prefers_own_map(self, const Map *job) noexcept:
        return is_measured(self.queue)

    cdef bint prefers_own_reduction(self, const Reduction *job) noexcept:
        return is_measured(self.queue)

    cdef bint product(self, const Product *job, int vendor) except -1:
        if job.a.storage == BAND:  # cuBLAS takes quadratic time
            return band.band_product(self.queue, job)
        if job.a.structure != GENERAL:
            return is_measured(self.queue) and triangle.triangle_product(self.queue, job)
        if vendor == VENDOR_UNFIT or is_measured(self.queue) and (
            vendor != VENDOR_READY or dense.product_wins(self.queue, job)
        ):
            dense.dense_product(self.queue, job)
            return True
        return False

    cdef bint update(self, const Update *job, int vendor) except -1:
        if job.a.structure != GENERAL:
            return is_measured(self.queue) and triangle.triangle_update(self.queue, job)
        if vendor == VENDOR_UNFIT or is_measured(self.queue) and (
            vendor != VENDOR_READY or dense.update_wins(self.queue, job)
        ):
            dense.dense_update(self.queue, job)
            return True
        return False

    cdef CudaBackend shared_with(self, void *stream):
        """For a call that must be ordered with the stream of another library's array too."""
        if stream == self.queue.stream or self.partner is not None:
            return self
        cdef Queue other = queue_on(self.queue.device, stream)
        # A graph cannot wait for work outside it, so the call joins whichever is being captured.
        if other.is_capturing() == self.queue.is_capturing():
            order(other, self.queue)
            return new_backend(self.queue, other)
        return new_backend(other, None) if other.is_capturing() else self

    cdef int release(self) except -1:
        return 0 if self.partner is None else order(self.queue, self.partner)

    cdef int keep_alive(self, owner) except -1:
        """Hold a reference until the work queued so far has finished."""
        cdef Event event = Event(self.queue.device)
        event.record(self.queue.stream)
        waiter.submit(_outlive, event, owner)
        return 0

    cdef int refuse_capture(self) except -1:
        if self.queue.is_capturing():
            raise ArgumentError(
                "a number for the host cannot be computed while a CUDA graph is being captured; "
                "keep it on the GPU, for instance with out="
            )
        return 0

    cdef int fetch(self, void *target, const void *source, size_t size) except -1:
        self.refuse_capture()
        with nogil:
            visit = self.queue.device.enter()
            status = driver.copy(target, source, size, self.queue.stream)
            self.queue.device.leave(visit, status)
        check(status, "copy to the host")
        return self.queue.synchronize()


cdef CudaBackend backend_on(int device, void *stream):
    global latest
    if latest is None or latest.queue.stream != stream or latest.queue.device.number != device:
        latest = new_backend(queue_on(get_device(device), stream), None)
    return latest


cdef CudaBackend new_backend(Queue queue, Queue partner):
    cdef CudaBackend backend = CudaBackend.__new__(CudaBackend)
    backend.queue, backend.partner = queue, partner
    # cuBLAS accepts 64-bit strides, but some of its kernels then read out of bounds.
    backend.largest_integer = INT_MAX
    return backend
