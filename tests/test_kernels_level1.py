"""The level 1 GPU kernels, on each side of their dispatch boundaries and tile edges.

Sums are of small whole numbers, so they are exact and one element lost or repeated shows.
"""

import numpy as np
import pytest
from harness import COMPLEX, DTYPES, check_sample, on
from harness.routes import thresholds

import blasfacade as bf

pytestmark = on("cupy")

MAPS = ("scal", "axpy", "axpby", "copy", "swap", "rot", "rotm")
VECTORS = ["contiguous", "offset", "stepped", "reversed"]
MATRICES = ["C", "F", "C_block", "F_block", "F_stepped", "reversed_rows", "reversed_columns"]
# Tiles have 1024 or 2048 elements, in every shape whose sides are powers of two.
SHAPES = [(2, 1025), (3, 513), (5, 256), (16, 129), (32, 32), (33, 65), (64, 33), (65, 31)]
SHAPES += [(256, 8), (257, 9), (513, 4), (1025, 2), (130, 131)]


def longest_short(backend):
    return thresholds(backend, "scal", "float32", "n", 10**6)[-1]


def one_block_bytes(backend):
    return 4 * thresholds(backend, "asum", "float32", "n", 10**6)[-1]


def whole_numbers(shape, dtype, seed=0):
    parts = np.random.default_rng(seed).choice(np.array([-2, -1, 1, 2], "int8"), (2, *shape))
    return (parts[0] + 1j * parts[1] if dtype in COMPLEX else parts[0]).astype(dtype)


def check_sums(x, y, x_values, y_values):
    x_values = x_values.astype(np.result_type(x_values, np.float64))
    assert bf.dotc(x, y).item() == np.vdot(x_values, y_values)
    assert bf.asum(x).item() == abs(x_values.real).sum() + abs(x_values.imag).sum()
    norm = np.sqrt(np.vdot(x_values, x_values).real)
    assert bf.nrm2(x).item() == y_values.real.dtype.type(norm)
    if y_values.dtype == np.float32:
        assert bf.dsdot(x, y).item() == np.vdot(x_values, y_values)


@pytest.mark.parametrize("name", MAPS)
def test_maps_of_short_vectors(backend, name):
    check_sample(backend, name, DTYPES, 4, n=[1, 255, 256, 257], x=VECTORS, y=VECTORS)
    check_sample(backend, name, DTYPES, 2, n=[256, 257], x="contiguous", y="contiguous")


@pytest.mark.parametrize("name", MAPS)
def test_maps_of_long_vectors(backend, name):
    sizes = [longest_short(backend) + more for more in (0, 1, 2047)]
    layouts = ["contiguous", *VECTORS]
    check_sample(backend, name, DTYPES, 1, n=sizes[1:], x="contiguous", y="contiguous")
    check_sample(backend, name, DTYPES, 1, n=sizes, x=layouts, y=layouts)


@pytest.mark.parametrize("dtype", DTYPES)
def test_long_maps_that_start_inside_a_cache_line(backend, dtype):
    n = longest_short(backend) + 7
    x, y = (whole_numbers((n + 40,), dtype, seed) for seed in (0, 1))
    for x_start, y_start in [(1, 1), (0, 1), (5, 25), (31, 31)]:
        target, expected = backend.array(y), y.copy()
        bf.axpy(3, backend.array(x)[x_start:][:n], target[y_start:][:n])
        expected[y_start:][:n] += 3 * x[x_start:][:n]
        assert np.array_equal(backend.numpy(target), expected)


@pytest.mark.parametrize("name", [*MAPS, "geam", "dgmm"])
def test_maps_of_tiles(backend, name):
    layouts = dict.fromkeys({"geam": "abc", "dgmm": "ac"}.get(name, "xy"), MATRICES)
    for m, n in SHAPES:
        check_sample(backend, name, DTYPES, 1, m=m, n=n, **layouts)


@pytest.mark.parametrize("name", ["syrk", "herk"])
def test_scaling_one_triangle(backend, name):
    check_sample(backend, name, DTYPES, 8, n=[1, 2, 33, 64, 257], k=0, c=["C", "F_block"])


