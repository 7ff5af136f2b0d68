"""The CPU loops on each side of their vector edges, block edges and dispatch rules.

Small integers make every sum exact in any order, so results must equal those in double precision.
The last tests run this file again with other instruction sets and numbers of threads.
"""

import ctypes
import platform
import sys
from concurrent.futures import ThreadPoolExecutor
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
    edges = around(dtype, 512, 1024, 2048, 4096, 8192, 16384, 32768, THREADED, 4 * THREADED)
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
