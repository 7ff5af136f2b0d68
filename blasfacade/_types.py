"""What a type checker needs to know of the arguments."""

from typing import Any, Protocol, SupportsComplex, SupportsFloat, TypeAlias, TypeVar


class Array(Protocol):
    """A NumPy or CuPy array, a PyTorch tensor, or any other DLPack array."""

    def __dlpack_device__(self, /) -> Any: ...


Output = TypeVar("Output", bound=Array)
Scalar: TypeAlias = complex | SupportsFloat | SupportsComplex | Array
