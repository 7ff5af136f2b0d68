"""Run cases and judge them."""

import numpy as np
import pytest

import blasfacade as bf

from . import backends
from .arena import Arena, FencedArena
from .batches import BatchCase
from .case import Case
from .child import in_child
from .choices import Coverage
from .mixes import Mix, rounded_once
from .routines import ROUTINES

PLAIN = {"views": "direct", "extent": "ordinary", "sharing": False} | {
    f"{scalar}_{choice}": value
    for scalar in ("alpha", "beta", "c", "s", "sb")
    for choice, value in (("from", "python"), ("type", "same"))
}
MOST_FAILURES_SHOWN = 6


def new_case(backend, routine, dtype, coverage, pinned):
    return (BatchCase if "axes" in pinned else Case)(backend, routine, dtype, coverage, pinned)


def draw(backend, name, dtype, **pinned):
    """One case, whose open choices are plain: general host scalars, direct layouts."""
    routine = ROUTINES[name]
    general = dict.fromkeys(["alpha", "beta", "s", "sb"] + ["c"] * (name == "rot"), "any")
    return new_case(backend, routine, dtype, Coverage(f"{name} {pinned}"), PLAIN | general | pinned)


def all_given(name, layout="C"):
    """Choices that give every array of a routine, optional outputs included, one layout."""
    routine = ROUTINES[name]
    arrays = {"a", "ab", "ap", "b", "x", "y"} | ({"c"} if name != "rot" else set())
    pinned = {key: layout for key in routine.positional if key in arrays}
    return pinned | ({"out": "contiguous"} if "out" in routine.defaults else {})


def check(backend, name, dtype, function=None, runner=Arena.call, **pinned):
    """Check one case.

    `function` stands in for the routine, and `runner(arena, function)` for the plain call.
    """
    __tracebackhide__ = True
    conclude(failure_of_one, backend, pinned, name, dtype, function, runner)


def check_each_routine(backend, runner):
    """Two small cases of each, for a runner that passes the arrays in another form."""
    sizes = {"m": 5, "n": 4, "k": 3, "batch": 2, "alpha_from": "device"}
    for name, routine in ROUTINES.items():
        check(backend, name, routine.dtypes[-1], runner=runner, **sizes)
        check(backend, name, "float32", runner=runner, **sizes, **all_given(name, "F_block"))


def check_sample(backend, name, dtypes, count, runner=Arena.call, **pinned):
    """Check `count` cases for each of these dtypes that the routine takes."""
    __tracebackhide__ = True
    conclude(failures_of_sample, backend, pinned, name, dtypes, backend.thin(count), runner)


def conclude(function, backend, pinned, *arguments):
    __tracebackhide__ = True
    if "threads" in pinned or "fence" in pinned:
        threads = pinned.get("threads", 1)
        failure = in_child(threads, on_named_backend, function, backend.name, pinned, *arguments)
    else:
        failure = function(None, backend, pinned, *arguments)
    if failure:
        pytest.fail(failure, pytrace=False)


def on_named_backend(announce, function, name, *arguments):
    return function(announce, backends.create(name, thin=None), *arguments)


def failure_of_one(announce, backend, pinned, name, dtype, function, runner):
    return failure_of(draw(backend, name, dtype, **pinned), function, runner, announce)


