"""A batch of any routine: its formula, applied to one item after another.

A long axis holds a few distinct items in random order, so its length costs no more formulas.
"""

import numpy as np

from . import layouts
from .case import OTHER_PRECISION, Case, Operand
from .exact import Exact
from .routines import ROUTINES

BATCHED = [
    name
    for name, routine in ROUTINES.items()
    if {"a", "ab", "ap"} & {*routine.positional} and not name.endswith("batched")
]
AXES = [(1,), (2,), (3,), (7,), (37,), (131,), (0,), (2, 3), (5, 1), (1, 9), (3, 0), (2, 3, 2)]
ORDERS = range(1, 18)
SMALL = 16  # up to this order, the batch may be the fastest axis without staging
# An operand's own batch axes, from those of the call.
SHARES = {
    "whole": lambda axes: axes,
    "shared": lambda axes: (),
    "later": lambda axes: axes[1:],
    "first_is_1": lambda axes: (1, *axes[1:]),
    "last_is_1": lambda axes: (*axes[:-1], 1),
}


class BatchCase(Case):
    def evaluate(self):
        self.axes = self.choose("axes", ())
        most = {1: 5, 2: 3}.get(len(self.axes), 2)
        self.distinct = tuple(min(max(n, 1), most) for n in self.axes)
        self.labels = [self.rng.permutation(np.arange(n) % most) for n in self.axes]
        self.own_axes, self.layouts, self.ranks, self.drawn, self.factors = {}, {}, {}, {}, {}
        items = [Item(self, index) for index in np.ndindex(self.distinct)]
        for name in self.layouts:
            self.operands[name] = self.gathered(name, [item.operands[name] for item in items])
        self.may_stage |= not all(map(self.stays_in_place, self.layouts))
        self.order_groups, self.result_dtype = items[0].order_groups, items[0].result_dtype
        results = [item.expected[self.target] for item in items]
        value, size = (
            self.spread([np.broadcast_to(getattr(r, part), r.shape) for r in results], self.axes)
            for part in ("value", "size")
        )
        return Exact(value, size, max(result.roundings for result in results))

    def spread(self, parts, axes):
        """From a part for each distinct item, an array with these batch axes."""
        array = np.reshape(parts, (*self.distinct, *np.shape(parts[0])))
        missing = len(self.axes) - len(axes)
        array = array[(0,) * missing + (...,)]
        for axis, n in enumerate(axes):
            array = array.take([0] if n == 1 else self.labels[missing + axis], axis)
        return array

    def owner(self, name, index):
        """The first item that has the same part of this operand as the one at `index`."""
        axes, layout = list(self.own_axes[name]), self.layouts.get(name)
        if layout and layout.broadcast == 0:
            axes[0] = 1
        axes = [1] * (len(index) - len(axes)) + axes
        return tuple(i * (n != 1) for i, n in zip(index, axes, strict=True))

    def gathered(self, name, parts):
        axes, first = self.own_axes[name], parts[0]
        owners = [self.owner(name, index) for index in np.ndindex(self.distinct)]
        read = {owner for owner, part in zip(owners, parts, strict=True) if not part.unread}

        def cells(masks):
            return self.spread([np.broadcast_to(mask, first.values.shape) for mask in masks], axes)

        return Operand(
            self.spread([part.values for part in parts], axes),
            self.layouts[name],
            first.is_output,
            first.used,
            cells(owner not in read for owner in owners),
            cells(part.real_cells for part in parts),
            first.zero_unit_strides,
        )

    def share(self, name):
        shares = ["whole"] * 3 + [*SHARES] if self.choose("sharing", [True]) else ["whole"]
        return SHARES[self.choose(f"{name}_axes", shares)](self.axes)

    def lay_out(self, name, rank, is_output, optional):
        axes = self.own_axes[name] = self.axes if is_output else self.share(name)
        direct_only = self.choose("views", ("direct", "direct", "any")) == "direct"
        names = [
            key
            for key, layout in layouts.BATCHES.items()
            if self.backend.supports(layout)
            and (layout.broadcast is None or axes and not is_output)
            and (self.holds_complex(name) or layout.lazy != "conj")
            and not (direct_only and (layout.is_unusual or layout.step > 1 or -1 in layout.flip))
        ]
        optional = optional and self.inputs_say_the_batch(name)
        chosen = self.choose(name, names + [None] * 3 * optional)
        self.layouts[name], self.ranks[name] = chosen and layouts.LAYOUTS[chosen], rank

    def inputs_say_the_batch(self, output):
        """Rather than a smaller one, or a plain call with rows and columns for vectors."""
        inputs = {name: self.own_axes[name] for name in self.layouts if name != output}
        lengths = [self.made[size] for size in "mn" if size in self.made]
        is_upright = any(
            name in "xy" and len(axes) == 1 and 1 in (*axes, *lengths)
            for name, axes in inputs.items()
        )
        return np.broadcast_shapes(*inputs.values()) == self.axes and not is_upright

    def stays_in_place(self, name):
        layout, rank, axes = self.layouts[name], self.ranks[name], self.own_axes[name]
        if layout is None:
            return True
        if layout.is_unusual or name == "ab" and layout.order not in ("F", "stack"):
            return False
        if name in "xy":
            return True
        if layout.step > 1 or -1 in layout.flip or layout.flip and not axes:
            return False
        is_fastest = layout.order in ("F", "planes") or (layout.order, rank) == ("stack", 1)
        is_small = all(self.made.get(size, 0) <= SMALL for size in ("m", "n", "k", "kl", "ku"))
        return not (axes and is_fastest) or is_small and not self.backend.name.endswith("vendor")

    def order_of(self, name):
        layout = self.layouts[name]
        return "F" if layout and layout.order in ("F", "stack") else "C"

    def factor(self, name, real, host_zero):
        """The factor of each distinct item."""
        sources = ("python", "python", "device", "array", "array", "array")
        if host_zero or self.choose(f"{name}_from", sources) != "array":
            self.scalar(name, real, host_zero)
            return np.broadcast_to(self.scalars[name], self.distinct)
        dtype = self.real_dtype if real else self.dtype
        kinds = {"same": dtype, "other_precision": OTHER_PRECISION[dtype.char]}
        kinds |= {"real": self.real_dtype, "integer": "int32"}
        kinds |= {"half": self.mix.half} if self.stored else {}
        given = np.dtype(kinds[self.choose(f"{name}_type", ["same", *kinds])])
        general = np.asarray(self.random(self.distinct, dtype if given.kind == "i" else given) * 4)
        special = [0, 0, 1] + [0.5j] * (given.kind == "c")
        is_special = self.rng.random(self.distinct) < 0.5
        values = np.where(
            is_special, self.rng.choice(special, self.distinct).astype(general.dtype), general
        )
        values = (values if given.kind == "c" else values.real).astype(given)
        self.own_axes[name] = self.share(name)
        values = [values[self.owner(name, index)] for index in np.ndindex(self.distinct)]
        names = ["C", "F", "C_stepped"] + ["reversed_batch"] * self.backend.reverses
        layout = layouts.LAYOUTS[self.choose(f"{name}_layout", names)]
        self.operands[name] = Operand(self.spread(values, self.own_axes[name]), layout)
        return np.reshape(values, self.distinct).astype(dtype)


