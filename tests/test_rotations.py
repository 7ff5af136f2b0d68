"""`rotg` and `rotmg` keep the conventions of reference BLAS."""

import itertools

import numpy as np
import pytest
from harness import COMPLEX, DTYPES, REAL, on
from harness.tools import assert_close, random

import blasfacade as bf

PREFIX = dict(zip(DTYPES, "sdcz", strict=True))


def givens(a, b):
    """(c, s, r) in long double, whose range leaves room for the squares."""
    is_complex = np.iscomplexobj(a)
    a, b = np.array([a, b], np.clongdouble if is_complex else np.longdouble)
    if b == 0:
        return 1, 0, a
    leader = (a or 1) if is_complex else a if abs(a) > abs(b) else b
    r = leader / abs(leader) * np.hypot(abs(a), abs(b))
    return (a / r).real, np.conj(b / r), r


@pytest.mark.parametrize("dtype", DTYPES)
def test_rotg(dtype):
    info = np.finfo(dtype)
    numbers = [*random(4, dtype), *np.array([0, 1, -1], dtype)]
    scales = [1, info.max / 8, info.smallest_normal * 64, np.sqrt(info.max)]
    for a, b, a_scale, b_scale in itertools.product(numbers, numbers, scales, scales):
        a, b = a * a_scale, b * b_scale
        for rotg in (bf.rotg, getattr(bf, f"{PREFIX[dtype]}rotg")):
            got = rotg(a, b)
            assert not np.iscomplexobj(got[0])
            assert np.iscomplexobj(got[1]) == np.iscomplexobj(got[2]) == (dtype in COMPLEX)
            for value, want in zip(got, givens(a, b), strict=True):
                assert abs(value - want) <= 8 * info.eps * abs(want) + info.smallest_normal, (a, b)


def is_single(numbers):
    return all(complex(np.complex64(number)) == complex(number) for number in numbers)


def test_rotg_is_in_double_precision_unless_told_otherwise():
    one, two = np.float32(1), np.float32(2)
    for single in (
        bf.rotg(one, two),
        bf.rotg(np.complex64(1j), two),
        bf.srotg(1, 2),
        bf.crotg(1, 2),
    ):
        assert is_single(single)
    for double in (bf.rotg(1, 2), bf.rotg(one, 2.0), bf.rotg(one, np.float64(2)), bf.zrotg(1, 2)):
        assert not is_single(double)


def test_rotg_is_complex_if_either_scalar_is():
    assert bf.rotg(3, 4j) == pytest.approx((0.6, -0.8j, 5))
    assert bf.rotg(3j, 4) == pytest.approx((0.6, 0.8j, 5j))


def test_a_rotation_made_from_array_elements_zeroes_one(backend):
    for dtype in ("float32", "complex128"):
        a = backend.array(random((2, 3), dtype))
        c, s, r = bf.rotg(a[0, 0, ...], a[1, 0, ...])
        assert all(np.isscalar(number) for number in (c, s, r))
        bf.rot(a[0], a[1], c, s)
        assert_close(backend.numpy(a)[:, 0], [r, 0])


@pytest.mark.parametrize(
    "name, arguments",
    [
        ("rotg", ("3", 4)),
        ("rotg", (3, None)),
        ("drotg", (3j, 4)),
        ("srotg", (3, np.complex64(4))),
        ("rotmg", (1, 1, 1j, 1)),
        ("drotmg", (1, [1], 1, 1)),
    ],
)
def test_bad_scalars(name, arguments):
    with pytest.raises(bf.DTypeError, match=f"^{name}: "):
        getattr(bf, name)(*arguments)


def matrix_of(param):
    flag, h11, h21, h12, h22 = param
    forms = {-1: [h11, h12, h21, h22], 0: [1, h12, h21, 1], 1: [h11, 1, -1, h22], -2: [1, 0, 0, 1]}
    return np.array(forms[flag], np.longdouble).reshape(2, 2)


@pytest.mark.parametrize("dtype", REAL)
def test_rotmg(dtype):
    tolerance, limit = 16 * np.finfo(dtype).eps, 4096.0**2
    weights, flags = [0.7, 3, 2e-9, 5e9, 3e-17, 4e16], set()
    for numbers in itertools.product(weights, weights, [1.3, -0.2, 0], [0.9, -7]):
        d1, d2, x1, y1 = np.array(numbers, dtype)
        new_d1, new_d2, new_x1, param = getattr(bf, f"{PREFIX[dtype]}rotmg")(d1, d2, x1, y1)
        assert (param.shape, param.dtype) == ((5,), dtype)
        h = matrix_of(param)
        # H takes (x1, y1) to (new x1, 0), and is a rotation once the weights are applied.
        residual = h @ [x1, y1] - [new_x1, 0]
        assert (abs(residual) <= tolerance * (abs(h) @ [abs(x1), abs(y1)])).all(), numbers
        rotation = np.sqrt([[new_d1], [new_d2]]) * h / np.sqrt([d1, d2])
        assert (abs(rotation.T @ rotation - np.eye(2)) <= tolerance).all(), numbers
        assert all(1 / limit <= weight <= limit for weight in (new_d1, new_d2)), numbers
        if 0.1 < min(d1, d2) <= max(d1, d2) < 10:
            assert param[0] == (0 if d1 * x1**2 > d2 * y1**2 else 1), numbers
        flags.add(param[0])
    assert flags == {-1, 0, 1}


@pytest.mark.parametrize("arguments", [(2, 3, 5, 0), (2, 0, 5, 7)])
def test_rotmg_with_nothing_to_zero_is_the_identity(arguments):
    *numbers, param = bf.rotmg(*arguments)
    assert (*numbers, param[0]) == (*arguments[:3], -2)


@pytest.mark.parametrize("arguments", [(-2, 3, 5, 7), (2, -3, 1, 7)])
def test_rotmg_with_an_impossible_weight_is_zero(arguments):
    *numbers, param = bf.rotmg(*arguments)
    assert [*numbers, *param] == [0, 0, 0, -1, 0, 0, 0, 0]


@on("numpy", "cupy")
def test_rotmg_feeds_rotm(backend):
    a = backend.array([[2.0, 1.0], [5.0, 1.0]])
    *_, x1, param = bf.rotmg(3, 7, a[0, 0, ...], a[1, 0, ...])
    bf.rotm(a[0], a[1], param)
    assert backend.numpy(a)[:, 0] == pytest.approx([x1, 0], abs=1e-14)


def test_byte_order_and_precision_of_rotation_arguments():
    assert is_single(bf.rotg(np.array(1, ">f4"), np.array(2, ">f4")))
    for dtype in (">f8", np.longdouble, int):
        x, y = np.array([[1.0], [10.0]])
        bf.rotm(x, y, np.array([-1, 1, 2, 3, 4], dtype))
        assert (x[0], y[0]) == (31, 42)


def test_a_monitor_sees_the_rotations_made():
    with bf.monitor() as watch:
        for make, rest in (bf.rotg, [1]), (bf.rotmg, [1, 1, 1]):
            make(2, *rest)
            assert watch.query("rawcode") is bf.Status.SUCCESS
            make(np.nan, *rest)
            assert watch.query("rawcode") is bf.Status.NOT_FINITE
