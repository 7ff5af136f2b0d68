"""Level 3, and the extensions that take two matrices or scale one."""

from __future__ import annotations

from typing import Any

from blasfacade._routines import blas
from blasfacade._types import Array, DType, Output, Scalar


@blas("gemm", halves=True)
def gemm(
    a: Array,
    b: Array,
    c: Array | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    trans_a: str = "N",
    trans_b: str = "N",
    dtype: DType | None = None,
) -> Any:
    """C = alpha op(A) op(B) + beta C."""


@blas("gemm", batched=True, halves=True)
def gemm_batched(
    a: Array,
    b: Array,
    c: Array | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    trans_a: str = "N",
    trans_b: str = "N",
    dtype: DType | None = None,
) -> Any:
    """`gemm` over a leading batch axis. An input without that axis is shared."""


@blas("gemmtr")
def gemmtr(
    a: Array,
    b: Array,
    c: Array | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    uplo: str,
    trans_a: str = "N",
    trans_b: str = "N",
) -> Any:
    """One triangle of a square C = alpha op(A) op(B) + beta C."""


@blas("sided_product", structure="symmetric")
def symm(
    a: Array,
    b: Array,
    c: Array | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    uplo: str,
    side: str = "L",
) -> Any:
    """C = alpha A B + beta C, or alpha B A + beta C, for a symmetric A read from one triangle."""


@blas("sided_product", structure="hermitian")
def hemm(
    a: Array,
    b: Array,
    c: Array | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    uplo: str,
    side: str = "L",
) -> Any:
    """C = alpha A B + beta C, or alpha B A + beta C, for a Hermitian A read from one triangle."""


@blas("matrix_update", structure="symmetric")
def syrk(
    a: Array,
    c: Array | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    uplo: str,
    trans: str = "N",
) -> Any:
    """One triangle of C = alpha op(A) transpose(op(A)) + beta C."""


@blas("matrix_update", structure="hermitian")
def herk(
    a: Array,
    c: Array | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    uplo: str,
    trans: str = "N",
) -> Any:
    """One triangle of C = alpha op(A) adjoint(op(A)) + beta C, with real alpha and beta."""


@blas("matrix_update", structure="symmetric", rank=2)
def syr2k(
    a: Array,
    b: Array,
    c: Array | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    uplo: str,
    trans: str = "N",
) -> Any:
    """One triangle of C = P + transpose(P) + beta C, where P = alpha op(A) transpose(op(B))."""


@blas("matrix_update", structure="hermitian", rank=2)
def her2k(
    a: Array,
    b: Array,
    c: Array | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    uplo: str,
    trans: str = "N",
) -> Any:
    """One triangle of C = P + adjoint(P) + beta C: P = alpha op(A) adjoint(op(B)), beta is real."""


@blas("sided_product", structure="triangular")
def trmm(
    a: Array,
    b: Output,
    alpha: Scalar = 1,
    *,
    uplo: str,
    side: str = "L",
    trans: str = "N",
    diag: str = "N",
) -> Output:
    """B = alpha op(A) B, or alpha B op(A), for a triangular A."""


@blas("sided_product", structure="triangular", solve=True)
def trsm(
    a: Array,
    b: Output,
    alpha: Scalar = 1,
    *,
    uplo: str,
    side: str = "L",
    trans: str = "N",
    diag: str = "N",
) -> Output:
    """B = alpha inverse(op(A)) B, or alpha B inverse(op(A)), for a triangular A."""


@blas("geam")
def geam(
    a: Array,
    b: Array,
    c: Array | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 1,
    *,
    trans_a: str = "N",
    trans_b: str = "N",
) -> Any:
    """C = alpha op(A) + beta op(B). Neither C nor a term with a zero factor is read."""


@blas("dgmm")
def dgmm(a: Array, x: Array, c: Array | None = None, *, side: str = "L") -> Any:
    """C = diag(x) A, or A diag(x)."""
