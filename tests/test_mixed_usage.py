"""16-bit arrays and `dtype=` with the rest of the package: refusals, libraries and memory."""

import itertools

import numpy as np
import pytest
from harness import COMPLEX, DTYPES, ROUTINES, check, check_sample, on, pool
from harness.arena import Arena
from harness.checks import all_given, draw
from harness.mixes import HALVES, MIXES, MIXING, TAKE_HALVES, Mix, each
from harness.tools import needs_dlpack_1, run_python
from numpy.testing import assert_array_equal
from test_errors import Subject
from test_foreign_arrays import as_foreign
from test_gpu_streams import replayed
from test_memory import host_peak
from test_names import ON_ARRAYS

import blasfacade as bf
from blasfacade import nn

libraries = on("numpy", "torch_cpu", "cupy")


def assert_refused(subject, changes, *words):
    __tracebackhide__ = True
    assert subject.complaint(changes, bf.DTypeError, words) is None, (subject.name, *changes)
    assert subject.is_unchanged()


@libraries
@each(HALVES)
def test_other_routines_refuse_halves(backend, mix):
    for name in ROUTINES.keys() - TAKE_HALVES:
        s = Subject(backend, name, "float32")
        assert_refused(s, {key: s.like(key, dtype=mix) for key in s.shapes}, mix)
        with pytest.raises(TypeError, match="dtype"):
            s.arena.call(getattr(bf, name), dtype="float32")

    a, b = backend.ones((2, 2, 2), mix)
    for name, call in {
        "solve": lambda: bf.solve(a, b),
        "getrf": lambda: bf.getrf(a),
        "getrs": lambda: bf.getrs(a, backend.ones(2, "int32"), b),
        "potrf": lambda: bf.potrf(a, uplo="L"),
        "potrs": lambda: bf.potrs(a, b, uplo="L"),
        "tanh": lambda: nn.tanh(a, out=b),
    }.items():
        with pytest.raises(bf.DTypeError, match=f"{name}: .*{mix}"):
            call()
    assert (backend.numpy(a) == 1).all() and (backend.numpy(b) == 1).all()


@on("numpy")
def test_typed_names_take_neither_halves_nor_the_keyword(backend):
    for name, (routine, dtype) in ON_ARRAYS.items():
        s = Subject(backend, routine, dtype)
        halves = {key: s.like(key, dtype="float16") for key in s.shapes}
        with pytest.raises(bf.DTypeError, match=f"^{name}: .*float16"):
            s.arena.call(getattr(bf, name), **halves)
        with pytest.raises(TypeError, match="dtype"):
            s.arena.call(getattr(bf, name), dtype=dtype)
        assert s.is_unchanged()


@libraries
@each(HALVES)
def test_nothing_is_converted_without_the_keyword(backend, mix):
    others = ["float32", "float64"] + ["float16"] * (mix != "float16")
    for name in TAKE_HALVES:
        s = Subject(backend, name, mix)
        for key, other in itertools.product(s.shapes if len(s.shapes) > 1 else (), others):
            way_out = ["dtype="] * (name in MIXING)
            assert_refused(s, {key: s.like(key, dtype=other)}, mix, other, *way_out)
        if "out" in s.arena.operands:
            assert_refused(s, {"out": s.like("out", dtype=mix)}, "out", s.case.result_dtype.name)


@libraries
@pytest.mark.parametrize("name", MIXING)
def test_the_keyword_converts_only_what_loses_nothing_but_digits(backend, name):
    s = Subject(backend, name, "float16 float32 float32 in float32")
    for key in s.shapes:
        for dtype in ("int64", "int16", "uint8", "bool", *COMPLEX):
            assert_refused(s, {key: s.like(key, dtype=dtype)}, key, dtype)
    for key in s.case.scalars:
        assert_refused(s, {key: 2j}, key)
    for key in s.outputs:
        assert_refused(s, {"dtype": "complex64"}, key if name != "ger" else "geru")
    if name == "dot":
        assert_refused(s, {"dtype": "complex64"}, "dotc")
    if "out" in s.arena.operands and s.case.result_dtype.kind == "f":
        assert_refused(s, {"dtype": "float64"}, "out", "float64")


@on("numpy")
@pytest.mark.parametrize("name", MIXING)
def test_the_keyword_names_one_of_the_four(backend, name):
    s = Subject(backend, name, "float32")
    wrong = ["float16", "bfloat16", np.float16, int, np.longdouble, "", "single precision", "f4,f4"]
    for dtype in [*wrong, 4, False, ["float32"], np.float32(1), np.ones(2, "float32")]:
        assert_refused(s, {"dtype": dtype}, "dtype")


def test_dtypes_may_be_named_in_any_usual_way(torch):
    x = np.ones(2, "float16")
    for name in DTYPES:
        for dtype in (name, np.dtype(name), np.dtype(name).char, getattr(torch, name)):
            assert bf.dotu(x, x, dtype=dtype).dtype == name
    assert [bf.dotu(x, x, dtype=kind).dtype for kind in (float, complex, None)] == list("dDf")
    for dtype in (torch.bfloat16, torch.int32):
        with pytest.raises(bf.DTypeError, match="^dot: dtype is"):
            bf.dot(x, x, dtype=dtype)


