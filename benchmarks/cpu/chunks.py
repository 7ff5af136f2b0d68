"""blasfacade.dask against Dask's own expressions, with chunks in memory, on threads."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ..suite import OURS, Case, Seconds, Settings, Suite, Target, require_close, time_calls


def measure(routine: str, n: int, cuts: int, quick: bool) -> Seconds:
    import dask.array as da

    import blasfacade.dask as bfd

    rng, chunk = da.random.default_rng(0), n // cuts
    a, b = (rng.random((n, n), chunks=chunk).persist() for _ in range(2))
    x, y = (rng.random(n, chunks=chunk).persist() for _ in range(2))
    expressions = {
        "gemv N": (lambda: bfd.gemv(a, x), lambda: a @ x, lambda: a.dot(x)),
        "gemv T": (lambda: bfd.gemv(a, x, trans="T"), lambda: x @ a, lambda: a.T.dot(x)),
        "ger": (lambda: bfd.ger(x, y, a), lambda: a + da.outer(x, y), lambda: a + x[:, None] * y),
        "gemm": (lambda: bfd.gemm(a, b), lambda: a @ b, lambda: a.dot(b)),
    }

    def run(expression: Any) -> Any:
        return expression().persist()  # compute would add the cost of joining the chunks

    ours, *theirs = (partial(run, expression) for expression in expressions[routine])
    result = np.asarray(ours())
    for call in theirs:
        require_close(f"{OURS} or Dask", result, np.asarray(call()))
    calls = {OURS: ours, "one way": theirs[0], "another": theirs[1]}
    seconds = time_calls(calls, rounds=1) if quick else time_calls(calls, batch=0.1, rest=0.15)
    return {OURS: seconds.pop(OURS), "Dask": min(seconds.values())}


def cases(settings: Settings) -> Iterator[Case]:
    for routine, size in {"gemv N": 6000, "gemv T": 6000, "ger": 6000, "gemm": 2400}.items():
        for n, cuts in [(24, 3)] if settings.quick else [(size, 3), (size, 12)]:
            run = partial(measure, routine, n, cuts, settings.quick)
            yield Case(routine, f"{n} in chunks of {n // cuts}", run)


SUITE = Suite(
    "Dask arrays in float64, graph building included",
    cases,
    (Target("gemv and ger no slower than Dask's expressions", ("Dask",), 1, only="gemv|ger"),),
)
