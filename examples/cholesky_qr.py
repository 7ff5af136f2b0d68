"""Orthonormalising a tall block by Cholesky QR, in place: each pass reads the block only twice."""

from typing import Any

import numpy as np

import blasfacade as bf


def cholesky_qr(a: Any) -> Any:
    """Overwrite `a` with Q and return R, where A = Q R. Nothing waits for a GPU.

    Q's columns are orthonormal to about eps cond(A)^2. If that nears 1, Q may be NaN.
    """
    r = bf.potrf(bf.herk(a, uplo="U", trans="C"), uplo="U")
    bf.trsm(r, a, uplo="U", side="R")
    return r


def cholesky_qr_twice(a: Any) -> Any:
    """The first Q is well conditioned, so a second pass makes it orthonormal to about eps."""
    first = cholesky_qr(a)
    return bf.trmm(cholesky_qr(a), first, uplo="U")


def ill_conditioned_block(rows: int, columns: int, condition: float, dtype: Any = float) -> Any:
    """Its columns are of like size but nearly dependent, which no scaling would mend."""
    rng = np.random.default_rng(0)
    mixer = np.linalg.qr(rng.standard_normal((columns, columns)))[0]
    block = rng.standard_normal((rows, 2 * columns)).view(complex)
    block = block if np.dtype(dtype).kind == "c" else block.real
    return ((block * np.geomspace(1, 1 / condition, columns)) @ mixer).astype(dtype)


def distance_from_orthonormal(q: Any) -> float:
    return float(np.abs(q.conj().T @ q - np.eye(q.shape[1])).max())


def main() -> None:
    from libraries import libraries

    a = ill_conditioned_block(200_000, 12, condition=1e6)
    for name, send, fetch in libraries():
        once, twice = send(a), send(a)
        cholesky_qr(once)
        cholesky_qr_twice(twice)
        first, second = (distance_from_orthonormal(fetch(q)) for q in (once, twice))
        print(f"{name}: one pass leaves {first:.1e}, and two leave |Q'Q - I| = {second:.1e}")


if __name__ == "__main__":
    main()