@libraries
def test_inputs_are_rounded_to_the_dtype_that_is_named(backend):
    x = backend.array([1, 1 + 2.0**-30, -1e300])
    assert bf.iamax(x[:2], dtype="float32") == 0
    y = bf.copy(x, backend.ones(3, "float64"), dtype="float32")
    assert backend.numpy(y).tolist() == [1, 1, -np.inf]
    assert backend.numpy(bf.copy(x, x, dtype="float32")).tolist() == [1, 1, -np.inf]


@on("numpy", "torch_cpu", "cupy", "offload")
@each(MIXES[:3] + MIXES[-1:])
def test_monitors_watch_what_is_stored(backend, mix):
    with bf.monitor() as watch:
        for name in ("axpby", "gemv", "ger", "gemm"):
            check_sample(backend, name, mix, 2)
            assert watch.query("blocking") is bf.Status.SUCCESS, name
            case = draw(backend, name, mix, m=35, n=70, k=3, **all_given(name, "C_block"))
            case.operands["b" if name == "gemm" else "x"].values.flat[-1] = np.inf
            Arena(case).call(getattr(bf, name))
            assert watch.query("blocking") is bf.Status.NOT_FINITE, name


@on("numpy", "cupy")
def test_monitors_see_an_overflow_in_the_last_rounding(backend):
    with bf.monitor() as watch:
        x = bf.scal(65_504, backend.ones(3, "float16"))
        bf.dot(x, x)
        assert watch.query("blocking") is bf.Status.SUCCESS
        bf.scal(1.001, x[2:])
        assert watch.query("blocking") is bf.Status.NOT_FINITE


@needs_dlpack_1
@on("numpy", "torch_cpu", "cupy")
@each(MIXES[:3])
def test_foreign_arrays(backend, mix):
    if (backend.name, mix) == ("numpy", "bfloat16"):
        pytest.skip("NumPy does not export bfloat16")
    for name in ("axpy", "dot", "gemv", "ger", "gemm"):
        check(backend, name, mix, runner=as_foreign, m=5, n=4, k=3, **all_given(name, "F_block"))


@on("cupy", "cupy_vendor")
@each(MIXES)
def test_calls_can_be_captured(backend, stream, mix):
    def runner(arena, function):
        return replayed(stream, arena, function)

    for name in ("axpby", "dotc", "gemv", "gerc", "gemm"):
        check_sample(backend, name, mix, 2, runner)


def test_cpu_tensors_need_neither_ml_dtypes_nor_cupy(torch):
    """One test, as a new process takes seconds to import PyTorch."""
    program = """
        import sys
        sys.modules["ml_dtypes"] = None
        import numpy as np, torch, blasfacade as bf

        a = torch.ones(3, 3, dtype=torch.bfloat16)

        class Foreign:
            __dlpack__, __dlpack_device__ = a.__dlpack__, a.__dlpack_device__

        print(bf.gemv(a, a[0]).dtype, bf.dot(a, a), bf.gemv(Foreign(), a[0], dtype="f").sum())
        try:
            bf.gemv(Foreign(), a[0])
        except bf.DTypeError as error:
            print("ml_dtypes" in str(error))

        def steps(a, f):
            y = bf.gemv(a, a[0], bf.zeros_like(a[0]), a[0, 0] * f + 0.5)
            y[1], y[2] = 0.25, y[bf.iamax(y)] - 1
            last = bf.while_loop(lambda s: s > 4, lambda s: bf.scal(0.5, y)[0], y[0], max_steps=5)
            return y, y[0] * 2, bf.where(last > 0, last, y[1])

        print(steps(a, 1.5))
        print(bf.jit(steps)(a, 1.5))
        assert "cupy" not in sys.modules
    """
    first, second, plain, compiled = run_python(program).splitlines()
    assert (first, second) == ("torch.bfloat16 9.0 9.0", "True")
    assert plain == compiled and "[3.0000, 0.1250, 2.5000], dtype=torch.bfloat16" in plain


@on("numpy", "numpy_vendor", "cupy", "cupy_vendor")
@pytest.mark.parametrize("mix", [MIXES[0], *MIXES[2:5]])
def test_no_large_operand_is_converted_whole(backend, mix):
    """Each `a` would take over 32 MiB once converted."""
    mix, n = Mix(mix), 2900
    named = {"dtype": mix.computed} if mix.is_named else {}
    a, (_, second, output) = backend.ones((n, n), mix.stored[0]), mix.stored
    x, y = backend.ones((n, 4), second), backend.ones((n, 4), output)
    items = a.reshape(-1, 4, 4)
    sums = backend.ones((len(items), 4), output)

    def run():
        bf.gemv(a, x[:, 0], y[:, 0], **named)
        bf.gemv(a.T, x[:, 1], y[:, 1], **named)
        bf.gemm(a, x[:, 2:], y[:, 2:], **named)
        bf.gemv(items, x[0], sums, **named)
        bf.dotc(a, a, **named)

    if backend.on_device:
        run()  # cuBLAS's workspace stays
        pool.reset_peak()
    peak = host_peak(run)
    if backend.on_device:
        peak = pool.pool_bytes(pool.USED_AT_MOST) - pool.pool_bytes(pool.USED_NOW)
    assert peak <= 16 << 20
    assert_array_equal(backend.numpy(y), n)
    assert (backend.numpy(sums) == 4).all()
