"""Loops of products on short vectors, which a GPU runs as one kernel on many blocks."""

import numpy as np
import pytest
from harness import on
from harness.tools import assert_close, random
from jit_tools import RECORDABLE

import blasfacade as bf

STEPS = 5


@bf.jit
def singular_pair(a, u, v, steps):
    def step(_):
        bf.gemv(a, v, u, 1 / bf.nrm2(v), 0.5)
        bf.gemv(a, u, v, trans="C")
        return bf.nrm2(v)

    return bf.while_loop(lambda size: size > 0, step, bf.nrm2(v), max_steps=steps)


@on(*RECORDABLE)
@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_each_step_sees_the_whole_of_the_one_before(backend, dtype):
    for m, n in (3, 5), (1, 70), (1100, 13), (37, 1301), (301, 299):
        a, u, v = random((m, 2 * n), dtype), random(m, dtype, 1), random((n, 2), dtype, 2)
        views = backend.array(a)[:, ::2], backend.array(u), backend.array(v)[:, 1]
        singular_pair(*views, STEPS)
        a, u, v = (each.astype(np.clongdouble) for each in (a[:, ::2], u, v[:, 1]))
        for _ in range(STEPS):
            u = a @ v / np.linalg.norm(v) + 0.5 * u
            v = a.conj().T @ u
        assert_close(backend.numpy(views[1]), u, roundings=200)
        assert_close(backend.numpy(views[2]), v, roundings=200)


@on(*RECORDABLE)
def test_a_loop_that_is_never_entered_writes_nothing(backend):
    a, u, v = (backend.array(each) for each in (np.ones((90, 80)), np.ones(90), np.zeros(80)))
    assert singular_pair(a, u, v, STEPS) == 0
    assert (backend.numpy(u).tolist(), backend.numpy(v).tolist()) == ([1] * 90, [0] * 80)


@on(*RECORDABLE)
@pytest.mark.parametrize(("dtype", "uplo"), [("float32", "L"), ("complex128", "U")])
def test_a_triangle_stands_for_its_matrix(backend, dtype, uplo):
    n = 203
    stored, x = random((n, n), dtype), random(n, dtype, 1)
    unused = np.triu_indices(n, 1) if uplo == "L" else np.tril_indices(n, -1)
    whole = stored.astype(np.clongdouble)
    whole[unused], stored[unused] = whole.conj().T[unused], np.nan
    np.fill_diagonal(whole, whole.diagonal().real)

    @bf.jit
    def power(a, x):
        def step(count):
            bf.copy(bf.hemv(a, x, alpha=0.125, uplo=uplo), x)
            return count + 1

        bf.while_loop(lambda count: count < STEPS, step, 0, max_steps=100)
        return x

    found = backend.numpy(power(backend.array(stored), backend.array(x)))
    for _ in range(STEPS):
        x = whole @ x / 8
    assert_close(found, x, roundings=200)


@on(*RECORDABLE)
@pytest.mark.parametrize(("beta", "expected"), [(0.5, 1), (1, 8), (0, 0)])
def test_an_alpha_that_comes_to_zero_still_applies_beta(backend, beta, expected):
    @bf.jit
    def relax(a, x, y, weight):
        def step(count):
            bf.gemv(a, x, y, 1 - weight, beta)
            return count + 1

        bf.while_loop(lambda count: count < 3, step, 0, max_steps=9)

    a, x, y = map(backend.array, (np.full((20, 3), np.nan), np.ones(3), np.full(20, 8.0)))
    relax(a, x, y, 1.0)
    assert backend.numpy(y).tolist() == [expected] * 20
