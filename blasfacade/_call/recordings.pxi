# While `jit` records a function, its calls go to the recording first, which makes them again.

RECORDING = contextvars.ContextVar("blasfacade recording", default=None)
cdef object current_recording = RECORDING

ctypedef PyObject *(*RawDiversion)(Routine, Argument *, size_t, PyObject *) noexcept


def call_recorded(recording, function):
    global recordings_alive
    token = current_recording.set(recording)
    recordings_alive += 1
    try:
        return function()
    finally:
        recordings_alive -= 1
        current_recording.reset(token)


cdef bint is_diverted() noexcept:
    recording = get_value(current_recording)
    return recording is not None and recording.diverts_calls


cdef object divert(Routine routine, Argument *values, size_t count, PyObject *keywords):
    cdef Py_ssize_t i, given = PyVectorcall_NARGS(count)
    names = () if keywords == NULL else <tuple>keywords
    return get_value(current_recording).take_call(
        routine,
        [<object>values[i] for i in range(given)],
        {name: <object>values[given + i] for i, name in enumerate(names)},
    )
