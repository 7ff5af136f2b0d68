"""Functions of each element or each frame. They return a new array, or `out`, which may be x."""

from typing import Any

from blasfacade._call.call import routine
from blasfacade._types import Array, Output, Scalar
from blasfacade.nn._call import WalkCall, number


@routine
def tanh(x: Array, *, out: Array | None = None) -> Any:
    """The hyperbolic tangent of each element."""
    return WalkCall().each_element("TANH", "x", x, out)


@routine
def exp(x: Array, *, out: Array | None = None) -> Any:
    """e to the power of each element."""
    return WalkCall().each_element("EXP", "x", x, out)


@routine
def log(x: Array, *, clip: bool = False, out: Array | None = None) -> Any:
    """The natural logarithm. With `clip`, elements below 1e-37 give -85.1."""
    return WalkCall().each_element("CLIPPED_LOG" if clip else "LOG", "x", x, out)


@routine
def sqrt(x: Array, *, clip: bool = False, out: Array | None = None) -> Any:
    """The square root. With `clip`, negative elements give 0."""
    return WalkCall().each_element("CLIPPED_SQRT" if clip else "SQRT", "x", x, out)


@routine
def sigmoid_derivative(y: Array, *, out: Array | None = None) -> Any:
    """y (1 - y): the slope of the sigmoid where its value is y."""
    return WalkCall().each_element("SIGMOID_DERIVATIVE", "y", y, out)


@routine
def log_softmax(x: Array, axis: int = -1, *, out: Array | None = None) -> Any:
    """x - log(sum(exp(x))) along the class axis, without overflow."""
    return WalkCall().each_frame("LOG_SOFTMAX", x, axis, out)


@routine
def hardmax(x: Array, axis: int = -1, *, out: Array | None = None) -> Any:
    """1 where `argmax` points along the class axis, and 0 elsewhere."""
    return WalkCall().each_frame("HARDMAX", x, axis, out)


@routine
def sequence_error(
    labels: Array,
    probs: Array,
    gamma: Array,
    grad: Output,
    alpha: Scalar = 1,
    *,
    smoothing: float = 0.95,
) -> Output:
    """grad += alpha ((1 - smoothing) probs + smoothing gamma - labels)."""
    WalkCall().sequence_error(labels, probs, gamma, grad, alpha, number("smoothing", smoothing))
    return grad


@routine
def drop_frames(
    labels: Array, gamma: Array, grad: Output, *, threshold: float = 1e-10, axis: int = -1
) -> Output:
    """Zero each frame of grad whose label has a gamma below the threshold.

    A frame's label is its first class within 0.1 of 1 in `labels`. One without a label is kept.
    """
    WalkCall().drop_frames(labels, gamma, grad, number("threshold", threshold), axis)
    return grad
