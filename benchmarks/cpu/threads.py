"""NumPy's and SciPy's wheels each carry an OpenBLAS, whose idle threads spin and take the cores."""

import os
import time
from collections.abc import Iterator
from functools import cache, partial
from statistics import median
from unittest import mock

import numpy as np
from scipy.linalg import lu_factor

import blasfacade as bf

from ..suite import (
    OURS,
    Call,
    Case,
    Seconds,
    Settings,
    Suite,
    Target,
    let_threads_sleep,
    new_process,
    require_close,
)

APART = "each in a loop of its own"
REMEDY = "OPENBLAS_THREAD_TIMEOUT=4"

Step = tuple[str, int]  # a routine and its order. Only our gemv runs on our own threads
Loop = tuple[Step, Step]
WITH_SCIPY = [
    (("gemv", n), (other, order))
    for other in ("gemm", "lu_factor")
    for n, order in [(300, 100), (1000, 200), (1500, 300), (3000, 300), (3000, 1000)]
]
WITH_NUMPY = [(("gemv", 1500), ("NumPy's gemv", 1500)), (("gemm", 300), ("NumPy's gemm", 300))]


def make_call(routine: str, n: int) -> Call:
    rng = np.random.default_rng(0)
    a = rng.standard_normal((n, n))
    if routine == "lu_factor":
        return partial(lu_factor, a, check_finite=False)
    b = rng.standard_normal((n, n) if routine.endswith("gemm") else n)
    if routine.startswith("NumPy"):
        return partial(np.matmul, a, b, np.empty_like(b))
    call = partial(getattr(bf, routine), a, b, np.empty_like(b))
    require_close(OURS, call(), a @ b)
    return call


def mean_time(calls: list[Call], quick: bool) -> float:
    """Of one turn of the loop. The fight comes and goes, so the best batch would hide it."""
    let_threads_sleep()
    count, start = 0, time.perf_counter()
    while (spent := time.perf_counter() - start) < (0 if quick else 0.2) or not count:
        for call in calls:
            call()
        count += 1
    return spent / count


def time_loop(loop: Loop, quick: bool) -> Seconds:
    calls = [make_call(routine, 32 if quick else n) for routine, n in loop]
    rounds = [
        (mean_time(calls, quick), sum(mean_time([call], quick) for call in calls))
        for _ in range(1 if quick else 5)
    ]
    return dict(zip((OURS, APART), map(median, zip(*rounds, strict=True)), strict=True))


@cache
def measure(loop: Loop, quick: bool, remedy: str = "") -> Seconds:
    """A remedy needs a new process, since OpenBLAS reads its variables when it is loaded."""
    if not remedy:
        return time_loop(loop, quick)
    variable, value = remedy.split("=")
    with mock.patch.dict(os.environ, {variable: value}), new_process() as process:
        return measure(loop, quick) | {OURS: process.submit(time_loop, loop, quick).result()[OURS]}


def cases(settings: Settings) -> Iterator[Case]:
    for loop in WITH_SCIPY + WITH_NUMPY:
        ours, other = (f"{routine} {n}" for routine, n in loop)
        run = partial(measure, loop, settings.quick)
        yield Case(ours, f"and {other}", run)
        if loop in WITH_NUMPY:
            yield Case(ours, f"and {other} with {REMEDY}", partial(run, REMEDY))


SUITE = Suite(
    "A blasfacade call in turns with one on OpenBLAS's threads: float64, of these orders",
    cases,
    (
        Target(
            "gemv and our gemm or SciPy's LU: within 1.15 x the same calls apart",
            (APART,),
            1 / 1.15,
            only="and (gemm|lu_factor)",
        ),
        Target("With NumPy's @", (APART,), only=r"NumPy's \w+ \d+$"),
        Target(f"With NumPy's @ and {REMEDY}", (APART,), only=f"{REMEDY}$"),
    ),
)
