"""Level 2: products of a matrix and a vector, and triangular solves."""

from __future__ import annotations

from typing import Any

from blasfacade._routines import blas
from blasfacade._types import Array, DType, Output, Scalar


@blas("vector_product", halves=True)
def gemv(
    a: Array,
    x: Array,
    y: Array | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    trans: str = "N",
    dtype: DType | None = None,
) -> Any:
    """y = alpha op(A) x + beta y."""


@blas("vector_product", batched=True, halves=True)
def gemv_batched(
    a: Array,
    x: Array,
    y: Array | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    trans: str = "N",
    dtype: DType | None = None,
) -> Any:
    """`gemv` over a leading batch axis. An input without that axis is shared."""


@blas("vector_product", storage="band")
def gbmv(
    ab: Array,
    x: Array,
    y: Array | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    kl: int,
    ku: int,
    m: int | None = None,
    trans: str = "N",
) -> Any:
    """`gemv` for an m x n band matrix, with ab[ku + i - j, j] == A[i, j]. m defaults to n."""


@blas("vector_product", structure="hermitian", for_complex="hemv")
def symv(
    a: Array, x: Array, y: Array | None = None, alpha: Scalar = 1, beta: Scalar = 0, *, uplo: str
) -> Any:
    """y = alpha A x + beta y, for a real symmetric A read from one triangle of a."""


@blas("vector_product", structure="hermitian")
def hemv(
    a: Array, x: Array, y: Array | None = None, alpha: Scalar = 1, beta: Scalar = 0, *, uplo: str
) -> Any:
    """y = alpha A x + beta y, for a Hermitian A read from one triangle of a."""


@blas("vector_product", storage="band", structure="hermitian", for_complex="hbmv")
def sbmv(
    ab: Array, x: Array, y: Array | None = None, alpha: Scalar = 1, beta: Scalar = 0, *, uplo: str
) -> Any:
    """y = alpha A x + beta y, for a real symmetric A read from the band ab of one triangle."""


@blas("vector_product", storage="band", structure="hermitian")
def hbmv(
    ab: Array, x: Array, y: Array | None = None, alpha: Scalar = 1, beta: Scalar = 0, *, uplo: str
) -> Any:
    """y = alpha A x + beta y, for a Hermitian A read from the band ab of one triangle."""


@blas("vector_product", storage="packed", structure="hermitian", for_complex="hpmv")
def spmv(
    ap: Array, x: Array, y: Array | None = None, alpha: Scalar = 1, beta: Scalar = 0, *, uplo: str
) -> Any:
    """y = alpha A x + beta y, for a real symmetric A read from the packed triangle ap."""


@blas("vector_product", storage="packed", structure="hermitian")
def hpmv(
    ap: Array, x: Array, y: Array | None = None, alpha: Scalar = 1, beta: Scalar = 0, *, uplo: str
) -> Any:
    """y = alpha A x + beta y, for a Hermitian A read from the packed triangle ap."""


@blas("vector_in_place", structure="triangular")
def trmv(a: Array, x: Output, *, uplo: str, trans: str = "N", diag: str = "N") -> Output:
    """x = op(A) x, for a triangular A read from one triangle of a."""


@blas("vector_in_place", structure="triangular", solve=True)
def trsv(a: Array, x: Output, *, uplo: str, trans: str = "N", diag: str = "N") -> Output:
    """x = inverse(op(A)) x, for a triangular A read from one triangle of a."""


@blas("vector_in_place", storage="band", structure="triangular")
def tbmv(ab: Array, x: Output, *, uplo: str, trans: str = "N", diag: str = "N") -> Output:
    """x = op(A) x, for a triangular A read from the band ab of one triangle."""


@blas("vector_in_place", storage="band", structure="triangular", solve=True)
def tbsv(ab: Array, x: Output, *, uplo: str, trans: str = "N", diag: str = "N") -> Output:
    """x = inverse(op(A)) x, for a triangular A read from the band ab of one triangle."""


@blas("vector_in_place", storage="packed", structure="triangular")
def tpmv(ap: Array, x: Output, *, uplo: str, trans: str = "N", diag: str = "N") -> Output:
    """x = op(A) x, for a triangular A read from the packed triangle ap."""


@blas("vector_in_place", storage="packed", structure="triangular", solve=True)
def tpsv(ap: Array, x: Output, *, uplo: str, trans: str = "N", diag: str = "N") -> Output:
    """x = inverse(op(A)) x, for a triangular A read from the packed triangle ap."""
