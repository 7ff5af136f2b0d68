"""Noticing when a loop's body or a callback depends on Python state, which a tape cannot repeat."""

import collections
import dis
import functools
import gc
import operator
import types
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from blasfacade._jit.record import Compiled
from blasfacade._jit.recording import Recording
from blasfacade._jit.values import Traced

MAX_DEPTH = 16  # references from the function that is asked about
MAX_WATCHED_BYTES = 1024  # of a real array, which may be a counter
OPAQUE = (int, float, complex, str, bytes, type, types.ModuleType, types.FrameType, types.CodeType)
MUTABLE = (list, dict, set, collections.deque)


def reach(roots: Sequence[Any], known: dict[int, Any], via_globals: bool = False) -> list[Any]:
    """What the roots refer to that is not yet `known`, to which it is added."""
    found: list[Any] = []
    level = roots
    for depth in range(MAX_DEPTH):
        fresh = {id(x): x for x in level if not isinstance(x, OPAQUE) and id(x) not in known}
        known |= fresh
        found += fresh.values()
        level = [part for thing in fresh.values() for part in _parts_of(thing)]
        if via_globals and depth < 4:
            level += [holder[name] for x in fresh.values() for holder, name in _globals_of(x)]
    return found


def _parts_of(thing: Any) -> list[Any]:
    if isinstance(thing, types.FunctionType):
        return [*(thing.__closure__ or ()), thing.__defaults__, thing.__kwdefaults__]
    if type(thing) is list:  # the collector would go from the end
        return thing.copy()
    if isinstance(thing, Compiled):
        return [vars(thing)["__wrapped__"]]
    is_namespace = isinstance(thing, dict) and "__builtins__" in thing
    if is_namespace or str(type(thing).__module__).startswith("blasfacade"):
        return []
    if type(thing).__dictoffset__:
        getattr(thing, "__dict__", None)  # or its parts would change when anything else first asks
    return gc.get_referents(thing)


def _globals_of(thing: Any) -> Iterator[tuple[dict[str, Any], str]]:
    if isinstance(thing, types.FunctionType):
        for name in _names_in(thing.__code__) & thing.__globals__.keys():
            yield thing.__globals__, name


def _names_in(code: types.CodeType) -> set[str]:
    inner = [_names_in(each) for each in code.co_consts if isinstance(each, types.CodeType)]
    return set(code.co_names).union(*inner)


@functools.lru_cache
def _stored_by(code: types.CodeType) -> set[str]:
    return {each.argval for each in dis.get_instructions(code) if each.opname == "STORE_DEREF"}


class Variables:
    """The state that some functions can reach, as it was when they were added.

    Of what was there before the recording, like a log or a counter, only the stand-ins and values
    count, and with `all_names` the variables.
    """

    def __init__(self, recording: Recording, all_names: bool) -> None:
        if recording.older is None:
            recording.older = {*map(id, reach(recording.roots, {}, via_globals=True))}
        self._older, self._all_names = recording.older, all_names
        self._known: dict[int, Any] = {}
        self._names: dict[int, str] = {}
        self._states: list[tuple[Any, Sequence[Any]]] = []
        self._globals: list[tuple[dict[str, Any], str, Any]] = []

    def add(self, *roots: Any) -> list[Any]:
        """Returns what had not been reached before."""
        found = reach(roots, self._known)
        for thing in found:
            self._states.append((thing, self._state_of(thing)))
            self._globals += [(holder, name, holder[name]) for holder, name in _globals_of(thing)]
            self._names |= {id(cell): name for name, cell in _cells_of(thing)}
        return found

    def _state_of(self, thing: Any) -> Sequence[Any]:
        if id(thing) in self._older and not (self._all_names and isinstance(thing, types.CellType)):
            return [part for part in _parts_of(thing) if isinstance(part, Traced)]
        if isinstance(thing, np.ndarray) and thing.nbytes <= MAX_WATCHED_BYTES:
            return thing.tobytes()
        return _parts_of(thing)

    def first_changed(self) -> str | None:
        for thing, old in self._states:
            new = self._state_of(thing)
            may_grow = id(thing) in self._older and not isinstance(thing, types.CellType)
            if len(new) < len(old) or len(new) > len(old) and not may_grow:
                return self._name_of(thing)
            if not all(map(operator.eq if isinstance(old, bytes) else operator.is_, new, old)):
                return self._name_of(thing)
        return next(
            (name for holder, name, old in self._globals if holder.get(name) is not old), None
        )

    def _name_of(self, thing: Any) -> str:
        return self._names.get(id(thing), f"part of a {type(thing).__name__}")

    def first_writable(self, function: Any, arguments: Sequence[Any]) -> str | None:
        """What a callback could change, of the state that ends with the recording."""
        nearest = [*arguments, getattr(function, "__self__", None)]
        if isinstance(function, functools.partial):
            nearest += [*function.args, *function.keywords.values()]
        for name, cell in _cells_of(function):
            if id(cell) not in self._older and name in _stored_by(function.__code__):
                return name
            nearest += gc.get_referents(cell)
        own = (x for x in nearest if isinstance(x, MUTABLE) and id(x) not in self._older)
        return next((f"a {type(each).__name__}" for each in own), None)


def _cells_of(thing: Any) -> Iterator[tuple[str, types.CellType]]:
    if isinstance(thing, types.FunctionType):
        yield from zip(thing.__code__.co_freevars, thing.__closure__ or (), strict=True)
