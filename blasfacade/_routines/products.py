"""Level 2: products of a matrix and a vector, and triangular solves."""

from __future__ import annotations

from typing import Any

from blasfacade._core.level2 import Level2
from blasfacade._core.routine import routine
from blasfacade._types import Array, Output, Scalar


@routine
def gemv(
    a: Array,
    x: Array,
    y: Array | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    trans: str = "N",
) -> Any:
    """y = alpha op(A) x + beta y."""
    call = Level2()
    return call.product(call.transform(call.matrix("a", a), "trans", trans), x, y, alpha, beta)


@routine
def gemv_batched(
    a: Array,
    x: Array,
    y: Array | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    trans: str = "N",
) -> Any:
    """`gemv` over a leading batch axis. An input without that axis is shared."""
    call = Level2()
    matrices = call.transform(call.stack("a", a), "trans", trans)
    return call.batched_product(matrices, x, y, alpha, beta)


@routine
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
    call = Level2()
    band = call.transform(call.general_band(ab, kl, ku, m), "trans", trans)
    return call.product(band, x, y, alpha, beta)


@routine
def symv(
    a: Array, x: Array, y: Array | None = None, alpha: Scalar = 1, beta: Scalar = 0, *, uplo: str
) -> Any:
    """y = alpha A x + beta y, for a real symmetric A read from one triangle of a."""
    call = Level2()
    matrix = call.dense_triangle(a, uplo)
    call.refuse_complex("hemv")
    return call.product(matrix, x, y, alpha, beta)


@routine
def hemv(
    a: Array, x: Array, y: Array | None = None, alpha: Scalar = 1, beta: Scalar = 0, *, uplo: str
) -> Any:
    """y = alpha A x + beta y, for a Hermitian A read from one triangle of a."""
    call = Level2()
    return call.product(call.dense_triangle(a, uplo), x, y, alpha, beta)


@routine
def sbmv(
    ab: Array, x: Array, y: Array | None = None, alpha: Scalar = 1, beta: Scalar = 0, *, uplo: str
) -> Any:
    """y = alpha A x + beta y, for a real symmetric A read from the band ab of one triangle."""
    call = Level2()
    matrix = call.band_triangle(ab, uplo)
    call.refuse_complex("hbmv")
    return call.product(matrix, x, y, alpha, beta)


@routine
def hbmv(
    ab: Array, x: Array, y: Array | None = None, alpha: Scalar = 1, beta: Scalar = 0, *, uplo: str
) -> Any:
    """y = alpha A x + beta y, for a Hermitian A read from the band ab of one triangle."""
    call = Level2()
    return call.product(call.band_triangle(ab, uplo), x, y, alpha, beta)


@routine
def spmv(
    ap: Array, x: Array, y: Array | None = None, alpha: Scalar = 1, beta: Scalar = 0, *, uplo: str
) -> Any:
    """y = alpha A x + beta y, for a real symmetric A read from the packed triangle ap."""
    call = Level2()
    matrix = call.packed_triangle(ap, uplo)
    call.refuse_complex("hpmv")
    return call.product(matrix, x, y, alpha, beta)


@routine
def hpmv(
    ap: Array, x: Array, y: Array | None = None, alpha: Scalar = 1, beta: Scalar = 0, *, uplo: str
) -> Any:
    """y = alpha A x + beta y, for a Hermitian A read from the packed triangle ap."""
    call = Level2()
    return call.product(call.packed_triangle(ap, uplo), x, y, alpha, beta)


@routine
def trmv(a: Array, x: Output, *, uplo: str, trans: str = "N", diag: str = "N") -> Output:
    """x = op(A) x, for a triangular A read from one triangle of a."""
    call = Level2()
    call.in_place(call.triangular(call.dense_triangle(a, uplo), trans, diag), x, solve=False)
    return x


@routine
def trsv(a: Array, x: Output, *, uplo: str, trans: str = "N", diag: str = "N") -> Output:
    """x = inverse(op(A)) x, for a triangular A read from one triangle of a."""
    call = Level2()
    call.in_place(call.triangular(call.dense_triangle(a, uplo), trans, diag), x, solve=True)
    return x


@routine
def tbmv(ab: Array, x: Output, *, uplo: str, trans: str = "N", diag: str = "N") -> Output:
    """x = op(A) x, for a triangular A read from the band ab of one triangle."""
    call = Level2()
    call.in_place(call.triangular(call.band_triangle(ab, uplo), trans, diag), x, solve=False)
    return x


@routine
def tbsv(ab: Array, x: Output, *, uplo: str, trans: str = "N", diag: str = "N") -> Output:
    """x = inverse(op(A)) x, for a triangular A read from the band ab of one triangle."""
    call = Level2()
    call.in_place(call.triangular(call.band_triangle(ab, uplo), trans, diag), x, solve=True)
    return x


@routine
def tpmv(ap: Array, x: Output, *, uplo: str, trans: str = "N", diag: str = "N") -> Output:
    """x = op(A) x, for a triangular A read from the packed triangle ap."""
    call = Level2()
    call.in_place(call.triangular(call.packed_triangle(ap, uplo), trans, diag), x, solve=False)
    return x


@routine
def tpsv(ap: Array, x: Output, *, uplo: str, trans: str = "N", diag: str = "N") -> Output:
    """x = inverse(op(A)) x, for a triangular A read from the packed triangle ap."""
    call = Level2()
    call.in_place(call.triangular(call.packed_triangle(ap, uplo), trans, diag), x, solve=True)
    return x
