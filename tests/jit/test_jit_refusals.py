"""What cannot be recorded faithfully is refused, with the way out, before anything is written."""

import collections
import contextlib
import dataclasses
import math
import types

import numpy as np
import pytest
from harness import on
from harness.tools import random, untouched_zeros
from jit_tools import every_library
from numpy.testing import assert_array_equal

import blasfacade as bf
from blasfacade import nn


def twice(body, state=0):
    return bf.while_loop(lambda _: True, body, state, max_steps=2)


def stale_element(a, x):
    old = a[1, 1]
    bf.scal(2, a[1])
    bf.scal(old, x)


def element_stale_at_the_next_step(a, x):
    old = x[0]
    twice(lambda _: bf.asum(bf.scal(old, x)), 0.0)


def element_stale_after_a_callback(a, x):
    old = x[0]
    bf.callback(bf.scal, 2, x)
    return old + 1


def element_stale_by_an_index_value(a, x):
    old = a[2, 0]
    a[bf.iamax(x)] = 0
    return old + 1


def rebinding(a, x):
    p, q = a[0], a[1]

    def body(state):
        nonlocal p, q
        p, q = q, p
        return state

    twice(body)


def escaping(make, use):
    made = []

    def function(a, x):
        twice(lambda state: made.append(make(x)) or state)
        use(made[-1], x)

    return function


def assigning(key, source, dtype=None):
    def function(a, x):
        bf.zeros_like(a, dtype=dtype)[key] = source(x)

    return function


def under(block):
    def function(a, x):
        with block():
            bf.scal(2, x)

    return function


# What the message must name, and a function of a 4 x 4 matrix and a vector of 4.
ARGUMENT_ERRORS = {
    "matmul": ("bf.gemv", lambda a, x: a @ x),
    "array_arithmetic": ("bf.axpy", lambda a, x: x + x),
    "array_arithmetic_in_place": ("bf.scal", lambda a, x: x.__imul__(2)),
    "numpy_function": ("bf.callback", lambda a, x: np.sum(a)),
    "numpy_ufunc": ("bf.callback", lambda a, x: np.sqrt(x[0])),
    "asarray": ("bf.callback", lambda a, x: np.asarray(x)),
    "method": ("bf.callback", lambda a, x: a.reshape(-1)),
    "fancy_index": ("bf.callback", lambda a, x: a[[0, 1]]),
    "diagonal_of_a_batch": ("2-D", lambda a, x: a[None].diagonal()),
    "if": ("bf.where", lambda a, x: 1 if bf.nrm2(x) > 0 else 2),
    "float": ("bf.callback", lambda a, x: float(bf.nrm2(x))),
    "math": (r"\*\* 0.5", lambda a, x: math.sqrt(x[0])),
    "item": ("bf.callback", lambda a, x: bf.nrm2(x).item()),
    "range": ("bf.while_loop", lambda a, x: range(bf.iamax(x))),
    "element_as_out": (r"h\[k, \.\.\.\]", lambda a, x: bf.nrm2(x, out=a[0, 0])),
    "stale_element": (r"\* 1", stale_element),
    "element_stale_at_the_next_step": (r"\* 1", element_stale_at_the_next_step),
    "element_stale_after_a_callback": (r"\* 1", element_stale_after_a_callback),
    "element_stale_by_an_index_value": (r"\* 1", element_stale_by_an_index_value),
    "index_too_high": ("search only", lambda a, x: a[bf.iamax(x) + 1]),
    "index_of_either_sign": ("search only", lambda a, x: a[bf.iamax(x) - 1]),
    "index_times_a_constant": ("plus or minus", lambda a, x: a[2 * bf.iamax(x[:2])]),
    "two_index_values": ("one index value", lambda a, x: a[bf.iamax(x), bf.iamin(x)]),
    "index_in_a_slice": ("use integers", lambda a, x: x[bf.iamax(x) :]),
    "indexed_view_in_level_2": ("temporary", lambda a, x: bf.gemv(a, a[bf.iamax(x)])),
    "indexed_view_returned": ("temporary", lambda a, x: a[bf.iamax(x)]),
    "indexed_view_may_overlap": ("apart", lambda a, x: bf.swap(a[:, 0], a[bf.iamax(x)])),
    "state_as_a_subscript": ("iamax", lambda a, x: twice(lambda k: bf.iamax(a[k]))),
    "rebinding": ("bf.swap", rebinding),
    "value_after_its_body": ("state", escaping(bf.nrm2, bf.scal)),
    "stand_in_after_its_body": ("state", escaping(bf.zeros_like, bf.copy)),
    "callback_with_a_closure": ("argument", lambda a, x: bf.callback(lambda: bf.scal(2, x))),
    "dict_returned": ("tuples", lambda a, x: {"x": x}),
    "nn": ("bf.callback", lambda a, x: nn.exp(x)),
    "rotmg": ("bf.callback", lambda a, x: bf.rotmg(x[0], x[1], x[2], x[3])),
    "monitor": ("outside", under(bf.monitor)),
    "output_overlaps_itself": ("overlap", lambda a, x: bf.swap(x[1:], x[:-1])),
}
OTHER_ERRORS = {
    "float_to_integer": (bf.DTypeError, "int32", assigning(0, lambda x: 0.5, "int32")),
    "value_to_integer": (bf.DTypeError, "int32", assigning((0, 0), bf.nrm2, "int32")),
    "array_to_integer": (bf.DTypeError, "int64", assigning(0, lambda x: x, "int64")),
    "complex_to_real": (bf.DTypeError, r"\.real", assigning(0, lambda x: x[0] * 1j)),
    "complex_factor": (bf.DTypeError, "^scal: alpha", lambda a, x: bf.scal(x[0] * 1j, x)),
    "assigned_shape": (bf.ShapeError, r"\(3,\)", assigning(0, lambda x: x[:3])),
    "released_check": (bf.ShapeError, "^gemv: x", lambda a, x: bf.gemv(a, x[:3])),
    "constant_index": (IndexError, "out of bounds", lambda a, x: a[4]),
    "own_exception": (ZeroDivisionError, "zero", lambda a, x: 1 / (len(x) - 4)),
}
REFUSALS = {name: (bf.ArgumentError, *each) for name, each in ARGUMENT_ERRORS.items()}
REFUSALS |= OTHER_ERRORS


