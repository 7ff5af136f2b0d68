"""One call's operands, scalars and flags, drawn as a routine's formula asks for them."""

from dataclasses import dataclass

import numpy as np

from . import layouts
from .choices import Choices
from .exact import Exact
from .mixes import Mix, converted, finfo

OTHER_PRECISION = {"f": "d", "d": "f", "F": "D", "D": "F"}
SCALAR_SOURCES = ("python", "python", "python", "numpy", "host_0d", "device", "device")
SCALAR_TYPES = ("same", "same", "same", "other_precision", "real", "integer")
LONG_ARRAYS = {3: [(3, 2, 1100), (513, 3, 4), (5, 130, 33)]}


@dataclass
class Operand:
    values: np.ndarray
    layout: layouts.Layout | None  # None for an output that the routine is to allocate
    is_output: bool = False
    used: np.ndarray | bool = True  # the cells that belong to it; the rest hold poison
    unread: np.ndarray | bool = False  # cells that hold poison although they belong to it
    real_cells: np.ndarray | bool = False  # where the result's imaginary part must be exactly 0
    zero_unit_strides: bool = False  # an axis of length 1 gets stride 0, as from `v[:, None]`

    @property
    def shape(self):
        return self.layout.shape(self.values.shape)

    @property
    def dtype(self):
        return self.values.dtype.newbyteorder() if self.layout.swapped else self.values.dtype

    @property
    def strides(self):
        strides = self.layout.strides(self.values.shape, self.values.itemsize)
        if self.zero_unit_strides:
            return tuple(s * (n != 1) for n, s in zip(self.shape, strides, strict=True))
        return strides

    @property
    def reach(self):
        """The bytes that it occupies before and after the address of its first element."""
        spans = [max(n - 1, 0) * s for n, s in zip(self.shape, self.strides, strict=True)]
        return -sum(s for s in spans if s < 0), sum(s for s in spans if s > 0) + self.dtype.itemsize

    def within(self, memory, offset):
        view = np.ndarray(self.shape, self.dtype, memory, offset, self.strides)
        return view.squeeze(int(self.layout.upright == "column")) if self.layout.upright else view

    def as_stored(self, values):
        """Values as a lazy view stores them. It is its own inverse."""
        return {None: np.asarray, "conj": np.conj, "neg": np.negative}[self.layout.lazy](values)


