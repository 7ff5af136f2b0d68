"""Level 3 with a small size, and large triangular solves: the shapes that are bound by memory.

The sizes lie on each side of the edges of packs, tiles, blocks and teams. The last test runs the
CPU's cases again with narrower vectors.
"""

import platform
from itertools import cycle, product

import numpy as np
import pytest
import scipy.linalg
from harness import DTYPES, REAL, check, check_sample, on
from harness.tools import assert_close, random, run_python, skip_on_mkl
from numpy.testing import assert_array_equal

import blasfacade as bf

own_code = on("numpy", "cupy")
each_dtype = pytest.mark.parametrize("dtype", DTYPES)

BLOCKS = ["C", "F", "C", "F", "C_block", "F_block", "C_padded", "F_padded"]
NARROW = [*range(1, 18), 24, 31, 32, 33]
RANK_K = ["syrk", "herk", "syr2k", "her2k", "gemmtr"]
SIDED = ["symm", "hemm", "trmm", "trsm"]
# The bytes from which a CPU's team takes real or wider products, a large output, and a trsv.
LATE, LARGE_OUTPUT, SHARED_SOLVE = 2**19, 2**22, 2**21


def skip_without_skinny_loops(backend):
    if not backend.on_device and platform.machine() != "x86_64":
        pytest.skip("without AVX2, SciPy's BLAS takes these shapes")


def elements(size, dtype):
    return size // np.dtype(dtype).itemsize


def length(width, dtype, name="gemm"):
    """Of a tall matrix that has some tail, and spans several blocks."""
    size = LATE if width > 16 or (name == "gemm" and dtype in REAL) else 2**17
    return elements(size, dtype) // width + 3 * width + 1


def check_blocks(backend, name, dtype, **sizes):
    """With general or zero factors, and each matrix in either order."""
    choices = {"a": BLOCKS, "b": BLOCKS, "c": BLOCKS, "beta": ["any", 0, 1]}
    check(backend, name, dtype, **choices | ({} if backend.on_device else {"threads": 3}) | sizes)


def check_sided(backend, name, dtype, order, count, side):
    """A square of that order on so many vectors."""
    m, n = (order, count) if side == "L" else (count, order)
    check_blocks(backend, name, dtype, side=side, m=m, n=n)


@own_code
@each_dtype
def test_small_products_of_tall_matrices(backend, dtype):
    for m, n in zip(NARROW, cycle([3, 16, 2, 7, 4, 13, 5]), strict=False):
        check_blocks(backend, "gemm", dtype, m=m, n=n, k=length(max(m, n), dtype))


@own_code
@each_dtype
def test_tall_matrices_times_small_ones(backend, dtype):
    for k, n in zip(NARROW, cycle([2, 3, 16, 7, 4, 13, 5, 32]), strict=False):
        sizes = [length(max(k, n), dtype), n][:: 1 if k % 3 else -1]
        check_blocks(backend, "gemm", dtype, m=sizes[0], n=sizes[1], k=k)


@own_code
@each_dtype
def test_small_triangles_from_tall_matrices(backend, dtype):
    for n, name in zip(NARROW, cycle(RANK_K), strict=False):
        check_blocks(backend, name, dtype, n=n, k=length(n, dtype, name))


@own_code
@each_dtype
def test_small_squares_on_many_vectors(backend, dtype):
    names = cycle(["trsm", "trmm", "symm", "trmm", "trsm", "hemm", "trsm"])
    for order, name, side in zip([64, *NARROW], names, cycle("LRR"), strict=False):
        check_sided(backend, name, dtype, order, length(order, dtype, name), side)


@own_code
@pytest.mark.parametrize(
    "name, dtype, k",
    [
        ("gemm", "float32", 16),
        ("gemm", "complex128", 3),
        ("syrk", "float32", 1),
        ("gemmtr", "float32", 5),
        ("her2k", "complex64", 2),
    ],
)
def test_large_updates_of_low_rank(backend, name, dtype, k):
    n = int(elements(LARGE_OUTPUT << (name != "gemm"), dtype) ** 0.5) + k
    check_blocks(backend, name, dtype, m=n + 3, n=n, k=k)


@own_code
@each_dtype
def test_large_matrices_on_few_vectors(backend, dtype):
    n = int(elements(LATE if dtype in REAL else 2**18, dtype) ** 0.5)
    for count in (2, 3, 4, 7):
        sizes = [n + count, count][:: 1 if count % 2 else -1]
        check_blocks(backend, "gemm", dtype, m=sizes[0], n=sizes[1], k=n + 2 * count)
    for (name, count), side in zip(product(SIDED, [1, 2, 3, 4, 5]), cycle("LR"), strict=False):
        check_sided(backend, name, dtype, 160 + 5 * count, count, side)


