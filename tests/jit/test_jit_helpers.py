"""`zeros_like`, `where`, `while_loop` and `callback` are the same with and without `jit`."""

import numpy as np
import pytest
import scipy.sparse
from harness.tools import assert_close
from jit_tools import assert_scalar, every_library, every_replayer, fetch, shrink
from numpy.testing import assert_array_equal

import blasfacade as bf


@pytest.fixture(params=[lambda function: function, bf.jit], ids=["plain", "jit"])
def decorate(request):
    return request.param


@every_library
def test_zeros_like(backend, decorate):
    x = backend.ones((3, 2), "float32").T
    for keywords, want in [
        ({}, np.zeros((2, 3), "float32")),
        ({"shape": 4, "dtype": "int32"}, np.zeros(4, "int32")),
        ({"shape": (), "dtype": np.float64}, np.zeros(())),
        ({"shape": (0, 2), "dtype": x.dtype}, np.zeros((0, 2), "float32")),
    ]:
        made = decorate(lambda x, **keywords: bf.zeros_like(x, **keywords))(x, **keywords)
        assert backend.owns(made) and backend.numpy(made).flags.c_contiguous
        assert_array_equal(backend.numpy(made), want, strict=True)


@every_library
def test_where(backend, decorate):
    choose = decorate(lambda x, limit: bf.where(bf.asum(x) > limit, x[0], 7))
    x = backend.array([2.0, 3])
    chosen, other = choose(x, 4.0), choose(x, 6.0)
    bf.scal(0, x)  # a view would now change
    assert_scalar(backend, chosen, np.float64(2))
    assert_scalar(backend, other, np.float64(7))


def test_where_of_host_numbers(decorate):
    choose = decorate(lambda test, p, q: bf.where(test, p, q))
    for test, p, q, want in [
        (True, 1, 2.5, np.float64(1)),
        (False, np.float32(1), 2.5, np.float32(2.5)),
        (np.nan, 1j, np.float32(2), np.complex64(1j)),
        (0, 1, 2, np.int64(2)),
    ]:
        got = choose(test, p, q)
        assert type(got) is type(want) and got == want


@every_replayer
def test_a_loop_ends_by_its_condition_or_its_limit(backend, decorate):
    function = decorate(shrink)
    for limit, most, steps in [
        (1.0, 100, 4),
        (3.0, 100, 3),
        (99.0, 100, 0),
        (1.0, 2, 2),
        (1.0, 0, 0),
    ]:
        x = backend.array([4.0] * 4)
        count = function(x, limit, most)
        assert_array_equal(backend.numpy(x), 4 * 0.5**steps)
        assert isinstance(count, np.generic) or backend.on_device and backend.owns(count)
        assert_array_equal(fetch(backend, count), np.int64(steps), strict=True)


@every_replayer
def test_nested_loops_with_state_that_trades_places(backend, decorate):
    @decorate
    def fibonacci(x):
        def outer(pair):
            fresh = bf.zeros_like(x)
            bf.axpy(1, x, fresh)
            shrink(fresh, 1.0)
            return pair[1], pair[0] + pair[1] * bf.asum(fresh)

        return bf.while_loop(lambda _: True, outer, (0, x[0]), max_steps=6)

    x = backend.array([1.0, 3])
    state = fibonacci(x)
    assert type(state) is tuple
    for got, want in zip(state, [8, 13], strict=True):
        assert_scalar(backend, got, np.float64(want))
    assert_array_equal(backend.numpy(x), [1, 3])


@every_library
def test_state_is_no_view_and_has_the_bodys_dtype(backend, decorate):
    x = backend.array([3, 4], "float32")
    state = decorate(lambda x: bf.while_loop(lambda _: True, lambda _: x[1], 0.0, max_steps=1))(x)
    bf.scal(0, x)
    assert_scalar(backend, state, np.float32(4))


@every_replayer
def test_callbacks_run_in_order_with_real_arrays(backend, decorate):
    seen = []

    def look(label, views, total):
        assert all(map(backend.owns, views))
        seen.append((label, backend.numpy(views[0]).tolist(), total))
        bf.axpy(1, *views)

    @decorate
    def function(x):
        def body(count):
            assert bf.callback(look, "step", (bf.scal(2, x[:1]), x[1:]), bf.asum(x)) is None
            return count + 1

        bf.while_loop(lambda _: True, body, 0, max_steps=2)
        bf.callback(look, "end", [bf.copy(x[1:], bf.zeros_like(x, 1)), x[:1]], bf.asum(x))

    for k in (1.0, 10.0):
        function(x := backend.array([k, k]))
        got = [(label, view, total.item()) for label, view, total in seen]
        assert got == [("step", [2 * k], 3 * k), ("step", [4 * k], 7 * k), ("end", [7 * k], 11 * k)]
        assert_array_equal(backend.numpy(x), [11 * k, 7 * k])
        seen.clear()


@every_library
def test_a_callbacks_exception_stops_the_function(backend, decorate):
    def fail():
        raise KeyError("from the callback")

    @decorate
    def function(x):
        bf.scal(2, x)
        bf.callback(fail)
        bf.scal(5, x)

    x = backend.ones(3, float)
    for want in (2, 4):
        with pytest.raises(KeyError, match="from the callback"):
            function(x)
        assert_array_equal(backend.numpy(x), want)


def test_a_sparse_product_in_a_loop(decorate):
    a = scipy.sparse.diags([0.25, 0.25], [-1, 1], (9, 9), "csr")

    def multiply(x, y):
        y[...] = a @ x

    @decorate
    def iterate(b, x):
        def step(_):
            change = bf.zeros_like(x)
            bf.callback(multiply, x, change)
            bf.axpy(1, bf.axpy(-1, x, bf.axpy(1, b, change)), x)
            return bf.nrm2(change)

        bf.while_loop(lambda size: size > 1e-15, step, 1.0, max_steps=99)

    iterate(b := np.arange(9.0), x := np.zeros(9))
    assert_close(x, np.linalg.solve(np.eye(9) - a.toarray(), b))


@pytest.mark.parametrize(
    "error, call",
    [
        (bf.ShapeError, lambda x: bf.zeros_like(x, -1)),
        (bf.ShapeError, lambda x: bf.zeros_like(x, (1.5,))),
        (bf.DTypeError, lambda x: bf.zeros_like(x, dtype="U3")),
        (bf.DTypeError, lambda x: bf.zeros_like([1.0])),
        (bf.BlasError, lambda x: bf.where(True, x, 1)),
        (bf.ArgumentError, lambda x: bf.while_loop(abs, abs, 1, max_steps=-1)),
        (bf.ArgumentError, lambda x: bf.while_loop(abs, abs, 1, max_steps=True)),
        (bf.ArgumentError, lambda x: bf.while_loop(abs, lambda k: (k, k), 1, max_steps=1)),
        (bf.ArgumentError, lambda x: bf.while_loop(abs, lambda k: None, 1, max_steps=1)),
        (bf.BlasError, lambda x: bf.while_loop(abs, abs, x, max_steps=1)),
        (bf.ArgumentError, lambda x: bf.callback("print", x)),
        (bf.ArgumentError, lambda x: bf.jit(3)),
    ],
)
def test_bad_arguments(decorate, error, call):
    with pytest.raises(error):
        decorate(call)(np.ones(2))
