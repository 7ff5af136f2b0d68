"""The GPU's triangle and band kernels, on each side of their tile edges and dispatch rules."""

from itertools import cycle, product

import numpy as np
import pytest
from harness import DTYPES, check, check_sample, on
from numpy.testing import assert_array_equal

import blasfacade as bf

pytestmark = pytest.mark.gpu
own_kernels = on("cupy")
each_dtype = pytest.mark.parametrize("dtype", DTYPES)

ORDERS = ["F", "C", "F_block", "C_block"]
VECTORS = ["contiguous", "offset", "stepped", "reversed"]
# Pieces are 4 or 8 columns by 64 or 128 rows, and odd and even numbers of them pair up differently.
TRIANGLE_SIZES = (1, 4, 5, 8, 9, 63, 64, 65, 127, 128, 129, 193, 255, 256, 257, 385)


def storage_of(name):
    return {"ap": VECTORS[:2]} if "p" in name else {"a": ORDERS}


@own_kernels
@each_dtype
@pytest.mark.parametrize("name", ["trmv", "tpmv", "hemv", "hpmv", "her", "hpr", "her2", "hpr2"])
def test_triangles_around_piece_edges(backend, name, dtype):
    start = DTYPES.index(dtype) % 2
    for n, uplo in zip(TRIANGLE_SIZES, cycle("ULLU"[start:] + "ULLU"[:start]), strict=False):
        check(backend, name, dtype, n=n, uplo=uplo, x=VECTORS, **storage_of(name))


@own_kernels
@pytest.mark.parametrize("name", ["hemv", "hpmv", "her", "hpr2"])
def test_triangles_with_any_scalars(backend, name):
    check_sample(backend, name, DTYPES, 4, n=258, **storage_of(name))


@own_kernels
@pytest.mark.parametrize("dtype, n", [("float32", 769), ("complex128", 385), ("float64", 384)])
def test_updates_whose_columns_span_two_blocks(backend, dtype, n):
    for uplo in "UL":
        check(backend, "hpr", dtype, n=n, uplo=uplo)


def small_integers(size, dtype, seed):
    """Sums of products of these are exact in any order."""
    parts = 2 if np.dtype(dtype).kind == "c" else 1
    values = np.random.default_rng(seed).integers(-3, 4, size * parts, dtype=np.int8)
    return values.astype(np.finfo(dtype).dtype).view(dtype)


def packed_terms(ap, x, uplo):
    """The diagonal of A, and the products of x with the rest of A and with its adjoint."""
    n, start = len(x), 0
    diagonal, plain, adjoint = np.zeros((3, n), x.dtype)
    for j in range(n):
        column = ap[start : start + (j + 1 if uplo == "U" else n - j)]
        rows, rest = (slice(j), column[:-1]) if uplo == "U" else (slice(j + 1, n), column[1:])
        diagonal[j] = column[-1 if uplo == "U" else 0]
        plain[rows] += rest * x[j]
        adjoint[j] = np.vdot(rest, x[rows])
        start += len(column)
    return diagonal, plain, adjoint