def failures_of_sample(announce, backend, pinned, name, dtypes, count, runner):
    routine, failures, total = ROUTINES[name], [], 0
    for dtype in [dtypes] if isinstance(dtypes, str) else dtypes:
        coverage = Coverage(f"{backend} {name} {dtype} {pinned}")
        for _ in range(count if Mix(dtype).suits(routine) else 0):
            total += 1
            case = new_case(backend, routine, dtype, coverage, pinned)
            if failure := failure_of(case, None, runner, announce):
                failures.append(failure)
    assert total, f"{name} takes none of {dtypes}"
    if failures:
        shown = "\n".join(failures[:: -(-len(failures) // MOST_FAILURES_SHOWN)])
        return f"{len(failures)} of {total} cases failed, such as\n{shown}"
    return None


def repeating_call(case):
    choices = ", ".join(f"{name}={value!r}" for name, value in case.made.items())
    return f"check({case.backend}, {case.routine.name!r}, {case.mix.text!r}, {choices})"


def failure_of(case, function, runner, announce=None):
    if announce:
        announce(repeating_call(case))
    arena = FencedArena(case) if case.fence else Arena(case)
    try:
        with case.backend.options(allow_copies=not case.must_not_stage), arena.fenced():
            returned = runner(arena, function or getattr(bf, case.routine.name))
        judge(arena, returned)
    except Exception as error:
        return f"{repeating_call(case)}\n    {type(error).__name__}: {error}"
    return None


def judge(arena, returned):
    case = arena.case
    given = [name for name in case.outputs if name in arena.operands]
    values, damage = arena.collect(given)
    if len(case.outputs) == 2:
        require(returned is None, f"returned a {type(returned)}, not None")
    elif given:
        require(returned is arena.arguments[case.target], "did not return its output")
    else:
        values[case.target] = (reduced if case.target == "out" else allocated)(case, returned)
    for name, got in values.items():
        compare(case, name, got)
    require(not damage, f"wrote outside its output: {damage}")


def require(condition, message):
    if not condition:
        raise AssertionError(message)


def reduced(case, returned):
    problem = f"returned a {type(returned)}"
    if case.result_dtype.kind == "i":
        require(type(returned) is int, problem)
        return np.asarray(returned, np.int64)
    if case.backend.on_device:
        require(case.backend.owns(returned) and returned.ndim == 0, problem)
        return case.backend.numpy(returned)
    require(isinstance(returned, np.generic), problem)
    return np.asarray(returned)


def allocated(case, returned):
    """The values of an output left as None, once its library, shape and order are right."""
    require(case.backend.owns(returned), f"returned a {type(returned)}")
    got, shape = case.backend.numpy(returned), case.operands[case.target].values.shape
    shapes = [shape]
    if len(shape) == 1 and (x := case.operands["x"]).layout.upright:
        shapes = [(1, *shape), (*shape, 1)] if x.shape == (1, 1) else [x.layout.shape(shape)]
    require(got.shape in shapes, f"the new output has shape {got.shape}, not {shapes}")
    if len(shape) > 1 and (order := case.order_of(case.target)):
        require(got.flags[order], f"the new output has strides {got.strides}, not order {order}")
    return got.reshape(shape)


def compare(case, name, got):
    operand, expected = case.operands[name], case.expected[name]
    require(got.dtype == case.result_dtype, f"{name} is {got.dtype}, not {case.result_dtype}")
    if operand.layout is None:
        require(not np.any((got != 0) & ~np.asarray(operand.used)), f"new {name}: unused is not 0")
    if case.stored and got.dtype.kind != "i":
        is_exact = case.integers and case.routine.name != "nrm2"
        return assert_rounded_once(name, got, expected, case.dtype, is_exact)
    got = np.where(operand.used, got, 0)
    want = np.broadcast_to(np.where(operand.used, expected.value, 0), got.shape)
    tolerance = 0 if got.dtype.kind == "i" else expected.tolerance(got.dtype)
    with np.errstate(invalid="ignore"):
        wrong = ~(abs((got - want).astype(np.complex128)) <= tolerance)
        wrong |= operand.real_cells & (got.imag != 0)
    if wrong.any():
        index = tuple(int(i) for i in np.argwhere(wrong)[0])
        allowed = np.broadcast_to(tolerance, got.shape)[index]
        raise AssertionError(
            f"{name} of shape {got.shape} is wrong in {wrong.sum()} cells; at {index} it is "
            f"{got[index]}, not {want[index]} within {allowed:.2g}"
        )


def assert_rounded_once(name, got, expected, computed, of_integers=False):
    """Rounding is monotonic, so it takes the ends of the error bound to the ends of what is right.

    In 16 bits, those are the same number in most cells.
    """
    tolerance = expected.tolerance(computed)
    if of_integers:
        tolerance = np.where(expected.size < 2**24, 0, tolerance)
    for part in [np.real, np.imag][: 1 + (got.dtype.kind == "c")]:
        have, want = part(got).astype(np.float64), np.broadcast_to(part(expected.value), got.shape)
        low = high = rounded_once(want - tolerance, got.dtype)
        if np.any(tolerance):
            high = rounded_once(want + tolerance, got.dtype)
        if (wrong := ~((low <= have) & (have <= high))).any():
            index = tuple(int(i) for i in np.argwhere(wrong)[0])
            raise AssertionError(
                f"{name} of shape {got.shape} is wrong in {wrong.sum()} cells; at {index} its "
                f"{part.__name__} part is {have[index]}, not {low[index]} to {high[index]}"
            )
