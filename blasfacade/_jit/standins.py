"""Stand-ins: what a recorded function gets for its arrays. They have layouts, and no contents."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from blasfacade._errors import DTypeError
from blasfacade._jit.dtypes import DTYPES, DType, dtype_of
from blasfacade._jit.places import Place, Shape, Unknown, Write, refusal, subscript
from blasfacade._jit.promotion import rank_of
from blasfacade._jit.record import (
    CODES,
    place_overlaps_itself,
    places_overlap,
    register_stand_in,
)
from blasfacade._jit.recording import NUMPY, Element, Library, Recording
from blasfacade._jit.values import WAY_OUT, Traced, Value, as_operand, dtype_in, place_of
from blasfacade._routines.level1 import axpby, copy


class StandIn(Traced):
    """Its `_origin` is its position among the arguments, None for a temporary, or its parent and
    how to make it from that. With an `_unknown` index, its place is that for an index of 0."""

    __slots__ = ("_library", "_origin", "_unknown", "dtype")

    def __init__(
        self,
        recording: Recording,
        place: Place,
        library: Library,
        dtype: Any,
        origin: "int | tuple[StandIn, Callable[[Any], Any]] | None" = None,
        unknown: Unknown | None = None,
    ) -> None:
        self._scope, self._place, self._library, self.dtype = recording.scope, place, library, dtype
        self._origin, self._unknown = origin, unknown

    def __repr__(self) -> str:
        return f"<stand-in of shape {self.shape} and dtype {self.dtype}>"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a 0-d array")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    @property
    def T(self) -> "StandIn":
        return self._view(self._place.with_axes(range(self.ndim)[::-1]), operator.attrgetter("T"))

    @property
    def mT(self) -> "StandIn":
        if self.ndim < 2:
            raise refusal(f".mT needs two axes or more, but the shape is {self.shape}")
        order = [*range(self.ndim - 2), self.ndim - 1, self.ndim - 2]
        return self._view(self._place.with_axes(order), operator.attrgetter("mT"))

    def diagonal(self, offset: int = 0, *axes: Any, **named_axes: Any) -> "StandIn":
        if self.ndim != 2 or axes or named_axes:
            raise refusal("diagonal() takes a 2-D stand-in, and no axes; take one matrix at a time")
        place = self._place.diagonal(operator.index(offset))
        if self._library.name == "numpy":
            place = place._replace(read_only=True)
        return self._view(place, operator.methodcaller("diagonal", offset))

    def __getitem__(self, key: Any) -> Any:
        view = self._subscript(key)
        items = key if isinstance(key, tuple) else (key,)
        if view.shape or any(item is ... for item in items):
            return view
        value = view._as_value()
        place = view._reach()
        value._element = Element(place, value._scope, len(place.buffer.writes))
        value._view = None if self._library.has_snapshots else view
        return value

    def __setitem__(self, key: Any, source: Any) -> None:
        assign(self._subscript(key), source)

    def _subscript(self, key: Any) -> "StandIn":
        items = [self._read_index(item) for item in (key if isinstance(key, tuple) else (key,))]
        if sum(isinstance(item, Unknown) for item in (*items, self._unknown)) > 1:
            raise refusal("a view takes only one index value; copy the first view to a temporary")
        place, unknown = subscript(self._place, items)
        return self._view(place, operator.itemgetter(tuple(items)), unknown)

    def _read_index(self, item: Any) -> Any:
        if isinstance(item, slice):
            if any(isinstance(end, Traced) for end in (item.start, item.stop, item.step)):
                raise refusal("a slice cannot depend on a value, as shapes are fixed; use integers")
            if self._library.name == "torch" and (item.step or 0) < 0:
                raise refusal("PyTorch has no negative steps")
        elif isinstance(item, Value) and item._bounds is not None:
            return Unknown(item._use(), *item._bounds)
        elif item is not None and item is not ...:
            if isinstance(item, bool) or not isinstance(item, int | np.integer):
                raise refusal(
                    "a subscript takes integers, slices, None, ..., and one result of iamax or "
                    "iamin plus or minus a constant; index in any other way in bf.callback"
                )
            return int(item)
        return item

    def _view(
        self, place: Place, make: Callable[[Any], Any], unknown: Unknown | None = None
    ) -> "StandIn":
        recording = self._scope.require_open()
        return StandIn(
            recording, place, self._library, self.dtype, (self, make), unknown or self._unknown
        )

    def _reach(self) -> Place:
        """All that it may be, whatever its unknown index is."""
        return self._place if self._unknown is None else self._place.repeated(*self._unknown[1:])

    def _as_value(self) -> Value:
        recording = self._scope.require_open()
        if self.shape:
            raise refusal(
                f"a stand-in of shape {self.shape} takes no arithmetic; use bf.axpy, bf.scal, "
                f"bf.geam and the like, or {WAY_OUT}"
            )
        place = self._place if self._unknown is None else gather(self)._place
        library = None if self._library.has_snapshots else library_of_new(recording, self._library)
        return Value(recording, place, place.dtype.type, library)

    def _take_result(self, result: Value) -> "StandIn":
        assign(self, result)
        return self

    # The recorder's library calls these three.

    def _use(self) -> Place:
        self._scope.require_open()
        if self._unknown is not None:
            raise refusal(
                "a view by an index value serves only level 1 and assignment; copy it to a "
                "temporary from bf.zeros_like first"
            )
        return self._place

    def _empty(self, shape: Shape, code: int, fortran: bool = False) -> "StandIn":
        recording = self._scope.require_open()
        library = library_of_new(recording, self._library)
        place = recording.temporary(shape, DTYPES[code], fortran)
        return StandIn(recording, place, library, dtype_in(library, DTYPES[code]))

    def _note_write(self) -> None:
        self._place.buffer.writes.append(Write(self._reach()))


register_stand_in(StandIn)


def library_of_new(recording: Recording, library: Library) -> Library:
    if library.name != "dlpack":
        return library
    return NUMPY if recording.is_on_cpu else Library("cupy", library.like)


def over(recording: Recording, place: Place) -> StandIn:
    """For handing a place to a routine."""
    return StandIn(recording, place, recording.usual_library, place.dtype)


def gather(view: StandIn) -> StandIn:
    """A temporary with its contents."""
    copied = view._empty(view.shape, DTYPES.index(view._place.dtype))
    _move(view._scope.recording, copied._place, view._place, CODES.GATHER, view._unknown)
    return copied


def assign(target: StandIn, source: Any) -> None:
    recording, place = target._scope.require_open(), target._place
    if place.read_only or place_overlaps_itself(place):
        raise refusal("the target of an assignment is read-only or overlaps itself")
    if isinstance(source, StandIn) and source.shape:
        source._scope.require_open()
        _require_room(source._place.dtype, place)
        if source._unknown is not None or places_overlap(source._place, target._reach()):
            source = gather(source)
        origin = source._place
    else:
        operand, kind = as_operand(source)
        _require_room(dtype_of(kind), place)
        if isinstance(operand, Value) and operand._bounds and place.dtype.kind in "iu":
            for end in operand._bounds:
                recording.constant(end, place.dtype)  # which refuses one that does not fit
        origin = place_of(recording, operand, place.dtype)
        is_within = origin.buffer is place.buffer
        if place.shape and isinstance(operand, Value) and (is_within or origin.kind != place.kind):
            origin = recording.converted(origin, place.dtype)
    origin = origin.broadcast(place.shape)

    is_plain = target._unknown is None and 0 < len(place.shape) <= 2 and _suits_blas(place)
    if is_plain and origin.address == recording.constant(0, place.dtype).address:
        recording.call(axpby, 0, target, 0, target)
    elif is_plain and origin.kind == place.kind and _suits_blas(origin):
        recording.call(copy, over(recording, origin), target)
    else:
        _move(recording, place, origin, CODES.SCATTER, target._unknown)
        target._note_write()


def _suits_blas(place: Place) -> bool:
    is_floating = CODES.FLOATING >> place.kind & 1  # and neither swapped nor lazy
    return bool(is_floating) and place.is_aligned and not place.buffer.is_on_host


def _require_room(dtype: DType, target: Place) -> None:
    if rank_of(dtype) > rank_of(target.dtype):
        raise DTypeError(
            f"jit: {dtype} cannot be assigned to {target.dtype} without loss"
            + ("; take .real" if dtype.kind == "c" else "")
        )


def _move(
    recording: Recording, target: Place, source: Place, op: int, unknown: Unknown | None
) -> None:
    """`op` says which of the two has the unknown index, if there is one."""
    if not target.size:
        return
    cells, stride = [target.cell, source.cell], 0
    if unknown is not None:
        stride, moved = unknown.stride, op == CODES.GATHER
        cells[moved] = (target, source)[moved].repeated(0, 0, stride).cell
        cells.append(unknown.value.cell)
    axes = zip(target.shape, target.strides, source.strides, strict=True)
    recording.recorder.add_formula(
        CODES.ASSIGN if unknown is None else op,
        CODES.REALS,
        cells,
        False,
        stride,
        sorted(axes, key=lambda axis: -abs(axis[1])),
    )
