"""Calls on operands far larger than the cache, against SciPy on operands that it need not copy."""

import math
import tracemalloc
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
from scipy.linalg import blas

import blasfacade as bf

from ..suite import (
    DTYPES,
    OURS,
    Call,
    Case,
    Seconds,
    Settings,
    Suite,
    Target,
    require_close,
    time_calls,
)

SCIPY, FORTRAN = "SciPy", "SciPy on a Fortran copy"
Calls = dict[str, Call]


@cache
def noise() -> Any:
    return np.random.default_rng(0).uniform(-1, 1, 1_000_003)


def vector(n: int, dtype: str = "float64", skip: int = 0) -> Any:
    """Repeating one random sequence is several times quicker than drawing 256 MiB."""
    real = np.finfo(dtype).dtype
    count = n * np.dtype(dtype).itemsize // real.itemsize
    return np.resize(noise()[skip : skip + count].astype(real), count).view(dtype)


def matrix(m: int, n: int, layout: str, skip: int = 0) -> Any:
    if layout.startswith("F"):
        return matrix(n, m, "C" + layout[1:], skip).T
    if layout.endswith("block"):
        return matrix(m + 2, n + 37, "C", skip)[1:-1, 3 : n + 3]
    return vector(m * n, skip=skip).reshape(m, n)


def scipy_call(routine: str, flip: bool, a: Any, b: Any, c: Any) -> Call:
    """SciPy on Fortran-ordered copies: of the operands or, with `flip`, of their transposes."""
    a, b, c = (np.array(each.T if flip else each, order="F") for each in (a, b, c))
    lower, trans = not flip, flip != (routine == "gemv T")
    calls: Calls = {
        "gemv": partial(blas.dgemv, 1, a, b, y=c, trans=trans, overwrite_y=1),
        "ger": partial(blas.dger, 1, *((c, b) if flip else (b, c)), a=a, overwrite_a=1),
        "symv": partial(blas.dsymv, 1, a, b, y=c, lower=lower, overwrite_y=1),
        "gemm": partial(blas.dgemm, 1, *((b, a) if flip else (a, b)), c=c, overwrite_c=1),
        "syrk": partial(blas.dsyrk, 1, a, c=c, trans=flip, lower=lower, overwrite_c=1),
        "trsm": partial(blas.dtrsm, 1, a, b, side=flip, lower=lower, diag=1, overwrite_b=1),
    }
    call: Any = calls[routine.split()[0]]
    return (lambda: call().T) if flip else call


def dense(routine: str, layout: str, m: int, n: int) -> Calls:
    """SCIPY has the same order in memory as ours, and FORTRAN the other one."""
    a = matrix(m, n, layout)
    if routine in {"gemm", "syrk", "trsm"}:
        a /= n  # keeps repeated solves well scaled
        b, c = matrix(n, n, layout, 1), matrix(n, n, layout, 2)
    else:
        b, c = (vector(size, skip=size % 7) for size in ((n, m) if routine == "gemv N" else (m, n)))
    ours: Calls = {
        "gemv N": partial(bf.gemv, a, b, c),
        "gemv T": partial(bf.gemv, a, b, c, trans="T"),
        "ger": partial(bf.ger, b, c, a),
        "symv": partial(bf.symv, a, b, c, uplo="L"),
        "gemm": partial(bf.gemm, a, b, c),
        "syrk": partial(bf.syrk, a, c, uplo="L"),
        "trsm": partial(bf.trsm, a, b, uplo="L", diag="U"),
    }
    by_rows = layout.startswith("C")
    calls = {OURS: ours[routine], SCIPY: scipy_call(routine, by_rows, a, b, c)}
    if by_rows and m == n:
        calls[FORTRAN] = scipy_call(routine, False, a, b, c)
    return calls


