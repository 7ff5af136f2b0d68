"""Level 1: routines that reduce arrays to a number, or to one for each line along an axis.

Args:
    x: an array of any shape.
    y: an array of the shape of x.
    out: an array with the result's shape and dtype. For a single number that is a 0-d
        view such as h[k, ...].
    axis: the one axis to reduce, or None for the whole array.
    dtype: "float32", "float64", "complex64" or "complex128", or such a dtype of NumPy
        or PyTorch, to compute in. The arrays may then differ in dtype, but no imaginary
        part may be dropped. A sum has this dtype, and a norm has its real twin.

Returns:
    A NumPy scalar for host arrays, and a 0-d array for GPU arrays. If an axis is reduced,
    a new array without it. Given `out`, fills and returns that. Nothing else is written.
"""

from __future__ import annotations

from typing import Any

from blasfacade._routines import blas, seen_as
from blasfacade._routines.signatures import Dot, Norm, Search
from blasfacade._types import Array, DType, Integer, Scalar, Total


@seen_as(Dot)
@blas("dot", for_complex="dotc or dotu", halves=True)
def dot(
    x: Array,
    y: Array,
    *,
    out: Array | None = None,
    axis: Integer | None = None,
    dtype: DType | None = None,
) -> Any:
    """The sum of x y.

    Example:
        >>> x, y = np.array([1, 2, 3], float), np.array([4, 5, 6], float)
        >>> print(bf.dot(x, y))
        32.0
    """


@seen_as(Dot)
@blas("dot", halves=True)
def dotu(
    x: Array,
    y: Array,
    *,
    out: Array | None = None,
    axis: Integer | None = None,
    dtype: DType | None = None,
) -> Any:
    """The sum of x y, with neither conjugated.

    Example:
        >>> x = np.array([1, 2j], complex)
        >>> print(bf.dotu(x, x))
        (-3+0j)
    """


@seen_as(Dot)
@blas("dot", conjugate=True, halves=True)
def dotc(
    x: Array,
    y: Array,
    *,
    out: Array | None = None,
    axis: Integer | None = None,
    dtype: DType | None = None,
) -> Any:
    """The sum of conj(x) y.

    Example:
        >>> x = np.array([1, 2j], complex)
        >>> print(bf.dotc(x, x))
        (5+0j)
    """


@blas("dot", op="dsdot", dtype="float32")
def dsdot(x: Array, y: Array, *, out: Total | None = None) -> Total:
    """The sum of x y for float32 arrays, computed and returned in float64.

    Example:
        >>> x = np.array([4096, 1], np.float32)
        >>> print(bf.dsdot(x, x))  # float32 would lose the 1
        16777217.0
    """


@blas("dot", op="sdsdot", dtype="float32")
def sdsdot(sb: Scalar, x: Array, y: Array, *, out: Total | None = None) -> Total:
    """sb plus the sum of x y for float32 arrays, computed in float64 and rounded to float32.

    Args:
        sb: a real number or a 0-d array.

    Example:
        >>> x = np.array([4096, 1], np.float32)
        >>> print(bf.sdsdot(-(4096**2), x, x))
        1.0
    """


@seen_as(Norm)
@blas("norm", op="nrm2", halves=True)
def nrm2(
    x: Array, *, out: Array | None = None, axis: Integer | None = None, dtype: DType | None = None
) -> Any:
    """The Euclidean norm sqrt(sum(|x|^2)), with no needless overflow or underflow. It is real.

    Example:
        >>> points = np.array([[3, 4], [5, 12]], float)
        >>> print(bf.nrm2(points[0]))
        5.0
        >>> bf.nrm2(points, axis=-1).tolist()
        [5.0, 13.0]
    """


@seen_as(Norm)
@blas("norm", op="asum", halves=True)
def asum(
    x: Array, *, out: Array | None = None, axis: Integer | None = None, dtype: DType | None = None
) -> Any:
    """The sum of |re| + |im| over x. It is real.

    Example:
        >>> print(bf.asum(np.array([1, -2, 3], float)))
        6.0
    """


@seen_as(Search)
@blas("search", op="iamax", halves=True)
def iamax(
    x: Array, *, out: Array | None = None, axis: Integer | None = None, dtype: DType | None = None
) -> Any:
    """The index, from 0, of a vector's first NaN, else of its first largest |re| + |im|.

    Args:
        x: a vector that is not empty, or with `axis` an array of any shape.

    Returns:
        An int on any device, or with `axis` a new int64 array. Given `out`, fills and returns that.

    Example:
        >>> bf.iamax(np.array([2, -7, 1, 7], float))
        1
    """


@seen_as(Search)
@blas("search", op="iamin", halves=True)
def iamin(
    x: Array, *, out: Array | None = None, axis: Integer | None = None, dtype: DType | None = None
) -> Any:
    """The index, from 0, of a vector's first NaN, else of its first smallest |re| + |im|.

    Args:
        x: a vector that is not empty, or with `axis` an array of any shape.

    Returns:
        An int on any device, or with `axis` a new int64 array. Given `out`, fills and returns that.

    Example:
        >>> bf.iamin(np.array([2, -7, 1, 7], float))
        2
    """
