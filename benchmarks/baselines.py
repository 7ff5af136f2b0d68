"""Programs without blasfacade, which both the CPU and the GPU suites race against."""

from types import ModuleType
from typing import Any


def plain_conjugate_gradient(library: ModuleType, a: Any, b: Any, steps: int) -> Any:
    """In the expressions of NumPy or CuPy. It never waits for a GPU."""
    x, residual, direction = library.zeros_like(b), b.copy(), b.copy()
    square = residual @ residual
    for _ in range(steps):
        product = a @ direction
        step = square / (direction @ product)
        x += step * direction
        residual -= step * product
        previous, square = square, residual @ residual
        direction = residual + square / previous * direction
    return x
