"""Level 2: products of a matrix and a vector, and triangular solves.

Args:
    a: (..., n, n), of which one triangle holds A.
    ab: (..., k + 1, n), the diagonal and the k beside it in one triangle. A[i, j] is
        ab[k + i - j, j] for "U", and ab[i - j, j] for "L".
    x: (..., n).
    y: (..., n), or None.
"""

from __future__ import annotations

from blasfacade._routines import blas
from blasfacade._types import (
    Array,
    Diag,
    DType,
    First,
    Integer,
    New,
    Output,
    Result,
    Scalar,
    Trans,
    Uplo,
)


@blas("vector_product", halves=True)
def gemv(
    a: First[New],
    x: Array,
    y: Result | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    trans: Trans = "N",
    dtype: DType | None = None,
) -> Result:
    """y = alpha op(A) x + beta y.

    Args:
        a: (..., m, n).
        x: (..., n), or (..., m) if A is transposed.
        y: (..., m), or (..., n) if A is transposed; or None.

    Example:
        >>> a, x = np.array([[1, 2], [3, 4]], float), np.array([1, 1], float)
        >>> y = bf.gemv(a, x)
        >>> print(y)
        [3. 7.]
        >>> print(bf.gemv(a, x, y, 10, 1, trans="T"))  # y += 10 * a.T @ x
        [43. 67.]
    """


@blas("vector_product", batched=True, halves=True)
def gemv_batched(
    a: First[New],
    x: Array,
    y: Result | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    trans: Trans = "N",
    dtype: DType | None = None,
) -> Result:
    """y[i] = alpha op(A[i]) x[i] + beta y[i], for each i.

    Args:
        a: (batch, m, n), or (m, n) if shared.
        x: (batch, n), or (n,) if shared. It has m for n if A is transposed.
        y: (batch, m), or (batch, n) if A is transposed; or None.
        alpha: a number or a 0-d array.
        beta: the same. If it is 0, y is not read. It must be 0 if y is None.

    Batches:
        One leading axis. `gemv` takes any number of them, and arrays as factors.

    Example:
        >>> a, x = np.array([[1, 2], [3, 4]], float), np.array([[1, 1], [1, 0]], float)
        >>> print(bf.gemv_batched(a, x))
        [[3. 7.]
         [1. 3.]]
    """


@blas("vector_product", storage="band")
def gbmv(
    ab: First[New],
    x: Array,
    y: Result | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    kl: Integer,
    ku: Integer,
    m: Integer | None = None,
    trans: Trans = "N",
) -> Result:
    """y = alpha op(A) x + beta y, for an m x n band matrix A.

    Args:
        ab: (..., kl + ku + 1, n), with A[i, j] at ab[ku + i - j, j].
        x: (..., n), or (..., m) if A is transposed.
        y: (..., m), or (..., n) if A is transposed; or None.
        kl: the number of diagonals below the main one.
        ku: the number of diagonals above it.
        m: the number of rows of A, or None for n.

    Example:
        >>> ab = np.array([[0, 1, 1], [2, 2, 2], [3, 3, 0]], float)  # tridiagonal
        >>> print(bf.gbmv(ab, np.ones(3, float), kl=1, ku=1))
        [3. 6. 5.]
    """


@blas("vector_product", structure="hermitian", for_complex="hemv")
def symv(
    a: First[New],
    x: Array,
    y: Result | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    uplo: Uplo,
) -> Result:
    """y = alpha A x + beta y, for a symmetric A read from one triangle of a.

    Example:
        >>> a = np.array([[1, 2], [0, 3]], float)  # A is [[1, 2], [2, 3]]
        >>> print(bf.symv(a, np.ones(2, float), uplo="U"))
        [3. 5.]
    """


@blas("vector_product", structure="hermitian")
def hemv(
    a: First[New],
    x: Array,
    y: Result | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    uplo: Uplo,
) -> Result:
    """y = alpha A x + beta y, for a Hermitian A read from one triangle of a.

    Example:
        >>> a = np.array([[1, 2j], [0, 3]], complex)  # A is [[1, 2j], [-2j, 3]]
        >>> print(bf.hemv(a, np.ones(2, complex), uplo="U"))
        [1.+2.j 3.-2.j]
    """


@blas("vector_product", storage="band", structure="hermitian", for_complex="hbmv")
def sbmv(
    ab: First[New],
    x: Array,
    y: Result | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    uplo: Uplo,
) -> Result:
    """y = alpha A x + beta y, for a symmetric A read from the band ab of one triangle.

    Example:
        >>> ab = np.array([[2, 2, 2], [1, 1, 0]], float)  # the diagonal, and the one below it
        >>> print(bf.sbmv(ab, np.ones(3, float), uplo="L"))
        [3. 4. 3.]
    """


