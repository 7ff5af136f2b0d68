"""Asking which route a call takes, and finding the sizes at which that changes."""

import functools
import itertools

import numpy as np

import blasfacade as bf
from blasfacade._backends.cuda.backend import record_launches
from blasfacade._call.options import changed_settings

from .routines import ROUTINES


def route_of(function, *arguments, **keywords):
    """The way of each job ("own", "vendor" or "stage"), each followed by the kernels launched."""
    taken = []
    record_launches(taken)
    try:
        with changed_settings(routes=taken):
            function(*arguments, **keywords)
    finally:
        record_launches(None)
    return tuple(step.partition("<")[0] for step in taken)


def edges(route_at, low, high):
    """Each n in the range whose route differs from that of n + 1, if no stretch is very short."""

    def within(first, last):
        if route_at(first) == route_at(last):
            return []
        if last == first + 1:
            return [first]
        middle = (first + last) // 2
        return within(first, middle) + within(middle, last)

    route_at = functools.cache(route_at)
    grid = sorted({round(n) for n in np.geomspace(low, high, 24)})
    return [edge for pair in itertools.pairwise(grid) for edge in within(*pair)]


def plain_route(backend, name, dtype, order="F", *, n, m=None, k=0):
    """Of a call on contiguous arrays of ones, with the sizes of `check`, and k off-diagonals."""
    routine, m = ROUTINES[name], n if m is None else m
    is_outer = routine.positional[0] == "x" and "a" in routine.positional
    shapes = {"a": (m, n), "ab": (k + 1, n), "ap": (n * (n + 1) // 2,)}
    shapes |= {"x": (m if is_outer else n,), "y": (n if is_outer else m,)}
    given = {"alpha": 0.5j if np.dtype(dtype).kind == "c" and "r2" in name else 0.5}
    given |= {key: backend.ones(shape, dtype, order) for key, shape in shapes.items()
              if key in routine.positional}  # fmt: skip
    given = {key: value for key, value in given.items() if key in routine.positional}
    if "uplo" in routine.signature:
        given["uplo"] = "U"
    if name == "gbmv":
        given |= {"kl": 0, "ku": k}
    return route_of(getattr(bf, name), **given)


def thresholds(backend, name, dtype, size, high, order="F", **sizes):
    """The values of one size, up to `high`, after which a plain call changes its route."""
    return edges(lambda n: plain_route(backend, name, dtype, order, **sizes, **{size: n}), 2, high)
