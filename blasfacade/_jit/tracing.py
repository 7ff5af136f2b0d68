"""The decorator, and the first call, which runs the function on stand-ins."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from blasfacade._call.call import call_recorded
from blasfacade._errors import ArgumentError
from blasfacade._jit.calls import take_call
from blasfacade._jit.dtypes import dtype_of
from blasfacade._jit.places import Buffer, Place, refusal
from blasfacade._jit.record import (
    CODES,
    Arguments,
    Compiled,
    Record,
    Recorder,
    is_sequence,
    places_overlap,
)
from blasfacade._jit.recording import NUMPY, Library, Recipe, Recording
from blasfacade._jit.results import rebuilt, recipe_for
from blasfacade._jit.scalars import library_name
from blasfacade._jit.standins import StandIn, library_of_new
from blasfacade._jit.values import Value, as_operand

Function = TypeVar("Function", bound=Callable[..., Any])
WIDEST_ITEM = 16


def jit(function: Function) -> Function:
    """Record a function of BLAS calls at its first call, and replay it at compiled speed.

    It gives the same results as without the decorator, up to rounding, or raises before anything
    is written. Other Python in it runs only while it is recorded.

    Args:
        function: gets stand-ins for its arrays, which can be indexed and given to routines.
            Its floats and reductions are values known only at replay: they take arithmetic,
            `where` and `while_loop`, but not `if`. Its other arguments must be hashable.

    Returns:
        A function with the same signature. Other shapes, dtypes or layouts make a new record.

    Example:
        >>> @bf.jit
        ... def normalise(x):
        ...     return bf.scal(1 / bf.nrm2(x), x)
        >>> print(normalise(np.array([3.0, 4.0])))
        [0.6 0.8]
    """
    if not callable(function):
        raise ArgumentError(f"jit: {function!r} cannot be called, but a function is needed")
    return cast(Function, Compiled(function, _record))


def _record(
    function: Callable[..., Any], values: Sequence[Any], named: dict[str, Any], given: Arguments
) -> Record:
    layouts = [given.layout_of(number) for number in range(len(given.arrays))]
    recorder = Recorder(given.device, bytes(layout[0] % WIDEST_ITEM for layout in layouts))
    libraries = [
        NUMPY if library_name(array) == "numpy" else Library(library_name(array), number)
        for number, array in enumerate(given.arrays)
    ]
    recording = Recording(recorder, given.device == CODES.HOST, len(layouts), NUMPY)
    recording.usual_library = library_of_new(recording, [*libraries, NUMPY][0])
    recording.take_call = functools.partial(take_call, recording)

    leaders = _find_leaders(given)
    twins = {second: first for first, second, _, is_same in given.overlaps[::-1] if is_same}
    buffers = {leader: Buffer() for leader in leaders}
    stand_ins: list[StandIn] = []
    for number, (address, *layout) in enumerate(layouts):
        leader, dtype = leaders[number], getattr(given.arrays[number], "dtype", None)
        address += recorder.address_of_argument(leader) - layouts[leader][0]
        place = Place(buffers[leader], address, *cast(Any, layout))
        made = StandIn(recording, place, libraries[number], dtype, number)
        stand_ins.append(stand_ins[twins[number]] if number in twins else made)
    kinds = [as_operand(each)[1] for each in given.floats]
    floats = [Value(recording, recording.host_number(dtype_of(kind)), kind) for kind in kinds]

    recording.roots = [function, *values, *named.values()]
    swap = _Substitution((given.arrays, stand_ins), (given.floats, floats))
    values, named = [*map(swap, values)], {name: swap(each) for name, each in named.items()}

    def run() -> Recipe | None:
        result = function(*values, **named)
        swap.require_lists_unchanged()
        if recording.callback_variables and (name := recording.callback_variables.first_changed()):
            raise refusal(
                f"a callback reads {name}, which changes before the callback is replayed; pass it "
                "as an argument of bf.callback"
            )
        return None if result is None else recipe_for(recording, result, True)

    try:
        recipe = call_recorded(recording, run)
    finally:
        # The recording lasts until a collection, and must not keep arrays alive meanwhile.
        recording.outermost.is_open, recording.roots, recording.callback_variables = False, [], None
    written = [number for number, each in enumerate(stand_ins) if _may_be_written(each)]
    made_arrays = [_describe(buffer, library) for buffer, (_, library) in recording.made.items()]
    return Record(
        recorder, made_arrays, written, recording.callbacks, recipe, recording.uncapturable
    )


def _find_leaders(given: Arguments) -> list[int]:
    """For each array, the first of those that it overlaps, directly or not. They share a buffer."""
    leaders = [*range(len(given.arrays))]

    def find(number: int) -> int:
        while leaders[number] != number:
            leaders[number] = leaders[leaders[number]]
            number = leaders[number]
        return number

    for first, second, _, _ in given.overlaps:
        low, high = sorted((find(first), find(second)))
        leaders[high] = low
    return [find(number) for number in range(len(leaders))]


def _may_be_written(argument: StandIn) -> bool:
    place = argument._place
    return any(x.is_certain and places_overlap(place, x.place) for x in place.buffer.writes)


def _describe(buffer: Buffer, library: Library) -> tuple[int, int, tuple[int, ...], int, bool]:
    whole = cast(Place, buffer.whole)
    is_fortran = len(whole.shape) == 2 and whole.strides[0] < whole.strides[1]
    return whole.address >> CODES.WINDOW_BITS, library.like, whole.shape, whole.kind, is_fortran


class _Substitution:
    """Puts stand-ins and values in place of arrays and floats, met in the order they were found."""

    def __init__(self, *replacements: tuple[Sequence[Any], Sequence[Any]]) -> None:
        self._queues = [[*zip(old, new, strict=True)][::-1] for old, new in replacements]
        self._lists: list[tuple[list[Any], list[Any]]] = []

    def __call__(self, argument: Any) -> Any:
        for queue in self._queues:
            if queue and queue[-1][0] is argument:
                return queue.pop()[1]
        if not is_sequence(argument):
            return argument
        items = [*map(self, argument)]
        made = rebuilt(type(argument), items)
        if isinstance(made, list):
            self._lists.append((made, items))
        return made

    def require_lists_unchanged(self) -> None:
        for made, items in self._lists:
            if [*map(id, made)] != [*map(id, items)]:
                raise refusal("the function changes a list that it was given; return a new one")
