"""Programs without blasfacade, which the suites race against."""

from typing import Any

import numpy as np


def plain_conjugate_gradient(a: Any, b: Any, steps: int) -> Any:
    """In NumPy's expressions, with no stopping test."""
    x, residual, direction = np.zeros_like(b), b.copy(), b.copy()
    square = residual @ residual
    for _ in range(steps):
        product = a @ direction
        step = square / (direction @ product)
        x += step * direction
        residual -= step * product
        previous, square = square, residual @ residual
        direction = residual + square / previous * direction
    return x


def torch_conjugate_gradient(a: Any, b: Any, steps: int) -> Any:
    """The same on tensors, with each update of a vector in one kernel."""
    x, residual, direction = b.new_zeros(b.shape), b.clone(), b.clone()
    square = residual.dot(residual)
    for _ in range(steps):
        product = a.mv(direction)
        step = square / direction.dot(product)
        x.addcmul_(step, direction)
        residual.addcmul_(step, product, value=-1)
        previous, square = square, residual.dot(residual)
        direction = residual.addcmul(square / previous, direction)
    return x
