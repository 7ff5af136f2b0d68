"""Making rotations. These take scalars, so their typed names set a precision, not check one."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from blasfacade._routines import blas
from blasfacade._types import Scalar


@blas("rotg")
def rotg(a: Scalar, b: Scalar) -> tuple[Any, Any, Any]:
    """The rotation that takes (a, b) to (r, 0): c a + s b = r, and c b - conj(s) a = 0.

    Args:
        a: a number or a 0-d array, on any device.
        b: the same.

    Returns:
        NumPy scalars (c, s, r), of which c is real. `rot` takes c and s. Nothing is written.

    Dtypes:
        s and r are complex if a or b is. The precision is single only if that of both is.

    Example:
        >>> c, s, r = bf.rotg(3, 4)
        >>> np.allclose([c, s, r], [0.6, 0.8, 5])
        True
    """


@blas("rotmg")
def rotmg(d1: Scalar, d2: Scalar, x1: Scalar, y1: Scalar) -> tuple[Any, Any, Any, NDArray[Any]]:
    """The modified rotation H that takes (x1, y1) to (x1', 0), and keeps d1 x1^2 + d2 y1^2.

    Args:
        d1: the weight of x1: a real number or a 0-d array, on any device.
        d2: the weight of y1, likewise.
        x1: the element that stays, likewise.
        y1: the element to make zero, likewise.

    Returns:
        The new (d1, d2, x1) as NumPy scalars, and then `param`, a NumPy array that holds H for
        `rotm`, with 0 for the entries that its flag implies. Nothing is written.

    Dtypes:
        The precision is single only if that of all four arguments is.

    Example:
        >>> d1, d2, x1, param = bf.rotmg(1, 1, 2, 1)
        >>> print(d1, d2, x1, param.tolist())
        0.8 0.8 2.5 [0.0, 0.0, -0.5, 0.5, 0.0]
    """
