"""Noticing when Python variables change, which a tape cannot repeat."""

import functools
import types
from collections.abc import Collection, Iterator
from typing import Any

from blasfacade._jit.values import Traced

# Containers and functions are followed this far from the function that is asked about.
MAX_DEPTH = 4
UNBOUND = object()


class Variables:
    """The outer variables of some functions, and the items of all that those can reach.

    The containers in `older` were there before the recording, like a log or a counter. Only the
    stand-ins and values in them count.
    """

    def __init__(self, *roots: Any, older: Collection[int] = ()) -> None:
        self.reached: dict[int, Any] = {}
        self._found: list[tuple[str, Any, Any, Any]] = []  # name, holder, key, contents
        self._older, level = older, [*roots]
        for _ in range(MAX_DEPTH):
            fresh = {id(each): each for each in level if id(each) not in self.reached}
            self.reached |= fresh
            level = [inner for each in fresh.values() for inner in self._search(each)]

    def _search(self, thing: Any) -> Iterator[Any]:
        if isinstance(thing, types.FunctionType):
            for name, cell in zip(thing.__code__.co_freevars, thing.__closure__ or (), strict=True):
                yield self._note(name, cell, None)
            for name in thing.__globals__.keys() & thing.__code__.co_names:
                self._note(name, thing.__globals__, name)
            yield thing.__defaults__
        elif isinstance(thing, types.MethodType | types.BuiltinMethodType):
            yield from (getattr(thing, "__func__", None), thing.__self__)
        elif isinstance(thing, functools.partial):
            yield from (thing.func, thing.args, thing.keywords)
        elif not isinstance(thing, Traced | type | types.ModuleType):
            yield from self._search_container(thing)

    def _search_container(self, thing: Any) -> Iterator[Any]:
        holder = thing if isinstance(thing, list | tuple | dict) else getattr(thing, "__dict__", {})
        is_new, name = id(thing) not in self._older, f"a {type(thing).__name__}"
        for key, item in [*(holder.items() if isinstance(holder, dict) else enumerate(holder))]:
            if isinstance(item, Traced) or is_new and isinstance(item, int | float | complex | str):
                self._note(f"the item {key!r} of {name}", holder, key)
            yield item

    def _note(self, name: str, holder: Any, key: Any) -> Any:
        self._found.append((name, holder, key, contents := _contents(holder, key)))
        return contents

    def first_changed(self) -> str | None:
        changed = (name for name, *where, old in self._found if _contents(*where) is not old)
        return next(changed, None)

    def first_traced(self) -> str | None:
        return next((name for name, _, _, item in self._found if isinstance(item, Traced)), None)


def _contents(holder: Any, key: Any) -> Any:
    try:
        return holder.cell_contents if isinstance(holder, types.CellType) else holder[key]
    except (ValueError, LookupError):
        return UNBOUND
