"""The CUDA back end: a stream, and the choice between our kernels and cuBLAS."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_get_thread_ident,
    PyThread_release_lock,
    PyThread_type_lock,
)
from libc.limits cimport INT_MAX, ULLONG_MAX
from libc.string cimport memcpy, memset

from blasfacade._backends.backend cimport *
from blasfacade._backends.vendor.vendor cimport *
from blasfacade._jit.tape cimport *
from blasfacade._jobs.records cimport *

import collections
import ctypes
import os
import queue as queues
import threading
from pathlib import Path

from blasfacade._backends import open_backend
from blasfacade._backends.cuda import profiles
from blasfacade._backends.cuda.compiler import compile_kernel
from blasfacade._backends.cuda.toolkit import cublas_version, load_cublas, load_cupy
from blasfacade._errors import ArgumentError, BackendError, DeviceError, ShapeError

include "driver.pxi"
include "queue.pxi"
include "cublas.pxi"
include "offload.pxi"
include "lifetimes.pxi"
include "plans/walks.pxi"
include "plans/maps.pxi"
include "plans/reductions.pxi"
include "plans/dense.pxi"
include "plans/triangle.pxi"
include "plans/band.pxi"
include "plans/groups.pxi"
include "plans/items.pxi"
include "plans/cells.pxi"
include "plans/skinny.pxi"
include "plans/solves.pxi"
include "choice.pxi"
include "batches.pxi"
include "../../_jit/cuda/fused.pxi"
include "../../_jit/cuda/graphs.pxi"
include "../../_jit/cuda/replay.pxi"


@cython.final
@cython.no_gc
cdef class CudaBackend(Backend):
    cdef Device device
    cdef Queue queue
    cdef tuple partners  # the queues of other streams, which `release` lets go on
    cdef CudaBackend latest  # of `on_stream`: most calls use the same stream as the last
    cdef bint is_in_loop  # of a graph

    cdef int route(self, const Job *job, bint vendor_only, Route *route) except -1:
        self.route_part(job, vendor_only, route)
        if route.way == VENDOR and not vendor_only and halving_wins(self.device, job):
            route.way, route.leaf = HALVE, cublas_of(self.device).limits().triangle_leaf
        return 0

    cdef int route_part(self, const Job *job, bint vendor_only, Route *route) except -1:
        cdef int plan = plan_for(self.device, job)
        cdef bint can_take = plan != NO_PLAN
        route.way = OWN
        if is_mixed(job):
            return self.route_mixed(job, route)
        if job.batch.axes:
            return self.route_batch(job, can_take, vendor_only, route)
        if not vendor_only and plan_wins(self.device, plan, job):
            return 0
        lower(job, cublas_of(self.device).limits(), route)
        if can_take:
            avoid_staging(route, vendor_only)
        return 0

    cdef int route_batch(self, const Job *job, bint can_take_item, bint vendor_only,
                         Route *route) except -1:
        cdef bint is_large = has_large_items(self.device, job)
        cdef Job whole
        route.takes_batch = (
            not vendor_only and as_one_product(job, &whole) and is_ours(self.device, &whole)
        )
        if route.takes_batch or is_large and not vendor_only and has_tall_items(self.device, job):
            return 0
        if is_large or vendor_only:
            lower(job, cublas_of(self.device).limits(), route)
            if can_take_item or not is_large:
                avoid_staging(route, vendor_only)
            split_long_sums(job, route)
        elif job.kind == PRODUCT and not items_kernel_wins(job, True):
            lower(job, cublas_of(self.device).limits(), route)
            if not route.takes_batch or items_kernel_wins(job, call_in(route).batch == 1):
                route.way, route.takes_batch = OWN, False
        return 0

    cdef int route_mixed(self, const Job *job, Route *route) except -1:
        """Nothing is staged. cuBLAS has only gemm, for two 16-bit factors."""
        cdef Job whole
        cdef bint is_one = job.batch.axes and as_one_product(job, &whole)
        cdef const Job *product = <const Job *>&whole if is_one else job
        route.takes_batch = is_one
        if job.kind != PRODUCT or not is_level3(product) and (is_one or not job.batch.axes):
            return 0
        route.takes_batch = False
        if job.batch.axes and items_kernel_wins(job, is_one):
            return 0
        if not is_level3(product) and has_large_items(self.device, job):
            return 0
        if cublas_of(self.device).multiplies(&job.product):
            lower(job, cublas_of(self.device).limits(), route)
            split_long_sums(job, route)
        if route.way != VENDOR:
            route.way = CONVERT if plan_for(self.device, product) == NO_PLAN else OWN
            route.takes_batch, route.room = is_one, CONVERTED_BYTES
        return 0

    cdef int run(self, const Job *job, bint vendor_only, Route *route) except -1:
        cdef Job whole
        if job.batch.axes and not route.takes_batch:
            return self.run_batch(job, vendor_only and route.way == VENDOR)
        if route.way == VENDOR:
            if self.is_in_loop and is_unfit_for_loops(job):
                return launch_batch(self.queue, job)
            return run_cublas(self.queue, call_in(route), job)
        if job.batch.axes:
            as_one_product(job, &whole)
            job = &whole
        cdef int plan = plan_for(self.device, job)
        return self.run_as_it_lies(job) if plan == BY_HALVES else run_plan(self.queue, plan, job)

    cdef int run_batch(self, const Job *job, bint vendor_only) except -1:
        cdef Job part, turned
        cdef Index number, count = 1
        cdef const Job *looped = with_longest_axis_last(job, &turned)
        cdef int axis, axes = job.batch.axes if vendor_only else axes_to_loop(self.device, looped)
        if axes == 0:
            return self.run_as_it_lies(job)
        for axis in range(axes):
            count *= looped.batch.shape[axis]
        for number in range(count):
            select_item(&part, looped, axes, number)
            self.run_part(&part, vendor_only)
        return 0

    cdef int run_as_it_lies(self, const Job *job) except -1:
        cdef Job steps[3]
        cdef int k
        if not needs_halving(job):
            return launch_batch(self.queue, job)
        halve_triangle(job, steps)
        for k in range(3):
            self.run_part(&steps[k], False)
        return 0

    cdef int run_part(self, const Job *job, bint vendor_only) except -1:
        """It is too late to stage anything."""
        cdef Route route
        self.route_part(job, vendor_only, &route)
        if route.way == OWN or route.way == VENDOR:
            return self.run(job, vendor_only, &route)
        return self.run_as_it_lies(job)

    cdef Index replay(self, Tape tape, Index start, const Index *shifts) except -1:
        return replay_on_gpu(self, tape, start, shifts)

    cdef Scratch scratch(self, Index size):
        return self.queue.scratch(size)

    cdef Flag new_flag(self):
        return PinnedFlag(self.device)

    cdef Backend on_stream(self, void *stream):
        if <size_t>stream <= PER_THREAD_STREAM:
            self.device.require_own_context()
        if self.latest is None or self.latest.queue.stream != stream:
            self.latest = new_backend(queue_on(self.device, stream), ())
        return self.latest

    cdef Backend shared_with(self, void *stream):
        if stream == self.queue.stream:
            return self
        for partner in self.partners:
            if stream == (<Queue>partner).stream:
                return self
        if <size_t>stream <= PER_THREAD_STREAM:
            self.device.require_own_context()
        cdef Queue other = queue_on(self.device, stream)
        # A graph cannot wait for work outside it, so the call joins whichever is being captured.
        if other.is_capturing() == self.queue.is_capturing():
            order(other, self.queue)
            return new_backend(self.queue, self.partners + (other,))
        return new_backend(other, ()) if other.is_capturing() else self

    cdef bint is_capturing(self) noexcept:
        return self.queue.is_capturing()

    cdef int release(self) except -1:
        for partner in self.partners:
            order(self.queue, partner)
        return 0

    cdef int synchronize(self) except -1:
        return self.queue.synchronize()

    cdef int keep_alive(self, owners) except -1:
        return hold_until(event_after(self.queue), owners)

    cdef int fetch(self, void *target, const void *source, size_t size) except -1:
        if self.queue.is_capturing():
            raise ArgumentError(
                "a number for the host cannot be computed while a CUDA graph is being captured; "
                "keep it on the GPU, for instance with out="
            )
        with nogil:
            visit = self.device.enter()
            status = self.device.leave(visit, driver.copy(target, source, size, self.queue.stream))
        check(status, "copy to the host")
        return self.queue.synchronize()


cdef CudaBackend new_backend(Queue queue, tuple partners):
    cdef CudaBackend backend = CudaBackend.__new__(CudaBackend)
    backend.device, backend.queue, backend.partners = device_of(queue), queue, partners
    return backend


def open_gpu(int number):
    """Its back end, on a stream of its own, which is the one that offload uses."""
    cdef Device device = get_device(number)
    return new_backend(queue_on(device, device.offload_stream), ())
