"""Checks and times a described call, beside the vendor and other peers."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import blasfacade as bf

from ..machine import Machine, on_host
from ..report import CEILING
from ..suite import OURS, Call, Seconds
from .checks import require_ordinary, require_right
from .operands import Operand, strided_copy, under_options
from .problem import Problem

VENDOR, SCALED_VENDOR = "vendor", "vendor, scaled up"

# Makes a call from the arrays by name. The call returns its result, stored as the output is.
Peer = Callable[[Machine, Problem, dict[str, Any]], Call]


def within_vendor_limits(machine: Machine, problem: Problem) -> tuple[Problem, float]:
    """The problem cut down to what the vendor does quickly, and by which factor."""
    size, most = machine.vendor_limits.get(problem.routine, ("n", problem.n))
    factor = getattr(problem, size) / most
    return (replace(problem, **{size: most}), factor) if factor > 1 else (problem, 1)


def our_call(problem: Problem, operands: Mapping[str, Operand]) -> Call:
    arrays = {name: operand.array for name, operand in operands.items()}
    return partial(getattr(bf, problem.routine), **arrays, **problem.options)


def time_in_place(
    machine: Machine, problem: Problem, calls: Mapping[str, Call], outputs: Mapping[str, Operand]
) -> Seconds:
    if not problem.undamped:
        return machine.time(calls)

    # A few running sums overflow, so each call gets its right side back, and that time is deducted.
    def restored(who: str) -> None:
        strided_copy(first, outputs[who].array)
        calls[who]()

    first = Operand(machine, problem, problem.forms[-1], "first").array
    restore = partial(strided_copy, first, next(iter(outputs.values())).array)
    seconds = machine.time({"restore": restore} | {who: partial(restored, who) for who in calls})
    return {who: max(seconds[who] - seconds["restore"], seconds[who] / 10) for who in calls}


def race(
    machine: Machine,
    problem: Problem,
    ours: bool = True,
    vendor: bool = False,
    peers: Mapping[str, Peer] | None = None,
) -> Seconds:
    """The vendor is our own call under `vendor_only`, whose results the tests check."""
    operands = {form.name: Operand(machine, problem, form) for form in problem.forms}
    name, output = list(operands.items())[-1]
    calls: dict[str, Call] = {}
    if ours:
        calls[OURS] = under_options(our_call(problem, operands), vendor_only=False)
        calls[OURS]()
        require_right(OURS, problem, operands, output.array)
    if vendor:
        calls[VENDOR] = under_options(our_call(problem, operands), vendor_only=True)
        calls[VENDOR]()
    outputs = dict.fromkeys(calls, output)
    for who, make in (peers or {}).items():
        outputs[who] = Operand(machine, problem, output.form, who)
        arrays = {key: each.array for key, each in (operands | {name: outputs[who]}).items()}
        calls[who] = make(machine, problem, arrays)
        require_right(who, problem, operands, on_host(calls[who]()))
    seconds = time_in_place(machine, problem, calls, outputs)
    if problem.family == "triangle":
        require_ordinary(output)
    return seconds


def measure(
    machine: Machine,
    problem: Problem,
    vendor: bool = False,
    peers: Mapping[str, Peer] | None = None,
) -> Seconds:
    """With the ceiling. A vendor that would take too long gets a part, and its time is scaled."""
    part, factor = within_vendor_limits(machine, problem)
    seconds = race(machine, problem, vendor=vendor and factor == 1, peers=peers)
    if vendor and factor > 1:
        seconds[SCALED_VENDOR] = factor * race(machine, part, ours=False, vendor=True)[VENDOR]
    return seconds | {CEILING: machine.ceiling(problem.traffic, problem.writes)}


def against_twin(
    machine: Machine, problem: Problem, who: str, twin: Problem, vendor: bool = False
) -> Seconds:
    """With the time of a second problem, under the name `who`."""
    return measure(machine, problem, vendor) | {who: race(machine, twin)[OURS]}
