"""Batches on a GPU: large ones, the number of launches and of kernels, and graphs."""

from functools import partial

import numpy as np
import pytest
from harness import DTYPES, ROUTINES, check, check_sample, on
from harness.batches import BATCHED
from harness.checks import all_given
from harness.routes import route_of
from harness.streams import captured
from harness.systems import check_system, needing_pivots
from harness.tools import assert_close, random

import blasfacade as bf
from blasfacade._backends.cuda.backend import record_launches

pytestmark = pytest.mark.gpu

SYSTEMS = {
    "solve": {},
    "getrf": {},
    "getrs": {"trans": "C"},
    "potrf": {"uplo": "L"},
    "potrs": {"uplo": "U"},
}
COMMONEST = ["gemv", "gemm", "geru", "syrk", "trsv", "trsm", "solve", "getrf", "potrf"]
LARGE = 8 << 20  # bytes, enough for every block to get its full share of items
SMALL = {"m": 3, "n": 4, "k": 2, "kl": 1, "ku": 1}
MOST_STEPS = 6  # in the route of one call: getrs has three jobs, and a kernel for each


@on("cupy")
@pytest.mark.parametrize("n", [*range(2, 18), 24, 32])
@pytest.mark.parametrize("name", COMMONEST)
def test_a_large_batch_agrees_with_a_small_one(backend, name, n):
    turn = n + COMMONEST.index(name)
    dtype = DTYPES[turn % 4]
    layout = ("C", "C", "F_stack", "C", "F")[turn % 5]
    for count in (37, LARGE // (n * n * np.dtype(dtype).itemsize) + 37):
        if name in SYSTEMS:
            flags = {"uplo": "UL"[n % 2]} if name == "potrf" else {}
            sides = (1, 1, n)[n % 3]
            check_system(backend, name, dtype, n, (count,), a=layout, b=layout, k=sides, **flags)
        else:
            pinned = dict.fromkeys("mnk", n) | all_given(name, layout) | {"beta": ("any", 0)[n % 2]}
            check(backend, name, dtype, axes=(count,), **pinned)


@on("cupy")
@pytest.mark.parametrize("name", BATCHED)
def test_a_large_batch_of_any_kind(backend, name):
    """With the layouts, flags, sharing and factors that the square cases leave out."""
    sizes = {"m": 7, "n": 6, "k": 5, "kl": 2, "ku": 1, "axes": [(70_001,), (263, 269)]}
    check_sample(backend, name, ROUTINES[name].dtypes[-1], 1, views="direct", **sizes)


@on("cupy", "cupy_vendor")
@pytest.mark.parametrize("name", ["gemv", "gemm", "trsm"])
def test_more_items_than_a_grid_has_rows(backend, name):
    sizes = {"m": 20, "n": 2, "k": 2, "side": "R"} | all_given(name)
    check(backend, name, "float32", axes=(70_001,), **sizes)


@pytest.mark.huge
@on("cupy")
def test_more_elements_than_an_int_can_count(backend, cupy):
    count, dtype = 2**29 + 37, np.dtype("float32")
    memory = cupy.cuda.MemoryPointer(cupy.cuda.Memory(28 * count), 0)
    memory.memset_async(0, 28 * count)
    a = cupy.ndarray((count, 2, 2), dtype, memory)
    x = cupy.ndarray((count, 2), dtype, memory + 16 * count)
    norms = cupy.ndarray((count,), dtype, memory + 24 * count)
    places = [0, 2**28 + 1, 2**29, count - 1]
    items, ones = needing_pivots(2, dtype, len(places)), backend.ones((2,), dtype)

    def sample(array):
        return np.array([array[place].get() for place in places])

    for place, item in zip(places, items, strict=True):
        a[place].set(item)
    bf.gemv(a, ones, x)
    assert_close(sample(x), items.sum(2))
    bf.nrm2(a.reshape(count, 4), axis=1, out=norms)
    assert_close(sample(norms), np.linalg.norm(items, axis=(1, 2)))
    bf.scal(norms[:, None, None], a)
    bf.solve(a, x[..., None])
    assert_close(sample(x) * sample(norms)[:, None], np.ones((len(places), 2)), 30)
    assert np.isnan(x[count - 2].get()).all()

    # Now the count itself is that large.
    numbers = a.reshape(-1, 1, 1)
    bf.gemm(backend.ones((1, 1), dtype), backend.ones((1, 1), dtype), numbers, 3, 0)
    assert (sample(a) == 3).all()


def in_few_steps(call):
    returned = []
    route = route_of(lambda: returned.append(call()))
    assert 0 < len(route) <= MOST_STEPS, route[:20]
    return returned[0]


@on("cupy")
@pytest.mark.parametrize("name", [*BATCHED, *SYSTEMS])
def test_small_items_share_their_launches(backend, name):
    def runner(arena, function):
        return in_few_steps(partial(arena.call, function))

    for axes in [(300,), (17, 19), (11, 7, 13)]:
        if name in SYSTEMS:
            check_system(
                backend, name, "float64", 4, axes, a="C_block", runner=in_few_steps, **SYSTEMS[name]
            )
        else:
            pinned = SMALL | all_given(name, "C_block") | {"sharing": True, "alpha_from": "array"}
            check(backend, name, "float64", runner=runner, axes=axes, alpha_axes="whole", **pinned)


@on("cupy")
def test_changing_shapes_need_a_bounded_number_of_kernels(backend):
    memory = backend.array(np.zeros((3, 1 << 22), "float32"))

    def kernels(steps):
        names = []
        record_launches(names)
        try:
            for count, m, n in steps:
                a, b, c = (
                    flat[: count * rows * columns].reshape(count, rows, columns)
                    for flat, (rows, columns) in zip(memory, [(m, m), (m, n), (m, n)], strict=True)
                )
                bf.gemm(a, b, c)
                bf.solve(a, c)
                bf.nrm2(b, axis=1)
        finally:
            record_launches(None)
        return {name for name in names if not name.startswith("cublas")}

    assert 0 < len(kernels((m + n, m, n) for m in range(1, 17) for n in range(1, 17))) <= 24
    assert 0 < len(kernels((250_000 + 997 * step, 3, 3) for step in range(40))) <= 6


def replayed(stream, call):
    graph, returned = captured(stream, call)
    graph.launch(stream)
    stream.synchronize()
    return returned


@on("cupy", "cupy_vendor")
@pytest.mark.parametrize("n", [4, 70])
def test_batches_can_be_captured(backend, stream, n):
    def runner(arena, function):
        return replayed(stream, partial(arena.call, function))

    for name in BATCHED:
        check_sample(backend, name, "float32", 1, runner, axes=[(3,), (2, 3)], **SMALL | {"n": n})
    for name, flags in SYSTEMS.items():
        check_system(backend, name, "float32", n, runner=partial(replayed, stream), **flags)


@on("cupy")
def test_a_replay_rereads_arrays_of_factors(backend, stream):
    a, x = random((9, 3, 3)), random((9, 3))
    stack, vectors, y = backend.array(a), backend.array(x), backend.array(x)
    factors, norms = backend.array(np.zeros(9)), backend.array(np.zeros(9))

    def calls():
        bf.gemv(stack, vectors, y, factors)
        bf.axpy(factors[:, None], vectors, y)
        bf.nrm2(y, axis=1, out=norms)

    graph, _ = captured(stream, calls)
    for seed in (1, 2):
        factors.set(values := random(9, seed=seed))
        graph.launch(stream)
        want = values[:, None] * ((a @ x[..., None])[..., 0] + x)
        assert_close(backend.numpy(norms), np.linalg.norm(want, axis=1))


@on("cupy")
def test_parts_of_a_batch_that_cublas_cannot_take(backend):
    a, b = random((64, 1, 200, 400), "float32"), random((1, 16, 200, 200), "float32")
    c = bf.gemm(backend.array(a)[..., ::2], backend.array(b))
    assert_close(backend.numpy(c[-1]), a[-1, :, :, ::2].astype(float) @ b[0], 200)


@on("cupy")
def test_shared_inputs_leave_room_for_the_outputs(backend):
    a, b, alpha = random((22, 30), "complex128"), random((30, 26), "complex128"), random(2000)
    c = backend.ones((2000, 22, 26), "complex128")
    bf.gemm(backend.array(a), backend.array(b), c, backend.array(alpha))
    assert_close(backend.numpy(c), alpha[:, None, None] * (a @ b), 30)
