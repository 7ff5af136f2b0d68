"""Level 3 with a small size, and large triangular solves: the shapes that are bound by memory.

The sizes lie on each side of the edges of packs, tiles, blocks and teams. The last test runs the
CPU's cases again with narrower vectors.
"""

from itertools import cycle, product

import numpy as np
import pytest
from harness import DTYPES, check, check_sample, on
from harness.tools import assert_close, random, run_python
from numpy.testing import assert_array_equal

import blasfacade as bf

own_code = on("numpy", "cupy")
each_dtype = pytest.mark.parametrize("dtype", DTYPES)

BLOCKS = ["C", "F", "C", "F", "C_block", "F_block", "C_padded", "F_padded"]
NARROW = [*range(1, 18), 24, 31, 32, 33]
VECTORS = [1, 2, 3, 4, 5, 8]
RANK_K = ["syrk", "herk", "syr2k", "her2k"]
SIDED = ["symm", "hemm", "trmm", "trsm"]


def check_blocks(backend, name, dtype, **sizes):
    """With general or zero factors, and each matrix in either order."""
    layouts = {"a": BLOCKS, "b": BLOCKS, "c": BLOCKS, "beta": ["any", 0, 1]}
    check(backend, name, dtype, **layouts | sizes)


def check_sided(backend, name, dtype, order, count, **choices):
    """A square of that order on so many vectors, from each side."""
    check_blocks(backend, name, dtype, side="L", m=order, n=count, **choices)
    check_blocks(backend, name, dtype, side="R", m=count, n=order, **choices)


