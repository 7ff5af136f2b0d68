"""The GPU's triangle and band kernels, on each side of their tile edges and dispatch rules."""

from itertools import product

import numpy as np
import pytest
from harness import COMPLEX, DTYPES, check, check_sample, on
from harness.routes import thresholds
from harness.tools import small_integers
from numpy.testing import assert_array_equal

import blasfacade as bf

pytestmark = pytest.mark.gpu
own_kernels = on("cupy")
each_dtype = pytest.mark.parametrize("dtype", DTYPES)

ORDERS = ["F", "C", "F_block", "C_block"]
VECTORS = ["contiguous", "offset", "stepped", "reversed"]
# One launch takes powers of two of rows and of threads for each. Pieces are 2, 4 or 8 columns by
# 64 or 128 rows, and odd and even numbers of them pair up differently.
TRIANGLE_SIZES = (1, 2, 3, 4, 5, 32, 33, 63, 64, 65, 127, 128, 129, 136, 193, 256, 257, 385, 449)


def largest_direct(backend):
    return thresholds(backend, "hemv", "float32", "n", 2000)[0]


def longest_direct_band(backend, name):
    return thresholds(backend, name, "float32", "n", 10**5, k=1)[0]


def spread(backend, cases, least=1):
    """All of the cases, or under --sample some that are evenly spaced among them."""
    count = min(max(backend.thin(len(cases)), least), len(cases))
    return [cases[(2 * k + 1) * len(cases) // (2 * count)] for k in range(count)]


def storage_of(name):
    return {"ap": VECTORS[:2]} if "p" in name else {"a": ORDERS}


@own_kernels
@each_dtype
@pytest.mark.parametrize("name", ["trmv", "tpmv", "hemv", "hpmv", "her", "hpr", "her2", "hpr2"])
def test_triangles_around_piece_edges(backend, name, dtype):
    for n in spread(backend, TRIANGLE_SIZES, 2):
        check(backend, name, dtype, n=n, x=VECTORS, **storage_of(name))


@own_kernels
@each_dtype
@pytest.mark.parametrize("name", ["hemv", "hpmv"])
def test_hermitian_products_on_each_side_of_one_launch(backend, name, dtype):
    sizes = [513, *(largest_direct(backend) + more for more in (0, 1, 64, 76))]
    for n in spread(backend, sizes):
        check(backend, name, dtype, n=n, x=VECTORS, **storage_of(name))


@own_kernels
@pytest.mark.parametrize("name", ["hemv", "hpmv", "her", "hpr2"])
def test_triangles_with_any_scalars(backend, name):
    check_sample(backend, name, DTYPES, 4, n=258, **storage_of(name))
    if name.endswith("mv"):
        check_sample(
            backend, name, "complex64", 4, n=largest_direct(backend) + 3, **storage_of(name)
        )


def triangle_terms(columns, x, uplo):
    """The diagonal of A, and the products of x with the rest of A and with its adjoint."""
    n = len(x)
    diagonal, plain, adjoint = np.zeros((3, n), x.dtype)
    for j, cells in enumerate(columns):
        rows, rest = (slice(j), cells[:-1]) if uplo == "U" else (slice(j + 1, n), cells[1:])
        diagonal[j] = cells[-1 if uplo == "U" else 0]
        plain[rows] += rest * x[j]
        adjoint[j] = np.vdot(rest, x[rows])
    return diagonal, plain, adjoint


def check_products(backend, hermitian, triangular, a, columns, x, uplo):
    diagonal, plain, adjoint = triangle_terms(columns, x, uplo)
    got = hermitian(a, backend.array(x), uplo=uplo)
    assert_array_equal(backend.numpy(got), diagonal.real * x + plain + adjoint)
    got = triangular(a, backend.array(x), uplo=uplo)
    assert_array_equal(backend.numpy(got), diagonal * x + plain)
    got = triangular(a, backend.array(x), uplo=uplo, trans="C")
    assert_array_equal(backend.numpy(got), diagonal.conj() * x + adjoint)


@own_kernels
@each_dtype
def test_products_on_each_side_of_tall_pieces(backend, dtype):
    limit = 28 * (128 if dtype == "complex128" else 256)
    for n, uplo in spread(backend, [(limit - 1, "U"), (limit + 1, "L"), (limit, "U")]):
        packed, x = small_integers(n * (n + 1) // 2, dtype, 1), small_integers(n, dtype, 2)
        lengths = np.arange(1, n + 1) if uplo == "U" else np.arange(n, 0, -1)
        columns = np.split(packed, np.cumsum(lengths)[:-1])
        check_products(backend, bf.hpmv, bf.tpmv, backend.array(packed), columns, x, uplo)


def band_sizes(n, k, ku):
    return {"m": n, "n": n, "k": k, "kl": k - ku, "ku": ku}


@own_kernels
@each_dtype
@pytest.mark.parametrize("name", ["gbmv", "hbmv", "tbmv"])
def test_short_bands_on_each_side_of_a_thread_for_each_row(backend, name, dtype):
    limit = longest_direct_band(backend, name)
    cases = [(limit, 1), (limit + 1, 1), (127, 0), (128, 4), (129, 5), (33, 9)]
    reach = thresholds(backend, name, dtype, "k", 98, n=99)[0]
    for n, k in spread(backend, [*cases, (99, reach), (99, reach + 1)]):
        check(backend, name, dtype, ab=ORDERS, x=VECTORS, **band_sizes(n, k, [0, k][n % 2]))


def window(dtype, diagonals):
    """The columns of a narrow band that one block loads."""
    size = np.dtype(dtype).itemsize
    return min(256 // diagonals, 85) * 96 // size


@own_kernels
@each_dtype
@pytest.mark.parametrize("name", ["gbmv", "hbmv", "tbmv"])
def test_narrow_bands_around_window_edges(backend, name, dtype):
    shortest = longest_direct_band(backend, name)
    for diagonals in spread(backend, (1, 2, 3, 4, 5, 9, 12)):
        halo = (diagonals - 1) * (2 if name == "hbmv" else 1)
        span = (window(dtype, diagonals) - halo) // 8 * 8
        edge = (shortest // span + 3) * span
        # The outer two end just before and after a block's window, whichever way it leans.
        for n in spread(backend, (edge - 1, edge, edge + 1, edge + 2 * diagonals + 8)):
            sizes = band_sizes(n, diagonals - 1, diagonals // 3)
            check(backend, name, dtype, ab=ORDERS, x=VECTORS, **sizes)


@own_kernels
@each_dtype
@pytest.mark.parametrize("name", ["gbmv", "hbmv", "tbmv"])
def test_bands_on_each_side_of_narrow(backend, name, dtype):
    n = longest_direct_band(backend, name) + 77
    for order in "CF":
        limit = thresholds(backend, name, dtype, "k", 60, order, n=n)[-1]
        for k in spread(backend, [limit, limit + 1]):
            check(backend, name, dtype, ab=order, x=VECTORS, **band_sizes(n, k, 0))
    check(backend, name, dtype, ab=ORDERS, x=VECTORS, **band_sizes(1100, 256, 0))


@own_kernels
@each_dtype
@pytest.mark.parametrize("name", ["gbmv", "hbmv", "tbmv"])
def test_wide_bands_long_enough_for_several_outputs_to_a_thread(backend, cupy, name, dtype):
    outputs = 1024 // np.dtype(dtype).itemsize
    n = 4 * cupy.cuda.Device().attributes["MultiProcessorCount"] * outputs + 45
    for order, trans in spread(backend, list(product("CF", "NC"))):
        check(backend, name, dtype, ab=order, trans=trans, x=VECTORS[1:3], **band_sizes(n, 31, 9))


@own_kernels
@pytest.mark.parametrize("name", ["gbmv", "hbmv", "tbmv"])
def test_wide_bands_around_block_edges(backend, name):
    for n, k in spread(backend, list(product((31, 32, 33, 64, 97), (30, 70, 120)))):
        sizes = {"m": n, "n": n, "k": k, "kl": k, "ku": k // 2}
        check_sample(backend, name, ["float64", "complex128"], 1, ab=ORDERS, **sizes)


@own_kernels
def test_bands_on_each_side_of_those_left_to_cublas(backend):
    for n, k in spread(backend, [(511, 96), (512, 96), (699, 17), (700, 17), (199, 97)]):
        check_sample(backend, "tbmv", DTYPES, 2, ab=ORDERS, n=n, k=k)


@own_kernels
@pytest.mark.parametrize("kl, ku", [(0, 4), (5, 0), (2, 3), (1, 17), (90, 40)])
@pytest.mark.parametrize("m, n", [(3, 1500), (1500, 3), (700, 2100), (2100, 700)])
def test_bands_of_oblong_matrices(backend, m, n, kl, ku):
    forms = [("N", "complex128"), ("C", "complex64"), ("N", "float64")]
    for trans, dtype in spread(backend, forms):
        check(backend, "gbmv", dtype, m=m, n=n, kl=kl, ku=ku, trans=trans, ab=ORDERS)


@own_kernels
@pytest.mark.parametrize("name", ["gbmv", "hbmv", "tbmv"])
def test_bands_with_any_scalars_and_views(backend, name):
    check_sample(backend, name, DTYPES, 4, m=410, n=420, k=4, kl=1, ku=3)
    check_sample(backend, name, DTYPES, 4, m=4100, n=4200, k=17, kl=1, ku=17)


@own_kernels
@pytest.mark.parametrize("uplo, trans", list(product("UL", "NT")))
@pytest.mark.parametrize(
    "name, n, k",
    [("trmv", 99, 98), ("trmv", 300, 299), ("tbmv", 300, 5), ("tbmv", 3000, 4), ("tbmv", 300, 99)],
)
def test_a_nan_reaches_only_the_rows_that_use_it(backend, name, n, k, uplo, trans):
    a = backend.array(np.ones((n, n) if name == "trmv" else (k + 1, n)))
    for j in (0, 64, n // 2, n - 1):
        x = backend.array(np.where(np.arange(n) == j, np.nan, 1))
        getattr(bf, name)(a, x, uplo=uplo, trans=trans)
        distance = (np.arange(n) - j) * (1 if (uplo == "L") == (trans == "N") else -1)
        assert_array_equal(np.isnan(backend.numpy(x)), (distance >= 0) & (distance <= k))


@own_kernels
@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize(
    "name, n, k",
    [("hemv", 5, 4), ("hemv", 1025, 1024), ("hbmv", 5, 2), ("hbmv", 300, 17), ("hbmv", 300, 99)],
)
def test_real_factors_scale_the_parts_separately(backend, name, n, k, dtype):
    a = np.zeros((k + 1, n), dtype)
    a[0] = np.inf, *[1] * (n - 1)
    a = np.diag(a[0]) if name == "hemv" else a
    x, y = np.full((2, n), 1 + 1j, dtype)
    y[1] = complex(np.inf, 1)
    got = backend.numpy(getattr(bf, name)(*map(backend.array, (a, x, y)), 2, 3, uplo="L"))[:3]
    assert_array_equal([got.real, got.imag], [[np.inf, np.inf, 5], [np.inf, 5, 5]])


@own_kernels
def test_tiles_that_are_several_pieces_high(backend):
    """The columns overlap, 3 elements apart, so that this large matrix takes little memory."""
    for n, uplo in spread(backend, [(16600, "U"), (16385, "L")]):
        cells, x = small_integers(4 * n, "complex128", 1), small_integers(n, "complex128", 2)
        memory, strides = backend.array(cells.view(np.uint8)), (x.itemsize, 3 * x.itemsize)
        a = backend.view(memory, 0, (n, n), strides, x.dtype)
        columns = [cells[3 * j :][slice(j + 1) if uplo == "U" else slice(j, n)] for j in range(n)]
        check_products(backend, bf.hemv, bf.trmv, a, columns, x, uplo)
