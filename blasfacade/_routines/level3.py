"""Level 3, and the extensions that take two matrices or scale one.

Args:
    a: (..., m, m) on the left or (..., n, n) on the right. One triangle holds A.
    b: (..., m, n).
    c: (..., m, n), or None.
"""

from __future__ import annotations

from blasfacade._routines import blas
from blasfacade._types import (
    Array,
    Diag,
    DType,
    First,
    New,
    Output,
    Result,
    Scalar,
    Side,
    Trans,
    Uplo,
)


@blas("gemm", halves=True)
def gemm(
    a: First[New],
    b: Array,
    c: Result | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    trans_a: Trans = "N",
    trans_b: Trans = "N",
    dtype: DType | None = None,
) -> Result:
    """C = alpha op(A) op(B) + beta C.

    Args:
        a: (..., m, k), or (..., k, m) if transposed.
        b: (..., k, n), or (..., n, k) if transposed.

    Example:
        >>> a, b = np.array([[1, 2], [3, 4]], float), np.array([[0, 1], [1, 0]], float)
        >>> print(bf.gemm(a, b, trans_a="T"))  # a.T @ b
        [[3. 1.]
         [4. 2.]]
    """


@blas("gemm", batched=True, halves=True)
def gemm_batched(
    a: First[New],
    b: Array,
    c: Result | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    trans_a: Trans = "N",
    trans_b: Trans = "N",
    dtype: DType | None = None,
) -> Result:
    """C[i] = alpha op(A[i]) op(B[i]) + beta C[i], for each i.

    Args:
        a: (batch, m, k), or (m, k) if shared. It has k, m for m, k if transposed.
        b: (batch, k, n), or (k, n) if shared. It has n, k for k, n if transposed.
        c: (batch, m, n), or None.
        alpha: a number or a 0-d array.
        beta: the same. If it is 0, c is not read. It must be 0 if c is None.

    Batches:
        One leading axis. `gemm` takes any number of them, and arrays as factors.

    Example:
        >>> bf.gemm_batched(np.ones((100, 2, 3), float), np.ones((3, 4), float)).shape
        (100, 2, 4)
    """


@blas("gemmtr")
def gemmtr(
    a: First[New],
    b: Array,
    c: Result | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    uplo: Uplo,
    trans_a: Trans = "N",
    trans_b: Trans = "N",
) -> Result:
    """One triangle of a square C = alpha op(A) op(B) + beta C.

    Args:
        a: (..., n, k), or (..., k, n) if transposed.
        b: (..., k, n), or (..., n, k) if transposed.
        c: (..., n, n), or None for zeros.

    Example:
        >>> a, b = np.array([[1], [2]], float), np.array([[3, 4]], float)
        >>> print(bf.gemmtr(a, b, uplo="L"))
        [[3. 0.]
         [6. 8.]]
    """


@blas("sided_product", structure="symmetric")
def symm(
    a: First[New],
    b: Array,
    c: Result | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    uplo: Uplo,
    side: Side = "L",
) -> Result:
    """C = alpha A B + beta C, or alpha B A + beta C, for a symmetric A read from one triangle.

    Example:
        >>> a = np.array([[1, 2], [0, 3]], float)  # A is [[1, 2], [2, 3]]
        >>> print(bf.symm(a, np.ones((1, 2), float), uplo="U", side="R"))
        [[3. 5.]]
    """


@blas("sided_product", structure="hermitian")
def hemm(
    a: First[New],
    b: Array,
    c: Result | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    uplo: Uplo,
    side: Side = "L",
) -> Result:
    """C = alpha A B + beta C, or alpha B A + beta C, for a Hermitian A read from one triangle.

    Example:
        >>> a = np.array([[1, 2j], [0, 3]], complex)  # A is [[1, 2j], [-2j, 3]]
        >>> print(bf.hemm(a, np.ones((1, 2), complex), uplo="U", side="R"))
        [[1.-2.j 3.+2.j]]
    """


@blas("matrix_update", structure="symmetric")
def syrk(
    a: First[New],
    c: Result | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    uplo: Uplo,
    trans: Trans = "N",
) -> Result:
    """One triangle of C = alpha op(A) transpose(op(A)) + beta C.

    Args:
        a: (..., n, k), or (..., k, n) if transposed.
        c: (..., n, n), or None for zeros.
        trans: "N" or "T": op(A) is A or its transpose. Real arrays also take "C" for "T".

    Example:
        >>> print(bf.syrk(np.array([[1, 2], [0, 3]], float), uplo="U"))
        [[5. 6.]
         [0. 9.]]
    """


