"""Banded products. cuBLAS's time is quadratic in n, so it only joins in on short bands."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle, product

from ..calls.problem import Problem, largest
from ..calls.timing import measure, race
from ..machine import Machine
from ..report import CEILING
from ..shapes import Shapes
from ..suite import DTYPES, OURS, Case, Seconds, Settings, Suite, Target
from . import large, problems
from .machine import gpu

ROUTINES = ("gbmv", "hbmv", "tbmv")
LINEAR = "4 x the time at n/4"


def band(routine: str, dtype: str, order: str, flags: str, diagonals: int, n: int) -> Problem:
    (uplo, trans), k = flags, diagonals - 1
    options = {
        "gbmv": {"kl": k // 2, "ku": k - k // 2, "trans": trans},
        "hbmv": {"uplo": uplo},
        "tbmv": {"uplo": uplo, "trans": trans},
    }[routine]
    return Problem(routine, dtype, 1, max(n, diagonals), k, (order,), options)


def growth(machine: Machine, routine: str, order: str, n: int) -> Seconds:
    sizes = (band(routine, "float64", order, "LN", 5, size) for size in (n, n // 4))
    full, quarter = (race(machine, problem)[OURS] for problem in sizes)
    return {OURS: full, LINEAR: 4 * quarter}


def cases(settings: Settings) -> Iterator[Case]:
    shapes, machine = Shapes(settings), gpu(settings)
    flags = cycle(["LN", "UT", "UN", "LT", "LN"])
    for routine, dtype, order in product(ROUTINES, DTYPES, "FC"):
        make = partial(band, routine, dtype, order)
        for diagonals in shapes.pick(3, 5, 9):
            problem = make(next(flags), diagonals, shapes.elements("float64") // 4)
            yield Case(f"narrow {routine}", str(problem), partial(measure, machine, problem))
        for diagonals in shapes.pick(17, 33, 64, 129, 300, 1001):
            problem = largest(partial(make, next(flags), diagonals), machine.size)
            yield Case(f"wide {routine}", str(problem), partial(measure, machine, problem))
    long, short = (1024, 256) if settings.quick else (2**25, 2**17)
    for routine, order in product(ROUTINES, "FC"):
        run = partial(growth, machine, routine, order, long)
        yield Case("growth", f"{routine} float64 {order} 5 x {long}", run)
    for routine in ("gbmv", "sbmv", "tbmv"):
        run = partial(large.measure, problems.band, routine, "float64", 5, short, ceiling=False)
        yield Case("short", f"{routine} float64 F 5 x {short}", run)


SUITE = Suite(
    "Banded products: 3 to 9 diagonals with 2^23 rows, and 17 to 1001 in 256 MiB",
    cases,
    (
        Target("None under 70% of the ceiling", (CEILING,), 0.7),
        Target("Linear: 4 x the rows take at most 5 x the time", (LINEAR,), 0.8),
    ),
)
