"""The compiled side of `jit`: the recorder, the planning of a tape, and each later call."""

cimport cython
cimport numpy as cnp
from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.object cimport PyObject
from libc.stdlib cimport qsort
from libc.string cimport memset

from blasfacade._arrays.libraries cimport *
from blasfacade._backends.backend cimport *
from blasfacade._call.call cimport (
    backend_of,
    backend_on,
    overlap,
    overlaps_itself,
    recordings_alive,
    settings_alive,
)
from blasfacade._jit.tape cimport *
from blasfacade._jobs.records cimport *

import bisect
import collections
import functools
import sys
import types

import numpy as np

from blasfacade._call.call import RECORDING, SETTINGS
from blasfacade._errors import ArgumentError, DeviceError, ShapeError


cdef enum:
    MAX_RECORDS = 32  # of a function
    ARENA_ALIGNMENT = 64  # a CPU's cache line

cnp.import_array()

include "recorder.pxi"
include "arena.pxi"
include "fusion.pxi"
include "arguments.pxi"


@cython.final
cdef class Record:
    """What one recording left: all that a call with such arguments needs."""

    cdef Tape tape
    cdef bytes constants, prologue, residues
    cdef Index arena_bytes, last_used
    cdef list made, written, callbacks
    cdef object result
    cdef str uncapturable

    def __init__(self, Recorder recorder, made, written, callbacks, result, uncapturable):
        """`made` says of each array that a call makes: its buffer, the argument whose library it
        has, its shape, its dtype, and whether it is in Fortran order."""
        self.made = [
            (like, np.array(shape, np.int64).tobytes(), *rest) for _, like, shape, *rest in made
        ]
        self.written, self.callbacks, self.result = written, callbacks, result
        self.uncapturable, self.residues = uncapturable, recorder.residues
        self.arena_bytes = place_buffers(recorder, [each[0] for each in made])
        self.tape = make_tape(recorder)
        self.tape.buffers = FIRST_ARRAY + len(recorder.residues) + len(made)
        self.constants, self.prologue = bytes(recorder.constants), b"".join(recorder.prologue)

    cdef object run(self, Arguments given):
        cdef Backend backend = given.find_backend()
        cdef Scratch arena
        cdef Index i, at = 0
        if self.uncapturable is not None and backend.is_capturing():
            raise ArgumentError(
                f"jit: a function with {self.uncapturable} cannot be captured in a CUDA graph; "
                "call it outside the capture"
            )
        table = PyBytes_FromStringAndSize(NULL, self.tape.buffers * sizeof(Index))
        cdef Index *shifts = <Index *>PyBytes_AS_STRING(table)
        shifts[<int>NO_BUFFER] = shifts[<int>ARENA] = 0
        shifts[<int>CONSTANTS] = <Index>PyBytes_AS_STRING(self.constants) - origin_of(CONSTANTS)
        numbers = self.compute_numbers(given.floats, shifts)
        for i in range(given.count):
            shifts[FIRST_ARRAY + i] = (
                <Index>given.operands[i].data - origin_of(FIRST_ARRAY + i) - self.residues[i]
            )
        for recipe in self.made:
            i = FIRST_ARRAY + len(given.arrays)
            shifts[i] = <Index>given.add_new_array(recipe) - origin_of(i)
        if self.arena_bytes:
            arena = backend.scratch(self.arena_bytes + ARENA_ALIGNMENT)
            i = <Index>arena.data
            shifts[<int>ARENA] = i + (-i & ARENA_ALIGNMENT - 1) - origin_of(ARENA)
        for i in self.written:
            (<Library>given.operands[i].library).note_write(&given.operands[i])

        cdef const Step *step
        while True:
            at = backend.replay(self.tape, at, shifts)
            given.hand_back(backend)
            step = <const Step *>(PyBytes_AS_STRING(self.tape.steps) + at)
            if step.kind == STOP:
                return None if self.result is None else self.result(given.arrays, numbers)
            self.callbacks[step.control.number](given.arrays, numbers)
            at += step.size
            backend = given.find_backend()

    cdef bytes compute_numbers(self, list floats, Index *shifts):
        """The float arguments, and the values that follow from those alone."""
        numbers = PyBytes_FromStringAndSize(NULL, self.tape.number_bytes)
        cdef char *data = PyBytes_AS_STRING(numbers)
        cdef const char *steps = self.prologue
        cdef const Step *step = <const Step *>steps
        cdef Scalar scalar = host_scalar(0)
        cdef Job job
        memset(data, 0, self.tape.number_bytes)
        shifts[<int>NUMBERS] = <Index>data - origin_of(NUMBERS)
        for number in floats:
            if read_common_number(<PyObject *>number, &scalar):
                store_scalar(<StoredScalar *>data, &scalar, FLOAT_TYPES[type(number)])
            else:
                (<unsigned short *>data)[0] = number.view(np.uint16)
            data += SLOT_BYTES
        while <const char *>step < steps + len(self.prologue):
            load_job(&job, step, shifts)
            evaluate(&job.formula)
            step = step_after(step)
        return numbers


cdef Index calls_made = 0


@cython.final
cdef class Compiled:
    """A function with its records. `make_record` is given the function and its `Arguments`."""

    cdef object function, make_record
    cdef dict records
    cdef dict __dict__
    cdef object __weakref__

    def __init__(self, function, make_record):
        self.function, self.make_record, self.records = function, make_record, {}
        functools.update_wrapper(self, function, updated=())

    def __call__(self, /, *values, **keywords):
        global calls_made
        if recordings_alive and current_recording() is not None:
            return self.function(*values, **keywords)
        cdef Arguments given = read_arguments(values, keywords)
        key = given.make_key()
        cdef Record record = self.records.get(key)
        if record is None:
            record = self.make_record(self.function, values, keywords, given)
            if len(self.records) >= MAX_RECORDS:
                self.records.pop(min(list(self.records.items()), key=last_use)[0], None)
            self.records[key] = record
        record.last_used = calls_made = calls_made + 1
        return record.run(given)

    def __get__(self, instance, owner):
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self):
        name = getattr(self, "__qualname__", "")
        found = sys.modules.get(self.__module__)
        for part in name.split("."):
            found = getattr(found, part, None)
        return name if found is self else (Compiled, (self.function, self.make_record))

    def __repr__(self):
        return f"<jit of {self.function!r}>"


def last_use(item):
    return (<Record>item[1]).last_used


cpdef object current_recording():
    """None outside one, and in a context that has outlived it."""
    recording = RECORDING.get()
    return recording if recording is not None and recording.is_open else None
