"""NumPy's and SciPy's wheels each carry an OpenBLAS, whose idle threads spin and take the cores."""

import os
import time
from collections.abc import Iterator
from functools import cache, partial
from itertools import product
from unittest import mock

import numpy as np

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
REMEDIES = ("no remedy", "OPENBLAS_THREAD_TIMEOUT=4")
JOBS = {"gemv": 1500, "gemm": 300}  # the first runs in our own loops, the second in SciPy's BLAS


def mean_time(call: Call, quick: bool) -> float:
    """The fight comes and goes, so the best batch would hide it."""
    let_threads_sleep()
    call()
    count, start = 0, time.perf_counter()
    while (spent := time.perf_counter() - start) < (0 if quick else 0.2) or not count:
        call()
        count += 1
    return spent / count


def time_pair(routine: str, apart: bool, quick: bool) -> float:
    """Seconds for one product by NumPy and one by us."""
    rng, n = np.random.default_rng(0), 32 if quick else JOBS[routine]
    a, b = rng.standard_normal((n, n)), rng.standard_normal((n, n) if routine == "gemm" else n)
    c = np.empty_like(b)
    ours, numpys = partial(getattr(bf, routine), a, b, c), partial(np.matmul, a, b, c.copy())
    require_close(OURS, ours(), numpys())
    calls = [ours, numpys] if apart else [lambda: (numpys(), ours())]
    return sum(mean_time(call, quick) for call in calls)


def time_pairs(apart: bool, quick: bool) -> dict[str, float]:
    return {routine: time_pair(routine, apart, quick) for routine in JOBS}


@cache
def in_new_process(remedy: str, quick: bool) -> dict[str, float]:
    """OpenBLAS reads its variables once, when it is loaded."""
    variable, _, value = remedy.partition("=")
    with mock.patch.dict(os.environ, {variable: value} if value else {}), new_process() as process:
        return process.submit(time_pairs, remedy == APART, quick).result()


def measure(routine: str, remedy: str, quick: bool) -> Seconds:
    mixed, apart = (in_new_process(each, quick)[routine] for each in (remedy, APART))
    return {OURS: mixed, APART: apart}


def cases(settings: Settings) -> Iterator[Case]:
    for routine, remedy in product(JOBS, REMEDIES):
        yield Case(routine, f"with {remedy}", partial(measure, routine, remedy, settings.quick))


SUITE = Suite(
    "NumPy's @ and a blasfacade call in turns: gemv at n = 1500, gemm at n = 300",
    cases,
    tuple(Target(f"With {remedy}", (APART,), only=f"{remedy}$") for remedy in REMEDIES),
)
