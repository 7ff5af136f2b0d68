"""The options and monitors in force, in one context variable so that a call looks only once."""

cimport cython
from cpython.contextvars cimport get_value

from blasfacade._arrays.operand cimport HOST

import contextlib
import contextvars
import numbers

import numpy as np

from blasfacade._errors import ArgumentError


@cython.final
@cython.no_gc
cdef class Settings:
    cdef Settings copy(self):
        cdef Settings twin = Settings()
        twin.allow_copies, twin.vendor_only = self.allow_copies, self.vendor_only
        twin.offload, twin.monitors = self.offload, self.monitors
        return twin


cdef Settings defaults = Settings()
defaults.allow_copies, defaults.offload, defaults.monitors = True, HOST, ()
SETTINGS = contextvars.ContextVar("blasfacade", default=defaults)


cdef Settings current_settings():
    return <Settings>get_value(SETTINGS)


cdef bint switch(str name, value) except -1:
    if not isinstance(value, (bool, np.bool_)):
        raise ArgumentError(f"options: {name} is {value!r}, but True or False is needed")
    return value


cdef int gpu_number(value) except -2:
    if value is None:
        return HOST
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not 0 <= value < 2**31:
        raise ArgumentError(f"options: offload is {value!r}, but a GPU's number or None is needed")
    return value


@contextlib.contextmanager
def options(*, allow_copies=..., offload=..., vendor_only=...):
    """Set options for a `with` block, in this thread or task. Those not given are inherited.

    allow_copies: False turns the staging of an operand into an `ArgumentError`.
    offload: a GPU's number, to compute on host arrays there; None for the CPU.
    vendor_only: True skips the package's own kernels wherever cuBLAS or SciPy's BLAS will do.
    """
    cdef Settings settings = current_settings().copy()
    if allow_copies is not ...:
        settings.allow_copies = switch("allow_copies", allow_copies)
    if offload is not ...:
        settings.offload = gpu_number(offload)
    if vendor_only is not ...:
        settings.vendor_only = switch("vendor_only", vendor_only)
    token = SETTINGS.set(settings)
    try:
        yield
    finally:
        SETTINGS.reset(token)