def reduction(routine: str, dtype: str, n: int) -> Calls:
    x = vector(n, dtype)
    x[n // 3] = 2.5
    name = {"nrm2": "snrm2 dnrm2 scnrm2 dznrm2", "iamax": "isamax idamax icamax izamax"}[routine]
    theirs = getattr(blas, name.split()[DTYPES.index(dtype)])
    return {OURS: partial(getattr(bf, routine), x), SCIPY: partial(theirs, x)}


def banded(routine: str, n: int) -> Calls:
    ab, x, y = matrix(5, n, "C"), vector(n, skip=1), vector(n)
    ab[0] += 2  # repeated triangular products do not fade

    def theirs(ab: Any) -> Call:
        return {
            "gbmv": partial(blas.dgbmv, n, n, 2, 2, 1, ab, x, y=y.copy(), overwrite_y=1),
            "sbmv": partial(blas.dsbmv, 4, 1, ab, x, y=y.copy(), lower=1, overwrite_y=1),
            "tbmv": partial(blas.dtbmv, 4, ab, y.copy(), lower=1, overwrite_x=1),
        }[routine]

    ours = {
        "gbmv": partial(bf.gbmv, ab, x, y, kl=2, ku=2),
        "sbmv": partial(bf.sbmv, ab, x, y, uplo="L"),
        "tbmv": partial(bf.tbmv, ab, y, uplo="L"),
    }
    return {OURS: ours[routine], SCIPY: theirs(ab), FORTRAN: theirs(np.asfortranarray(ab))}


def without_copies(call: Call) -> Any:
    tracemalloc.start()
    try:
        with bf.options(allow_copies=False):
            result = call()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    if peak > 2**20:
        raise AssertionError(f"{OURS} allocated {peak} bytes")
    return result


def measure(make: Callable[..., Calls], *arguments: Any, quick: bool) -> Seconds:
    calls = make(*arguments)
    result = without_copies(calls[OURS])
    for who, call in calls.items():
        if who != OURS:
            require_close(f"{OURS} or {who}", result, call())
    return time_calls(calls, rounds=1 if quick else 11)


def cases(settings: Settings) -> Iterator[Case]:
    size, order = (2**15, 40) if settings.quick else (2**28, 1500)
    side, long = math.isqrt(size // 8), size // 32
    run = partial(partial, measure, quick=settings.quick)
    for routine in ("gemv N", "gemv T", "ger", "symv", "gemm", "syrk", "trsm"):
        n = order if routine in {"gemm", "syrk", "trsm"} else side
        for layout in ("F", "C", "F block", "C block"):
            yield Case(routine, f"{layout} {n} x {n}", run(dense, routine, layout, n, n))
    for routine, layout in product(("gemv N", "gemv T", "ger"), "FC"):
        yield Case("4 rows", f"{routine} {layout} 4 x {long}", run(dense, routine, layout, 4, long))
    for routine, dtype in product(("nrm2", "iamax"), DTYPES):
        n = size // np.dtype(dtype).itemsize
        yield Case(routine, f"{dtype} {n}", run(reduction, routine, dtype, n))
    for routine in ("gbmv", "sbmv", "tbmv"):
        yield Case("banded", f"{routine} C 5 x {long // 2}", run(banded, routine, long // 2))


LEVEL_2, LEVEL_3 = r"^(gemv|ger)", r"^(gemm|syrk|trsm|symv)"
SUITE = Suite(
    "Large CPU calls: float64 unless named",
    cases,
    (
        Target(
            "gemv, ger: within 5% of SciPy's best order", (SCIPY, FORTRAN), 1 / 1.05, only=LEVEL_2
        ),
        Target("gemv, ger: within 5% of SciPy in the same order", (SCIPY,), 1 / 1.05, only=LEVEL_2),
        Target("gemm, syrk, trsm, symv: within 5% of SciPy", (SCIPY,), 1 / 1.05, only=LEVEL_3),
        Target(
            "nrm2, iamax: at most 0.75 x SciPy's time", (SCIPY,), 1 / 0.75, only="^(nrm2|iamax)"
        ),
        Target("4 rows: at most 0.75 x SciPy's time", (SCIPY,), 1 / 0.75, only="^4 rows"),
        Target("C-ordered bands unstaged, against SciPy's best", (SCIPY, FORTRAN), only="^banded"),
    ),
)
