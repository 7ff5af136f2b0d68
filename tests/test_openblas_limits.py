"""Calls on which OpenBLAS would crash, hang or lose the answer give the right result."""

import platform
import textwrap

import numpy as np
import pytest
from harness.tools import assert_close, run_python

import blasfacade as bf

DTYPES = ["float32", "float64", "complex64", "complex128"]
PRELUDE = """
import ctypes, mmap, os, signal, threading
import numpy as np, threadpoolctl, blasfacade as bf
signal.alarm(60)  # a hang ends the process
threadpoolctl.ThreadpoolController().select(internal_api="openblas").limit(limits={threads})

def zeros(size, dtype):
    '''Takes memory only where it is written.'''
    memory = mmap.mmap(-1, size * np.dtype(dtype).itemsize, mmap.MAP_PRIVATE | {no_reserve})
    return np.frombuffer(memory, dtype)

with bf.options(vendor_only={vendor_only}):
"""


@pytest.fixture(params=[False, True], ids=["default", "vendor_only"])
def vendor_only(request):
    with bf.options(vendor_only=request.param):
        yield request.param


def run(program, threads, vendor_only=False, kernels=None):
    """In a new process, which must print nothing: OpenBLAS reports some damage that way."""
    environment = {"OPENBLAS_THREAD_TIMEOUT": "4"}  # idle threads would spin
    if kernels and platform.machine() == "x86_64":
        environment["OPENBLAS_CORETYPE"] = kernels
    no_reserve = 0x4000 if platform.system() == "Linux" else 0
    source = PRELUDE.format(threads=threads, vendor_only=vendor_only, no_reserve=no_reserve)
    source += textwrap.indent(textwrap.dedent(program), "    ")
    assert run_python("import os; os.dup2(1, 2)" + source, **environment) == ""


def whole_numbers(shape, dtype, seed):
    real, imag = np.random.default_rng(seed).integers(-4, 5, (2, *shape))
    return np.asfortranarray(real + 1j * imag if np.dtype(dtype).kind == "c" else real, dtype)


@pytest.mark.parametrize("uplo", "UL")
@pytest.mark.parametrize("plain", [True, False])
@pytest.mark.parametrize(
    "name, dtype",
    [
        ("syrk", "float32"),
        ("syr2k", "complex64"),
        ("herk", "complex64"),
        ("her2k", "complex64"),
    ],
)
def test_a_rank_update_by_blocks(name, dtype, plain, uplo, silent):
    n, hermitian = 8195 if name == "syrk" else 4099, "her" in name
    turn = (lambda m: m.T.conj()) if hermitian else np.transpose
    shape = (n, 3) if plain else (3, n)
    a = whole_numbers(shape, dtype, 0)
    b = whole_numbers(np.add(shape, 2), dtype, 1)[2:, 2:]  # with another leading dimension
    alpha, old = 2 + 1j if "2" in name else 2, 3 + 1j if dtype == "complex64" else 3
    c = np.full((n + 1, n), old, dtype, order="F")
    factors = (a, b) if "2" in name else (a,)
    trans = "N" if plain else "C" if hermitian else "T"
    getattr(bf, name)(*factors, c[:n], alpha, -2, uplo=uplo, trans=trans)

    edges = np.linspace(0, n, 9).astype(int)[:, None] + np.arange(-2, 3)
    j, i = np.unique(edges.clip(0, n - 1)), np.arange(n)[:, None]
    left, right = (m if plain else turn(m) for m in (a, factors[-1]))
    want = alpha * left @ turn(right[j]) - 2 * old
    if "2" in name:
        want += (np.conj(alpha) if hermitian else alpha) * right @ turn(left[j])
    if hermitian:
        want = np.where(i == j, want.real, want)
    np.testing.assert_array_equal(c[:n, j], np.where(i <= j if uplo == "U" else i >= j, want, old))
    assert (c[n] == old).all()


@pytest.mark.parametrize(
    "call, n, threads, value", [("syrk(a", 10800, 2, 512), ("syr2k(a, a", 8500, 1, 1024)]
)
def test_a_rank_update_larger_than_the_work_buffer(call, n, threads, value):
    """These kernels and this dtype fill the buffer with the least work."""
    program = f"""
        a = np.ones(({n}, 512), "F", order="F")
        c = zeros({n}**2, "F").reshape({n}, {n}).T
        bf.{call}, c, uplo="L")
        for j in range({n}):
            assert (c[j:, j] == {value}).all() and not c[:j, j].any()
    """
    run(program, threads, kernels="Sandybridge")


def test_long_bands_on_64_threads(vendor_only):
    program = """
        for dtype, n in ("D", 30720), ("D", 50_000), ("d", 100_000), ("f", 200_000):
            ab, x = np.ones((41, n), dtype, order="F"), (np.arange(n) % 7).astype(dtype)
            want = np.convolve(x, np.ones(41))[:n]
            assert (bf.gbmv(ab, x, kl=40, ku=0) == want).all()
            assert (bf.tbmv(ab, x, uplo="L") == want).all()
    """
    run(program, 64, vendor_only)


def test_a_large_triangle_on_64_threads():
    program = """
        n = 34000
        a, x = zeros(n * n, "D").reshape(n, n).T, np.arange(1, n + 1).astype("D")
        a[0, 0], a[-1, -1] = 2, 3
        y = bf.hemv(a, x, uplo="L")
        assert (y[0], y[-1]) == (2, 3 * n) and not y[1:-1].any()
    """
    run(program, 64, vendor_only=True)


def test_long_stepped_vectors(vendor_only):
    program = """
        n = 2_500_000
        x, a = np.ones(2 * n, "D")[::2], np.ones((n, 2), "D", order="F")
        assert (bf.geru(x, np.ones(2, "D"), a) == 2).all()
        assert (bf.tbsv(a.reshape(2, n, order="F")[:1], x, uplo="L") == 0.5).all()
    """
    run(program, 1, vendor_only)


