"""The CPU loops on each side of their vector edges, block edges and dispatch rules.

Small integers make every sum exact in any order, so results must equal those in double precision.
The last tests run this file again with other instruction sets and numbers of threads.
"""

import ctypes
import platform
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, product
from pathlib import Path

import numpy as np
import pytest
from harness import DTYPES
from harness.tools import random, run_python
from numpy.testing import assert_allclose

import blasfacade as bf

each_dtype = pytest.mark.parametrize("dtype", DTYPES)
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
NOISE = np.random.default_rng(0).integers(-3, 4, 100_003, dtype=np.int8)
THREADED = 2**17  # bytes


def around(dtype, *sizes_in_bytes):
    size = np.dtype(dtype).itemsize
    return [edge // size + change for edge in sizes_in_bytes for change in (-1, 0, 1)]


def lengths(dtype):
    """Every tail, then the edges of wide registers, alignment, runs, rules and threads."""
    edges = around(dtype, 512, 1024, 2048, 4096, 8192, 16384, 32768, 2 * THREADED, 4 * THREADED)
    return [*range(1, 35), 63, 255, 256, 257, *edges, around(dtype, 5 * THREADED + 176)[2]]


class Operands:
    """Views of small integers with NaN all round, each beside its values in double precision."""

    def __init__(self, dtype):
        self.dtype, self.made, self.count = np.dtype(dtype), [], 0
        self.is_complex = self.dtype.kind == "c"
        self.alpha, self.beta = (2 - 1j, -1 + 1j) if self.is_complex else (2, -1)

    def __call__(self, *shape, order="C", step=1):
        self.count += 1
        inner = shape[::-1] if order == "F" else shape
        whole = np.full((*inner[:-1], inner[-1] * abs(step) + 17), np.nan, self.dtype)
        start = 1 + self.count % 16  # every alignment in turn
        view = whole[..., start : start + inner[-1] * abs(step)][..., ::step]
        parts = np.resize(np.roll(NOISE, 37 * self.count), (2, *inner))
        view[...] = parts[0] + 1j * parts[1] if self.is_complex else parts[0]
        self.made.append((whole, view.size))
        view = view.T if order == "F" else view
        return view, view.astype(np.result_type(self.dtype, float))

    def expect(self, got, want):
        assert np.array_equal(got, want), f"shape {np.shape(got)}: {got} is not {want}"

    def check_surroundings(self):
        while self.made:
            whole, size = self.made.pop()
            assert np.isnan(whole).sum() == whole.size - size


@pytest.fixture(params=DTYPES)
def new(request):
    with bf.options(allow_copies=False):
        yield Operands(request.param)


def check_level1(new, x, X, y, Y):
    alpha, beta = new.alpha, new.beta
    new.expect(bf.dotu(x, y), (X * Y).sum())
    new.expect(bf.dotc(x, y), (X.conj() * Y).sum())
    new.expect(bf.asum(x), (abs(X.real) + abs(X.imag)).sum())
    assert_allclose(bf.nrm2(x), np.sqrt((abs(X) ** 2).sum()), rtol=4 * np.finfo(x.dtype).eps)
    new.expect(bf.axpy(alpha, x, y), Y := alpha * X + Y)
    new.expect(bf.axpby(alpha, x, beta, y), Y := alpha * X + beta * Y)
    new.expect(bf.scal(beta, y), Y := beta * Y)
    new.expect(bf.scal(2, y), Y := 2 * Y)
    bf.swap(x, y)
    bf.rot(y, x, 2, beta)
    new.expect(y, 2 * X + beta * Y)
    new.expect(x, 2 * Y - np.conj(beta) * X)
    new.expect(bf.copy(x, y), 2 * Y - np.conj(beta) * X)
    new.check_surroundings()


def test_level1_on_vectors(new):
    for n in lengths(new.dtype):
        check_level1(new, *new(n), *new(n))
    for n, step in zip(lengths(new.dtype)[::4], cycle((2, -1, -3)), strict=False):
        check_level1(new, *new(n, step=step), *new(n))


def test_level1_on_blocks(new):
    for shape, order in product([(7, 257), (8, 9), (65, 63), (3, 30_001), (301, 299)], "CF"):
        check_level1(new, *new(*shape), *new(*shape, order=order))
        check_level1(new, *new(*shape[::-1]), *new(*shape[::-1], order=order))


@pytest.mark.parametrize("search, odd_one", [(bf.iamax, -9), (bf.iamin, 0)], ids=["max", "min"])
@each_dtype
def test_searches_find_the_first_of_equals_or_the_first_nan(search, odd_one, dtype):
    for n, step in zip(lengths(dtype), cycle((1, 1, 1, -1, 2)), strict=False):
        for place in {0, n // 3, max(0, n - 2), n - 1}:
            x = np.full(n * abs(step), 3, dtype)[::step]
            x[place] = x[-1] = odd_one
            assert search(x) == place
            x[0], x[place], x[-1] = odd_one, np.nan, np.nan
            assert search(x) == place


@each_dtype
def test_nrm2_rescues_any_run_or_piece(dtype):
    limits = np.finfo(dtype)
    for n, size in product([3, 2049, 100_001], [limits.max / 1024, limits.tiny]):
        x = np.full(n, size, dtype)
        assert_allclose(bf.nrm2(x), float(size) * np.sqrt(n), rtol=32 * limits.eps)
        x[n // 2] = 1
        want = float(size) * np.sqrt(n - 1) if size > 1 else 1
        assert_allclose(bf.nrm2(x), want, rtol=32 * limits.eps)
        x[0] = np.inf
        assert bf.nrm2(x) == np.inf
        x[-1] = np.nan
        assert np.isnan(bf.nrm2(x))


def check_level2(new, m, n, order, a_step=1, step=1):
    a, A = new(m, n, order=order, step=a_step)
    (x, X), (y, Y) = new(n, step=step), new(m, step=step)
    new.expect(bf.gemv(a, y, trans="C"), np.einsum("ij,i", A.conj(), Y))
    new.expect(bf.gerc(y, x, a, new.alpha), A + new.alpha * np.outer(Y, X.conj()))
    new.expect(bf.geru(y, x.conj(), a, -new.alpha), A)
    want = new.alpha * np.einsum("ij,j", A, X) + new.beta * Y
    new.expect(bf.gemv(a, x, y, new.alpha, new.beta), want)
    new.check_surroundings()


@pytest.mark.parametrize("order", "CF")
def test_level2_around_strips_and_panels(new, order):
    short = cycle([1, 2, 3, 4, 5, 7, 8, 9, 15, 17, 33, 129])
    long = [*range(1, 35), *around(new.dtype, 256, 512, 1024, 2048, 4096, 16384)]
    for m, n, step in zip(long, short, cycle((1, 1, 1, -1, 2)), strict=False):
        check_level2(new, m, n, order, step=step)
        check_level2(new, n, m, order, step=step)
    for m, n in product((256, 257), (3, 4, 7, 8)):
        check_level2(new, m, n, order)
    for m, n in [(9, 513), (513, 9), (3, 5)]:
        check_level2(new, m, n, order, a_step=-2)


def test_gemv_on_tiny_columns_without_gaps(new):
    for m, n in product(range(1, 9), (513, 1030, 4099, 70_001)):
        (cells, A), (x, X) = new(m * n), new(n)
        a, A = cells.reshape(n, m).T, A.reshape(n, m).T
        new.expect(bf.gemv(a, x), np.einsum("ij,j", A, X))
        new.expect(bf.gemv(a.T, x, trans="C"), np.einsum("ij,j", A.conj(), X))
        a[0] = np.nan  # a pack has lanes to spare, and must not use them
        new.expect(bf.gemv(a, x)[1:], np.einsum("ij,j", A[1:], X))


@pytest.mark.parametrize("order", "CF")
def test_level2_cut_either_way(new, order):
    shapes = [(4, n) for n in around(new.dtype, THREADED // 4, 65536)]
    for m, n in [*shapes, (1, 70_001), (41, 3001), (301, 299), (130, 1100), (12, 5208)]:
        check_level2(new, m, n, order)
        check_level2(new, n, m, order)
    check_level2(new, 301, 299, order, a_step=2, step=-1)


def test_threads_with_several_pieces_each():
    new = Operands("float64")
    check_level1(new, *new(2**20 + 1), *new(2**20 + 1))
    for shape, order in product([(3, 350_001), (1025, 1023)], "CF"):
        check_level2(new, *shape, order)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_joining_pieces_keeps_infinity(dtype):
    n, infinite = 2**17, complex(np.inf, np.inf)
    a, x = np.ones((4, n), dtype, order="F"), np.full(n, 1 + 1j, dtype)
    a[0, 0] = np.inf
    assert bf.dotu(a[:2], np.array([x, x])) == infinite  # SciPy takes no blocks
    assert bf.gemv(a, x, np.ones(4, dtype), 2, 1)[0] == infinite
    assert bf.gemv(a, x)[0] == infinite


def test_pieces_of_a_float32_sum_are_not_rounded():
    x = np.repeat(np.float32([[2.0**113], [-(2.0**113)]]), 2**18 + 1, axis=1)[:, 1:]
    assert bf.dot(x, np.ones_like(x)) == 0
    x = np.ones(2**18, "float32")
    x[0] = 2**15
    assert bf.dsdot(x, x) == 2**30 + 2**18 - 1


@pytest.mark.skipif(sys.platform != "linux" or platform.machine() != "x86_64", reason="constants")
def test_threads_take_the_floating_point_mode_of_each_call():
    set_rounding, upward, nearest = ctypes.CDLL("libm.so.6").fesetround, 0x800, 0
    for mode, want in [(nearest, 1), (upward, 1 + 2**-52), (nearest, 1)]:
        x, y = np.ones((2, 2**21))
        set_rounding(mode)
        try:
            bf.axpy(2**-60, x, y)
        finally:
            set_rounding(nearest)
        assert (y == want).all()


def band_product(AB, X, above, skip_main=False, adjoint=False):
    n, result = len(X), np.zeros_like(X)
    for row, diagonal in enumerate(AB):
        shift = above - row  # column less row
        j = np.arange(max(0, shift), min(n, n + shift))
        if adjoint and not (skip_main and shift == 0):
            result[j] += diagonal[j].conj() * X[j - shift]
        elif not (skip_main and shift == 0):
            result[j - shift] += diagonal[j] * X[j]
    return result


@pytest.mark.parametrize("order", "CF")
def test_bands_around_blocks(new, order):
    sizes = [1, 5, 2, 3, 7, 8, 9, *around(new.dtype, 1024, 2048, 4096)]
    sizes += [30_001, 30_000, 4000, 4001, 4999, 5001]
    for n, rows, uplo in zip(
        sizes, cycle((1, 3, 4, 5, 10, 11, 70, 7, 8, 12)), cycle("ULLU"), strict=False
    ):
        (ab, AB), (x, X) = new(rows, n, order=order), new(n)
        ku, k = rows // 2, rows - 1 if uplo == "U" else 0
        new.expect(bf.gbmv(ab, x, kl=rows - 1 - ku, ku=ku), band_product(AB, X, ku))
        want = band_product(AB, X, ku, adjoint=True)
        new.expect(bf.gbmv(ab, x, kl=rows - 1 - ku, ku=ku, trans="C"), want)
        plain, adjoint = (band_product(AB, X, k, True, flag) for flag in (False, True))
        new.expect(bf.hbmv(ab, x, uplo=uplo), plain + adjoint + AB[k].real * X)
        new.expect(bf.tbmv(ab, x.copy(), uplo=uplo, trans="C", diag="U"), adjoint + X)
        new.expect(bf.tbmv(ab, x, uplo=uplo), plain + AB[k] * X)
        new.check_surroundings()


def orders(dtype):
    """Every tail of a group and of a run, then the edges of rules, the stack and threads."""
    size = np.dtype(dtype).itemsize
    areas = [int((2 * edge / size) ** 0.5) for edge in (THREADED, 2 * THREADED)]
    edges = [n + change for n in (*areas, min(4032 // size, 504)) for change in (-1, 1)]
    return [*range(1, 20), 31, 32, 33, 49, 64, 65, 131, *edges]


def triangle_cases(dtype):
    layouts = cycle(product("CF", "UL"))
    steps = cycle([(1, 1), (1, 1), (1, -2), (1, 1), (-2, 1), (1, 1), (2, 3)])
    return [(n, *next(layouts), *next(steps)) for n in orders(dtype) for _ in range(3)]


def store_triangle(new, storage, A, uplo, order, step, k=None):
    """The array, with NaN in its unused cells, and a function that reads the triangle back."""
    n = len(A)
    k = n - 1 if k is None else k
    j, i = np.tril_indices(n) if uplo == "U" else np.triu_indices(n)
    i, j = i[abs(i - j) <= k], j[abs(i - j) <= k]
    shape, places = {
        "dense": ((n, n), (i, j)),
        "packed": ((len(i),), slice(None)),
        "band": ((k + 1, n), (k * (uplo == "U") + i - j, j)),
    }[storage]
    a = np.full((*shape[:-1], shape[-1] * abs(step)), np.nan, new.dtype, order)[..., ::step]
    a[places] = A[i, j]

    def holds(want):
        return np.array_equal(a[places], want[i, j]) and np.isfinite(a).sum() == len(i)

    return a, holds


def test_hermitian_products_and_updates(new):
    routines = {"dense": (bf.hemv, bf.her, bf.her2), "packed": (bf.hpmv, bf.hpr, bf.hpr2)}
    for (n, order, uplo, a_step, step), storage in product(triangle_cases(new.dtype), routines):
        multiply, rank_1, rank_2 = routines[storage]
        (_, A), (x, X), (y, Y) = new(n, n), new(n, step=step), new(n)
        A = A + A.conj().T
        ignored = 1j * np.eye(n) if new.is_complex else 0
        a, holds = store_triangle(new, storage, A + ignored, uplo, order, a_step)
        same = np.broadcast_to(y[0], n)  # which SciPy cannot take, at any size
        new.expect(multiply(a, same, uplo=uplo), A @ same)
        Y = new.alpha * (A @ X) + new.beta * Y
        new.expect(multiply(a, x, y, new.alpha, new.beta, uplo=uplo), Y)
        rank_2(x, y, a, new.alpha, uplo=uplo)
        half = new.alpha * np.outer(X, Y.conj())
        assert holds(A := A + half + half.conj().T)
        rank_1(x, a, -2, uplo=uplo)
        assert holds(A := A - 2 * np.outer(X, X.conj()))
        rank_1(np.broadcast_to(x[0], n), a, uplo=uplo)
        assert holds(A + (X[0] * X[0].conj()).real)
        new.check_surroundings()


@pytest.mark.parametrize("storage", ["dense", "packed", "band"])
def test_triangular_solves_undo_products(new, storage):
    prefix = {"dense": "tr", "packed": "tp", "band": "tb"}[storage]
    multiply, solve = getattr(bf, f"{prefix}mv"), getattr(bf, f"{prefix}sv")
    flags = cycle(["NN", "TN", "CN", "NU", "CU"])
    widths = cycle([0, 1, 2, 6, 7, 9, 10, 15, 16, 17, 40, 70, 3] if storage == "band" else [None])
    for n, order, uplo, a_step, step in triangle_cases(new.dtype):
        (_, A), (x, X), (trans, diag), k = new(n, n), new(n, step=step), next(flags), next(widths)
        A = np.triu(np.tril(A, k)) if k is not None else np.triu(A)
        np.fill_diagonal(A, np.resize([1, -2, 1 + 1j, 2j] if new.is_complex else [1, -2], n))
        # The first unknown gets a pivot without a reciprocal, which keeps the solve from SciPy.
        first = 0 if (uplo == "L") == (trans == "N") else -1
        A[first, first] = 4 * np.finfo(new.dtype).smallest_subnormal
        A = A if uplo == "U" else A.T
        if diag == "U":
            np.fill_diagonal(A, np.nan)
        a, _ = store_triangle(new, storage, A, uplo, order, a_step, k)
        if diag == "U":
            np.fill_diagonal(A, 1)
        A = {"N": A, "T": A.T, "C": A.conj().T}[trans]
        new.expect(multiply(a, x, uplo=uplo, trans=trans, diag=diag), A @ X)
        new.expect(solve(a, x, uplo=uplo, trans=trans, diag=diag), X)
        new.check_surroundings()


@each_dtype
def test_solves_keep_the_whole_range(dtype):
    limits = np.finfo(dtype)
    sizes = [64 * limits.smallest_subnormal, limits.tiny, limits.max]
    sizes += [2.0**power for power in (-49, -47, 47, 49)]
    sizes += [2.0**power for power in (-481, -479, 479, 481) if limits.bits == 64]
    turns = [1, 1j, 1 + 1j, 0.5 - 1j] if np.dtype(dtype).kind == "c" else [1, -1]
    for size, turn, n in product(sizes, turns, (3, 40)):
        d = np.full(n, float(size) * turn, dtype)
        solutions = [
            bf.trsv(np.diag(d), d.copy(), uplo="U"),
            bf.tbsv(d[None], d.copy(), uplo="L", trans="T"),
            bf.tpsv(np.diag(d)[np.tril_indices(n)], d.copy(), uplo="U"),
        ]
        assert_allclose(solutions, 1, rtol=2 * limits.eps)


def test_an_infinite_factor_reaches_only_its_own_column(new):
    for n, uplo, trans in product((7, 21), "UL", "NT"):
        for place in range(n):
            x = np.ones(n, new.dtype)
            x[place] = np.inf
            bf.trmv(np.ones((n, n), new.dtype), x, uplo=uplo, trans=trans)
            reached = np.arange(n) - place
            reached = reached <= 0 if (uplo == "U") == (trans == "N") else reached >= 0
            new.expect(~np.isfinite(x), reached)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_real_factors_scale_the_parts_apart(dtype):
    for n in (3, 400):
        a, x = np.eye(n, dtype=dtype), np.broadcast_to(np.zeros(1, dtype), n)
        for multiply in (bf.gemv, partial(bf.hemv, uplo="U")):
            y = np.full(n, complex(np.inf, 1), dtype)
            assert (multiply(a, x, y, 3, 2) == complex(np.inf, 2)).all()


@pytest.mark.parametrize("rows, order", [(2, "C"), (2, "F"), (200, "F")])
def test_long_float32_rows_are_added_in_double(rows, order):
    n = 2**22 // rows
    a = np.full((rows, n), 0.1, "float32", order)
    x = np.broadcast_to(np.float32(1), n)  # which SciPy cannot take
    assert_allclose(bf.gemv(a, x), n * float(a[0, 0]), rtol=4e-6)


@each_dtype
def test_asum_gives_the_same_bits_at_any_address(dtype):
    x, sums = random((2, 10_001), dtype), set()
    for start in range(17):
        block = np.full((2, 10_100), np.nan, dtype)[:, start : start + 10_001]
        block[...] = x
        sums.add(bf.asum(block))  # SciPy takes no blocks
    assert len(sums) == 1


@each_dtype
@pytest.mark.parametrize("n", [300, 2049, 10_001])
def test_dot_gemv_and_ger_give_the_same_bits_at_any_address(dtype, n):
    a, x, results = random((9, n), dtype), random(n, dtype, 1), set()
    for start in range(17):
        block = np.full((9, n + 37), np.nan, dtype)[:, start : start + n]
        block[...] = a
        parts = bf.dotc(block, a), bf.gemv(block, x), bf.gemv(block.T, x[:9])
        parts += (bf.gerc(x[:9], x, block, 0.3),)
        results.add(b"".join(part.tobytes() for part in parts))
    assert len(results) == 1


def test_large_staging_copies_are_cut_along_any_axis():
    for shape in [(2**14 - 1,), (2**14 + 1,), (301, 299), (3, 30_001), (2, 5, 7001)]:
        x = random(shape)
        assert np.array_equal(bf.copy(x.astype(">f8"), np.empty(shape)), x)
    for n, uplo, order in product((129, 700), "UL", "CF"):
        a, x = np.ones((n, n), ">f8", order), np.arange(float(n))
        keep = np.triu if uplo == "U" else np.tril
        assert np.array_equal(bf.syr(x, a, uplo=uplo), 1 + keep(np.outer(x, x)))


def test_callers_at_once_get_the_same_bits_as_one_alone():
    a, x = random((200, 2000), "float32"), random(2000, "float32")

    def results(_):
        return bf.gemv(a, x).tobytes(), bf.gemv(a, x[:200], trans="T").tobytes(), bf.nrm2(a)

    with ThreadPoolExecutor(3) as callers:
        assert set(callers.map(results, range(300))) == {results(0)}


@pytest.mark.parametrize("bits, threads", [(128, 3), (256, 2), (512, 7)])
def test_in_a_new_process_all_of_the_above(bits, threads):
    arguments = [__file__, "-q", "-x", "-k", "not in_a_new_process", "-p", "no:cacheprovider"]
    output = run_python(
        f"import pytest; raise SystemExit(pytest.main({arguments}))",
        BLASFACADE_VECTOR_BITS=str(bits),
        BLASFACADE_NUM_THREADS=str(threads),
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
    )
    assert " passed" in output


@on_linux
@pytest.mark.skipif(platform.machine() != "x86_64", reason="has one instruction set")
def test_in_a_new_process_the_vector_width_can_be_limited():
    """Wider registers add in another order, which shows in the last bits."""
    program = """
        import numpy as np, blasfacade as bf
        rows = np.random.default_rng(0).standard_normal((50, 256))
        print([bf.dot(x, x) for x in rows])
    """
    flags = Path("/proc/cpuinfo").read_text().split()
    sums = {run_python(program, BLASFACADE_VECTOR_BITS=bits) for bits in ("128", "256", "512")}
    assert len(sums) == 1 + ("avx2" in flags) + ("avx512dq" in flags)


@pytest.mark.parametrize("bits", ["128", "512"])
def test_in_a_new_process_long_bands_do_not_overrun_the_buffer_of_openblas(bits):
    pytest.importorskip("threadpoolctl")
    program = """
        import numpy as np, threadpoolctl, blasfacade as bf
        threadpoolctl.threadpool_limits(64)
        for n in (30_000, 300_000):
            x = bf.tbmv(np.ones((12, n), complex, order="F"), np.ones(n, complex), uplo="L")
            print(np.array_equal(x, np.minimum(np.arange(n) + 1, 12)))
    """
    output = run_python(program, BLASFACADE_VECTOR_BITS=bits, OPENBLAS_THREAD_TIMEOUT="4")
    assert output.split() == ["True", "True"]


@on_linux
def test_in_a_new_process_threads_obey_limits_sleep_and_survive_a_fork():
    program = """
        import os, time, warnings, numpy as np, blasfacade as bf
        warnings.simplefilter("error")
        def threads():
            assert bf.nrm2(np.ones(2**20)) == 2**10
            return len(os.listdir("/proc/self/task"))
        before = threads()
        start = time.process_time()
        time.sleep(0.3)
        assert time.process_time() - start < 0.1
        if (child := os.fork()) == 0:
            os._exit(threads())
        print(before, os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        threads()
    """
    alone = {"OPENBLAS_NUM_THREADS": "1", "BLASFACADE_NUM_THREADS": ""}
    assert run_python(program, **alone).split() == ["1", "1"]
    assert run_python(program, **alone | {"BLASFACADE_NUM_THREADS": "5"}).split() == ["5", "5"]
