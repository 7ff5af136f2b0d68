"""A quick way in for the commonest calls, whose arithmetic can cost less than a `Call` does.

It takes plain NumPy arrays that lie apart, and Python numbers. For anything else, errors included,
it does nothing and answers NotImplemented, and the routine itself runs.
"""

cimport cython
cimport numpy as cnp
from cpython.complex cimport PyComplex_Check, PyComplex_ImagAsDouble, PyComplex_RealAsDouble
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_Check
from cpython.long cimport PyLong_AsLongAndOverflow, PyLong_CheckExact
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE

from blasfacade._arrays.numpy_arrays cimport blas_dtype, numpy_scalar
from blasfacade._arrays.operand cimport HOST
from blasfacade._backends.backend cimport VENDOR_READY
from blasfacade._backends.cpu.backend cimport CPU
from blasfacade._backends.records cimport (
    ASUM,
    AXPY,
    COPY,
    DENSE,
    DOT,
    FULL,
    GENERAL,
    IAMAX,
    IAMIN,
    NRM2,
    ROTATE,
    SCALE,
    SWAP,
    Index,
    Map,
    Matrix,
    Product,
    Reduction,
    Scalar,
    Update,
    View,
    host_scalar,
    is_complex,
    is_host,
    real_dtype,
    size_shift,
    transposed,
)
from blasfacade._backends.vendor cimport by_columns
from blasfacade._core.jobs cimport start_map, submit_map, submit_reduction
from blasfacade._core.settings cimport current_settings

import inspect
import sys

cnp.import_array()

cdef enum:
    REAL_ONLY, UNCONJUGATED, CONJUGATED

cdef struct Plain:
    View view
    char *start
    char *end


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


cdef inline Matrix general(View cells) noexcept:
    return Matrix(cells, cells.rows, cells.cols, 0, 0, DENSE, GENERAL, FULL, False, False)


cdef object scal(int op, int dtype, PyObject **arguments, bint vendor_only):
    cdef Plain x
    cdef Map job
    if not (
        read(arguments[1], 1, &dtype, &x, True) and read_number(arguments[0], dtype, &job.alpha)
    ):
        return NotImplemented
    start_map(&job, op, dtype, &x.view)
    job.beta = host_scalar(0)
    submit_map(CPU, vendor_only, &job)
    return <object>arguments[1]


cdef object map_pair(int op, int dtype, PyObject **arguments, bint vendor_only):
    """axpy(alpha, x, y), copy(x, y), swap(x, y) and rot(x, y, c, s)."""
    cdef PyObject **arrays = arguments + (op == AXPY)
    cdef bint writes_x = op == SWAP or op == ROTATE
    cdef Plain x, y
    cdef Map job
    job.alpha, job.beta = host_scalar(1), host_scalar(0)
    if not (
        read(arrays[0], 1, &dtype, &x, writes_x)
        and read(arrays[1], 1, &dtype, &y, True)
        and x.view.rows == y.view.rows
        and are_apart(&x, &y)
    ):
        return NotImplemented
    if op == AXPY and (not read_number(arguments[0], dtype, &job.alpha) or is_host(&job.alpha, 0)):
        return NotImplemented
    if op == ROTATE and not (
        read_number(arguments[2], real_dtype(dtype), &job.alpha)
        and read_number(arguments[3], dtype, &job.beta)
    ):
        return NotImplemented
    start_map(&job, op, dtype, &y.view)
    job.x = x.view
    submit_map(CPU, vendor_only, &job)
    return None if writes_x else <object>arrays[1]


cdef inline object reduce(int op, int dtype, const View *x, const View *y, bint vendor_only):
    cdef double result[2]
    cdef Index index
    cdef Reduction job
    job.op, job.dtype, job.x, job.y, job.triangle = op, dtype, x[0], y[0], FULL
    job.result = <void *>&index if op == IAMAX or op == IAMIN else <void *>&result[0]
    submit_reduction(CPU, vendor_only, &job)
    if op == IAMAX or op == IAMIN:
        return index
    return numpy_scalar(result, dtype if op == DOT else real_dtype(dtype))


cdef object dot(int kind, int dtype, PyObject **arguments, bint vendor_only):
    cdef Plain x, y
    if not (
        <object>arguments[2] is None
        and read(arguments[0], 1, &dtype, &x, False)
        and read(arguments[1], 1, &dtype, &y, False)
        and x.view.rows == y.view.rows
        and not (kind == REAL_ONLY and is_complex(dtype))
    ):
        return NotImplemented
    x.view.conj = kind == CONJUGATED and is_complex(dtype)
    return reduce(DOT, dtype, &x.view, &y.view, vendor_only)


cdef object reduce_one(int op, int dtype, PyObject **arguments, bint vendor_only):
    cdef Plain x
    if not (<object>arguments[1] is None and read(arguments[0], 1, &dtype, &x, False)):
        return NotImplemented
    return reduce(op, dtype, &x.view, &x.view, vendor_only)