@blas("matrix_update", structure="hermitian")
def herk(
    a: First[New],
    c: Result | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    uplo: Uplo,
    trans: Trans = "N",
) -> Result:
    """One triangle of C = alpha op(A) adjoint(op(A)) + beta C, with real alpha and beta.

    Args:
        a: (..., n, k), or (..., k, n) if transposed.
        c: (..., n, n), or None for zeros.
        trans: "N" or "C": op(A) is A or its adjoint. Real arrays also take "T" for "C".

    Example:
        >>> print(bf.herk(np.array([[1], [1 + 2j]], complex), uplo="L"))
        [[1.+0.j 0.+0.j]
         [1.+2.j 5.+0.j]]
    """


@blas("matrix_update", structure="symmetric", rank=2)
def syr2k(
    a: First[New],
    b: Array,
    c: Result | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    uplo: Uplo,
    trans: Trans = "N",
) -> Result:
    """One triangle of C = P + transpose(P) + beta C, where P = alpha op(A) transpose(op(B)).

    Args:
        a: (..., n, k), or (..., k, n) if transposed.
        b: of the same rows and columns, with the same op.
        c: (..., n, n), or None for zeros.
        trans: "N" or "T": op(A) is A or its transpose. Real arrays also take "C" for "T".

    Example:
        >>> a, b = np.array([[1], [2]], float), np.ones((2, 1), float)
        >>> print(bf.syr2k(a, b, uplo="U"))
        [[2. 3.]
         [0. 4.]]
    """


@blas("matrix_update", structure="hermitian", rank=2)
def her2k(
    a: First[New],
    b: Array,
    c: Result | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    *,
    uplo: Uplo,
    trans: Trans = "N",
) -> Result:
    """One triangle of C = P + adjoint(P) + beta C: P = alpha op(A) adjoint(op(B)), beta is real.

    Args:
        a: (..., n, k), or (..., k, n) if transposed.
        b: of the same rows and columns, with the same op.
        c: (..., n, n), or None for zeros.
        trans: "N" or "C": op(A) is A or its adjoint. Real arrays also take "T" for "C".

    Example:
        >>> a, b = np.array([[1], [1 + 2j]], complex), np.ones((2, 1), complex)
        >>> print(bf.her2k(a, b, uplo="L"))
        [[2.+0.j 0.+0.j]
         [2.+2.j 2.+0.j]]
    """


@blas("sided_product", structure="triangular")
def trmm(
    a: Array,
    b: Output,
    alpha: Scalar = 1,
    *,
    uplo: Uplo,
    side: Side = "L",
    trans: Trans = "N",
    diag: Diag = "N",
) -> Output:
    """B = alpha op(A) B, or alpha B op(A), for a triangular A.

    Example:
        >>> a, b = np.array([[2, 0], [1, 4]], float), np.array([[1, 1], [1, 2]], float)
        >>> print(bf.trmm(a, b, uplo="L"))
        [[2. 2.]
         [5. 9.]]
    """


@blas("sided_product", structure="triangular", solve=True)
def trsm(
    a: Array,
    b: Output,
    alpha: Scalar = 1,
    *,
    uplo: Uplo,
    side: Side = "L",
    trans: Trans = "N",
    diag: Diag = "N",
) -> Output:
    """B = alpha inverse(op(A)) B, or alpha B inverse(op(A)), for a triangular A.

    Example:
        >>> a, b = np.array([[2, 0], [1, 4]], float), np.array([[2, 2], [5, 9]], float)
        >>> print(bf.trsm(a, b, uplo="L"))
        [[1. 1.]
         [1. 2.]]
    """


@blas("geam")
def geam(
    a: First[New],
    b: Array,
    c: Result | None = None,
    alpha: Scalar = 1,
    beta: Scalar = 1,
    *,
    trans_a: Trans = "N",
    trans_b: Trans = "N",
) -> Result:
    """C = alpha op(A) + beta op(B). Neither C nor a term with a zero factor is read.

    Args:
        a: (..., m, n), or (..., n, m) if transposed.
        b: the same.
        beta: the same.

    Example:
        >>> a = np.array([[1, 2], [3, 4]], float)
        >>> print(bf.geam(a, a, trans_b="T"))  # a + a.T
        [[2. 5.]
         [5. 8.]]
    """


@blas("dgmm")
def dgmm(a: First[New], x: Array, c: Result | None = None, *, side: Side = "L") -> Result:
    """C = diag(x) A, or A diag(x).

    Args:
        a: (..., m, n).
        x: (..., m) on the left, or (..., n) on the right.
        side: "L" to scale the rows of A, or "R" to scale its columns.

    Example:
        >>> print(bf.dgmm(np.ones((2, 2), float), np.array([2, 3], float)))
        [[2. 2.]
         [3. 3.]]
    """