@pytest.mark.parametrize("dtype", DTYPES)
def test_copies_keep_every_bit(backend, dtype):
    size = np.dtype(dtype).itemsize
    values = np.frombuffer(np.random.default_rng(0).bytes(100 * 200 * size), dtype).reshape(
        100, 200
    )
    assert np.isnan(values).any()
    for order in "CF":
        target = backend.array(np.zeros(values.shape, dtype, order))
        bf.copy(backend.array(values), target)
        assert backend.numpy(target).tobytes("C") == values.tobytes()


def test_transfers(backend):
    odd = ["unaligned", "half_aligned", "record", "F_stack", "reversed_batch", "C"]
    check_sample(backend, "copy", DTYPES, 6, l=[1, 3], m=[5, 16], n=[16, 17], x=odd, y=odd)


@pytest.mark.parametrize("dtype", DTYPES)
def test_sums_of_vectors(backend, dtype):
    size = np.dtype(dtype).itemsize
    chunk, limit = (1 << 16) // size, one_block_bytes(backend) // size
    values = [whole_numbers((2 * limit + 14,), dtype, seed) for seed in (0, 1)]
    arrays = [backend.array(vector) for vector in values]
    edges = [128, 4096, chunk, limit // 2, limit]
    for n in [1, 2, limit + 7] + [edge + past for edge in edges for past in (0, 1)]:
        for x, y in [np.s_[:n, :n], np.s_[1 : n + 1, 1 : n + 1], np.s_[3 : n + 3, : 2 * n : 2]]:
            check_sums(arrays[0][x], arrays[1][y], values[0][x], values[1][y])
        check_sums(
            arrays[0][:n][::-1], arrays[1][1 : n + 1], values[0][:n][::-1], values[1][1:][:n]
        )


@pytest.mark.parametrize("dtype", DTYPES)
def test_sums_of_tiles(backend, dtype):
    for m, n in SHAPES:
        x, y = whole_numbers((m + 1, n), dtype), whole_numbers((m, n), dtype, 1)
        for order in "CF":
            block = backend.array(np.asfortranarray(x))[1:]
            check_sums(block, backend.array(np.asarray(y, order=order)), x[1:], y)


def test_blocks_that_take_several_turns(backend):
    values = np.resize(whole_numbers((4099,), "float64"), (2501, 2000))
    values[-1, -7] = -3
    x = backend.array(values)
    check_sums(x, x, values, values)
    check_sums(x[:, 1:], x[:, :-1], values[:, 1:], values[:, :-1])
    assert bf.iamax(x.reshape(-1)) == values.size - 7


@pytest.mark.parametrize("dtype", DTYPES)
def test_searches_see_the_head_the_packs_and_the_tail(backend, dtype):
    limit = one_block_bytes(backend) // np.dtype(dtype).itemsize
    for n in (129, 4097, limit, limit + 5):
        for place in (0, 3, n // 2, n - 2):
            values = np.full(n + 1, 2, dtype)
            values[1:][[place, -1]] = -3
            values[1:][place + 1 : -1 : 37] = 1
            x = backend.array(values)[1:]
            assert bf.iamax(x) == place, n
            assert bf.iamin(x) == np.argmin(abs(values[1:])), n


@pytest.mark.parametrize("dtype", DTYPES)
def test_one_infinity_is_found_anywhere(backend, dtype):
    for shape in [(1, 1), (1, 4097), (1, longest_short(backend) + 3), (130, 131)]:
        for place in (0, -1):
            values = np.ones((shape[0], shape[1] + 1), dtype)
            values[:, -1] = np.nan
            target = backend.array(values)[:, :-1]
            with bf.monitor() as watch:
                bf.scal(2, target)
                assert watch.query("blocking") is bf.Status.SUCCESS
                values[:, :-1][place, place] = complex(0, np.inf) if dtype in COMPLEX else np.inf
                bf.copy(backend.array(values)[:, :-1], target)
                assert watch.query("blocking") is bf.Status.NOT_FINITE
