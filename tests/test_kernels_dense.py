"""The GPU's gemv and ger kernels, on each side of their tile edges and dispatch rules."""

from itertools import cycle

import numpy as np
import pytest
from harness import DTYPES, check, check_sample, on
from harness.tools import small_integers
from numpy.testing import assert_array_equal

import blasfacade as bf

pytestmark = pytest.mark.gpu
own_kernels = on("cupy")
each_dtype = pytest.mark.parametrize("dtype", DTYPES)

BY_ROWS = ["C", "C_block", "C_padded"]
BY_COLUMNS = ["F", "F_block", "F_padded"]
VECTORS = ["contiguous", "offset", "stepped", "reversed"]
PROCESSORS = 132  # of an H100 or H200; on other GPUs the edges that depend on it lie elsewhere


def elements(size, dtype):
    return size // np.dtype(dtype).itemsize


def around(*edges):
    return [edge + step for edge in edges for step in (-1, 0, 1) if edge + step]


def some(backend, cases):
    """All of them, or under --sample an even spread that includes the last."""
    cases = list(cases)
    return cases[:: -max(1, len(cases) // backend.thin(len(cases)))]


def check_products(backend, dtype, layouts, shapes):
    for m, n in some(backend, shapes):
        check(backend, "gemv", dtype, m=m, n=n, trans="N", a=layouts, x=VECTORS, y=VECTORS)


@own_kernels
@each_dtype
def test_short_rows_around_each_number_of_lanes(backend, dtype):
    # A lane takes this many columns of four rows.
    tile = max(2, elements(16, dtype))
    shapes = []
    for lanes in (1, 2, 4, 8, 16, 32, 64):
        shapes += zip(around(1024 // lanes), around(lanes * tile), strict=True)
        shapes += [(9, (2 * lanes // 3) * tile + 1)]
    check_products(backend, dtype, BY_ROWS, shapes)


@own_kernels
@each_dtype
def test_long_rows_around_tile_edges_and_splits(backend, dtype):
    lengths = around(*(elements(size << 10, dtype) for size in (1, 2, 4, 8, 12, 16, 32, 96, 112)))
    check_products(
        backend, dtype, BY_ROWS, zip(cycle([1, 2, 3, 4, 5, 9, 17]), lengths, strict=False)
    )


@own_kernels
@each_dtype
def test_columns_around_block_edges_and_splits(backend, dtype):
    tile = elements(64, dtype)
    shapes = [*zip(around(3, 8, 16), cycle([*around(tile, 8 * tile), 64 * tile + 1]))]
    shapes += [(9, n) for n in around(128 * tile, 767 * tile)]
    shapes += [(m, max(6144 // m, 768) * tile + m) for m in (2, 3, 5, 7, 33, 64)]
    check_products(backend, dtype, BY_COLUMNS, shapes)


@own_kernels
@each_dtype
def test_columns_around_each_height_of_block(backend, dtype):
    shapes = [
        (height * PROCESSORS + more, n)
        for height in (8, 16, 32, 64, 128, 256, 512, 1024)
        for more, n in [(0, 17), (1, 16 if height == 512 else 19)]
        if height <= 128 or dtype == "float32"
    ]
    check_products(backend, dtype, BY_COLUMNS, shapes)


@own_kernels
@each_dtype
@pytest.mark.parametrize("m, n", [(70, 90), (3, 40_000), (5000, 5), (5, 900)])
def test_products_with_any_scalars_and_views(backend, dtype, m, n):
    check_sample(backend, "gemv", dtype, 10, m=m, n=n)


@own_kernels
@each_dtype
def test_updates_of_short_columns(backend, dtype):
    block = elements(4096, dtype)
    shapes = [(m, n) for m in (1, 2, 3, 5, 33, 255, 256, 257) for n in (1, block // m + 2)]
    shapes += [(2, n) for n in around(block // 2)]
    for m, n in some(backend, shapes):
        check(backend, "gerc", dtype, m=m, n=n, a="F", x="offset", y="offset")
        check(backend, "gerc", dtype, m=n, n=m, a=BY_ROWS[1:], x=VECTORS, y=VECTORS)


@own_kernels
@each_dtype
def test_updates_of_long_columns_around_piece_edges(backend, dtype):
    # A column that starts inside a cache line of 128 bytes needs that much more room.
    lengths = around(*(elements(size, dtype) for size in (4096, 5120, 8192 - 128, 8192)))
    for m in some(backend, lengths):
        check(backend, "gerc", dtype, m=m, n=7, a=BY_COLUMNS[1:], x=VECTORS, y=VECTORS)


@own_kernels
@each_dtype
@pytest.mark.parametrize("m, n", [(37, 90), (1100, 9), (9, 1100)])
def test_updates_with_any_scalars_and_views(backend, dtype, m, n):
    check_sample(backend, "gerc", dtype, 8, m=m, n=n)


def check_exact_product(backend, dtype, m, n, order):
    a, x = small_integers((m, n) if order == "C" else (n, m), dtype, 1), small_integers(n, dtype, 2)
    got = bf.gemv(backend.array(a), backend.array(x), trans="N" if order == "C" else "T")
    assert_array_equal(backend.numpy(got), np.einsum("ij,j" if order == "C" else "ji,j", a, x))


@own_kernels
@each_dtype
def test_rows_of_larger_matrices(backend, dtype):
    # Up to 8 MiB, or above 12 KiB each, they go one at a time. Few long ones are split.
    few = (5 if dtype == "float32" else 2) * PROCESSORS
    rows_and_bytes = [(1, 17 << 20), (few - 1, 96 << 10), (few, 96 << 10)]
    rows_and_bytes += [(700, 12288), (700, 12304), (8192, 1024), (8193, 1024), (2101, 4000)]
    # Above 8 MiB, lanes that would mostly idle are halved.
    piece = max(16, 2 * np.dtype(dtype).itemsize)
    rows_and_bytes += [((9 << 20) // (t * piece), t * piece) for t in (9, 10, 18, 19, 33, 47, 48)]
    for m, size in some(backend, rows_and_bytes):
        check_exact_product(backend, dtype, m, elements(size, dtype), "C")


@own_kernels
@each_dtype
def test_columns_of_larger_matrices(backend, dtype):
    # They are split if a block's part is 128 bytes or less, or half the processors would have none.
    heights = [*around(4 * PROCESSORS), 512, 513]
    shapes = [(m, elements(50_000, dtype)) for m in heights]
    shapes += [(h * PROCESSORS + 1, elements(n, dtype)) for h, n in [(8, 100_000), (16, 48_000)]]
    shapes += [(512 * PROCESSORS + 1, 3), (1024 * PROCESSORS + 1, 64)]
    shapes += [(3, elements(4 << 20, dtype) + 1)]
    for m, n in some(backend, shapes):
        check_exact_product(backend, dtype, m, n, "F")


@own_kernels
@pytest.mark.parametrize("order", "CF")
def test_a_matrix_that_streams_past_the_cache(backend, order):
    check_exact_product(backend, "complex128", 2900, 2901, order)


@own_kernels
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("m, n", [(5, 3), (67, 301), (3, 40_001)])
def test_an_infinity_stays_in_its_row(backend, m, n, order):
    a = np.ones((m, n), order=order)
    a[m // 2, -1] = np.inf
    got = bf.gemv(backend.array(a), backend.array(np.ones(n)))
    assert_array_equal(backend.numpy(got), a.sum(axis=1))


@own_kernels
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("n", [4, 40_001])
def test_real_scalars_keep_a_complex_infinity(backend, dtype, order, n):
    huge = complex(np.inf, np.inf)
    a = np.ones((3, n), dtype, order)
    a[0, 0] = np.inf
    x, y = backend.array(np.full(n, 1 + 1j), dtype), backend.array([1, np.inf + 1j, 1], dtype)
    bf.gemv(backend.array(a), x, y, 2, 3)
    assert_array_equal(backend.numpy(y), [huge, complex(np.inf, 2 * n + 3), 2 * n + 3 + 2j * n])

    a = backend.array(np.zeros_like(a))
    bf.geru(backend.array([1, np.inf + 1j, 1], dtype), x, a, 2)
    assert_array_equal(backend.numpy(a)[:, -1], [2 + 2j, huge, 2 + 2j])


@own_kernels
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_each_side_of_where_cublas_takes_over(backend, dtype):
    for n in (1023, 1024):
        check_exact_product(backend, dtype, n, 1025, "F")
    for m, n in [(511, 512), (512, 512), (512, 513), (1023, 1536), (1024, 1536)]:
        check_exact_update(backend, dtype, m, n, 0)


def check_exact_update(backend, dtype, m, n, before):
    """On a contiguous matrix that starts `before` elements into its memory."""
    memory = small_integers(before + m * n + 40, dtype, 1)
    x, y = small_integers(m, dtype, 2), small_integers(n, dtype, 3)
    on_device = backend.array(memory)
    cells = slice(before, before + m * n)
    bf.geru(backend.array(x), backend.array(y), on_device[cells].reshape(m, n), 2)
    memory[cells] += 2 * np.outer(x, y).ravel()
    assert_array_equal(backend.numpy(on_device), memory)


@own_kernels
@each_dtype
def test_updates_that_start_and_end_anywhere_in_a_cache_line(backend, dtype):
    for before in some(backend, range(elements(128, dtype) + 1)):
        for m, n in [(1, 1), (1, 2), (3, 3), (elements(4096, dtype) // 3, 3)]:
            check_exact_update(backend, dtype, m, n, before)


@own_kernels
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_updates_whose_longer_vector_outgrows_the_cache(backend, dtype):
    for n in some(backend, around(elements(4 << 20, dtype))):
        check_exact_update(backend, dtype, 3, n, 1)