def test_long_columns_do_not_hang_the_threads(vendor_only):
    program = """
        m, n = 12000, 64
        ab, x = np.ones((m + n - 1, n), order="F"), np.ones(m)
        assert (bf.gbmv(ab, x, kl=m - 1, ku=n - 1, m=m, trans="T") == m).all()
        n = 12000
        ap = zeros(n * (n + 1) // 2, "d")
        ap[-n:] = 1
        assert bf.tpmv(ap, np.ones(n), uplo="U", trans="T").tolist() == [0] * (n - 1) + [n]
        assert bf.spmv(ap, np.ones(n), uplo="U").tolist() == [1] * (n - 1) + [n]
    """
    run(program, 4, vendor_only)


@pytest.mark.parametrize("kernels", [None, "Prescott"])
def test_operands_that_end_near_an_inaccessible_page(kernels, vendor_only):
    program = """
        def fenced():
            memory = np.frombuffer(mmap.mmap(-1, 2 << 16), "B")
            assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + (1 << 16)),
                                              ctypes.c_size_t(1 << 16), 0) == 0
            return memory[: 1 << 16]

        def ones(memory, shape, dtype, gap):
            end = len(memory) - gap * np.dtype(dtype).alignment
            array = memory[end - np.prod(shape) * np.dtype(dtype).itemsize : end].view(dtype)
            array[:] = 1
            return array.reshape(shape, order="F")

        first, second = fenced(), fenced()
        for dtype in "fdFD":
            for n in range(1, 41):
                for gaps in [(gap, 16) for gap in range(9)] + [(16, gap) for gap in range(9)]:
                    for uplo in "UL":
                        a, y = ones(first, (n, n), dtype, gaps[0]), ones(second, n, dtype, gaps[1])
                        assert (bf.hemv(a, np.ones(n, dtype), y, 1, 1, uplo=uplo) == n + 1).all()
                assert not bf.scal(0, ones(first, 16 * n, dtype, 0)).any()
    """
    run(program, 1, vendor_only, kernels)


def test_a_triangular_product_keeps_to_its_buffer_on_the_stack(vendor_only):
    """The damage shows with SciPy 1.18."""
    program = """
        for n in range(60, 135):
            a, x = np.ones((n, n), "D", order="F"), np.ones(n, "D")
            assert (bf.trmv(a, x, uplo="L") == np.arange(1, n + 1)).all()
    """
    run(program, 1, vendor_only, "Prescott")


@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_long_sums_in_single_precision(dtype, step, vendor_only):
    n = 4_000_000
    x = np.full(n * step, 0.1, dtype)[::step]
    assert bf.asum(x) == pytest.approx(0.1 * n, rel=1e-5)
    assert bf.dotc(x, x) == pytest.approx(0.01 * n, rel=1e-5)


def solve(name, a, b, uplo):
    n = len(a)
    if name == "trsv":
        return bf.trsv(a, b, uplo=uplo)
    if name == "tpsv":
        kept = np.tri(n, dtype=bool)
        return bf.tpsv(a.T[kept if uplo == "U" else kept.T], b, uplo=uplo)
    if name == "tbsv":
        ab = np.ones((3, n), a.dtype, order="F")
        for k in range(3):
            if uplo == "U":
                ab[2 - k, k:] = a.diagonal(k)
            else:
                ab[k, : n - k] = a.diagonal(-k)
        return bf.tbsv(ab, b, uplo=uplo)
    if name == "trsm_left":
        return bf.trsm(a, np.array([b, b]).T, uplo=uplo)[:, 1]
    return bf.trsm(a, np.array([b, b], order="F"), uplo=uplo, side="R")[1]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["trsv", "tbsv", "tpsv", "trsm_left", "trsm_right"])
def test_a_diagonal_element_with_no_reciprocal(name, dtype, vendor_only):
    n, info = 5, np.finfo(dtype)
    extremes = [info.tiny / 64, -info.tiny / 64, info.max]
    if np.dtype(dtype).kind == "c":
        extremes += [1j * float(info.tiny / 64), (1 + 1j) * float(info.tiny / 64)]
    for uplo in "UL":
        for place in range(n):
            for extreme in extremes:
                diagonal = np.full(n, 2, dtype)
                diagonal[place] = extreme
                a = np.asfortranarray(np.diag(diagonal))
                assert_close(solve(name, a, diagonal, uplo), np.ones(n), roundings=1)


def test_a_fork_while_another_thread_is_in_blas(vendor_only):
    program = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        a, done, results = np.ones((400, 400)), threading.Event(), []

        def is_right():
            return (bf.gemm(a, a) == 400).all()

        def work():
            while not done.is_set():
                results.append(is_right())

        thread = threading.Thread(target=work)
        thread.start()
        statuses = []
        while len(statuses) < 10 or len(results) < 10:
            if (child := os.fork()) == 0:
                signal.alarm(30)
                os._exit(0 if is_right() else 1)
            statuses.append(os.waitpid(child, 0)[1])
        done.set()
        thread.join()
        assert all(results) and not any(statuses)
    """
    run(program, 2, vendor_only)


def test_more_callers_than_work_buffers():
    program = """
        from concurrent.futures import ThreadPoolExecutor
        count = 300
        a, together = np.ones((256, 4096), "f"), threading.Barrier(count)

        def work(_):
            together.wait()
            return (bf.gemm(a, a.T) == 4096).all()

        with ThreadPoolExecutor(count) as pool:
            assert all(pool.map(work, range(count)))
    """
    run(program, 1)