class Item(Case):
    """What a formula sees: the batch's choices, and one item's values."""

    def __init__(self, batch, index):
        vars(self).update(vars(batch), operands={}, scalars={}, order_groups=[])
        self.batch, self.index = batch, index
        result = self.routine.formula(self)
        self.expected = {self.target: result}

    def sizes(self, names, work=None, long=None):
        extent = self.choose("extent", ["ordinary"] * 6 + ["square"] * 3 + ["empty"])
        if extent == "square":
            return tuple(self.choose(name, [self.choose("order", ORDERS)]) for name in names)
        return tuple(
            self.choose(name, [0, 0, 3] if extent == "empty" else ORDERS) for name in names
        )

    def scalar(self, name, real=False, host_zero=False):
        if name not in self.factors:
            self.factors[name] = self.batch.factor(name, real, host_zero)
        self.scalars[name] = np.asarray(self.factors[name][self.index])
        return self.as_read(self.scalars[name])

    def on_device(self, name):
        return self.batch.on_device(name) or self.made.get(f"{name}_from") == "array"

    def is_host_zero(self, name):
        return name in self.scalars and self.scalars[name] == 0 and not self.batch.on_device(name)

    def layout(self, name, family, rank, broadcasts, optional=False):
        self.declare(name, rank)
        return layouts.Layout() if self.layouts[name] else None

    def output(self, name, *shape, **keywords):
        optional = self.routine.defaults.get(name, 0) is None and self.pinned.get("beta", 0) == 0
        self.declare(name, len(shape), True, optional)
        return super().output(name, *shape, **keywords)

    def declare(self, name, rank, is_output=False, optional=False):
        if name not in self.layouts:
            self.batch.lay_out(name, rank, is_output, optional)

    def operand(self, name, shape, layout, values=None, **properties):
        key = name, self.batch.owner(name, self.index)
        self.drawn[key] = super().operand(
            name, shape, layout, self.drawn.get(key, values), **properties
        )
        return self.drawn[key]
