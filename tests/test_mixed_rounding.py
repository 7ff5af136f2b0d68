"""16-bit results that are known exactly: every value, every tie, and the ends of the range."""

import numpy as np
import pytest
from harness import on
from harness.mixes import HALVES, each, finfo, rounded_once
from numpy.testing import assert_allclose, assert_array_equal

import blasfacade as bf

pytestmark = [
    on("numpy", "numpy_vendor", "cupy", "cupy_vendor"),
    each(HALVES, "half"),
    pytest.mark.filterwarnings("ignore:(invalid value|overflow) encountered"),
]


def every_value(half):
    return np.arange(1 << 16, dtype="uint16").view(half)


def assert_same(backend, got, want, note=""):
    """NumPy's own comparison does not know bfloat16's NaN."""
    assert_array_equal(backend.numpy(got).astype(float).ravel(), np.ravel(want).astype(float), note)


def views(backend, values):
    """A whole array and its view of the values: aligned, at an odd address, and stepped."""
    for part in np.s_[: len(values), 1 : len(values) + 1, ::2]:
        room = np.zeros(2 * len(values), values.dtype)
        room[part] = values
        whole = backend.array(room)
        yield whole[part], lambda whole=whole, part=part: backend.numpy(whole)[part]


def test_copy_and_swap_keep_every_bit(backend, half):
    values = every_value(half)
    for x, read_x in views(backend, values):
        y = bf.copy(x, backend.ones(len(values), half))
        assert backend.numpy(y).tobytes() == values.tobytes()
        y = backend.array(values[::-1])
        bf.swap(x, y)
        assert backend.numpy(y).tobytes() == values.tobytes()
        assert read_x().tobytes() == values[::-1].tobytes()


@pytest.mark.parametrize("alpha", [1, 0, -0.5, 1.5, 1 + 2**-20, 1e-6, 1e6])
def test_scal_rounds_every_product_once(backend, half, alpha):
    values = every_value(half)
    want = rounded_once(values.astype("float32") * np.float32(alpha), half)
    for x, read in views(backend, values):
        bf.scal(alpha, x)
        got = read().astype(float)
        assert_array_equal(got, want)
        assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))


@pytest.mark.parametrize("wide", ["float32", "float64"])
def test_every_value_is_read_exactly(backend, half, wide):
    values = every_value(half)
    for x, _ in views(backend, values):
        assert_same(backend, bf.copy(x, backend.ones(len(values), wide), dtype=wide), values)
        assert_same(backend, bf.gemv(x[:, None], backend.ones(1, wide), dtype=wide), values)


def neighbours(half):
    """Each finite magnitude, the next one, and the one of the two whose last bit is 0."""
    values = every_value(half)[: 1 << 15].astype(float)
    count = np.isfinite(values).sum()
    low, high = values[:count], values[1 : count + 1]
    return low, high, np.where(np.arange(count) % 2, high, low)


def steps_above(low):
    """The largest finite number's is that of the one before."""
    return np.diff(low, append=2 * low[-1] - low[-2])


@pytest.mark.parametrize("wide", ["float32", "float64"])
def test_wide_results_go_to_the_nearest_and_ties_to_even(backend, half, wide):
    """A float64 next to a tie would become that tie on its way through float32."""
    low, high, even = neighbours(half)
    ties = (low + steps_above(low) / 2).astype(wide)
    far = [finfo(wide).max, np.inf, finfo(wide).smallest_subnormal]
    values = np.concatenate([np.nextafter(ties, 0), ties, np.nextafter(ties, np.inf), far])
    want = np.concatenate([low, even, high, [np.inf, np.inf, 0]])
    values, want = np.concatenate([values, -values]).astype(wide), np.concatenate([want, -want])
    assert_array_equal(rounded_once(values, half), want)

    x, one = backend.array(values), backend.ones(1, wide)
    calls = {
        "copy": lambda y: bf.copy(x, y, dtype=wide),
        "axpy": lambda y: bf.axpy(1, x, y, dtype=wide),
        "gemv": lambda y: bf.gemv(x[:, None], one, y, dtype=wide),
        "ger": lambda y: bf.ger(one, x, y[None], dtype=wide),
        "gemm": lambda y: bf.gemm(x[:, None], one[None], y[:, None], dtype=wide),
        "batch": lambda y: bf.gemv(x[:, None, None], one, y[:, None], dtype=wide),
    }
    for name, call in calls.items():
        y = backend.array(np.zeros(len(values), half))
        call(y)
        assert_same(backend, y, want, name)


@pytest.mark.parametrize("wide", ["float32", "float64"])
def test_a_nan_stays_one_whatever_its_payload(backend, half, wide):
    infinity = np.array(np.inf, wide).view(f"i{finfo(wide).bits // 8}")
    nans = np.array([infinity + 1, np.iinfo(infinity.dtype).max, -1] * 23, infinity.dtype)
    y = bf.copy(backend.array(nans.view(wide)), backend.ones(len(nans), half), dtype=wide)
    assert_same(backend, y, np.full(len(nans), np.nan))