class Case(Choices):
    def __init__(self, backend, routine, dtype, coverage, pinned):
        super().__init__(coverage, pinned)
        self.backend, self.routine, self.mix = backend, routine, Mix(dtype)
        self.dtype, self.stored = self.mix.computed, self.mix.of_arrays(routine)
        self.is_complex, self.real_dtype = self.dtype.kind == "c", np.finfo(self.dtype).dtype
        self.operands, self.arguments, self.scalars = {}, {}, {}
        self.may_stage = backend.name == "offload"
        self.order_groups = []  # operands that may be staged unless they have one order
        self.result_dtype = self.dtype
        self.made["seed"] = pinned.get("seed", coverage.random.randrange(10**6))
        self.rng = np.random.default_rng(self.made["seed"])
        self.overlap = self.choose("overlap", ()) if "overlap" in pinned else None
        self.fence = self.choose("fence", ()) if "fence" in pinned else None
        if "threads" in pinned:
            self.made["threads"] = pinned["threads"]
        self.integers = "integers" in pinned and self.choose("integers", ())
        self.overlap_unit = max(dtype.itemsize for dtype in self.mix.stored)
        if self.mix.is_named:
            spellings = backend.spellings(self.dtype)
            self.arguments["dtype"] = spellings[self.rng.integers(len(spellings))]
        expected = self.evaluate()
        self.expected = expected if isinstance(expected, dict) else {self.target: expected}

    def evaluate(self):
        return self.routine.formula(self)

    @property
    def outputs(self):
        return [name for name, operand in self.operands.items() if operand.is_output]

    @property
    def target(self):
        return self.outputs[0]

    def random(self, shape, dtype):
        """Parts of magnitude 1/4 to 1, or small integers, so that every term of a sum matters."""
        size, real = (*shape, 2 if dtype.kind == "c" else 1), finfo(dtype).dtype
        if self.integers:
            parts = np.array([-3, -2, -1, 1, 2, 3], real)[self.rng.integers(0, 6, size, np.uint8)]
        else:
            parts = self.rng.uniform(-0.75, 0.75, size)
            parts += np.copysign(0.25, parts)
        return parts.astype(real, copy=False).view(dtype).reshape(shape)

    def as_read(self, values):
        """Small integers need no long double, which is slow."""
        single = np.dtype("complex64" if self.is_complex else "float32")
        return Exact.of(values.astype(single if self.integers else self.dtype, copy=False))

    def holds_complex(self, name):
        return self.stored.get(name, self.dtype).kind == "c"

    def flag(self, name, letters):
        letter = self.choose(name, list(letters))
        spellings = [letter, letter, letter.lower(), *"Hh" * (letter == "C")]
        self.arguments[name] = spellings[self.rng.integers(len(spellings))]
        return letter

    def scalar(self, name, real=False, host_zero=False):
        dtype = self.real_dtype if real else self.dtype
        # 0.5j and 1 + 0.5j pass for 0 and 1 if only the real part is compared.
        values = ["any"] * 5 + [0, 1] + [0.5j, 1 + 0.5j] * (dtype.kind == "c")
        values += [0, 0, 1] * (name == "beta")
        if host_zero:
            self.made |= {name: 0, f"{name}_from": "python"}
        value = self.choose(name, values)
        source = self.choose(f"{name}_from", SCALAR_SOURCES)
        kinds = SCALAR_TYPES + ("half",) * bool(self.stored)
        kind = self.choose(f"{name}_type", kinds if value in ("any", 0, 1) else ["same"])
        given = {
            "same": dtype,
            "other_precision": np.dtype(OTHER_PRECISION[dtype.char]),
            "real": self.real_dtype,
            "integer": np.dtype("int64"),
            "half": self.mix.half,
        }[kind]
        general = self.random((), dtype if kind == "integer" else given) * 2
        number = np.array(value if value != "any" else -2 if kind == "integer" else general, given)
        if source == "device":
            self.operands[name] = Operand(number, layouts.LAYOUTS["offset"])
        else:
            self.arguments[name] = {"python": number.item(), "numpy": number[()]}.get(
                source, number
            )
        self.scalars[name] = number.astype(dtype)
        return self.as_read(self.scalars[name])

    def on_device(self, name):
        return self.backend.on_device and name in self.operands

    def is_host_zero(self, name):
        return name in self.scalars and self.scalars[name] == 0 and not self.on_device(name)

    def layout(self, name, family, rank, broadcasts, optional=False):
        direct_only = self.choose("views", ("direct", "direct", "any")) == "direct"
        names = [
            key
            for key, layout in family.items()
            if self.backend.supports(layout)
            and (broadcasts or layout.broadcast is None)
            and (self.holds_complex(name) or layout.lazy != "conj")
            and (not direct_only or layout.is_direct(min(rank, 2)))
        ]
        chosen = self.choose(name, names + [None] * optional * max(1, len(names) // 6))
        if chosen is None:
            return None
        layout = layouts.LAYOUTS[chosen]
        assert self.backend.supports(layout), f"{self.backend} has no {chosen} arrays"
        self.may_stage |= not layout.is_direct(rank)
        self.may_stage |= name == "ab" and layout.order != "F"
        self.may_stage |= name == "ap" and (layout.step != 1 or bool(layout.flip))
        return layout

    def operand(self, name, shape, layout, values=None, **properties):
        """Record an operand and return its values."""
        dtype = self.stored.get(name, self.dtype)
        if layout is None and self.mix.is_named:
            dtype = self.dtype
        if values is None:
            values = self.random(shape, dtype)
        if name in self.stored:
            values = converted(values, dtype)
            self.result_dtype = dtype if properties.get("is_output") else self.result_dtype
        if layout is None:
            values = np.zeros_like(values)
        elif layout.broadcast is not None and values.size:
            values = np.broadcast_to(values.take([0], layout.broadcast), shape)
            properties["used"] = True
        operand = Operand(values, layout, zero_unit_strides=self.rng.random() < 0.3, **properties)
        if self.overlap and operand.is_output:
            self.adopt_overlapping_values(operand)
        self.operands[name] = operand
        return operand.values

    def adopt_overlapping_values(self, output):
        """Where the output lies over another operand, it starts with that operand's values."""
        other, shift = self.operands[self.overlap[0]], self.overlap[1] * self.overlap_unit
        middle = sum(other.reach) + sum(output.reach) + abs(shift)
        memory = np.zeros(2 * middle, np.uint8)
        output.within(memory, middle + shift)[...] = output.values
        other.within(memory, middle)[...] = other.values
        output.values = output.within(memory, middle + shift).copy()

    def input(self, name, *shape, family=None, unread=None, values=None):
        layout = self.layout(name, family or layouts.BY_RANK[len(shape)], len(shape), True)
        unread = self.is_host_zero("alpha") if unread is None else unread
        return self.as_read(self.operand(name, shape, layout, values, unread=unread))

    def vector(self, name, n, **keywords):
        return self.input(name, n, family=layouts.VECTOR, **keywords)

    def output(self, name, *shape, family=None, beta=None, **properties):
        """The output's old values, times a scalar beta if that is "real" or "any"."""
        optional = self.routine.defaults.get(name, 0) is None and not self.overlap
        optional &= properties.pop("optional", True) and self.pinned.get("beta", 0) == 0
        family = family or layouts.BY_RANK[len(shape)]
        layout = self.layout(name, family, len(shape), False, optional)
        if beta:
            factor = self.scalar("beta", beta == "real", host_zero=layout is None)
            properties["unread"] = bool(factor.value == 0)
        old = self.as_read(self.operand(name, shape, layout, is_output=True, **properties))
        return factor * old if beta else old

    def output_vector(self, name, n, **keywords):
        return self.output(name, n, family=layouts.VECTOR, **keywords)

    def reduction(self, dtype):
        """Declare a 0-d result, which goes to `out` in some cases."""
        self.result_dtype = np.dtype(dtype)
        layouts_of_out = (
            [None, "contiguous", "offset"] if "out" in self.routine.defaults else [None]
        )
        layout = layouts.LAYOUTS.get(self.choose("out", layouts_of_out))
        self.operand("out", (), layout, np.zeros((), dtype), is_output=True, unread=True)

    def level1_shape(self):
        pinned_rank = sum(name in self.pinned for name in "lmn")
        rank = self.choose("rank", [pinned_rank] if pinned_rank else [1] * 8 + [2] * 5 + [3, 3, 0])
        names = "lmn"[3 - rank :]
        return self.sizes(names, lambda *sizes: 8 * np.prod(sizes), LONG_ARRAYS.get(rank))

    def staged_unless_one_order(self, *names):
        self.order_groups.append(names)

    def order_of(self, name):
        """C or F, or None for an output to be allocated where the contract leaves it open."""
        if layout := self.operands[name].layout:
            return layout.order
        matrices = [op for op in self.operands.values() if op.values.ndim > 1 and op.layout]
        if not matrices:
            return "C"
        first = matrices[0]
        is_clear = first.layout.is_direct(first.values.ndim) and min(first.shape) > 1
        if self.routine.name == "gemv_batched" or self.operands[name].values.ndim > 2:
            is_clear &= first.layout.order == "C"
        return first.layout.order if is_clear else None

    @property
    def must_not_stage(self):
        mixed = any(len({*map(self.order_of, names)}) > 1 for names in self.order_groups)
        return not (self.may_stage or mixed or self.overlap)
