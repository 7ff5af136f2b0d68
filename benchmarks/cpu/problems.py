"""Each routine as blasfacade and SciPy would be asked for it. SciPy never needs to copy."""

from functools import cache, partial
from typing import Any

import numpy as np
from scipy.linalg import blas

import blasfacade as bf

from ..suite import DTYPES, OURS, Call

SCIPY, FORTRAN = "SciPy", "SciPy on a Fortran copy"
LEVEL_3 = ("gemm", "syrk", "trsm")
Calls = dict[str, Call]


@cache
def noise(dtype: str) -> Any:
    real, imaginary = np.random.default_rng(0).uniform(-1, 1, (2, 100_003))
    return (real + 1j * imaginary if dtype.startswith("complex") else real).astype(dtype)


@cache
def memory(owner: str, size: int = 2**28 + 2**22) -> Any:
    """Cases reuse memory, because first touching it takes longer than all the calls on it."""
    return np.empty(size, np.uint8)


def vector(name: str, who: str, n: int, dtype: str) -> Any:
    """Each contender gets the same values for a name, in memory of its own."""
    x, values = memory(name + who).view(dtype)[:n], noise(dtype)[ord(name) :]
    for start in range(0, n, len(values)):
        x[start : start + len(values)] = values[: n - start]
    return x


def matrix(name: str, who: str, m: int, n: int, dtype: str, layout: str) -> Any:
    """A sum of a column and a row, which is as quick to make in one layout as in another."""
    lines, length = (m, n) if layout.startswith("C") else (n, m)
    gap = 37 * layout.endswith("block")
    cells = memory(name + who).view(dtype)[: lines * (length + gap)].reshape(lines, -1)[:, gap:]
    column, row = (np.resize(noise(dtype)[ord(name) + k :], size) for k, size in [(0, m), (9, n)])
    a = cells if layout.startswith("C") else cells.T
    return np.add(column[:, None] / n, row / n, out=a)


def scipys(routine: str, dtype: str) -> Any:
    letter = "sdcz"[DTYPES.index(dtype)]
    name = f"i{letter}amax" if routine == "iamax" else letter + routine
    if letter in "cz":
        real = "s" if letter == "c" else "d"
        name = {"dot": f"{name}u", "ger": f"{name}u", "nrm2": real + name}.get(routine, name)
    return getattr(blas, name)


def level1(routine: str, dtype: str, n: int) -> Calls:
    x = vector("a", OURS, n, dtype)
    x[n // 3] = 2.5
    ours, theirs = getattr(bf, "dotu" if routine == "dot" else routine), scipys(routine, dtype)
    if routine in {"nrm2", "iamax"}:
        return {OURS: partial(ours, x), SCIPY: partial(theirs, x)}
    y, other = (vector("y", who, n, dtype) for who in (OURS, SCIPY))
    if routine == "dot":
        return {OURS: partial(ours, x, y), SCIPY: partial(theirs, x, other)}
    alpha = 1j if dtype.startswith("complex") else -1.0
    if routine == "scal":
        return {OURS: partial(ours, alpha, y), SCIPY: partial(theirs, alpha, other)}
    return {OURS: partial(ours, alpha, x, y), SCIPY: partial(theirs, x, other, n, alpha)}


def operands(who: str, routine: str, dtype: str, layout: str, m: int, n: int) -> list[Any]:
    if routine in LEVEL_3:
        return [matrix(name, who, n, n, dtype, layout) for name in "abc"]
    sizes = (n, m) if routine == "gemv N" else (m, n)
    vectors = [vector(name, who, size, dtype) for name, size in zip("xy", sizes, strict=True)]
    return [matrix("a", who, m, n, dtype, layout), *vectors]


def scipy_call(routine: str, flip: bool, a: Any, b: Any, c: Any) -> Call:
    """With `flip`, the operands are in C order and SciPy gets the transposed problem."""
    a, b, c = (each.T if flip else each for each in (a, b, c))
    f, lower = scipys(routine.split()[0], a.dtype.name), not flip
    calls: Calls = {
        "gemv": partial(f, 1, a, b, 0, c, 0, 1, 0, 1, flip != (routine == "gemv T"), 1),
        "ger": partial(f, 1, *((c, b) if flip else (b, c)), 1, 1, a, 1, 1, 1),
        "symv": partial(f, 1, a, b, y=c, lower=lower, overwrite_y=1),
        "gemm": partial(f, 1, *((b, a) if flip else (a, b)), c=c, overwrite_c=1),
        "syrk": partial(f, 1, a, c=c, trans=flip, lower=lower, overwrite_c=1),
        "trsm": partial(f, 1, a, b, side=flip, lower=lower, diag=1, overwrite_b=1),
    }
    call: Any = calls[routine.split()[0]]
    return (lambda: call().T) if flip else call


def dense(routine: str, dtype: str, layout: str, m: int, n: int) -> Calls:
    """SCIPY has the same order in memory as ours, and FORTRAN the other one."""
    a, b, c = operands(OURS, routine, dtype, layout, m, n)
    ours: Calls = {
        "gemv N": partial(bf.gemv, a, b, c),
        "gemv T": partial(bf.gemv, a, b, c, trans="T"),
        "ger": partial(bf.geru, b, c, a),
        "symv": partial(bf.symv, a, b, c, uplo="L"),
        "gemm": partial(bf.gemm, a, b, c),
        "syrk": partial(bf.syrk, a, c, uplo="L"),
        "trsm": partial(bf.trsm, a, b, uplo="L", diag="U"),
    }
    calls = {OURS: ours[routine]}
    orders = {SCIPY: layout[0]}
    if layout.startswith("C") and m == n and routine.startswith(("gemv", "ger")):
        orders[FORTRAN] = "F"
    for who, order in orders.items():
        calls[who] = scipy_call(routine, order == "C", *operands(who, routine, dtype, order, m, n))
    return calls


def banded(routine: str, n: int) -> Calls:
    """Five diagonals: ours in C order, and SciPy's in the Fortran order that it needs."""

    def band(who: str, order: str) -> tuple[Any, Any, Any]:
        ab = matrix("a", who, 5, n, "float64", order)
        ab *= n  # repeated triangular products neither fade nor overflow
        return ab, vector("x", who, n, "float64"), vector("y", who, n, "float64")

    (ab, x, y), (fortran, u, v) = band(OURS, "C"), band(FORTRAN, "F")
    ours, theirs = {
        "gbmv": (
            partial(bf.gbmv, ab, x, y, kl=2, ku=2),
            partial(blas.dgbmv, n, n, 2, 2, 1, fortran, u, y=v, overwrite_y=1),
        ),
        "sbmv": (
            partial(bf.sbmv, ab, x, y, uplo="L"),
            partial(blas.dsbmv, 4, 1, fortran, u, y=v, lower=1, overwrite_y=1),
        ),
        "tbmv": (
            partial(bf.tbmv, ab, y, uplo="L", diag="U"),
            partial(blas.dtbmv, 4, fortran, v, lower=1, diag=1, overwrite_x=1),
        ),
    }[routine]
    return {OURS: ours, FORTRAN: theirs}
