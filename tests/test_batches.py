"""Batch axes on levels 2 and 3, geam and dgmm."""

import numpy as np
import pytest
from harness import DTYPES, ROUTINES, check, check_sample, on
from harness.batches import AXES, BATCHED
from harness.checks import all_given
from harness.tools import assert_close, random
from numpy.testing import assert_array_equal

import blasfacade as bf

# Cases per routine and dtype.
CASES = {
    "numpy": 8,
    "numpy_vendor": 2,
    "torch_cpu": 2,
    "cupy": 10,
    "cupy_vendor": 3,
    "torch_cuda": 2,
    "offload": 1,
    "cupy_unmeasured": 1,
}
WEIGHTS = {"gemv": 3, "gemm": 3, "trsm": 2}


@on(*CASES)
@pytest.mark.parametrize("name", BATCHED)
def test_batches_conform(backend, name, silent):
    check_sample(backend, name, DTYPES, CASES[backend.name] * WEIGHTS.get(name, 1), axes=AXES)


@on("numpy", "cupy")
@pytest.mark.parametrize("name", ["gemv", "gemm", "gerc", "herk", "trsv", "trsm"])
def test_every_small_order(backend, name):
    for order in range(1, 18):
        sizes = dict.fromkeys("mnk", order) | all_given(name)
        check(backend, name, DTYPES[order % 4], axes=(37,), **sizes)
        check(backend, name, DTYPES[order % 4 - 1], axes=(37,), **sizes | all_given(name, "F"))


@on("numpy", "cupy")
@pytest.mark.parametrize("name", BATCHED)
def test_larger_items(backend, name, silent):
    dtypes = ROUTINES[name].dtypes
    # Sums in long double are slow, so the largest order is in single precision.
    for order, dtype in [(33, dtypes[-1]), (70, dtypes[1]), (130, dtypes[::2][-1])]:
        sizes = {"m": [order, order, 5], "n": order, "k": [3, 33]}
        count = 3 if backend.on_device else 1
        check_sample(backend, name, dtype, count, axes=[(2,), (3,), (2, 2)], **sizes)


@on("numpy")
@pytest.mark.parametrize("name", BATCHED)
def test_threads_share_a_batch_and_stay_within_it(backend, name):
    sizes = dict.fromkeys("mnk", [3, 4, 7]) | {"kl": 1, "ku": 2, "axes": [(2503,), (41, 67)]}
    dtypes = ROUTINES[name].dtypes[::3]
    check_sample(backend, name, dtypes, 1, threads=3, fence=["start", "end"], **sizes)


@on("numpy", "cupy")
def test_typed_names_take_batches(backend):
    for name, dtype in [("dgemv", "float64"), ("zherk", "complex128"), ("stpsv", "float32")]:
        check(backend, name[1:], dtype, getattr(bf, name), axes=(2, 3), sharing=True)


@pytest.mark.parametrize(
    "name, shapes, formula",
    [
        # Rows and columns are vectors in any call that is valid without batches.
        ("ger", [(5, 1), (5, 1)], lambda x, y: x @ y.T),
        ("ger", [(5, 1), (1, 4)], lambda x, y: x @ y),
        ("ger", [(1, 5), (1, 4)], lambda x, y: x.T @ y),
        ("gemv", [(3, 5), (5, 1)], lambda a, x: a @ x),
        ("gemv", [(3, 5), (1, 5)], lambda a, x: x @ a.T),
        ("dgmm", [(5, 1), (5, 1)], lambda a, x: a * x),
        # In any other, a vector is its last axis.
        ("ger", [(5, 1), (5, 4)], lambda x, y: x[:, :, None] * y[:, None]),
        ("ger", [(5, 1), (5, 1), (5, 1, 1)], lambda x, y, a: a + (x * y)[..., None]),
        ("ger", [(1, 5), (1, 4), (1, 5, 4)], lambda x, y, a: a + x.T @ y),
        ("gemv", [(3, 1), (5, 1)], lambda a, x: x @ a.T),
        ("gemv", [(5, 5), (5, 5)], lambda a, x: x @ a.T),
        ("gemv", [(1, 3, 5), (5,)], lambda a, x: a @ x),
        ("gemv", [(3, 5), (5,), (4, 3)], lambda a, x, y: np.tile(a @ x, (4, 1))),
    ],
    ids=lambda value: "" if callable(value) else str(value),
)
def test_which_calls_are_batches(backend, name, shapes, formula):
    arrays = [random(shape, seed=seed) for seed, shape in enumerate(shapes)]
    assert_close(backend.numpy(getattr(bf, name)(*map(backend.array, arrays))), formula(*arrays))


def transposed(a):
    return a.swapaxes(-1, -2)


