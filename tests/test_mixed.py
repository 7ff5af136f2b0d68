"""16-bit arrays and `dtype=` in the conformance suite, over layouts, batches and sizes."""

from functools import partial

import numpy as np
import pytest
from harness import ROUTINES, check, check_sample, on
from harness.batches import AXES, BATCHED
from harness.checks import all_given
from harness.mixes import HALVES, MIXES, MIXING, TAKE_HALVES, Mix, each, sampled

import blasfacade as bf

pytestmark = pytest.mark.usefixtures("silent")

# Cases per routine and mix.
CASES = {
    "numpy": 9,
    "numpy_vendor": 1,
    "torch_cpu": 3,
    "cupy": 16,
    "cupy_vendor": 4,
    "torch_cuda": 3,
    "offload": 2,
    "cupy_unmeasured": 2,
}
WEIGHTS = {"gemv": 3, "gemm": 2}
FENCES = ["start", "end"]


def taking(mix, names=TAKE_HALVES):
    return [name for name in TAKE_HALVES if name in names and Mix(mix).suits(ROUTINES[name])]


@on(*CASES)
@each(MIXES)
def test_conforms(backend, mix):
    for name in taking(mix):
        check_sample(backend, name, mix, CASES[backend.name] * WEIGHTS.get(name, 1))


