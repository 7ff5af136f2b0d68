"""The examples, on each back end, against LAPACK."""

import importlib
import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
from harness import backends, on
from harness.tools import assert_close, random


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "examples")
    return importlib.import_module


def positive_definite(n, dtype):
    factor = random((n, n), dtype)
    product = factor @ factor.conj().T / (2 * n) + np.eye(n, dtype=dtype)
    return (product + product.conj().T) / 2


# One real and one complex, one of each precision and one of each order.
VARIANTS = [("float64", "C"), ("complex64", "F")]
variants = pytest.mark.parametrize("dtype, order", VARIANTS)


@variants
def test_lu(backend, example, dtype, order):
    a = np.array(random((19, 14), dtype), order=order)
    factors = backend.array(a)
    pivots = example("lu").lu(factors)
    want, want_pivots, _ = scipy.linalg.get_lapack_funcs("getrf", [a])(a)
    assert pivots == want_pivots.tolist()
    assert_close(backend.numpy(factors), want, roundings=200)


def test_lu_passes_over_a_zero_column(example):
    a = np.array([[0.0, 1, 2], [0, 2, 1], [0, 4, 4]])
    want, want_pivots, _ = scipy.linalg.lapack.dgetrf(a)
    assert example("lu").lu(a) == want_pivots.tolist()
    assert_close(a, want)


@variants
def test_cholesky(backend, example, dtype, order):
    a = positive_definite(19, dtype)
    factor = backend.array(np.array(np.where(np.tri(19), a, 7), order=order))
    example("cholesky").cholesky(factor, block=8)
    want = np.where(np.tri(19), scipy.linalg.cholesky(a, lower=True), 7)
    assert_close(backend.numpy(factor), want, roundings=20)


def test_cholesky_refuses_an_indefinite_matrix(example):
    with pytest.raises(ValueError, match="not positive definite"):
        example("cholesky").cholesky(np.array([[1.0, 2], [2, 1]]))


@variants
def test_qr(backend, example, dtype, order):
    a = np.array(random((12, 12), dtype), order=order)
    factors = backend.array(a)
    taus = example("qr").qr(factors)
    (want, want_taus), _ = scipy.linalg.qr(a, mode="raw")
    assert_close(backend.numpy(factors), want, roundings=500)
    assert_close(np.array(taus, dtype), want_taus, roundings=500)


@variants
def test_cholesky_qr_needs_its_second_pass(backend, example, dtype, order):
    module, eps = example("cholesky_qr"), np.finfo(dtype).eps
    a = np.array(module.ill_conditioned_block(2000, 7, 0.1 / eps**0.5, dtype), order=order)
    once, twice = backend.array(a), backend.array(a)
    module.cholesky_qr(once)
    r = backend.numpy(module.cholesky_qr_twice(twice))
    once, q = (backend.numpy(each).astype(complex) for each in (once, twice))
    assert module.distance_from_orthonormal(once) > 300 * eps
    assert module.distance_from_orthonormal(q) < 60 * eps
    assert not np.tril(r, -1).any()
    assert_close((q @ r).astype(np.result_type(dtype, "complex64")), a)


@variants
def test_conjugate_gradient(backend, example, dtype, order):
    a, b = np.array(positive_definite(40, dtype), order=order), random(40, dtype)
    solve = example("conjugate_gradient").conjugate_gradient
    x = solve(backend.array(a), backend.array(b), tolerance=np.finfo(dtype).eps.item())
    assert_close(backend.numpy(x), scipy.linalg.solve(a, b, assume_a="pos"), roundings=100)


@on("cupy", "cupy_vendor")
@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_graph_solver_reads_a_new_right_hand_side_at_each_run(backend, example, dtype):
    a, b = positive_definite(40, dtype), backend.array(np.zeros(40, dtype))
    solver = example("graph_cg").GraphSolver(backend.array(a), b, steps=30)
    for right in (random(40, dtype, 1), np.zeros(40, dtype), random(40, dtype, 2)):
        b.set(right)
        solver.run()
        assert_close(backend.numpy(solver.x), scipy.linalg.solve(a, right), roundings=100)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_kalman(backend, example, dtype):
    kalman = example("kalman")
    model, x, p, measured = kalman.tracking_problem(37, 4)
    # No matrix is left symmetric or the same for all filters, unless it has to be.
    model = model._replace(h=model.h + random((3, 6)) / 4, r=positive_definite(3, "float64"))
    p *= np.linspace(1, 2, len(p))[:, None, None]
    send = partial(backend.array, dtype=dtype)
    states, covariances = send(x), send(p)
    bank = kalman.FilterBank(kalman.Model(*map(send, model)), states, covariances)
    for z in measured:
        bank.step(send(z))
        x, p = kalman.plain_step(np, model, x, p, z)
    assert_close(backend.numpy(states), x, roundings=100)
    assert_close(backend.numpy(covariances), p, roundings=100)


ON_ANY_DEVICE = ["lu", "conjugate_gradient", "cholesky", "qr", "cholesky_qr", "kalman"]


@pytest.mark.parametrize("name", [*ON_ANY_DEVICE, pytest.param("graph_cg", marks=pytest.mark.gpu)])
def test_main_prints_a_small_residual_for_each_library(example, name, capsys):
    example(name).main()
    residuals = dict(re.findall(r"^(\w+): .* = (\S+)$", capsys.readouterr().out, re.MULTILINE))
    assert list(residuals) == ["NumPy"] * (name != "graph_cg") + ["CuPy"] * (
        not backends.why_no_gpu()
    )
    assert all(float(residual) < 1e-9 for residual in residuals.values())
