"""Small systems, above all in batches. A bad matrix raises nothing, and affects no other.

Args:
    a: (..., n, n).
    b: (..., n, k), or one vector (n,). For a batch of vectors pass x[..., None].
    info: an int32 array of the batch shape of a, or None. It gets 0 for a good matrix,
        and otherwise the column that failed, counted from 1. Nothing is raised.
"""

from __future__ import annotations

from blasfacade._routines import blas
from blasfacade._types import (
    Array,
    First,
    New,
    Output,
    Result,
    Trans,
    Uplo,
)


@blas("solve")
def solve(a: Array, b: Output, *, info: Array | None = None) -> Output:
    """B = inverse(A) B, with partial pivoting. For a singular A, B is NaN and `info` is not 0.

    Returns:
        `b`, which is updated in place. Only `info` is written besides.

    Example:
        >>> a, b = np.array([[0, 2], [4, 1]], float), np.array([6, 7], float)
        >>> print(bf.solve(a, b))
        [1. 3.]
    """


@blas("getrf")
def getrf(a: First[New], pivots: Result | None = None, *, info: Array | None = None) -> Result:
    """A = L and U, its factors with partial pivoting. The unit diagonal of L is left out.

    Args:
        pivots: (..., n) int32, or None for a new array. Step k exchanges row k with row
            pivots[k], counted from 0.

    Returns:
        `pivots`. It, `a` and `info` are written. A singular A gets its factors too.

    Example:
        >>> a = np.array([[2, 3], [4, 2]], float)
        >>> print(bf.getrf(a))
        [1 1]
        >>> a.tolist()
        [[4.0, 2.0], [0.5, 2.0]]
    """


@blas("getrs")
def getrs(a: Array, pivots: Array, b: Output, *, trans: Trans = "N") -> Output:
    """B = inverse(op(A)) B, from the factors and pivots of `getrf`.

    Args:
        a: (..., n, n), as `getrf` left it.
        pivots: (..., n) int32, from `getrf`. One out of range fills that item of b with NaN.

    Example:
        >>> a, b = np.array([[2, 3], [4, 2]], float), np.array([8, 8], float)
        >>> pivots = bf.getrf(a)
        >>> print(bf.getrs(a, pivots, b))
        [1. 2.]
    """


@blas("potrf")
def potrf(a: Output, *, uplo: Uplo, info: Array | None = None) -> Output:
    """One triangle of A = its Cholesky factor: A is L adjoint(L), or adjoint(U) U.

    Returns:
        `a`, which is updated in place. Only `info` is written besides. If A is not positive
        definite, its triangle is NaN.

    Example:
        >>> print(bf.potrf(np.array([[4, 0], [2, 10]], float), uplo="L"))
        [[2. 0.]
         [1. 3.]]
    """


@blas("potrs")
def potrs(a: Array, b: Output, *, uplo: Uplo) -> Output:
    """B = inverse(A) B, from the factor of `potrf`.

    Args:
        a: (..., n, n), as `potrf` left it.

    Example:
        >>> factor = bf.potrf(np.array([[4, 2], [2, 5]], float), uplo="L")
        >>> print(bf.potrs(factor, np.array([8, 12], float), uplo="L"))
        [1. 2.]
    """
