from typing import Any

from blasfacade.nn._lstm import Design

class LstmCall:
    def admit(self, name: str, array: object) -> tuple[int, ...]: ...
    def gather(self, places: dict[str, tuple[int, int]], size: int) -> object: ...
    def run(
        self, design: Design, weights: object, xs: object, state: object, is_sequence: bool
    ) -> tuple[Any, tuple[Any, Any]]: ...
