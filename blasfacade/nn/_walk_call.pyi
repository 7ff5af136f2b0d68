from typing import Any

class WalkCall:
    def each_element(self, op: str, name: str, x: object, out: object) -> Any: ...
    def each_frame(self, op: str, x: object, axis: int, out: object) -> Any: ...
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
