"""blasfacade.dask against Dask's own expressions, with chunks in memory, on threads."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ..suite import OURS, Case, Seconds, Settings, Suite, Target, require_close, time_calls


def measure(routine: str, n: int, cuts: int, quick: bool) -> Seconds:
    import dask.array as da

    import blasfacade.dask as bfd

    warnings.simplefilter("ignore", da.PerformanceWarning)  # any outer product has more chunks
    rng, chunk = da.random.default_rng(0), n // cuts
    a = rng.random((n, n), chunks=chunk).persist()
    x, y = (rng.random(n, chunks=chunk).persist() for _ in range(2))
    expressions = {
        "gemv N": (lambda: bfd.gemv(a, x), lambda: a @ x, lambda: a.dot(x)),
        "gemv T": (lambda: bfd.gemv(a, x, trans="T"), lambda: x @ a, lambda: a.T.dot(x)),
        "ger": (lambda: bfd.ger(x, y, a), lambda: a + da.outer(x, y), lambda: a + x[:, None] * y),
    }

    def run(expression: Any) -> Any:
        return expression().persist()  # compute would add the cost of joining the chunks

    ours, *theirs = (partial(run, expression) for expression in expressions[routine])
    sample = (slice(None, None, 7),) * 2 if routine == "ger" else ...
    for call in theirs:
        require_close(f"{OURS} or Dask", np.asarray(ours()[sample]), np.asarray(call()[sample]))
    calls = {OURS: ours, "one way": theirs[0], "another": theirs[1]}
    seconds = time_calls(calls, rounds=1, streak=1 if quick else 4, rest=not quick)
    return {OURS: seconds.pop(OURS), "Dask": min(seconds.values())}


def cases(settings: Settings) -> Iterator[Case]:
    for routine in ("gemv N", "gemv T", "ger"):
        for n, cuts in [(24, 3)] if settings.quick else [(6000, 3), (4000, 8)]:
            run = partial(measure, routine, n, cuts, settings.quick)
            yield Case(routine, f"{n} in chunks of {n // cuts}", run)


SUITE = Suite(
    "Dask arrays in float64, graph building included",
    cases,
    (Target("gemv and ger no slower than Dask's expressions", ("Dask",), 1),),
)
