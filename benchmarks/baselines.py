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
