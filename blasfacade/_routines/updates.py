"""Level 2: updates of a matrix by rank 1 or 2."""

from __future__ import annotations

from typing import Any

from blasfacade._routines import blas
from blasfacade._types import Array, DType, Output, Scalar


@blas("outer", for_complex="gerc or geru", halves=True)
def ger(
    x: Array, y: Array, a: Array | None = None, alpha: Scalar = 1, *, dtype: DType | None = None
) -> Any:
    """A += alpha x transpose(y), for real arrays."""


@blas("outer", halves=True)
def geru(
    x: Array, y: Array, a: Array | None = None, alpha: Scalar = 1, *, dtype: DType | None = None
) -> Any:
    """A += alpha x transpose(y)."""


@blas("outer", conjugate=True, halves=True)
def gerc(
    x: Array, y: Array, a: Array | None = None, alpha: Scalar = 1, *, dtype: DType | None = None
) -> Any:
    """A += alpha x adjoint(y)."""


@blas("vector_update", structure="hermitian", for_complex="her")
def syr(x: Array, a: Output, alpha: Scalar = 1, *, uplo: str) -> Output:
    """A += alpha x transpose(x), in one triangle of a, for real arrays."""


@blas("vector_update", structure="hermitian")
def her(x: Array, a: Output, alpha: Scalar = 1, *, uplo: str) -> Output:
    """A += alpha x adjoint(x), in one triangle of a, with a real alpha."""


@blas("vector_update", structure="hermitian", rank=2, for_complex="her2")
def syr2(x: Array, y: Array, a: Output, alpha: Scalar = 1, *, uplo: str) -> Output:
    """A += alpha (x transpose(y) + y transpose(x)), in one triangle of a, for real arrays."""


@blas("vector_update", structure="hermitian", rank=2)
def her2(x: Array, y: Array, a: Output, alpha: Scalar = 1, *, uplo: str) -> Output:
    """A += alpha x adjoint(y) + conj(alpha) y adjoint(x), in one triangle of a."""


@blas("vector_update", storage="packed", structure="hermitian", for_complex="hpr")
def spr(x: Array, ap: Output, alpha: Scalar = 1, *, uplo: str) -> Output:
    """A += alpha x transpose(x), in the packed triangle ap, for real arrays."""


@blas("vector_update", storage="packed", structure="hermitian")
def hpr(x: Array, ap: Output, alpha: Scalar = 1, *, uplo: str) -> Output:
    """A += alpha x adjoint(x), in the packed triangle ap, with a real alpha."""


@blas("vector_update", storage="packed", structure="hermitian", rank=2, for_complex="hpr2")
def spr2(x: Array, y: Array, ap: Output, alpha: Scalar = 1, *, uplo: str) -> Output:
    """A += alpha (x transpose(y) + y transpose(x)), in the packed triangle ap, for real arrays."""


@blas("vector_update", storage="packed", structure="hermitian", rank=2)
def hpr2(x: Array, y: Array, ap: Output, alpha: Scalar = 1, *, uplo: str) -> Output:
    """A += alpha x adjoint(y) + conj(alpha) y adjoint(x), in the packed triangle ap."""
