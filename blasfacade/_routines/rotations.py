"""Making rotations. These take scalars, so their typed names set a precision, not check one."""

from __future__ import annotations

from typing import Any

from blasfacade._core.rotations import givens, modified_givens
from blasfacade._core.routine import routine
from blasfacade._types import Scalar


@routine
def rotg(a: Scalar, b: Scalar) -> tuple[Any, Any, Any]:
    """Host numbers (c, s, r) such that `rot` with c and s takes (a, b) to (r, 0).

    They are complex if a or b is, but for c, and in single precision only if both a and b are.
    """
    return givens(a, b, "")


@routine
def srotg(a: Scalar, b: Scalar) -> tuple[Any, Any, Any]:
    """`rotg` in float32."""
    return givens(a, b, "s")


@routine
def drotg(a: Scalar, b: Scalar) -> tuple[Any, Any, Any]:
    """`rotg` in float64."""
    return givens(a, b, "d")


@routine
def crotg(a: Scalar, b: Scalar) -> tuple[Any, Any, Any]:
    """`rotg` in complex64."""
    return givens(a, b, "c")


@routine
def zrotg(a: Scalar, b: Scalar) -> tuple[Any, Any, Any]:
    """`rotg` in complex128."""
    return givens(a, b, "z")


@routine
def rotmg(d1: Scalar, d2: Scalar, x1: Scalar, y1: Scalar) -> tuple[Any, Any, Any, Any]:
    """Host (d1, d2, x1, param) of the modified rotation that zeroes y1 under weights d1 and d2."""
    return modified_givens(d1, d2, x1, y1, "")


@routine
def srotmg(d1: Scalar, d2: Scalar, x1: Scalar, y1: Scalar) -> tuple[Any, Any, Any, Any]:
    """`rotmg` in float32."""
    return modified_givens(d1, d2, x1, y1, "s")


@routine
def drotmg(d1: Scalar, d2: Scalar, x1: Scalar, y1: Scalar) -> tuple[Any, Any, Any, Any]:
    """`rotmg` in float64."""
    return modified_givens(d1, d2, x1, y1, "d")
