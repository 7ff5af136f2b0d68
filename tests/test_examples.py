"""The examples, on each back end, with and without `jit`, against LAPACK."""

import importlib
import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from harness import backends, on
from harness.tools import assert_close, random

ROOT = Path(__file__).parents[1]


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    return importlib.import_module


@pytest.fixture(params=["decorated", "undecorated"])
def form(request, backend):
    """Gives a `jit` function in each of its two forms."""
    if request.param == "undecorated":
        return lambda function: function.__wrapped__
    if "offload" in backend.settings:
        pytest.skip("jit refuses offload")
    return lambda function: function


def positive_definite(n, dtype):
    factor = random((n, n), dtype)
    product = factor @ factor.conj().T / (2 * n) + np.eye(n, dtype=dtype)
    return (product + product.conj().T) / 2


# One real and one complex, one of each precision and one of each order.
VARIANTS = [("float64", "C"), ("complex64", "F")]
variants = pytest.mark.parametrize("dtype, order", VARIANTS)


@variants
@pytest.mark.parametrize("shape", [(19, 14), (6, 9)], ids=str)
def test_lu(backend, example, form, dtype, order, shape):
    # The second matrix replays the first one's record, with other pivots, two of them zero.
    for seed, zero_columns in enumerate([[], [0, 3]]):
        a = np.array(random(shape, dtype, seed), order=order)
        a[:, zero_columns] = 0
        factors = backend.array(a)
        pivots = form(example("lu").lu)(factors)
        want, want_pivots, _ = scipy.linalg.get_lapack_funcs("getrf", [a])(a)
        assert backend.owns(pivots)
        assert backend.numpy(pivots).tolist() == want_pivots.tolist()
        assert_close(backend.numpy(factors), want, roundings=200)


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


@pytest.mark.parametrize("dtype, order", [*VARIANTS, ("float32", "F"), ("complex128", "C")])
@pytest.mark.parametrize("shape", [(12, 12), (9, 5), (5, 9)], ids=str)
def test_qr(backend, example, form, dtype, order, shape):
    for seed, zero_columns in enumerate([[], [0, 3]]):
        a = np.array(random(shape, dtype, seed), order=order)
        a[:, zero_columns] = 0
        factors = backend.array(a)
        taus = form(example("qr").qr)(factors)
        (want, want_taus), _ = scipy.linalg.qr(a, mode="raw")
        assert_close(backend.numpy(factors), want, roundings=500)
        assert_close(backend.numpy(taus), want_taus, roundings=500)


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
def test_conjugate_gradient(backend, example, form, dtype, order):
    a = np.array(positive_definite(40, dtype), order=order)
    solve = form(example("conjugate_gradient").conjugate_gradient)
    for b in (random(40, dtype, 1), np.zeros(40, dtype), random(40, dtype, 2)):
        x = solve(backend.array(a), backend.array(b), tolerance=np.finfo(dtype).eps.item())
        assert backend.owns(x)
        assert_close(backend.numpy(x), scipy.linalg.solve(a, b, assume_a="pos"), roundings=100)


def test_conjugate_gradient_stops_at_either_limit(backend, example, form):
    a, b = positive_definite(40, "float64"), random(40)
    solve = form(example("conjugate_gradient").conjugate_gradient)
    first_step = b * (b @ b) / (b @ a @ b)
    for limit in ({"max_steps": 1}, {"tolerance": 0.99}):
        x = solve(backend.array(a), backend.array(b), **limit)
        assert_close(backend.numpy(x), first_step, roundings=100)


@on("numpy", "cupy")
@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_sparse_conjugate_gradient(backend, example, form, dtype):
    module = example("sparse_cg")
    a = module.poisson_matrix(5).astype(dtype)
    sparse = pytest.importorskip("cupyx.scipy.sparse") if backend.on_device else scipy.sparse
    multiply, solve = module.product_with(sparse.csr_matrix(a)), form(module.conjugate_gradient)
    for b in (random(25, dtype, 1), np.zeros(25, dtype), random(25, dtype, 2)):
        x = solve(multiply, backend.array(b), tolerance=np.finfo(dtype).eps.item())
        assert_close(backend.numpy(x), scipy.linalg.solve(a.toarray(), b), roundings=100)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_kalman(backend, example, form, dtype):
    kalman = example("kalman")
    model, x, p, measured = kalman.tracking_problem(37, 4)
    # No matrix is left symmetric or the same for all filters, unless it has to be.
    model = model._replace(h=model.h + random((3, 6)) / 4, r=positive_definite(3, "float64"))
    p *= np.linspace(1, 2, len(p))[:, None, None]
    send = partial(backend.array, dtype=dtype)
    states, covariances = send(x), send(p)
    sent = kalman.Model(*map(send, model))
    for z in measured:
        form(kalman.step)(sent, states, covariances, send(z))
        x, p = kalman.plain_step(np, model, x, p, z)
    assert_close(backend.numpy(states), x, roundings=100)
    assert_close(backend.numpy(covariances), p, roundings=100)


def test_refinement_reaches_double_precision(backend, example, form):
    a = random((40, 40))
    solve = form(example("refinement").refined_solution)
    # The later right-hand sides are out of float32's range.
    for solution in (random(40, seed=1), 1e-60 * random(40, seed=2), 1e60 * random(40, seed=3)):
        x, steps = solve(backend.array(a), backend.array(a @ solution))
        assert_close(backend.numpy(x), solution, roundings=10 * np.linalg.cond(a))
        assert 2 <= steps.item() <= 4
    rough, _ = solve(backend.array(a), backend.array(a @ solution), max_steps=1)
    assert 1e-9 < abs(backend.numpy(rough) - solution).max() / 1e60 < 1e-3


@pytest.mark.parametrize(
    "name", "lu conjugate_gradient sparse_cg cholesky qr cholesky_qr kalman refinement".split()
)
def test_main_prints_a_small_residual_for_each_library(example, name, capsys):
    example(name).main()
    residuals = dict(re.findall(r"^(\w+): .* = (\S+)$", capsys.readouterr().out, re.MULTILINE))
    assert list(residuals) == ["NumPy"] + ["CuPy"] * (not backends.why_no_gpu())
    assert all(float(residual) < 1e-9 for residual in residuals.values())


def run_page(name):
    (source,) = re.findall(r"```python\n(.*?)```", (ROOT / name).read_text("utf-8"), re.S)
    exec(source, names := {})
    return names


def test_the_readme_factors_as_lapack_does():
    a = np.random.default_rng(0).standard_normal((30, 30))
    expected = scipy.linalg.lu_factor(a)[0]
    run_page("README.md")["lu"](a)
    np.testing.assert_allclose(a, expected, atol=1e-12)


def test_the_page_on_jit_solves_its_system():
    names = run_page("docs/jit.md")
    np.testing.assert_allclose(names["a"] @ names["x"], names["b"], atol=1e-9)
