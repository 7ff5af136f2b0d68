"""Calls on operands from a few kilobytes to 256 MiB, against SciPy's BLAS."""

import math
import os
import sys
import threading
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, cycle, product
from typing import Any

import numpy as np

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
from .problems import FORTRAN, LEVEL_3, SCIPY, Calls, banded, dense, level1

LEVEL_2 = ("gemv N", "gemv T", "ger")
IN_SCIPY = ("symv", *LEVEL_3)  # both contenders use the same threads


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


def sample(result: Any) -> Any:
    """A few hundred places along each axis, evenly spread."""
    return np.asarray(result)[tuple(slice(None, None, n // 256 | 1) for n in np.shape(result))]


def check(calls: Calls) -> None:
    result = sample(without_copies(calls[OURS]))
    for who, call in calls.items():
        if who != OURS:
            require_close(f"{OURS} or {who}", result, sample(call()))


@contextmanager
def threads_pinned() -> Iterator[None]:
    """Some schedulers leave threads that they have just woken on one core, which stalls OpenBLAS.

    A pool's threads have consecutive numbers, so each gets a core of its own.
    """
    if sys.platform != "linux":
        yield
        return
    cores = sorted(os.sched_getaffinity(0))
    threads = sorted(map(int, os.listdir("/proc/self/task")))
    threads.remove(threading.get_native_id())
    for thread, core in zip([0, *threads], chain(cores[:1], cycle(cores[1:])), strict=False):
        os.sched_setaffinity(thread, {core})
    try:
        yield
    finally:
        for thread in [0, *threads]:
            os.sched_setaffinity(thread, cores)


def measure(make: Callable[..., Calls], routine: str, *arguments: Any, quick: bool) -> Seconds:
    calls = make(routine, *arguments)
    check(calls)
    with threads_pinned():
        if quick or routine in IN_SCIPY:
            return time_calls(calls, rounds=1 if quick else 20, batch=0.001, budget=0.1)
        # SciPy goes first, while the check has its threads awake.
        ours = {OURS: calls.pop(OURS)}
        theirs = time_calls(calls, rounds=12, batch=0.001, budget=0.1)
        return time_calls(ours, rounds=1, streak=12, batch=0.001, rest=True) | theirs


def mid_cases(settings: Settings) -> Iterator[Case]:
    run = partial(partial, measure, quick=settings.quick)
    jobs = [(size, "float64") for size in (5_000, 50_000, 500_000, 5_000_000, 30_000_000)]
    jobs += product((50_000, 5_000_000), ("float32", "complex64", "complex128"))
    for size, dtype in product([2**12], DTYPES) if settings.quick else jobs:
        n = size // np.dtype(dtype).itemsize
        for routine in ("scal", "axpy", "dot", "nrm2", "iamax"):
            yield Case(routine, f"{dtype} {n}", run(level1, routine, dtype, n))
        shapes = [(math.isqrt(n), math.isqrt(n))]
        shapes += [(12, n // 12), (n // 12, 12)] * (size in {2**12, 500_000})
        for routine, (m, k) in product(LEVEL_2, shapes):
            yield Case(routine, f"{dtype} F {m} x {k}", run(dense, routine, dtype, "F", m, k))


def large_cases(settings: Settings) -> Iterator[Case]:
    size, order = (2**15, 40) if settings.quick else (2**28, 1500)
    side, long = math.isqrt(size // 8), size // 32
    run = partial(partial, measure, quick=settings.quick)
    for routine, layout in product(LEVEL_2 + IN_SCIPY, ("F", "C", "F block", "C block")):
        if layout == "F block" and routine in IN_SCIPY:
            continue
        n = order if routine in LEVEL_3 else side
        yield Case(routine, f"{layout} {n} x {n}", run(dense, routine, "float64", layout, n, n))
    for routine, layout in product(LEVEL_2, "FC"):
        case = run(dense, routine, "float64", layout, 4, long)
        yield Case("4 rows", f"{routine} {layout} 4 x {long}", case)
    for routine, dtype in product(("nrm2", "iamax"), DTYPES):
        n = size // np.dtype(dtype).itemsize
        yield Case(routine, f"{dtype} {n}", run(level1, routine, dtype, n))
    for routine in ("gbmv", "sbmv", "tbmv"):
        # On 64 threads, SciPy's tbmv crashes beyond 2^16 rows.
        n = min(long // 4, 60_000) if routine == "tbmv" else long // 4
        yield Case("banded", f"{routine} C 5 x {n}", run(banded, routine, n))


WITHIN_5, THREE_QUARTERS = 1 / 1.05, 1 / 0.75
MID = Suite(
    "CPU calls on 5 kB to 30 MB",
    mid_cases,
    (
        Target("Mean no slower than SciPy", (SCIPY,), 1, "mean"),
        Target("None over 1.25 x SciPy's time", (SCIPY,), 1 / 1.25),
    ),
)
LARGE = Suite(
    "CPU calls on 256 MiB, and level 3: float64 unless named",
    large_cases,
    (
        Target(
            "gemv, ger: within 5% of SciPy's best order",
            (SCIPY, FORTRAN),
            WITHIN_5,
            only="^(gemv|ger)",
        ),
        Target(
            "gemm, syrk, trsm, symv: within 5% of SciPy",
            (SCIPY,),
            WITHIN_5,
            only="^(gemm|syrk|trsm|symv)",
        ),
        Target(
            "nrm2, iamax: at most 0.75 x SciPy's time",
            (SCIPY,),
            THREE_QUARTERS,
            only="^(nrm2|iamax)",
        ),
        Target("4 rows: at most 0.75 x SciPy's time", (SCIPY,), THREE_QUARTERS, only="^4 rows"),
    ),
)
