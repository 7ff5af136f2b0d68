"""Lengths, strides and spans past 2^31 - 1 are never truncated."""

import os
from functools import partial

import numpy as np
import pytest
from harness import ROUTINES, check, on
from harness.checks import all_given
from harness.tools import run_python, untouched_zeros

import blasfacade as bf

PAST = 2**31 + 8
F32 = np.dtype("float32")
# Level 1, gemv and the ger family must work. The rest may raise ShapeError on the CPU.
MAY_BE_REFUSED = {
    name
    for name, routine in ROUTINES.items()
    if {"a", "ab", "ap"} & set(routine.positional) and name not in ("gemv", "ger", "geru", "gerc")
}


def spread_out(backend, memory, step, copy, arena, function):
    """Call with each array moved into `memory`, `step` elements to its slowest axis."""
    moved, moves = {}, []
    for slot, (key, operand) in enumerate(arena.operands.items()):
        near = arena.arguments[key]
        if key in ("out", "ap"):
            continue
        turn = (lambda array: array.T) if operand.layout.order == "F" else (lambda array: array)
        shape, strides = turn(near).shape, (step * F32.itemsize, *turn(near).strides[1:])
        offset = 8192 * slot + max(0, -strides[0] * (shape[0] - 1))
        far = backend.view(memory, offset, shape, strides, F32)
        moved[key] = turn(far)
        moves += [(turn(near)[i, ...], far[i, ...]) for i in range(shape[0])]
    for near, far in moves:
        copy(far, near)
    try:
        with bf.options(**{"allow_copies": True} if step < 0 else {}):
            returned = arena.call(function, **moved)
    except bf.ShapeError:
        if backend.on_device or arena.case.routine.name not in MAY_BE_REFUSED:
            raise
        assert all(near.tobytes() == far.tobytes() for near, far in moves)
        return arena.call(function)
    for near, far in moves:
        copy(near, far)
    return next((arena.arguments[key] for key in moved if moved[key] is returned), returned)


def check_spread_out(backend, memory, size, step, copy):
    runner = partial(spread_out, backend, memory, step, copy)
    sizes = dict.fromkeys(["n", "batch"], size) | {"kl": 1, "ku": 0, "param_from": "list"}
    for name, routine in ROUTINES.items():
        sizes["k"] = 1 if "ab" in routine.positional else size
        for order, extra in [("C", {"m": size}), ("F", {"m": size}), ("F", {"m": size, "rank": 1})]:
            pinned = sizes | extra | all_given(name, order)
            check(backend, name, "float32", runner=runner, **pinned)


@on("numpy", "numpy_vendor")
@pytest.mark.parametrize("size, step", [(2, PAST), (2, 2**32 + 8), (4, 2**30), (4, -(2**30))])
def test_long_strides_on_the_cpu(backend, size, step, silent):
    memory = untouched_zeros((size - 1) * abs(step) + 2**16, F32)
    check_spread_out(backend, memory, size, step, np.copyto)


@pytest.mark.huge
@on("cupy", "cupy_vendor")
@pytest.mark.parametrize("size, step", [(2, PAST), (4, 2**30), (33, 2**26)])
def test_long_strides_on_the_gpu(backend, gpu_memory, size, step, silent):
    def copy(target, source):
        target.data.copy_from_device_async(source.data, source.nbytes)

    check_spread_out(backend, gpu_memory, size, step, copy)


@pytest.fixture
def gpu_memory(cupy):
    """Zeroed, and given back afterwards, since other processes may share the card."""
    size = (3 * 2**30 + 2**16) * F32.itemsize
    memory = cupy.ndarray(size, np.uint8, cupy.cuda.MemoryPointer(cupy.cuda.Memory(size), 0))
    memory.data.memset_async(0, size)
    return memory


def check_long_reads(x):
    """`x` is 3, then zeros, then -4."""
    assert bf.nrm2(x).item() == 5
    assert bf.asum(x[::-1]).item() == 7
    assert bf.dot(x, x).item() == 25
    assert bf.iamax(x) == len(x) - 1
    assert bf.gemv(x[None], x).item() == 25


def test_a_long_vector_on_the_cpu():
    x = untouched_zeros(PAST, F32)
    x[[0, -1]] = 3, -4
    check_long_reads(x)
    assert bf.nrm2(x[: 2**31]) == 3


def test_long_empty_axes_on_the_cpu(silent):
    x, y = untouched_zeros(PAST, F32), np.ones(0, F32)
    assert bf.gemv(np.zeros((0, PAST), F32), x, y) is y
    assert bf.ger(y, x).shape == (0, PAST)


