"""Scalar arguments: numbers, and 0-d arrays of any library and numeric dtype."""

cimport numpy as cnp

from blasfacade._arrays.lookup cimport describe, dtype_name, library_of
from blasfacade._arrays.operand cimport HOST, shape_of
from blasfacade._backends.any_number cimport OTHER_DTYPE, read_number
from blasfacade._backends.cuda.backend cimport backend_on
from blasfacade._backends.records cimport COMPLEX64, COMPLEX128, host_scalar

import numbers

import numpy as np

from blasfacade._errors import ArgumentError, DTypeError, ShapeError

cnp.import_array()


cdef Scalar parse_number(str name, value) except *:
    cdef double complex number
    if isinstance(value, (float, cnp.floating, cnp.integer)) and type(value) is not np.timedelta64:
        return host_scalar(value)
    if isinstance(value, (complex, cnp.complexfloating)):
        number = complex(value)
        return Scalar(number.real, number.imag, NULL, False)
    if isinstance(value, (int, np.bool_, numbers.Real)) and type(value) is not np.timedelta64:
        try:
            return host_scalar(value)
        except OverflowError:
            raise ArgumentError(f"{name} is too large for a floating-point number") from None
    raise DTypeError(
        f"{name} is of type {type(value).__name__}, but a number or a 0-d array is needed"
    )


cdef Operand parse_scalar(str name, value, bint real, Scalar *scalar):
    """Fill in `scalar`. If the value is on a GPU, return its operand instead of reading it."""
    cdef Operand operand = None
    if isinstance(value, (float, int, complex, cnp.generic)) or library_of(value) is None:
        scalar[0] = parse_number(name, value)
    else:
        operand = describe(name, value)
        if operand.ndim:
            raise ShapeError(
                f"{name} has shape {shape_of(operand)}, but a number or a 0-d array is needed"
            )
        if isinstance(value, cnp.ndarray) and not cnp.PyArray_ISOBJECT(value):
            scalar[0] = parse_number(name, value[()])  # in any byte order and precision
        elif operand.dtype == OTHER_DTYPE:
            raise DTypeError(f"{name} is {dtype_name(operand)}, but a number is needed")
        elif operand.device == HOST:
            scalar[0] = read_number(number_of(operand))
        else:
            scalar[0] = Scalar(0, 0, operand.data, operand.dtype not in (COMPLEX64, COMPLEX128))
    if real and not scalar.real:
        kind = type(value).__name__ if operand is None else dtype_name(operand)
        raise DTypeError(f"{name} is {kind}, but a real number is needed")
    return None if scalar.device == NULL else operand


cdef int require_real(str name, value) except -1:
    cdef Scalar unused
    parse_scalar(name, value, True, &unused)
    return 0


cdef Scalar fetch_scalar(str name, value, bint real) except *:
    """The value on the host, waiting for its GPU if need be."""
    cdef Scalar scalar
    cdef char fetched[16]
    operand = parse_scalar(name, value, real, &scalar)
    if operand is None:
        return scalar
    gpu = backend_on(operand.device, operand.library.stream(operand.device))
    gpu.fetch(fetched, operand.data, operand.itemsize)
    operand.data = fetched
    return read_number(number_of(operand))
