"""Banded products. cuBLAS's time is quadratic in n, so it only joins in on short bands."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

import blasfacade as bf

from ..report import CEILING
from ..suite import DTYPES, OURS, Case, Seconds, Settings, Suite, Target, require_close
from . import device, large, problems
from .problems import name_for
from .shapes import Shapes

ROUTINES = ("gbmv", "sbmv", "tbmv")
WINDOW = 64
LINEAR = "4 x the time at n/4"


def dense(ab: Any, above: int, hermitian: bool) -> Any:
    n = ab.shape[1]
    a = sum(np.eye(n, k=above - row) * diagonal for row, diagonal in enumerate(ab))
    return np.tril(a, -1) + np.tril(a, -1).conj().T + np.diag(ab[0].real) if hermitian else a


def measure(routine: str, dtype: str, order: str, diagonals: int, n: int) -> Seconds:
    ab, x = device.matrix(diagonals, n, dtype, order), device.vector(n, dtype)
    y, above = device.copy(x), diagonals // 2 if routine == "gbmv" else 0
    flags = {"kl": diagonals - 1 - above, "ku": above} if routine == "gbmv" else {"uplo": "L"}
    operands = (ab, y) if routine == "tbmv" else (ab, x, y)
    ours = partial(getattr(bf, name_for(routine, dtype)), *operands, **flags)
    ours()
    # Three windows along the diagonal are checked on the host, less the rows that a cut spoils.
    for start in (0, n // 3, n - WINDOW):
        window = slice(start, start + WINDOW)
        part = ab.T[window].get().T if order == "F" else np.array([r[window].get() for r in ab])
        expected = (dense(part, above, routine == "sbmv") * x[window].get()).sum(axis=1)
        kept = slice(diagonals if start else 0, -diagonals if window.stop < n else None)
        require_close(OURS, y[window].get()[kept], expected[kept])
    traffic = ab.nbytes + 2 * x.nbytes
    return {**device.time_queued({OURS: ours}), CEILING: device.ceiling(traffic, writes=False)}


def growth(routine: str, order: str, n: int) -> Seconds:
    full, quarter = (measure(routine, "float64", order, 5, size)[OURS] for size in (n, n // 4))
    return {OURS: full, LINEAR: 4 * quarter}


def cases(settings: Settings) -> Iterator[Case]:
    shapes = Shapes(settings)
    for routine, dtype, order in product(ROUTINES, DTYPES, "FC"):
        for diagonals in shapes.pick(3, 5, 9):
            n = shapes.elements("float64") // 4
            run = partial(measure, routine, dtype, order, diagonals, n)
            group = "sbmv/hbmv" if routine == "sbmv" else routine
            yield Case(group, f"{dtype} {order} {diagonals} x {n}", run)
    long, short = (1024, 256) if settings.quick else (2**25, 2**17)
    for routine in ROUTINES:
        for order in "FC":
            run = partial(growth, routine, order, long)
            yield Case("growth", f"{routine} float64 {order} 5 x {long}", run)
        run = partial(large.measure, problems.band, routine, "float64", 5, short, ceiling=False)
        yield Case("short", f"{routine} float64 F 5 x {short}", run)


SUITE = Suite(
    "Banded products with 3 to 9 diagonals and 2^23 rows",
    cases,
    (
        Target("At least 60% of the ceiling", (CEILING,), 0.6),
        Target("Linear: 4 x the rows take at most 5 x the time", (LINEAR,), 0.8),
    ),
)
