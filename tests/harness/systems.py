"""Batches of linear systems, and their checks against LAPACK in double precision."""

import numpy as np
import scipy.linalg

import blasfacade as bf

from .arena import arena_of
from .case import Operand
from .layouts import LAYOUTS
from .tools import assert_close, random

DISTINCT = 5  # items, which a longer batch repeats in random order


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def wide(array):
    return array.astype(np.result_type(array, float))


def needing_pivots(n, dtype, count=DISTINCT):
    """Well conditioned, with pivots that win by too much for rounding to change them."""
    noise = random((count, n, n), dtype, n)
    noise /= 2 * np.sqrt(n) * abs(noise).max()
    phases = random((count, n, 1), dtype, n + 1)
    a = (np.eye(n) + np.tril(noise, -1)) @ (phases / abs(phases) * np.eye(n) + np.triu(noise))
    rng = np.random.default_rng(n)
    return np.array([item[rng.permutation(n)] for item in a], dtype)


def positive_definite(n, dtype, count=DISTINCT):
    a = wide(needing_pivots(n, dtype, count))
    a = a @ adjoint(a)
    return ((a + adjoint(a)) / 2).astype(dtype)


def triangle(n, uplo):
    return np.tri(n, dtype=bool) if uplo == "L" else np.tri(n, dtype=bool).T


def lu_factors(a):
    factors, pivots = zip(*map(scipy.linalg.lu_factor, wide(a)), strict=True)
    return np.array(factors), np.array(pivots, "int32")


def cholesky_factors(a, uplo):
    lower = np.linalg.cholesky(wide(a))
    return lower if uplo == "L" else adjoint(lower)


def check_system(
    backend, name, dtype, n, axes=(3,), *, a="C", b="C", k=2, shared=False, runner=None, **flags
):
    """`a` and `b` are layouts; the first also serves the integer arrays. k=None is a 1-D b."""
    labels = np.random.default_rng(0).permutation(np.arange(np.prod(axes, dtype=int)) % DISTINCT)
    labels = labels.reshape(axes)
    own = np.zeros((), int) if shared else labels
    matrices = (positive_definite if name.startswith("po") else needing_pivots)(n, dtype)
    used = triangle(n, flags["uplo"]) if "uplo" in flags else True
    plain = LAYOUTS["C" if LAYOUTS[a].is_unusual else a]
    stored, operands, want = matrices, {}, {}
    if name in ("getrf", "getrs"):
        factors, pivots = lu_factors(matrices)
        operands["pivots"] = Operand(pivots[own], plain, unread=name == "getrf")
    elif name != "solve":
        factors = cholesky_factors(matrices, flags["uplo"])
    if name.endswith("trf"):
        want["a"] = factors[labels]
    else:
        stored = matrices if name == "solve" else factors.astype(dtype)
        sides = random((DISTINCT, n, k or 1), dtype, 7)
        op = {"N": matrices, "T": matrices.swapaxes(1, 2), "C": adjoint(matrices)}
        op = wide(op[flags.get("trans", "N")])
        solved = np.linalg.solve(op[:1] if shared else op, wide(sides))
        index = (labels, ..., slice(None) if k else 0)
        operands["b"], want["b"] = Operand(sides[index], LAYOUTS[b]), solved[index]
    operands["a"] = Operand(stored[own], LAYOUTS[a], used=used)
    exact = {"pivots": pivots[labels]} if name == "getrf" else {}
    if not name.endswith("trs"):
        exact["info"] = np.zeros(own.shape, "int32")
        operands["info"] = Operand(exact["info"], plain, unread=True)

    arena = arena_of(backend, dtype, **operands)

    def call():
        return getattr(bf, name)(**arena.arguments, **flags)

    returned = runner(call) if runner else call()
    assert returned is arena.arguments[{"getrf": "pivots", "potrf": "a"}.get(name, "b")]
    got, damage = arena.collect([*want, *exact])
    assert damage is None
    for key, values in exact.items():
        np.testing.assert_array_equal(got[key], values)
    for key, values in want.items():
        cells = operands[key].used
        assert_close(np.where(cells, got[key], 0), np.where(cells, values, 0), 30 + n)
