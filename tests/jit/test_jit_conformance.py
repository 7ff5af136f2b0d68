"""Every routine against its formula when it is recorded, bare and as the body of a loop."""

import functools

import numpy as np
import pytest
from harness import DTYPES, ROUTINES, check_sample, on
from harness.batches import AXES, BATCHED
from harness.mixes import MIXES, Mix, each
from harness.systems import check_system
from jit_tools import RECORDABLE

import blasfacade as bf

# Cases per routine and dtype.
CASES = {"numpy": 6, "numpy_vendor": 2, "torch_cpu": 3, "cupy": 4}
FACTORS = ("alpha", "beta", "c", "s", "sb")


def in_a_loop(routine, is_new=False):
    """A new array or value ends with the body, so it leaves as a copy or as the state."""

    results = []

    def once(*values, **named):
        results[:] = [routine(*values, **named)] if is_new else []
        is_array = is_new and results[0].ndim > 0
        if is_array:
            results[0][...] = np.nan

        def body(state):
            result = routine(*values, **named)
            if is_array:
                results[0][...] = result
            elif is_new:
                return result
            results.append(result)
            return state

        state = bf.while_loop(lambda _: True, body, 0, max_steps=1)
        return state if is_new and not is_array else results[0]

    return once


def bare(arena, routine):
    return arena.call(bf.jit(lambda *values, **named: routine(*values, **named)))


def looped(arena, routine):
    is_new = arena.case.target not in arena.operands
    returned = arena.call(bf.jit(in_a_loop(routine, is_new)))
    is_index = is_new and arena.case.result_dtype.kind == "i"
    return int(returned) if is_index else returned  # a loop's state is no Python number


def choices_for(backend, name, runner, is_batch=False):
    if not backend.on_device:
        return {}
    # No 0-d array on the host, since the arrays of a function are on one device.
    sources = ["python", "numpy", "device"] + ["array"] * 2 * is_batch
    pinned = {f"{key}_from": sources for key in FACTORS} | {"param_from": ["list", "device"]}
    if runner is looped:
        # Conversions and short vectors would compile a kernel for each case.
        pinned |= {f"{key}_type": "same" for key in FACTORS} | {"param_from": "device"}
        pinned |= {"views": "direct", "alpha": "any", "m": [7, 40], "n": [6, 33], "k": [3, 9]}
        pinned |= {"out": "offset"} if "out" in ROUTINES[name].defaults else {}
        if not {"a", "ab", "ap"} & {*ROUTINES[name].positional} and "iam" not in name:
            pinned["x"] = "C_block"
    return pinned


def dtypes_for(backend, name):
    """Each dtype has its own kernels, and recording treats them alike."""
    return ROUTINES[name].dtypes[-1::-2] if backend.on_device else DTYPES


both_ways = pytest.mark.parametrize("runner", [bare, looped])


@on(*RECORDABLE, "cupy_unmeasured")
@both_ways
@pytest.mark.parametrize("name", ROUTINES)
def test_conforms_when_recorded(backend, name, runner):
    count, pinned = CASES.get(backend.name, 2), choices_for(backend, name, runner)
    check_sample(backend, name, dtypes_for(backend, name), count, runner, **pinned)


@on("numpy", "torch_cpu", "cupy", "cupy_vendor")
@both_ways
@pytest.mark.parametrize("name", BATCHED)
def test_batches_conform_when_recorded(backend, name, runner):
    dtypes = dtypes_for(backend, name)[: 1 if backend.on_device else None]
    count, pinned = 1 + (backend.name != "torch_cpu"), choices_for(backend, name, runner, True)
    check_sample(backend, name, dtypes, count, runner, axes=AXES, **pinned)


@on("numpy", "torch_cpu", "cupy", "torch_cuda")
@both_ways
@each(MIXES)
def test_mixes_conform_when_recorded(backend, mix, runner):
    """On a GPU, level 1 in a loop would compile kernels for each dtype of the state."""
    for name, routine in ROUTINES.items():
        if Mix(mix).suits(routine) and (runner is bare or name[0] == "g" or not backend.on_device):
            count = 2 if backend.name == "numpy" else 1
            check_sample(backend, name, mix, count, runner, **choices_for(backend, name, runner))
            if name in BATCHED:
                pinned = choices_for(backend, name, runner, True)
                check_sample(backend, name, mix, count, runner, axes=AXES, **pinned)


SYSTEMS = {
    "solve": {},
    "getrf": {},
    "getrs": {"trans": "C"},
    "potrf": {"uplo": "U"},
    "potrs": {"uplo": "L"},
}


@on(*RECORDABLE, "cupy_unmeasured")
@pytest.mark.parametrize("wrap", [functools.partial, in_a_loop], ids=["bare", "looped"])
@pytest.mark.parametrize("name", SYSTEMS)
def test_systems_conform_when_recorded(backend, name, wrap, monkeypatch):
    monkeypatch.setattr(bf, name, bf.jit(wrap(getattr(bf, name))))
    cases = [(5, (7,), "C"), (33, (), "F_block"), (70, (2,), "C_stepped")]
    if not backend.on_device:
        cases.append((40, (2, 3), "conj" if backend.name == "torch_cpu" else "swapped"))
    for dtype in ["complex128"] if backend.on_device else ["float32", "complex128"]:
        for n, axes, layout in cases:
            if layout != "conj" or dtype == "complex128":
                check_system(backend, name, dtype, n, axes, a=layout, **SYSTEMS[name])
