"""The dtypes of places and values. They are NumPy's, but for bfloat16, which NumPy may lack."""

from typing import Any, cast

import numpy as np

from blasfacade._jit.record import DTYPE_NAMES

DType = np.dtype[Any]


class bfloat16:
    """As a class it is the type of such a value, and its one instance is the dtype."""

    name, kind, char, itemsize = "bfloat16", "f", "E", 2

    def __str__(self) -> str:
        return self.name

    @property
    def type(self) -> Any:
        return bfloat16


BFLOAT16 = cast(DType, bfloat16())
DTYPES = tuple(BFLOAT16 if name == BFLOAT16.name else np.dtype(name) for name in DTYPE_NAMES)
CODE_OF = {dtype: code for code, dtype in enumerate(DTYPES)}
HALVES = (np.dtype(np.float16), BFLOAT16)


def dtype_of(given: Any) -> DType:
    """That of a type or a name, or ours for one of ml_dtypes'."""
    if given is bfloat16 or isinstance(given, str) and given == BFLOAT16.name:
        return BFLOAT16
    dtype: DType = np.dtype(given)
    return BFLOAT16 if dtype.kind == "V" and dtype.name == BFLOAT16.name else dtype


def held_type(kind: type) -> type:
    """For a choice or a loop's state, which on the host must be one of NumPy's scalars."""
    return np.float32 if kind is bfloat16 else kind
