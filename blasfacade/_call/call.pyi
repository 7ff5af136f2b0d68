from collections.abc import Callable
from typing import Any, TypeVar

_F = TypeVar("_F", bound=Callable[..., Any])

def routine(function: _F) -> _F: ...
def implement(
    function: _F,
    body: str,
    *,
    op: str = ...,
    storage: str = ...,
    structure: str = ...,
    rank: int = ...,
    conjugate: bool = ...,
    solve: bool = ...,
    batched: bool = ...,
    dtype: str | None = ...,
    for_complex: str | None = ...,
) -> _F: ...
def typed(generic: _F, prefixes: str) -> tuple[_F, ...]: ...
