"""Scratch is vector-sized, and is all given back."""

import ctypes
import tracemalloc

import numpy as np
import pytest
from harness import on
from harness.tools import random

import blasfacade as bf

CALLS = 100_000
RESERVED_NOW, USED_NOW, USED_AT_MOST = 5, 7, 8  # attributes of a CUDA memory pool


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
    from blasfacade._backends.cuda.backend import get_device

    driver, pool = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(get_device(0).pool_handle)

    def read(attribute):
        value = ctypes.c_uint64()
        cupy.cuda.get_current_stream().synchronize()
        assert driver.cuMemPoolGetAttribute(pool, attribute, ctypes.byref(value)) == 0
        return value.value

    cupy.cuda.Device().synchronize()
    assert driver.cuMemPoolSetAttribute(pool, USED_AT_MOST, ctypes.byref(ctypes.c_uint64())) == 0
    return read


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
