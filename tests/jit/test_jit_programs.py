"""Random programs over overlapping views do the same with and without `jit`."""

import random as choices
from functools import partial

import numpy as np
import pytest
from harness import DTYPES, on
from harness.mixes import HALVES, Mix, each, finfo
from harness.tools import random, run_python, small_integers
from jit_programs import ORDER, program
from jit_tools import OLDER_GPUS, RECORDABLE, counted, fetch

import blasfacade as bf

CALLS = 3


def arguments(memory, seed):
    """Two matrices that are apart, one object, shifted, transposed or interleaved."""
    a = memory[1 : ORDER + 1, : 2 * ORDER : 2] if seed % 5 == 4 else memory[1 : ORDER + 1, :ORDER]
    others = [memory[2:, ORDER:], a, memory[2:, 1 : ORDER + 1], a.T, memory[:ORDER, 1::2]]
    return a, others[seed % 5]


def plainly(start, floats, settings):
    """On NumPy arrays, so that a GPU compiles nothing for the reference."""
    memory = start.copy()
    results = program(*arguments(memory, settings["seed"]), *floats, **settings)
    return [memory, *map(np.asarray, results)]


def agrees(backend, dtype, seed, depth):
    """False if the program is refused, or too sensitive to rounding to be compared."""
    settings = {"seed": seed, "reverses": backend.reverses, "depth": depth}
    (compiled, recordings), eps = counted(program), np.finfo(dtype).eps
    kept = []  # so that each call has other addresses
    for call in range(CALLS):
        start = random((ORDER + 2, 2 * ORDER), dtype, (seed, call)) / 2
        floats = random(2, dtype, (seed, call, 1))
        floats = floats[0].item(), floats[1]
        kept.append(memory := backend.array(start))
        try:
            results = compiled(*arguments(memory, seed), *floats, **settings)
        except bf.ArgumentError as error:
            assert "element is used after" in str(error) or "overlap" in str(error)
            assert call == 0 and backend.numpy(memory).tobytes() == start.tobytes()
            return False
        wanted = plainly(start, floats, settings)
        nudged = start * (1 + 8 * eps * random(start.shape, start.real.dtype))
        others = plainly(nudged, floats, settings)
        drift = np.max([abs(x - y).max() for x, y in zip(wanted, others, strict=True)])
        scale = max(abs(each).max() for each in wanted)
        if not drift < 1000 * eps * scale:
            return False
        for got, want in zip([memory, *results], wanted, strict=True):
            tolerance = 10 * drift + 50 * eps * scale
            np.testing.assert_allclose(fetch(backend, got), want, 0, tolerance, strict=True)
    assert len(recordings) == 1
    return True


def check_programs(backend, dtype, seeds, depth):
    compared = 0
    for seed in seeds:
        try:
            compared += agrees(backend, dtype, seed, depth)
        except Exception as error:
            raise AssertionError(f"agrees({backend}, {dtype!r}, {seed}, {depth})") from error
    assert len(seeds) - compared <= 2 + len(seeds) // 10


def seeds_for(backend, dtype, count):
    first = 10**6 * DTYPES.index(dtype) + 10**5 * (backend.name != "numpy")
    return range(first, first + backend.thin(count))


@on(*RECORDABLE, "cupy_unmeasured")
@pytest.mark.parametrize("dtype", DTYPES)
def test_straight_programs(backend, dtype):
    count = {"numpy": 60, "cupy": 25}.get(backend.name, 15)
    check_programs(backend, dtype, seeds_for(backend, dtype, count), depth=0)


@on("numpy", "numpy_vendor", "torch_cpu")
@pytest.mark.parametrize("dtype", DTYPES)
def test_programs_with_loops(backend, dtype):
    count = 60 if backend.name == "numpy" else 15
    check_programs(backend, dtype, seeds_for(backend, dtype, count), depth=3)


@on("torch_cpu", "cupy", "torch_cuda", *OLDER_GPUS)
@pytest.mark.parametrize("dtype, seed", [("float64", 3), ("complex64", 4)])
def test_chosen_programs_with_loops(backend, dtype, seed):
    """Few, as on a GPU each compiles kernels. They nest loops, and the first calls back in one."""
    assert agrees(backend, dtype, seed, depth=2)


def agrees_when_mixed(backend, mix, seed, depth):
    """Both sides round the same results to 16 bits, so they differ by a last digit at most."""
    settings = {"seed": seed, "reverses": backend.reverses, "depth": depth, "mix": mix}
    dtypes, (compiled, recordings) = Mix(mix).stored[:2], counted(program)

    def matrices(first, second):
        return arguments(first, seed)[0], arguments(second if " in " in mix else first, seed)[1]

    for call in range(2):
        starts = [(random((ORDER + 2, 2 * ORDER), seed=(seed, call)) / 2).astype(t) for t in dtypes]
        memories, floats = [*map(backend.array, starts)], (0.25 - call, dtypes[0].type(call + 0.6))
        try:
            results = compiled(*matrices(*memories), *floats, **settings)
        except bf.ArgumentError as error:
            assert "element is used after" in str(error) or "overlap" in str(error)
            assert call == 0 and backend.numpy(memories[0]).tobytes() == starts[0].tobytes()
            return False
        wanted = [*starts, *map(np.asarray, program(*matrices(*starts), *floats, **settings))]
        scale = np.max([abs(each.astype(float)).max() for each in wanted])
        if not np.isfinite(scale):
            return False
        for got, want in zip([*memories, *results], wanted, strict=True):
            got, tolerance = fetch(backend, got), 2 * float(finfo(dtypes[0]).eps) * scale
            # An old ml_dtypes widens a bfloat16 scalar that meets a Python float.
            allowed = [got.dtype] if got.ndim else [got.dtype, (got * 0.5).dtype]
            assert want.dtype in allowed and got.shape == want.shape
            np.testing.assert_allclose(got.astype(float), want.astype(float), 0, tolerance)
    assert len(recordings) == 1
    return True


