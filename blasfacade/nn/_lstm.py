"""The LSTM layer, and the checks of its parts."""

from __future__ import annotations

import math
from collections import Counter
from typing import Literal, NamedTuple

from blasfacade._call.call import routine
from blasfacade._errors import ArgumentError, DTypeError, ShapeError
from blasfacade._types import Array, First, New
from blasfacade.nn._call import LstmCall, choice, number

ACTIVATIONS = ("tanh", "relu", "relu6", "sigmoid", "none")  # in the order of native/jobs.h


class Gate(NamedTuple):
    """The weights of one gate of an `LSTM`. Given the cells s, it computes

        norm(x transpose(weights) + h transpose(recurrent) + peephole s) + bias

    Args:
        weights: (cells, inputs).
        recurrent: (cells, outputs).
        bias: (cells,).
        peephole: (cells,), or None. It goes on all gates but `cell`, or on none.
        norm: (cells,), the factors of layer norm, or None. It goes on all gates or on none.

    Example:
        >>> nn.Gate(np.ones((4, 3)), np.ones((4, 4)), np.zeros(4)).peephole is None
        True
    """

    weights: Array
    recurrent: Array
    bias: Array
    peephole: Array | None = None
    norm: Array | None = None


class Design(NamedTuple):
    """All of a layer but its weights, which lie in one vector."""

    inputs: int
    cells: int
    outputs: int
    gate_count: int
    activation: int
    cell_clip: float
    projection_clip: float
    offsets: dict[str, int]  # of each field of the gates, stacked, and of the projection's arrays


class LSTM:
    """One layer, with its own copy of the weights, in their library and on their device.

        c = sigmoid(forget) c + sigmoid(input) activation(cell)
        h = projection (sigmoid(output) activation(c)) + projection_bias

    Args:
        forget: a `Gate`, of float32 or float64 arrays like all the others.
        cell: a `Gate`.
        output: a `Gate`. Its peephole sees the new c.
        input: a `Gate`, or None for one minus the forget gate (CIFG).
        projection: (outputs, cells), or None for as many outputs as cells.
        projection_bias: (outputs,), or None. It needs a projection.
        activation: "tanh", "relu", "relu6", "sigmoid" or "none".
        cell_clip: a bound on |c|. None or 0 is off.
        projection_clip: a bound on |h| after a projection. None or 0 is off.

    Example:
        >>> gate = nn.Gate(np.ones((4, 3)), np.ones((4, 4)), np.zeros(4))
        >>> layer = nn.LSTM(forget=gate, cell=gate, output=gate)
        >>> hs, (h, c) = layer(np.ones((10, 2, 3)))  # 10 steps of 2 samples
        >>> hs.shape
        (10, 2, 4)
    """

    @routine
    def __init__(
        self,
        *,
        forget: Gate,
        cell: Gate,
        output: Gate,
        input: Gate | None = None,
        projection: Array | None = None,
        projection_bias: Array | None = None,
        activation: Literal["tanh", "relu", "relu6", "sigmoid", "none"] = "tanh",
        cell_clip: float | None = None,
        projection_clip: float | None = None,
    ) -> None:
        gates = {"forget": forget, "cell": cell, "output": output}  # in the order of native/jobs.h
        if input is not None:
            gates["input"] = input
        arrays = _arrays_of(gates)
        if projection is not None:
            arrays["projection"] = projection
        if projection_bias is not None:
            if projection is None:
                raise ArgumentError("projection_bias is given, so projection is needed too")
            arrays["projection_bias"] = projection_bias
        settings = (
            choice("activation", activation, ACTIVATIONS),
            _clip("cell_clip", cell_clip),
            _clip("projection_clip", projection_clip),
        )
        call = LstmCall()
        shapes = {name: call.admit(name, array) for name, array in arrays.items()}
        sizes = _sizes(shapes)
        offsets, places, size = _lay_out(shapes, list(gates))
        self._weights = call.gather(places, size)
        self._design = Design(*sizes, len(gates), *settings, offsets)

    @routine
    def step(self, x: First[New], state: tuple[Array, Array] | None = None) -> tuple[New, New]:
        """Advance the layer by one step.

        Args:
            x: (batch, inputs).
            state: (h, c), of shapes (batch, outputs) and (batch, cells); or None for zeros.

        Returns:
            The next state (h, c), as new arrays. Nothing is written.

        Example:
            >>> gate = nn.Gate(np.ones((4, 3)), np.ones((4, 4)), np.zeros(4))
            >>> layer = nn.LSTM(forget=gate, cell=gate, output=gate)
            >>> h, c = layer.step(np.ones((2, 3)))
            >>> h.shape
            (2, 4)
        """
        return LstmCall().run(self._design, self._weights, x, state, False)[1]

    @routine
    def __call__(
        self, xs: First[New], state: tuple[Array, Array] | None = None
    ) -> tuple[New, tuple[New, New]]:
        """Run the layer over a sequence.

        Args:
            xs: (steps, batch, inputs).
            state: as for `step`.

        Returns:
            New arrays: each step's h as (steps, batch, outputs), and the last state (h, c).

        Example:
            >>> gate = nn.Gate(np.ones((4, 3)), np.ones((4, 4)), np.zeros(4))
            >>> layer = nn.LSTM(forget=gate, cell=gate, output=gate)
            >>> hs, (h, c) = layer(np.ones((10, 2, 3)))
            >>> np.array_equal(hs[-1], h)
            True
        """
        return LstmCall().run(self._design, self._weights, xs, state, True)

    # Errors begin with this name.
    __init__.__qualname__ = __call__.__qualname__ = "LSTM"


