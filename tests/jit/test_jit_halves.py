"""16-bit arrays and `dtype=` under `jit`: values, assignment, helpers and records."""

import itertools
import operator

import numpy as np
import pytest
from harness import DTYPES, on
from harness.mixes import HALVES, each, finfo, rounded_once
from harness.tools import random
from jit_tools import counted, every_library, fetch
from numpy.testing import assert_array_equal
from test_jit_values import ARITHMETIC, EQUALITIES, ORDERINGS, UNARY

import blasfacade as bf

pytestmark = pytest.mark.filterwarnings("ignore:.* encountered in")
halves = each(HALVES, "half")
both_forms = pytest.mark.parametrize("decorate", [bf.jit, lambda f: f], ids=["jit", "plain"])


def assert_same(backend, got, want, note=""):
    """NumPy's own comparison does not know bfloat16's NaN."""
    got, want = fetch(backend, got), np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape), note
    assert_array_equal(got.astype(complex), want.astype(complex), note)


def of_elements(formulas):
    return bf.jit(lambda x, y: [formula(x[0], y[0]) for formula in formulas])


@on("numpy", "cupy")
@halves
def test_arithmetic_rounds_to_16_bits(backend, half):
    limits, formulas = finfo(half), [*ARITHMETIC, *UNARY, lambda p, q: p * q - q]
    numbers = [0, -3, 0.1, 257, np.inf, np.nan, limits.max, limits.smallest_subnormal]
    compiled = of_elements(formulas + ORDERINGS + EQUALITIES)
    for pair in itertools.product(np.array(numbers, half), repeat=2):
        results = compiled(*[backend.array([each], half) for each in pair])
        p, q = map(np.float64, pair)
        wanted = [rounded_once(formula(p, q), half) for formula in formulas[:-1]]
        wanted.append(rounded_once(rounded_once(p * q, half) - q, half))
        wanted = [*np.array(wanted, half), *[test(p, q) for test in ORDERINGS + EQUALITIES]]
        for number, (got, want) in enumerate(zip(results, wanted, strict=True)):
            assert_same(backend, got, want, f"formula {number} of {pair}")


@on("numpy", "cupy")
@halves
def test_promotion_is_numpys(backend, half):
    """bfloat16 is the twin of float16, as in ml_dtypes from version 0.7."""
    x = backend.array([1.5], half)
    wider = {"int16": "float32", "int64": "float64", "int8": half, "bool": half, half: half}
    wider = {"float16": "float32"} | wider | {dtype: dtype for dtype in DTYPES}
    for other, dtype in wider.items():
        (got,) = of_elements([operator.add])(x, backend.ones(1, other))
        assert_same(backend, got, np.array(2.5, dtype), other)
    for number, dtype in [(2, half), (2.0, half), (2 + 0j, "complex64"), (np.float32(2), "f")]:
        assert_same(backend, bf.jit(lambda x, f: f * x[0])(x, number), np.array(3, dtype))
    # A weak number is rounded first, be it an argument or a constant.
    tests = bf.jit(lambda x, f: (x[0] == f, x[0] == 0.1))(backend.array([0.1], half), 0.1)
    assert [bool(fetch(backend, each)) for each in tests] == [True, True]


@on("torch_cpu", "torch_cuda")
def test_tensors_take_factors_beyond_their_range(backend):
    def scaled(x, factor):
        return x[0] / factor, x[1] * 1e-9

    x = backend.array([512, 2**15], "float16")
    for got, want in zip(bf.jit(scaled)(x, 2.0**20), scaled(x, 2.0**20), strict=True):
        assert (got.dtype, got.item()) == (want.dtype, want.item()) and got.item() > 0


@every_library
@halves
def test_16_bit_numbers_are_read_at_each_call(backend, half):
    compiled, recordings = counted(lambda x, f: (bf.scal(f * f, x), -f)[1])
    for number in np.array([1.1, -3, 0.3], half):
        x = backend.ones(3, "float32")
        assert_same(backend, compiled(x, number), -number)
        assert_array_equal(backend.numpy(x), rounded_once(float(number) ** 2, half))
    assert len(recordings) == 1


@every_library
@halves
@pytest.mark.parametrize("n", [5, 5000])
def test_assignment_rounds_once(backend, half, n):
    @bf.jit
    def fill(a, wide, back, number):
        a[0], a[1], a[2], a[3] = wide, number, 0.1, bf.asum(wide[:1])
        a[4], a[5], a[6] = a[0], a[0, 1], 0
        a[6, 0] += a[2, 0]
        back[...] = a[0]

    # In float32 the first would be a tie, and go down to 1.
    wide = np.resize([1 + float(finfo(half).eps) / 2 + 2.0**-40, -1e300, 1e-7, np.nan, 3], n)
    a, back = backend.ones((7, n), half), backend.ones(n, "complex64")
    fill(a, backend.array(wide), back, float(wide[0]))
    rows = [wide, wide[0], 0.1, wide[0], wide, wide[1], 0.1 * (np.arange(n) == 0)]
    want = rounded_once(np.stack(np.broadcast_arrays(*rows)), half)
    assert_same(backend, a, want.astype(half))
    assert_same(backend, back, want[0].astype("complex64"))