@pytest.mark.parametrize("n", [3, 40])
def test_inputs_and_factors_are_read_before_an_output_that_overlaps_them(backend, n):
    a, x = random((9, n, n), seed=1), random((9, n), seed=2)
    stack, vectors = backend.array(a), backend.array(x)
    bf.gemv(stack, vectors[0], vectors)
    assert_close(backend.numpy(vectors), a @ x[0], 50)
    bf.gemm(stack[:-1], transposed(stack[:-1]), stack[1:])
    assert_close(backend.numpy(stack), np.concatenate([a[:1], a[:-1] @ transposed(a[:-1])]), 50)

    stack, vectors = backend.array(a), backend.array(x)
    bf.ger(vectors, vectors, stack, stack[0, 0, :1])
    assert_close(backend.numpy(stack), a + a[0, 0, 0] * x[:, :, None] * x[:, None], 50)
    stack = backend.array(a)
    bf.gemv(stack, vectors, vectors, vectors[:, 0], vectors[:, 1])
    assert_close(backend.numpy(vectors), x[:, :1] * (a @ x[..., None])[..., 0] + x[:, 1:2] * x, 50)


@on("numpy", "torch_cpu", "cupy")
def test_disjoint_items_of_one_array_are_not_staged(backend):
    a = random((8, 3, 3))
    stack = backend.array(a)
    with backend.options(allow_copies=False):
        bf.gemm(stack[:4], stack[:4], stack[4:])
        with pytest.raises(bf.ArgumentError, match="^gemm: "):
            bf.gemm(stack[:4], stack[:4], stack[1:5])
    assert_close(backend.numpy(stack), np.concatenate([a[:4], a[:4] @ a[:4]]))


def status_after(function, *arguments, **keywords):
    with bf.monitor() as watch:
        function(*arguments, **keywords)
    return watch.query("blocking")


@on("numpy", "torch_cpu", "cupy")
def test_a_monitor_sees_every_item_and_only_what_is_written(backend):
    a = np.tile(np.eye(3), (2, 4, 1, 1))
    c = np.where(np.tri(3), a, np.nan)
    for last, status in [(1, bf.Status.SUCCESS), (np.nan, bf.Status.NOT_FINITE)]:
        a[-1, -1, -1, -1] = last
        stack = backend.array(a)
        assert status_after(bf.gemm, stack, stack) is status
        assert status_after(bf.gemv, stack, stack[0, 0, 0]) is status
        assert status_after(bf.syrk, stack, backend.array(c), uplo="L") is status
        assert status_after(bf.nrm2, stack, axis=-1) is status
        assert status_after(bf.solve, stack, backend.array(np.ones((2, 4, 3, 1)))) is status
        assert status_after(bf.potrf, backend.array(np.where(np.tri(3), a, c)), uplo="L") is status
        assert status_after(bf.getrf, stack) is status


