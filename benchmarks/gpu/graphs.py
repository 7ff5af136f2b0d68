"""Work replayed from CUDA graphs, where the host costs nothing."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import cupy
import numpy as np

from examples.graph_cg import GraphSolver

from ..baselines import plain_conjugate_gradient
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
from . import device, problems
from .problems import Problem
from .shapes import Shapes

CALLS_PER_GRAPH = 20
STEPS = 40


@cache
def stream() -> Any:
    return cupy.cuda.Stream()


def captured(call: Call) -> Call:
    stream().begin_capture()
    try:
        for _ in range(CALLS_PER_GRAPH):
            call()
    finally:
        graph = stream().end_capture()
    graph.launch()  # the first launch also uploads it
    return partial(graph.launch)


def replay(make: Callable[..., Problem], *arguments: Any) -> Seconds:
    with stream():
        problem = make(*arguments)
        calls = {OURS: problem.ours, "cuBLAS": problem.bare}
        problem.check(calls)
        seconds = device.time_queued({who: captured(call) for who, call in calls.items()}, 5, 2e-4)
    return {who: time / CALLS_PER_GRAPH for who, time in seconds.items()}


def mid_cases(settings: Settings) -> Iterator[Case]:
    shapes = Shapes(settings)
    for dtype in DTYPES:
        for n in [32] if settings.quick else shapes.pick(256, 512, 1001, 2048, 4096):
            jobs: dict[str, tuple[Any, ...]] = {
                "gemv N": (problems.gemv, "N", dtype, "F", n, n),
                "gemv T": (problems.gemv, "T", dtype, "F", n, n),
                "ger": (problems.ger, "ger", dtype, "F", n, n),
            }
            for routine in ("gbmv", "sbmv", "tbmv"):
                jobs[routine] = problems.band, routine, dtype, 5, n
            for routine in ("trmv", "symv", "syr", "tpmv", "spmv", "spr"):
                layout = "packed" if "p" in routine else "F"
                jobs[routine] = problems.triangle, routine, dtype, layout, "L", n
            for routine in ("scal", "axpy", "dot", "nrm2", "asum", "iamax"):
                jobs[routine] = problems.level1, routine, dtype, n
            for group, job in jobs.items():
                yield Case(group, f"{dtype} {n}", partial(replay, *job))


def conjugate_gradients(n: int) -> Seconds:
    rng = np.random.default_rng(0)
    noise, solution = rng.standard_normal((n, n)) / np.sqrt(8 * n), rng.standard_normal(n)
    host = noise + noise.T + 1.5 * np.eye(n)  # eigenvalues from 0.5 to 2.5
    a, b = cupy.asarray(host), cupy.asarray((host * solution).sum(axis=1))
    calls = {
        OURS: GraphSolver(a, b, STEPS).run,
        "CuPy": partial(plain_conjugate_gradient, cupy, a, b, STEPS),
    }
    for who, call in calls.items():
        require_close(who, call().get(), solution)
    seconds = time_calls(calls, rounds=5, batch=0.005, wait=device.wait)
    return {who: time / STEPS for who, time in seconds.items()}


def cg_cases(settings: Settings) -> Iterator[Case]:
    n = 96 if settings.quick else 1024
    yield Case("one step", f"float64 {n}", partial(conjugate_gradients, n))


MID = Suite(
    "Mid sizes, n = 256 to 4096, replayed in a graph",
    mid_cases,
    (Target("Never under 0.95 x cuBLAS", ("cuBLAS",), 0.95),),
)
CG = Suite(
    "Conjugate gradients in a graph",
    cg_cases,
    (Target("5 x plain CuPy per step", ("CuPy",), 5),),
)
