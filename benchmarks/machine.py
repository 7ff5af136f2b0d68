"""What a suite that runs on either kind of device needs to know of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .suite import Call, Seconds

TORCH = "PyTorch"


@dataclass(frozen=True)
class Machine:
    name: str  # of its array library
    library: Any
    size: int  # bytes in the operands of a case
    tiled: Callable[[Any, int], Any]  # so many copies of a host array, along its first axis
    # A host vector repeated up to a length, in memory that the same owner's next one may reuse.
    repeated: Callable[[Any, int, str], Any]
    tensors: Callable[..., tuple[Any, list[Any]]]  # PyTorch, and these arrays as its own
    time: Callable[[Mapping[str, Call]], Seconds]
    ceiling: Callable[[int, bool], float]
    wait: Call = lambda: None
    # By routine, one of its sizes and the value beyond which the vendor is too slow to wait for.
    vendor_limits: Mapping[str, tuple[str, int]] = field(default_factory=dict)
    # Makers of further batched calls, by peer. Each takes the routine's name and the operands.
    peers: Mapping[str, Callable[..., Call]] = field(default_factory=dict)


def on_host(array: Any) -> Any:
    if hasattr(array, "get"):
        return array.get()
    return array.numpy(force=True) if hasattr(array, "numpy") else array
