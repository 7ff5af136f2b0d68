"""What the decorator costs: at each call, and when it records."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from typing import Any

import numpy as np

import blasfacade as bf

from ..machine import Machine, on_host
from ..suite import OURS, Case, Seconds, Settings, Suite, Target, require_close, time_loops

PLAIN, SCALED, ALLOWED = "plain call", "a tenth, scaled up", "allowed"
ALLOWED_PER_CALL, ALLOWED_PER_JOB = 3e-6, 1e-4
N, OPERAND_SETS = 64, 100


def measure_call(machine: Machine, name: str) -> Seconds:
    """Each call gets other arrays than the one before. `axpy` updates one, and `gemv` makes one."""
    rng, routine = np.random.default_rng(0), getattr(bf, name)
    matrices = rng.standard_normal((OPERAND_SETS, N, N))
    xs, ys = rng.standard_normal((2, OPERAND_SETS, N))
    send = partial(machine.tiled, copies=1)
    if name == "axpy":
        sets = [(0.5, send(x), send(y)) for x, y in zip(xs, ys, strict=True)]
        expected = 0.5 * xs + ys
    else:
        sets = [(send(a), send(x)) for a, x in zip(matrices, xs, strict=True)]
        expected = np.einsum("kij,kj->ki", matrices, xs)
    recordings = []

    @bf.jit
    def decorated(*arguments: Any) -> Any:
        recordings.append(name)
        return routine(*arguments)

    def loop(function: Callable[..., Any], count: int) -> None:
        for arguments in islice(cycle(sets), count):
            function(*arguments)

    require_close(OURS, [on_host(decorated(*arguments)) for arguments in sets], expected)
    loops = {OURS: partial(loop, decorated), PLAIN: partial(loop, routine)}
    seconds = time_loops(loops, rounds=12, batch=0.003, wait=machine.wait)
    if len(recordings) != 1:
        raise AssertionError(f"arrays of one layout were recorded {len(recordings)} times")
    return seconds | {ALLOWED: seconds[PLAIN] + ALLOWED_PER_CALL}


def first_call(machine: Machine, jobs: int) -> float:
    """The time to record and replay a running sum of rows, with new views for each job."""
    host = np.random.default_rng(0).standard_normal((jobs + 1, 16))
    rows = machine.tiled(host, 1)

    @bf.jit
    def accumulate(a: Any) -> None:
        for k in range(jobs):
            bf.axpy(1, a[k], a[k + 1])

    machine.wait()
    start = time.perf_counter()
    accumulate(rows)
    machine.wait()
    seconds = time.perf_counter() - start
    require_close(OURS, on_host(rows), host.cumsum(axis=0))
    return seconds


def measure_recording(machine: Machine, jobs: int) -> Seconds:
    first_call(machine, jobs // 10)  # compiles the kernels
    scaled = 10 * first_call(machine, jobs // 10)
    return {OURS: first_call(machine, jobs), SCALED: scaled, ALLOWED: jobs * ALLOWED_PER_JOB}


def cases(machine: Machine, settings: Settings, *job_counts: int) -> Iterator[Case]:
    for name in ("axpy", "gemv"):
        yield Case("a call of", name, partial(measure_call, machine, name))
    for jobs in [200] if settings.quick else job_counts:
        yield Case("recording", f"{jobs:,} jobs", partial(measure_recording, machine, jobs))


def cpu_cases(settings: Settings) -> Iterator[Case]:
    from ..cpu.machine import cpu

    return cases(cpu(settings), settings, 10_000, 100_000)


def gpu_cases(settings: Settings) -> Iterator[Case]:
    from ..gpu.machine import gpu

    return cases(gpu(settings), settings, 10_000)


TARGETS = (
    Target("One routine: within 3 µs of the plain call", (ALLOWED,), 1, only="^a call"),
    Target("Recording: a second for each 10,000 jobs", (ALLOWED,), 1, only="^recording"),
    Target("Recording: within 1.5 x linear time", (SCALED,), 1 / 1.5, only="^recording"),
)
CPU = Suite("The cost of jit on the CPU", cpu_cases, TARGETS)
GPU = Suite("The cost of jit on the GPU", gpu_cases, TARGETS)