def test_a_long_inner_size_on_the_cpu_works_or_is_refused(silent):
    x, c = untouched_zeros(PAST, F32), np.ones((1, 1), F32)
    x[[0, -1]] = 3, -4
    try:
        assert bf.gemm(x[None], x[:, None], c).item() == 25
    except bf.ShapeError:
        assert c.item() == 1


@pytest.mark.huge
def test_writing_a_long_vector_on_the_cpu():
    if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 48 << 30:
        pytest.skip("writes 8 GiB, so it needs a machine with 48 GiB")
    x = untouched_zeros(PAST, F32)
    x[[0, -1]] = 3, -4
    bf.scal(2, x)
    assert (x[0], x[-1]) == (6, -8)


@pytest.mark.huge
@on("cupy", "cupy_vendor")
def test_a_long_vector_on_the_gpu(backend, gpu_memory):
    x = backend.view(gpu_memory, 0, (PAST,), (4,), F32)
    x[:1].set(np.array([3], F32))
    x[-1:].set(np.array([-4], F32))
    check_long_reads(x)
    bf.scal(2, x)
    assert (x[0].item(), x[-1].item()) == (6, -8)
    # Its halves as the rows of a matrix of more than 2^31 elements.
    a, weights = x.reshape(2, -1), backend.array([1, 2], F32)
    sums = bf.gemv(a, weights, trans="T")
    assert (sums[0].item(), sums[-1].item()) == (6, -16)
    bf.ger(weights, sums, a)
    assert [a[i, j].item() for i in (0, 1) for j in (0, -1)] == [12, -16, 12, -40]


@pytest.mark.parametrize("vendor_only", [False, True])
def test_long_bands_stay_within_the_work_buffer_of_openblas(vendor_only):
    """In a new process, because an overrun crashes, and some need several threads."""
    program = f"""
        import numpy as np, threadpoolctl, blasfacade as bf
        n = 5_000_000
        ab, x, y = np.ones((2, n), order="F"), np.ones(2 * n)[::2], np.ones(n)[::-1]
        with bf.options(vendor_only={vendor_only}), threadpoolctl.threadpool_limits(8):
            print(bf.sbmv(ab, x, y, uplo="U").sum(), bf.gbmv(ab, x, y, kl=1, ku=0).sum())
            print(bf.tbmv(ab, np.ones(n), uplo="U").sum(), bf.tbsv(ab, x, uplo="U").sum())
            print(bf.ger(y, np.ones(2), ab.T.copy("F")).sum())
    """
    n = 5_000_000
    sums = [float(word) for word in run_python(program).split()]
    assert sums == [3 * n - 2, 2 * n - 1, 2 * n - 1, n / 2, 6 * n - 2]


@pytest.mark.huge
@on("cupy")
@pytest.mark.parametrize("shape, side", [((4, -1), "L"), ((-1, 4), "R")])
def test_a_long_triangular_solve_on_the_gpu(backend, gpu_memory, shape, side):
    b = backend.view(gpu_memory, 0, (3 * 2**30,), (4,), F32).reshape(shape)
    lines = b if side == "R" else b.T
    ends = lines[0], lines[len(lines) // 2], lines[-1]
    for line in ends:
        bf.copy(backend.array([2, 4, 6, 8], F32), line)
    bf.trsm(backend.array(np.ones((4, 4)), F32), b, uplo="U" if side == "R" else "L", side=side)
    assert [[number.item() for number in line] for line in ends] == [[2, 2, 2, 2]] * 3
    assert bf.asum(b).item() == 24


@pytest.mark.huge
@on("cupy")
@pytest.mark.parametrize("order", "CF")
def test_a_long_matrix_of_halves_on_the_gpu(backend, gpu_memory, order):
    """Its lines are so far apart that it spans more than 2^32 elements."""
    half, n = np.dtype("float16"), 80
    lines = backend.view(gpu_memory, 0, (n, n), (2**27, 2), half)
    values, factor = np.random.default_rng(0).integers(-2, 3, (2, n, n))
    a = lines if order == "C" else lines.T
    bf.copy(backend.array(values, half), a)
    b = backend.array(factor, half)
    assert (backend.numpy(bf.gemm(a, b)) == values @ factor).all()
    assert (backend.numpy(bf.gemv(a, b[0])) == values @ factor[0]).all()
    bf.ger(b[0], b[1], bf.gemm(b, b, a))
    expected = factor @ factor + np.outer(*factor[:2])
    assert (backend.numpy(bf.copy(a, b)) == expected).all()
