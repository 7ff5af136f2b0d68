"""blasfacade.dask against NumPy's formulas, in this process and on a cluster of processes."""

import inspect
import os

import numpy as np
import pytest
from harness import COMPLEX, DTYPES, on
from harness.mixes import MIXES, Mix, each, rounded_once

import blasfacade as bf

da = pytest.importorskip("dask.array")
dask = pytest.importorskip("dask")
bfd = pytest.importorskip("blasfacade.dask")

WORKERS, WORKER_MEMORY = 2, 400_000_000


class Operands:
    """Random read-only arrays, each cut at random places, beside copies in higher precision."""

    def __init__(self, dtype, send=np.asarray, cuts=3):
        self.dtype, self.send, self.rng = np.dtype(dtype), send, np.random.default_rng(0)
        self.cuts = cuts
        self.alpha, self.beta = (0.5 - 2j, 1.5j) if dtype in COMPLEX else (-2, 1.5)

    def __call__(self, *shape):
        real, imaginary = self.rng.uniform(-1, 1, (2, *shape))
        host = np.array(real + 1j * imaginary if self.dtype.kind == "c" else real, self.dtype)
        cuts = [np.unique(self.rng.integers(1, n, self.cuts)) if n > 1 else [] for n in shape]
        chunks = [np.diff([0, *at, n]).tolist() for at, n in zip(cuts, shape, strict=True)]
        lazy = da.from_array(host, tuple(map(tuple, chunks)))
        meta = self.send(np.empty((0,) * len(shape), self.dtype))
        lazy = lazy.map_blocks(frozen, self.send, meta=meta).persist(scheduler="sync")
        return lazy, host.astype(np.clongdouble)

    def check(self, result, expected, dtype=None):
        assert isinstance(result, da.Array)
        value = result.compute()
        assert result.shape == value.shape == np.shape(expected)
        assert result.dtype == value.dtype == (dtype or self.dtype)
        value = value if self.send is np.asarray else value.get()
        bound = 200 * np.finfo(self.dtype).eps
        assert np.abs(value - expected).max(initial=0) <= bound


def frozen(chunk, send):
    """A write to a shared host chunk would be an ArgumentError."""
    chunk = np.array(chunk)
    chunk.flags.writeable = False
    return send(chunk)


def op(a, trans):
    return {"N": a, "T": a.T, "C": a.conj().T}[trans.upper()]


def check_level1(new, shape):
    (x, X), (y, Y) = new(*shape), new(*shape)
    new.check(bfd.scal(new.alpha, x), new.alpha * X)
    new.check(bfd.axpy(new.alpha, x, y), new.alpha * X + Y)
    new.check(bfd.dotc(x, y), (X.conj() * Y).sum())
    new.check(bfd.nrm2(x), np.sqrt((abs(X) ** 2).sum()), np.finfo(new.dtype).dtype)
    if new.dtype.kind == "f":
        new.check(bfd.dot(x, y), (X * Y).sum())


def check_gemv(new, trans, m, n):
    a, A = new(m, n)
    (y, Y), (x, X) = (new(length) for length in op(A, trans).shape)
    new.check(bfd.gemv(a, x, trans=trans), op(A, trans) @ X)
    result = bfd.gemv(a, x, y, new.alpha, new.beta, trans=trans)
    new.check(result, new.alpha * op(A, trans) @ X + new.beta * Y)


def check_ger(new, m, n):
    (a, A), (x, X), (y, Y) = new(m, n), new(m), new(n)
    new.check(bfd.geru(x, y), np.outer(X, Y))
    new.check(bfd.gerc(x, y, a, new.alpha), A + new.alpha * np.outer(X, Y.conj()))
    if new.dtype.kind == "f":
        new.check(bfd.ger(x, y, a), A + np.outer(X, Y))


def check_gemm(new, trans_a, trans_b, m, n, k):
    (a, A), (c, C) = new(*((m, k) if trans_a == "N" else (k, m))), new(m, n)
    b, B = new(*((k, n) if trans_b == "N" else (n, k)))
    flags, product = {"trans_a": trans_a, "trans_b": trans_b}, op(A, trans_a) @ op(B, trans_b)
    new.check(bfd.gemm(a, b, **flags), product)
    new.check(bfd.gemm(a, b, c, new.alpha, new.beta, **flags), new.alpha * product + new.beta * C)


def check_every_routine(new):
    check_level1(new, (6, 7))
    check_gemv(new, "C", 9, 14)
    check_ger(new, 6, 7)
    check_gemm(new, "N", "C", 3, 4, 9)
    (x, X), (y, Y) = new(9), new(9)
    new.check(bfd.axpy(bfd.dotc(x, y), x, y), (X.conj() @ Y) * X + Y)