@on("numpy", "torch_cpu")
@halves
def test_what_would_lose_more_than_digits_is_refused(backend, half):
    def into(dtype, source):
        return lambda x: operator.setitem(bf.zeros_like(x, dtype=dtype), ..., source(x))

    x = backend.ones(3, half)
    for function, words in [
        (into(half, lambda x: x[0] * 1j), f"complex64 cannot be assigned to {half}"),
        (into("int32", lambda x: x), f"{half} cannot be assigned to int32"),
        (into("int32", lambda x: x[0]), f"{half} cannot be assigned to int32"),
        (lambda x: x[0] & x[1], f"does not take {half}"),
        (lambda x: bf.axpy(1, x, bf.zeros_like(x, dtype="f")), "dtype="),
        (lambda x: bf.dot(x, x, out=x[0, ...]), f"out is {half}, but the result is float32"),
        (lambda x: bf.rot(x[:1], x[1:2], 1, 0), f"rot: x is {half}"),
    ]:
        with pytest.raises(bf.DTypeError, match=words):
            bf.jit(lambda x, function: function(bf.scal(2, x)))(x, function)
    assert_same(backend, x, np.ones(3, half))


@every_library
@halves
@both_forms
def test_zeros_like(backend, half, decorate):
    @decorate
    def zeros(x, wide, spellings):
        made = [bf.zeros_like(wide, dtype=each) for each in (*spellings, x.dtype, x[0].dtype)]
        return bf.zeros_like(x), bf.zeros_like(x[0, ...], 3), *made

    spellings = tuple(backend.spellings(np.dtype(half)))
    for made in zeros(backend.ones(3, half), backend.ones(3, "float64"), spellings):
        assert backend.owns(made)
        assert_same(backend, made, np.zeros(3, half))


@every_library
@halves
@both_forms
def test_choices_and_state(backend, half, decorate):
    @decorate
    def largest_then_halved(x):
        def step(_):
            return bf.scal(0.5, x)[0]

        chosen = bf.where(x[2], x[1], x[0])
        return chosen, bf.while_loop(lambda first: first > 1, step, x[0], max_steps=9)

    x, held = backend.array([6, -5, 1], half), "float16" if half == "float16" else "float32"
    for got, want in zip(largest_then_halved(x), np.array([-5, 0.75], held), strict=True):
        assert_same(backend, got, want)
    assert_same(backend, x, np.array([0.75, -0.625, 0.125], half))


@every_library
@halves
def test_index_views(backend, half):
    @bf.jit
    def pivot(a, row):
        p = bf.iamax(a[:, 0])
        bf.copy(a[p], row, dtype="float32")
        bf.swap(a[0], a[p])
        a[p, 1] = 9
        return a[p, 2] * 1, *bf.rotg(a[0, 0], a[p, 0])[2:]

    for p in (2, 1):
        start = np.arange(9.0).reshape(3, 3) % 4 + [3, 0, 0]
        start[1:, 0], start[p, 0] = 1, -4
        a, row = backend.array(start, half), backend.ones(3, "float32")
        element, length = pivot(a, row)
        assert_array_equal(backend.numpy(row), start[p])
        start[[0, p]] = start[[p, 0]]
        start[p, 1] = 9
        assert_same(backend, a, start.astype(half))
        assert_same(backend, element, np.array(2, half))
        assert fetch(backend, length) == pytest.approx(-5)


@every_library
@halves
def test_dtypes_and_tf32_are_in_the_key(backend, half):
    compiled, recordings = counted(lambda x, dtype: bf.asum(x, dtype=dtype))
    for _ in range(2):
        for stored, named in itertools.product({half, "float16"}, [None, "float32", np.float64]):
            total = compiled(backend.array([1.5, -2], stored), named)
            assert_same(backend, total, np.array(3.5, named or "float32"))
        with bf.options(tf32=True):
            compiled(backend.ones(2, half), None)
    assert len(recordings) == 3 * len({half, "float16"}) + 1


@on("numpy", "torch_cpu", "cupy")
@pytest.mark.parametrize("shape", [(70, 50), (40, 3, 3), (2, 70, 50)], ids=str)
def test_factors_of_zero_are_known_only_at_replay(backend, shape):
    """The route was chosen, and any conversion recorded, for factors that are not zero."""

    @bf.jit
    def update(a, c, y, factors):
        bf.gemm(a, a, c, factors[0], factors[1], trans_b="T")
        bf.gemv(a, a[..., 0, :], y, factors[0], factors[1])

    a = random(shape).round()
    product = a @ a.swapaxes(-1, -2)
    for alpha, beta in [(2, 1), (0, 3), (0, 1), (2, 0), (0, 0)]:
        old = np.full(product.shape, 5 if beta else np.nan)
        c, y = backend.array(old, "float16"), backend.array(old[..., 0], "float16")
        update(backend.array(a, "float16"), c, y, backend.array([alpha, beta], "float16"))
        assert_array_equal(backend.numpy(c), alpha * product + 5 * beta)
        assert_array_equal(backend.numpy(y), alpha * product[..., 0] + 5 * beta)


@on("numpy", "cupy")
def test_a_mixed_step_keeps_its_turn_among_long_vectors(backend):
    @bf.jit
    def steps(x, y, narrow):
        bf.axpy(2, x, y)
        bf.copy(y, narrow, dtype="float32")
        bf.axpy(1, narrow, x, dtype="float32")
        bf.axpy(1, x, y)
        return bf.asum(narrow), bf.asum(y)

    n = 2**18 + 5
    x, y = backend.ones(n, "float32"), backend.array(np.arange(n) % 3, "float32")
    narrow, total = 2 + np.arange(n) % 3, steps(x, y, backend.ones(n, "float16"))
    assert [each.item() for each in total] == [narrow.sum(), (2 * narrow + 1).sum()]
