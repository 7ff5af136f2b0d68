"""Level 1. Arrays have any rank and one shape, and are paired by index whatever their layouts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from blasfacade._routines import blas
from blasfacade._types import Array, DType, Output, Scalar


@blas("scal", halves=True)
def scal(alpha: Scalar, x: Output) -> Output:
    """x = alpha x. It always multiplies, so a zero alpha turns NaN and infinity into NaN."""


@blas("axpy", halves=True)
def axpy(alpha: Scalar, x: Array, y: Output, *, dtype: DType | None = None) -> Output:
    """y = alpha x + y."""


@blas("axpy", rank=2, halves=True)
def axpby(
    alpha: Scalar, x: Array, beta: Scalar, y: Output, *, dtype: DType | None = None
) -> Output:
    """y = alpha x + beta y."""


@blas("copy", halves=True)
def copy(x: Array, y: Output, *, dtype: DType | None = None) -> Output:
    """y = x."""


@blas("swap", halves=True)
def swap(x: Array, y: Array) -> None:
    """Exchange the elements of x and y."""


@blas("rot")
def rot(x: Array, y: Array, c: Scalar, s: Scalar) -> None:
    """x, y = c x + s y, c y - conj(s) x, with a real c."""


@blas("rotm", for_complex="rot")
def rotm(x: Array, y: Array, param: Array | Sequence[Scalar]) -> None:
    """Apply the modified rotation `param`, as `rotmg` makes it, to real x and y."""


@blas("dot", for_complex="dotc or dotu", halves=True)
def dot(
    x: Array,
    y: Array,
    *,
    out: Array | None = None,
    axis: int | None = None,
    dtype: DType | None = None,
) -> Any:
    """The sum of x y, for real arrays."""


@blas("dot", halves=True)
def dotu(
    x: Array,
    y: Array,
    *,
    out: Array | None = None,
    axis: int | None = None,
    dtype: DType | None = None,
) -> Any:
    """The sum of x y."""


@blas("dot", conjugate=True, halves=True)
def dotc(
    x: Array,
    y: Array,
    *,
    out: Array | None = None,
    axis: int | None = None,
    dtype: DType | None = None,
) -> Any:
    """The sum of conj(x) y."""


@blas("dot", op="dsdot", dtype="float32")
def dsdot(x: Array, y: Array, *, out: Array | None = None) -> Any:
    """The sum of x y for float32 arrays, computed and returned in float64."""


@blas("dot", op="sdsdot", dtype="float32")
def sdsdot(sb: Scalar, x: Array, y: Array, *, out: Array | None = None) -> Any:
    """sb plus the sum of x y for float32 arrays, computed in float64 and rounded to float32."""


@blas("norm", op="nrm2", halves=True)
def nrm2(
    x: Array, *, out: Array | None = None, axis: int | None = None, dtype: DType | None = None
) -> Any:
    """The Euclidean norm of x, with no needless overflow or underflow."""


@blas("norm", op="asum", halves=True)
def asum(
    x: Array, *, out: Array | None = None, axis: int | None = None, dtype: DType | None = None
) -> Any:
    """The sum of |re| + |im| over x."""


@blas("search", op="iamax", halves=True)
def iamax(
    x: Array, *, out: Array | None = None, axis: int | None = None, dtype: DType | None = None
) -> Any:
    """The index, from 0, of a vector's first NaN, else of its first largest |re| + |im|."""


@blas("search", op="iamin", halves=True)
def iamin(
    x: Array, *, out: Array | None = None, axis: int | None = None, dtype: DType | None = None
) -> Any:
    """The index, from 0, of a vector's first NaN, else of its first smallest |re| + |im|."""
