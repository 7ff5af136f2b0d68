"""Inputs that other BLAS wrappers have got wrong, each with its right value."""

import itertools
from functools import partial

import numpy as np
import pytest
from harness import COMPLEX, DTYPES, backends, on
from numpy.testing import assert_array_equal

import blasfacade as bf

pytestmark = pytest.mark.usefixtures("silent")
reversible = on("numpy", "numpy_vendor", "cupy", "cupy_vendor", "offload")
numpy_arrays = on("numpy", "numpy_vendor", "offload")


def test_ger_updates_a_c_ordered_matrix_and_a_block(backend):
    ones, whole, larger = (
        backend.array(a) for a in (np.ones(2), np.zeros((2, 2)), np.zeros((3, 4)))
    )
    bf.ger(ones, ones, whole)
    bf.ger(ones, ones, larger[1:, 1:3])
    assert_array_equal(backend.numpy(whole), np.ones((2, 2)))
    assert_array_equal(backend.numpy(larger), [[0, 0, 0, 0], [0, 1, 1, 0], [0, 1, 1, 0]])


def test_stepped_view(backend):
    x = backend.array(np.ones(4))
    bf.scal(2, x[::2])
    assert_array_equal(backend.numpy(x), [2, 1, 2, 1])


@reversible
def test_reversed_view(backend):
    y = bf.gemv(backend.array([[2.0, 3], [0, 0]]), backend.array([1.0, 2, 3])[:0:-1])
    assert_array_equal(backend.numpy(y), [12, 0])


def test_broadcast_input_and_axis_of_length_one(backend):
    memory, dtype = backend.array(np.ones(2).view(np.uint8)), np.dtype("float64")
    y = bf.gemv(backend.array(np.ones((2, 2))), backend.view(memory, 0, (2,), (0,), dtype))
    assert_array_equal(backend.numpy(y), [2, 2])
    y = bf.gemv(backend.view(memory, 0, (2, 1), (8, 0), dtype), backend.array([1.0]))
    assert_array_equal(backend.numpy(y), [1, 1])


@numpy_arrays
def test_record_field(backend):
    records = np.array([(1, 1.5), (2, 2.5), (3, 3.5)], [("tag", "i1"), ("v", "f8")])
    bf.scal(2, records["v"])
    assert records.tolist() == [(1, 3.0), (2, 5.0), (3, 7.0)]


@numpy_arrays
def test_byte_order(backend):
    x = np.array([1, 2], ">f8")
    assert bf.scal(2, x) is x
    assert x.tobytes() == np.array([2, 4], ">f8").tobytes()


def test_overlap(backend):
    x, a = backend.array(np.ones(4)), backend.array([[1.0, 2], [3, 4]])
    bf.axpy(1, x[:-1], x[1:])
    bf.gemm(a, a, a)
    assert_array_equal(backend.numpy(x), [1, 2, 2, 2])
    assert_array_equal(backend.numpy(a), [[7, 10], [15, 22]])


def test_zero_beta_clears_nan(backend):
    y = backend.array([np.nan, np.nan])
    bf.gemv(backend.array(np.eye(2)), backend.array(np.ones(2)), y)
    assert_array_equal(backend.numpy(y), [1, 1])


def test_zero_alpha_hides_nan(backend):
    for dtype in DTYPES:
        for n in (1, 3, 17):  # where OpenBLAS's AVX-512 kernels for small matrices read anyway
            a, b, c = (backend.array(np.full((n, n), v, dtype)) for v in (np.nan, 1, 1))
            assert_array_equal(backend.numpy(bf.gemm(a, b, c, 0, 1)), np.ones((n, n)))


def test_scaling_by_zero_multiplies(backend):
    for dtype in DTYPES:
        for zero in (0, backend.array(0, dtype), *[0j] * (dtype in COMPLEX)):
            for repeats in (1, 40):
                values = np.tile(np.array([np.nan, 1, 1, -np.inf, 2], dtype), repeats)
                got = backend.numpy(bf.scal(zero, backend.array(values)))
                assert_array_equal(np.isnan(got), ~np.isfinite(values))
                assert_array_equal(got[np.isfinite(values)], 0)


def test_empty_arrays(backend):
    nothing, ones = backend.array(np.zeros(0)), backend.array(np.ones(2))
    assert bf.nrm2(nothing).item() == 0
    assert bf.ger(nothing, ones).shape == (0, 2)
    bf.gemv(backend.array(np.zeros((2, 0))), nothing, ones, 1, 2)
    assert_array_equal(backend.numpy(ones), [2, 2])


def test_memory_maps(tmp_path):
    np.ones(3).tofile(tmp_path / "x")
    with pytest.raises(bf.ArgumentError, match="read-only"):
        bf.scal(2, np.memmap(tmp_path / "x", np.float64, "r"))
    bf.scal(3, np.memmap(tmp_path / "x", np.float64, "r+")).flush()
    assert bf.asum(np.memmap(tmp_path / "x", np.float64, "r")) == 9


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_single_precision_is_never_tf32(backend, dtype):
    # 1024.5 needs 12 bits, and TF32 has 11.
    scaled, identity = (backend.array(v * np.eye(256), dtype) for v in (1024.5, 1))
    for product in (
        bf.gemm(scaled, identity),
        bf.gemm_batched(scaled[None], identity)[0],
        bf.symm(scaled, identity, uplo="U"),
        bf.syr2k(scaled, identity, alpha=0.5, uplo="U"),
    ):
        assert_array_equal(backend.numpy(product), 1024.5 * np.eye(256))


