"""Element-wise and per-frame functions."""

import sys
from functools import partial

import nn_formulas
import numpy as np
import pytest
from harness.layouts import BY_RANK
from harness.tools import random, run_python
from nn_tools import Placed, assert_near, both_dtypes, everywhere, layouts, on_each_device
from numpy.testing import assert_array_equal

import blasfacade as bf
from blasfacade import nn

INF, NAN = np.inf, np.nan
FLOOR, LOG_FLOOR = np.float32(1e-37), np.float32(-85.1)


def hardmax(x, axis=-1):
    return np.moveaxis(np.eye(x.shape[axis])[x.argmax(axis)], -1, axis)


def drop_frames(labels, gamma, grad, axis=-1, threshold=1e-10):
    grad = grad.copy()
    frames = [np.moveaxis(array, axis, -1) for array in (labels, gamma, grad)]
    for frame in np.ndindex(frames[0].shape[:-1]):
        hot = [k for k, y in enumerate(frames[0][frame]) if abs(y - 1) < 0.1]
        if hot and frames[1][frame][hot[0]] < threshold:
            frames[2][frame] = 0
    return grad


ELEMENTWISE = {
    "tanh": (nn.tanh, np.tanh),
    "exp": (nn.exp, np.exp),
    "log": (nn.log, np.log),
    "sqrt": (nn.sqrt, np.sqrt),
    "clipped_log": (
        partial(nn.log, clip=True),
        lambda x: np.where(x < FLOOR, LOG_FLOOR, np.log(x)),
    ),
    "clipped_sqrt": (partial(nn.sqrt, clip=True), lambda x: np.sqrt(np.maximum(x, 0))),
    "sigmoid_derivative": (nn.sigmoid_derivative, lambda y: y * (1 - y)),
}
PER_FRAME = {
    "log_softmax": (nn.log_softmax, nn_formulas.log_softmax),
    "hardmax": (nn.hardmax, hardmax),
}
UNARY = ELEMENTWISE | PER_FRAME
SHAPES = [(), (37,), (5, 7), (3, 4, 5)]


def expected(name, x, **keywords):
    with np.errstate(all="ignore"):
        return np.asarray(UNARY[name][1](x.astype(np.longdouble), **keywords)).astype(x.dtype)


@everywhere
@pytest.mark.parametrize("name", UNARY)
def test_every_view_as_input_output_and_both(backend, name):
    rng, function = np.random.default_rng(0), UNARY[name][0]
    for shape in SHAPES[name in PER_FRAME :]:
        outputs = layouts(backend, BY_RANK[len(shape)], writable=True)
        for layout in layouts(backend, BY_RANK[len(shape)]):
            dtype = rng.choice(["float32", "float64"])
            keywords = {"axis": rng.integers(-len(shape), len(shape))} if name in PER_FRAME else {}
            x = Placed(backend, random(shape, dtype), layout)
            out = Placed(backend, np.full(shape, NAN, dtype), rng.choice(outputs))
            want = expected(name, x.values, **keywords)
            new = function(x.array, **keywords)
            assert backend.owns(new)
            assert backend.numpy(new).dtype == dtype
            assert_near(backend.numpy(new), want)
            assert function(x.array, out=out.array, **keywords) is out.array
            assert_near(out.read(), want)
            assert x.unchanged()
            if layout in outputs:
                assert function(x.array, out=x.array, **keywords) is x.array
                assert_near(x.read(), want)


@on_each_device
@both_dtypes
@pytest.mark.parametrize("name", ELEMENTWISE)
@pytest.mark.filterwarnings("error")
def test_edge_values_and_subnormals(backend, dtype, name):
    tiny = np.finfo(dtype).smallest_subnormal
    edges = [0, 0.25, 1, 2, -2, 1000, -1000, -100, INF, -INF, NAN, 1024 * tiny, FLOOR]
    x = np.array([*edges, np.nextafter(FLOOR, np.float32(0))], dtype)
    got = backend.numpy(ELEMENTWISE[name][0](backend.array(x)))
    assert_near(got, expected(name, x), floor=np.finfo(dtype).tiny)


@on_each_device
def test_the_clipped_log_has_single_precision_constants(backend):
    got = backend.numpy(nn.log(backend.array([0, -1, -INF, 9.99999991097579e-38 / 2]), clip=True))
    assert_array_equal(got, np.float64(-85.0999984741211).astype("float32"))