def check_refused(backend, error, way_out, function, block=contextlib.nullcontext):
    @bf.jit
    def after_a_write(a, x):
        bf.scal(3, a)
        return function(a, x)

    start = random((5, 4))
    memory = backend.array(start)
    for _ in range(2):  # a refusal leaves no record behind
        with pytest.raises(error, match=way_out), block():
            after_a_write(memory[:4], memory[4])
    assert_array_equal(backend.numpy(memory), start)
    assert bf.iamax(memory[4]) == abs(start[4]).argmax()  # nothing is still being recorded


@every_library
@pytest.mark.parametrize("name", REFUSALS)
def test_is_refused(backend, name):
    check_refused(backend, *REFUSALS[name])


@dataclasses.dataclass(slots=True)
class Pair:
    first: object
    second: object


def trade(pair):
    pair.first, pair.second = pair.second, pair.first


PYTHON_STATE = {
    "attribute": (lambda x: types.SimpleNamespace(k=0), lambda it: setattr(it, "k", it.k + 1)),
    "item": (lambda x: {"previous": None}, lambda it: it.update(previous=1)),
    "slots": (lambda x: Pair(x[:2], x[2:]), trade),
    "deque": (lambda x: collections.deque([x[:2], x[2:]]), collections.deque.rotate),
    "growing_list": (lambda x: [x], lambda it: it.append(it[0])),
    "real_array": (lambda x: np.zeros(1), lambda it: np.add(it, 1, out=it)),
}


@on("numpy")
@pytest.mark.parametrize("name", PYTHON_STATE)
def test_a_body_that_changes_the_functions_own_objects(backend, name):
    """It is recorded once, so each step would see the first one's state."""
    make, change = PYTHON_STATE[name]

    def function(a, x):
        held = make(x)
        twice(lambda state: (change(held), state)[1])

    check_refused(backend, bf.ArgumentError, "state", function)


def fill_own_list(a, x):
    history = []
    bf.callback(history.append, bf.nrm2(x))
    return tuple(history)


def set_own_variable(a, x):
    factor = 1.0

    def measure(norm):
        nonlocal factor
        factor = float(norm)

    bf.callback(measure, bf.nrm2(x))
    bf.scal(factor, x)


def read_a_counter_late(a, x):
    for k in range(2):
        bf.callback(lambda vector: bf.scal(k, vector), x)  # noqa: B023