@pytest.fixture(params=DTYPES)
def new(request):
    return Operands(request.param)


@pytest.mark.parametrize("shape", [(23,), (5, 6), (2, 3, 4), (1,), (), (0,), (3, 0)], ids=str)
def test_level1(new, shape):
    check_level1(new, shape)


@pytest.mark.parametrize("shape", [(9, 14), (1, 5), (4, 0), (0, 4)], ids=str)
def test_level2(new, shape):
    for trans in "NtC":
        check_gemv(new, trans, *shape)
    check_ger(new, *shape)


@pytest.mark.parametrize(("trans_a", "trans_b"), ["NN", "TN", "NC", "CT"])
def test_gemm(new, trans_a, trans_b):
    check_gemm(new, trans_a, trans_b, 3, 4, 9)


@pytest.mark.parametrize("sizes", [(3, 4, 0), (0, 4, 3), (1, 1, 1)], ids=str)
def test_gemm_on_degenerate_sizes(sizes):
    check_gemm(Operands("float64"), "N", "N", *sizes)


def test_the_arguments_are_those_of_the_eager_routines():
    def outline(function):
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, p.kind, p.default) for p in parameters if p.name != "axis"]

    for name in bfd.__all__:
        assert outline(getattr(bfd, name)) == outline(getattr(bf, name))


@on("numpy", "cupy")
@each(MIXES)
def test_mixes_are_rounded_once_over_all_chunks(backend, mix):
    """The sums are exact in float32, but their parts do not fit 16 bits."""
    mix, rng = Mix(mix), np.random.default_rng(0)
    named = {"dtype": mix.computed.name} if mix.is_named else {}
    first, second, output = mix.stored
    new = mix.computed if mix.is_named else output

    def pair(dtype, *shape):
        values = rng.integers(-60, 61, shape).astype(float)
        chunks = da.from_array(values.astype(dtype), (5,) * len(shape))
        meta = backend.array(np.empty((0,) * len(shape), dtype))
        return chunks.map_blocks(backend.array, meta=meta), values

    (a, A), (b, B), (c, C) = pair(first, 7, 15), pair(second, 15, 6), pair(output, 7, 6)
    (u, U), (x, X), (y, Y) = pair(first, 15), pair(second, 15), pair(output, 7)
    (v, V), (w, W) = pair(first, 7), pair(second, 6)
    for result, want, dtype in [
        (bfd.scal(0.75, y), 0.75 * Y, output),
        (bfd.axpy(37, v, y, **named), 37 * V + Y, output),
        (bfd.dotc(u, x, **named), U @ X, mix.computed),
        (bfd.gemv(a, x, **named), A @ X, new),
        (bfd.gemv(a, x, y, **named), A @ X, output),
        (bfd.gemv(a, x, y, 3, 5, **named), 3 * A @ X + 5 * Y, output),
        (bfd.geru(v, w, **named), np.outer(V, W), new),
        (bfd.gerc(v, w, c, 3, **named), 3 * np.outer(V, W) + C, output),
        (bfd.gemm(a, b, **named), A @ B, new),
        (bfd.gemm(a, b, c, 3, 5, **named), 3 * A @ B + 5 * C, output),
    ]:
        got = result.compute(scheduler="sync")
        got = backend.numpy(got) if backend.owns(got) else got
        assert result.dtype == got.dtype == dtype
        np.testing.assert_array_equal(got.astype(complex), rounded_once(want, dtype))
    norm = bfd.nrm2(a, **named)
    assert norm.dtype == np.finfo(mix.computed).dtype
    assert norm.compute(scheduler="sync").item() == pytest.approx(np.linalg.norm(A), rel=1e-6)


def test_mixes_are_checked_at_once():
    a, x = da.ones((3, 3), dtype="float16"), da.ones(3, dtype="complex64")
    with pytest.raises(bf.DTypeError, match="^gemv: x is complex64, .* dtype="):
        bfd.gemv(a, x)
    with pytest.raises(bf.DTypeError, match="^nrm2: x is complex64, .* imaginary"):
        bfd.nrm2(x, dtype="float32")


def test_rows_and_columns_are_vectors():
    new = Operands("float64")
    (a, A), (x, X), (y, Y) = new(5, 7), new(7), new(5)
    new.check(bfd.gemv(a, x[:, None]), (A @ X)[:, None])
    new.check(bfd.gemv(a, x[None]), (A @ X)[None])
    new.check(bfd.gemv(a, x[:, None], y[None], 1, 1), (A @ X + Y)[None])
    new.check(bfd.ger(y[None], x[:, None], a), A + np.outer(Y, X))


