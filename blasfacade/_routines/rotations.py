"""Making rotations. These take scalars, so their typed names set a precision, not check one."""

from __future__ import annotations

from typing import Any

from blasfacade._routines import blas
from blasfacade._types import Scalar


@blas("rotg")
def rotg(a: Scalar, b: Scalar) -> tuple[Any, Any, Any]:
    """Host numbers (c, s, r) such that `rot` with c and s takes (a, b) to (r, 0).

    They are complex if a or b is, but for c, and in single precision only if both a and b are.
    """


@blas("rotmg")
def rotmg(d1: Scalar, d2: Scalar, x1: Scalar, y1: Scalar) -> tuple[Any, Any, Any, Any]:
    """Host (d1, d2, x1, param) of the modified rotation that zeroes y1 under weights d1 and d2."""
