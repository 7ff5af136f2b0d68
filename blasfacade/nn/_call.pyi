from typing import Any, TypeVar, final

from numpy.typing import NDArray
from typing_extensions import disjoint_base

_Out = TypeVar("_Out")

@disjoint_base
class RealCall: ...

@final
class WalkCall(RealCall):
    def each_element(self, op: str, name: str, x: object, out: _Out | None) -> _Out: ...
    def each_frame(self, op: str, x: object, axis: int, out: _Out | None) -> _Out: ...
    def sequence_error(
        self,
        labels: object,
        probs: object,
        gamma: object,
        grad: object,
        alpha: object,
        smoothing: float,
    ) -> None: ...
    def drop_frames(
        self, labels: object, gamma: object, grad: object, threshold: float, axis: int
    ) -> None: ...

@final
class CtcCall(RealCall):
    shape: tuple[int, int, int]
    def __init__(self, x: object, kind: str, zero_infinity: bool) -> None: ...
    def fetch_integers(self, name: str, array: object) -> NDArray[Any]: ...
    def run(
        self, targets: object, wanted: str | None, adds_exp: bool = False
    ) -> tuple[Any, Any]: ...

@final
class LstmCall(RealCall):
    def admit(self, name: str, array: object) -> tuple[int, ...]: ...
    def gather(self, places: dict[str, tuple[int, int]], size: int) -> Any: ...
    def run(
        self, design: object, weights: object, xs: object, state: object, is_sequence: bool
    ) -> tuple[Any, tuple[Any, Any]]: ...

def integer(name: str, value: object) -> int: ...
def number(name: str, value: object) -> float: ...
def choice(name: str, value: object, choices: tuple[str, ...]) -> int: ...
