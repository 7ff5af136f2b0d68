"""Factors of level 1 that are about as large as x, and in another dtype than the call's."""

import numpy as np
import pytest
from harness import on, pool
from numpy.testing import assert_array_equal
from test_memory import host_peak

import blasfacade as bf

PART = 1 << 19  # float32 numbers that are converted at a time
libraries = on("numpy", "cupy")


def whole_numbers(shape, dtype, seed):
    return np.random.default_rng(seed).integers(1, 9, shape, "int8").astype(dtype)


@libraries
@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    ("shape", "alpha_shape", "beta_shape", "beta_dtype"),
    [
        ((PART + 1,), (PART + 1,), (PART + 1,), "int8"),
        ((2, PART + 5), (PART + 5,), (2, 1), "float64"),
        ((PART + 5, 2), (PART + 5, 1), (PART + 5, 2), "float32"),
        ((3, 700, 400), (3, 700, 400), (700, 1), "float16"),
    ],
)
def test_each_element_meets_its_own_factors(
    backend, compiled, shape, alpha_shape, beta_shape, beta_dtype
):
    x, y = whole_numbers(shape, "float16", 0), whole_numbers(shape, "float16", 1)
    alpha = whole_numbers(alpha_shape[::-1], "float16", 2)
    beta = whole_numbers(beta_shape, beta_dtype, 3)
    alpha[0], alpha[-1] = 9, 10

    def update(alpha, x, beta, y):
        return bf.axpby(alpha[::-1].T, x, beta, y)

    expected = alpha[::-1].T.astype("float32") * x + beta.astype("float32") * y
    found = (bf.jit(update) if compiled else update)(*map(backend.array, (alpha, x, beta, y)))
    assert_array_equal(backend.numpy(found), expected)


@libraries
def test_a_factor_that_is_overwritten_is_read_first(backend):
    given = whole_numbers(2 * PART, "float16", 0)
    x = backend.array(given.copy())
    assert_array_equal(backend.numpy(bf.scal(x[::-1], x)), given[::-1].astype("float32") * given)


@libraries
@pytest.mark.parametrize("dtype", ["float16", "bool"])
def test_no_large_factor_is_converted_whole(backend, dtype):
    mask, x = backend.ones(8 * PART, dtype), backend.ones(8 * PART, "float16")
    mask[-1] = 0
    if backend.on_device:
        pool.reset_peak()
    peak = host_peak(lambda: bf.scal(mask, x))
    if backend.on_device:
        peak = pool.pool_bytes(pool.USED_AT_MOST) - pool.pool_bytes(pool.USED_NOW)
    assert peak <= 4 << 20
    assert bf.asum(x) == 8 * PART - 1