def test_empty_chunks_are_harmless():
    A = np.arange(12.0).reshape(3, 4)
    a, x = da.from_array(A, ((1, 0, 2), (0, 4))), da.from_array(A[0], ((2, 0, 2),))
    one = da.from_array(np.array([3.0]), ((1, 0),))
    assert bfd.gemv(a, x).compute().tolist() == [14, 38, 62]
    assert bfd.gemm(a, A, trans_b="T").compute().tolist() == (A @ A.T).tolist()
    assert bfd.dot(x, A[1]).compute() == 38
    assert bfd.dot(one, np.array([2.0])).compute() == 6
    assert bfd.axpy(1, one, np.array([2.0])).compute().tolist() == [5]


def test_empty_arrays_of_several_chunks():
    e, f = (da.from_array(np.ones(0), ((0,) * count,)) for count in (3, 2))
    a = da.from_array(np.ones((0, 0)), ((0, 0), (0, 0, 0, 0)))
    assert bfd.dot(e, f).compute() == 0
    assert bfd.axpy(2, e, f).compute().shape == bfd.gemv(a, e, f, 1, 1).compute().shape == (0,)
    assert bfd.gerc(e, f, a).compute().shape == bfd.gemm(a, a, a, 1, 1).compute().shape == (0, 0)


@pytest.mark.filterwarnings("ignore:the matrix subclass")
def test_numpy_matrices_count_as_arrays():
    a, x = np.matrix([[1.0, 2], [3, 4]]), np.matrix([[1.0], [1]])
    assert bfd.gemv(a, x).compute().tolist() == [[3], [7]]
    assert bfd.dot(a, a).compute() == 30


def test_a_tensor_scalar_is_read_at_the_call(torch):
    alpha = torch.tensor(2.0)
    result = bfd.scal(alpha, da.ones(3))
    alpha += 1
    assert result.compute().tolist() == [2, 2, 2]


def test_sums_of_more_parts_than_one_task_takes():
    A = np.arange(140.0).reshape(2, 70)
    a = da.from_array(A, (2, 1))
    assert bfd.gemv(a, A[0]).compute().tolist() == (A @ A[0]).tolist()
    assert bfd.gemm(a, a, trans_b="T").compute().tolist() == (A @ A.T).tolist()


def test_the_matrix_keeps_its_chunks():
    a, x, y = da.ones((6, 8), chunks=(3, 4)), da.ones(8, chunks=3), da.ones(6, chunks=5)
    assert bfd.ger(y, x, a).chunks == a.chunks
    assert bfd.gemv(a, x, y, 1, 1).chunks == a.chunks[:1]


def test_plain_operands_and_scalars_are_read_at_the_call():
    x, alpha = np.ones(4), np.array(2.0)
    result = bfd.gemv(da.ones((3, 4), chunks=2), x, alpha=alpha)
    x[:], alpha[...] = 5, 5
    assert result.compute().tolist() == [8, 8, 8]


def test_scalars_may_be_lazy():
    new = Operands("complex128")
    (a, A), (x, X), (s, S) = new(5, 5), new(5), new()
    new.check(bfd.scal(1 / bfd.nrm2(x), x), X / np.sqrt((abs(X) ** 2).sum()))
    new.check(bfd.gemv(a, x, x, s, bfd.dotc(x, x)), S * A @ X + (X.conj() @ X) * X)
    new.check(bfd.geru(x, x, a, s), A + S * np.outer(X, X))


@pytest.mark.parametrize("zero", [0, da.zeros(())], ids=["host", "lazy"])
def test_what_a_zero_multiplies_is_not_read(zero):
    a, x, bad = da.ones((4, 4), chunks=3), da.ones(4, chunks=3), da.full(4, np.nan, chunks=2)
    assert bfd.gemv(a, x, bad, 1, zero).compute().tolist() == [4] * 4
    assert bfd.gemv(a, bad, x, zero, 2).compute().tolist() == [2] * 4
    assert bfd.axpy(zero, bad, x).compute().tolist() == [1] * 4


@pytest.mark.parametrize("dtype", DTYPES)
def test_nrm2_neither_overflows_nor_underflows(dtype):
    limits = np.finfo(dtype)
    for size in (limits.max / 16, limits.tiny):
        x = da.full((10, 10), size, dtype=dtype, chunks=(2, 3))
        assert bfd.nrm2(x).compute() / size == pytest.approx(10, rel=8 * float(limits.eps))


def never(*_, **__):
    raise AssertionError("something was computed")


