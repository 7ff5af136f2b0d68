"""solve, getrf, getrs, potrf and potrs."""

import random as choices

import numpy as np
import pytest
import scipy.linalg
from harness import DTYPES, on
from harness.arena import arena_of
from harness.case import Operand
from harness.layouts import BATCHES
from harness.systems import (
    check_system,
    lu_factors,
    needing_pivots,
    positive_definite,
    triangle,
)
from harness.tools import assert_close, random
from numpy.testing import assert_array_equal

import blasfacade as bf

FLAGS = {
    "solve": [{}],
    "getrf": [{}],
    "getrs": [{"trans": trans} for trans in "NTC"],
    "potrf": [{"uplo": uplo} for uplo in "UL"],
    "potrs": [{"uplo": uplo} for uplo in "UL"],
}
every_routine = pytest.mark.parametrize("name", FLAGS)
main_back_ends = on("numpy", "numpy_vendor", "torch_cpu", "cupy", "cupy_vendor")
# An order for each way to factorise.
several_orders = pytest.mark.parametrize(
    "n, dtype", [(3, "float32"), (8, "complex128"), (13, "float64"), (70, "complex64")]
)


@every_routine
def test_systems_agree_with_lapack(backend, name, silent):
    draw = choices.Random(f"{backend} {name}")
    is_main = backend.name in ("numpy", "cupy")
    for n in [*range(1, 18), 32, 33, 70]:
        for dtype in DTYPES if is_main and n < 70 else [draw.choice(DTYPES)]:
            names = ["C", "F_stack"] * 3 + [
                key
                for key, layout in BATCHES.items()
                if backend.supports(layout) and layout.broadcast is None and key != "conj"
            ]
            case = {"a": draw.choice(names), "b": draw.choice(names), **draw.choice(FLAGS[name])}
            case["axes"] = draw.choice([(), (1,), (3,), (37,), (2, 3), (2, 1, 2), (0,), (2, 0)])
            case["k"] = draw.choice([1, 1, 2, 3, n, 40] + [None] * 4 * (case["axes"] == ()))
            case["shared"] = not name.endswith("trf") and draw.random() < 0.25
            try:
                check_system(backend, name, dtype, n, **case)
            except Exception as error:
                raise AssertionError(f"{dtype}, n = {n}, {case}") from error


@on("numpy", "cupy")
@every_routine
def test_large_orders_many_right_sides_and_one_vector(backend, name):
    for turn, flags in enumerate(FLAGS[name]):
        order = ("C", "F_stack")[turn % 2]
        check_system(backend, name, DTYPES[2 - turn], 200, (2,), a=order, k=3, **flags)
        check_system(backend, name, DTYPES[3 - turn], 5, (2,), a=order, k=1100, **flags)
        check_system(backend, name, DTYPES[turn], 9, (), a=order, k=None, **flags)


@on("numpy", "torch_cpu", "cupy")
@every_routine
def test_small_systems_are_not_staged(backend, name):
    with backend.options(allow_copies=False):
        for layout in ("C", "F", "F_stack", "C_block", "planes"):
            check_system(backend, name, "float64", 6, (5, 3), a=layout, b=layout, **FLAGS[name][-1])


@on("numpy", "cupy")
@every_routine
def test_many_systems(backend, name):
    check_system(backend, name, "float32", 3, (70_001,), k=1, **FLAGS[name][0])


@main_back_ends
@pytest.mark.parametrize("n", [2, 5, 8, 16, 40])
def test_random_matrices_get_the_pivots_of_lapack(backend, n):
    for dtype in ("float64", "complex128"):
        a = random((20, n, n), dtype)
        factors, (want, want_pivots) = backend.array(a), lu_factors(a)
        pivots = bf.getrf(factors)
        assert backend.owns(pivots)
        assert backend.numpy(pivots).dtype == np.int32
        assert_array_equal(backend.numpy(pivots), want_pivots)
        assert_close(backend.numpy(factors), want, 50 * n)