@on(*CASES)
@each(MIXES)
def test_batches_conform(backend, mix):
    for name in taking(mix, BATCHED):
        count = -(-CASES[backend.name] // 3) * WEIGHTS.get(name, 1)
        check_sample(backend, name, mix, count, axes=AXES)


@on("numpy", "torch_cpu", "cupy")
@pytest.mark.parametrize("name", MIXING)
def test_any_mix_conforms(backend, name):
    count = (14 if backend.name == "numpy" else 4) * WEIGHTS.get(name, 1)
    mixes = sampled(backend, ROUTINES[name], count)
    if not mixes:
        pytest.skip("each mix compiles kernels; --sample 1.5 draws some")
    # --sample is spent on more mixes.
    backend.thin = int
    check_sample(backend, name, mixes, 2)
    if name in BATCHED:
        check_sample(backend, name, mixes[::4], 1, axes=AXES)


@on("numpy")
@each(MIXES)
def test_stays_within_its_operands(backend, mix):
    for name in taking(mix):
        sizes = dict.fromkeys("mn" if name[0] == "g" else "n", [1, 2, 3, 5, 7, 9, 15, 17, 33, 65])
        check_sample(backend, name, mix, 5, threads=3, fence=FENCES, alpha="any", **sizes)
        if name in BATCHED:
            check_sample(backend, name, mix, 2, threads=3, fence=FENCES, axes=[(3,), (37,)])


@on("numpy", "torch_cpu", "cupy", "offload")
@each(HALVES)
@pytest.mark.parametrize("order, shift", [("C", 0), ("F", 1), ("C", -1)])
def test_the_output_may_overlap_an_input(backend, mix, order, shift):
    for name, inputs in {
        "axpby": "x",
        "copy": "x",
        "gemv": "ax",
        "ger": "xy",
        "gemm": "ab",
    }.items():
        for other in inputs:
            pinned = {"m": 33, "n": 33, "k": 5} | all_given(name, order)
            check(backend, name, mix, overlap=(other, shift), **pinned)


@on("numpy", "torch_cpu", "cupy", "offload")
@pytest.mark.parametrize("shift", [0, 1, -1])
@pytest.mark.filterwarnings("ignore:invalid value encountered")  # the bytes of x, read as y
def test_a_copy_may_widen_or_narrow_in_place(backend, shift):
    for mix in MIXES[2:5] + ("float32 float32 float16 in float32",):
        check(backend, "copy", mix, overlap=("x", shift), n=5000, **all_given("copy"))


# Small integers make these exact. Odd offsets and pitches keep 16-bit rows from wide loads.
VECTORS = ["contiguous", "contiguous", "offset", "stepped"]
MATRICES = ["C", "F", "C_block", "F_block", "C_padded", "F_padded"]
LARGE = {
    "vectors": (
        ["scal", "axpy", "axpby", "copy", "swap", "dotc", "nrm2", "asum", "iamax", "iamin"],
        [{"n": 2**18 + 37}],
        [{"n": 2**21 + 37}],
    ),
    "level 1 of matrices": (["axpy", "copy", "dotc"], [{"m": 515, "n": 520}], []),
    "matrices": (
        ["gemv", "gerc"],
        [{"m": 512, "n": 776}, {"m": 601, "n": 555}, {"m": 40_001, "n": 7}, {"m": 8, "n": 40_000}],
        [{"m": 2048, "n": 1032}, {"m": 1501, "n": 1555}, {"m": 70, "n": 20_001}],
    ),
    "long sums": (
        ["gemv"],
        [{"m": 2, "n": 150_001, "trans": "N"}, {"m": 150_000, "n": 2, "trans": "C"}],
        [{"m": 1, "n": 1_500_000, "trans": "N"}, {"m": 300_001, "n": 8, "trans": "C"}],
    ),
    "skinny products": (
        ["gemm"],
        [{"m": 600, "n": 3, "k": 520}, {"m": 5, "n": 8, "k": 30_001}, {"m": 9001, "n": 16, "k": 5}],
        [{"m": 1024, "n": 16, "k": 2048}, {"m": 2, "n": 1501, "k": 1200}],
    ),
    "batches": (
        ["gemv", "gerc", "gemm"],
        [
            {"axes": (20_001,), "m": 3, "n": 3, "k": 3},
            {"axes": (30, 21), "m": 16, "n": 16, "k": 16},
            {"axes": (37,), "m": 70, "n": 65, "k": 40},
        ],
        [{"axes": (3,), "m": 520, "n": 515, "k": 130}],
    ),
}


def large_choices(name, sizes):
    is_level1 = name[0] != "g"
    vectors = MATRICES if is_level1 and "m" in sizes else VECTORS
    layouts = dict.fromkeys("abc", MATRICES) | dict.fromkeys("xy", vectors)
    if "axes" in sizes:
        layouts = dict.fromkeys("abcxy", ["C", "C", "F_stack", "C_block"])
    return layouts | sizes | {"integers": True, "alpha": "any", "beta": ["any", 0]}


@on("numpy", "cupy")
@each(MIXES)
@pytest.mark.parametrize("kind", LARGE)
def test_large_calls_are_exact(backend, mix, kind):
    names, everywhere, on_gpu = LARGE[kind]
    for name in taking(mix, names):
        for number, sizes in enumerate(everywhere + on_gpu * backend.on_device):
            if backend.on_device:
                count = 2 if name == "gemv" else 1
                check_sample(backend, name, mix, count, **large_choices(name, sizes))
            elif len(everywhere) == 1 or number % 2 == MIXES.index(mix) % 2:  # they take turns
                check_sample(backend, name, mix, 1, threads=3, **large_choices(name, sizes))


@on("numpy", "cupy")
@pytest.mark.parametrize(
    "mix, sizes",
    [
        ("float16", {"m": 1100, "n": 1030, "k": 1200}),
        ("float32 float16 float16 in float32", {"m": 40, "n": 33, "k": 40_001}),
        ("float32 complex64 complex64 in complex64", {"m": 1025, "n": 70, "k": 1100}),
        ("float32 float64 float16 in float64", {"m": 900, "n": 1001, "k": 40}),
        ("float16 float32 float32 in float32", {"axes": (301,), "m": 70, "n": 65, "k": 66}),
    ],
)
def test_products_too_large_to_convert_at_once_are_exact(backend, mix, sizes):
    check_sample(backend, "gemm", mix, 1, **large_choices("gemm", sizes))


def rounding_twice(a, x, y, alpha, beta):
    return bf.axpby(alpha, bf.gemv(a, x), beta, y)


def summing_in_parts(a, x, y, alpha, beta):
    return bf.gemv(a[:, 9:], x[9:], bf.gemv(a[:, :9], x[:9], y, alpha, beta), alpha, 1)


def with_narrow_factors(a, x, y, alpha, beta):
    return bf.gemv(a, x, y, *np.array([alpha, beta], a.dtype))


@on("numpy")
@each(HALVES)
@pytest.mark.parametrize("wrong", [rounding_twice, summing_in_parts, with_narrow_factors])
def test_the_bounds_allow_no_second_rounding(backend, mix, wrong):
    run = partial(check, backend, "gemv", mix, m=200, n=17, trans="N", **all_given("gemv"))
    run()
    with pytest.raises(pytest.fail.Exception, match="y of shape .* is wrong"):
        run(lambda *arguments, **_: wrong(*arguments))
