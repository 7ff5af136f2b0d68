"""Monitors: a flag that calls raise when they produce NaN or infinity."""

cimport cython
from cpython.pythread cimport PyThread_get_thread_ident

from blasfacade._arrays.operand cimport HOST, cells_of
from blasfacade._backends.cuda.backend cimport CudaBackend
from blasfacade._backends.cuda.driver cimport Device, Event
from blasfacade._backends.records cimport DENSE, FULL, NOT_FINITE, Index, Reduction
from blasfacade._core.axes cimport Axes, last_two, sort_axes
from blasfacade._core.jobs cimport tidy_reduction
from blasfacade._core.settings cimport SETTINGS, current_settings

import contextlib
import enum

from blasfacade._errors import ArgumentError


cdef enum:
    FLAGS_PER_PAGE = 1024

cdef list idle_flags = []


class Status(enum.Enum):
    """What a monitor's `query` answers."""

    __module__ = "blasfacade"
    SUCCESS = enum.auto()
    IN_PROGRESS = enum.auto()
    NOT_FINITE = enum.auto()


@cython.final
cdef class GpuFlag:
    """In pinned host memory, so that reading it never waits, with each stream's latest event."""


cdef bint is_settled(GpuFlag flag) except -1:
    return all([event.is_done() for event in list(flag.events.values())])


cdef GpuFlag take_flag(Device device):
    cdef GpuFlag flag
    cdef int *page
    cdef int i
    # A dead monitor's kernels may still be running, and must not raise its successor's flag.
    for flag in reversed(idle_flags):
        if is_settled(flag):
            idle_flags.remove(flag)
            flag.raised[0], flag.events = 0, {}
            return flag
    page = <int *>device.allocate_pinned(FLAGS_PER_PAGE * sizeof(int))
    for i in range(FLAGS_PER_PAGE):
        flag = GpuFlag()
        flag.raised, flag.events = page + i, {}
        idle_flags.append(flag)
    return take_flag(device)


@cython.final
@cython.no_gc
cdef class Monitor:
    """What `monitor()` yields."""

    def __dealloc__(self):
        if self.on_gpu is not None:
            idle_flags.append(self.on_gpu)

    def query(self, mode):
        """Report NaN or infinity produced since the last report, and clear the flag.

        "rawcode" reads the flag as it stands. "nonblocking" answers `Status.IN_PROGRESS` while
        monitored GPU work is unfinished. "blocking" waits for that work.
        """
        if not isinstance(mode, str) or mode not in ("rawcode", "nonblocking", "blocking"):
            raise ArgumentError(
                f"query: mode is {mode!r}, but 'rawcode', 'nonblocking' or 'blocking' is needed"
            )
        if self.on_gpu is not None:
            if mode == "blocking":
                for event in list(self.on_gpu.events.values()):
                    event.wait()
            elif mode == "nonblocking" and not is_settled(self.on_gpu):
                return Status.IN_PROGRESS
            if self.on_gpu.raised[0]:
                self.raised, self.on_gpu.raised[0] = 1, 0
        if not self.raised:
            return Status.SUCCESS
        self.raised = 0
        return Status.NOT_FINITE

    cdef int *flag_for(self, Queue queue) except NULL:
        if queue is None:
            return &self.raised
        if self.on_gpu is None:
            self.on_gpu = take_flag(queue.device)
        return self.on_gpu.raised

    cdef int scan(self, Backend backend, Operand output) except -1:
        cdef Queue queue = None if output.device == HOST else (<CudaBackend>backend).queue
        cdef Reduction job
        cdef Axes axes
        cdef Event event
        job.op, job.dtype, job.result = NOT_FINITE, output.dtype, self.flag_for(queue)
        job.triangle = output.triangle if output.storage == DENSE else FULL
        if output.ndim <= 2:
            job.x = cells_of(output)
            scan_slices(backend, job, NULL, NULL, 0)
        else:
            sort_axes(&axes, output, output, True)
            job.x = last_two(&axes, axes.lead, output)
            scan_slices(backend, job, axes.shape, axes.lead, axes.ndim - 2)
        if queue is not None:
            # One handle can name a different stream in each thread.
            key = queue.device.number, <size_t>queue.stream, PyThread_get_thread_ident()
            event = self.on_gpu.events.get(key) or Event(queue.device)
            event.record(queue.stream)
            self.on_gpu.events[key] = event
        return 0


cdef int scan_slices(
    Backend backend, Reduction job, const Index *shape, const Index *strides, int outer_axes
) except -1:
    cdef Index _
    if outer_axes <= 0:
        job.y = job.x
        tidy_reduction(&job)
        return backend.reduce(&job)
    for _ in range(shape[0]):
        scan_slices(backend, job, shape + 1, strides + 1, outer_axes - 1)
        job.x.data += strides[0]
    return 0


@contextlib.contextmanager
def monitor():
    """Test what the calls in a `with` block produce for NaN and infinity, without waiting.

    It yields an object whose `query(mode)` gives a `Status`, during the block or after it.
    """
    watch, settings = Monitor(), current_settings().copy()
    settings.monitors += (watch,)
    token = SETTINGS.set(settings)
    try:
        yield watch
    finally:
        SETTINGS.reset(token)
