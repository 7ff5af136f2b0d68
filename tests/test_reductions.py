"""Range, NaN and ties in the reductions."""

import numpy as np
import pytest
from harness import COMPLEX, DTYPES
from harness.tools import random

import blasfacade as bf

LENGTHS = (4, 67, 70001)  # within a vector register, a block, and across blocks


@pytest.mark.parametrize("dtype", DTYPES)
def test_nrm2_neither_overflows_nor_underflows(backend, dtype):
    info = np.finfo(dtype)
    large, small = np.sqrt(info.max), np.sqrt(info.smallest_normal)
    scales = [info.max / 4096, large, large / 64, small, small / 4096, info.smallest_normal / 64]
    for n in LENGTHS:
        shape = random(n, dtype)
        mixed = shape * small
        mixed[n // 2] = large * 4
        for values in [shape * scale for scale in scales] + [mixed]:
            want = np.sqrt(np.sum(abs(values.astype(np.clongdouble)) ** 2))
            tolerance = (4 + np.sqrt(n)) * info.eps * want + 2 * info.smallest_subnormal
            assert abs(bf.nrm2(backend.array(values)).item() - want) <= tolerance, (n, want)


def test_nrm2_of_the_extremes(backend):
    for value in (1e200, 1e-200):
        got = bf.nrm2(backend.array(np.full(4, value))).item()
        assert got == pytest.approx(2 * value, rel=1e-15, abs=0)
    for dtype in DTYPES:
        info = np.finfo(dtype)
        assert bf.nrm2(backend.array(np.zeros(5, dtype))).item() == 0
        x = backend.array(np.full(4, info.smallest_subnormal, dtype))
        assert bf.nrm2(x).item() == 2 * info.smallest_subnormal
        matrix = backend.array(np.full((3, 3), info.max / 4, dtype))
        assert abs(bf.nrm2(matrix[1:, 1:]).item() / float(info.max) - 0.5) <= 2 * info.eps


@pytest.mark.parametrize("dtype", DTYPES)
def test_norms_pass_on_nan_and_infinity(backend, dtype):
    for n in LENGTHS:
        for ends, want in [
            ((1, np.nan), np.nan),
            ((np.inf, -np.inf), np.inf),
            ((np.inf, np.nan), np.nan),
        ]:
            values = np.ones(n, dtype)
            values[[0, -1]] = ends
            x = backend.array(values)
            np.testing.assert_equal([bf.nrm2(x).item(), bf.asum(x).item()], [want, want], str(n))


def views_of(backend, values):
    """The same vector, stored forwards, with a step, and backwards."""
    yield backend.array(values)
    yield backend.array(np.repeat(values, 2))[::2]
    if backend.reverses:
        yield backend.array(values[::-1])[::-1]


@pytest.mark.parametrize("dtype", DTYPES)
def test_searches_give_the_first_nan_or_else_the_first_of_equals(backend, dtype):
    nan = complex(1, np.nan) if dtype in COMPLEX else np.nan
    for n in LENGTHS:
        first, second = n // 3, n - 1
        for planted, largest, smallest in [
            ({}, 0, 0),
            ({first: 3, second: -3}, first, 0),
            ({first: 0, second: -0.0}, 0, first),
            ({first: -np.inf, second: np.inf}, first, 0),
            ({0: np.inf, first: nan, second: np.nan}, first, first),
            ({0: 0, second: nan}, second, second),
        ]:
            values = np.ones(n, dtype)
            values[list(planted)] = list(planted.values())
            for x in views_of(backend, values):
                assert (bf.iamax(x), bf.iamin(x)) == (largest, smallest), (n, planted)


def test_searches_at_the_extremes(backend):
    for dtype in DTYPES:
        unit = np.finfo(dtype).smallest_subnormal
        for values, want in [
            ([0, np.nan, 2], (1, 1)),
            ([0, 0, 0], (0, 0)),
            ([np.inf, np.inf], (0, 0)),
            ([2 * unit, 3 * unit, unit], (1, 2)),
        ]:
            x = backend.array(values, dtype)
            assert (bf.iamax(x), bf.iamin(x)) == want, (dtype, values)


def test_complex_searches_and_sums_use_the_one_norm_of_the_parts(backend):
    for dtype in COMPLEX:
        x = backend.array([5, 3 - 3j], dtype)
        assert (bf.iamax(x), bf.iamin(x), bf.asum(x).item()) == (1, 0, 11)


def test_dsdot_multiplies_and_sums_in_double_precision(backend):
    x = backend.array(np.tile([2.0**30, 1, -(2.0**30), 0], 100), "float32")
    ones = backend.array(np.ones(400, "float32"))
    assert bf.dsdot(x, ones).item() == 100
    assert bf.sdsdot(0.5, x, ones).item() == 100.5
    odd = backend.array(np.full(64, 4097), "float32")  # whose square needs 25 bits
    assert bf.dsdot(odd, odd).item() == 64 * 4097**2
    assert bf.sdsdot(-(4096.0**2), odd[:1], odd[:1]).item() == 8193


def test_out_may_be_an_element_of_a_history(backend):
    history, x = backend.array(np.zeros(3)), backend.array([3.0, -4.0])
    bf.asum(x, out=history[0, ...])
    bf.dot(x, x, out=history[2, ...])
    assert backend.numpy(history).tolist() == [7, 0, 25]
