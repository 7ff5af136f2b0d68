# Reading plain arguments. Each function answers False for any other.

cimport numpy as cnp
from cpython.complex cimport PyComplex_Check, PyComplex_ImagAsDouble, PyComplex_RealAsDouble
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_Check
from cpython.long cimport PyLong_AsLongAndOverflow, PyLong_CheckExact
from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_CheckExact, PyUnicode_GET_LENGTH, PyUnicode_READ_CHAR

from blasfacade._arrays.numpy_arrays cimport blas_dtype
from blasfacade._backends.records cimport (
    Index,
    Scalar,
    View,
    is_complex,
    is_host,
    real_dtype,
    size_shift,
    transposed,
)
from blasfacade._backends.vendor cimport ADJOINT, PLAIN, by_columns

cdef enum:
    ANY_DTYPE = -1

cdef struct Plain:
    View view
    char *start
    char *end

# `variant` tells apart the routines that share a body, and `dtype` is that of a typed name.
ctypedef object (*Body)(int variant, int dtype, PyObject **arguments, bint vendor_only)


cdef inline bint read(PyObject *value, int ndim, int *dtype, Plain *plain, bint writes) noexcept:
    """Describe a non-empty array of this rank and dtype. The first one may fix the dtype."""
    if not cnp.PyArray_CheckExact(<object>value):
        return False
    cdef int found = blas_dtype(cnp.PyArray_TYPE(<cnp.ndarray>value))
    if dtype[0] == ANY_DTYPE:
        dtype[0] = found
    if (
        found < 0
        or found != dtype[0]
        or cnp.PyArray_NDIM(<cnp.ndarray>value) != ndim
        or not cnp.PyArray_ISBEHAVED_RO(<cnp.ndarray>value)
        or writes and not cnp.PyArray_ISWRITEABLE(<cnp.ndarray>value)
    ):
        return False
    cdef cnp.npy_intp *shape = cnp.PyArray_DIMS(<cnp.ndarray>value)
    cdef cnp.npy_intp *strides = cnp.PyArray_STRIDES(<cnp.ndarray>value)
    cdef int shift = size_shift(found)
    cdef View *v = &plain.view
    v.data, v.conj = <char *>cnp.PyArray_DATA(<cnp.ndarray>value), False
    v.rows, v.row_step, v.cols, v.col_step = shape[0], strides[0] >> shift, 1, 1
    cdef Index reach = (shape[0] - 1) * strides[0]
    if ndim == 2:
        v.cols, v.col_step = shape[1], strides[1] >> shift
        reach += (shape[1] - 1) * strides[1]
        if v.cols == 0 or not (by_columns(v[0]) or by_columns(transposed(v[0]))):
            return False
    plain.start, plain.end = v.data + min(reach, 0), v.data + max(reach, 0) + (1 << shift)
    return v.rows and v.row_step and not (strides[0] | strides[ndim - 1]) & ((1 << shift) - 1)


cdef inline bint are_apart(const Plain *first, const Plain *second) noexcept:
    return first.end <= second.start or second.end <= first.start


cdef inline bint read_number(PyObject *value, int dtype, Scalar *scalar) noexcept:
    cdef int overflow = 0
    scalar.im, scalar.device, scalar.real = 0, NULL, True
    if PyFloat_Check(<object>value):
        scalar.re = PyFloat_AS_DOUBLE(<object>value)
    elif PyLong_CheckExact(<object>value):
        scalar.re = PyLong_AsLongAndOverflow(<object>value, &overflow)
    elif is_complex(dtype) and PyComplex_Check(<object>value):
        scalar.re, scalar.real = PyComplex_RealAsDouble(<object>value), False
        scalar.im = PyComplex_ImagAsDouble(<object>value)
    else:
        return False
    if not real_dtype(dtype):
        scalar.re, scalar.im = <float>scalar.re, <float>scalar.im
    return not overflow


cdef inline bint read_factor(PyObject *value, int dtype, Scalar *scalar) noexcept:
    """An alpha that is not zero, so that the inputs are read."""
    return read_number(value, dtype, scalar) and not is_host(scalar, 0)


cdef inline bint read_size(PyObject *value, Index *size) noexcept:
    cdef int overflow = 0
    if not PyLong_CheckExact(<object>value):
        return False
    size[0] = PyLong_AsLongAndOverflow(<object>value, &overflow)
    return 0 <= size[0] < 1 << 30


cdef inline bint read_flag(PyObject *value, const char *letters, int *place) noexcept:
    if not PyUnicode_CheckExact(<object>value) or PyUnicode_GET_LENGTH(<object>value) != 1:
        return False
    place[0] = 0
    while letters[place[0]]:
        if PyUnicode_READ_CHAR(<object>value, 0) == <Py_UCS4>letters[place[0]]:
            return True
        place[0] += 1
    return False


cdef inline bint apply_trans(PyObject *value, int dtype, View *v) noexcept:
    cdef int trans = PLAIN
    if not read_flag(value, b"NTC", &trans):
        return False
    if trans != PLAIN:
        v[0] = transposed(v[0])
        v.conj = trans == ADJOINT and is_complex(dtype)
    return True