def _clip(name: str, value: float | None) -> float:
    limit = 0 if value is None else number(name, value)
    if limit < 0:
        raise ArgumentError(f"{name} is {limit}, but a positive number, 0 or None is needed")
    return limit or math.inf


def _arrays_of(gates: dict[str, Gate]) -> dict[str, object]:
    """By names such as "cell.bias", having checked which of the optional ones are given."""
    arrays: dict[str, object] = {}
    for name, gate in gates.items():
        if not isinstance(gate, Gate):
            raise DTypeError(f"{name} is of type {type(gate).__name__}, but a Gate is needed")
        for field, array in gate._asdict().items():
            if array is not None or field not in Gate._field_defaults:
                arrays[f"{name}.{field}"] = array
    if "cell.peephole" in arrays:
        raise ArgumentError("cell.peephole is given, but only the other gates can have one")
    for field in ("peephole", "norm"):
        names = [f"{name}.{field}" for name in gates if (name, field) != ("cell", "peephole")]
        names.sort(key=arrays.__contains__)
        if names[0] not in arrays and names[-1] in arrays:
            raise ArgumentError(f"{names[0]} is None, but {names[-1]} is given, so it is needed")
    return arrays


def _field(name: str) -> str:
    return name.rpartition(".")[2]


def _sizes(shapes: dict[str, tuple[int, ...]]) -> tuple[int, int, int]:
    """Inputs, cells and outputs. The gates vote on them, so that an error names the odd one out."""
    for name, shape in shapes.items():
        is_matrix = _field(name) in ("weights", "recurrent", "projection")
        if len(shape) != 1 + is_matrix or 0 in shape:
            kind = "matrix" if is_matrix else "vector"
            raise ShapeError(f"{name} has shape {shape}, but a {kind} that is not empty is needed")

    def usual(field: str) -> int:
        lengths = Counter(shape[-1] for name, shape in shapes.items() if _field(name) == field)
        return lengths.most_common(1)[0][0]

    inputs, cells, projects = usual("weights"), usual("bias"), "projection" in shapes
    outputs = usual("recurrent") if projects else cells
    needs = {
        "weights": (cells, inputs),
        "recurrent": (cells, outputs),
        "projection": (outputs, cells),
        "projection_bias": (outputs,),
    }
    for name, shape in shapes.items():
        if shape != (needed := needs.get(_field(name), (cells,))):
            ending = f"{outputs} outputs" if projects else "no projection"
            raise ShapeError(
                f"{name} has shape {shape}, but with {inputs} inputs, {cells} cells and {ending} "
                f"it needs shape {needed}"
            )
    return inputs, cells, outputs


def _lay_out(
    shapes: dict[str, tuple[int, ...]], gates: list[str]
) -> tuple[dict[str, int], dict[str, tuple[int, int]], int]:
    """The start of each field in the vector of weights, each array's place, and the whole length.

    A field is the gates' arrays stacked, in Fortran order, for which BLAS is faster. A place is a
    start and a step from one column to the next.
    """
    offsets, places, size = {}, {}, 0
    for field in (*Gate._fields, "projection", "projection_bias"):
        names = [f"{gate}.{field}" for gate in gates] if field in Gate._fields else [field]
        if shape := shapes.get(names[0]):
            offsets[field] = size
            for k, name in enumerate(names):
                places[name] = size + k * shape[0], len(names) * shape[0]
            size += len(names) * math.prod(shape)
    return offsets, places, size
