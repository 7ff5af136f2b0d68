"""What the calls of this subpackage share. The CPU's loops are linked into this module."""

cimport cython
cimport numpy as cnp
from libc.limits cimport INT_MAX
from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from blasfacade._arrays.libraries cimport *
from blasfacade._backends.backend cimport Backend, Scratch
from blasfacade._backends.cpu.backend cimport this_cpu
from blasfacade._backends.cuda.backend cimport Kernel, Queue
from blasfacade._call.call cimport *
from blasfacade._jobs.records cimport *
from blasfacade.nn._jobs cimport *

import operator
from pathlib import Path

import numpy as np

from blasfacade._errors import ArgumentError, DeviceError, DTypeError, ShapeError
from blasfacade.nn._host_activations import ON_ELEMENTS, ON_FRAMES

cnp.import_array()
use_cpu(this_cpu())

ctypedef int (*OnCpu)(void *record) except -1
ctypedef int (*OnGpu)(void *record, void *queue) except -1


@cython.no_gc
cdef class RealCall:
    """A call on real arrays. It is itself the record of its custom jobs."""

    cdef Call call

    def __cinit__(self):
        self.call = Call()
        self.call.dtypes = 1 << FLOAT32 | 1 << FLOAT64

    cdef Operand *input(self, str name, array) except NULL:
        keep(self.call, (name, array))
        return admit(self.call, name, <Argument>array)

    cdef Operand *new(self, str name, tuple shape, bint fortran=False) except NULL:
        cdef Index sizes[MAX_AXES]
        cdef Py_ssize_t axis
        for axis in range(len(shape)):
            sizes[axis] = shape[axis]
        return allocate(self.call, name, len(shape), sizes, self.call.dtype, fortran)

    cdef int submit_custom(self, OnCpu on_cpu, OnGpu on_gpu) except -1:
        cdef Job job
        start_job(&job, CUSTOM)
        job.custom = Custom(<void *>self, on_cpu, on_gpu)
        return submit(self.call, &job)

    cdef const NnLoops *loops(self) noexcept:
        return &nn_float32 if self.call.dtype == FLOAT32 else &nn_float64

    cdef int launch(self, void *queue, Kernel kernel, int variant, Index threads,
                    const void *task) except -1:
        """On at least so many threads, in blocks of THREADS."""
        if threads == 0:
            return 0
        blocks = ceil_div(threads, THREADS)
        return (<Queue>queue).launch(kernel, self.call.dtype, variant, blocks, 1, THREADS, task)


cdef Kernel real_kernel(str file, str name, tuple variants=("",)):
    return Kernel(Path(__file__).parent / "native" / file, name, variants, (FLOAT32, FLOAT64))


cdef tuple shape_of(const Operand *operand):
    return as_tuple(operand.shape, operand.ndim)


cdef object as_numpy(const Operand *operand, char *data):
    """A view of host memory with the operand's layout. It does not keep the memory alive."""
    dtype = np.dtype(name_of(operand.dtype))
    return ndarray_over(operand, data, dtype.newbyteorder() if operand.marks.swapped else dtype)


def integer(str name, value):
    try:
        return operator.index(value)
    except TypeError:
        raise DTypeError(f"{name} is {value!r}, but an integer is needed") from None


def number(str name, value):
    cdef double found = fetch_scalar(Call(), name, <Argument>value, True).re
    if found != found:
        raise ArgumentError(f"{name} is NaN, but a number is needed")
    return found


def choice(str name, value, tuple choices):
    """The place of a word among its choices."""
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ArgumentError(f"{name} is {value!r}, but one of {listed} is needed")
    return choices.index(value)


include "_walk_call.pxi"
include "_ctc_call.pxi"
include "_lstm_call.pxi"
