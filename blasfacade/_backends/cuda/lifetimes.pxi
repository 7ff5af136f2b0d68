# What must outlive work that is still queued: other libraries' arrays, and monitors' flags.

cdef enum:
    FLAGS_PER_PAGE = 1024

cdef object held = None  # a queue of (event, owners), once a thread serves it
cdef list idle_flags = []  # (address, events)


def let_go_when_done(waiting):
    cdef Device device
    while True:
        event, owners = waiting.get()
        try:
            event.wait()
        except BackendError:  # the caller meets it at the next call
            pass
        # An owner may free its memory with the driver, which needs a current context.
        device = (<Event>event).device
        visit = device.enter()
        del event, owners
        device.leave(visit, 0)


cdef int hold_until(Event event, owners) except -1:
    global held
    if held is None:
        # Not an executor, which refuses work once the main thread has ended.
        waiting = queues.SimpleQueue()
        threading.Thread(target=let_go_when_done, args=(waiting,), daemon=True).start()
        held = waiting
    held.put((event, owners))
    return 0


cdef bint are_done(dict events) except -1:
    return all([event.is_done() for event in list(events.values())])


@cython.final
@cython.no_gc
cdef class PinnedFlag(Flag):
    """In pinned host memory, so that reading it never waits, with each stream's latest event."""

    cdef dict events

    def __init__(self, Device device):
        cdef Index page, i
        # A dead monitor's kernels may still be running, and must not raise its successor's flag.
        while self.events is None:
            for entry in reversed(idle_flags):
                if are_done(entry[1]):
                    idle_flags.remove(entry)
                    self.raised, self.events = <int *><size_t>entry[0], {}
                    break
            else:
                page = <Index>device.allocate_pinned(FLAGS_PER_PAGE * sizeof(int))
                idle_flags.extend([(page + i * sizeof(int), {}) for i in range(FLAGS_PER_PAGE)])
        self.raised[0] = 0

    def __dealloc__(self):
        if self.events is not None:
            idle_flags.append((<size_t>self.raised, self.events))

    cdef int note_scan(self, Backend backend) except -1:
        cdef Queue queue = (<CudaBackend>backend).queue
        # One handle can name a different stream in each thread.
        key = device_of(queue).number, <size_t>queue.stream, PyThread_get_thread_ident()
        cdef Event event = self.events.get(key) or Event(device_of(queue))
        event.record(queue.stream)
        self.events[key] = event
        return 0

    def is_settled(self):
        return are_done(self.events)

    def wait(self):
        for event in list(self.events.values()):
            event.wait()
