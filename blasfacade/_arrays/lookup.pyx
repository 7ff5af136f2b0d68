"""Finds an array's library. One that was never imported cannot have made it."""

cimport numpy as cnp

from blasfacade._arrays.cupy_arrays cimport cupy_library
from blasfacade._arrays.numpy_arrays cimport NUMPY, describe_ndarray
from blasfacade._arrays.operand cimport DTYPE_NAMES, new_operand
from blasfacade._backends.any_number cimport OTHER_DTYPE

import sys

import numpy as np

from blasfacade._arrays.dlpack_arrays import DLPackLibrary
from blasfacade._arrays.torch_arrays import TorchLibrary
from blasfacade._errors import DTypeError

cnp.import_array()

cdef dict libraries = {}


cdef bint comes_from(value, str module, str name) except -1:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


cdef Library library_of(value):
    """None for anything but an array that can be used."""
    library = libraries.get(type(value))
    if library is not None:
        return <Library>library
    if isinstance(value, np.generic) or comes_from(value, "numpy.ma", "MaskedArray"):
        return None
    if isinstance(value, np.ndarray):
        library = NUMPY
    elif comes_from(value, "cupy", "ndarray"):
        library = cupy_library()
    elif comes_from(value, "torch", "Tensor"):
        library = TorchLibrary(sys.modules["torch"])
    elif hasattr(type(value), "__dlpack__") and hasattr(type(value), "__dlpack_device__"):
        library = DLPackLibrary()
    else:
        return None
    libraries[type(value)] = library
    return library


cdef object not_an_array(str name, value):
    if comes_from(value, "numpy.ma", "MaskedArray"):
        return DTypeError(f"{name} is a masked array, whose mask BLAS would ignore; fill it first")
    if comes_from(value, "dask.array", "Array"):
        return DTypeError(f"{name} is a Dask array; use blasfacade.dask for those")
    return DTypeError(
        f"{name} is of type {type(value).__name__}, "
        "but a NumPy, CuPy, PyTorch or DLPack array is needed"
    )


cdef Operand describe(str name, array):
    cdef Operand operand = new_operand(name, array)
    if cnp.PyArray_CheckExact(array):
        operand.library = NUMPY
        describe_ndarray(operand)
        return operand
    operand.library = library_of(array)
    if operand.library is None:
        raise not_an_array(name, array)
    operand.library.describe(operand)
    return operand


cdef str dtype_name(Operand operand):
    if operand.dtype != OTHER_DTYPE:
        return DTYPE_NAMES[operand.dtype]
    return str(getattr(operand.array, "dtype", "an unknown dtype"))