@on("numpy", "torch_cpu", "cupy", "torch_cuda")
@each([*HALVES, "float16 float32 float32 in float32", "bfloat16 float16 float16 in float64"])
def test_mixed_programs(backend, mix):
    """A GPU compiles kernels for each loop, and for each way to assign two dtypes to operands."""
    if backend.on_device and mix not in HALVES and backend.thin(1) == 1:
        pytest.skip("--sample 1.5 runs it")
    seeds = range(backend.thin({"numpy": 25, "cupy": 12}.get(backend.name, 6)))
    depths = [2 * (seed == 3 if backend.on_device else seed % 2) for seed in seeds]
    check = partial(agrees_when_mixed, backend, mix)
    assert len(seeds) - sum(map(check, seeds, depths)) <= 1 + len(seeds) // 5


def assign(target, values):
    target[...] = values


def exchange(x, y, c, s):
    x[...], y[...] = c * x + s * y, c * y - s * x


# Each link as a routine and as a formula. `last` is the latest sum, or else the float argument.
LINKS = {
    "axpy": (lambda x, y, _: bf.axpy(2, x, y), lambda x, y, _: assign(y, 2 * x + y)),
    "axpby": (lambda x, y, _: bf.axpby(1, x, -1, y), lambda x, y, _: assign(y, x - y)),
    "copy": (lambda x, y, _: bf.copy(x, y), lambda x, y, _: assign(y, x.copy())),
    "scal": (lambda x, y, last: bf.scal(last, y), lambda x, y, last: assign(y, last * y)),
    "by_element": (lambda x, y, _: bf.scal(x[-9], y), lambda x, y, _: assign(y, x[-9] * y)),
    "rot": (lambda x, y, _: bf.rot(x, y, 2, 1), lambda x, y, _: exchange(x, y, 2, 1)),
    "swap": (lambda x, y, _: bf.swap(x, y), lambda x, y, _: assign(x, swapped(x, y))),
    "dotc": (lambda x, y, _: bf.dotc(x, y), lambda x, y, _: np.vdot(x, y)),
    "nrm2": (lambda x, y, _: bf.nrm2(y), lambda x, y, _: np.linalg.norm(y)),
    "into_element": (
        lambda x, y, _: bf.dotu(x, x, out=y[-9, ...]),
        lambda x, y, _: assign(y[-9, ...], x @ x),
    ),
}
SUMS = ("dotc", "nrm2")
FIXED_CHAINS = [
    ("float64", ["axpy", "axpy", "dotc"]),
    ("complex64", ["rot", "nrm2", "scal"]),
    ("float32", ["into_element", "axpby", "by_element"]),
]


def swapped(x, y):
    old, y[...] = y.copy(), x
    return old


def chain(memory, last, links, side):
    sums = []
    for name, *spans in links:
        result = LINKS[name][side](*[memory[slice(*span)] for span in spans], last)
        if name in SUMS:
            sums.append(last := result)
    return sums


def check_chain(backend, dtype, names, rng):
    n = ((32 if backend.on_device else 1024) << 10) // np.dtype(dtype).itemsize + 37
    # Two that are apart, then a shifted one, two that interleave, and two reversed ones.
    spans = [(1, n + 1), (2 * n + 1, 3 * n + 1)] * 3 + [(2, n + 2), (0, n)]
    spans += [(1, 2 * n, 2), (2, 2 * n + 1, 2)] + [(n, 0, -1), (2 * n, 0, -2)] * backend.reverses
    links = []
    for name in names:
        pair = [rng.choice(spans), rng.choice(spans)]
        if name in ("rot", "swap"):
            pair = rng.sample([rng.choice(spans[6:]), spans[1]], 2)
        links.append((name, *pair))
    start = small_integers((3 * n + 1,), dtype, 0)
    memory, want = backend.array(start), start.astype(np.result_type(dtype, float))
    sums = bf.jit(chain)(memory, -2.0, links, 0)
    share = 1e-4 if np.finfo(dtype).bits == 32 else 1e-10
    for got, total in zip(sums, chain(want, -2.0, links, 1), strict=True):
        assert fetch(backend, got) == pytest.approx(total, rel=share), links
    # An element that is read too early or too late is wrong by a whole number.
    assert np.allclose(backend.numpy(memory), want, share, 0.01), links


@on("numpy", "torch_cpu", "cupy", "torch_cuda", "cupy_unmeasured")
@pytest.mark.parametrize("dtype, names", FIXED_CHAINS, ids=[each[0] for each in FIXED_CHAINS])
def test_long_vectors_are_joined_only_where_that_is_safe(backend, dtype, names):
    rng = choices.Random(0)
    for _ in range(backend.thin(60 if backend.on_device else 25)):
        check_chain(backend, dtype, names, rng)


@on("numpy")
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_any_chain(backend, dtype):
    rng = choices.Random(dtype)
    for _ in range(backend.thin(60)):
        check_chain(backend, dtype, rng.sample([*LINKS], rng.randint(2, 5)), rng)


def test_chains_on_several_threads():
    arguments = [__file__, "-q", "-k", "test_any_chain", "--sample=0.3", "-p", "no:cacheprovider"]
    output = run_python(
        f"import pytest; raise SystemExit(pytest.main({arguments}))",
        BLASFACADE_NUM_THREADS="3",
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
    )
    assert "2 passed" in output
