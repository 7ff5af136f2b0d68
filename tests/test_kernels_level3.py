"""Each of the GPU's plans for level 3 gets the shapes that it is for, and gets them right."""

from itertools import product

import numpy as np
import pytest
from harness import DTYPES, check, on
from harness.routes import route_of
from harness.streams import captured
from harness.tools import assert_close, random, small_integers
from numpy.testing import assert_array_equal

import blasfacade as bf

pytestmark = pytest.mark.gpu
own_kernels = on("cupy")
each_dtype = pytest.mark.parametrize("dtype", DTYPES)
BLOCKS = ["C", "F", "C_block", "F_block"]


def check_route(backend, step, name, dtype, **pinned):
    """Checks a case, whose route must have that step."""
    routine, steps = getattr(bf, name), []

    def recorded(*arguments, **keywords):
        results = []
        steps.extend(route_of(lambda: results.append(routine(*arguments, **keywords))))
        return results[0]

    check(backend, name, dtype, recorded, **dict.fromkeys("abc", BLOCKS) | pinned)
    assert step in steps, pinned


@own_kernels
@each_dtype
@pytest.mark.parametrize("order", "CF")
def test_short_sums_of_every_depth(backend, dtype, order):
    for k in [2, 3, 4, 5, 8, 9, 12, 13, 16]:
        m = 2**21 // max(k, 8) // np.dtype(dtype).itemsize + k
        for beta in (0, "any"):
            check_route(backend, "short_sums", "gemm", dtype, m=m, n=k + 1, k=k, c=order, beta=beta)


@own_kernels
@each_dtype
@pytest.mark.parametrize("name", ["syrk", "herk", "gemmtr"])
def test_large_triangles_of_low_rank(backend, name, dtype):
    check_route(backend, "short_sums", name, dtype, n=1031, k=2 + len(name))


@own_kernels
@each_dtype
@pytest.mark.parametrize("name", ["gemm", "herk", "her2k", "gemmtr"])
def test_long_sums_in_every_tile(backend, name, dtype):
    for n, k in (1, 70_001), (2, 600), (5, 20_011), (9, 513), (13, 4099):
        sizes = {"m": n + 1, "n": max(n, 2)} if name == "gemm" else {"n": n}
        check_route(backend, "long_sums", name, dtype, k=k, **sizes)


@own_kernels
@each_dtype
@pytest.mark.parametrize("name", ["trsm", "trmm"])
def test_small_triangles_on_many_columns(backend, name, dtype):
    for order, side in zip((1, 4, 7, 16, 17, 32), "LRRLRL", strict=True):
        columns = 2100 if order <= 16 or name == "trsm" else 33_000
        m, n = (order, columns) if side == "L" else (columns, order)
        check_route(backend, "sweep_columns", name, dtype, m=m, n=n, side=side)


@own_kernels
@pytest.mark.parametrize(
    "step, name, dtype, sizes",
    [
        ("sweep_columns", "trsm", "float32", {"m": 33_000, "n": 41, "side": "R"}),
        ("sweep_columns", "trmm", "float64", {"m": 35, "n": 33_000, "side": "L"}),
        ("multiply_items", "hemm", "complex64", {"m": 3, "n": 2**18, "side": "L", "a": "C"}),
        ("multiply_items", "gemmtr", "complex128", {"n": 70, "k": 40}),
        ("solve_strips", "trsm", "complex128", {"m": 200, "n": 77, "side": "L"}),
        ("triangle_sums", "trmm", "complex64", {"m": 300, "n": 13, "side": "L"}),
        ("triangle_sums", "symm", "complex64", {"m": 6, "n": 600, "side": "R"}),
        *[
            ("halve", name, dtype, {"n": 35, "k": 2100})
            for name, dtype in product(("syrk", "herk", "syr2k", "her2k"), DTYPES[1:3])
        ],
    ],
    ids=str,
)
def test_shapes_that_are_restated(backend, step, name, dtype, sizes):
    for order in "CF":
        check_route(backend, step, name, dtype, **dict.fromkeys("abc", order) | sizes)


@own_kernels
@pytest.mark.parametrize("axes", [(), (2,)])
@pytest.mark.parametrize("name", ["herk", "her2k"])
def test_halved_updates_ignore_the_diagonals_imaginary_part(backend, name, axes):
    a, b = (small_integers((*axes, 35, 150_000), "complex64", seed) for seed in (1, 2))
    c = np.ones((*axes, 35, 35), "complex64")
    c[..., range(35), range(35)] = complex(1, np.nan)
    factors, alpha = ([a], 1) if name == "herk" else ([a, b], 1j)
    *operands, out = map(backend.array, [*factors, c])
    assert "halve" in route_of(getattr(bf, name), *operands, out, alpha, 2, uplo="L")
    term = alpha * (a.astype(complex) @ factors[-1].conj().mT)
    want = 2 + term + (name == "her2k") * term.conj().mT
    assert_array_equal(backend.numpy(out), np.where(np.tri(35), want, 1))


@own_kernels
def test_a_few_long_recurrences_are_each_scanned(backend):
    b = small_integers((3, 200_000), "float64", 1)
    ab, x = backend.array(np.repeat([[1.0], [-1]], b.shape[1], 1)), backend.array(b)
    assert "scan_down" in route_of(bf.tbsv, ab, x, uplo="L")
    assert_array_equal(backend.numpy(x), b.cumsum(1))


