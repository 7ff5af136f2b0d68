"""Arrays known only through the buffer protocol."""

import array
import ctypes
import weakref

import numpy as np
import pytest
from harness import on
from harness.checks import check_each_routine
from harness.tools import assert_close, random
from numpy.testing import assert_array_equal

import blasfacade as bf
from blasfacade import nn

KINDS = {
    "array": lambda values: array.array("d", values),
    "memoryview": lambda values: memoryview(array.array("d", values)),
    "ctypes": lambda values: (ctypes.c_double * len(values))(*values),
}
each_kind = pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)


def as_buffers(arena, function):
    wrapped = {key: memoryview(arena.arguments[key]) for key in arena.operands}
    returned = arena.call(function, **wrapped)
    return returned.obj if isinstance(returned, memoryview) else returned


@on("numpy")
def test_every_routine_takes_them(backend):
    check_each_routine(backend, as_buffers)


@each_kind
def test_as_input_output_and_factor(make):
    x, y = make([1, 2]), make([10, 20])
    assert bf.axpy(make([2, 3]), x, y) is y
    assert list(y) == [12, 26]
    outer = bf.ger(x, y)
    assert type(outer) is np.ndarray
    assert_array_equal(outer, [[12, 26], [24, 52]])
    assert bf.nrm2(make([])) == 0


def test_ctypes_numbers_and_matrices():
    a, total = (ctypes.c_float * 2 * 2)((0, 2), (4, 1)), ctypes.c_float()
    assert bf.asum(bf.scal(ctypes.c_int(2), a), out=total) is total
    assert total.value == 14
    pivots = bf.getrf(a, (ctypes.c_int32 * 2)())
    assert list(pivots) == [1, 1]
    assert [list(row) for row in a] == [[8, 2], [0, 4]]
    assert bf.where(ctypes.c_bool(False), 1.0, total) == 14


def test_strides_byte_order_and_alignment():
    x = array.array("d", range(6))
    bf.copy(memoryview(x)[:3], memoryview(x)[::-2])
    assert list(x) == [0, 2, 2, 1, 4, 0]
    swapped = (ctypes.c_double.__ctype_be__ * 2)(3, 4)
    assert list(bf.scal(swapped, swapped)) == [9, 16]
    unaligned = memoryview(bytearray(17))[1:].cast("d")
    assert list(bf.copy(swapped, unaligned)) == [9, 16]


def test_half_precision():
    x = np.array([3, 4], "float16")
    assert memoryview(x).format == "e"
    assert_array_equal(bf.nrm2(memoryview(x)), np.float32(5), strict=True)
    bf.scal(0.1, memoryview(x))
    assert_array_equal(x, np.array([0.3, 0.4], "float16"))
    assert bf.ger(memoryview(x), memoryview(x)).dtype == "float16"


def test_a_read_only_one_is_an_input_only():
    x = memoryview(array.array("d", [3, 4])).toreadonly()
    assert bf.nrm2(x) == 5
    with pytest.raises(bf.ArgumentError, match="^scal: x is read-only"):
        bf.scal(2, x)


def test_what_is_refused():
    released = memoryview(array.array("d", [1]))
    released.release()
    for x, why in [
        (array.array("i", [1]), "int32"),
        (memoryview(np.ones(1, "S3")), "S3"),
        (released, "released"),
        (bytes(8), "frombuffer"),
        (ctypes.CFUNCTYPE(None)(), "of type CFunctionType"),
        (np.float64(1), "float64"),
        (np.ma.ones(2), "masked"),
    ]:
        with pytest.raises(bf.DTypeError, match=f"^nrm2: x .*{why}"):
            bf.nrm2(x)
    with pytest.raises(bf.DTypeError, match="^scal: alpha is of type bytes"):
        bf.scal(b"2", np.ones(1))


def test_the_buffer_is_held_for_the_call_and_no_longer():
    x = array.array("d", [1, 2])

    class Resizing:
        def __index__(self):
            x.append(0)

    with pytest.raises(BufferError):
        bf.nrm2(x, axis=Resizing())
    with pytest.raises(BufferError):
        bf.jit(lambda x: bf.callback(lambda real: real.append(0), x))(x)
    double = bf.jit(lambda x: bf.scal(2, x))
    for call in (lambda x: bf.scal(2, x), double, bf.zeros_like, nn.tanh):
        y = array.array("d", [1, 2])
        call(y)
        y.append(0)
        alive = weakref.ref(y)
        del y
        assert alive() is None


@each_kind
def test_under_jit(make):
    def step(x, y):
        first = x[0]
        first += 1  # a number, so x stays as it is
        y[1] = first
        return bf.axpy(bf.dot(x, y), x, bf.zeros_like(x)), y

    for function in (step, *[bf.jit(step)] * 2):
        x, y = make([1, 2]), make([3, 4])
        new, same = function(x, y)
        assert same is y
        assert type(new) is np.ndarray
        assert (list(x), list(y), list(new)) == ([1, 2], [3, 2], [7, 14])


@each_kind
def test_jit_takes_a_slice_only_if_it_is_a_view(make):
    x, tail = make([1, 2, 3]), bf.jit(lambda x: bf.scal(2, x[1:]))
    if isinstance(x, memoryview):
        assert tail(x).tolist() == [4, 6]
    else:
        with pytest.raises(bf.ArgumentError, match="is a copy"):
            tail(x)
    assert list(x) == ([1, 4, 6] if isinstance(x, memoryview) else [1, 2, 3])


def test_zeros_like():
    made = bf.zeros_like(array.array("f", [1, 2]))
    assert_array_equal(made, np.zeros(2, "float32"), strict=True)


@each_kind
def test_activations(make):
    x = make([0.5, -1])
    assert nn.tanh(x, out=x) is x
    assert_close(np.array(x), np.tanh([0.5, -1]))


def test_ctc_and_lstm():
    x, labels = random((5, 2, 4)), [[1, 2], [3, 1]]
    want = nn.ctc_loss(x, labels, [5, 4]).loss
    rows = (ctypes.c_int * 2 * 2)(*map(tuple, labels))
    for given in (memoryview(np.array(labels)), rows, list(rows)):
        assert_array_equal(nn.ctc_loss(memoryview(x), given, array.array("l", [5, 4])).loss, want)

    def run(wrap):
        gate = nn.Gate(*(wrap(random(shape)) for shape in [(3, 4), (3, 3), 3]))
        return nn.LSTM(forget=gate, cell=gate, output=gate)(wrap(x))[0]

    for wrap in (memoryview, np.ctypeslib.as_ctypes):  # the second has no shape or dtype
        assert_array_equal(run(wrap), run(np.asarray), strict=True)
