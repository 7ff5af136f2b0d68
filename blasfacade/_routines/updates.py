"""Level 2: updates of a matrix by rank 1 or 2."""

from __future__ import annotations

from typing import Any

from blasfacade._core.level2 import Level2
from blasfacade._core.routine import routine
from blasfacade._types import Array, Output, Scalar


@routine
def ger(x: Array, y: Array, a: Array | None = None, alpha: Scalar = 1) -> Any:
    """A += alpha x transpose(y), for real arrays."""
    call = Level2()
    column = call.vector("x", x)
    call.refuse_complex("gerc or geru")
    return call.outer(column, call.vector("y", y), a, alpha)


@routine
def geru(x: Array, y: Array, a: Array | None = None, alpha: Scalar = 1) -> Any:
    """A += alpha x transpose(y)."""
    call = Level2()
    return call.outer(call.vector("x", x), call.vector("y", y), a, alpha)


@routine
def gerc(x: Array, y: Array, a: Array | None = None, alpha: Scalar = 1) -> Any:
    """A += alpha x adjoint(y)."""
    call = Level2()
    return call.outer(call.vector("x", x), call.conjugate(call.vector("y", y)), a, alpha)


@routine
def syr(x: Array, a: Output, alpha: Scalar = 1, *, uplo: str) -> Output:
    """A += alpha x transpose(x), in one triangle of a, for real arrays."""
    call = Level2()
    vector = call.vector("x", x)
    call.refuse_complex("her")
    call.hermitian_update(vector, vector, call.dense_triangle(a, uplo), alpha)
    return a


@routine
def her(x: Array, a: Output, alpha: Scalar = 1, *, uplo: str) -> Output:
    """A += alpha x adjoint(x), in one triangle of a, with a real alpha."""
    call = Level2()
    vector = call.vector("x", x)
    call.hermitian_update(vector, vector, call.dense_triangle(a, uplo), alpha)
    return a


@routine
def syr2(x: Array, y: Array, a: Output, alpha: Scalar = 1, *, uplo: str) -> Output:
    """A += alpha (x transpose(y) + y transpose(x)), in one triangle of a, for real arrays."""
    call = Level2()
    first, second = call.vector("x", x), call.vector("y", y)
    call.refuse_complex("her2")
    call.hermitian_update(first, second, call.dense_triangle(a, uplo), alpha)
    return a


@routine
def her2(x: Array, y: Array, a: Output, alpha: Scalar = 1, *, uplo: str) -> Output:
    """A += alpha x adjoint(y) + conj(alpha) y adjoint(x), in one triangle of a."""
    call = Level2()
    first, second = call.vector("x", x), call.vector("y", y)
    call.hermitian_update(first, second, call.dense_triangle(a, uplo), alpha)
    return a


@routine
def spr(x: Array, ap: Output, alpha: Scalar = 1, *, uplo: str) -> Output:
    """A += alpha x transpose(x), in the packed triangle ap, for real arrays."""
    call = Level2()
    vector = call.vector("x", x)
    call.refuse_complex("hpr")
    call.hermitian_update(vector, vector, call.packed_triangle(ap, uplo), alpha)
    return ap


@routine
def hpr(x: Array, ap: Output, alpha: Scalar = 1, *, uplo: str) -> Output:
    """A += alpha x adjoint(x), in the packed triangle ap, with a real alpha."""
    call = Level2()
    vector = call.vector("x", x)
    call.hermitian_update(vector, vector, call.packed_triangle(ap, uplo), alpha)
    return ap


@routine
def spr2(x: Array, y: Array, ap: Output, alpha: Scalar = 1, *, uplo: str) -> Output:
    """A += alpha (x transpose(y) + y transpose(x)), in the packed triangle ap, for real arrays."""
    call = Level2()
    first, second = call.vector("x", x), call.vector("y", y)
    call.refuse_complex("hpr2")
    call.hermitian_update(first, second, call.packed_triangle(ap, uplo), alpha)
    return ap


@routine
def hpr2(x: Array, y: Array, ap: Output, alpha: Scalar = 1, *, uplo: str) -> Output:
    """A += alpha x adjoint(y) + conj(alpha) y adjoint(x), in the packed triangle ap."""
    call = Level2()
    first, second = call.vector("x", x), call.vector("y", y)
    call.hermitian_update(first, second, call.packed_triangle(ap, uplo), alpha)
    return ap
