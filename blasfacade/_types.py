"""What a type checker needs to know of the arguments."""

from typing import Any, Protocol, SupportsComplex, SupportsFloat, TypeAlias, TypeVar

import numpy as np


class Array(Protocol):
    """A NumPy or CuPy array, a PyTorch tensor, or any other DLPack array."""

    def __dlpack_device__(self, /) -> Any: ...


class TorchDType(Protocol):
    @property
    def is_floating_point(self) -> bool: ...


Output = TypeVar("Output", bound=Array)
Scalar: TypeAlias = complex | SupportsFloat | SupportsComplex | Array
DType: TypeAlias = "str | type[float | complex | np.inexact[Any]] | np.dtype[Any] | TorchDType"
