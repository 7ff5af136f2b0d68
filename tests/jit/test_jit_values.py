"""Values and stand-ins behave as NumPy's scalars and arrays."""

import itertools
import operator

import numpy as np
import pytest
from harness import DTYPES, on
from harness.tools import assert_close, random
from jit_tools import assert_scalar, counted, every_library, fetch
from numpy.testing import assert_array_equal
from scipy.linalg import lu_factor

import blasfacade as bf

both_devices = on("numpy", "cupy")
ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.truediv]
ORDERINGS = [operator.lt, operator.le, operator.gt, operator.ge]
EQUALITIES = [operator.eq, operator.ne]
BITWISE = [operator.and_, operator.or_, lambda p, q: ~p]
UNARY = [
    lambda p, q: abs(p),
    lambda p, q: -p,
    lambda p, q: +p,
    lambda p, q: p.real,
    lambda p, q: p.imag,
    lambda p, q: p.conj(),
]


def is_same(got, want, roundings):
    if got.dtype != want.dtype:
        return False
    if roundings and want.dtype.kind in "fc" and np.isfinite(want) and want != 0:
        return abs(got - want) <= roundings * np.spacing(abs(want) / 2) * 2
    if want.dtype.kind == "f" and want == 0:
        return got == 0 and np.signbit(got) == np.signbit(want)
    return got == want or np.isnan(got) and np.isnan(want)


def check_formulas(backend, formulas, pairs, roundings=0):
    """One record, replayed on each pair of NumPy scalars."""
    compiled, wrong = bf.jit(lambda x, y: [formula(x[0], y[0]) for formula in formulas]), []
    for p, q in pairs:
        results = compiled(backend.array([p]), backend.array([q]))
        for number, (formula, got) in enumerate(zip(formulas, results, strict=True)):
            with np.errstate(all="ignore"):
                got, want = fetch(backend, got), np.asarray(formula(p, q))
                if not is_same(got, want, roundings):
                    wrong.append(f"formula {number} of {p!r} and {q!r} is {got!r}, not {want!r}")
    assert not wrong, "\n".join(wrong)


@both_devices
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_real_arithmetic_is_ieee(backend, kind):
    limits = np.finfo(kind)
    numbers = [0, -0.0, 1, -3, 0.1, np.inf, -np.inf, np.nan, limits.max, limits.smallest_subnormal]
    pairs = [*itertools.product(map(kind, numbers), repeat=2)]
    unfused = [lambda p, q: p * q - q * p]
    check_formulas(backend, ARITHMETIC + ORDERINGS + EQUALITIES + UNARY + unfused, pairs)
    powers = [operator.pow, lambda p, q: p**2, lambda p, q: abs(p) ** 0.5, lambda p, q: 2**p]
    check_formulas(backend, powers, pairs, roundings=4)


@both_devices
@pytest.mark.parametrize("kind", [np.complex64, np.complex128])
def test_complex_division_and_abs_keep_their_range(backend, kind):
    huge, tiny = np.finfo(kind).max / 16, np.finfo(kind).tiny * 16
    pairs = [(kind(3 + 4j) * size, kind(1 - 2j) * size) for size in (huge, tiny)]
    pairs += [(kind(1 + 1j), kind(0)), (kind(1 + 1j), kind(np.inf))]
    check_formulas(backend, [operator.truediv, *UNARY, *EQUALITIES], pairs, roundings=4)


@both_devices
@pytest.mark.parametrize("first", [*DTYPES, "int8", "uint8", "int32", "int64"])
def test_promotion(backend, first):
    def sample(dtype, number):
        return np.dtype(dtype).type(
            number + {"f": 0.1, "c": 0.1 - 0.7j}.get(np.dtype(dtype).kind, 0)
        )

    for second in (*DTYPES, "int16", "int64", "bool"):
        p, q = sample(first, 5), sample(second, 3)
        formulas = ARITHMETIC + EQUALITIES + [lambda p, q: bf.where(p == q, p, q)]
        formulas += ORDERINGS * np.isrealobj(p + q) + [operator.pow] * ((p + q).dtype.kind in "fc")
        check_formulas(backend, formulas, [(p, q)], roundings=16)
    constants = [3, 0.3, 0.3j, True, np.float32(0.3), np.float64(0.3), np.int16(3)]
    formulas = [lambda p, q, c=c: c * p for c in constants]
    formulas += [lambda p, q, c=c: p - c for c in constants]
    check_formulas(backend, formulas, [(p, p)], roundings=4)


@both_devices
@pytest.mark.parametrize("kind", [np.int8, np.uint8, np.int32, np.int64, np.uint64])
def test_integers_are_exact_and_wrap(backend, kind):
    limits = np.iinfo(kind)
    numbers = map(kind, {0, 1, 7, limits.max, limits.max - 1, limits.min})
    formulas = ARITHMETIC + ORDERINGS + EQUALITIES + BITWISE + UNARY + [lambda p, q: p**3]
    check_formulas(backend, formulas, itertools.product(numbers, repeat=2))


