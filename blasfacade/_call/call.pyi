from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, Self, TypeVar, final

_F = TypeVar("_F", bound=Callable[..., Any])

RECORDING: ContextVar[Any]
SETTINGS: ContextVar[Settings | None]

@final
class Settings:
    allow_copies: bool
    vendor_only: bool
    tf32: bool
    offload: int | None
    monitors: tuple[dict[type, Any], ...]
    routes: list[str] | None
    def __new__(cls, inherited: Settings | None) -> Self: ...

def call_recorded(recording: Any, function: Callable[[], Any]) -> Any: ...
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
    halves: bool = ...,
    dtype: str | None = ...,
    for_complex: str | None = ...,
) -> _F: ...
def typed_name(generic: Any, prefix: str) -> Any: ...
