"""Where a stand-in or a value lies in a recording's buffers, and the views of such a place."""

import dataclasses
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from blasfacade._errors import ArgumentError, DTypeError, ShapeError
from blasfacade._jit.dtypes import DTYPES, DType
from blasfacade._jit.record import CODES

Shape = tuple[int, ...]
Cell = tuple[int, int]  # a number's address and kind


def refusal(text: str) -> ArgumentError:
    return ArgumentError(f"jit: {text}")


@dataclasses.dataclass(slots=True, eq=False)
class Buffer:
    """A temporary, some arguments that overlap, or the host's numbers."""

    is_on_host: bool = False
    whole: "Place | None" = None  # of a temporary
    writes: list["Write"] = dataclasses.field(default_factory=list)


class Place(NamedTuple):
    buffer: Buffer
    address: int
    shape: Shape
    strides: Shape
    kind: int
    itemsize: int
    read_only: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> DType:
        code: int = self.kind & CODES.DTYPE_BITS
        if code >= len(DTYPES):
            raise DTypeError(
                "jit: values and assignment take floats of 16 to 64 bits, complex64, complex128, "
                "integers and booleans; convert the array first"
            )
        return DTYPES[code]

    @property
    def is_aligned(self) -> bool:
        return not any(each % self.itemsize for each in (self.address, *self.strides))

    @property
    def cell(self) -> Cell:
        """Its first number, with a kind that holds for all."""
        return self.address, self.kind if self.is_aligned else self.kind | CODES.UNALIGNED

    def moved(self, offset: int, shape: Sequence[int], strides: Sequence[int]) -> "Place":
        buffer, address, _, _, kind, itemsize, read_only = self
        return Place(
            buffer, address + offset, tuple(shape), tuple(strides), kind, itemsize, read_only
        )

    def repeated(self, lowest: int, highest: int, stride: int) -> "Place":
        """With a first axis that takes it from so many strides on to so many."""
        return self.moved(
            lowest * stride, (highest - lowest + 1, *self.shape), (stride, *self.strides)
        )

    def with_axes(self, order: Sequence[int]) -> "Place":
        return self.moved(0, [self.shape[k] for k in order], [self.strides[k] for k in order])

    def diagonal(self, offset: int) -> "Place":
        (rows, cols), (down, across) = self.shape, self.strides
        top, left = max(-offset, 0), max(offset, 0)
        length = max(min(rows - top, cols - left), 0)
        return self.moved(top * down + left * across if length else 0, [length], [down + across])

    def broadcast(self, shape: Shape) -> "Place":
        """As the source of an assignment to that shape."""
        strides = [0] * len(shape)
        for axis in range(-len(self.shape), 0):
            if self.shape[axis] != 1:
                if -axis > len(shape) or self.shape[axis] != shape[axis]:
                    raise ShapeError(f"jit: shape {self.shape} cannot be assigned to shape {shape}")
                strides[axis] = self.strides[axis]
        return self.moved(0, shape, strides)


class Write(NamedTuple):
    place: Place
    is_certain: bool = True  # a callback may only read, and its library counts its own writes


class Unknown(NamedTuple):
    """An index that only a replay knows, from `lowest` to `highest`."""

    value: Any
    lowest: int
    highest: int
    stride: int = 0


def subscript(place: Place, key: Sequence[Any]) -> tuple[Place, Unknown | None]:
    """By basic indexing. An unknown index is taken for 0, and comes back with its stride."""
    dots = sum(item is ... for item in key)
    left_out = len(place.shape) - sum(item is not None for item in key) + dots
    if left_out < 0 or dots > 1:
        raise IndexError(f"too many indices for an array of shape {place.shape}")
    axes = zip(place.shape, place.strides, strict=True)
    kept, offset, unknown = [], 0, None
    for item in key:
        if item is None:
            kept.append((1, 0))
        elif item is ...:
            kept += [next(axes) for _ in range(left_out)]
        elif isinstance(item, slice):
            length, stride = next(axes)
            taken = range(*item.indices(length))
            offset += taken.start * stride if taken else 0
            kept.append((len(taken), stride * taken.step if len(taken) > 1 else stride))
        elif isinstance(item, Unknown):
            length, stride = next(axes)
            if not (0 <= item.lowest <= item.highest < length) and not (
                -length <= item.lowest <= item.highest < 0
            ):
                raise refusal(
                    f"an index value may be anything from {item.lowest} to {item.highest}, which "
                    f"does not fit an axis of length {length}; search only the part that may serve"
                )
            offset += length * stride if item.lowest < 0 else 0
            unknown = item._replace(stride=stride)
        else:
            length, stride = next(axes)
            if not -length <= item < length:
                raise IndexError(f"index {item} is out of bounds for an axis of length {length}")
            offset += operator.index(item) % length * stride
    kept += axes
    if len(kept) >= CODES.MAX_AXES:
        raise IndexError(f"a stand-in's view has fewer than {CODES.MAX_AXES} axes")
    return place.moved(offset, [axis[0] for axis in kept], [axis[1] for axis in kept]), unknown