@on("torch_cpu", "torch_cuda")
def test_lazy_conjugate(backend):
    t = backend.array([[1, 2 + 3j], [2 + 3j, 1j]])
    assert_array_equal(backend.numpy(bf.gemm(t, t.mH)), [[14, 5 - 5j], [5 + 5j, 14]])


def test_subnormals_are_not_flushed(backend):
    flushed = []
    for dtype, n in itertools.product(DTYPES, (4, 200)):
        unit = np.finfo(dtype).smallest_subnormal
        ones, identity = backend.array(np.ones(n, dtype)), backend.array(np.eye(n, dtype=dtype))
        x, y, z, w, v = backend.array(np.full((5, n), 3 * unit, dtype))
        for name, result, units in [
            ("scal", bf.scal(2, y), 6),
            ("axpy", bf.axpy(2, x, z), 9),
            ("axpby", bf.axpby(2, x, 2, w), 12),
            ("alpha", bf.axpby(3 * unit, ones, 0, backend.array(np.ones(n, dtype))), 3),
            ("dotc", bf.dotc(x, ones), 3 * n),
            ("asum", bf.asum(x), 3 * n),
            ("gemv", bf.gemv(identity, x), 3),
            ("hemv", bf.hemv(identity, x, uplo="L"), 3),
            ("trmv", bf.trmv(identity, v, uplo="U"), 3),
            ("gerc", bf.gerc(x, ones), 3),
            ("gemm", bf.gemm(identity, backend.array(np.full((n, n), 3 * unit, dtype))), 3),
        ]:
            if np.any((result if np.isscalar(result) else backend.numpy(result)) != units * unit):
                flushed.append((name, dtype, n))
    assert flushed == []


INFINITE = complex(np.inf, 1)
everywhere = on(*backends.NAMES, "cupy_unmeasured")


def two(backend, dtype):
    """As a real number, a complex one, and a complex array."""
    return 2.0, 2 + 0j, backend.array(2, dtype)


@everywhere
@pytest.mark.parametrize("dtype", COMPLEX)
def test_a_real_factor_scales_the_parts_separately(backend, dtype):
    for n, factor in itertools.product((3, 40, 700), two(backend, dtype)):
        new = partial(filled, backend, dtype)
        x, a, ab, ap = new(0, n), new(0, n, n), new(0, 2, n), new(0, n * (n + 1) // 2)
        calls = {
            "scal": partial(bf.scal, factor),
            "axpy": partial(bf.axpy, factor, y=new(0, n)),
            "axpby": partial(bf.axpby, 1, x, factor),
            "gemv": partial(bf.gemv, a, x, beta=factor),
            "gemv T": partial(bf.gemv, a, x, beta=factor, trans="T"),
            "hemv": partial(bf.hemv, a.T, x, beta=factor, uplo="U"),
            "hpmv": partial(bf.hpmv, ap, x, beta=factor, uplo="L"),
            "hbmv": partial(bf.hbmv, ab, x, beta=factor, uplo="L"),
            "geam": lambda y, f=factor: bf.geam(y[:, None], y[:, None], None, f, 0)[:, 0],
        }
        for name, call in calls.items():
            got = backend.numpy(call(new(INFINITE, n)))
            assert (got == complex(np.inf, 2)).all(), (name, n, factor)


@on(*backends.CPU)
@pytest.mark.parametrize("dtype", COMPLEX)
def test_a_real_beta_scales_the_parts_separately_in_level_3_on_the_cpu(backend, dtype):
    for n, beta in itertools.product((3, 100), (1, 2)):
        a, upper = filled(backend, dtype, 0, n, n), {"uplo": "U"}
        for call, factors, flags in [
            (bf.gemm, (a, a), {}),
            (bf.hemm, (a, a), upper),
            (bf.syrk, (a,), upper),
            (bf.herk, (a,), upper),
            (bf.her2k, (a, a), upper),
        ]:
            c = call(*factors, filled(backend, dtype, INFINITE, n, n), 1, beta, **flags)
            assert backend.numpy(c)[0, 1] == complex(np.inf, beta), (call, n)


def filled(backend, dtype, value, *shape):
    return backend.array(np.full(shape, value, dtype))


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_scalars_are_rounded_before_they_are_compared_with_zero(backend, dtype):
    tiny = [1e-50, np.float64(1e-50), np.array(1e-50)] + [1e-50 + 1e-50j] * (dtype == "complex64")
    for alpha in tiny:
        y = bf.axpy(alpha, filled(backend, dtype, np.inf, 1), filled(backend, dtype, 1, 1))
        assert backend.numpy(y) == 1
        one = filled(backend, dtype, 1, 1)
        assert (
            backend.numpy(bf.gemv(one[None], one, filled(backend, dtype, np.nan, 1), 1, alpha)) == 1
        )