def integers_on(cupy, *arguments):
    return cupy.asarray(small_integers(*arguments))


@own_kernels
@each_dtype
def test_tall_pieces_of_a_triangle_on_several_vectors(backend, cupy, dtype):
    n = 28 * 1024 // np.dtype(dtype).itemsize + 3
    a, x = integers_on(cupy, (n, n), dtype, 1), integers_on(cupy, (n, 3), dtype, 2)
    host_a, host_x = a.get(), x.get()
    below, diagonal = np.tril(host_a, -1), host_a.diagonal()[:, None]
    plain, adjoint = below @ host_x, (host_x.conj().T @ below).conj().T
    assert_array_equal(bf.hemm(a, x, uplo="L").get(), plain + adjoint + diagonal.real * host_x)
    assert_array_equal(bf.trmm(a, x.copy(), uplo="L").get(), plain + diagonal * host_x)
    got = bf.trmm(a, x.copy(), uplo="L", trans="C").get()
    assert_array_equal(got, adjoint + diagonal.conj() * host_x)


@own_kernels
@pytest.mark.parametrize("name", ["gemm", "her2k", "trsm"])
def test_a_replay_rereads_a_factor_on_the_gpu(backend, cupy, stream, name):
    a, b = (integers_on(cupy, (20_001, 5), "complex64", seed) for seed in (1, 2))
    c, alpha = cupy.zeros((5, 5), "complex64"), cupy.ones((), "complex64")
    product = a.get().conj().T @ b.get()
    call, out, formula = {
        "gemm": (lambda: bf.gemm(a, b, c, alpha, trans_a="C"), c, lambda f: f * product),
        "her2k": (
            lambda: bf.her2k(a, b, c, alpha, uplo="L", trans="C"),
            c,
            lambda f: np.tril(f * product + (f * product).conj().T),
        ),
        "trsm": (
            lambda: bf.trsm(c, bf.copy(a, b), alpha, uplo="L", side="R", diag="U"),
            b,
            lambda f: f * a.get(),
        ),
    }[name]
    graph, _ = captured(stream, call)
    for factor in (2j, 0, -1):
        alpha.fill(factor)
        graph.launch(stream)
        assert_array_equal(backend.numpy(out), formula(factor))


@on("cupy_slow_memory", "cupy_fast_memory")
@pytest.mark.parametrize("m, n", [(3, 2**21), (2900, 2900), (2**20 + 1, 2)])
def test_gemv_with_either_memory(backend, cupy, m, n):
    a, x = integers_on(cupy, (n, m), "float32", 1).T, integers_on(cupy, (n,), "float32", 2)
    assert_array_equal(bf.gemv(a, x).get(), a.get().astype(float) @ x.get())


# A routine, the shapes of its arrays, and its flags. Between them they reach each such kernel.
TIGHT_CALLS = [
    *[("gemm", [(m, k), (k, n), (m, n)], {"beta": 1}) for m, n, k in [
        (301, 3, 2), (301, 13, 7), (70, 90, 13), (2047, 530, 3), (2, 2, 3001), (5, 3, 1301),
        (13, 11, 700), (130, 2, 601),
    ]],
    *[("herk", [(n, k), (n, n)], {"uplo": "U"}) for n, k in [(1, 900), (9, 1001), (1025, 3)]],
    ("her2k", [(6, 777), (6, 777), (6, 6)], {"uplo": "L"}),
    *[("hemm", [(n, n), (n, 3)], {"uplo": "U"}) for n in (45, 601)],
    *[(name, [(n, n), (n, columns)], {"uplo": uplo})
      for name, uplo in (("trmm", "L"), ("trsm", "U"))
      for n, columns in [(3, 1100), (7, 600), (13, 300), (19, 130), (100, 1), (259, 1), (201, 5)]],
    *[("tpsv", [(201 * 101,), (201,)], {"uplo": "U", "trans": t, "diag": "U"}) for t in "NT"],
    *[("tbsv", [(k + 1, 1100), (1100,)], {"uplo": uplo, "diag": "U"})
      for k, uplo in zip((1, 2, 3, 7, 70), "LULUL", strict=True)],
    ("gbmv", [(61, 333), (333,)], {"kl": 40, "ku": 20}),
    ("hbmv", [(41, 333), (333,)], {"uplo": "U"}),
    ("tbmv", [(41, 133_001), (133_001,)], {"uplo": "L"}),
]  # fmt: skip


@own_kernels
@each_dtype
@pytest.mark.parametrize("order", "CF")
def test_operands_that_fill_their_allocations(backend, cupy, dtype, order):
    """Without a pool or padding, compute-sanitizer sees any access beyond an operand."""
    wide = np.promote_types(dtype, "float64")
    for name, shapes, flags in TIGHT_CALLS:
        arrays = [random(shape, dtype, seed) for seed, shape in enumerate(shapes)]
        if name.startswith("t"):
            arrays[0] /= 8 * min(shapes[0][0], 200)
        if name.startswith("tr"):
            np.fill_diagonal(arrays[0], 2)
        with cupy.cuda.using_allocator(None):
            operands = [cupy.asarray(np.asarray(each, order=order)) for each in arrays]
        got = getattr(bf, name)(*operands, **flags).get()
        with bf.options(vendor_only=True):
            want = getattr(bf, name)(*(each.astype(wide) for each in arrays), **flags)
        assert_close(got, want, 200)
