"""On random views of one buffer, overlapping or not, the routines agree with NumPy.

The values are small integers, so every sum is exact and the whole buffer must match.
"""

import numpy as np
import pytest
from harness import DTYPES
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import blasfacade as bf

LENGTH = 160
sizes, scalars = st.integers(0, 4), st.integers(-2, 2)


def places(view):
    """Which elements of the buffer a view holds."""
    return view(np.arange(LENGTH)).ravel().tolist()


@st.composite
def views(draw, *shape):
    """A function from a buffer to a view of it, with any strides."""
    steps = [draw(st.sampled_from([1, 1, -1, 2, -3, 4, 5, 8, -8, 9, 0])) for _ in shape]
    start = LENGTH // 2 + draw(st.integers(-7, 7))

    def view(buffer):
        strides = [step * buffer.itemsize for step in steps]
        return np.ndarray(shape, buffer.dtype, buffer, start * buffer.itemsize, strides)

    return view


def lower(new, old):
    return np.where(np.tri(len(old), dtype=bool), new, old)


# The operands' shapes with the output last, the call, and the output's new value.
LAWS = {
    "axpby": ("mn mn", lambda s, x, y: bf.axpby(s, x, 2, y), lambda s, x, y: s * x + 2 * y),
    "copy": ("n n", lambda s, x, y: bf.copy(x, y), lambda s, x, y: x),
    "gemv": (
        "nm n m",
        lambda s, a, x, y: bf.gemv(a, x, y, 2, s, trans="C"),
        lambda s, a, x, y: 2 * a.T.conj() @ x + s * y,
    ),
    "gerc": (
        "m n mn",
        lambda s, x, y, a: bf.gerc(x, y, a, s),
        lambda s, x, y, a: a + s * np.outer(x, y.conj()),
    ),
    "trmv": ("nn n", lambda s, a, x: bf.trmv(a, x, uplo="U"), lambda s, a, x: np.triu(a) @ x),
    "gemm": (
        "mk nk mn",
        lambda s, a, b, c: bf.gemm(a, b, c, s, 1, trans_b="C"),
        lambda s, a, b, c: c + s * a @ b.T.conj(),
    ),
    "syrk": (
        "nk nn",
        lambda s, a, c: bf.syrk(a, c, 1, s, uplo="L"),
        lambda s, a, c: lower(a @ a.T + s * c, c),
    ),
}


def filled(dtype):
    parts = np.random.default_rng(0).integers(-9, 10, (2, LENGTH))
    return (parts[0] + 1j * parts[1] if "complex" in dtype else parts[0]).astype(dtype)


seeded = settings(max_examples=200, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize("name", LAWS)
@seeded
@given(data=st.data(), dtype=st.sampled_from(DTYPES), scalar=scalars, vendor_only=st.booleans())
def test_any_views_of_one_buffer(name, data, dtype, scalar, vendor_only):
    shapes, call, formula = LAWS[name]
    size = {letter: data.draw(sizes) for letter in "mnk"}
    operands = [data.draw(views(*map(size.get, shape))) for shape in shapes.split()]
    buffer, want, written = filled(dtype), filled(dtype), places(operands[-1])
    arrays = [view(buffer) for view in operands]
    with bf.options(vendor_only=vendor_only):
        if len(set(written)) < len(written):
            with pytest.raises(bf.ArgumentError, match="overlap"):
                call(scalar, *arrays)
        else:
            operands[-1](want)[...] = formula(scalar, *arrays)
            call(scalar, *arrays)
    assert_array_equal(buffer, want)


@seeded
@given(data=st.data(), shape=st.lists(st.integers(1, 4), min_size=1, max_size=2))
def test_swap_works_exactly_when_the_views_are_disjoint(data, shape):
    x, y = data.draw(views(*shape)), data.draw(views(*shape))
    assume(set(places(x)) != set(places(y)))
    buffer, want, written = filled("float64"), filled("float64"), places(x) + places(y)
    if len(set(written)) < len(written):
        with pytest.raises(bf.ArgumentError, match="overlap"):
            bf.swap(x(buffer), y(buffer))
    else:
        x(want)[...], y(want)[...] = y(buffer), x(buffer)
        bf.swap(x(buffer), y(buffer))
    assert_array_equal(buffer, want)
