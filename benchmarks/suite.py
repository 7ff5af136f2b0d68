"""What a suite is made of, and the checks and host timers that suites share."""

import math
import multiprocessing
import time
import timeit
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

OURS = "blasfacade"
DTYPES = ("float32", "float64", "complex64", "complex128")

Call = Callable[[], object]
Loop = Callable[[int], object]
Seconds = dict[str, float]


@dataclass(frozen=True)
class Settings:
    quick: bool = False  # tiny operands: shows that the cases run, and its times mean nothing
    shapes_seed: int | None = None


@dataclass(frozen=True)
class Case:
    """`measure` makes the operands, checks the results and returns seconds by contender."""

    group: str
    name: str
    measure: Callable[[], Seconds]


@dataclass(frozen=True)
class Target:
    """A floor for speed: the time of the fastest contender in `against`, over ours."""

    text: str
    against: tuple[str, ...]
    at_least: float | None = None  # None reports the speed with no verdict
    of: Literal["worst", "mean"] = "worst"
    only: str = ""  # a regular expression, sought in "group name"


@dataclass(frozen=True)
class Suite:
    title: str
    cases: Callable[[Settings], Iterable[Case]]
    targets: tuple[Target, ...]
    furthest: int = 0  # how many cases its summary lists, as furthest from the ceiling


def new_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def let_threads_sleep() -> None:
    """Idle threads of a BLAS spin for a while, and would slow a contender that has its own."""
    for _ in range(50):
        start = time.process_time()
        time.sleep(0.006)  # longer than a clock tick, when other threads' times are brought up
        if time.process_time() - start < 0.001:
            break


def require_small(who: str, error: float, dtype: Any) -> None:
    """The bound leaves room for sums of 2^26 terms taken in different orders."""
    if not error <= (1e-3 if np.finfo(dtype).bits == 32 else 1e-10):
        raise AssertionError(f"{who} is wrong: relative error {error:.2g}")


def require_close(who: str, result: Any, expected: Any) -> None:
    """Compare host arrays. NumPy's BLAS is avoided, since its threads would spin afterwards."""
    result = np.asarray(result)
    error = np.abs(result - expected).max() / max(np.abs(expected).max(), np.finfo(float).tiny)
    require_small(who, float(error), np.result_type(result, np.float32))


def time_loops(
    loops: Mapping[str, Loop],
    *,
    rounds: int = 7,
    streak: int = 1,
    batch: float = 0.01,
    most: float = math.inf,
    wait: Call = lambda: None,
    rest: bool = False,
    budget: float = math.inf,
) -> Seconds:
    """The best wall-clock time of one call. Contenders take turns, so that drift hits them all.

    A loop makes the number of calls it is given, chosen to fill about `batch` seconds but no more
    than `most`. `wait` ends each batch, inside the timing. A turn is `streak` batches. With `rest`,
    it starts once the last contender's threads have stopped spinning. Slow calls are repeated until
    they have taken `budget` seconds, or twice.
    """

    def per_call(loop: Loop, count: int) -> float:
        wait()
        start = time.perf_counter()
        loop(count)
        wait()
        return (time.perf_counter() - start) / count

    counts = dict.fromkeys(loops, 1)
    times: dict[str, list[float]] = {who: [] for who in loops}
    for _ in range(rounds):
        for who, loop in loops.items():
            if rest:
                let_threads_sleep()
            for _ in range(streak):
                if len(times[who]) >= 2 and sum(times[who]) > budget:
                    break
                times[who].append(per_call(loop, counts[who]))
                counts[who] = max(1, round(min(most, batch / min(times[who]))))
    return {who: min(each) for who, each in times.items()}


def time_calls(calls: Mapping[str, Call], **how: Any) -> Seconds:
    """`time_loops` for functions. Checking their results beforehand also warms them up."""
    return time_loops({who: timeit.Timer(call).timeit for who, call in calls.items()}, **how)
