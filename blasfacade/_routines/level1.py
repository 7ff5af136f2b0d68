"""Level 1. Arrays have any rank and one shape, and are paired by index whatever their layouts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from blasfacade._core.elementwise import Elementwise
from blasfacade._core.reducing import Reducing
from blasfacade._core.routine import routine
from blasfacade._types import Array, Output, Scalar


@routine
def scal(alpha: Scalar, x: Output) -> Output:
    """x = alpha x. It always multiplies, so a zero alpha turns NaN and infinity into NaN."""
    Elementwise().scale(alpha, x)
    return x


@routine
def axpy(alpha: Scalar, x: Array, y: Output) -> Output:
    """y = alpha x + y."""
    Elementwise().add(alpha, x, y)
    return y


@routine
def axpby(alpha: Scalar, x: Array, beta: Scalar, y: Output) -> Output:
    """y = alpha x + beta y."""
    Elementwise().combine(alpha, x, beta, y)
    return y


@routine
def copy(x: Array, y: Output) -> Output:
    """y = x."""
    Elementwise().copy(x, y)
    return y


@routine
def swap(x: Array, y: Array) -> None:
    """Exchange the elements of x and y."""
    Elementwise().swap(x, y)


@routine
def rot(x: Array, y: Array, c: Scalar, s: Scalar) -> None:
    """x, y = c x + s y, c y - conj(s) x, with a real c."""
    Elementwise().rotate(x, y, c, s)


@routine
def rotm(x: Array, y: Array, param: Array | Sequence[Scalar]) -> None:
    """Apply the modified rotation `param`, as `rotmg` makes it, to real x and y."""
    Elementwise().rotate_modified(x, y, param)


@routine
def dot(x: Array, y: Array, *, out: Array | None = None) -> Any:
    """The sum of x y, for real arrays."""
    call = Reducing()
    first = call.input("x", x)
    call.refuse_complex("dotc or dotu")
    return call.dot(first, y, out)


@routine
def dotu(x: Array, y: Array, *, out: Array | None = None) -> Any:
    """The sum of x y."""
    call = Reducing()
    return call.dot(call.input("x", x), y, out)


@routine
def dotc(x: Array, y: Array, *, out: Array | None = None) -> Any:
    """The sum of conj(x) y."""
    call = Reducing()
    return call.dot(call.conjugate(call.input("x", x)), y, out)


@routine
def dsdot(x: Array, y: Array, *, out: Array | None = None) -> Any:
    """The sum of x y for float32 arrays, computed and returned in float64."""
    return Reducing().wide_dot(x, y, out)


@routine
def sdsdot(sb: Scalar, x: Array, y: Array, *, out: Array | None = None) -> Any:
    """sb plus the sum of x y for float32 arrays, computed in float64 and rounded to float32."""
    return Reducing().shifted_wide_dot(sb, x, y, out)


@routine
def nrm2(x: Array, *, out: Array | None = None) -> Any:
    """The Euclidean norm of x, with no needless overflow or underflow."""
    return Reducing().norm(x, out)


@routine
def asum(x: Array, *, out: Array | None = None) -> Any:
    """The sum of |re| + |im| over x."""
    return Reducing().absolute_sum(x, out)


@routine
def iamax(x: Array, *, out: Array | None = None) -> Any:
    """The index, from 0, of a vector's first NaN, else of its first largest |re| + |im|."""
    return Reducing().search(x, out, True)


@routine
def iamin(x: Array, *, out: Array | None = None) -> Any:
    """The index, from 0, of a vector's first NaN, else of its first smallest |re| + |im|."""
    return Reducing().search(x, out, False)
