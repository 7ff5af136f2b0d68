"""Level 1: routines that write vectors, which are paired by index whatever their layouts.

Args:
    x: an array of any shape.
    y: an array of the shape of x.
    alpha: a number, or an array that broadcasts to the shape of x.

Returns:
    None. Both `x` and `y` are updated in place, so they must not overlap.
"""

from __future__ import annotations

from collections.abc import Sequence

from blasfacade._routines import blas
from blasfacade._types import Array, DType, Output, Scalar


@blas("scal", halves=True)
def scal(alpha: Scalar, x: Output) -> Output:
    """x = alpha x. It always multiplies, so a zero alpha turns NaN and infinity into NaN.

    Example:
        >>> x = np.array([1, 2, 3], float)
        >>> print(bf.scal(2, x))
        [2. 4. 6.]
    """


@blas("axpy", halves=True)
def axpy(alpha: Scalar, x: Array, y: Output, *, dtype: DType | None = None) -> Output:
    """y = alpha x + y.

    Example:
        >>> x, y = np.array([1, 2], float), np.array([10, 20], float)
        >>> print(bf.axpy(3, x, y))
        [13. 26.]
    """


@blas("axpy", rank=2, halves=True)
def axpby(
    alpha: Scalar, x: Array, beta: Scalar, y: Output, *, dtype: DType | None = None
) -> Output:
    """y = alpha x + beta y.

    Args:
        beta: the same. Where it is 0, y is not read.

    Example:
        >>> x, y = np.array([1, 2], float), np.array([10, 20], float)
        >>> print(bf.axpby(3, x, 2, y))
        [23. 46.]
    """


@blas("copy", halves=True)
def copy(x: Array, y: Output, *, dtype: DType | None = None) -> Output:
    """y = x.

    Example:
        >>> x, a = np.array([1, 2], float), np.zeros((2, 2), float)
        >>> column = bf.copy(x, a[:, 1])
        >>> print(a)
        [[0. 1.]
         [0. 2.]]
    """


@blas("swap", halves=True)
def swap(x: Array, y: Array) -> None:
    """x, y = y, x, element by element.

    Example:
        >>> a = np.array([[1, 2], [3, 4]], float)
        >>> bf.swap(a[0], a[1])
        >>> print(a)
        [[3. 4.]
         [1. 2.]]
    """


@blas("rot")
def rot(x: Array, y: Array, c: Scalar, s: Scalar) -> None:
    """x, y = c x + s y, c y - conj(s) x: a plane rotation, such as `rotg` makes.

    Args:
        c: the cosine: a real number, or a real array that broadcasts to the shape of x.
        s: the sine: a number, or an array that broadcasts likewise.

    Example:
        >>> x, y = np.array([1, 2], float), np.array([3, 4], float)
        >>> bf.rot(x, y, 0, 1)  # a quarter turn
        >>> print(x, y)
        [3. 4.] [-1. -2.]
    """


@blas("rotm", for_complex="rot")
def rotm(x: Array, y: Array, param: Array | Sequence[Scalar]) -> None:
    """x, y = h11 x + h12 y, h21 x + h22 y: a modified rotation, such as `rotmg` makes.

    Args:
        param: five numbers (flag, h11, h21, h12, h22), as a sequence or an array. With flag -1
            all four count. Flag 0 implies h11 = h22 = 1, flag 1 implies h12 = 1 and h21 = -1,
            and flag -2 changes nothing.

    Example:
        >>> x, y = np.array([1, 2], float), np.array([3, 4], float)
        >>> bf.rotm(x, y, [0, 0, -1, 1, 0])  # the sum and the difference
        >>> print(x, y)
        [4. 6.] [2. 2.]
    """