M, V3, V4 = da.ones((3, 4), chunks=2), da.ones(3, chunks=2), da.ones(4, chunks=2)
Z = V3.astype(complex)
REFUSALS = [
    ("scal", (2, [1.0]), {}, bf.DTypeError, "x .*list"),
    ("scal", (2, da.ma.masked_array(V3)), {}, bf.DTypeError, "x .*Masked"),
    ("scal", (2, V3.astype(int)), {}, bf.DTypeError, "int64"),
    ("scal", (2j, V3), {}, bf.DTypeError, "alpha"),
    ("scal", (Z.sum(), V3), {}, bf.DTypeError, "alpha"),
    ("scal", (V3, V3), {}, bf.ShapeError, "alpha"),
    ("axpy", (np.ones(1), V3, V3), {}, bf.ShapeError, "alpha"),
    ("axpy", (2, V3, None), {}, bf.DTypeError, "y .*None"),
    ("axpy", (2, V3, V3.astype("f4")), {}, bf.DTypeError, "float32"),
    ("axpy", (2, V3[:1], V3), {}, bf.ShapeError, "y has length 3.*needs length 1"),
    ("dot", (Z, Z), {}, bf.DTypeError, "dotc"),
    ("dotc", (V3, V4), {}, bf.ShapeError, "y has length 4.*needs length 3"),
    ("dot", (V3, V3), {"out": np.zeros(())}, bf.ArgumentError, "out"),
    ("nrm2", (V3,), {"out": np.zeros(())}, bf.ArgumentError, "out"),
    ("nrm2", (V3[V3 > 0],), {}, bf.ShapeError, "compute_chunk_sizes"),
    ("gemv", (M, V3), {}, bf.ShapeError, "x has length 3.*needs length 4"),
    ("gemv", (M, V3, V3), {"trans": "T"}, bf.ShapeError, "y has length 3.*needs length 4"),
    ("gemv", (V3, V3), {}, bf.ShapeError, "a .*matrix"),
    ("gemv", (M, M), {}, bf.ShapeError, r"x has shape \(3, 4\)"),
    ("gemv", (M, V4), {"trans": "X"}, bf.ArgumentError, "trans"),
    ("gemv", (M, V4), {"beta": 1}, bf.ArgumentError, "beta"),
    ("gemv", (M, V4), {"beta": da.zeros(())}, bf.ArgumentError, "beta"),
    ("ger", (Z, Z), {}, bf.DTypeError, "gerc"),
    ("geru", (V3, V3, M), {}, bf.ShapeError, "y has length 3.*needs length 4"),
    ("gemm", (M, M), {}, bf.ShapeError, r"b has shape \(3, 4\).*needs shape \(4, 4\)"),
    ("gemm", (M, M.T, M), {}, bf.ShapeError, r"c has shape \(3, 4\).*needs shape \(3, 3\)"),
    ("gemm", (M, M), {"trans_b": None}, bf.ArgumentError, "trans_b"),
]


@pytest.mark.parametrize(("name", "arguments", "keywords", "error", "words"), REFUSALS)
def test_bad_arguments_are_refused_before_any_work(name, arguments, keywords, error, words):
    with dask.config.set(scheduler=never), pytest.raises(error, match=f"^{name}: .*{words}"):
        getattr(bfd, name)(*arguments, **keywords)


def test_nothing_is_computed_until_asked():
    with dask.config.set(scheduler=never):
        alpha = bfd.dot(V3, V3) / bfd.nrm2(V4)
        square = bfd.gemm(bfd.ger(V3, V4, M, alpha), M, trans_b="T")
        result = bfd.gemv(square, bfd.scal(alpha, V3), bfd.axpy(alpha, V3, V3), alpha, alpha)
    assert result.compute().tolist() == [1.5 * 3 * 10 * 1.5 + 1.5 * 2.5] * 3


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_cupy_chunks(cupy, dtype):
    with dask.config.set(scheduler="threads", num_workers=2):
        check_every_routine(Operands(dtype, cupy.asarray))


@pytest.mark.gpu
def test_host_and_gpu_chunks_do_not_mix(cupy):
    with pytest.raises(bf.DeviceError, match=r"^gemv: a is on the host, x is on a GPU"):
        bfd.gemv(M, cupy.empty(4))


@pytest.fixture(scope="class")
def cluster():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            processes=True,
            memory_limit=WORKER_MEMORY,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.mark.bounds_memory
class TestOnWorkerProcesses:
    def test_every_routine(self, cluster):
        check_every_routine(Operands("complex128", cuts=1))

    @pytest.mark.filterwarnings("ignore:Increasing number of chunks")
    def test_gemv_on_four_times_the_memory(self, cluster):
        n, chunk = 20_000, 2000
        u, v, x = np.random.default_rng(0).uniform(0, 1, (3, n))
        a = da.from_array(u, chunk)[:, None] + da.from_array(v, chunk)
        assert a.nbytes >= 4 * WORKERS * WORKER_MEMORY
        processes = cluster.run(os.getpid)
        np.testing.assert_allclose(bfd.gemv(a, x).compute(), u * x.sum() + v @ x, rtol=1e-12)
        assert cluster.run(os.getpid) == processes  # none was killed for its memory
