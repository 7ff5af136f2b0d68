"""One call: admit its arguments, begin, prepare its operands, submit jobs, and finish.

Every check and every copy into a temporary comes before the first write to a caller's array.
The files included at the end are compiled with this one, so that a small call is inlined whole.
"""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.contextvars cimport get_value
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE
from libc.math cimport fabs, isfinite, sqrt

from blasfacade._arrays.libraries cimport *
from blasfacade._backends.backend cimport *
from blasfacade._jobs.records cimport *

import contextvars
import functools
import inspect
import numbers
import operator
import types

import numpy as np

from blasfacade._arrays.advice import add_signature, advice_on_dtype, advice_on_object
from blasfacade._backends import open_backend
from blasfacade._errors import ArgumentError, BlasError, DeviceError, DTypeError, ShapeError


cdef extern from *:
    """
    /* In this module `inline` is an order. */
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    """

cnp.import_array()

cdef Argument NONE = <Argument>None
cdef Backend HOST_BACKEND = open_backend(HOST)
cdef dict backends = {HOST: HOST_BACKEND}


@cython.final
@cython.no_gc
cdef class Call:
    def __cinit__(self):
        self.dtypes, self.alpha, self.beta = (1 << BLAS_DTYPES) - 1, host_scalar(1), host_scalar(0)
        self.next, self.named_dtype = self.operands, NONE
        reset(self)


cdef void reset(Call call) noexcept:
    call.is_eventful = call.is_batched = False
    call.alpha_array = call.beta_array = call.checked_library = NULL
    call.allow_copies, call.vendor_only, call.monitors, call.routes = True, False, (), None
    call.kept, call.tf32 = None, False
    call.backend, call.device = HOST_BACKEND, HOST


cdef int keep(Call call, anything) except -1:
    call.is_eventful = True
    if call.kept is None:
        call.kept = []
    call.kept.append(anything)
    return 0


cdef Backend backend_on(int device):
    return backends.get(device) or backends.setdefault(device, open_backend(device))


cdef void *stream_of(const Operand *operand) except? NULL:
    return (<Library>operand.library).stream(operand.device)


cdef Backend backend_of(const Operand *operand):
    """On the current stream of its library."""
    if operand.device == HOST:
        return HOST_BACKEND
    if operand.device == RECORDED_HOST or operand.device == RECORDED_GPU:
        return <Backend>stream_of(operand)
    cdef Backend backend = backend_on(operand.device).on_stream(stream_of(operand))
    return backend.shared_with(operand.stream) if operand.marks.has_stream else backend


cdef Backend ordered_with(Backend backend, const Operand *first, const Operand *operand):
    """The back end of `first`, ordered with the streams of another array too."""
    if operand.library != first.library:
        backend = backend.shared_with(stream_of(operand))
    return backend.shared_with(operand.stream) if operand.marks.has_stream else backend


cdef inline int begin(Call call) except -1:  # no-cython-lint: inline here, if not for `nn`
    """The options and the first array choose the back end."""
    return begin_fully(call) if call.is_eventful or settings_alive else 0


cdef int begin_fully(Call call) except -1:
    cdef Settings settings = apply_settings(call) if settings_alive else None
    if call.operands[0].device != HOST:
        begin_on_stream(call)
    cdef bint offloads = (
        settings is not None and settings.offload is not None and call.device == HOST
    )
    if call.alpha_array != NULL:
        call.alpha.device = settle_factor(call, call.alpha_array, offloads)
    if call.beta_array != NULL:
        call.beta.device = settle_factor(call, call.beta_array, offloads)
    if offloads:
        call.backend, call.device = backend_on(settings.offload), settings.offload
        upload_factor(call, call.alpha_array, &call.alpha)
        upload_factor(call, call.beta_array, &call.beta)
    return 0


cdef int begin_on_stream(Call call) except -1:
    cdef const Operand *first = &call.operands[0]
    cdef int i
    call.backend, call.device = backend_of(first), first.device
    for i in range(1, count_operands(call)):
        call.backend = ordered_with(call.backend, first, &call.operands[i])
    if call.monitors and call.backend.is_capturing():
        raise ArgumentError(
            "a CUDA graph cannot be captured under a monitor, because it could outlive the "
            "monitor's flag; capture outside the block"
        )
    return 0


cdef inline object finish(Call call, const Operand *result):  # no-cython-lint: as for `begin`
    if call.is_eventful:
        run_epilogue(call)
    return None if result == NULL else <object>result.array


cdef int run_epilogue(Call call) except -1:
    cdef Operand *operand
    cdef int i, release = AT_ONCE
    for i in range(count_operands(call)):
        operand = &call.operands[i]
        if operand.marks.is_written and operand.count:
            if call.monitors and FLOATING >> operand.dtype & 1:
                scan_for_monitors(call, operand)
            write_back(call, operand)
        if operand.marks.is_output and not operand.marks.is_new:
            (<Library>operand.library).note_write(operand)
        release = max(release, operand.marks.release)
    call.backend.release()
    if release == AT_ONCE or call.backend.is_capturing():
        return 0
    if release == WAIT_UNTIL_DONE:
        return call.backend.synchronize()
    # Scratch is left out: it must be freed in the stream's order.
    owners = [each for each in call.kept if not isinstance(each, Scratch)]
    return call.backend.keep_alive(
        owners + [<object>call.operands[i].array for i in range(count_operands(call))]
    )


include "settings.pxi"
include "recordings.pxi"
include "entry.pxi"
include "admission.pxi"
include "mixing.pxi"
include "matrices.pxi"
include "batches.pxi"
include "flags.pxi"
include "scalars.pxi"
include "axes.pxi"
include "overlap.pxi"
include "staging.pxi"
include "submit.pxi"
include "halving.pxi"
include "converting.pxi"
include "large_factors.pxi"
include "families/maps.pxi"
include "families/reductions.pxi"
include "families/products.pxi"
include "families/updates.pxi"
include "families/systems.pxi"
include "families/rotations.pxi"