@pytest.mark.parametrize("order", "CF")
def test_sums_of_halves_are_rounded_once(backend, half, order):
    """A value and half a step are a tie, which a crumb decides."""
    low, high, even = neighbours(half)
    chosen = np.flatnonzero((low >= 64) & (low <= 65504))[-4096:]
    half_step = steps_above(low)[chosen] / 2
    for sign, want in [(-1, low[chosen]), (0, even[chosen]), (1, high[chosen])]:
        terms = np.stack([low[chosen], half_step, sign * half_step / 256], 1)
        a, x = backend.array(np.array(terms, half, order=order)), backend.ones(3, half)
        assert_same(backend, bf.gemv(a, x), want)
        assert_same(backend, bf.gemv(a[:, None], x), want)
        assert_same(backend, bf.gemm(a, backend.ones((3, 40), half)), want.repeat(40))
        factor = 1 + sign / 256
        for update in (
            lambda y: bf.axpy(factor, a[:, 1], y),  # noqa: B023
            lambda y: bf.gemv(a[:, 1:], x[1:], y, 1, 1),  # noqa: B023
            lambda y: bf.gemm(a[:, 1:], x[1:, None], y[:, None], 1, 1),  # noqa: B023
            lambda y: bf.ger(x[:1], a[:, 1], y[None], factor),  # noqa: B023
        ):
            y = backend.array(low[chosen], half)
            update(y)
            assert_same(backend, y, want)


@pytest.mark.parametrize("n", [3, 1024, 65_536])
def test_only_a_result_can_overflow(backend, half, n):
    x = backend.array(np.full(n, 1024), half)
    assert bf.dot(x, x).item() == n * 2.0**20
    assert bf.asum(x).item() == n * 1024
    assert_allclose(bf.nrm2(x).item(), n**0.5 * 1024, rtol=1e-6)
    a = backend.array(np.full((17, n), 1024), half)
    for alpha, want in [(2.0**-24, n / 16), (-(2.0**120), -np.inf)]:
        assert_same(backend, bf.gemv(a, x, alpha=alpha), [want] * 17)
        assert_same(backend, bf.gemm(a, a.T, alpha=alpha), [want] * 17**2)


def test_subnormals_are_kept(backend, half):
    least = float(finfo(half).smallest_subnormal)
    a, ones = backend.array(np.full((40, 64), least), half), backend.ones((64, 40), half)
    assert bf.asum(a).item() == 2560 * least
    assert bf.nrm2(a[0]).item() == 8 * least
    assert bf.dot(a[0], ones[:, 0]).item() == 64 * least
    assert_same(backend, bf.gemv(a, ones[:, 0]), [64 * least] * 40)
    assert_same(backend, bf.gemm(a, ones), [64 * least] * 1600)
    assert_same(backend, bf.axpy(2, a, a), [3 * least] * 2560)


def test_nrm2_has_the_whole_range(backend, half):
    for size in map(float, (finfo(half).max / np.array(64, half), finfo(half).tiny)):
        x = backend.array(np.full(1024, size), half)
        assert_allclose(bf.nrm2(x).item(), 32 * size, rtol=1e-6)


@pytest.mark.parametrize("n", [5, 3000])
def test_nan_and_infinity_reach_only_their_own_results(backend, half, n):
    values = np.zeros((4, n))
    values[1, 2], values[2, [1, -2, -1]], values[3, [1, -1]] = -np.inf, (1, np.nan, np.nan), (-2, 2)
    a, ones = backend.array(values, half), backend.ones((n, 9), half)
    sums = np.array([0, -np.inf, np.nan, 0])
    assert_same(backend, bf.gemv(a, ones[:, 0]), sums)
    assert_same(backend, bf.gemm(a, ones), sums.repeat(9))
    assert_same(backend, bf.asum(a, axis=1), [0, np.inf, np.nan, 4])
    assert [bf.iamax(a[k]) for k in range(4)] == [0, 2, n - 2, 1]
    assert [bf.iamin(a[k]) for k in range(4)] == [0, 0, n - 2, 0]


@pytest.mark.parametrize(
    "shape", [(16, 16, 9), (64, 8, 64), (256, 384, 128), (16, 24, 8192), (3, 128, 128, 64)], ids=str
)
def test_gemm_adds_c_before_it_rounds(backend, half, shape):
    """On whole aligned arrays, for which cuBLAS has kernels of its own. Every sum is exact."""
    *batch, m, n, k = shape
    rng = np.random.default_rng(0)
    a, b, c = (rng.integers(-31, 32, (*batch, *sides)) for sides in [(k, m), (k, n), (m, n)])
    sums = a.swapaxes(-1, -2).astype(float) @ b / 4
    for beta in 1, 0.5, -1, backend.array(np.float32(1)):
        given = [backend.array(each.astype(half)) for each in (a, b, c)]
        bf.gemm(*given, 0.25, beta, trans_a="T")
        assert_same(backend, given[2], rounded_once(sums + float(beta) * c, half), f"beta {beta}")
