# Moving host arrays to a GPU and back. The CPU's threads pack one panel in pinned memory while
# another crosses, since a copy from ordinary memory reaches only a fraction of the bus's speed.

cdef enum:
    PANEL_BYTES = 8 << 20
    PANELS_IN_FLIGHT = 3
    UNIFIED_MEMORY = 4

cdef list idle_buffers = []
cdef Backend host = open_backend(-1)


@cython.final
cdef class Panel:
    """Consecutive slices of a transfer. `near` and `far` say which side is the host's."""

    cdef Queue queue
    cdef Transfer job
    cdef bint upload
    cdef char *pinned
    cdef Event crossed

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
        part.queue, part.job, part.upload = self.queue, self.job, self.upload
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
        cdef Device device = device_of(self.queue)
        with nogil:
            visit = device.enter()
            if copy.height == 1 or copy.width == copy.source.pitch:
                status = driver.copy(target, source, copy.width * copy.height, self.queue.stream)
            else:
                status = driver.copy_2d(&copy, self.queue.stream)
            device.leave(visit, status)
        check(status, "copy between the host and the GPU")
        self.crossed = event_after(self.queue)
        return 0

    cdef int repack(self) except -1:
        cdef Job job
        cdef Route route
        start_job(&job, TRANSFER)
        job.transfer = self.job
        job.transfer.direction = WITHIN
        host.route(&job, False, &route)
        return host.run(&job, False, &route)

    cdef int start(self) except -1:
        cdef char *on_gpu = self.far()[0]
        self.pinned = self.far()[0] = (
            <char *><size_t>idle_buffers.pop() if idle_buffers
            else device_of(self.queue).allocate_pinned(PANEL_BYTES)
        )
        if not self.upload:
            return self.cross(self.pinned, on_gpu)
        self.repack()
        return self.cross(on_gpu, self.pinned)

    cdef int finish(self) except -1:
        self.crossed.wait()
        if not self.upload:
            self.repack()
        return self.give_back()

    cdef int give_back(self) except -1:
        if self.pinned != NULL:
            idle_buffers.append(<size_t>self.pinned)
        self.pinned = NULL
        return 0


cdef int ship(Queue queue, const Transfer *job) except -1:
    """The GPU's side of the job is compact, with its slowest axis first."""
    cdef Panel whole = Panel.__new__(Panel)
    cdef Py_ssize_t i
    whole.queue, whole.job, whole.upload = queue, job[0], job.direction == UPLOAD
    if not whole.upload:
        queue.synchronize()  # so that a failure leaves the caller's array whole
    panels = whole.split(0)
    try:
        for i in range(len(panels) + PANELS_IN_FLIGHT):
            if i >= PANELS_IN_FLIGHT:
                (<Panel>panels[i - PANELS_IN_FLIGHT]).finish()
            if i < len(panels):
                (<Panel>panels[i]).start()
    except BackendError:
        queue.synchronize()
        for panel in panels:
            (<Panel>panel).give_back()
        raise
    return 0
