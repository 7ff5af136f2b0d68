"""`while_loop`, with and without a recording."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from blasfacade._errors import ArgumentError, DTypeError
from blasfacade._jit.dtypes import DType, dtype_of, held_type
from blasfacade._jit.places import Place, refusal
from blasfacade._jit.promotion import rank_of
from blasfacade._jit.record import CODES, current_recording
from blasfacade._jit.recording import Recording
from blasfacade._jit.results import rebuilt
from blasfacade._jit.scalars import filled, read_scalar
from blasfacade._jit.values import Value, as_operand, place_of
from blasfacade._jit.variables import Variables

MOST_STEPS = 2**63 - 1
INDEX, BOOL = np.dtype(np.int64), np.dtype(bool)
Function = Callable[[Any], Any]


def while_loop(condition: Function, body: Function, state: Any, *, max_steps: int) -> Any:
    """`state = body(state)` while `condition(state)`, in a form that `jit` can record.

    Args:
        condition: takes the state, and returns a scalar that is true to go on.
        body: takes the state and returns the next. It updates arrays in place, as outer
            variables, and under `jit` must not rebind them.
        state: a scalar, or a tuple of them.
        max_steps: an integer from 0, the most times that the body runs.

    Returns:
        The last state, as NumPy scalars or new 0-d GPU arrays, in the dtypes that the body returns.

    Example:
        >>> x = np.array([3.0, 4.0])
        >>> def halve(norm):
        ...     return bf.nrm2(bf.scal(0.5, x))
        >>> print(bf.while_loop(lambda norm: norm > 1, halve, bf.nrm2(x), max_steps=100))
        0.625
    """
    if isinstance(max_steps, bool) or not isinstance(max_steps, int | np.integer) or max_steps < 0:
        raise ArgumentError(f"while_loop: max_steps is {max_steps!r}, but an int from 0 is needed")
    recording = current_recording()
    if recording is not None:
        return _Loop(recording, condition, body, state, min(int(max_steps), MOST_STEPS)).record()
    model, items, steps = state, [*map(_own, _items_of(state, state))], 0
    while True:
        state = _shaped_like(model, items)
        if not read_scalar("while_loop: the condition", condition(state))[0] or steps == max_steps:
            break
        items, steps = [*map(_own, _items_of(body(state), model))], steps + 1
    # As under `jit`, the whole state comes back on the GPU if any of it does.
    like = next((each for each in items if not isinstance(each, np.generic)), None)
    if like is not None:
        items = [filled(like, (), x.dtype, x) if isinstance(x, np.generic) else x for x in items]
    return _shaped_like(model, items)


def _items_of(state: Any, model: Any) -> Sequence[Any]:
    counts = [len(each) if isinstance(each, tuple) else None for each in (state, model)]
    if isinstance(state, list):
        raise ArgumentError("while_loop: the state is a list, but a scalar or a tuple is needed")
    if counts[0] != counts[1] or state is None:
        wanted = "one scalar" if counts[1] is None else f"a tuple of {counts[1]} scalars"
        raise ArgumentError(f"while_loop: the state is {state!r}, but {wanted} is needed")
    return state if isinstance(state, tuple) else [state]


def _shaped_like(model: Any, items: Sequence[Any]) -> Any:
    if not isinstance(model, tuple):
        return items[0]
    return rebuilt(type(model) if hasattr(model, "_make") else tuple, items)


def _own(given: Any) -> Any:
    if isinstance(given, np.floating):
        return given
    scalar, kind, is_on_gpu = read_scalar("while_loop: the state", given)
    return filled(scalar, (), np.dtype(kind), scalar) if is_on_gpu else np.dtype(kind).type(scalar)


def _held_dtypes(operands: Sequence[tuple[Any, type]]) -> list[DType]:
    return [np.dtype(held_type(kind)) for _, kind in operands]


class _Loop:
    def __init__(
        self, recording: Recording, condition: Function, body: Function, state: Any, max_steps: int
    ) -> None:
        self.recording, self.condition, self.body = recording, condition, body
        self.model, self.max_steps = state, max_steps

    def record(self) -> Any:
        """Again if need be, until the state has the dtypes that the body returns for it."""
        recording = self.recording
        operands = [as_operand(each) for each in _items_of(self.model, self.model)]
        dtypes = _held_dtypes(operands)
        starts = [
            recording.converted(x._use(), dtype) if isinstance(x, Value) else x
            for (x, _), dtype in zip(operands, dtypes, strict=True)
        ]
        mark, tried = recording.recorder.mark(), []
        recording.uncapturable = "a loop"
        while dtypes not in tried:
            slots = [self._start(*each) for each in zip(starts, dtypes, strict=True)]
            tried.append(dtypes)
            dtypes = self._record_once(slots)
            if dtypes == tried[-1]:
                return self._state_in(slots)
            recording.recorder.rewind(mark)
        raise DTypeError("while_loop: the dtypes of the state change at each step; keep them fixed")

    def _start(self, start: Any, dtype: DType) -> Place:
        own = start.dtype if isinstance(start, Place) else dtype_of(np.asarray(start).dtype)
        if rank_of(own) > rank_of(dtype) or dtype == BOOL != own:
            if isinstance(start, Place) or start not in (0, 1):
                raise DTypeError(
                    f"while_loop: the state starts as {own}, but the body returns {dtype}, which "
                    "cannot hold that; start it in the same dtype"
                )
            start = bool(start)
        slot = self.recording.temporary((), dtype)
        source = start if isinstance(start, Place) else self.recording.constant(start, dtype)
        self.recording.assign(slot, source)
        return slot

    def _state_in(self, slots: Sequence[Place]) -> Any:
        values = [Value(self.recording, slot, slot.dtype.type) for slot in slots]
        return _shaped_like(self.model, values)

    def _record_once(self, slots: Sequence[Place]) -> list[DType]:
        """Returns the dtypes that the body does. Unless they are the slots', nothing is of use."""
        recording = self.recording
        variables = Variables(recording, all_names=True)
        variables.add(self.condition, self.body)
        first_use = len(recording.used_elements)
        steps = self._start(0, INDEX)
        self._record_test(CODES.ENTER, slots, steps)
        with recording.inner_scope():
            returned = self.body(self._state_in(slots))
            if name := variables.first_changed():
                raise refusal(
                    f"a loop's body rebinds or changes {name}, but it is recorded only once; "
                    "update arrays in place, as with bf.swap or bf.copy, and carry scalars as the "
                    "state"
                )
            operands = [as_operand(each) for each in _items_of(returned, self.model)]
            dtypes = _held_dtypes(operands)
            sources = [place_of(recording, x, dtype_of(kind)) for x, kind in operands]
        if dtypes != [slot.dtype for slot in slots]:
            return dtypes
        # Items of the state may trade places.
        buffers = {slot.buffer for slot in slots}
        sources = [
            recording.converted(x, x.dtype) if x.buffer in buffers and x is not slot else x
            for x, slot in zip(sources, slots, strict=True)
        ]
        for slot, source in zip(slots, sources, strict=True):
            if source is not slot:
                recording.assign(slot, source)
        cells = [steps.cell, steps.cell, recording.constant(1, INDEX).cell]
        recording.recorder.add_formula(CODES.PLUS, CODES.INTEGERS, cells, False)
        self._record_test(CODES.REPEAT, slots, steps)
        # The next step would use these after this one's writes.
        for element in recording.used_elements[first_use:]:
            if element.scope.is_open:
                element.require_unchanged()
        return dtypes

    def _record_test(self, kind: int, slots: Sequence[Place], steps: Place) -> None:
        recording = self.recording
        with recording.inner_scope():
            holds, own_type = as_operand(self.condition(self._state_in(slots)))
            test = place_of(recording, holds, dtype_of(own_type))
        limit = recording.constant(self.max_steps, INDEX)
        has_steps = recording.compute(CODES.LESS, CODES.INTEGERS, BOOL, steps, limit)
        goes_on = recording.compute(CODES.SELECT, CODES.REALS, BOOL, has_steps, test, has_steps)
        recording.recorder.add_control(kind, goes_on.address)