cdef object gemv(int _variant, int dtype, PyObject **arguments, bint vendor_only):
    cdef Plain a, x, y
    cdef Product job
    trans = <object>arguments[5]
    if vendor_only or not (
        read(arguments[0], 2, &dtype, &a, False)
        and read(arguments[1], 1, &dtype, &x, False)
        and read(arguments[2], 1, &dtype, &y, True)
        and are_apart(&a, &y)
        and are_apart(&x, &y)
        and read_number(arguments[3], dtype, &job.alpha)
        and read_number(arguments[4], dtype, &job.beta)
        and not is_host(&job.alpha, 0)
        and type(trans) is str
        and <str>trans in ("N", "T", "C")
    ):
        return NotImplemented
    if <str>trans != "N":
        a.view = transposed(a.view)
        a.view.conj = <str>trans == "C" and is_complex(dtype)
    job.dtype, job.a, job.x, job.y = dtype, general(a.view), x.view, y.view
    if job.a.cols == job.x.rows and job.a.rows == job.y.rows and CPU.product(&job, VENDOR_READY):
        return <object>arguments[2]
    return NotImplemented


cdef object ger(int kind, int dtype, PyObject **arguments, bint vendor_only):
    cdef Plain a, x, y
    cdef Update job
    if vendor_only or not (
        read(arguments[0], 1, &dtype, &x, False)
        and read(arguments[1], 1, &dtype, &y, False)
        and read(arguments[2], 2, &dtype, &a, True)
        and are_apart(&x, &a)
        and are_apart(&y, &a)
        and read_number(arguments[3], dtype, &job.alpha)
        and not is_host(&job.alpha, 0)
        and not (kind == REAL_ONLY and is_complex(dtype))
    ):
        return NotImplemented
    y.view.conj = kind == CONJUGATED and is_complex(dtype)
    job.dtype, job.rank, job.a, job.x, job.y = dtype, 1, general(a.view), x.view, y.view
    if job.a.rows == job.x.rows and job.a.cols == job.y.rows and CPU.update(&job, VENDOR_READY):
        return <object>arguments[2]
    return NotImplemented


@cython.final
cdef class Shortcut:
    cdef object attempt(self, int dtype, PyObject **values, Py_ssize_t given, PyObject *keywords):
        """Arguments come as in a vectorcall. A missing one reaches the body as `inspect`'s mark."""
        cdef PyObject *arguments[MAX_PARAMETERS]
        cdef Py_ssize_t i, place
        if given > self.positional:
            return NotImplemented
        for i in range(self.count):
            arguments[i] = values[i] if i < given else PyTuple_GET_ITEM(self.defaults, i)
        for i in range(0 if keywords == NULL else PyTuple_GET_SIZE(<object>keywords)):
            for place in range(given, self.count):
                if PyTuple_GET_ITEM(self.names, place) == PyTuple_GET_ITEM(<object>keywords, i):
                    arguments[place] = values[given + i]
                    break
            else:
                return NotImplemented
        settings = current_settings()
        if settings.offload != HOST or PyTuple_GET_SIZE(settings.monitors):
            return NotImplemented
        return self.body(self.variant, dtype, arguments, settings.vendor_only)


cdef dict BODIES = {
    "scal": (<size_t>scal, SCALE),
    "axpy": (<size_t>map_pair, AXPY),
    "copy": (<size_t>map_pair, COPY),
    "swap": (<size_t>map_pair, SWAP),
    "rot": (<size_t>map_pair, ROTATE),
    "dot": (<size_t>dot, REAL_ONLY),
    "dotu": (<size_t>dot, UNCONJUGATED),
    "dotc": (<size_t>dot, CONJUGATED),
    "nrm2": (<size_t>reduce_one, NRM2),
    "asum": (<size_t>reduce_one, ASUM),
    "iamax": (<size_t>reduce_one, IAMAX),
    "iamin": (<size_t>reduce_one, IAMIN),
    "gemv": (<size_t>gemv, 0),
    "ger": (<size_t>ger, REAL_ONLY),
    "geru": (<size_t>ger, UNCONJUGATED),
    "gerc": (<size_t>ger, CONJUGATED),
}


cdef Shortcut shortcut_of(function):
    """None if the routine has none."""
    if function.__qualname__ not in BODIES:
        return None
    cdef Shortcut shortcut = Shortcut()
    address, shortcut.variant = BODIES[function.__qualname__]
    parameters = inspect.signature(function).parameters.values()
    shortcut.body, shortcut.count = <Body><size_t>address, len(parameters)
    shortcut.names = tuple([sys.intern(each.name) for each in parameters])
    shortcut.defaults = tuple([each.default for each in parameters])
    shortcut.positional = sum([each.kind != each.KEYWORD_ONLY for each in parameters])
    return shortcut
