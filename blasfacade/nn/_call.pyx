"""What the calls of this subpackage share. The CPU's loops are linked into this module."""

cimport cython
cimport numpy as cnp

from blasfacade._arrays.lookup cimport describe, dtype_name
from blasfacade._arrays.operand cimport DTYPE_NAMES
from blasfacade._backends.cpu.backend cimport this_cpu
from blasfacade._backends.records cimport FLOAT32, FLOAT64, ceil_div
from blasfacade._core.scalars cimport fetch_scalar
from blasfacade.nn._jobs cimport THREADS, nn_float32, nn_float64, use_cpu

import operator
from pathlib import Path

import numpy as np

from blasfacade._errors import ArgumentError, DTypeError

cnp.import_array()
use_cpu(this_cpu())


@cython.no_gc
cdef class RealCall(MatrixCall):
    cpdef Operand input(self, str name, array):
        operand = describe(name, array)
        if operand.dtype > FLOAT64:
            raise DTypeError(f"{name} is {dtype_name(operand)}, but float32 or float64 is needed")
        if self.first is not None and operand.dtype == self.dtype:
            return self.join(operand)
        return MatrixCall.input(self, name, array)

    cdef const NnLoops *loops(self) noexcept:
        return &nn_float32 if self.dtype == FLOAT32 else &nn_float64

    cdef int launch(self, Kernel kernel, int variant, Index threads, const void *job) except -1:
        """On at least so many threads, in blocks of THREADS."""
        if threads == 0:
            return 0
        blocks = ceil_div(threads, THREADS)
        return self.gpu.queue.launch(kernel, self.dtype, variant, blocks, 1, THREADS, job)


cdef Kernel real_kernel(str file, str name, tuple variants=("",)):
    return Kernel(Path(__file__).parent / "native" / file, name, variants, (FLOAT32, FLOAT64))


cdef object as_numpy(Operand operand, char *data):
    """A view of host memory with the operand's layout. It does not keep the memory alive."""
    cdef cnp.dtype dtype = np.dtype(DTYPE_NAMES[operand.dtype])
    view = cnp.PyArray_New(
        np.ndarray, operand.ndim, <cnp.npy_intp *>operand.shape, dtype.type_num,
        <cnp.npy_intp *>operand.strides, data, 0, cnp.NPY_ARRAY_WRITEABLE, None,
    )
    return view.view(dtype.newbyteorder()) if operand.swapped else view


def integer(str name, value):
    try:
        return operator.index(value)
    except TypeError:
        raise DTypeError(f"{name} is {value!r}, but an integer is needed") from None


def number(str name, value):
    cdef double found = fetch_scalar(name, value, True).re
    if found != found:
        raise ArgumentError(f"{name} is NaN, but a number is needed")
    return found


def choice(str name, value, tuple choices):
    """The place of a word among its choices."""
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ArgumentError(f"{name} is {value!r}, but one of {listed} is needed")
    return choices.index(value)
