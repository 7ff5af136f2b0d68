"""All of a case's operands in one poisoned buffer, which crosses to the device once."""

import contextlib
import ctypes
import mmap
from types import SimpleNamespace

import numpy as np

from .mixes import finfo

LIBC = ctypes.CDLL(None)
GUARD = 256  # bytes round each operand, and the alignment of its place

# Signalling NaNs: reading one spoils the result, and any arithmetic on one changes its bits.
POISON = {
    "float16": np.uint16(0x7DA5),
    "bfloat16": np.uint16(0x7FA5),
    "float32": np.uint32(0x7FA5A5A5),
    "float64": np.uint64(0x7FF4A5A5A5A5A5A5),
}


class Arena:
    def __init__(self, case):
        self.case, self.backend = case, case.backend
        self.operands = {name: op for name, op in case.operands.items() if op.layout}
        self.offsets, size = self.arrange()
        poison = POISON[case.real_dtype.name]
        self.before = np.full(size // poison.itemsize, poison).view(np.uint8)
        for name in self.operands.keys() & case.stored.keys():
            self.poison_around(name)
        for name, operand in self.operands.items():
            # Where operands overlap, one's poison would be another's data.
            cells = True if case.overlap else operand.used & np.logical_not(operand.unread)
            place = self.within(self.before, name)
            np.copyto(place, operand.as_stored(operand.values), where=cells)
        self.memory = self.upload()
        self.arguments = dict.fromkeys(case.operands) | case.arguments
        self.arguments |= {name: self.view(name) for name in self.operands}

    def poison_around(self, name):
        """With the NaN of its own dtype."""
        (before, after), offset = self.operands[name].reach, self.offsets[name]
        poison = POISON[finfo(self.case.stored[name]).dtype.name]
        start, end = (rounded(offset + edge, 8) for edge in (-before - 64, after + 64))
        self.before[start:end].view(poison.dtype)[:] = poison

    def upload(self):
        return self.backend.array(self.before)

    def fenced(self):
        return contextlib.nullcontext()

    def arrange(self):
        offsets, end = {}, 0
        margin = max(sum(op.reach) for op in self.operands.values()) if self.case.overlap else 0
        for name, operand in self.operands.items():
            before, after = operand.reach
            start = rounded(end + GUARD + margin)
            # An output that starts at a real scalar must still be aligned for its own dtype.
            unit = self.case.overlap_unit if self.case.overlap else operand.dtype.itemsize
            offsets[name] = start + operand.layout.displacement(unit) + before
            end = offsets[name] + after + margin
        if self.case.overlap:
            other, shift = self.case.overlap
            offsets[self.case.target] = offsets[other] + shift * self.case.overlap_unit
        return offsets, rounded(end + GUARD)

    def within(self, memory, name):
        return self.operands[name].within(memory, self.offsets[name])

    def view(self, name, **changes):
        """The operand as an array of the back end. `changes` make a wrong one for error tests."""
        operand = self.operands[name]
        parts = {"shape": operand.shape, "strides": operand.strides, "dtype": operand.dtype}
        view = self.backend.view(self.memory, **{"offset": self.offsets[name]} | parts | changes)
        return self.backend.lazy(view, operand.layout.lazy) if operand.layout.lazy else view

    def call(self, function, **changes):
        """Positional arguments go in the contract's order, and plain defaults are left out."""
        routine, arguments = self.case.routine, self.arguments | changes
        for name, default in routine.defaults.items():
            value = arguments.setdefault(name, default)
            if isinstance(value, int | float | str | None) and value == default:
                del arguments[name]
        positional = []
        for name in routine.positional:
            if name not in arguments:
                break
            positional.append(arguments.pop(name))
        if "out" not in routine.defaults:
            arguments.pop("out", None)
        return function(*positional, **arguments)

    def collect(self, outputs=()):
        """The outputs' values, and a description of any other byte that changed."""
        after, values = self.backend.numpy(self.memory).copy(), {}
        for name in outputs:
            operand, place = self.operands[name], self.within(after, name)
            values[name] = operand.as_stored(place.astype(operand.values.dtype))
            np.copyto(place, self.within(self.before, name), where=operand.used)
        changed = np.flatnonzero(after != self.before)
        if not changed.size:
            return values, None
        starts = {name: int(changed[0]) - offset for name, offset in self.offsets.items()}
        return values, f"{changed.size} bytes changed; the first, counted from each start: {starts}"


class FencedArena(Arena):
    """Each NumPy operand has an inaccessible page at its "start" or its "end", during the call.

    Poison cannot show a read whose value is thrown away.
    """

    def arrange(self):
        assert not self.case.overlap, "overlapping operands cannot each have a fence"
        offsets, self.fences = {}, [0]
        for name, operand in self.operands.items():
            (before, after), unit = operand.reach, operand.dtype.itemsize
            misalignment = operand.layout.displacement(unit) % unit
            start = self.fences[-1] + mmap.PAGESIZE
            self.fences.append(rounded(start + before + after + unit, mmap.PAGESIZE))
            offsets[name] = {
                "start": start + misalignment + before,
                "end": self.fences[-1] - -misalignment % unit - after,
            }[self.case.fence]
        return offsets, self.fences[-1] + mmap.PAGESIZE

    def upload(self):
        memory = np.frombuffer(mmap.mmap(-1, self.before.size, mmap.MAP_PRIVATE), np.uint8)
        memory[:] = self.before
        return memory

    @contextlib.contextmanager
    def fenced(self):
        self.protect(0)
        try:
            yield
        finally:
            self.protect(mmap.PROT_READ | mmap.PROT_WRITE)

    def protect(self, access):
        for fence in self.fences:
            page = ctypes.c_void_p(self.memory.ctypes.data + fence)
            assert LIBC.mprotect(page, ctypes.c_size_t(mmap.PAGESIZE), access) == 0


def arena_of(backend, dtype, **operands):
    """For hand-written tests: call with its `arguments`, then `collect`."""
    case = SimpleNamespace(backend=backend, operands=operands, arguments={}, overlap=None)
    case.real_dtype = finfo(dtype).dtype
    halves = (name for name, operand in operands.items() if operand.dtype.name.endswith("float16"))
    case.stored = {name: operands[name].values.dtype for name in halves}
    return Arena(case)


def rounded(size, multiple=GUARD):
    return size + -size % multiple