@blas("vector_product", storage="band", structure="hermitian")
def hbmv(
    ab: First[New],
    x: Array,
    y: Result | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    uplo: Uplo,
) -> Result:
    """y = alpha A x + beta y, for a Hermitian A read from the band ab of one triangle.

    Example:
        >>> ab = np.array([[1, 3], [2j, 0]], complex)  # A is [[1, -2j], [2j, 3]]
        >>> print(bf.hbmv(ab, np.ones(2, complex), uplo="L"))
        [1.-2.j 3.+2.j]
    """


@blas("vector_product", storage="packed", structure="hermitian", for_complex="hpmv")
def spmv(
    ap: First[New],
    x: Array,
    y: Result | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    uplo: Uplo,
) -> Result:
    """y = alpha A x + beta y, for a symmetric A read from the packed triangle ap.

    Example:
        >>> ap = np.array([1, 2, 3], float)  # A is [[1, 2], [2, 3]]
        >>> print(bf.spmv(ap, np.ones(2, float), uplo="U"))
        [3. 5.]
    """


@blas("vector_product", storage="packed", structure="hermitian")
def hpmv(
    ap: First[New],
    x: Array,
    y: Result | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    uplo: Uplo,
) -> Result:
    """y = alpha A x + beta y, for a Hermitian A read from the packed triangle ap.

    Example:
        >>> ap = np.array([1, 2j, 3], complex)  # A is [[1, 2j], [-2j, 3]]
        >>> print(bf.hpmv(ap, np.ones(2, complex), uplo="U"))
        [1.+2.j 3.-2.j]
    """


@blas("vector_in_place", structure="triangular")
def trmv(a: Array, x: Output, *, uplo: Uplo, trans: Trans = "N", diag: Diag = "N") -> Output:
    """x = op(A) x, for a triangular A read from one triangle of a.

    Example:
        >>> a, x = np.array([[2, 0], [1, 4]], float), np.array([1, 2], float)
        >>> print(bf.trmv(a, x, uplo="L"))
        [2. 9.]
    """


@blas("vector_in_place", structure="triangular", solve=True)
def trsv(a: Array, x: Output, *, uplo: Uplo, trans: Trans = "N", diag: Diag = "N") -> Output:
    """x = inverse(op(A)) x, for a triangular A read from one triangle of a.

    Example:
        >>> a, x = np.array([[2, 0], [1, 4]], float), np.array([2, 9], float)
        >>> print(bf.trsv(a, x, uplo="L"))
        [1. 2.]
    """


@blas("vector_in_place", storage="band", structure="triangular")
def tbmv(ab: Array, x: Output, *, uplo: Uplo, trans: Trans = "N", diag: Diag = "N") -> Output:
    """x = op(A) x, for a triangular A read from the band ab of one triangle.

    Example:
        >>> ab = np.array([[0, 1, 1], [2, 2, 2]], float)  # 1 above a diagonal of 2
        >>> print(bf.tbmv(ab, np.array([1, 2, 3], float), uplo="U"))
        [4. 7. 6.]
    """


@blas("vector_in_place", storage="band", structure="triangular", solve=True)
def tbsv(ab: Array, x: Output, *, uplo: Uplo, trans: Trans = "N", diag: Diag = "N") -> Output:
    """x = inverse(op(A)) x, for a triangular A read from the band ab of one triangle.

    Example:
        >>> ab = np.array([[0, 1, 1], [2, 2, 2]], float)  # 1 above a diagonal of 2
        >>> print(bf.tbsv(ab, np.array([4, 7, 6], float), uplo="U"))
        [1. 2. 3.]
    """


@blas("vector_in_place", storage="packed", structure="triangular")
def tpmv(ap: Array, x: Output, *, uplo: Uplo, trans: Trans = "N", diag: Diag = "N") -> Output:
    """x = op(A) x, for a triangular A read from the packed triangle ap.

    Example:
        >>> ap = np.array([2, 1, 4], float)  # A is [[2, 0], [1, 4]]
        >>> print(bf.tpmv(ap, np.array([1, 2], float), uplo="L"))
        [2. 9.]
    """


@blas("vector_in_place", storage="packed", structure="triangular", solve=True)
def tpsv(ap: Array, x: Output, *, uplo: Uplo, trans: Trans = "N", diag: Diag = "N") -> Output:
    """x = inverse(op(A)) x, for a triangular A read from the packed triangle ap.

    Example:
        >>> ap = np.array([2, 1, 4], float)  # A is [[2, 0], [1, 4]]
        >>> print(bf.tpsv(ap, np.array([2, 9], float), uplo="L"))
        [1. 2.]
    """
