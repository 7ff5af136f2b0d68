"""LU factorisation with partial pivoting, in place, on views of one matrix."""

from typing import Any

import numpy as np

import blasfacade as bf


@bf.jit
def lu(a: Any) -> Any:
    """Overwrite `a` with L (unit diagonal left out) and U, as LAPACK's getrf does.

    Returns the pivots: step k exchanges row k with row `pivots[k]`.
    """
    pivots = bf.zeros_like(a, min(a.shape), "int32")
    for k in range(len(pivots)):
        pivots[k] = p = k + bf.iamax(a[k:, k])
        bf.swap(a[k], a[p])
        # Below a zero pivot there are only zeros, which must stay.
        column = bf.scal(1 / bf.where(a[k, k] == 0, 1, a[k, k]), a[k + 1 :, k])
        bf.geru(column, a[k, k + 1 :], a[k + 1 :, k + 1 :], -1)
    return pivots


def main() -> None:
    from libraries import libraries

    n = 500
    a = np.random.default_rng(0).standard_normal((n, n))
    for name, send, fetch in libraries():
        factors, rows = send(a), np.arange(n)
        for k, p in enumerate(fetch(lu(factors))):
            rows[[k, p]] = rows[[p, k]]
        factors = fetch(factors)
        product = (np.tril(factors, -1) + np.eye(n)) @ np.triu(factors)
        print(f"{name}: |LU - PA| / |A| = {bf.nrm2(product - a[rows]) / bf.nrm2(a):.1e}")


if __name__ == "__main__":
    main()
