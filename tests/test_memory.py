"""Scratch is vector-sized, and is all given back."""

import tracemalloc

import numpy as np
import pytest
from harness import on, pool
from harness.pool import RESERVED_NOW, USED_AT_MOST, USED_NOW
from harness.tools import random

import blasfacade as bf

CALLS = 100_000


def calls_with_scratch(backend, n):
    a = backend.array(random((n, n), "complex64") / n)
    x, y = backend.array(random((2, n), "complex64"))
    half, total = backend.array(0.5), backend.array(0, "float32")
    return [
        lambda: bf.gemv(a, x, y, half, trans="C"),
        lambda: bf.gemv(a.T, x, y),
        lambda: bf.gemv(a, y, y),
        lambda: bf.hemv(a, x, y, uplo="U"),
        lambda: bf.trmv(a, y, uplo="L"),
        lambda: bf.gerc(x, y, a, 1e-9),
        lambda: bf.nrm2(a, out=total),
        lambda: bf.dotc(x, y),
    ]


def repeat(calls, count):
    for _ in range(-(-count // len(calls))):
        for call in calls:
            call()


@on("numpy", "numpy_vendor")
def test_host_memory_is_steady(backend):
    calls, count = calls_with_scratch(backend, 8), backend.thin(CALLS)
    repeat(calls, 100)
    tracemalloc.start()
    try:
        repeat(calls, count)
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < 4096


@pytest.fixture
def pool_bytes(cupy):
    """Reads an attribute of the pool that holds the package's scratch, after resetting its peak."""
    pool.reset_peak()
    return pool.pool_bytes


@on("cupy", "cupy_vendor")
def test_gpu_scratch_is_small_and_steady(backend, pool_bytes):
    n = 2048
    calls = calls_with_scratch(backend, n)
    repeat(calls, 100)
    reserved, used = pool_bytes(RESERVED_NOW), pool_bytes(USED_NOW)
    assert 0 < pool_bytes(USED_AT_MOST) <= n * n * np.dtype("complex64").itemsize / 16

    repeat(calls_with_scratch(backend, 300), backend.thin(CALLS))
    assert pool_bytes(RESERVED_NOW) <= reserved
    assert pool_bytes(USED_NOW) == used


def run_batches(backend, count, n):
    """Makes the operands, and returns a function that makes the calls."""
    a, b, c = (backend.array(np.tile(np.eye(n, dtype="float32"), (count, 1, 1))) for _ in "abc")
    x, y = backend.ones((2, count, n), "float32")
    factors, pivots = backend.ones((count,), "float32"), backend.ones((count, n), "int32")

    def run():
        bf.gemv(a, x, y, factors, factors)
        bf.gemm(a, b[0], c, factors)
        bf.trmv(a, y, uplo="L")
        bf.trsm(a, b, uplo="U")
        bf.getrs(a, bf.getrf(a, pivots), b)
        bf.potrs(bf.potrf(a, uplo="L"), b, uplo="L")
        bf.nrm2(x, axis=1, out=factors)

    return run


def host_peak(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@on("numpy")
@pytest.mark.parametrize("count, n", [(40_000, 3), (200, 70)])
def test_host_scratch_does_not_grow_with_a_batch(backend, count, n):
    peak = host_peak(run_batches(backend, count // 8, n))
    assert host_peak(run_batches(backend, count, n)) <= peak + (64 << 10)


@on("cupy")
@pytest.mark.parametrize("count, n", [(2_000_000, 3), (8000, 70)])
def test_gpu_scratch_does_not_grow_with_a_batch(backend, pool_bytes, count, n):
    run_batches(backend, count // 2, n)()
    peak = pool_bytes(USED_AT_MOST)
    run_batches(backend, count, n)()
    assert pool_bytes(USED_AT_MOST) <= peak + (1 << 20)


@on("numpy", "cupy")
@pytest.mark.parametrize("count, n, most", [(200_000, 3, 1 << 20), (5000, 70, 65 << 20)])
def test_solve_keeps_the_factors_of_only_part_of_a_batch(backend, request, count, n, most):
    pool_bytes = request.getfixturevalue("pool_bytes") if backend.on_device else None
    scales = np.arange(1, count + 1, dtype="float32")[:, None, None]
    a, b = (
        backend.array(scales * np.eye(n, dtype="float32")),
        backend.ones((count, n, 1), "float32"),
    )
    peak = host_peak(lambda: bf.solve(a, b))
    assert (pool_bytes(USED_AT_MOST) - pool_bytes(USED_NOW) if pool_bytes else peak) <= most
    np.testing.assert_allclose(backend.numpy(b) * scales, 1, rtol=1e-6)
