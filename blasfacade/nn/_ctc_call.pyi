from typing import Any

import numpy as np
from numpy.typing import NDArray

from blasfacade.nn._labels import Targets

class CtcCall:
    shape: tuple[int, int, int]
    def __init__(self, x: object, kind: str, zero_infinity: bool) -> None: ...
    def fetch_integers(self, name: str, array: object) -> NDArray[np.int64]: ...
    def run(self, targets: Targets, wanted: str | None) -> tuple[Any, Any]: ...
