"""Calls on operands far larger than the cache."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import blasfacade as bf

from ..report import CEILING
from ..shapes import Shapes
from ..suite import DTYPES, Case, Seconds, Settings, Suite, Target
from . import device, problems
from .problems import Problem, is_complex, name_for

PEERS = ("cuBLAS", "PyTorch")


def measure(make: Callable[..., Problem], *arguments: Any, ceiling: bool = True) -> Seconds:
    problem = make(*arguments)
    with bf.options(allow_copies=False):
        problem.check(problem.calls)
    seconds = device.time_queued(problem.calls)
    if ceiling:
        seconds[CEILING] = device.ceiling(problem.traffic, problem.writes)
    return seconds


def level1_cases(settings: Settings) -> Iterator[Case]:
    shapes = Shapes(settings)
    routines = "scal", "axpy", "axpby", "dot", "nrm2", "asum", "iamax"
    for routine, dtype, factor in product(routines, DTYPES, (1, 3)):
        n = shapes.elements(dtype) * factor + factor // 2
        yield Case(routine, f"{dtype} {n}", partial(measure, problems.level1, routine, dtype, n))


def gemv_cases(settings: Settings) -> Iterator[Case]:
    shapes = Shapes(settings)
    for dtype, order in product(DTYPES, "FC"):
        forms = [("gemv", f"{trans} ", problems.gemv, trans) for trans in "NT"]
        forms += [("ger", "", problems.ger, "ger")]
        if is_complex(dtype):
            forms += [("gemv", "C ", problems.gemv, "C"), ("ger", "conj ", problems.ger, "gerc")]
        for layout, m, n in shapes.matrices(dtype, order):
            shape = "square" if max(m, n) < 2 * min(m, n) else "skinny"
            for routine, note, make, form in forms:
                run = partial(measure, make, form, dtype, layout, m, n)
                yield Case(f"{shape} {routine}", f"{note}{dtype} {layout} {m} x {n}", run)


def triangular_cases(settings: Settings) -> Iterator[Case]:
    shapes = Shapes(settings)
    for routine, dtype in product(("trmv", "symv", "syr", "tpmv", "spmv", "spr"), DTYPES):
        layouts = ("packed", "packed") if "p" in routine else ("F", "C")
        forms = "NT" if routine.startswith("t") else "N"
        group = "/".join(dict.fromkeys([routine, name_for(routine, "complex64")]))
        for (odd, layout), uplo, trans in product(enumerate(layouts), "LU", forms):
            n = shapes.order(2 * shapes.elements(dtype), bool(odd))
            run = partial(measure, problems.triangle, routine, dtype, layout, uplo, n, trans)
            yield Case(group, f"{dtype} {layout} {uplo}{trans * (forms != 'N')} {n}", run)


def level3_cases(settings: Settings) -> Iterator[Case]:
    n = 24 if settings.quick else 4096
    run = partial(measure, ceiling=False)
    for dtype, layout in product(DTYPES, ("F", "C", "C block")):
        for routine in ("gemm", "syrk", "trsm"):
            level3 = partial(run, problems.level3, routine, dtype, layout, n)
            yield Case(routine, f"{dtype} {layout} {n}", level3)


LEVEL1 = Suite(
    "Level 1 on 256 and 768 MiB",
    level1_cases,
    (
        Target("At least 90% of the ceiling", (CEILING,), 0.9),
        Target("At least 0.97 x cuBLAS", ("cuBLAS",), 0.97),
    ),
)
GEMV = Suite(
    "gemv and ger on 256 MiB, square and skinny",
    gemv_cases,
    (
        Target("Mean at least 95% of the ceiling", (CEILING,), 0.95, "mean"),
        Target("No case under 85% of the ceiling", (CEILING,), 0.85),
        Target("No case under 0.97 x the best peer", PEERS, 0.97),
    ),
)
TRIANGULAR = Suite(
    "Triangular, Hermitian and packed routines on triangles of 256 MiB",
    triangular_cases,
    (
        Target("At least 60% of the ceiling", (CEILING,), 0.6),
        Target("At least 0.97 x cuBLAS", ("cuBLAS",), 0.97),
    ),
)
LEVEL3 = Suite(
    "Level 3 in Fortran order, C order and sub-blocks",
    level3_cases,
    (Target("Within 5% of cuBLAS's time", ("cuBLAS",), 1 / 1.05),),
)
