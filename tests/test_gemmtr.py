"""`gemmtr` at the orders where it is halved into products of blocks."""

import numpy as np
import pytest
from harness import DTYPES, check_sample, on
from harness.routes import route_of
from numpy.testing import assert_array_equal

import blasfacade as bf


def leaf_of(backend):
    return 128 if backend.name.startswith("numpy") else 1024


@on("numpy", "numpy_vendor", "cupy", "cupy_vendor", "offload")
def test_even_and_uneven_halves(backend):
    leaf = leaf_of(backend)
    orders = [leaf, leaf + 1, leaf * 5 // 4, 2 * leaf, 2 * leaf + 3]
    check_sample(backend, "gemmtr", DTYPES, 8 if leaf < 500 else 2, n=orders, k=[1, 2, 5, 33])


@on("numpy", "numpy_vendor")
def test_batches_that_overflow_the_scratch(backend):
    axes = [(19,), (3, 7), (1,)]
    check_sample(backend, "gemmtr", DTYPES, 2, n=[128, 131], k=[1, 3], axes=axes)
    check_sample(backend, "gemmtr", DTYPES, 4, n=[1, 5], k=40, axes=axes)


def test_factors_that_differ_only_between_the_halves_of_a_batch():
    a, b, alpha = np.ones((128, 2)), np.ones((2, 20, 128, 2)).mT, np.array([[3.0], [0]])
    c = bf.gemmtr(a, b, np.ones((2, 20, 128, 128)).mT, alpha, 1 + alpha, uplo="L")
    want = np.where(np.tri(128), np.array([10, 1])[:, None, None, None], 1)
    assert_array_equal(c, np.broadcast_to(want, c.shape))


@on("numpy")
def test_leaves_that_threads_copy(backend):
    check_sample(backend, "gemmtr", "complex128", 4, n=[512, 600], k=2, threads=3)


@on("numpy", "cupy")
@pytest.mark.parametrize(
    "batch, leaves, k, uplo, order",
    [
        ((), 4, 33, "U", "F"),
        ((), 8.7, 520, "L", "F"),
        ((), 17.1, 33, "U", "C"),
        ((3,), 2, 33, "L", "C"),
    ],
)
def test_many_halvings_take_few_jobs_and_no_copy(backend, batch, leaves, k, uplo, order):
    n, rng = min(int(leaves * leaf_of(backend)), 9000), np.random.default_rng(0)
    a, b = (rng.integers(-9, 9, (*batch, *shape)).astype("float32") for shape in [(n, k), (k, n)])
    old = np.add.outer(np.arange(n, dtype="float32"), np.arange(n, dtype="float32") % 7)
    c = np.broadcast_to(old, (*batch, n, n)).copy()
    c = backend.array(c if order == "C" else c.mT.copy())
    operands = backend.array(a), backend.array(b), c if order == "C" else c.mT
    with bf.options(allow_copies=False):
        ways = route_of(bf.gemmtr, *operands, 2, -1, uplo=uplo)
    got, lower = backend.numpy(c), np.tri(n, dtype=bool)
    want = np.where(lower if uplo == "L" else lower.T, 2 * a @ b - old, old)
    assert_array_equal(got if order == "C" else got.mT, want)
    assert ways.count("halve") == 1
    assert ways.count("own") + ways.count("vendor") <= 20
