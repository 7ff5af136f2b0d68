"""Setting up plane rotations, on the host, with the conventions of reference BLAS.

They are computed in double precision. Single-precision results are rounded once, at the end.
"""

from libc.math cimport copysign, fabs, fmax, hypot, isfinite

from blasfacade._arrays.numpy_arrays cimport numpy_scalar
from blasfacade._backends.records cimport COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, Scalar
from blasfacade._backends.vendor cimport HostScalar, store
from blasfacade._core.scalars cimport fetch_scalar
from blasfacade._core.settings cimport current_settings
from blasfacade._core.watch cimport Monitor

import numpy as np

# The weights of a modified rotation are kept within a factor of GAMMA squared of 1.
cdef double GAMMA = 4096


cdef bint is_single(value) except -1:
    if type(value) is float:
        return False
    dtype = getattr(value, "dtype", "")
    return str(getattr(dtype, "name", dtype)).endswith(("float32", "complex64"))


cdef Scalar read(str name, value, bint real, bint single) except *:
    cdef Scalar scalar = fetch_scalar(name, value, real)
    if single:
        scalar.re, scalar.im = <float>scalar.re, <float>scalar.im
    return scalar


cdef object number(double re, double im, int dtype):
    cdef HostScalar slot
    cdef Scalar scalar = Scalar(re, im, NULL, False)
    return numpy_scalar(store(&slot, &scalar, dtype), dtype)


cdef tuple monitored(tuple results):
    for watch in current_settings().monitors:
        (<Monitor>watch).raised |= not np.isfinite(np.hstack(results)).all()
    return results


cdef inline double largest_part(Scalar z) noexcept:
    return fmax(fabs(z.re), fabs(z.im))


cdef Scalar direction(Scalar z) noexcept:
    """z / |z|, or 1 for zero."""
    if z.re == 0 == z.im:
        return Scalar(1, 0, NULL, False)
    cdef double scale = largest_part(z), re = z.re / scale, im = z.im / scale
    return Scalar(re / hypot(re, im), im / hypot(re, im), NULL, False)


def givens(a, b, str prefix):
    """(c, s, r). A typed name's `prefix` fixes the dtype; with "", the arguments do."""
    cdef bint single = prefix in ("s", "c") if prefix else is_single(a) and is_single(b)
    cdef bint real = prefix in ("s", "d")
    cdef Scalar f = read("a", a, real, single), g = read("b", b, real, single)
    cdef int part = FLOAT32 if single else FLOAT64, dtype = part
    if prefix in ("c", "z") or not (f.real and g.real):
        dtype = COMPLEX64 if single else COMPLEX128
    if g.re == 0 == g.im:
        return monitored((number(1, 0, part), number(0, 0, dtype), number(f.re, f.im, dtype)))

    # r has the direction of a, or for real numbers the sign of the larger.
    cdef Scalar unit = direction(f)
    cdef double scale = fmax(largest_part(f), largest_part(g))
    cdef double size = hypot(f.re / scale, f.im / scale), re = g.re / scale, im = -g.im / scale
    cdef double length = hypot(size, hypot(re, im))
    if dtype == part:
        unit.re = copysign(1, f.re if fabs(f.re) > fabs(g.re) else g.re)
        size = f.re / scale * unit.re
    return monitored((
        number(size / length + 0.0, 0, part),
        number(
            (unit.re * re - unit.im * im) / length, (unit.re * im + unit.im * re) / length, dtype
        ),
        number(unit.re * length * scale, unit.im * length * scale, dtype),
    ))


cdef double rebalance(double *weight) noexcept:
    """Bring a weight into range, and return the factor for its row of the rotation."""
    cdef double factor = 1
    while weight[0] != 0 and fabs(weight[0]) <= 1 / (GAMMA * GAMMA):
        weight[0], factor = weight[0] * GAMMA * GAMMA, factor / GAMMA
    while isfinite(weight[0]) and fabs(weight[0]) >= GAMMA * GAMMA:
        weight[0], factor = weight[0] / GAMMA / GAMMA, factor * GAMMA
    return factor


def modified_givens(d1, d2, x1, y1, str prefix):
    """(d1, d2, x1, param), with zeros in `param` for the entries that its flag implies."""
    cdef bint single = prefix == "s" if prefix else all(map(is_single, (d1, d2, x1, y1)))
    cdef double p = read("d1", d1, True, single).re, q = read("d2", d2, True, single).re
    cdef double x = read("x1", x1, True, single).re, y = read("y1", y1, True, single).re
    cdef double h11 = 1, h21 = -1, h12 = 1, h22 = 1, growth = 0, top, bottom
    cdef int flag = -1
    if p >= 0 and q * y == 0:
        flag, growth = -2, 1
    elif not p < 0 and fabs(p * x * x) > fabs(q * y * y):
        flag, h21, h12 = 0, -y / x, q * y / (p * x)
        growth = 1 - h12 * h21
    elif not (p < 0 or q * y * y < 0):
        flag, h11, h22 = 1, p * x / (q * y), x / y
        growth = 1 + h11 * h22
        p, q, x = q, p, y

    if growth <= 0:  # no real rotation exists
        p = q = x = 0
        param = [-1, 0, 0, 0, 0]
    elif flag == -2:
        param = [-2, 0, 0, 0, 0]
    else:
        p, q = p / growth, q / growth
        top, bottom = rebalance(&p), rebalance(&q)
        x *= growth * top
        if top != 1 or bottom != 1:
            param = [-1, h11 * top, h21 * bottom, h12 * top, h22 * bottom]
        else:
            param = [1, h11, 0, 0, h22] if flag else [0, 0, h21, h12, 0]
    dtype = FLOAT32 if single else FLOAT64
    return monitored((
        number(p, 0, dtype),
        number(q, 0, dtype),
        number(x, 0, dtype),
        np.array(param, np.float32 if single else np.float64),
    ))
