"""Checks the integer arguments of CTC, in each of their forms, and brings them to one."""

import operator
from collections.abc import Sequence, Sized
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from blasfacade._errors import ArgumentError, DTypeError, ShapeError
from blasfacade.nn._call import CtcCall, integer

Integers: TypeAlias = NDArray[np.int64]


class Targets(NamedTuple):
    blank: int
    frames: Integers  # of each sample, or 0 if they are fewer than its labels
    counts: Integers  # of each sample's labels
    labels: Integers  # of all samples, concatenated
    deadlines: Integers | None  # the last frame that may emit each label


def read_targets(
    call: CtcCall,
    labels: object,
    input_lengths: object,
    label_lengths: object,
    blank: int,
    label_starts: object,
    max_delay: int | None,
) -> Targets:
    length, batch, classes = call.shape
    blank = integer("blank", blank)
    if not 0 <= blank < classes:
        raise ArgumentError(f"blank is {blank}, but x has {classes} classes, numbered from 0")
    frames = np.full(batch, length)
    if input_lengths is not None:
        frames = read_lengths(call, "input_lengths", input_lengths)
        _refuse_length("input_lengths", frames, frames > length, f"x has {length} frames")
    given = None if label_lengths is None else read_lengths(call, "label_lengths", label_lengths)
    flat, counts = _ragged(call, "labels", labels, given)
    why = f"a class from 0 to {classes - 1} other than the blank, {blank}, is needed"
    _refuse_entry("labels", flat, counts, (flat < 0) | (flat >= classes) | (flat == blank), why)

    deadlines = None
    if label_starts is not None:
        next_starts = _next_starts(call, label_starts, given, counts, frames)
    if max_delay is not None:
        if (delay := integer("max_delay", max_delay)) < 0:
            raise ArgumentError(f"max_delay is {delay}, but 0 or more, or None, is needed")
        if label_starts is None:
            raise ArgumentError("max_delay is given, so label_starts is needed too")
        deadlines = np.minimum(next_starts + min(delay, length), length)
    return Targets(blank, np.where(counts > frames, 0, frames), counts, flat, deadlines)


def _is_sequence(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str | memoryview)


def _has_axes(value: object) -> bool:
    return bool(getattr(value, "ndim", isinstance(value, Sized) and not isinstance(value, str)))


def _integers(call: CtcCall, name: str, value: Any) -> Integers:
    if not _is_sequence(value):
        return call.fetch_integers(name, value)
    try:
        return np.fromiter(map(operator.index, value), np.int64, len(value))
    except TypeError as error:
        raise DTypeError(f"{name} needs to hold integers: {error}") from None
    except OverflowError:
        raise ArgumentError(f"{name} holds an integer that does not fit in 64 bits") from None


def read_lengths(call: CtcCall, name: str, value: object) -> Integers:
    lengths, batch = _integers(call, name, value), call.shape[1]
    if lengths.shape != (batch,):
        raise ShapeError(f"{name} has shape {lengths.shape}, but x has {batch} samples")
    _refuse_length(name, lengths, lengths < 0, "0 or more is needed")
    return lengths


def _refuse_length(name: str, lengths: Integers, wrong: NDArray[np.bool_], why: str) -> None:
    if wrong.any():
        raise ShapeError(f"{name}[{wrong.argmax()}] is {lengths[wrong.argmax()]}, but {why}")


def _refuse_entry(
    name: str, flat: Integers, counts: Integers, wrong: NDArray[np.bool_], why: str
) -> None:
    """Raise for the first wrong entry of concatenated rows, if there is one."""
    if wrong.any():
        place = wrong.argmax()
        row = np.searchsorted(counts.cumsum(), place, "right")
        raise ArgumentError(
            f"{name}[{row}][{place - counts[:row].sum()}] is {flat[place]}, but {why}"
        )


def _ragged(
    call: CtcCall, name: str, value: Any, counts: Integers | None
) -> tuple[Integers, Integers]:
    """The samples' rows concatenated, and their lengths. `counts` is label_lengths."""
    batch = call.shape[1]
    if _is_sequence(value) and value and _has_axes(value[0]):
        rows = [_integers(call, f"{name}[{n}]", row) for n, row in enumerate(value)]
        for n, row in enumerate(rows):
            if row.ndim != 1:
                raise ShapeError(f"{name}[{n}] has shape {row.shape}, but one axis is needed")
        flat, widths = np.concatenate(rows), np.array([len(row) for row in rows])
    else:
        flat = _integers(call, name, value)
        if flat.ndim not in (1, 2):
            raise ShapeError(f"{name} has shape {flat.shape}, but one or two axes are needed")
        if flat.ndim == 1:
            if counts is None and batch:
                raise ShapeError(f"{name} has no row for each sample, so label_lengths is needed")
            counts = np.zeros(0, np.int64) if counts is None else counts
            if (total := sum(counts.tolist())) != len(flat):
                raise ShapeError(f"{name} has length {len(flat)}, but label_lengths sum to {total}")
            return flat, counts
        flat, widths = flat.ravel(), np.full(len(flat), flat.shape[-1])
    if len(widths) != batch:
        raise ShapeError(f"{name} has {len(widths)} rows, but x has {batch} samples")
    if counts is None or (counts == widths).all():
        return flat, widths
    _refuse_length("label_lengths", counts, counts > widths, f"that row of {name} is shorter")
    padding = widths - counts
    return flat[np.arange(counts.sum()) + np.repeat(padding.cumsum() - padding, counts)], counts


def _next_starts(
    call: CtcCall, value: object, given: Integers | None, counts: Integers, frames: Integers
) -> Integers:
    """For each label, where the next one starts, or else its sample's length."""
    starts, lengths = _ragged(call, "label_starts", value, given)
    if (lengths != counts).any():
        n = (lengths != counts).argmax()
        raise ShapeError(
            f"label_starts[{n}] has length {lengths[n]}, but there are {counts[n]} labels"
        )
    following, used = np.roll(starts, -1), counts > 0
    following[counts.cumsum()[used] - 1] = frames[used]
    why = "starts need to rise strictly, from 0 or more to below their sample's input length"
    _refuse_entry("label_starts", starts, counts, (starts < 0) | (starts >= following), why)
    return following