def tall(widths=NARROW):
    """Each width with a length that has some tail, and spans several blocks."""
    return [(width, 20_000 // (width + 4) + 3 * width) for width in widths]


@own_code
@each_dtype
def test_small_products_of_tall_matrices(backend, dtype):
    for (m, k), n in zip(tall(), cycle([3, 16, 2, 7, 4, 13, 5]), strict=False):
        check_blocks(backend, "gemm", dtype, m=m, n=n, k=k)


@own_code
@each_dtype
def test_tall_matrices_times_small_ones(backend, dtype):
    for (k, length), n in zip(tall(), cycle([2, 3, 16, 7, 4, 13, 5, 32]), strict=False):
        sizes = {"m": length, "n": n} if k % 3 else {"m": n, "n": length}
        check_blocks(backend, "gemm", dtype, k=k, **sizes)


@own_code
@each_dtype
def test_small_triangles_from_tall_matrices(backend, dtype):
    for (n, k), name in zip(tall(), cycle([*RANK_K, "herk"]), strict=False):
        check_blocks(backend, name, dtype, n=n, k=k // 2)


@own_code
@each_dtype
def test_small_squares_on_many_vectors(backend, dtype):
    names = cycle(["trsm", "trmm", "trsm", "symm", "trmm", "trsm", "hemm"])
    for (order, count), name in zip(tall([*NARROW, 64]), names, strict=False):
        check_sided(backend, name, dtype, order, count // 2)


@own_code
@each_dtype
def test_large_updates_of_low_rank(backend, dtype):
    for k, name in zip([1, 2, 3, 5, 8, 16], cycle(RANK_K), strict=False):
        check_blocks(backend, "gemm", dtype, m=250 + k, n=210 - k, k=k)
        check_blocks(backend, name, dtype, n=250 + k, k=k)


@own_code
@each_dtype
def test_large_matrices_on_few_vectors(backend, dtype):
    for count, name in zip([*VECTORS, 4, 3, 2, 1], cycle(SIDED), strict=False):
        check_blocks(backend, "gemm", dtype, m=290 + count, n=count, k=270 - count)
        check_blocks(backend, "gemm", dtype, m=count, n=270 + count, k=290 - count)
        check_sided(backend, name, dtype, 257 + 3 * count, count)


@own_code
@pytest.mark.parametrize("width, order", list(product([2, 3, 4], "CF")))
def test_the_narrowest_compact_matrices(backend, width, order):
    plain = {"a": order, "b": order, "c": order, "trans_b": "N"}
    for dtype in DTYPES:
        check(backend, "gemm", dtype, m=width, n=width, k=5003, trans_a="C", **plain)
        check(backend, "gemm", dtype, m=5003, n=width, k=width, trans_a="N", **plain)
        check(backend, "trsm", dtype, m=5003, n=width, side="R", **plain)


SHAPES = [
    ("gemm", {"m": 5, "n": 3, "k": 14_001}),
    ("gemm", {"m": 14_001, "n": 5, "k": 3}),
    ("gemm", {"m": 3, "n": 14_001, "k": 6}),
    ("gemm", {"m": 301, "n": 259, "k": 2}),
    ("gemm", {"m": 1100, "n": 3, "k": 90}),
    ("gemm", {"m": 2, "n": 90, "k": 2100}),
    *[(name, {"n": 6, "k": 9001}) for name in RANK_K],
    *[(name, {"n": 301, "k": 3}) for name in ("syrk", "her2k")],
    *[(name, {"m": 9001, "n": 7, "side": "R"}) for name in SIDED],
    *[(name, {"m": 397, "n": 3, "side": "L"}) for name in SIDED],
    *[(name, {"n": 523}) for name in ("trsv", "tpsv")],
]


@own_code
@pytest.mark.parametrize("name, sizes", SHAPES, ids=str)
def test_any_scalars_and_views(backend, name, sizes):
    check_sample(backend, name, DTYPES, 2, **sizes)


@on("numpy")
@pytest.mark.parametrize("threads, fence", [(3, "end"), (7, "start")])
def test_on_several_threads_beside_inaccessible_pages(backend, threads, fence):
    for (name, sizes), first in zip(SHAPES, cycle([threads // 4, 1 - threads // 4]), strict=False):
        for dtype in DTYPES[first :: 3 - 2 * first][:2]:
            check_blocks(backend, name, dtype, threads=threads, fence=fence, **sizes)


@own_code
@each_dtype
def test_long_bands(backend, dtype):
    for k in (1, 2, 3, 8, 15, 16, 17, 40, 128):
        check(backend, "tbsv", dtype, n=450 + k, k=k, ab=["F", "F", "F_block", "C"])


def arrays(backend, order, *values):
    return [backend.array(np.asarray(each, order=order)) for each in values]


def not_finite(backend, result):
    return ~np.isfinite(backend.numpy(result))


@own_code
@each_dtype
@pytest.mark.parametrize("order, count", [(3, 9001), (16, 3001), (300, 1), (300, 3)])
def test_an_infinity_or_nan_reaches_only_the_unknowns_after_it(backend, dtype, order, count):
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
@pytest.mark.parametrize("m, n, k", [(5, 3, 9001), (9001, 5, 3), (301, 259, 3), (301, 3, 259)])
def test_an_infinity_reaches_only_its_own_row_and_column(backend, dtype, m, n, k):
    for order in "CF":
        a, b = random((m, k), dtype), random((k, n), dtype, 1)
        a[-1, -1] = b[0, 1] = np.inf
        reached = np.logical_or.outer(np.arange(m) == m - 1, np.arange(n) == 1)
        assert_array_equal(not_finite(backend, bf.gemm(*arrays(backend, order, a, b))), reached)


@on("numpy")
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("m, n, k", [(5, 5, 9001), (9001, 5, 3), (301, 301, 3), (301, 3, 259)])
def test_real_factors_scale_the_parts_apart(backend, dtype, m, n, k):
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


@on("numpy")
@pytest.mark.parametrize("rows, order", list(product([3, 40], "CF")))
def test_long_float32_sums_are_added_in_double(backend, rows, order):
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


@pytest.mark.parametrize("bits", [128, 256])
def test_in_a_new_process_with_narrower_vectors(bits):
    # The narrowest loops take only the solves that OpenBLAS would get wrong.
    chosen = "numpy and not at_once and not any_scalars" if bits > 128 else "numpy and range"
    arguments = [__file__, "-q", "-x", "-k", chosen, "-p", "no:cacheprovider"]
    output = run_python(
        f"import pytest; raise SystemExit(pytest.main({arguments}))",
        BLASFACADE_VECTOR_BITS=str(bits),
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
    )
    assert " passed" in output