# Tuples are the shapes of arrays.
REFUSALS = [
    ("gemv", {"a": (5, 3, 4), "x": (6, 4)}, bf.ShapeError, "6"),
    ("gemv", {"a": (5, 3, 4), "x": (5, 4, 1)}, bf.ShapeError, "x"),
    ("gemv", {"a": (5, 3, 4), "x": (5, 4), "y": (3,)}, bf.ShapeError, "y"),
    ("gemv", {"a": (5, 3, 4), "x": (5, 4), "y": (1, 3)}, bf.ShapeError, "y"),
    ("gemv", {"a": (2, 1, 3, 4), "x": (5, 4), "y": (5, 3)}, bf.ShapeError, "y"),
    ("gemv", {"a": (0, 3, 4), "x": (0, 7), "y": (0, 3)}, bf.ShapeError, "7"),
    ("gemv", {"a": (5, 3, 4), "x": (4,), "y": (5, 3), "beta": (3,)}, bf.ShapeError, "beta"),
    ("gemv", {"a": (5, 3, 4), "x": (4,), "y": (5, 3), "alpha": (5, 1)}, bf.ShapeError, "alpha"),
    ("gemv", {"a": (3, 4), "x": (4,), "alpha": (5,)}, bf.ShapeError, "alpha"),
    ("gemv", {"a": (5, 3, 4), "x": (4,), "beta": (5,)}, bf.ArgumentError, "beta"),
    ("gemm", {"a": (5, 3, 4), "b": (5, 7, 2), "c": (5, 3, 2)}, bf.ShapeError, "7"),
    ("trsm", {"a": (5, 3, 3), "b": (3, 2), "uplo": "L"}, bf.ShapeError, "b"),
    ("trsv", {"a": (5, 3, 4), "x": (5, 3), "uplo": "L"}, bf.ShapeError, "a"),
    ("spmv", {"ap": (5, 7), "x": (5, 3), "y": (5, 3), "uplo": "L"}, bf.ShapeError, "7"),
    ("gemm_batched", {"a": (2, 5, 3, 3), "b": (3, 3)}, bf.ShapeError, "a"),
    ("gemv_batched", {"a": (5, 3, 3), "x": (2, 5, 3)}, bf.ShapeError, "x"),
    ("gemm_batched", {"a": (5, 3, 3), "b": (3, 3), "alpha": (5,)}, bf.BlasError, "alpha"),
    ("gemv_batched", {"a": (5, 3, 3), "x": (3,), "alpha": (5,)}, bf.BlasError, "alpha"),
    ("axpy", {"alpha": (3,), "x": (3, 4), "y": (3, 4)}, bf.ShapeError, "alpha"),
    ("axpy", {"alpha": 1, "x": (4,), "y": (3, 4)}, bf.ShapeError, "x"),
    ("scal", {"alpha": (3, 4), "x": (4,)}, bf.ShapeError, "alpha"),
    ("nrm2", {"x": (3, 4), "axis": 2}, bf.ShapeError, "axis"),
    ("asum", {"x": (3, 4), "axis": -3}, bf.ShapeError, "axis"),
    ("asum", {"x": (), "axis": 0}, bf.ShapeError, "axis"),
    ("nrm2", {"x": (3, 4), "axis": 1.0}, bf.ArgumentError, "axis"),
    ("nrm2", {"x": (3, 4), "axis": [0, 1]}, bf.ArgumentError, "axis"),
    ("dot", {"x": (3, 4), "y": (4,), "axis": -1}, bf.ShapeError, "y"),
    ("dot", {"x": (3, 4), "y": (3, 4), "axis": 0, "out": (3,)}, bf.ShapeError, "out"),
    ("dot", {"x": (3, 4), "y": (3, 4), "axis": 0, "out": ()}, bf.ShapeError, "out"),
    ("iamax", {"x": (3, 4), "axis": 0, "out": (4,)}, bf.DTypeError, "out"),
    ("iamax", {"x": (3, 0), "axis": 1}, bf.ShapeError, "x"),
    ("iamin", {"x": (0, 3), "axis": 0}, bf.ShapeError, "x"),
]


@on("numpy", "torch_cpu", "cupy")
@pytest.mark.parametrize("name, given, error, word", REFUSALS, ids=str)
def test_a_refused_call_changes_nothing(backend, name, given, error, word):
    shapes = {key: value for key, value in given.items() if isinstance(value, tuple)}
    arrays = {key: backend.array(random(shape)) for key, shape in shapes.items()}
    with pytest.raises(error, match=rf"^{name}: .*\b{word}\b"):
        getattr(bf, name)(**given | arrays)
    for key, shape in shapes.items():
        assert_array_equal(backend.numpy(arrays[key]), random(shape))


@on("numpy", "torch_cpu", "cupy")
def test_an_output_may_not_repeat_an_item(backend):
    memory = backend.array(np.zeros(512, np.uint8))
    a = backend.ones((4, 3, 3), "float64")
    for step in (0, 24):
        with pytest.raises(bf.ArgumentError, match=r"^gemm: .*\bc\b"):
            bf.gemm(a, a, backend.view(memory, 0, (4, 3, 3), (step, 24, 8), np.dtype("float64")))
    assert not backend.numpy(memory).any()


@on("numpy", "torch_cpu", "cupy")
def test_a_complex_array_is_refused_where_a_factor_must_be_real(backend):
    factors = backend.ones((4,), "complex128")
    x, z = backend.ones((4, 4), "float64"), backend.ones((4, 4, 4), "complex128")
    for call in (
        lambda: bf.scal(factors, x),
        lambda: bf.gemv(x, x, alpha=factors),
        lambda: bf.herk(z, alpha=factors, uplo="L"),
        lambda: bf.zdscal(factors, z),
        lambda: bf.rot(z[0], z[1], factors, 0),
    ):
        with pytest.raises(bf.DTypeError, match="complex"):
            call()
    assert (backend.numpy(x) == 1).all()
    assert (backend.numpy(z) == 1).all()


@on("cupy", "torch_cuda")
def test_an_array_of_factors_must_be_on_the_device_of_the_call(backend):
    host, device = np.ones((4, 4)), backend.ones((4, 4), "float64")
    for x, factors in [(host, device[0]), (device, host[0])]:
        with pytest.raises(bf.DeviceError, match="alpha"):
            bf.gemv(x, x, alpha=factors)
        with pytest.raises(bf.DeviceError, match="alpha"):
            bf.scal(factors, x)
