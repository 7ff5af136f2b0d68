"""Decorated functions against their undecorated selves, on either kind of device."""

from collections.abc import Callable
from functools import cache, partial
from itertools import cycle
from typing import Any

import numpy as np
import scipy.linalg

import blasfacade as bf
from examples.conjugate_gradient import conjugate_gradient
from examples.lu import lu

from ..baselines import plain_conjugate_gradient
from ..machine import Machine, on_host
from ..report import CEILING
from ..suite import OURS, Call, Seconds, require_close, time_calls

UNDECORATED = "undecorated"
# Takes a, b, a tolerance and the steps that reach it. Its result solves, and returns x.
Solver = Callable[[Any, Any, float, int], Call]


def both_forms(function: Any) -> dict[str, Any]:
    return {OURS: function, UNDECORATED: function.__wrapped__}


def race(machine: Machine, calls: dict[str, Call]) -> Seconds:
    """In streaks, since a graph is made for arguments that come a second time."""
    return time_calls(calls, rounds=3, streak=4, budget=0.3, wait=machine.wait)


@cache
def system(n: int, steps: int) -> tuple[Any, Any, float, Any]:
    """A, b, a tolerance that exactly `steps` steps reach, and x at that point.

    With eigenvalues at Chebyshev's points the residual falls steadily, to about 1e-6, and rounding
    does not delay it. So a step more or fewer changes x by far more than the check allows.
    """
    basis = np.linalg.qr(np.random.default_rng(0).standard_normal((n, n)))[0]
    eigenvalues = np.cosh(np.log(1e6) / steps) + np.cos(np.pi * (np.arange(n) + 0.5) / n)
    a, b = (basis * eigenvalues) @ basis.T, basis.sum(axis=1)
    before, x, after = (plain_conjugate_gradient(a, b, steps + more) for more in (-1, 0, 1))
    if min(np.abs(other - x).max() for other in (before, after)) < 1e-9 * np.abs(x).max():
        raise AssertionError("the check could not tell the number of steps")
    tolerance = np.sqrt(np.linalg.norm(b - a @ before) * np.linalg.norm(b - a @ x) / (b @ b))
    return a, b, float(tolerance), x


def undecorated_solver(a: Any, b: Any, tolerance: float, steps: int) -> Call:
    return partial(conjugate_gradient.__wrapped__, a, b, tolerance)


def measure_cg(machine: Machine, n: int, steps: int, peer: str, solver: Solver) -> Seconds:
    """Seconds for a step, with its share of the setting up."""
    *host, tolerance, expected = system(n, steps)
    a, b = (machine.tiled(array, 1) for array in host)
    calls = {
        OURS: partial(conjugate_gradient, a, b, tolerance),
        peer: solver(a, b, tolerance, steps),
    }
    for who, call in calls.items():
        require_close(who, on_host(call()), expected)
    return {who: time / steps for who, time in race(machine, calls).items()}


def measure_lu(machine: Machine, n: int, addresses: int) -> Seconds:
    """Each call first copies the matrix, to the next of so many addresses."""
    host = np.random.default_rng(0).standard_normal((n, n))
    expected, expected_pivots = scipy.linalg.lu_factor(host)
    gap = 64  # elements, which keeps the alignment
    a, room = machine.tiled(host, 1), machine.library.empty(n * n + gap * addresses)
    targets = cycle([room[gap * k :][: n * n].reshape(n, n) for k in range(addresses)])

    def factorise(function: Callable[[Any], Any]) -> tuple[Any, Any]:
        factors = bf.copy(a, next(targets))
        return factors, function(factors)

    calls = {who: partial(factorise, function) for who, function in both_forms(lu).items()}
    for who in (OURS, OURS, UNDECORATED):  # a later call may be replayed in another way
        factors, pivots = map(on_host, calls[who]())
        require_close(who, factors, expected)
        require_close(who, pivots, expected_pivots)
    return race(machine, calls)


@bf.jit
def chain(alpha: float, p: Any, x: Any, q: Any, r: Any) -> Any:
    bf.axpy(alpha, p, x)
    bf.axpy(-alpha, q, r)
    return bf.dot(r, r)


def measure_chain(machine: Machine) -> Seconds:
    """The fewest bytes are those of reading four vectors and writing two."""
    period, alpha = 1024, 0.75
    copies = machine.size // (8 * period)
    p, x, q, r = np.random.default_rng(0).standard_normal((4, period))
    vectors = [machine.tiled(values, copies) for values in (p, x, q, r)]
    calls = {who: partial(each, alpha, *vectors) for who, each in both_forms(chain).items()}
    for who, call in calls.items():
        x, r = x + alpha * p, r - alpha * q
        require_close(who, on_host(call()), copies * (r * r).sum())
        for end in (slice(period), slice(-period, None)):
            require_close(who, on_host(vectors[1][end]), x)
            require_close(who, on_host(vectors[3][end]), r)
    runs = [machine.time(calls) for _ in range(3)]
    best = {who: min(run[who] for run in runs) for who in calls}
    return best | {CEILING: machine.ceiling(6 * machine.size, True)}
