"""What happens to a routine's call while a function is recorded, before and after the routine."""

from typing import Any

import numpy as np

from blasfacade._errors import ArgumentError
from blasfacade._jit.promotion import samples_of
from blasfacade._jit.record import (
    CODES,
    is_array,
    place_overlaps_itself,
    places_overlap,
    read_options,
)
from blasfacade._jit.recording import Recording
from blasfacade._jit.standins import StandIn, assign, gather, over
from blasfacade._jit.values import Traced, Value, as_operand, place_of

SEARCHES = {"iamax", "iamin"}
REDUCTIONS = SEARCHES | {"dot", "dotu", "dotc", "dsdot", "sdsdot", "nrm2", "asum"}
WITH_TWO_OUTPUTS = {"swap", "rot", "rotm"}
LEVEL_1 = REDUCTIONS | WITH_TWO_OUTPUTS | {"scal", "axpy", "axpby", "copy"}
FACTORS = {"alpha", "beta", "s", "sb"}


def take_call(recording: Recording, routine: Any, values: list[Any], named: dict[str, Any]) -> Any:
    name = routine.function.__name__
    if routine.names is None or name == "rotmg":
        raise ArgumentError(
            f"{routine.__qualname__}: jit cannot record this; call it in bf.callback, or outside "
            "the function"
        )
    read_options()
    given = dict(zip(routine.names, values, strict=False)) | named
    if len(given) < len(values) + len(named):
        return recording.call(routine, *values, **named)  # for its TypeError
    for parameter, argument in given.items():
        if not isinstance(argument, Traced) and is_array(argument):
            raise ArgumentError(
                f"{routine.__name__}: {parameter} is a real array from outside the function, which "
                "jit cannot record; pass it as an argument, or make it with bf.zeros_like"
            )
    if name == "rotg" and given.keys() == {"a", "b"}:
        return _rotg(recording, routine, given["a"], given["b"])

    ready = {key: _prepare(recording, routine, key, argument) for key, argument in given.items()}
    gathered = {key: view for key, view in given.items() if _has_unknown_index(view)}
    if gathered and name in WITH_TWO_OUTPUTS:
        _require_apart(routine, given.get("x"), given.get("y"))
    is_number = name in REDUCTIONS and given.get("out") is None and given.get("axis") is None
    if is_number and name in SEARCHES:
        ready["out"] = over(recording, recording.temporary((), np.dtype(np.int64)))
    keys = [*ready]
    result = recording.call(
        routine,
        *[ready[key] for key in keys[: len(values)]],
        **{key: ready[key] for key in keys[len(values) :]},
    )
    for key, view in gathered.items():
        if ready[key]._place.buffer.writes:
            assign(view, ready[key])
        if result is ready[key]:
            result = view
    if not is_number:
        return result
    if name in SEARCHES:
        index = Value(recording, result._place, int)
        index._bounds = 0, given["x"]._place.size - 1
        return index
    library = None if recording.is_on_cpu else result._library
    return Value(recording, result._place, result._place.dtype.type, library)


def _has_unknown_index(argument: Any) -> bool:
    return isinstance(argument, StandIn) and argument._unknown is not None


def _prepare(recording: Recording, routine: Any, parameter: str, argument: Any) -> Any:
    """An argument as the routine can take it."""
    name = routine.function.__name__
    is_factor = parameter in FACTORS or (name, parameter) == ("rot", "c")
    if isinstance(argument, Value):
        if not is_factor:
            raise ArgumentError(
                f"{routine.__name__}: {parameter} is a value, which only a scalar may be; for a "
                "0-d view write h[k, ...], not h[k]"
            )
        return over(recording, argument._use())
    if _has_unknown_index(argument) and (name in LEVEL_1 or is_factor and not argument.shape):
        return gather(argument)
    if parameter == "param" and isinstance(argument, list | tuple):
        if any(isinstance(item, Traced) or is_array(item) for item in argument):
            numbers = over(recording, recording.temporary((len(argument),), np.dtype(float)))
            for k, item in enumerate(argument):
                numbers[k] = item
            return numbers
    return argument


def _require_apart(routine: Any, x: Any, y: Any) -> None:
    """For every index, or else be the same, which only `swap` allows."""
    if not (isinstance(x, StandIn) and isinstance(y, StandIn)):
        return
    if places_overlap(x._reach(), y._reach()) and not (
        routine.function.__name__ == "swap" and _are_lines_of_one_array(x, y)
    ):
        raise ArgumentError(
            f"{routine.__name__}: x and y may overlap for some index, but both are written, so "
            "they need to be apart; search only the part that may be used"
        )


def _are_lines_of_one_array(x: StandIn, y: StandIn) -> bool:
    strides = {each._unknown.stride for each in (x, y) if each._unknown is not None}
    stride = strides.pop()
    first, second = x._place, y._place
    if strides or not stride or first.moved(second.address - first.address, *first[2:4]) != second:
        return False
    distance, rest = divmod(second.address - first.address, stride)
    ends = [
        start + end
        for start, each in ((0, x), (distance, y))
        for end in ((0,) if each._unknown is None else each._unknown[1:3])
    ]
    return not rest and not place_overlaps_itself(first.repeated(min(ends), max(ends), stride))


def _rotg(recording: Recording, routine: Any, a: Any, b: Any) -> Any:
    if not isinstance(a, Traced) and not isinstance(b, Traced):
        return recording.call(routine, a, b)
    operands, types = zip(*map(as_operand, (a, b)), strict=True)
    samples = recording.call(routine, *samples_of(*types))
    dtype = samples[2].dtype
    places = [place_of(recording, each, dtype) for each in operands]
    domain = CODES.COMPLEXES if dtype.kind == "c" else CODES.REALS
    return tuple(
        Value(recording, recording.compute(op, domain, sample.dtype, *places), type(sample))
        for op, sample in zip((CODES.COSINE, CODES.SINE, CODES.RADIUS), samples, strict=True)
    )
