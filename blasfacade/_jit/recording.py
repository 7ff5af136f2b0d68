"""The state of one recording: its buffers and constants, and which scopes are still open."""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from blasfacade._jit.dtypes import BFLOAT16, CODE_OF, DType
from blasfacade._jit.places import Buffer, Cell, Place, Shape, refusal
from blasfacade._jit.record import CODES, Recorder, current_recording, places_overlap

# Makes something real from a call's arrays, and from its numbers on the host.
Recipe = Callable[[list[Any], bytes], Any]


class Library(NamedTuple):
    """Whose arrays a stand-in is for. New ones are made like the argument `like`."""

    name: str
    like: int = -1

    @property
    def has_snapshots(self) -> bool:
        """Whether an element is a number, and not a view."""
        return self.name == "numpy"


NUMPY = Library("numpy")


@dataclasses.dataclass(slots=True, eq=False)
class Scope:
    """A function or a loop's body. What it makes ends with it."""

    recording: "Recording"
    is_open: bool = True

    def require_open(self) -> "Recording":
        current: Recording | None = current_recording()
        if not self.is_open or current is not self.recording:
            raise refusal(
                "a stand-in or value is used outside the loop's body, the call or the thread that "
                "made it; return it, as state or as a result, or pass it to bf.callback"
            )
        return self.recording


@dataclasses.dataclass(slots=True, eq=False)
class Element:
    """The memory that a value was taken from, which must stay as it is while the value is used."""

    place: Place
    scope: Scope
    writes_seen: int

    def require_unchanged(self) -> None:
        writes = self.place.buffer.writes
        if any(places_overlap(self.place, write.place) for write in writes[self.writes_seen :]):
            raise refusal(
                "an element is used after a write that may have changed it, and array libraries "
                "differ on what it then is; save it first, as in a[k, k] * 1, or take it again"
            )
        self.writes_seen = len(writes)


class Recording:
    take_call: Callable[[Any, list[Any], dict[str, Any]], Any]

    def __init__(self, recorder: Recorder, is_on_cpu: bool, arguments: int, usual: Library) -> None:
        self.recorder, self.is_on_cpu, self.usual_library = recorder, is_on_cpu, usual
        self.scope = self.outermost = Scope(self)
        self.diverts_calls = True
        self.used_elements: list[Element] = []
        self.callbacks: list[Recipe] = []
        self.roots: list[Any] = []  # the function and its real arguments
        self.older: set[int] | None = None  # the ids of all that those can reach
        self.callback_variables: Any = None
        self.uncapturable: str | None = None
        self.made: dict[Buffer, tuple[int, Library]] = {}
        self._arguments = arguments
        self._host = Buffer(is_on_host=True)
        self._constants: dict[bytes, int] = {}
        self._host_results: dict[tuple[Any, ...], Place] = {}

    @property
    def is_open(self) -> bool:
        return self.outermost.is_open

    @contextlib.contextmanager
    def inner_scope(self) -> Iterator[None]:
        outer, self.scope = self.scope, Scope(self)
        try:
            yield
        finally:
            self.scope.is_open, self.scope = False, outer

    def call(self, routine: Any, /, *values: Any, **keywords: Any) -> Any:
        """A routine itself, which submits its jobs to the recorder."""
        self.diverts_calls = False
        try:
            return routine(*values, **keywords)
        finally:
            self.diverts_calls = True

    def temporary(self, shape: Shape, dtype: DType, fortran: bool = False) -> Place:
        sizes = [max(length, 1) for length in shape]
        strides = [
            dtype.itemsize * math.prod(sizes[:axis] if fortran else sizes[axis + 1 :])
            for axis in range(len(shape))
        ]
        buffer, address = Buffer(), self.recorder.new_buffer(dtype.itemsize * math.prod(shape))
        buffer.whole = Place(buffer, address, shape, tuple(strides), CODE_OF[dtype], dtype.itemsize)
        return buffer.whole

    def host_number(self, dtype: DType) -> Place:
        return self._on_host(self.recorder.new_number(), dtype)

    def constant(self, number: Any, dtype: DType) -> Place:
        if dtype is BFLOAT16:
            return self.converted(self.constant(number, np.dtype(float)), dtype)
        try:
            with np.errstate(over="ignore"):
                data = np.array(number, dtype).tobytes()
        except OverflowError:
            raise refusal(f"{number} does not fit {dtype}") from None
        if data not in self._constants:
            self._constants[data] = self.recorder.new_constant(data)
        return self._on_host(self._constants[data], dtype)

    def _on_host(self, address: int, dtype: DType) -> Place:
        return Place(self._host, address, (), (), CODE_OF[dtype], dtype.itemsize)

    def compute(self, op: int, domain: int, dtype: DType, *operands: Place) -> Place:
        """A new number. One that follows from host numbers alone is found there, once."""
        cells = [each.cell for each in operands]
        if not all(each.buffer.is_on_host for each in operands):
            return self._fill(self.temporary((), dtype), op, domain, cells)
        key = op, domain, dtype, *cells
        if key not in self._host_results:
            self._host_results[key] = self._fill(self.host_number(dtype), op, domain, cells)
        return self._host_results[key]

    def _fill(self, result: Place, op: int, domain: int, cells: Sequence[Cell]) -> Place:
        self.recorder.add_formula(op, domain, [result.cell, *cells], True)
        return result

    def converted(self, source: Place, dtype: DType) -> Place:
        return self.compute(CODES.ASSIGN, CODES.REALS, dtype, source)

    def assign(self, target: Place, source: Place) -> None:
        """One number, to where a replay can change it."""
        self.recorder.add_formula(CODES.ASSIGN, CODES.REALS, [target.cell, source.cell], False)

    def position_of(self, buffer: Buffer, library: Library) -> int:
        """Among a call's arrays, of a temporary that each call is to make as an array."""
        return self.made.setdefault(buffer, (self._arguments + len(self.made), library))[0]
