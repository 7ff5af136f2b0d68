"""Moving host arrays to a GPU and back, in panels that several threads pack into pinned memory.

One thread copying from ordinary memory reaches only a fraction of the bus's speed.
"""

cimport cython
from libc.string cimport memset

from blasfacade._backends.cuda.driver cimport Copy2D, Event, check, driver
from blasfacade._backends.records cimport FULL, UPPER, Index

import os
from concurrent.futures import ThreadPoolExecutor


cdef enum:
    PANEL_BYTES = 4 << 20
    MAX_THREADS = 8
    UNIFIED_MEMORY = 4

cdef list idle_buffers = []


@cython.final
cdef class Panel:
    """Consecutive slices of a transfer. `near` and `far` say which side is the host's."""

    cdef Queue queue
    cdef Backend host
    cdef Transfer job
    cdef bint upload

    cdef char **near(self) noexcept:
        return <char **>&self.job.source if self.upload else &self.job.target

    cdef char **far(self) noexcept:
        return &self.job.target if self.upload else <char **>&self.job.source

    cdef Index *near_strides(self) noexcept:
        return &self.job.source_strides[0] if self.upload else &self.job.target_strides[0]

    cdef Index *far_strides(self) noexcept:
        return &self.job.target_strides[0] if self.upload else &self.job.source_strides[0]

    cdef Panel part(self, int axis, Index first, Index count):
        cdef Panel part = Panel.__new__(Panel)
        part.queue, part.host, part.job, part.upload = self.queue, self.host, self.job, self.upload
        part.near()[0] += first * self.near_strides()[axis]
        part.far()[0] += first * self.far_strides()[axis]
        part.job.shape[axis] = min(count, self.job.shape[axis] - first)
        part.job.diagonal += first if axis else -first
        return part

    cdef list split(self, int axis):
        cdef Index first, count = PANEL_BYTES // self.far_strides()[axis]
        cdef list panels = []
        for first in range(0, self.job.shape[axis], max(count, 1)):
            if count == 0:
                panels += self.part(axis, first, 1).split(axis + 1)
            elif self.job.triangle == FULL or axis:
                panels.append(self.part(axis, first, count))
            elif self.job.triangle == UPPER:
                panels.append(self.part(0, first, count).part(1, first, self.job.shape[1]))
            else:
                panels.append(self.part(0, first, count).part(1, 0, first + count))
        return panels

    cdef int cross(self, char *target, const char *source) except -1:
        cdef Copy2D copy
        cdef int axis
        memset(&copy, 0, sizeof(copy))
        copy.source.memory_type = copy.target.memory_type = UNIFIED_MEMORY
        copy.source.address, copy.target.address = <void *>source, target
        copy.source.pitch = copy.target.pitch = self.far_strides()[0]
        copy.width, copy.height = self.job.parts * self.job.part_size, self.job.shape[0]
        for axis in range(1, self.job.ndim):
            copy.width *= self.job.shape[axis]
        cdef Event done = Event(self.queue.device)
        with nogil:
            visit = self.queue.device.enter()
            if copy.height == 1 or copy.width == copy.source.pitch:
                status = driver.copy(target, source, copy.width * copy.height, self.queue.stream)
            else:
                status = driver.copy_2d(&copy, self.queue.stream)
            self.queue.device.leave(visit, status)
        check(status, "copy between the host and the GPU")
        done.record(self.queue.stream)
        done.wait()
        return 0

    def move(self):
        cdef char *on_gpu = self.far()[0]
        cdef size_t pinned = (
            idle_buffers.pop() if idle_buffers
            else <size_t>self.queue.device.allocate_pinned(PANEL_BYTES)
        )
        self.far()[0] = <char *>pinned
        try:
            if self.upload:
                self.host.transfer(&self.job)
                self.cross(on_gpu, <char *>pinned)
            else:
                self.cross(<char *>pinned, on_gpu)
                self.host.transfer(&self.job)
        finally:
            idle_buffers.append(pinned)


cdef int ship(Queue queue, Backend host, const Transfer *job, bint upload) except -1:
    cdef Panel whole = Panel.__new__(Panel)
    whole.queue, whole.host, whole.job, whole.upload = queue, host, job[0], upload
    panels = whole.split(0)
    if len(panels) == 1:
        panels[0].move()
    else:
        with ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count())) as pool:
            list(pool.map(Panel.move, panels))
    return 0
