# The options and monitors in force, in one context variable so that a call looks only once.

SETTINGS = contextvars.ContextVar("blasfacade", default=None)
cdef object current_settings = SETTINGS


@cython.final
cdef class Settings:
    cdef public bint allow_copies, vendor_only, tf32
    cdef public object offload
    cdef public tuple monitors  # the flags of each, by the class of a back end
    cdef public list routes  # for tests: the way of each job is appended

    def __cinit__(self, Settings inherited):
        global settings_alive
        settings_alive += 1
        self.allow_copies, self.monitors = True, ()
        if inherited is not None:
            self.allow_copies, self.vendor_only = inherited.allow_copies, inherited.vendor_only
            self.offload, self.monitors = inherited.offload, inherited.monitors
            self.routes, self.tf32 = inherited.routes, inherited.tf32

    def __dealloc__(self):
        global settings_alive
        settings_alive -= 1


cdef Settings apply_settings(Call call):
    """All but `offload`."""
    cdef Settings settings = <Settings>get_value(current_settings)
    if settings is None:
        return None
    call.is_eventful = True
    call.allow_copies, call.vendor_only = settings.allow_copies, settings.vendor_only
    call.monitors, call.routes = settings.monitors, settings.routes
    call.tf32 = settings.tf32 and call.variant != NULL and (<const Variant *>call.variant).is_level3
    return settings


cdef Flag flag_of(dict monitor, Backend backend):
    return monitor.get(type(backend)) or monitor.setdefault(type(backend), backend.new_flag())


cdef int scan_for_monitors(Call call, const Operand *output) except -1:
    cdef Job job
    cdef Flag flag
    for monitor in call.monitors:
        flag = flag_of(monitor, call.backend)
        start_job(&job, REDUCTION)
        view = cover(output, &job.batch)
        job.reduction = Reduction(
            NOT_FINITE, widened(output.dtype), view, view, call.alpha, stored_triangle(output),
            flag.raised,
        )
        for axis in range(job.batch.axes):
            job.batch.strides[<int>OUTPUT][axis] = 0
        submit(call, &job)
        flag.note_scan(call.backend)
    return 0