@main_back_ends
def test_the_pivot_is_the_first_largest_sum_of_parts(backend):
    a = np.array([[[1.25, 1], [1 + 0.5j, 3]], [[1, 1], [-1, 3]], [[2j, 1], [1 - 1j, 3]]])
    assert backend.numpy(bf.getrf(backend.array(a))).tolist() == [[1, 1], [0, 1], [0, 1]]


@main_back_ends
@pytest.mark.parametrize("dtype", DTYPES)
def test_tiny_and_huge_pivots(backend, dtype):
    """Neither a pivot's reciprocal nor its square need be finite."""
    limits = np.finfo(dtype)
    scales = np.array([limits.tiny / 16, limits.tiny * 16, 1, 2.0 ** (limits.maxexp - 6)], dtype)
    a = np.array([[1, 3], [2, 2]], dtype) * scales[:, None, None]
    factors, info = backend.array(a), backend.ones((4,), "int32")
    x = bf.solve(factors, backend.array(a.sum(2, keepdims=True)), info=info)
    assert_close(backend.numpy(x), np.ones((4, 2, 1)))
    assert not backend.numpy(info).any()
    bf.getrf(factors)
    assert_close(backend.numpy(factors)[:, 1, 0], np.full(4, 0.5))


def results(backend, name, flags, **arrays):
    """Of a call on copies of these arrays, which writes nothing around them."""
    operands = {key: Operand(array, BATCHES["C"]) for key, array in arrays.items()}
    arena = arena_of(backend, arrays["a"].dtype, **operands)
    getattr(bf, name)(**arena.arguments, **flags)
    got, damage = arena.collect(arrays)
    assert damage is None
    return got


def spoiled(backend, name, flags, good, bad, items):
    """The results for `bad`, which differs from `good` in `items` and changes no other result."""
    before, after = (results(backend, name, flags, **arrays) for arrays in (good, good | bad))
    for key in good:
        assert_array_equal(np.delete(after[key], items, 0), np.delete(before[key], items, 0))
    return {key: array[items] for key, array in after.items()}


COUNT = 19


