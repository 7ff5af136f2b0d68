"""Level 2: updates of a matrix by rank 1 or 2.

Args:
    x: (..., n).
    y: (..., n).
    a: (..., n, n), of which one triangle holds A.
"""

from __future__ import annotations

from blasfacade._routines import blas
from blasfacade._types import (
    Array,
    DType,
    First,
    New,
    Output,
    Result,
    Scalar,
    Uplo,
)


@blas("outer", for_complex="gerc or geru", halves=True)
def ger(
    x: First[New],
    y: Array,
    a: Result | None = None,
    alpha: Scalar = 1,
    *,
    dtype: DType | None = None,
) -> Result:
    """A += alpha x transpose(y).

    Args:
        x: (..., m).
        a: (..., m, n), or None for zeros.

    Example:
        >>> x, y = np.array([1, 2], float), np.array([3, 4], float)
        >>> print(bf.ger(x, y, np.ones((2, 2), float)))
        [[4. 5.]
         [7. 9.]]
    """


@blas("outer", halves=True)
def geru(
    x: First[New],
    y: Array,
    a: Result | None = None,
    alpha: Scalar = 1,
    *,
    dtype: DType | None = None,
) -> Result:
    """A += alpha x transpose(y), with y not conjugated.

    Args:
        x: (..., m).
        a: (..., m, n), or None for zeros.

    Example:
        >>> x, y = np.array([1, 2], complex), np.array([1 + 1j], complex)
        >>> print(bf.geru(x, y))
        [[1.+1.j]
         [2.+2.j]]
    """


@blas("outer", conjugate=True, halves=True)
def gerc(
    x: First[New],
    y: Array,
    a: Result | None = None,
    alpha: Scalar = 1,
    *,
    dtype: DType | None = None,
) -> Result:
    """A += alpha x adjoint(y), where the adjoint is the conjugate transpose.

    Args:
        x: (..., m).
        a: (..., m, n), or None for zeros.

    Example:
        >>> x, y = np.array([1, 2], complex), np.array([1 + 1j], complex)
        >>> print(bf.gerc(x, y))
        [[1.-1.j]
         [2.-2.j]]
    """


@blas("vector_update", structure="hermitian", for_complex="her")
def syr(x: Array, a: Output, alpha: Scalar = 1, *, uplo: Uplo) -> Output:
    """A += alpha x transpose(x), in one triangle of a.

    Example:
        >>> x, a = np.array([1, 2], float), np.zeros((2, 2), float)
        >>> print(bf.syr(x, a, uplo="U"))
        [[1. 2.]
         [0. 4.]]
    """


@blas("vector_update", structure="hermitian")
def her(x: Array, a: Output, alpha: Scalar = 1, *, uplo: Uplo) -> Output:
    """A += alpha x adjoint(x), in one triangle of a, with a real alpha.

    Example:
        >>> x, a = np.array([1, 2j], complex), np.zeros((2, 2), complex)
        >>> print(bf.her(x, a, uplo="L"))
        [[1.+0.j 0.+0.j]
         [0.+2.j 4.+0.j]]
    """


@blas("vector_update", structure="hermitian", rank=2, for_complex="her2")
def syr2(x: Array, y: Array, a: Output, alpha: Scalar = 1, *, uplo: Uplo) -> Output:
    """A += alpha (x transpose(y) + y transpose(x)), in one triangle of a.

    Example:
        >>> x, y = np.array([1, 2], float), np.ones(2, float)
        >>> print(bf.syr2(x, y, np.zeros((2, 2), float), uplo="U"))
        [[2. 3.]
         [0. 4.]]
    """


@blas("vector_update", structure="hermitian", rank=2)
def her2(x: Array, y: Array, a: Output, alpha: Scalar = 1, *, uplo: Uplo) -> Output:
    """A += alpha x adjoint(y) + conj(alpha) y adjoint(x), in one triangle of a.

    Example:
        >>> x, y = np.array([1, 2j], complex), np.ones(2, complex)
        >>> print(bf.her2(x, y, np.zeros((2, 2), complex), uplo="L"))
        [[2.+0.j 0.+0.j]
         [1.+2.j 0.+0.j]]
    """


@blas("vector_update", storage="packed", structure="hermitian", for_complex="hpr")
def spr(x: Array, ap: Output, alpha: Scalar = 1, *, uplo: Uplo) -> Output:
    """A += alpha x transpose(x), in the packed triangle ap.

    Example:
        >>> x, ap = np.array([1, 2], float), np.zeros(3, float)
        >>> print(bf.spr(x, ap, uplo="U"))
        [1. 2. 4.]
    """


@blas("vector_update", storage="packed", structure="hermitian")
def hpr(x: Array, ap: Output, alpha: Scalar = 1, *, uplo: Uplo) -> Output:
    """A += alpha x adjoint(x), in the packed triangle ap, with a real alpha.

    Example:
        >>> x, ap = np.array([1, 2j], complex), np.zeros(3, complex)
        >>> print(bf.hpr(x, ap, uplo="L"))
        [1.+0.j 0.+2.j 4.+0.j]
    """


@blas("vector_update", storage="packed", structure="hermitian", rank=2, for_complex="hpr2")
def spr2(x: Array, y: Array, ap: Output, alpha: Scalar = 1, *, uplo: Uplo) -> Output:
    """A += alpha (x transpose(y) + y transpose(x)), in the packed triangle ap.

    Example:
        >>> x, y = np.array([1, 2], float), np.ones(2, float)
        >>> print(bf.spr2(x, y, np.zeros(3, float), uplo="U"))
        [2. 3. 4.]
    """


@blas("vector_update", storage="packed", structure="hermitian", rank=2)
def hpr2(x: Array, y: Array, ap: Output, alpha: Scalar = 1, *, uplo: Uplo) -> Output:
    """A += alpha x adjoint(y) + conj(alpha) y adjoint(x), in the packed triangle ap.

    Example:
        >>> x, y = np.array([1, 2j], complex), np.ones(2, complex)
        >>> print(bf.hpr2(x, y, np.zeros(3, complex), uplo="L"))
        [2.+0.j 1.+2.j 0.+0.j]
    """
