"""Level 1 along an axis, and with arrays for factors."""

import itertools
import random as choices

import numpy as np
import pytest
from harness import DTYPES, ROUTINES, on
from harness.arena import arena_of
from harness.case import Operand
from harness.checks import assert_rounded_once
from harness.exact import Exact
from harness.layouts import BATCHES
from harness.mixes import MIXES, Mix, converted, each
from harness.tools import random
from numpy.testing import assert_allclose, assert_array_equal

import blasfacade as bf

SUMS = {
    "dot": lambda x, y: x * y,
    "dotu": lambda x, y: x * y,
    "dotc": lambda x, y: x.conj() * y,
    "nrm2": lambda x: x.conj() * x,
    "asum": lambda x: x.abs1(),
}
SEARCHES = {"iamax": np.argmax, "iamin": np.argmin}
SHAPES = [(9,), (1, 1), (37, 3), (16, 17), (131, 33), (3, 4099), (1100, 5), (4, 1, 7), (2, 3, 4, 5)]


def layouts_for(backend, dtype, output=False):
    return [
        layout
        for layout in BATCHES.values()
        if backend.supports(layout)
        and layout.broadcast is None
        and (layout.lazy != "conj" or np.dtype(dtype).kind == "c")
        and not (output and layout.is_unusual)
    ]


def assert_within_rounding(got, want, mix):
    assert got.shape == want.shape
    if mix.is_plain:
        assert (abs(got - want.value) <= want.tolerance(got.dtype)).all()
    else:
        assert_rounded_once("the result", got, want, mix.computed)


def keywords_for(mix):
    return {"dtype": mix.computed} if mix.is_named else {}


def check_reduction(backend, name, dtype, shape, axis, draw, layout=None):
    names, mix = ROUTINES[name].positional, Mix(dtype)
    dtype, arrays = mix.computed, [random(shape, mix.stored[i], i) for i in range(len(names))]
    if name in SEARCHES:
        whole = (4 * arrays[0].astype(dtype)).round()  # ties, and exact sums of the parts
        arrays[0] = converted(whole, mix.stored[0])
        want = SEARCHES[name](abs(whole.real) + abs(whole.imag), axis)
        result = np.dtype("int64")
    else:
        terms = SUMS[name](*(Exact.of(array.astype(dtype)) for array in arrays))
        want = Exact(terms.value.sum(axis), terms.size.sum(axis), terms.roundings + shape[axis])
        want = want.sqrt() if name == "nrm2" else want
        result = np.dtype(dtype) if "y" in names else np.finfo(dtype).dtype
    operands = {
        key: Operand(array, layout or draw.choice(layouts_for(backend, array.dtype)))
        for key, array in zip(names, arrays, strict=True)
    }
    if has_out := draw.random() < 0.5:
        place = draw.choice(layouts_for(backend, result, output=True))
        operands["out"] = Operand(np.zeros(want.shape, result), place, unread=True)
    arena = arena_of(backend, dtype, **operands)
    returned = getattr(bf, name)(**arena.arguments, axis=axis, **keywords_for(mix))
    values, damage = arena.collect(["out"] * has_out)
    assert damage is None
    assert returned is arena.arguments["out"] if has_out else backend.owns(returned)
    got = values["out"] if has_out else backend.numpy(returned)
    assert (got.dtype, got.shape) == (result, want.shape)
    if name in SEARCHES:
        assert_array_equal(got, want)
    else:
        assert_within_rounding(got, want, mix)


@pytest.mark.parametrize("name", SUMS | SEARCHES)
def test_reductions_along_each_axis(backend, name):
    draw = choices.Random(f"{backend} {name}")
    for shape in SHAPES + [(0, 3), (2, 0, 4)] * (name in SUMS):
        for axis in range(len(shape)):
            for dtype in draw.sample(ROUTINES[name].dtypes, 2):
                check_reduction(
                    backend, name, dtype, shape, axis - draw.choice([0, len(shape)]), draw
                )


@on("numpy", "torch_cpu", "cupy")
@each(MIXES)
def test_mixed_reductions_along_each_axis(backend, mix):
    draw = choices.Random(f"{backend} {mix}")
    for name in SUMS | SEARCHES:
        shapes = (
            draw.sample(SHAPES, 3) + [(0, 3)] * (name in SUMS) + [(70_001, 3)] * (name == "dotc")
        )
        for shape in shapes if Mix(mix).suits(ROUTINES[name]) else ():
            for axis in range(len(shape)):
                check_reduction(backend, name, mix, shape, axis, draw)


@on("numpy", "cupy")
@pytest.mark.parametrize("name", ["dotc", "nrm2", "iamax"])
def test_many_lines_and_very_long_ones(backend, name):
    draw = choices.Random(name)
    for axis, dtype in [(0, "float32"), (1, "complex64")]:
        for shape in [(70_001, 3), (3, 70_001)]:
            check_reduction(backend, name, dtype, shape, axis, draw, BATCHES["C"])


