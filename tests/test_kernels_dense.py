"""The GPU's gemv and ger kernels, on each side of their tile edges and dispatch rules."""

from itertools import cycle

import numpy as np
import pytest
from harness import DTYPES, check, check_sample, on
from numpy.testing import assert_array_equal

import blasfacade as bf

pytestmark = pytest.mark.gpu
own_kernels = on("cupy")
each_dtype = pytest.mark.parametrize("dtype", DTYPES)

BY_ROWS = ["C", "C_block", "C_padded"]
BY_COLUMNS = ["F", "F_block", "F_padded"]
VECTORS = ["contiguous", "offset", "stepped", "reversed"]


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
def test_rows_around_each_number_of_lanes(backend, dtype):
    # A lane takes 16 bytes of a short row, and a block 1024 such pieces.
    shapes = [
        (m, n)
        for lanes in (1, 2, 4, 8, 16, 32, 64, 128, 256)
        for m, n in zip(around(1024 // lanes), around(elements(16 * lanes, dtype)), strict=False)
    ]
    check_products(backend, dtype, BY_ROWS, shapes)


@own_kernels
@each_dtype
def test_long_rows_around_tile_edges_and_splits(backend, dtype):
    lengths = around(*(elements(size << 10, dtype) for size in (4, 8, 16, 28, 112, 128)))
    check_products(backend, dtype, BY_ROWS, zip(cycle([1, 2, 3, 5, 9]), lengths, strict=False))


@own_kernels
@each_dtype
def test_columns_around_block_edges(backend, dtype):
    shapes = [*zip(around(2, 4, 64, 528, 1024), cycle(around(16, 64) + [129]), strict=False)]
    shapes += [(m, 40_000 // m + 1) for m in (2, 3, 7, 33, 63, 64, 65, 130)]
    check_products(backend, dtype, BY_COLUMNS, shapes)


@own_kernels
@each_dtype
@pytest.mark.parametrize("m, n", [(70, 90), (3, 40_000), (3000, 5)])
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
    lengths = around(*(elements(size, dtype) for size in (4096, 8192 - 128, 8192, 16384)))
    for m in some(backend, lengths):
        check(backend, "gerc", dtype, m=m, n=7, a=BY_COLUMNS[1:], x=VECTORS, y=VECTORS)


@own_kernels
@each_dtype
@pytest.mark.parametrize("m, n", [(37, 90), (1100, 9), (9, 1100)])
def test_updates_with_any_scalars_and_views(backend, dtype, m, n):
    check_sample(backend, "gerc", dtype, 8, m=m, n=n)


def small_integers(shape, dtype, seed):
    """Sums of products of these are exact in any order."""
    parts = 2 if np.dtype(dtype).kind == "c" else 1
    values = np.random.default_rng(seed).integers(-3, 4, np.prod(shape) * parts, dtype=np.int8)
    return values.astype(np.finfo(dtype).dtype).view(dtype).reshape(shape)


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
