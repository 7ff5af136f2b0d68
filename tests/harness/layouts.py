"""Ways to lay an operand out in memory."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    # "C", "F", "stack": a batch of Fortran-ordered matrices, or "planes": C order, but with the
    # first of three or more axes as the fastest.
    order: str = "C"
    step: int = 1  # elements between neighbours on the fastest axis
    pad: int = 0  # elements added to the leading dimension
    multiple: int = 1  # the leading dimension is rounded up to this
    shift: int = 0  # elements between an aligned address and the first one
    flip: tuple = ()  # reversed axes
    broadcast: int | None = None  # an axis of stride 0
    upright: str | None = None  # a vector given as a 2-D "row" or "column"
    misalign: str | None = None  # by one "byte", or by "half" an element
    record: bool = False  # each element is followed by a one-byte field
    swapped: bool = False
    lazy: str | None = None  # PyTorch's "conj" or "neg" bit

    @property
    def is_unusual(self):
        return bool(self.misalign or self.record or self.swapped or self.lazy)

    def is_direct(self, rank):
        """Does the contract promise to use such an array where it lies?"""
        if self.is_unusual or self.broadcast is not None:
            return False
        if rank > 2:
            return self == Layout()
        return rank < 2 or (self.step == 1 and not self.flip)

    def shape(self, shape):
        return {None: shape, "row": (1, *shape), "column": (*shape, 1)}[self.upright]

    def strides(self, shape, itemsize):
        """In bytes, for `self.shape(shape)`."""
        fastest_first = list(range(len(shape)))
        if self.order != "F":
            fastest_first.reverse()
        if self.order == "stack":
            fastest_first[:2] = reversed(fastest_first[:2])
        if self.order == "planes" and len(shape) > 2:
            fastest_first.insert(0, fastest_first.pop())
        strides, unit, elements = [0] * len(shape), itemsize + self.record, self.step
        for axis in fastest_first:
            if self.broadcast is None or axis != self.broadcast % len(shape):
                strides[axis] = elements * unit
                elements = elements * max(shape[axis], 1) + self.pad
                elements += -elements % self.multiple
        for axis in self.flip if shape else ():
            strides[axis] = -abs(strides[axis])
        if self.upright:
            strides.insert(self.upright == "column", elements * unit if self.step == 1 else unit)
        return tuple(strides)

    def displacement(self, itemsize):
        return self.shift * itemsize + {None: 0, "byte": 1, "half": itemsize // 2}[self.misalign]


ANY_RANK = {
    "unaligned": Layout(misalign="byte"),
    "half_aligned": Layout(order="F", misalign="half"),
    "record": Layout(record=True),
    "swapped": Layout(swapped=True),
    "conj": Layout(lazy="conj"),
    "neg": Layout(lazy="neg"),
}
ONE_AXIS = {
    "contiguous": Layout(),
    "offset": Layout(shift=1),
    "stepped": Layout(step=3),
    "reversed": Layout(flip=(0,)),
    "reversed_stepped": Layout(step=2, flip=(0,), shift=1),
    "broadcast": Layout(broadcast=0),
    "swapped_reversed": Layout(step=2, flip=(0,), swapped=True),
    "conj_stepped": Layout(step=2, lazy="conj"),
    **ANY_RANK,
}
VECTOR = {
    **ONE_AXIS,
    "row": Layout(upright="row"),
    "column": Layout(upright="column", step=5),
}
MATRIX = {
    "C": Layout(),
    "F": Layout("F"),
    "C_block": Layout(pad=3, shift=1),
    "F_block": Layout("F", pad=3, shift=1),
    "C_padded": Layout(pad=1, multiple=8),
    "F_padded": Layout("F", pad=1, multiple=8),
    "C_stepped": Layout(step=2),
    "F_stepped": Layout("F", step=3, pad=1),
    "reversed_rows": Layout(flip=(-2,)),
    "reversed_columns": Layout(flip=(-1,), pad=2),
    "F_reversed": Layout("F", flip=(-2, -1)),
    "broadcast_rows": Layout(broadcast=-2),
    "broadcast_columns": Layout(broadcast=-1),
    "F_swapped": Layout("F", pad=1, swapped=True),
    "F_conj": Layout("F", lazy="conj"),
    **ANY_RANK,
}
BATCH = {
    **MATRIX,
    "F_stack": Layout("stack"),
    "F_block_stack": Layout("stack", pad=2, shift=1),
    "reversed_batch": Layout(flip=(0,)),
    "broadcast_batch": Layout(broadcast=0),
}
SCALAR = {"contiguous": Layout(), "offset": Layout(shift=1)}
BY_RANK = (SCALAR, ONE_AXIS, MATRIX, BATCH)
LAYOUTS = VECTOR | BATCH | {"planes": Layout("planes")}
# For operands with any number of batch axes. In Fortran order the batch is the fastest axis.
BATCHES = {
    name: LAYOUTS[name]
    for name in (
        *("C", "F", "planes", "F_stack", "C_block", "F_block", "F_block_stack", "C_padded"),
        *("C_stepped", "reversed_columns", "reversed_batch", "broadcast_batch", *ANY_RANK),
    )
}
