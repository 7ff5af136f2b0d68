"""The examples, against the same loops in NumPy's expressions."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from examples.conjugate_gradient import conjugate_gradient, positive_definite_system
from examples.lu import lu

from ..baselines import plain_conjugate_gradient
from ..suite import (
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

STEPS = 50


def numpy_lu(a: Any) -> None:
    for k in range(len(a)):
        p = k + np.abs(a[k:, k]).argmax()
        a[[k, p]] = a[[p, k]]
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])


def factorisations(n: int, order: str) -> dict[str, Call]:
    a = np.random.default_rng(0).standard_normal((n, n))

    def factors(factorise: Callable[[Any], object]) -> Any:
        factorise(copy := np.array(a, order=order))
        return copy

    return {OURS: partial(factors, lu), "NumPy": partial(factors, numpy_lu)}


def solves(n: int, order: str) -> dict[str, Call]:
    a, b = positive_definite_system(n)
    a = np.array(a, order=order)
    return {
        OURS: partial(conjugate_gradient, a, b, tolerance=0, max_steps=STEPS),
        "NumPy": partial(plain_conjugate_gradient, a, b, STEPS),
    }


def measure(make: Callable[..., dict[str, Call]], n: int, order: str, quick: bool) -> Seconds:
    calls = make(n, order)
    start = time.perf_counter()
    expected = calls["NumPy"]()
    first = {"NumPy": time.perf_counter() - start}
    require_close(OURS, calls[OURS](), expected)
    if first["NumPy"] > 0.3:
        del calls["NumPy"]  # a run this long is not repeated
    return first | time_calls(calls, rounds=1, streak=1 if quick else 4, rest=not quick)


def cases(settings: Settings) -> Iterator[Case]:
    programs = {"LU": factorisations, "CG": solves}
    for name, n, order in product(programs, [64] if settings.quick else [64, 1000], "CF"):
        yield Case(name, f"{order} {n}", partial(measure, programs[name], n, order, settings.quick))


SUITE = Suite(
    "Whole programs in float64: unblocked LU, and 50 steps of conjugate gradients",
    cases,
    (Target("LU at n = 1000 at least 2 x NumPy", ("NumPy",), 2, only="LU . 1000"),),
)