@on("numpy")
@pytest.mark.parametrize("function", [fill_own_list, set_own_variable, read_a_counter_late])
def test_a_callback_that_shares_the_functions_own_state(backend, function):
    check_refused(backend, bf.ArgumentError, "argument of bf.callback", function)


@on("numpy")
def test_an_index_that_may_not_fit_its_target(backend):
    def function(a, x):
        bf.zeros_like(x, dtype="int8")[0] = 125 + bf.iamax(x)

    check_refused(backend, bf.ArgumentError, "128 does not fit int8", function)


@on("torch_cpu", "cupy")
def test_an_update_of_what_may_be_a_view_of_another_value(backend):
    def function(a, x):
        same = +x[0]
        same += 1

    check_refused(backend, bf.ArgumentError, r"v = v \+ w", function)


@every_library
def test_a_real_array_from_outside(backend):
    outside = backend.ones(4, float)
    for function in (
        lambda a, x: bf.axpy(1, x, outside),
        lambda a, x: bf.scal(2, outside),
        lambda a, x: bf.zeros_like(outside),
        lambda a, x: x.__setitem__(..., outside),
    ):
        check_refused(backend, bf.ArgumentError, "as an argument", function)
    assert_array_equal(backend.numpy(outside), 1)


@every_library
def test_what_an_earlier_call_made(backend):
    kept = []
    bf.jit(lambda x: kept.extend([x, bf.asum(x)]))(backend.ones(4, float))
    check_refused(backend, bf.ArgumentError, "return it", lambda a, x: bf.copy(kept[0], x))
    check_refused(backend, bf.ArgumentError, "return it", lambda a, x: bf.scal(kept[1], x))
    for use in (lambda: bf.nrm2(kept[0]), lambda: kept[0][0], lambda: kept[1] + 1):
        with pytest.raises(bf.ArgumentError, match="return it"):
            use()


@on("offload")
def test_offload(backend):
    check_refused(backend, bf.ArgumentError, "offload.*move the arrays", lambda a, x: None)


@every_library
def test_a_monitor_is_refused_though_there_is_a_record(backend):
    compiled, x = bf.jit(lambda x: bf.scal(2, x)), backend.ones(2, float)
    compiled(x)
    with pytest.raises(bf.ArgumentError, match="monitor.*outside"), bf.monitor():
        compiled(x)
    assert_array_equal(backend.numpy(x), 2)


@every_library
def test_a_forbidden_copy(backend):
    def staged(a, x):
        bf.gemm(a, a, a)

    check_refused(
        backend, bf.ArgumentError, "allow_copies", staged, lambda: bf.options(allow_copies=False)
    )


@every_library
def test_a_diagonal_is_as_writable_as_its_librarys(backend):
    def double(a, x):
        bf.scal(2, a.diagonal())

    if backend.name == "numpy":
        check_refused(backend, bf.ArgumentError, "^scal: x.*read-only", double)
    else:
        bf.jit(double)(a := backend.ones((2, 2), float), None)
        assert_array_equal(backend.numpy(a), [[2, 1], [1, 2]])


@on("torch_cpu", "torch_cuda")
def test_pytorchs_functions(backend, torch):
    check_refused(backend, bf.ArgumentError, "bf.callback", lambda a, x: torch.sum(a))


@on("cupy", "torch_cuda")
def test_arrays_on_two_devices(backend):
    with pytest.raises(bf.DeviceError, match="move them"):
        bf.jit(lambda x, y: bf.copy(x, y))(np.zeros(2), y := backend.ones(2, float))
    assert_array_equal(backend.numpy(y), 1)


def test_an_argument_that_cannot_be_a_key():
    with pytest.raises(bf.ArgumentError, match="dict.*tuple"):
        bf.jit(lambda arrays: bf.scal(2, arrays["x"]))({"x": np.ones(2)})


def test_over_a_million_jobs():
    n = 1 << 13
    a = untouched_zeros(n * n, "float32").reshape(n, n)

    @bf.jit
    def factor_often(a):
        a[0, 0] = 1
        for _ in range(2000):  # each is halved into hundreds of jobs
            bf.potrf(a, uplo="L")

    with pytest.raises(bf.ArgumentError, match="million jobs.*bf.while_loop"):
        factor_often(a)
    assert a[0, 0] == 0