@own_code
@pytest.mark.parametrize("width, order", list(product([2, 3], "CF")))
def test_the_narrowest_compact_matrices(backend, width, order):
    plain = {"a": order, "b": order, "c": order, "trans_b": "N"}
    for dtype in ("float32", "complex64"):
        n = length(width, dtype)
        check_blocks(backend, "gemm", dtype, m=width, n=width, k=n, trans_a="C", **plain)
        check_blocks(backend, "gemm", dtype, m=n, n=width, k=width, trans_a="N", **plain)
        check_blocks(backend, "trsm", dtype, m=n // 4, n=width, side="R", **plain)


@own_code
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_views_without_contiguous_lines(backend, dtype):
    for layout in ("broadcast_rows", "broadcast_columns", "F_stepped"):
        check_blocks(backend, "trmm", dtype, m=170, n=3, side="L", a=layout)
        check_blocks(backend, "gemm", dtype, m=5, n=4, k=length(5, dtype), a=layout)
    for m, n in [(4, length(4, dtype)), (length(5, dtype), 5)]:
        check_blocks(backend, "gemm", dtype, m=m, n=n, k=2, c="F_stepped")


@own_code
def test_batches_that_are_one_tall_product(backend):
    shared = {"axes": (700,), "a": "C", "b": "C", "c": "C", "trans_a": "N", "trans_b": "N"}
    check(
        backend,
        "gemm",
        "complex64",
        m=7,
        n=6,
        k=6,
        alpha_from="python",
        a_axes="whole",
        b_axes="shared",
        **shared,
    )


@on("numpy", "numpy_vendor", "cupy")
@pytest.mark.parametrize("from_arrays", [False, True])
def test_batches_of_skinny_items_that_are_staged(backend, from_arrays):
    host, alpha = random((3, 5000, 8)), backend.array(np.ones(3)) if from_arrays else 1
    got = bf.syrk(backend.array(host)[..., ::2], alpha=alpha, uplo="U", trans="T")
    assert_close(backend.numpy(got), np.triu(host[..., ::2].mT @ host[..., ::2]), 100)

    a, b = np.triu(random((3, 300, 300))) / 300 + np.eye(300), random((2, 300, 3), seed=1)
    stepped = backend.array(np.repeat(a, 2, axis=2))[..., ::2]
    for routine, want in (bf.trmm, a @ b.T), (bf.trsm, np.linalg.solve(a, b.T)):
        for matrix in backend.array(a), stepped:
            got = routine(matrix, backend.array(b).T, alpha, uplo="U")
            assert_close(backend.numpy(got), want, 100)


@own_code
def test_a_batch_is_not_staged_if_its_items_would_not_be(backend):
    skip_without_skinny_loops(backend)
    a, b = random((2, 20_000, 16)), random((2, 8, 8), seed=1)
    with bf.options(allow_copies=False):
        got = bf.gemm(backend.array(a)[..., ::2], backend.array(b))
    assert_close(backend.numpy(got), a[..., ::2] @ b)


@own_code
@pytest.mark.parametrize("dtype, size", [("complex64", 1e-30), ("complex128", 1e-300)])
@pytest.mark.parametrize("units", [1, 700])
def test_a_small_diagonal_brings_a_subnormal_side_back(backend, dtype, size, units):
    d, b = np.array([size * (1 + 1j), units * np.finfo(dtype).smallest_subnormal], dtype)
    want = np.clongdouble(b) / np.clongdouble(d)
    ab, a = np.asfortranarray([[d] * 100, [0] * 100], dtype), np.diag(np.full(4, d))
    got = bf.tbsv(*arrays(backend, "F", ab, np.full(100, b)), uplo="L")
    assert_close(backend.numpy(got), np.full(100, want), 4)
    got = bf.trsm(*arrays(backend, "C", a, np.full((4, 100), b)), uplo="L")
    assert_close(backend.numpy(got), np.full((4, 100), want), 4)


SHAPES = [
    ("gemm", {"m": 5, "n": 3, "k": 4001}),
    ("gemm", {"m": 4001, "n": 5, "k": 3}),
    ("gemm", {"m": 3, "n": 4001, "k": 6}),
    ("gemm", {"m": 1100, "n": 3, "k": 70}),
    ("gemm", {"m": 2, "n": 40, "k": 1100}),
    *[(name, {"n": 6, "k": 3001}) for name in RANK_K],
    *[(name, {"m": 2501, "n": 7, "side": "R"}) for name in SIDED],
    *[(name, {"m": 197, "n": 3, "side": "L"}) for name in SIDED],
]


@own_code
@pytest.mark.parametrize("name, sizes", SHAPES, ids=str)
def test_any_scalars_and_views(backend, name, sizes):
    check_sample(backend, name, DTYPES if backend.on_device else "complex64", 3, **sizes)


@on("numpy")
@pytest.mark.parametrize("dtype, fence", [("complex64", "end"), ("complex128", "start")])
def test_beside_inaccessible_pages(backend, dtype, fence):
    for name, sizes in [*SHAPES, ("tbsv", {"n": 99, "k": 21, "ab": "F"})]:
        check_blocks(backend, name, dtype, fence=fence, **sizes)


@own_code
@each_dtype
def test_large_solves(backend, dtype):
    n = int(elements(2 * SHARED_SOLVE, dtype) ** 0.5) + 5
    many = {} if backend.on_device else {"threads": 7, "fence": "end"}
    for name, trans in zip(("trsv", "tpsv"), ("NC", "CN")[dtype in REAL], strict=True):
        check_blocks(backend, name, dtype, n=n, trans=trans, ap="contiguous", **many)
    check_blocks(backend, "trsm", dtype, m=n * 2 // 3, n=3, side="L", **many)


@own_code
@each_dtype
def test_bands_around_the_terms_that_registers_hold(backend, dtype):
    for k, trans in product((1, 2, 3, 4, 8, 9, 23, 40), "NC"):
        check(backend, "tbsv", dtype, n=90 + k, k=k, trans=trans, ab=["F", "F_block"])


@own_code
@each_dtype
def test_bands_that_are_turned_in_several_windows(backend, dtype):
    for k, uplo, trans in (47, "U", "N"), (40, "L", "C"), (63, "U", "T"):
        n = elements(2**19, dtype) // (k + 1) + 45
        check(backend, "tbsv", dtype, n=n, k=k, uplo=uplo, trans=trans, ab=["C", "C_block"])
    # The harness would hold a narrow band's matrix whole, in gigabytes.
    for k, uplo in (2, "L"), (9, "U"):
        n = elements(2**19, dtype) // (k + 1) + 45
        band, b = random((k + 1, n), dtype), random(n, dtype)
        band[k * (uplo == "U")] = 4 * (k + 1)
        sides = (k, 0) if uplo == "L" else (0, k)
        expected = scipy.linalg.solve_banded(sides, band.astype(complex), b.astype(complex))
        x = bf.tbsv(backend.array(band), backend.array(b), uplo=uplo)
        assert (
            abs(backend.numpy(x) - expected).max() < 8 * np.finfo(dtype).eps * abs(expected).max()
        )


@own_code
@each_dtype
def test_a_long_stepped_vector_that_is_read_many_times(backend, dtype):
    sizes = {"m": 131, "n": 140, "k": 17, "kl": 9, "ku": 8, "x": ["stepped", "reversed"]}
    for name, trans, order in product(("gemv", "gbmv", "hbmv"), "NC", "CF"):
        check(backend, name, dtype, trans=trans, a=order, ab=order, **sizes)


def arrays(backend, order, *values):
    return [backend.array(np.asarray(each, order=order)) for each in values]


def not_finite(backend, result):
    return ~np.isfinite(backend.numpy(result))


@own_code
@each_dtype
@pytest.mark.parametrize("order, count", [(3, 9001), (16, 3001), (300, 1), (300, 3)])
def test_an_infinity_or_nan_reaches_only_the_unknowns_after_it(backend, dtype, order, count):
    skip_without_skinny_loops(backend)
    values = cycle([np.inf, np.nan, np.nan])
    for routine, uplo, layout in product((bf.trmm, bf.trsm), "UL", "CF"):
        place = order // 2 + (layout == "F")
        a, b = np.eye(order, dtype=dtype) + 1 / order, random((order, count), dtype)
        b[place, count // 2] = next(values)
        a[np.triu_indices(order, 1) if uplo == "L" else np.tril_indices(order, -1)] = np.nan
        reached = np.zeros(b.shape, bool)
        reached[slice(place, None) if uplo == "L" else slice(place + 1), count // 2] = True
        got = routine(*arrays(backend, layout, a, b), uplo=uplo)
        assert_array_equal(not_finite(backend, got), reached)


@own_code
@each_dtype
@pytest.mark.parametrize(
    "m, n, k", [(7, 6, 27_001), (27_001, 7, 6), (1031, 1025, 3), (701, 3, 559)]
)
def test_an_infinity_reaches_only_its_own_row_and_column(backend, dtype, m, n, k):
    for order in "CF":
        a, b = random((m, k), dtype), random((k, n), dtype, 1)
        a[-1, -1] = b[0, 1] = np.inf
        reached = np.logical_or.outer(np.arange(m) == m - 1, np.arange(n) == 1)
        assert_array_equal(not_finite(backend, bf.gemm(*arrays(backend, order, a, b))), reached)


@on("numpy")
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("m, n, k", [(5, 5, 9001), (9001, 5, 3), (731, 731, 3), (301, 3, 259)])
def test_real_factors_scale_the_parts_apart(backend, dtype, m, n, k):
    if (dtype, n) == ("complex64", 731):
        skip_on_mkl("MKL's csyrk multiplies by a beta of 1")
    for order, beta in product("CF", (1, 2)):
        c = np.full((m, n), complex(np.inf, 1), dtype)
        a, b, c = arrays(backend, order, np.zeros((m, k), dtype), np.zeros((k, n), dtype), c)
        assert (backend.numpy(bf.gemm(a, b, c, 3, beta)) == complex(np.inf, beta)).all()
        if m == n:
            got = backend.numpy(bf.syrk(a, c, 3, beta, uplo="L"))
            assert (got[np.tril_indices(n)] == complex(np.inf, beta**2)).all()


@own_code
@each_dtype
@pytest.mark.parametrize("order, count", [(3, 9001), (300, 2)])
def test_solves_keep_the_whole_range(backend, dtype, order, count):
    limits = np.finfo(dtype)
    sizes = [64 * limits.smallest_subnormal, limits.tiny, 2.0**-100, 2.0**100, limits.max]
    turns = [1, 1j, 0.5 - 1j] if np.dtype(dtype).kind == "c" else [1, -1]
    d = np.resize([float(size) * turn for size in sizes for turn in turns], 15 * order)
    for diagonal, layout in zip(d.reshape(15, order)[: 15 // order + 2], cycle("CF"), strict=False):
        a, b = np.diag(diagonal).astype(dtype), np.tile(diagonal, (count, 1)).T.astype(dtype)
        got = backend.numpy(bf.trsm(*arrays(backend, layout, a, b), uplo="L"))
        assert_close(got, np.ones(b.shape), 2)


@on("numpy", "numpy_vendor")
@each_dtype
@pytest.mark.parametrize("order, count", [(5, 101), (64, 2), (150, 3), (70, 75)])
def test_solves_of_any_shape_with_a_pivot_out_of_range(backend, dtype, order, count):
    """OpenBLAS cannot take these, so the loops do, whatever their width."""
    for layout, uplo in product("CF", "UL"):
        a = (np.triu if uplo == "U" else np.tril)(random((order, order), dtype)) / order
        x, first = random((order, count), dtype, 1), 0 if uplo == "L" else -1
        np.fill_diagonal(a, 2)
        a[first, first], x[first] = np.finfo(dtype).max, 0.5
        b = (a.astype(np.clongdouble if x.dtype.kind == "c" else np.longdouble) @ x).astype(dtype)
        assert_close(bf.trsm(*arrays(backend, layout, a, b), -1, uplo=uplo), -x)


@on("numpy")
@pytest.mark.parametrize("rows, order", list(product([3, 40], "CF")))
def test_long_float32_sums_are_added_in_double(backend, rows, order):
    skip_without_skinny_loops(backend)
    k = 2**22 // rows
    a, b = np.full((rows, k), 0.1, "float32", order), np.ones((k, 2), "float32", order)
    assert_close(bf.gemm(a, b), np.full((rows, 2), k * float(a[0, 0])), 40)


@on("numpy")
def test_callers_at_once_get_the_same_bits_as_one_alone(backend):
    program = """
        import numpy as np, blasfacade as bf
        from concurrent.futures import ThreadPoolExecutor
        rng = np.random.default_rng(0)
        a, b = rng.standard_normal((700, 700)) + 99 * np.eye(700), rng.standard_normal((700, 3))
        tall = a.reshape(-1, 7)

        def results(_):
            found = [bf.gemm(tall.T, tall), bf.gemm(a, b), bf.gemm(a.T, b), bf.symm(a, b, uplo="U")]
            found += [bf.trsm(a, b.copy(), uplo="L", trans=trans) for trans in "NT"]
            return b"".join(each.tobytes() for each in found)

        with ThreadPoolExecutor(3) as callers:
            print(len({*callers.map(results, range(40)), results(0)}))
    """
    assert run_python(program, BLASFACADE_NUM_THREADS="5").split() == ["1"]


# The narrowest loops take only narrow bands, and the solves that OpenBLAS would get wrong.
NARROWEST = "numpy and (range or bands)"


@pytest.mark.parametrize("bits", [128, 256])
def test_in_a_new_process_with_narrower_vectors(bits):
    chosen = (
        "numpy and not (at_once or any_scalars or low_rank or large_solves)"
        if bits > 128
        else NARROWEST
    )
    arguments = [__file__, "-q", "-x", "-k", chosen, "-p", "no:cacheprovider"]
    output = run_python(
        f"import pytest; raise SystemExit(pytest.main({arguments}))",
        BLASFACADE_VECTOR_BITS=str(bits),
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
    )
    assert " passed" in output
