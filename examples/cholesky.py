"""Blocked Cholesky factorisation, in place: level 3 calls on sub-blocks do nearly all the work."""

import math
from typing import Any

import numpy as np

import blasfacade as bf


def cholesky(a: Any, block: int = 64) -> None:
    """Overwrite the lower triangle of `a` with L, where A = L L^H. The rest is left alone."""
    for start in range(0, len(a), block):
        end = min(start + block, len(a))
        corner, panel = a[start:end, start:end], a[end:, start:end]
        unblocked_cholesky(corner)
        bf.trsm(corner, panel, uplo="L", side="R", trans="C")
        bf.herk(panel, a[end:, end:], -1, 1, uplo="L")


def unblocked_cholesky(a: Any) -> None:
    for k in range(len(a)):
        pivot = a[k, k].item().real
        if not pivot > 0:
            raise ValueError(f"the matrix is not positive definite: a pivot is {pivot}")
        bf.scal(1 / math.sqrt(pivot), a[k:, k])
        bf.her(a[k + 1 :, k], a[k + 1 :, k + 1 :], -1, uplo="L")


def main() -> None:
    from conjugate_gradient import positive_definite_system
    from libraries import libraries

    a, _ = positive_definite_system(500)
    for name, send, fetch in libraries():
        factor = send(a)
        cholesky(factor)
        lower = np.tril(fetch(factor))
        print(f"{name}: |LL' - A| / |A| = {bf.nrm2(lower @ lower.T - a) / bf.nrm2(a):.1e}")


if __name__ == "__main__":
    main()
