"""The GPU agrees with the CPU and with itself, and its memory use is steady."""

import numpy as np
import pytest
from harness import ROUTINES, backends, check, on
from harness.arena import Arena
from harness.checks import all_given, draw

import blasfacade as bf

pytestmark = pytest.mark.gpu


def results(backend, name, dtype, **pinned):
    arena = Arena(draw(backend, name, dtype, **pinned))
    returned = arena.call(getattr(bf, name))
    values, _ = arena.collect(arena.operands.keys() & arena.case.outputs)
    return arena.case, values or {"out": np.asarray(returned.item(), arena.case.result_dtype)}


@on("cupy", "cupy_vendor")
def test_the_gpu_agrees_with_the_cpu(backend, thin):
    host = backends.create("numpy", thin)
    for name, routine in ROUTINES.items():
        for dtype, layout in zip(routine.dtypes, ["C", "F_block", "F", "C_block"], strict=False):
            pinned = {"m": 37, "n": 70, "k": 9, "batch": 2} | all_given(name, layout)
            case, on_gpu = results(backend, name, dtype, **pinned)
            for key, want in results(host, name, dtype, **pinned)[1].items():
                used, expected = case.operands[key].used, case.expected[key]
                allowed = 0 if want.dtype.kind == "i" else 2 * expected.tolerance(want.dtype)
                difference = abs(np.where(used, on_gpu[key], 0) - np.where(used, want, 0))
                assert (difference <= allowed).all(), (name, dtype, key)


def repeated(arena, function):
    outcomes = set()
    for _ in range(4):
        arena.memory.set(arena.before)
        returned = arena.call(function)
        outcomes.add(arena.memory.get().tobytes())
    assert len(outcomes) == 1, "repeating the call gave different bits"
    return returned


@on("cupy", "cupy_vendor")
@pytest.mark.parametrize("dtype, order", [("float32", "C"), ("complex64", "F")])
def test_repeating_a_call_gives_the_same_bits(backend, dtype, order):
    # Long sums, which are split among blocks.
    cases = [(name, {"n": 300_001}) for name in ("dotc", "nrm2", "asum")]
    cases += [(name, {"n": 700, "k": 40}) for name in ("hemv", "hpmv", "hbmv", "trmv", "tpmv")]
    cases += [("gemv", {"m": m, "n": n, "trans": "N"}) for m, n in [(3, 90_001), (300, 2000)]]
    cases += [
        ("gemv", {"m": 90_001, "n": 3, "trans": "C"}),
        ("gemm", {"m": 8, "n": 8, "k": 20_000}),
    ]
    for name, sizes in cases:
        check(backend, name, dtype, runner=repeated, **sizes, **all_given(name, order))
