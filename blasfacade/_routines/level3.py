"""Level 3, and the extensions that take two matrices or scale one."""

from __future__ import annotations

from typing import Any

from blasfacade._core.elementwise import Elementwise
from blasfacade._core.level3 import Level3
from blasfacade._core.routine import routine
from blasfacade._types import Array, Output, Scalar


@routine
def gemm(
    a: Array,
    b: Array,
    c: Array | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    trans_a: str = "N",
    trans_b: str = "N",
) -> Any:
    """C = alpha op(A) op(B) + beta C."""
    call = Level3()
    left = call.transform(call.matrix("a", a), "trans_a", trans_a)
    right = call.transform(call.matrix("b", b), "trans_b", trans_b)
    return call.product(left, right, c, alpha, beta)


@routine
def gemm_batched(
    a: Array,
    b: Array,
    c: Array | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    trans_a: str = "N",
    trans_b: str = "N",
) -> Any:
    """`gemm` over a leading batch axis. An input without that axis is shared."""
    call = Level3()
    left = call.transform(call.stack("a", a), "trans_a", trans_a)
    right = call.transform(call.stack("b", b), "trans_b", trans_b)
    return call.batched_product(left, right, c, alpha, beta)


@routine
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
    call = Level3()
    matrix = call.dense_triangle(a, uplo)
    return call.symmetric_product(matrix, b, c, alpha, beta, side, hermitian=False)


@routine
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
    call = Level3()
    matrix = call.dense_triangle(a, uplo)
    return call.symmetric_product(matrix, b, c, alpha, beta, side, hermitian=True)


@routine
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
    call = Level3()
    factor = call.matrix("a", a)
    return call.rank_update(factor, factor, c, alpha, beta, uplo, trans, hermitian=False)


@routine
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
    call = Level3()
    factor = call.matrix("a", a)
    return call.rank_update(factor, factor, c, alpha, beta, uplo, trans, hermitian=True)


@routine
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
    call = Level3()
    first, second = call.matrix("a", a), call.matrix("b", b)
    return call.rank_update(first, second, c, alpha, beta, uplo, trans, hermitian=False)


@routine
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
    call = Level3()
    first, second = call.matrix("a", a), call.matrix("b", b)
    return call.rank_update(first, second, c, alpha, beta, uplo, trans, hermitian=True)


@routine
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
    call = Level3()
    matrix = call.triangular(call.dense_triangle(a, uplo), trans, diag)
    call.in_place(matrix, b, alpha, side, solve=False)
    return b


@routine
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
    call = Level3()
    matrix = call.triangular(call.dense_triangle(a, uplo), trans, diag)
    call.in_place(matrix, b, alpha, side, solve=True)
    return b


@routine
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
    call = Elementwise()
    left = call.transform(call.matrix("a", a), "trans_a", trans_a)
    right = call.transform(call.matrix("b", b), "trans_b", trans_b)
    return call.combine_matrices(left, right, c, alpha, beta)


@routine
def dgmm(a: Array, x: Array, c: Array | None = None, *, side: str = "L") -> Any:
    """C = diag(x) A, or A diag(x)."""
    call = Elementwise()
    return call.scale_lines(call.matrix("a", a), call.vector("x", x), c, side)
