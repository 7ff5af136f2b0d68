"""Small systems, above all in batches. A bad matrix raises nothing, and affects no other."""

from __future__ import annotations

from typing import Any

from blasfacade._routines import blas
from blasfacade._types import Array, Output


@blas("solve")
def solve(a: Array, b: Output, *, info: Array | None = None) -> Output:
    """B = inverse(A) B, with partial pivoting. For a singular A, B is NaN and `info` is not 0."""


@blas("getrf")
def getrf(a: Array, pivots: Array | None = None, *, info: Array | None = None) -> Any:
    """The LU factors of A, in place, as `scipy.linalg.lu_factor`. Returns the int32 pivots."""


@blas("getrs")
def getrs(a: Array, pivots: Array, b: Output, *, trans: str = "N") -> Output:
    """B = inverse(op(A)) B, from the factors and pivots of `getrf`."""


@blas("potrf")
def potrf(a: Output, *, uplo: str, info: Array | None = None) -> Output:
    """The Cholesky factor of A, in one triangle. If A is not positive definite, that is NaN."""


@blas("potrs")
def potrs(a: Array, b: Output, *, uplo: str) -> Output:
    """B = inverse(A) B, from the factor of `potrf`."""
