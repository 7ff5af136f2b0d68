from typing import Any

class Operand:
    name: str
    array: Any
    ndim: int
    rows: int
    cols: int
