"""NumPy's and SciPy's wheels each carry an OpenBLAS, whose idle threads spin and take the cores."""

import multiprocessing
import os
import time
import timeit
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import product
from statistics import median
from unittest import mock

import numpy as np

import blasfacade as bf

from ..suite import OURS, Case, Seconds, Settings, Suite, Target, require_close

APART = "no mixing"
ONE_THREAD = "NumPy's pool limited to 1"
REMEDIES = ("no remedy", "OPENBLAS_THREAD_TIMEOUT=4", "OPENBLAS_NUM_THREADS=1", ONE_THREAD)


def time_pair(routine: str, n: int, remedy: str, quick: bool) -> float:
    """Seconds for one product by NumPy and one by us: in turns, or each in a loop of its own."""
    if remedy == ONE_THREAD:
        from threadpoolctl import ThreadpoolController

        pools = ThreadpoolController()
        paths = [pool["filepath"] for pool in pools.info() if "numpy" in pool["filepath"]]
        pools.select(filepath=paths).limit(limits=1)
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((n, n)), rng.standard_normal((n, n) if routine == "gemm" else n)
    c = np.empty_like(b)
    ours, numpys = partial(getattr(bf, routine), a, b, c), partial(np.matmul, a, b, c)
    require_close(OURS, ours(), a @ b)
    calls = [ours, numpys] if remedy == APART else [lambda: (numpys(), ours())]
    # The fight comes and goes, so the best batch would hide it.
    count, rest = 1 if quick else 100, partial(time.sleep, 0 if quick else 0.2)
    return sum(median(timeit.repeat(call, rest, number=count)) for call in calls) / count


@cache
def in_new_process(routine: str, n: int, remedy: str, quick: bool) -> float:
    """OpenBLAS reads its variables once, when it is loaded."""
    variable, _, value = remedy.partition("=")
    with (
        mock.patch.dict(os.environ, {variable: value} if value else {}),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
    ):
        return process.submit(time_pair, routine, n, remedy, quick).result()


def measure(routine: str, n: int, remedy: str, quick: bool) -> Seconds:
    mixed, apart = (in_new_process(routine, n, each, quick) for each in (remedy, APART))
    return {OURS: mixed, APART: apart}


def cases(settings: Settings) -> Iterator[Case]:
    jobs = [("gemv", 32)] if settings.quick else [("gemv", 1500), ("gemm", 300)]
    for remedy, (routine, n) in product(REMEDIES, jobs):
        yield Case(remedy, f"({routine} {n})", partial(measure, routine, n, remedy, settings.quick))


SUITE = Suite(
    "A loop that alternates NumPy's @ with a blasfacade call",
    cases,
    tuple(Target(f"With {remedy}", (APART,), only=f"^{remedy}") for remedy in REMEDIES),
)
