"""Operands whose memory repeats a short vector, so the host knows each entry without a transfer."""

import math
from contextvars import copy_context
from functools import cache, partial
from typing import Any

import numpy as np

import blasfacade as bf

from ..machine import Machine, on_host
from ..suite import Call
from .problem import GAP, RESULTS, Form, Problem

PERIOD = 10_007  # a prime, so that no stride keeps meeting the same values


@cache
def noise(dtype: str, seed: str) -> Any:
    rng = np.random.default_rng(list(seed.encode()))
    real, imaginary = rng.uniform(-1, 1, (2, PERIOD))
    return (real + 1j * imaginary if dtype.startswith("complex") else real).astype(dtype)


@cache
def near_unit_circle(dtype: str) -> Any:
    """Hundreds of products or solves with such a diagonal leave the data ordinary."""
    values = noise(dtype, "diagonal")
    return (values / abs(values) * (1 + 0.02 * values[::-1].real)).astype(dtype)


def under_options(call: Call, **options: Any) -> Call:
    """Entering a `with` block for each call would take longer than a small call does."""
    with bf.options(**options):
        return partial(copy_context().run, call)


def strided_copy(source: Any, target: Any) -> Any:
    """By the vendor, so that no kernel is compiled for it."""
    with bf.options(vendor_only=True):
        return bf.copy(source, target)


class Operand:
    def __init__(self, machine: Machine, problem: Problem, form: Form, owner: str = "") -> None:
        self.machine, self.problem, self.form = machine, problem, form
        dtype = problem.dtype
        if form.name == "out":
            real = np.finfo(dtype).dtype.name
            result = RESULTS.get(problem.routine, dtype if "dot" in problem.routine else real)
            self.array = machine.tiled(np.zeros(1, result), 1).reshape(())
            return
        self.values = noise(dtype, form.name)
        self.diagonals: dict[int, Any] = {}  # by row less column: what repeats along it instead
        if form.reach and problem.family == "triangle":
            self.values = self.values * (0.1 / math.sqrt(1 + sum(form.reach)))
            self.diagonals = {0: near_unit_circle(dtype)}
            if problem.undamped:
                self.diagonals = {
                    d if form.reach[0] else -d: np.full(
                        PERIOD, (-1) ** d * math.comb(problem.k, d), dtype
                    )
                    for d in range(problem.k + 1)
                }
        self.memory = machine.repeated(self.values, form.span, owner + form.name)
        self.start = GAP // 2 * (len(form.shape) == 2 and form.layout.endswith("block"))
        if len(form.shape) == 1:
            self.array, self.strides = self.memory[:: form.step], (form.step,)
        else:
            order = 1 if form.layout.startswith("C") else -1
            lines, length = form.shape[::order]
            cells = self.memory.reshape(lines, -1)[:, self.start : self.start + length]
            self.array = cells if order == 1 else cells.T
            self.strides = (form.span // lines, 1)[::order]
        for distance, values in self.diagonals.items():
            self.set_diagonal(distance, values)

    def index(self, i: Any, j: Any) -> tuple[Any, ...]:
        """Where the array has that entry of the stored matrix."""
        form = self.form
        if form.name == "ap" and form.reach:
            return (i + j * (2 * form.rows - j - 1 if form.reach[0] else j + 1) // 2,)
        if form.name == "ab" and form.reach:
            return form.reach[1] + i - j, j
        return (i, j)[: form.rank]

    def offset(self, i: Any, j: Any) -> Any:
        return self.start + sum(map(math.prod, zip(self.index(i, j), self.strides, strict=True)))

    def set_diagonal(self, distance: int, values: Any) -> None:
        n = self.form.rows
        if self.form.name == "ap":
            # As words, so that one kernel scatters every dtype.
            words = np.resize(values, n).view("uint32").reshape(n, -1)
            places = self.offset(*[np.arange(n)] * 2)[:, None] * words.shape[1]
            places = (places + np.arange(words.shape[1])).ravel()
            send = self.machine.library.asarray
            self.memory.view("uint32")[send(places)] = send(words.ravel())
        else:
            first, second = self.offset(distance, 0), self.offset(distance + 1, 1)
            source = self.machine.repeated(values, n, "diagonal")
            strided_copy(source, self.memory[first :: second - first][:n])

    def __call__(self, i: Any, j: Any) -> Any:
        """The first values of these entries, as the formula sees them, in double precision."""
        form, routine = self.form, self.problem.routine
        i, j = np.broadcast_arrays(*((j, i) if form.transposed else (i, j)))
        below, above = form.reach or (math.inf, math.inf)
        outside = (i - j > below) | (j - i > above)
        if mirrored := form.reach is not None and routine[0] in "hs":
            i, j = np.where(outside, j, i), np.where(outside, i, j)
        entries = self.values[self.offset(i, j) % PERIOD].astype(complex)
        for distance, values in self.diagonals.items():
            entries = np.where(i - j == distance, values[j % PERIOD], entries)
        if form.reach and self.problem.options.get("diag") == "U":
            entries = np.where(i == j, 1, entries)
        if mirrored and routine[0] == "h":
            entries = np.where(i == j, entries.real, np.where(outside, entries.conj(), entries))
        entries = np.where((i - j > below) | (j - i > above), 0, entries)
        return entries.conj() if form.conjugated else entries

    def row(self, i: int) -> tuple[Any, Any]:
        """Columns that stand for all of that row, and for how many each stands."""
        form = self.form
        if form.reach:
            width = max(form.reach)
            return np.arange(max(0, i - width), min(form.rows, i + width + 1)), 1
        return periods(form.columns)

    def read(self, array: Any, rows: range, j: int) -> Any:
        """Part of a column, from an array that is stored as this operand is."""
        if self.form.name == "ap":
            (first,) = self.index(rows.start, j)
            part = array[first : first + len(rows)]
        else:
            index = (slice(rows.start, rows.stop), j)[: self.form.rank]
            part = array[index[::-1] if self.form.transposed else index]
        if not part.flags.c_contiguous:
            part = strided_copy(part, self.machine.library.empty(part.shape, part.dtype))
        return on_host(part).astype(complex)


def periods(length: int) -> tuple[Any, Any]:
    """The indices of one period, and how often each recurs within `length`."""
    indices = np.arange(min(length, PERIOD))
    return indices, (length - indices + PERIOD - 1) // PERIOD
