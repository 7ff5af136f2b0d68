"""Real JAX arrays. Starting JAX is slow, so this is two tests."""

import os

import numpy as np
import pytest
from harness.mixes import HALVES
from harness.streams import held
from harness.tools import assert_close, random
from numpy.testing import assert_array_equal

import blasfacade as bf


@pytest.fixture
def jax():
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    return pytest.importorskip("jax")


def check_as_inputs_only(jax, device, library, fetch):
    for dtype in ("float32", "complex64"):
        a, x = random((5, 7), dtype), random(5, dtype)
        matrix, vector, alpha = jax.device_put((a, x, np.float32(2)), device)
        y = bf.gemv(matrix, vector, alpha=alpha, trans="C")
        assert type(y) is library.ndarray
        assert_close(fetch(y), 2 * a.T.conj() @ x)
        assert bf.iamax(vector) == np.argmax(abs(x.real) + abs(x.imag))
        with pytest.raises(bf.ArgumentError, match="^scal: x"):
            bf.scal(2, vector)
        with pytest.raises(bf.ArgumentError, match="^nrm2: out"):
            bf.nrm2(vector, out=alpha)
        assert_array_equal(np.asarray(vector), x)
    for dtype in HALVES:  # JAX depends on ml_dtypes
        a, x = jax.device_put((np.full((2, 3), 200, dtype), np.ones(3, dtype)), device)
        assert_array_equal(fetch(bf.gemv(a, x)), np.full(2, 600, dtype), strict=True)
        assert_array_equal(fetch(bf.gemv(a, x, dtype=jax.numpy.float32)), 600)
        assert bf.dot(a, a).item() == 240_000
        for decorate in (bf.jit, lambda function: function):
            scaled = decorate(lambda a, x: bf.gemv(a, x, alpha=bf.where(x[0], x[1], a[0, 0])))
            assert_array_equal(fetch(scaled(a, x)), np.full(2, 600, dtype), strict=True)
    with pytest.raises(bf.DTypeError, match="^nrm2: x"):
        bf.nrm2(jax.device_put(np.ones(2, jax.numpy.float8_e4m3fn), device))


def test_on_the_cpu(jax):
    check_as_inputs_only(jax, jax.devices("cpu")[0], np, np.asarray)


@pytest.mark.gpu
def test_on_the_gpu(jax, cupy, stream):
    if jax.default_backend() != "gpu":
        pytest.skip("this JAX has no CUDA")
    device, n = jax.devices("gpu")[0], 1 << 20
    check_as_inputs_only(jax, device, cupy, cupy.asnumpy)

    # The call waits for JAX to finish making its input.
    count = jax.jit(lambda x: jax.lax.fori_loop(0, 2000, lambda _, x: x + 1, x))
    zeros, y = jax.device_put(np.zeros(n, "float32"), device), cupy.empty(n, "float32")
    for _ in range(2):
        assert_array_equal(bf.copy(count(zeros), y).get(), 2000)

    # JAX does not reuse an input's memory before the call has read it.
    x = jax.device_put(np.full(n, 5, "float32"), device).block_until_ready()
    with held(stream, seconds=0.2):
        bf.copy(x, y)
        del x
        others = [jax.device_put(np.full(n, -1, "float32"), device) for _ in range(8)]
        jax.block_until_ready(others)
    assert_array_equal(y.get(), 5)


def test_a_tracer_is_refused_with_the_way_out(jax):
    for transform in (jax.jit, jax.grad):
        with pytest.raises(bf.DTypeError, match="^nrm2: x is a JAX tracer.*pure_callback"):
            transform(lambda x: bf.nrm2(x))(jax.numpy.ones(2))
