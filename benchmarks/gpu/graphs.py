"""Work replayed from CUDA graphs, where the host costs nothing."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import cupy
import numpy as np

from examples.graph_cg import GraphSolver

from ..baselines import plain_conjugate_gradient, torch_conjugate_gradient
from ..shapes import Shapes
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


def torch_graph(call: Call) -> Call:
    torch = device.torch()
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    device.wait()
    with torch.cuda.stream(side):
        call()  # cuBLAS sets itself up for this stream outside the capture
    device.wait()
    with torch.cuda.graph(graph, stream=side):
        result = call()

    def run() -> Any:
        graph.replay()
        return result

    return run


def conjugate_gradients(n: int, in_graph: bool) -> Seconds:
    """Seconds for a step. No contender has a stopping test, and CuPy cannot capture cuBLAS."""
    rng = np.random.default_rng(0)
    noise, solution = rng.standard_normal((n, n)) / np.sqrt(8 * n), rng.standard_normal(n)
    host = noise + noise.T + 1.5 * np.eye(n)  # eigenvalues from 0.5 to 2.5
    a, b = cupy.asarray(host), cupy.asarray((host * solution).sum(axis=1))
    solver = GraphSolver(a, b, STEPS)

    def eager() -> Any:
        solver._solve(STEPS)  # the calls that the graph holds
        return solver.x

    calls: dict[str, Call] = {OURS: solver.run if in_graph else eager}
    if not in_graph:
        calls["CuPy"] = partial(plain_conjugate_gradient, cupy, a, b, STEPS)
    if device.torch():
        peer = partial(torch_conjugate_gradient, *device.tensors(a, b), STEPS)
        calls["PyTorch"] = torch_graph(peer) if in_graph else peer
    for who, call in calls.items():
        x: Any = call()
        require_close(who, x.cpu().numpy() if who == "PyTorch" else x.get(), solution)
    seconds = time_calls(calls, rounds=5, batch=0.005, wait=device.wait)
    return {who: time / STEPS for who, time in seconds.items()}


def cg_cases(settings: Settings) -> Iterator[Case]:
    n = 96 if settings.quick else 1024
    for group in ("eager", "graph"):
        yield Case(group, f"float64 {n}", partial(conjugate_gradients, n, group == "graph"))


MID = Suite(
    "Mid sizes, n = 256 to 4096, replayed in a graph",
    mid_cases,
    (Target("Never under 0.95 x cuBLAS", ("cuBLAS",), 0.95),),
)
CG = Suite(
    "A step of conjugate gradients, eager and in a graph",
    cg_cases,
    (Target("No slower than a peer that runs the same way", ("CuPy", "PyTorch"), 1),),
)