@on_each_device
@pytest.mark.parametrize("name", PER_FRAME)
@pytest.mark.parametrize("shape", [(3, 1), (70, 2), (9, 33), (3, 700), (2, 2100), (2, 2, 3, 2, 5)])
def test_short_and_long_frames_on_each_axis(backend, name, shape):
    x = np.round(3 * random(shape, "float32"))  # with ties
    for axis in (0, -1):
        got = backend.numpy(PER_FRAME[name][0](backend.array(x), axis))
        assert_near(got, expected(name, x, axis=axis))


@on_each_device
@pytest.mark.parametrize("name", PER_FRAME)
def test_many_frames_side_by_side(backend, name):
    x = np.round(3 * random((5, 17000), "float32"))
    assert_near(backend.numpy(PER_FRAME[name][0](backend.array(x), 0)), expected(name, x, axis=0))


@on_each_device
@both_dtypes
@pytest.mark.parametrize("name", PER_FRAME)
@pytest.mark.filterwarnings("error")
def test_frames_with_ties_infinities_and_nan(backend, dtype, name):
    frames = [
        [0, 1, 0, 0, 1],
        [0, -INF, 1, 2, 3],
        [-INF] * 5,
        [0, INF, 1, INF, 3],
        [9, 1, NAN, INF, NAN],
        [-3e7, -3e7 - 2, -3e7, -4e7, -3e7 + 4],
        [1000, 1001, 999, 0, -1000],
    ]
    x = np.array(frames, dtype)
    assert_near(backend.numpy(PER_FRAME[name][0](backend.array(x))), expected(name, x))


@everywhere
@pytest.mark.parametrize("name", UNARY)
def test_an_overlapping_input_is_read_first(backend, name):
    values = np.abs(random((40, 40)))
    for source, target in [(lambda a: a[:-1], lambda a: a[1:]), (lambda a: a.T, lambda a: a)]:
        x = backend.array(values)
        UNARY[name][0](source(x), out=target(x))
        assert_near(target(backend.numpy(x)), expected(name, source(values)))


@everywhere
@pytest.mark.parametrize("shape", [(0,), (0, 3), (3, 0)])
def test_empty_arrays(backend, shape):
    x = backend.array(np.zeros(shape))
    for function, _ in UNARY.values():
        assert tuple(function(x).shape) == shape
    assert nn.sequence_error(x, x, x, x) is x
    assert nn.drop_frames(x, x, x) is x


@on_each_device
@pytest.mark.parametrize("name", UNARY)
def test_blocks_and_transposes_need_no_copy(backend, name):
    values = np.abs(random((6, 6)))
    x, out = Placed(backend, values, "C_block"), Placed(backend, values, "F_block")
    with bf.options(allow_copies=False):
        UNARY[name][0](x.array, out=out.array)
        UNARY[name][0](x.array, out=x.array)
        with pytest.raises(bf.ArgumentError, match="allow_copies"):
            UNARY[name][0](out.array.T, out=out.array)
    assert_near(x.read(), expected(name, values))
    assert_near(out.read(), expected(name, values))


@everywhere
@both_dtypes
def test_the_worked_example_of_sequence_training(backend, dtype):
    matrices = [np.eye(2), [[0.6, 0.3], [0.4, 0.7]], [[0.9, 1], [0.1, 0]], np.ones((2, 2))]
    labels, probs, gamma, grad = (backend.array(matrix, dtype) for matrix in matrices)
    assert nn.sequence_error(labels, probs, gamma, grad, 2, smoothing=0.75) is grad
    assert_near(backend.numpy(grad), [[0.65, 2.65], [1.35, -0.65]])
    assert nn.drop_frames(labels, gamma, grad, axis=0) is grad
    assert_near(backend.numpy(grad), [[0.65, 0], [1.35, 0]])


@everywhere
@pytest.mark.parametrize("shape", SHAPES[1:])
def test_sequence_training_on_every_view(backend, shape):
    rng, table = np.random.default_rng(1), BY_RANK[len(shape)]
    for layout in layouts(backend, table, writable=True):
        dtype, axis = rng.choice(["float32", "float64"]), rng.integers(len(shape))
        inputs = [
            Placed(
                backend, rng.choice(pool, shape).astype(dtype), rng.choice(layouts(backend, table))
            )
            for pool in ([0, 0, 0.5, 0.95, 1], [0.1, 0.7], [0, 1e-11, 0.3])
        ]
        labels, probs, gamma = inputs
        grad = Placed(backend, random(shape, dtype), layout)
        nn.sequence_error(labels.array, probs.array, gamma.array, grad.array, -1.5)
        y, p, g = (each.values.astype(np.longdouble) for each in inputs)
        added = grad.read()
        assert_near(added, grad.values - 1.5 * (0.05 * p + 0.95 * g - y))
        nn.drop_frames(labels.array, gamma.array, grad.array, axis=axis)
        assert_array_equal(grad.read(), drop_frames(y, g, added, axis))
        assert all(each.unchanged() for each in inputs)


