"""Finds an array's library. The files included at the end hold one library each."""

cimport cython
from cpython.exc cimport PyErr_Clear
from cpython.object cimport PyTypeObject
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from blasfacade._jobs.records cimport BFLOAT16, DTYPES, OTHER_DTYPE, is_complex

import sys

import numpy as np

from blasfacade._backends import device_of_address
from blasfacade._backends.cuda.toolkit import load_cupy
from blasfacade._errors import (
    ArgumentError,
    BackendError,
    BlasError,
    DeviceError,
    DTypeError,
    ShapeError,
)

cnp.import_array()

cdef tuple DTYPE_NAMES = tuple([DTYPES[code].name.decode() for code in range(OTHER_DTYPE)])
cdef dict by_type = {}, by_class = {}, by_number = {}
cdef object latest_kind = None
cdef Library latest_library = None


cdef class Library:
    """What a call asks of an array's library."""

    cdef int check_mode(self) except -1:
        """Refuse to go on if the library is in a mode that would lose the call."""
        return 0

    cdef object describe(self, Operand *operand):
        """Fill in the memory of `operand.array`. Return anything that must outlive the call."""
        raise NotImplementedError

    cdef object empty(self, const Operand *like, int ndim, const Index *shape, int dtype,
                      bint fortran):
        """A new array on the device of `like`."""
        raise NotImplementedError

    cdef void *stream(self, int device) except? NULL:
        """The current stream on a GPU."""
        raise NotImplementedError

    cdef int note_write(self, const Operand *operand) except -1:
        return 0


cdef int dtype_code(str name) except -1:
    return DTYPE_NAMES.index(name) if name in DTYPE_NAMES else OTHER_DTYPE


cdef int code_of(cnp.dtype dtype) except -1:
    """NumPy takes microseconds to name one."""
    if dtype.type_num not in by_number:
        by_number[dtype.type_num] = dtype_code(dtype.name)
    return by_number[dtype.type_num]


cdef object numpy_dtype(int dtype):
    if dtype == BFLOAT16 and sys.modules.get("ml_dtypes") is None:
        raise DTypeError(
            "NumPy and CuPy have bfloat16 only once ml_dtypes is imported; import it, pass the "
            "output, or name another dtype with dtype="
        )
    return np.dtype(DTYPE_NAMES[dtype])


cdef str name_of(int dtype):
    return DTYPE_NAMES[dtype]


cdef str dtype_name(const Operand *operand):
    if operand.dtype != OTHER_DTYPE:
        return DTYPE_NAMES[operand.dtype]
    return str(getattr(<object>operand.array, "dtype", "an unknown dtype"))


cdef tuple as_tuple(const Index *values, int count):
    return tuple([values[i] for i in range(count)])


cdef int set_rank(Operand *operand, Py_ssize_t ndim) except -1:
    if ndim > MAX_AXES:
        raise ShapeError(
            f"{<object>operand.name} has {ndim} axes, but at most {MAX_AXES} are supported"
        )
    operand.ndim = ndim
    return 0


cdef bint comes_from(value, str module, str name) except -1:
    """A library that was never imported cannot have made it."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


cdef Library the(kind):
    """The one instance of a library's class."""
    return by_class.get(kind) or by_class.setdefault(kind, kind())


cdef Library library_of(value):
    """None for anything but an array that can be used."""
    global latest_kind, latest_library
    if type(value) is not latest_kind:
        latest_library = by_type.get(type(value)) or find_library(value)
        latest_kind = type(value)
    return latest_library


cdef int register_library(kind, Library library) except -1:
    by_type[kind] = library
    return 0


cdef Library find_library(value):
    if isinstance(value, np.generic) or comes_from(value, "numpy.ma", "MaskedArray"):
        return None
    if isinstance(value, np.ndarray):
        library = NUMPY
    elif comes_from(value, "cupy", "ndarray"):
        library = the(CuPyLibrary)
    elif comes_from(value, "torch", "Tensor"):
        library = the(TorchLibrary)
    elif comes_from(value, "jax.core", "Tracer"):
        return None
    elif hasattr(type(value), "__dlpack__") and hasattr(type(value), "__dlpack_device__"):
        library = the(DLPackLibrary)
    else:
        return None
    by_type[type(value)] = library
    return library


cdef object not_an_array(name, value):
    if comes_from(value, "numpy.ma", "MaskedArray"):
        return DTypeError(f"{name} is a masked array, whose mask BLAS would ignore; fill it first")
    if comes_from(value, "dask.array", "Array"):
        return DTypeError(f"{name} is a Dask array; use blasfacade.dask for those")
    if comes_from(value, "jax.core", "Tracer"):
        return DTypeError(
            f"{name} is a JAX tracer, which has no values yet; call outside jax.jit and JAX's "
            "other transformations, or through jax.pure_callback"
        )
    return DTypeError(
        f"{name} is of type {type(value).__name__}, "
        "but a NumPy, CuPy, PyTorch or DLPack array is needed"
    )


include "attributes.pxi"
include "numpy.pxi"
include "cupy.pxi"
include "dlpack.pxi"
include "torch.pxi"
