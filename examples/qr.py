"""Householder QR factorisation, in place."""

from typing import Any

import numpy as np

import blasfacade as bf


@bf.jit
def qr(a: Any) -> Any:
    """Overwrite `a` with R and, below it, the reflectors v, as LAPACK's geqrf does.

    Returns each reflector's tau: Q is the product of the matrices I - tau v v^H, where v[0] = 1.
    """
    taus = bf.zeros_like(a, min(a.shape))
    for k in range(len(taus)):
        v, rest = a[k:, k], a[k:, k + 1 :]
        head, length = v[0] * 1, bf.nrm2(v)  # the product saves v[0], which may be a view
        # A column that needs no reflection gets tau = 0, and nothing is divided by its zeros.
        is_done = bf.where(head == head.real, bf.nrm2(v[1:]) == 0, False)
        # The sign opposite to the head's avoids cancellation.
        diagonal = bf.where(is_done, head.real, bf.where(head.real < 0, length, -length))
        taus[k] = tau = (diagonal - head) / bf.where(is_done, 1, diagonal)
        bf.scal(1 / bf.where(is_done, 1, head - diagonal), v[1:])
        v[0] = 1
        bf.gerc(v, bf.gemv(rest, v, trans="C"), rest, -tau.conj())
        bf.scal(diagonal, v[:1])
    return taus


def main() -> None:
    from libraries import libraries

    a = np.random.default_rng(0).standard_normal((600, 300))
    gram = a.T @ a
    for name, send, fetch in libraries():
        factors = send(a)
        qr(factors)
        r = np.triu(fetch(factors))
        print(f"{name}: |R'R - A'A| / |A'A| = {bf.nrm2(r.T @ r - gram) / bf.nrm2(gram):.1e}")


if __name__ == "__main__":
    main()
