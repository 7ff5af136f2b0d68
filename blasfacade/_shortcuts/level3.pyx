"""The shortcut for `gemm`. In the rest of level 3, BLAS's own set-up outweighs a `Call`."""

cimport numpy as cnp
from cpython.object cimport PyObject

from blasfacade._backends cimport vendor
from blasfacade._backends.cpu.backend cimport CPU
from blasfacade._backends.records cimport Index, View, transposed
from blasfacade._backends.vendor cimport BlasCall, blas_factor, first_form, forms_of
from blasfacade._core.jobs cimport is_in_range, matrix_reach, product_reach
from blasfacade._shortcuts.plain cimport (
    Plain,
    apply_trans,
    are_apart,
    read,
    read_factor,
    read_number,
)

cnp.import_array()


cdef inline bint multiply(BlasCall *call, View a, View b, View c) except -1:
    cdef Index reach = max(matrix_reach(a), matrix_reach(b), matrix_reach(c), product_reach(c))
    if a.rows != c.rows or a.cols != b.rows or b.cols != c.cols:
        return False
    if not (forms_of(a) and forms_of(b) and is_in_range(CPU, reach, call.dtype)):
        return False
    call.trans, call.trans_b = first_form(forms_of(a)), first_form(forms_of(b))
    call.a, call.b = blas_factor(call, a, call.trans, 0), blas_factor(call, b, call.trans_b, 0)
    call.m, call.n, call.k, call.c = c.rows, c.cols, a.cols, vendor.blas_matrix(call, c, 0)
    CPU.call(call)
    return True


cdef object gemm(int _variant, int dtype, PyObject **arguments, bint _vendor_only):
    cdef Plain a, b, c
    cdef BlasCall call
    cdef bint done
    if not read(arguments[0], 2, &dtype, &a, False):
        return NotImplemented
    vendor.start(&call, vendor.BLAS_GEMM, dtype)
    if not (
        read(arguments[1], 2, &dtype, &b, False)
        and read(arguments[2], 2, &dtype, &c, True)
        and are_apart(&a, &c)
        and are_apart(&b, &c)
        and read_factor(arguments[3], dtype, &call.alpha)
        and read_number(arguments[4], dtype, &call.beta)
        and apply_trans(arguments[5], dtype, &a.view)
        and apply_trans(arguments[6], dtype, &b.view)
    ):
        return NotImplemented
    if vendor.by_columns(c.view):
        done = multiply(&call, a.view, b.view, c.view)
    else:
        done = multiply(&call, transposed(b.view), transposed(a.view), transposed(c.view))
    return <object>arguments[2] if done else NotImplemented


BODIES = {"gemm": (<size_t>gemm, 0)}
