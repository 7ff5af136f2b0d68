"""Noticing when Python variables change, which a tape cannot repeat."""

import functools
import types
from collections.abc import Iterator
from typing import Any

from blasfacade._jit.values import Traced

# Containers and functions are followed this far from the function that is asked about.
MAX_DEPTH = 4
UNBOUND = object()


class Variables:
    """The outer variables of some functions, and the stand-ins and values that they can reach."""

    def __init__(self, *roots: Any) -> None:
        self._found: list[tuple[str, Any, Any, Any]] = []  # name, holder, key, contents
        seen: dict[int, Any] = {}
        level = [*roots]
        for _ in range(MAX_DEPTH):
            fresh = {id(each): each for each in level if id(each) not in seen}
            seen |= fresh
            level = [inner for each in fresh.values() for inner in self._search(each)]

    def _search(self, thing: Any) -> Iterator[Any]:
        if isinstance(thing, types.FunctionType):
            for name, cell in zip(thing.__code__.co_freevars, thing.__closure__ or (), strict=True):
                self._found.append((name, cell, None, _contents(cell, None)))
                yield _contents(cell, None)
            for name in thing.__globals__.keys() & thing.__code__.co_names:
                self._found.append((name, thing.__globals__, name, thing.__globals__[name]))
            yield thing.__defaults__
        elif isinstance(thing, types.MethodType):
            yield from (thing.__func__, thing.__self__)
        elif isinstance(thing, functools.partial):
            yield from (thing.func, thing.args, thing.keywords)
        elif not isinstance(thing, Traced | type | types.ModuleType):
            holder = (
                thing if isinstance(thing, list | tuple | dict) else getattr(thing, "__dict__", {})
            )
            for key, item in [*(holder.items() if isinstance(holder, dict) else enumerate(holder))]:
                if isinstance(item, Traced):
                    name = f"the item {key!r} of a {type(thing).__name__}"
                    self._found.append((name, holder, key, item))
                else:
                    yield item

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
