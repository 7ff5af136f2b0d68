"""What a type checker needs to know of the arguments and results.

A routine that can make its output is declared as `(a: First[New], y: Result | None) -> Result`.
`Result` is the type of `y`. Without `y` it defaults to `New`, an array of the library of `a`.
"""

from typing import (
    TYPE_CHECKING,
    Any,
    Literal,
    Protocol,
    SupportsComplex,
    SupportsFloat,
    SupportsIndex,
    TypeAlias,
)

import numpy as np

if TYPE_CHECKING:
    from typing_extensions import TypeVar
else:
    import typing

    def TypeVar(name, *, default=None, **keywords):  # `default` is new in Python 3.13
        return typing.TypeVar(name, **keywords)


MYPY = False  # and true to mypy
Made = TypeVar("Made", covariant=True)


class NumPyArray(Protocol[Made]):
    """Each library is known by a member that gives its own array. To import PyTorch is slow."""

    @property
    def base(self) -> Made | None: ...
    def __dlpack_device__(self, /) -> Any: ...


class Tensor(Protocol[Made]):
    def contiguous(self) -> Made: ...
    def __dlpack_device__(self, /) -> Any: ...


class Foreign(Protocol[Made]):
    """NumPy's and PyTorch's arrays fit the protocols below too, and mypy infers nothing from a
    union unless each part that fits has an answer. Every object has this member, with `Any`."""

    if MYPY:

        def __getattribute__(self, name: str, /) -> Made: ...


class DLPackArray(Foreign[Made], Protocol[Made]):
    def __dlpack_device__(self, /) -> Any: ...


class CudaArray(Foreign[Made], Protocol[Made]):
    @property
    def __cuda_array_interface__(self) -> Any: ...


class Buffer(Foreign[Made], Protocol[Made]):
    def __buffer__(self, flags: int, /) -> memoryview: ...


class TorchDType(Protocol):
    @property
    def is_floating_point(self) -> bool: ...


Array: TypeAlias = DLPackArray[Any] | CudaArray[Any] | Buffer[Any]
First: TypeAlias = (
    NumPyArray[Made] | Tensor[Made] | DLPackArray[Made] | CudaArray[Made] | Buffer[Made]
)
Output = TypeVar("Output", bound=Array)
New = TypeVar("New", bound=Array, default=Any)
Result = TypeVar("Result", bound=Array, default=New)
# Whether a reduction gives a NumPy scalar or a 0-d array depends on the device, not on a type.
Total = TypeVar("Total", bound=Array, default=Any)

Integer: TypeAlias = SupportsIndex
Scalar: TypeAlias = complex | SupportsFloat | SupportsComplex | Array
DType: TypeAlias = str | type[float | complex | np.inexact] | np.dtype[Any] | TorchDType

Trans: TypeAlias = Literal["N", "T", "C", "H", "n", "t", "c", "h"]
Uplo: TypeAlias = Literal["U", "L", "u", "l"]
Diag: TypeAlias = Literal["N", "U", "n", "u"]
Side: TypeAlias = Literal["L", "R", "l", "r"]
