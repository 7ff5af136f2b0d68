"""Shortcuts for vectors."""

cimport numpy as cnp
from cpython.object cimport PyObject

from blasfacade._arrays.numpy_arrays cimport numpy_scalar
from blasfacade._backends.cpu.backend cimport CPU
from blasfacade._backends.records cimport (
    ASUM,
    AXPY,
    COPY,
    DOT,
    FULL,
    IAMAX,
    IAMIN,
    NRM2,
    ROTATE,
    SCALE,
    SWAP,
    Index,
    Map,
    Reduction,
    View,
    host_scalar,
    is_complex,
    real_dtype,
)
from blasfacade._core.jobs cimport blank_map, submit_map, submit_reduction
from blasfacade._shortcuts.plain cimport Plain, are_apart, read, read_factor, read_number

cnp.import_array()

cdef enum:
    REAL_ONLY, UNCONJUGATED, CONJUGATED


cdef object scal(int op, int dtype, PyObject **arguments, bint vendor_only):
    cdef Plain x
    cdef Map job
    if not (
        read(arguments[1], 1, &dtype, &x, True) and read_number(arguments[0], dtype, &job.alpha)
    ):
        return NotImplemented
    blank_map(&job, op, dtype, &x.view)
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
    if op == AXPY and not read_factor(arguments[0], dtype, &job.alpha):
        return NotImplemented
    if op == ROTATE and not (
        read_number(arguments[2], real_dtype(dtype), &job.alpha)
        and read_number(arguments[3], dtype, &job.beta)
    ):
        return NotImplemented
    blank_map(&job, op, dtype, &y.view)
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


BODIES = {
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
}