@pytest.mark.parametrize("n", [4, 3000])
@pytest.mark.parametrize("order", "CF")
def test_each_line_has_its_own_nans_ties_and_range(backend, n, order):
    x = np.ones((5, n), "float32", order)
    x[1, [1, -2, -1]] = np.inf, np.nan, np.nan
    x[2] *= 1e30
    x[3] *= 1e-30
    x[4, [1, -1]] = -2, 2
    lines = backend.array(x)
    assert backend.numpy(bf.iamax(lines, axis=1)).tolist() == [0, n - 2, 0, 0, 1]
    assert backend.numpy(bf.iamin(lines, axis=np.int64(1))).tolist() == [0, n - 2, 0, 0, 0]
    norms = np.linalg.norm(x.astype(float), axis=1)
    assert_allclose(backend.numpy(bf.nrm2(lines, axis=1)), norms, rtol=1e-5)
    assert_allclose(backend.numpy(bf.asum(lines, axis=1)), abs(x).sum(1, float), rtol=1e-4)


def test_no_lines_give_no_indices(backend):
    assert backend.numpy(bf.iamax(backend.ones((0, 3), "float64"), axis=1)).shape == (0,)


def test_out_and_factors_may_be_parts_of_the_input(backend):
    x = random((40, 40))
    array = backend.array(x)
    bf.asum(array, axis=0, out=array[:, -1])
    x[:, -1] = abs(x).sum(0)
    assert_allclose(backend.numpy(array), x, rtol=1e-13)
    bf.scal(array[0], array)
    assert_allclose(backend.numpy(array), x[0] * x, rtol=1e-13)


UPDATES = {
    "scal": lambda alpha, x: {"x": alpha * x},
    "axpy": lambda alpha, x, y: {"y": alpha * x + y},
    "axpby": lambda alpha, x, beta, y: {"y": alpha * x + beta * y},
    "rot": lambda x, y, c, s: {"x": c * x + s * y, "y": c * y + -s.conj() * x},
}
# The shape of the arrays, and of each factor. None is a Python number.
FACTORS = [
    ((9,), (9,), (1,)),
    ((37, 3), (3,), (37, 1)),
    ((37, 3), (37, 1), None),
    ((5, 1100), None, (1100,)),
    ((4, 5), (4, 5), ()),
    ((2, 3, 4), (3, 1), (2, 1, 4)),
    ((2, 3, 2, 5), (2, 1, 2, 1), (3, 1, 5)),
    ((0, 3), (3,), (0, 1)),
]


@pytest.mark.parametrize("name", UPDATES)
def test_arrays_as_factors(backend, name):
    check_arrays_as_factors(backend, name, DTYPES)


@on("numpy", "torch_cpu", "cupy")
@each(MIXES)
def test_arrays_as_factors_of_mixed_calls(backend, mix):
    for name in UPDATES:
        if Mix(mix).suits(ROUTINES[name]):
            check_arrays_as_factors(backend, name, [mix])


def check_arrays_as_factors(backend, name, dtypes):
    draw, keys = choices.Random(f"{backend} {name}"), ROUTINES[name].positional
    for mix, (shape, *factor_shapes) in itertools.product(map(Mix, dtypes), FACTORS):
        dtype, stored = mix.computed, mix.of_arrays(ROUTINES[name])
        real = np.finfo(dtype).dtype
        values = {
            key: random(shape, stored.get(key, dtype), ord(key)) for key in keys if key in "xy"
        }
        operands = {
            key: Operand(array, draw.choice(layouts_for(backend, array.dtype)))
            for key, array in values.items()
        }
        numbers = {}
        for key, own in zip([key for key in keys if key not in "xy"], factor_shapes, strict=False):
            given = draw.choice([real if key == "c" else dtype, "float32", "float64", "int16"])
            given = draw.choice([given, mix.half]) if stored else given
            factor = np.asarray(3 * random(own or (), np.result_type(given, "f"), len(key)), given)
            if own is None:
                numbers[key] = factor.item()
            else:
                factor.reshape(-1)[1::3] = 0
                operands[key] = Operand(factor, draw.choice(layouts_for(backend, given, True)))
            values[key] = factor
        if "beta" in values:
            operands["y"].unread = values["beta"] == 0
        if name.startswith("axp") and not backend.on_device and backend.name != "offload":
            operands["x"].unread = values["alpha"] == 0
        want = UPDATES[name](
            **{key: Exact.of(array.astype(dtype)) for key, array in values.items()}
        )
        arena = arena_of(backend, dtype, **operands)
        getattr(bf, name)(**arena.arguments, **numbers, **keywords_for(mix))
        got, damage = arena.collect(want)
        assert damage is None
        for key in want:
            assert_within_rounding(got[key], want[key], mix)


def test_scal_multiplies_even_by_a_zero_in_an_array(backend):
    x = bf.scal(backend.array([0.0, 0, 2]), backend.array([[np.inf, 3, 3]]))
    assert_array_equal(backend.numpy(x), [[np.nan, 0, 6]])


def test_a_swapped_factor_stays_broadcast():
    factors = np.broadcast_to(np.array([2, 3], ">f8"), (2**40, 2))
    with pytest.raises(bf.ShapeError, match="alpha has shape"):
        bf.scal(factors, np.ones(2))
    assert bf.scal(factors[:2], np.ones((2, 2))).tolist() == [[2, 3], [2, 3]]