@both_devices
def test_booleans(backend):
    pairs = itertools.product([np.False_, np.True_], repeat=2)
    check_formulas(backend, BITWISE + EQUALITIES + [operator.add, operator.mul], pairs)


@every_library
def test_python_floats_are_weak_and_numpys_are_not(backend):
    compiled, x = bf.jit(lambda x, f: bf.asum(x) * (f * f)), backend.array([1, 2], "float32")
    for f in (0.1, 0.7, 0.5j, np.float64(0.1), np.float32(0.1), np.complex128(0.5j)):
        assert_scalar(backend, compiled(x, f), np.float32(3) * (f * f))
    # As a float32, 0.1 is more than it is as a float64.
    equal = bf.jit(lambda x, f: bf.asum(x) == f)(backend.array([0.1], "float32"), 0.1)
    assert_scalar(backend, equal, np.True_)


@both_devices
@pytest.mark.parametrize("dtype", DTYPES)
def test_rotg_takes_a_pair_to_its_length(backend, dtype):
    compiled, large = bf.jit(lambda x: bf.rotg(x[0], x[1])), float(np.finfo(dtype).max) ** 0.75
    for scales in [(1, 3), (-3, 1), (0, 1), (1, 0), (large, large), (1 / large, 1 / large)]:
        pair = (random(2, dtype) * scales).astype(dtype)
        c, s, r = (fetch(backend, each) for each in compiled(backend.array(pair)))
        a, b = pair.tolist()
        leader = a if pair.dtype.kind == "c" or abs(a) > abs(b) else b
        length = (leader / abs(leader) if leader else 1) * np.hypot(abs(a), abs(b))
        assert (c.dtype, s.dtype, r.dtype) == (pair.real.dtype, dtype, dtype)
        assert_close(r, length)
        assert_close(np.array([c, s]), [a / length, np.conj(b / length)])
    assert [each.item() for each in compiled(backend.array([0, 0], dtype))] == [1, 0, 0]


@on("numpy", "numpy_vendor", "torch_cpu", "cupy", "torch_cuda")
def test_a_value_of_zero_keeps_nans_out(backend):
    @bf.jit
    def by_zero(zeros, nans, ones, y, z):
        zero = bf.asum(zeros)
        bf.axpy(zero, nans[0], y[0])
        bf.gemv(nans, nans[0], y[1], zero, 1)
        bf.gemv(ones, ones[0], z, 1, zero)

    nans, y, z = np.full((2, 2), np.nan), backend.ones((2, 2), float), backend.array([np.nan] * 2)
    by_zero(backend.array([0.0]), backend.array(nans), backend.ones((2, 2), float), y, z)
    assert_array_equal(backend.numpy(z), [2, 2])
    if not backend.on_device:  # an alpha on a GPU makes no promise about the inputs
        assert_array_equal(backend.numpy(y), 1)


@every_library
def test_a_float_argument_of_zero_is_a_host_zero(backend):
    compiled, recordings = counted(lambda alpha, x, y: bf.axpy(alpha, x, y))
    for alpha, want in [(2.0, np.nan), (0.0, 1), (3.0, np.nan)]:
        y = compiled(alpha, backend.array([np.nan] * 3), backend.ones(3, float))
        assert_array_equal(backend.numpy(y), want)
    assert len(recordings) == 2


@every_library
def test_views_and_assignment(backend):
    def fill(a, counts):
        assert (a.shape, a.ndim, len(a), a.dtype) == ((2, 3, 4), 3, 2, dtype)
        a[0, :, None, 1::2] = 7
        a.mT[1, ..., 0] = a[0, 2]
        a[1][-1, :2] = a[0].diagonal(2)
        a[0, 1:] = a[1, :1]
        a[1, 1, 1] *= counts[0]
        a[:, 0, 0] = a[1, 2, 3] / 2
        a[1, 3:] = 1
        counts[1:] = counts[0] + 1

    want, numbers = np.arange(24.0).reshape(2, 3, 4), np.array([3, 0, 0], "int32")
    a, counts = backend.array(want), backend.array(numbers)
    dtype = a.dtype
    bf.jit(fill)(a, counts)
    dtype = want.dtype
    fill(want, numbers)
    assert_array_equal(backend.numpy(a), want)
    assert_array_equal(backend.numpy(counts), [3, 4, 4])


@every_library
def test_index_values_follow_the_data(backend):
    @bf.jit
    def eliminate(a, pivots):
        for k in range(len(a)):
            pivots[k] = row = k + bf.iamax(a[k:, k])
            bf.swap(a[k], a[row])
            bf.scal(1 / a[k, k], a[k + 1 :, k])
            bf.ger(a[k + 1 :, k], a[k, k + 1 :], a[k + 1 :, k + 1 :], -1)

    for seed in range(3):
        start = random((6, 6), seed=seed)
        a, pivots = backend.array(start), backend.array([0] * 6, "int32")
        eliminate(a, pivots)
        assert_array_equal(backend.numpy(pivots), lu_factor(start)[1])
        assert_close(backend.numpy(a), lu_factor(start)[0], 100)
