"""Work replayed from CUDA graphs, where the host costs nothing."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import cupy

from ..shapes import Shapes
from ..suite import DTYPES, OURS, Call, Case, Seconds, Settings, Suite, Target
from . import device, problems
from .problems import Problem

CALLS_PER_GRAPH = 20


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


MID = Suite(
    "Mid sizes, n = 256 to 4096, replayed in a graph",
    mid_cases,
    (Target("Never under 0.95 x cuBLAS", ("cuBLAS",), 0.95),),
)
