"""The activations on the CPU, in NumPy. An input is either `out` itself or apart from it.

Every temporary is made before the first write, so running out of memory changes nothing.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Reals: TypeAlias = NDArray[Any]


def clipped_log(out: Reals, x: Reals) -> None:
    below = x < np.float32(1e-37)
    np.log(x, out=out)
    np.copyto(out, np.float32(-85.1), where=below)


def log_softmax(out: Reals, x: Reals, axis: int) -> None:
    top = x.max(axis, keepdims=True)
    terms = x - top
    shift = np.log(np.exp(terms, out=terms).sum(axis, np.float64, keepdims=True)).astype(x.dtype)
    np.subtract(x, top, out=out)
    out -= shift


def hardmax(out: Reals, x: Reals, axis: int) -> None:
    classes = np.arange(x.shape[axis]).reshape(-1, *[1] * (x.ndim - 1 - axis))
    np.equal(classes, x.argmax(axis, keepdims=True), out=out)


def sequence_error(
    grad: Reals, labels: Reals, probs: Reals, gamma: Reals, alpha: float, smoothing: float
) -> None:
    grad += alpha * ((1 - smoothing) * probs + smoothing * gamma - labels)


def drop_frames(grad: Reals, labels: Reals, gamma: Reals, threshold: float, axis: int) -> None:
    hot = np.abs(labels - 1) < 0.1
    of_label = np.take_along_axis(gamma, hot.argmax(axis, keepdims=True), axis)
    np.copyto(grad, 0, where=hot.any(axis, keepdims=True) & (of_label < threshold))


# By the names in native/jobs.h.
ON_ELEMENTS: dict[str, Callable[..., object]] = {
    "TANH": lambda out, x: np.tanh(x, out=out),
    "EXP": lambda out, x: np.exp(x, out=out),
    "LOG": lambda out, x: np.log(x, out=out),
    "CLIPPED_LOG": clipped_log,
    "SQRT": lambda out, x: np.sqrt(x, out=out),
    "CLIPPED_SQRT": lambda out, x: np.sqrt(np.maximum(x, 0, out=out), out=out),
    "SIGMOID_DERIVATIVE": lambda out, y: np.multiply(y, 1 - y, out=out),
    "SEQUENCE_ERROR": sequence_error,
}
ON_FRAMES: dict[str, Callable[..., object]] = {
    "LOG_SOFTMAX": log_softmax,
    "HARDMAX": hardmax,
    "DROP_FRAMES": drop_frames,
}