@own_kernels
@pytest.mark.parametrize(
    "dtype, n, uplo",
    [
        ("float32", 8193, "L"),
        ("float64", 4096, "L"),
        ("float64", 4300, "U"),
        ("complex64", 4097, "L"),
        ("complex128", 4097, "U"),
    ],
)
def test_tiles_of_several_pieces(backend, dtype, n, uplo):
    packed, x = small_integers(n * (n + 1) // 2, dtype, 1), small_integers(n, dtype, 2)
    diagonal, plain, adjoint = packed_terms(packed, x, uplo)
    ap = backend.array(packed)
    got = bf.hpmv(ap, backend.array(x), uplo=uplo)
    assert_array_equal(backend.numpy(got), diagonal.real * x + plain + adjoint)
    got = bf.tpmv(ap, backend.array(x), uplo=uplo)
    assert_array_equal(backend.numpy(got), diagonal * x + plain)
    got = bf.tpmv(ap, backend.array(x), uplo=uplo, trans="C")
    assert_array_equal(backend.numpy(got), diagonal.conj() * x + adjoint)


def window(dtype, diagonals):
    """The columns of a narrow band that one block loads."""
    size = np.dtype(dtype).itemsize
    return min(256 // diagonals, 85) * 96 // size


@own_kernels
@each_dtype
@pytest.mark.parametrize("name", ["gbmv", "hbmv", "tbmv"])
def test_narrow_bands_around_window_edges(backend, name, dtype):
    for diagonals in (1, 2, 3, 4, 5, 9, 12):
        halo = (diagonals - 1) * (2 if name == "hbmv" else 1)
        span = (window(dtype, diagonals) - halo) // 8 * 8
        ku = diagonals // 3
        # The last two end just before and after the third block's window, whichever way it leans.
        for n in (span, span + 1, 3 * span - 1, 3 * span + 2 * diagonals + 8):
            sizes = {"m": n, "n": n, "k": diagonals - 1, "kl": diagonals - 1 - ku, "ku": ku}
            check(backend, name, dtype, ab=ORDERS, x=VECTORS, **sizes)


@own_kernels
@each_dtype
@pytest.mark.parametrize("name", ["gbmv", "hbmv", "tbmv"])
def test_bands_on_each_side_of_narrow(backend, name, dtype):
    # Where a window stops being three times the halo, which is twice as long if Hermitian.
    limit = int((8192 / np.dtype(dtype).itemsize / (2 if name == "hbmv" else 1)) ** 0.5)
    for k in [*range(limit - 4, limit + 2), 255, 256]:
        sizes = {"m": 300, "n": 300, "k": k, "kl": k // 2, "ku": k - k // 2}
        check(backend, name, dtype, ab=ORDERS, x=VECTORS, **sizes)


@own_kernels
@pytest.mark.parametrize("name", ["gbmv", "hbmv", "tbmv"])
def test_wide_bands_around_block_edges(backend, name):
    for n, k in product((31, 32, 33, 64, 97), (30, 70, 120)):
        sizes = {"m": n, "n": n, "k": k, "kl": k, "ku": k // 2}
        check_sample(backend, name, ["float64", "complex128"], 1, ab=ORDERS, **sizes)


@own_kernels
@pytest.mark.parametrize("kl, ku", [(0, 4), (5, 0), (2, 3), (90, 40)])
@pytest.mark.parametrize("m, n", [(3, 1500), (1500, 3), (700, 2100), (2100, 700)])
def test_bands_of_oblong_matrices(backend, m, n, kl, ku):
    for trans, dtype in [("N", "complex128"), ("C", "complex64"), ("N", "float64")]:
        check(backend, "gbmv", dtype, m=m, n=n, kl=kl, ku=ku, trans=trans, ab=ORDERS)


@own_kernels
@pytest.mark.parametrize("name", ["gbmv", "hbmv", "tbmv"])
def test_bands_with_any_scalars_and_views(backend, name):
    check_sample(backend, name, DTYPES, 8, m=4100, n=4200, k=4, kl=1, ku=3)


@own_kernels
@pytest.mark.parametrize("uplo, trans", list(product("UL", "NT")))
@pytest.mark.parametrize("name, n, k", [("trmv", 300, 299), ("tbmv", 3000, 4), ("tbmv", 300, 99)])
def test_a_nan_reaches_only_the_rows_that_use_it(backend, name, n, k, uplo, trans):
    a = backend.array(np.ones((n, n) if name == "trmv" else (k + 1, n)))
    for j in (0, 64, n // 2, n - 1):
        x = backend.array(np.where(np.arange(n) == j, np.nan, 1))
        getattr(bf, name)(a, x, uplo=uplo, trans=trans)
        distance = (np.arange(n) - j) * (1 if (uplo == "L") == (trans == "N") else -1)
        assert_array_equal(np.isnan(backend.numpy(x)), (distance >= 0) & (distance <= k))
