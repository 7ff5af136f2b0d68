"""`options(tf32=True)` reaches cuBLAS's single-precision level 3, and nothing else."""

import numpy as np
import pytest
from harness import on
from harness.tools import assert_close, random

import blasfacade as bf

N = 512
FINE = 1 + 2.0**-12  # TF32 has 11 bits, so there it is 1
SINGLES = ["float32", "complex64"]


def product(a, b):
    return bf.gemm(a, b)


def corner(backend, function, dtype, batch=()):
    a = backend.array(np.full((*batch, N, N), FINE, dtype))
    return backend.numpy(function(a, backend.ones((*batch, N, N), dtype))).flat[-1] / N


def require_tensor_cores(cupy):
    if int(cupy.cuda.Device().compute_capability) < 80:
        pytest.skip("this GPU has no TF32")


@on("cupy", "cupy_vendor", "torch_cuda", "offload")
@pytest.mark.parametrize("batch", [(), (3,)])
@pytest.mark.parametrize("dtype", SINGLES)
def test_it_holds_only_within_its_block(backend, cupy, dtype, batch):
    require_tensor_cores(cupy)
    for function in [product] + [bf.jit(product)] * 2 * (backend.name != "offload"):
        with bf.options(tf32=True):
            with bf.options(allow_copies=False):
                assert corner(backend, function, dtype, batch) == 1
            with bf.options(tf32=False):
                assert corner(backend, function, dtype, batch) == FINE
        assert corner(backend, function, dtype, batch) == FINE


@on("cupy")
def test_a_record_keeps_it_for_each_call(backend, cupy):
    require_tensor_cores(cupy)

    @bf.jit
    def difference(a, b):
        with bf.options(tf32=True):
            rough = bf.gemm(a, b)
        return bf.gemm(a, b, rough, 1, -1)

    assert [corner(backend, difference, "float32") for _ in range(3)] == [FINE - 1] * 3


@on("numpy", "torch_cpu", "cupy", "cupy_vendor")
def test_it_spares_double_precision_level_2_and_cpus(backend):
    with bf.options(tf32=True):
        for dtype in ["float64", "complex128"] + SINGLES * (not backend.on_device):
            assert corner(backend, product, dtype) == FINE
        for dtype in SINGLES:
            assert corner(backend, lambda a, b: bf.gemv(a, b[0]), dtype) == FINE
            # These batches are one product of matrices.
            assert corner(backend, lambda a, b: bf.gemv(a, b), dtype) == FINE
            assert corner(backend, lambda a, b: bf.gemv_batched(a, b), dtype) == FINE


@on("cupy", "cupy_vendor")
def test_it_spares_linear_systems(backend):
    matrix, solution = random((N, N), "float32") + 100 * np.eye(N), random((N, N), "float32", 1)
    a, b = backend.array(matrix, "float32"), backend.array(matrix @ solution, "float32")
    again = backend.array(matrix @ solution, "float32")
    with bf.options(tf32=True):
        bf.solve(a, b)
        bf.getrs(a, bf.getrf(a), again)
    for got in (b, again):
        assert_close(backend.numpy(got), solution, roundings=40)


@pytest.mark.parametrize("value", ["yes", None, 2.0])
def test_it_is_a_switch(value):
    with pytest.raises(bf.ArgumentError, match="tf32"), bf.options(tf32=value):
        pass
