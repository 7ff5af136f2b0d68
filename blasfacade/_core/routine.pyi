from collections.abc import Callable
from typing import Any, TypeVar

_F = TypeVar("_F", bound=Callable[..., Any])

def routine(function: _F) -> _F: ...
def typed(generic: _F, prefixes: str) -> tuple[_F, ...]: ...