@on_each_device
def test_which_frames_are_dropped(backend):
    labels = backend.array([[0.0, 1], [1, 1], [1, 1], [0, 0.8], [1, 0], [1.05, 0]])
    gamma = backend.array([[1, 0.1], [0.5, 0], [0, 1], [0, 0], [NAN, 0], [0.2, 1]])
    grad = backend.array(np.tile([NAN, INF], (6, 1)))
    nn.drop_frames(labels, gamma, grad, threshold=0.5)
    dropped = np.array([1, 0, 1, 0, 0, 1], bool)[:, None]
    assert_array_equal(backend.numpy(grad), np.where(dropped, 0, [NAN, INF]))


@on_each_device
def test_grad_may_be_or_overlap_an_input(backend):
    y, p = np.eye(40), np.abs(random((40, 40)))
    grad = backend.array(p)
    nn.sequence_error(backend.array(y), grad, grad.T, grad, backend.array(2.0), smoothing=0.5)
    assert_near(backend.numpy(grad), p + 2 * (0.5 * p + 0.5 * p.T - y))
    grad = backend.array(p)
    nn.drop_frames(backend.array(y), grad, grad, threshold=0.7)
    assert_array_equal(backend.numpy(grad), drop_frames(y, p, p, threshold=0.7))


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
@pytest.mark.parametrize("name", PER_FRAME)
def test_running_out_of_memory_changes_nothing(name):
    program = f"""
        import resource, numpy as np
        from blasfacade import nn
        x = np.full((1 << 22, 2), 5.0)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        for room in range(1, 16):
            resource.setrlimit(resource.RLIMIT_AS, (used + room * x.nbytes // 4, -1))
            try:
                nn.{name}(x, out=x)
                break
            except MemoryError:
                print(x.min(), x.max())
    """
    assert set(run_python(program).split()) == {"5.0"}


def read_only(x):
    return np.broadcast_to(x, x.shape)


@pytest.mark.parametrize(
    "error, message, call",
    [
        (bf.DTypeError, "tanh: x ", lambda x: nn.tanh([1.0], out=x)),
        (bf.DTypeError, "exp: x ", lambda x: nn.exp(x.astype(int), out=x)),
        (bf.DTypeError, "log: x .*complex", lambda x: nn.log(x.astype(complex))),
        (bf.DTypeError, "sqrt: out ", lambda x: nn.sqrt(x.astype("float32"), out=x)),
        (bf.ShapeError, "tanh: out ", lambda x: nn.tanh(x[0], out=x)),
        (bf.ArgumentError, "tanh: out .*read-only", lambda x: nn.tanh(x, out=read_only(x))),
        (bf.ShapeError, "hardmax: axis is 2", lambda x: nn.hardmax(x, 2, out=x)),
        (bf.ShapeError, "log_softmax: axis is -1", lambda x: nn.log_softmax(x[0, 0, ...])),
        (bf.DTypeError, "log_softmax: axis ", lambda x: nn.log_softmax(x, 1.0, out=x)),
        (bf.ShapeError, "sequence_error: gamma ", lambda x: nn.sequence_error(x, x, x.T, x)),
        (bf.DTypeError, "sequence_error: grad ", lambda x: nn.sequence_error(x, x, x, None)),
        (bf.DTypeError, "sequence_error: alpha ", lambda x: nn.sequence_error(x, x, x, x, 1j)),
        (bf.DTypeError, ": smoothing ", lambda x: nn.sequence_error(x, x, x, x, smoothing="1")),
        (bf.ArgumentError, ": threshold ", lambda x: nn.drop_frames(x, x, x, threshold=NAN)),
    ],
)
def test_a_refused_call_names_its_argument_and_changes_nothing(error, message, call):
    x = np.full((2, 3), 0.5)
    with pytest.raises(error, match=message):
        call(x)
    assert_array_equal(x, 0.5)
