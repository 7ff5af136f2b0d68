"""Householder QR factorisation, in place."""

import math
from typing import Any

import numpy as np

import blasfacade as bf


def qr(a: Any) -> list[complex]:
    """Overwrite `a` with R and, below it, the reflectors v, as LAPACK's geqrf does.

    Returns each reflector's tau: Q is the product of the matrices I - tau v v^H, where v[0] = 1.
    """
    taus: list[complex] = []
    for k in range(min(a.shape)):
        v, rest = a[k:, k], a[k:, k + 1 :]
        head, tail = v[0].item(), bf.nrm2(v[1:]).item()
        if tail == 0 and head.imag == 0:
            taus.append(0.0)
            continue
        # The sign opposite to the head's avoids cancellation.
        diagonal = -math.copysign(math.hypot(abs(head), tail), head.real)
        taus.append((diagonal - head) / diagonal)
        bf.scal(1 / (head - diagonal), v[1:])
        v[0] = 1
        bf.gerc(v, bf.gemv(rest, v, trans="C"), rest, -taus[k].conjugate())
        v[0] = diagonal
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
