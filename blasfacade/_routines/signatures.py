"""What type checkers see where a declaration cannot say it.

A reduction's result depends on its keywords, and a typed name lacks its routine's `dtype=`.
"""

from __future__ import annotations

from typing import Protocol, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from blasfacade._types import (
    Array,
    DType,
    First,
    Integer,
    New,
    Output,
    Result,
    Scalar,
    Total,
    Trans,
)

Sum = TypeVar("Sum", bound=np.float32 | np.float64 | np.complex64 | np.complex128)
Single: TypeAlias = NDArray[np.float32 | np.complex64]
Double: TypeAlias = NDArray[np.float64 | np.complex128]

# fmt: off


class Dot(Protocol):
    """`dot`, `dotu` or `dotc`: the sum of x y, with x conjugated in `dotc`."""

    @overload
    def __call__(self, x: NDArray[Sum], y: Array) -> Sum: ...
    @overload
    def __call__(self, x: First[New], y: Array, *, out: Result | None = None, axis: Integer,
                 dtype: DType | None = None) -> Result: ...
    @overload
    def __call__(self, x: Array, y: Array, *, out: Total | None = None,
                 axis: Integer | None = None, dtype: DType | None = None) -> Total: ...


class TypedDot(Protocol):
    """`dot`, `dotu` or `dotc` for one dtype."""

    @overload
    def __call__(self, x: NDArray[Sum], y: Array) -> Sum: ...
    @overload
    def __call__(self, x: First[New], y: Array, *, out: Result | None = None,
                 axis: Integer) -> Result: ...
    @overload
    def __call__(self, x: Array, y: Array, *, out: Total | None = None,
                 axis: Integer | None = None) -> Total: ...


class Norm(Protocol):
    """`nrm2` or `asum`: the Euclidean norm of x, or the sum of |re| + |im|."""

    @overload
    def __call__(self, x: Double) -> np.float64: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, x: Single) -> np.float32: ...
    @overload
    def __call__(self, x: First[New], *, out: Result | None = None, axis: Integer,
                 dtype: DType | None = None) -> Result: ...
    @overload
    def __call__(self, x: Array, *, out: Total | None = None, axis: Integer | None = None,
                 dtype: DType | None = None) -> Total: ...


class TypedNorm(Protocol):
    """`nrm2` or `asum` for one dtype."""

    @overload
    def __call__(self, x: Double) -> np.float64: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, x: Single) -> np.float32: ...
    @overload
    def __call__(self, x: First[New], *, out: Result | None = None, axis: Integer) -> Result: ...
    @overload
    def __call__(self, x: Array, *, out: Total | None = None,
                 axis: Integer | None = None) -> Total: ...


class Search(Protocol):
    """`iamax` or `iamin`: the index, from 0, of the first largest or smallest |re| + |im|."""

    @overload
    def __call__(self, x: Array, *, out: None = None, axis: None = None,
                 dtype: DType | None = None) -> int: ...
    @overload
    def __call__(self, x: First[New], *, out: Result | None = None, axis: Integer | None = None,
                 dtype: DType | None = None) -> Result: ...


class TypedSearch(Protocol):
    """`iamax` for one dtype."""

    @overload
    def __call__(self, x: Array, *, out: None = None, axis: None = None) -> int: ...
    @overload
    def __call__(self, x: First[New], *, out: Result | None = None,
                 axis: Integer | None = None) -> Result: ...


class TypedAxpy(Protocol):
    """`axpy` for one dtype: y = alpha x + y."""

    def __call__(self, alpha: Scalar, x: Array, y: Output) -> Output: ...


class TypedCopy(Protocol):
    """`copy` for one dtype: y = x."""

    def __call__(self, x: Array, y: Output) -> Output: ...


class TypedGemv(Protocol):
    """`gemv` for one dtype: y = alpha op(A) x + beta y."""

    def __call__(self, a: First[New], x: Array, y: Result | None = None, alpha: Scalar = 1,
                 beta: Scalar = 0, *, trans: Trans = "N") -> Result: ...


class TypedGer(Protocol):
    """`ger`, `geru` or `gerc` for one dtype: A += alpha times the outer product of x and y."""

    def __call__(self, x: First[New], y: Array, a: Result | None = None,
                 alpha: Scalar = 1) -> Result: ...


class TypedGemm(Protocol):
    """`gemm` for one dtype: C = alpha op(A) op(B) + beta C."""

    def __call__(self, a: First[New], b: Array, c: Result | None = None, alpha: Scalar = 1,
                 beta: Scalar = 0, *, trans_a: Trans = "N", trans_b: Trans = "N") -> Result: ...
