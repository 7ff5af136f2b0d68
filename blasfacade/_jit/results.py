"""Turning stand-ins and values into real arrays and numbers, for a result or for a callback."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from blasfacade._jit.places import Write, refusal
from blasfacade._jit.promotion import WEAK_TYPES
from blasfacade._jit.record import CODES, is_sequence
from blasfacade._jit.recording import NUMPY, Recipe, Recording
from blasfacade._jit.standins import StandIn
from blasfacade._jit.values import Traced, Value, dtype_in


def rebuilt(kind: Any, items: Iterable[Any]) -> Any:
    return kind(items) if kind in (tuple, list) else kind._make(items)


def holds_traced(thing: Any) -> bool:
    return isinstance(thing, Traced) or is_sequence(thing) and any(map(holds_traced, thing))


def recipe_for(recording: Recording, thing: Any, is_result: bool) -> Recipe:
    """It holds no stand-in, so the recording can go."""
    if isinstance(thing, Value):
        thing._use()
        if thing._view is None or thing._view._unknown is not None:
            return _for_value(recording, thing, is_result)
        thing = thing._view
    if isinstance(thing, StandIn):
        if not is_result and not thing._place.read_only:
            thing._place.buffer.writes.append(Write(thing._reach(), is_certain=False))
        return _for_array(recording, thing)
    if is_sequence(thing) and (is_result or holds_traced(thing)):
        kind, parts = type(thing), [recipe_for(recording, each, is_result) for each in thing]
        return lambda arrays, numbers: rebuilt(kind, [part(arrays, numbers) for part in parts])
    if is_result and not (
        thing is None or isinstance(thing, int | float | complex | str | np.generic)
    ):
        raise refusal(
            f"the function returns a {type(thing).__name__}; return stand-ins, values, or tuples "
            "and lists of them"
        )
    return lambda arrays, numbers: thing


def _for_array(recording: Recording, array: StandIn) -> Recipe:
    array._scope.require_open()
    if array._unknown is not None:
        raise refusal(
            "a view by an index value cannot be returned or given to a callback; copy it to a "
            "temporary from bf.zeros_like"
        )
    views: list[Callable[[Any], Any]] = []
    while isinstance(array._origin, tuple):
        array, view = array._origin
        views.append(view)
    position = array._origin
    if position is None:
        position = recording.position_of(array._place.buffer, array._library)
    views.reverse()

    def make(arrays: list[Any], numbers: bytes) -> Any:
        made = arrays[position]
        for view in views:
            made = view(made)
        return made

    return make


def _for_value(recording: Recording, value: Value, is_result: bool) -> Recipe:
    place, kind, library = value._place, value._type, value._library
    dtype = place.dtype
    if place.buffer.is_on_host:
        offset = place.address - CODES.FIRST_NUMBER
        stored = dtype_in(NUMPY, dtype)
        make = kind if kind in WEAK_TYPES else stored.type
        return lambda arrays, numbers: make(np.frombuffer(numbers, stored, 1, offset)[0])
    if place.buffer.whole != place or place.buffer.writes:
        place = recording.converted(place, dtype)
    usual = NUMPY if recording.is_on_cpu else recording.usual_library
    position = recording.position_of(place.buffer, library or usual)
    if kind in WEAK_TYPES:
        if not recording.is_on_cpu:
            recording.uncapturable = "an index for the host"
        return lambda arrays, numbers: arrays[position].item()
    if library is None:
        return lambda arrays, numbers: arrays[position][()]
    if is_result:
        return lambda arrays, numbers: arrays[position]
    # The callback may keep it, and a loop would overwrite it.
    copy = "clone" if library.name == "torch" else "copy"
    return lambda arrays, numbers: getattr(arrays[position], copy)()