@main_back_ends
@several_orders
def test_singular_items(backend, n, dtype, silent):
    a, items, columns = needing_pivots(n, dtype, COUNT), [0, 7, 9, 18], [0, n // 2, n - 1, 0]
    bad = a.copy()
    bad[items, :, columns] = 0
    bad[18] = 0
    bad[3, 0, 0] = np.nan
    good = {"a": a, "info": np.full(COUNT, -7, "int32")}

    sides = {"b": random((COUNT, n, 2), dtype)}
    got = spoiled(backend, "solve", {}, good | sides, {"a": bad}, [*items, 3])
    assert got["info"][:4].tolist() == [column + 1 for column in columns]
    assert np.isnan(got["b"][:4]).all()
    assert np.isnan(got["b"][4]).any()
    assert np.isnan(results(backend, "solve", {}, a=bad, **sides)["b"][items]).all()

    # Without its column, a matrix leaves later pivots to near ties, so the product is compared.
    pivots = {"pivots": np.zeros((COUNT, n), "int32")}
    got = spoiled(backend, "getrf", {}, good | pivots, {"a": bad}, [*items, 3])
    assert got["info"][:4].tolist() == [column + 1 for column in columns]
    assert ((np.arange(n) <= got["pivots"]) & (got["pivots"] < n)).all()
    for item, factors, swaps, column in zip(items, got["a"], got["pivots"], columns, strict=False):
        assert swaps[column] == column
        rows = np.arange(n)
        for k, p in enumerate(swaps):
            rows[[k, p]] = rows[[p, k]]
        lower = np.tril(factors, -1) + np.eye(n, dtype=dtype)
        assert_close(lower @ np.triu(factors), bad[item, rows], 30 + n)


@main_back_ends
@several_orders
@pytest.mark.parametrize("uplo", "UL")
def test_indefinite_items(backend, n, dtype, uplo, silent):
    a, items, columns = positive_definite(n, dtype, COUNT), [0, 7, 9, 18], [0, n // 2, n - 1, 1]
    bad, cells = a.copy(), triangle(n, uplo)
    bad[items, columns, columns] = 0, -1, 0, np.nan
    good = {"a": a, "info": np.full(COUNT, -7, "int32")}
    got = spoiled(backend, "potrf", {"uplo": uplo}, good, {"a": bad}, items)
    assert got["info"].tolist() == [column + 1 for column in columns]
    assert np.isnan(got["a"][:, cells]).all()
    assert_array_equal(got["a"][:, ~cells], a[items][:, ~cells])
    assert np.isnan(results(backend, "potrf", {"uplo": uplo}, a=bad)["a"][items][:, cells]).all()


@main_back_ends
@several_orders
@pytest.mark.parametrize("trans", "NC")
def test_a_pivot_out_of_range_spoils_only_its_item(backend, n, dtype, trans, silent):
    factors, pivots = lu_factors(needing_pivots(n, dtype, COUNT))
    bad, items = pivots.copy(), [0, 7, 9, 18]
    bad[items, [0, 1, n - 1, n - 1]] = -1, 2**31 - 1, -(2**31), n
    good = {"a": factors.astype(dtype), "pivots": pivots, "b": random((COUNT, n, 2), dtype)}
    got = spoiled(backend, "getrs", {"trans": trans}, good, {"pivots": bad}, items)
    assert np.isnan(got["b"]).all()


@main_back_ends
def test_potrf_ignores_the_imaginary_part_of_the_diagonal(backend):
    a = positive_definite(4, "complex128")
    factors = bf.potrf(backend.array(a + 5j * np.eye(4)), uplo="L")
    assert_close(np.tril(backend.numpy(factors)), np.linalg.cholesky(a), 30)


@main_back_ends
def test_matrices_broadcast_over_right_sides(backend):
    a, b = needing_pivots(4, "float64", 3)[:, None], random((3, 5, 4, 2))
    factors, info = backend.array(a), backend.ones((3, 1), "int32")
    assert_close(
        backend.numpy(bf.solve(factors, backend.array(b), info=info)), np.linalg.solve(a, b)
    )
    assert not backend.numpy(info).any()
    x = bf.getrs(factors, bf.getrf(factors), backend.array(b))
    assert_close(backend.numpy(x), np.linalg.solve(a, b), 30)


@main_back_ends
@pytest.mark.parametrize(("n", "sides"), [(4, 1), (4, 40), (40, 1)])
def test_a_broadcast_matrix_with_a_code_for_each_item(backend, n, sides):
    a, b = needing_pivots(n, "float64", 1), random((3, n, sides))
    info = backend.ones((3,), "int32")
    shared = backend.array(a)
    shared = (
        shared.expand(3, n, n) if hasattr(shared, "expand") else np.broadcast_to(shared, (3, n, n))
    )
    x = bf.solve(shared, backend.array(b), info=info)
    assert_close(backend.numpy(x), np.linalg.solve(a, b), 300)
    assert not backend.numpy(info).any()


@main_back_ends
def test_empty_systems(backend):
    a, info = backend.ones((3, 0, 0), "float64"), backend.ones((3,), "int32")
    assert backend.numpy(bf.getrf(a, info=info)).shape == (3, 0)
    assert not backend.numpy(info).any()
    assert bf.potrf(a, uplo="L") is a
    b = backend.ones((3, 2, 0), "float64")
    assert bf.solve(backend.ones((3, 2, 2), "float64"), b, info=info) is b
    assert backend.numpy(info).tolist() == [2, 2, 2]


@main_back_ends
@pytest.mark.parametrize("n", [4, 40])
def test_the_right_side_may_overlap_the_matrix(backend, n):
    a = needing_pivots(n, "float64")
    stack = backend.array(a)
    bf.solve(stack[0], stack)
    assert_close(backend.numpy(stack), np.array([scipy.linalg.solve(a[0], b) for b in a]), 100)


A, B = (5, 3, 3), (5, 3, 2)
# Tuples are the shapes of arrays, and may end with a dtype.
REFUSALS = [
    ("solve", {"a": (5, 3, 4), "b": B}, bf.ShapeError, "a"),
    ("solve", {"a": (3,), "b": (3,)}, bf.ShapeError, "a"),
    ("solve", {"a": A, "b": (5, 3)}, bf.ShapeError, "b"),
    ("solve", {"a": A, "b": (3,)}, bf.ShapeError, "b"),
    ("solve", {"a": A, "b": (4, 3, 2)}, bf.ShapeError, "b"),
    ("solve", {"a": A, "b": (*B, "float32")}, bf.DTypeError, "float32"),
    ("solve", {"a": A, "b": B, "info": (5, "int64")}, bf.DTypeError, "info"),
    ("solve", {"a": A, "b": B, "info": ("int32",)}, bf.ShapeError, "info"),
    ("solve", {"a": (3, 3), "b": B, "info": (5, "int32")}, bf.ShapeError, "info"),
    ("solve", {"a": A, "b": B, "info": [0] * 5}, bf.DTypeError, "info"),
    ("getrf", {"a": (5, 3, 4)}, bf.ShapeError, "a"),
    ("getrf", {"a": (*A, "int32")}, bf.DTypeError, "a"),
    ("getrf", {"a": A, "pivots": (5, 3, "int64")}, bf.DTypeError, "pivots"),
    ("getrf", {"a": A, "pivots": (3, "int32")}, bf.ShapeError, "pivots"),
    ("getrf", {"a": A, "pivots": (5, 4, "int32")}, bf.ShapeError, "pivots"),
    ("getrs", {"a": A, "pivots": (5, 2, "int32"), "b": B}, bf.ShapeError, "pivots"),
    ("getrs", {"a": A, "pivots": (5, 3), "b": B}, bf.DTypeError, "pivots"),
    ("getrs", {"a": A, "pivots": None, "b": B}, bf.DTypeError, "pivots"),
    ("getrs", {"a": A, "pivots": (5, 3, "int32"), "b": B, "trans": "X"}, bf.ArgumentError, "trans"),
    ("potrf", {"a": (5, 4, 3), "uplo": "L"}, bf.ShapeError, "a"),
    ("potrf", {"a": A, "uplo": "X"}, bf.ArgumentError, "uplo"),
    ("potrf", {"a": A, "uplo": "L", "info": (4, "int32")}, bf.ShapeError, "info"),
    ("potrs", {"a": A, "b": (5, 4, 2), "uplo": "L"}, bf.ShapeError, "b"),
]


@on("numpy", "torch_cpu", "cupy")
@pytest.mark.parametrize("name, given, error, word", REFUSALS, ids=str)
def test_a_refused_call_changes_nothing(backend, name, given, error, word):
    arrays = {
        key: np.full(value[:-1], 2, value[-1])
        if isinstance(value[-1], str)
        else np.full(value, 2.0)
        for key, value in given.items()
        if isinstance(value, tuple)
    }
    arrays = {key: backend.array(array) for key, array in arrays.items()}
    with pytest.raises(error, match=rf"^{name}: .*\b{word}\b"):
        getattr(bf, name)(**given | arrays)
    assert all((backend.numpy(array) == 2).all() for array in arrays.values())


def test_outputs_must_be_writable_and_apart():
    a, integers = np.full(A, 2.0), np.full((5, 3), 2, "int32")
    frozen, frozen_integers = np.broadcast_to(a, A), np.broadcast_to(integers, (5, 3))
    for call in (
        lambda: bf.getrf(frozen),
        lambda: bf.getrf(a, frozen_integers),
        lambda: bf.getrf(a, integers, info=integers[:, 0]),
        lambda: bf.potrf(a, uplo="L", info=frozen_integers[:, 0]),
        lambda: bf.solve(a.copy(), frozen),
    ):
        with pytest.raises(bf.ArgumentError):
            call()
    assert (a == 2).all()
    assert (integers == 2).all()


@on("cupy", "torch_cuda")
def test_integer_arrays_must_be_on_the_device_of_the_call(backend):
    a = backend.ones(A, "float64")
    with pytest.raises(bf.DeviceError, match="pivots"):
        bf.getrf(a, np.zeros((5, 3), "int32"))
    with pytest.raises(bf.DeviceError, match="info"):
        bf.potrf(a, uplo="L", info=np.zeros(5, "int32"))
