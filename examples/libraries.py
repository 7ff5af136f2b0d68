"""The array libraries that the examples run on."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np


def libraries() -> Iterator[tuple[str, Callable[[Any], Any], Callable[[Any], Any]]]:
    """Yield a name, a function that copies a NumPy array there, and one that brings it back."""
    yield "NumPy", np.array, np.asarray
    try:
        import cupy
    except ImportError:
        return
    if cupy.cuda.is_available():
        yield "CuPy", cupy.asarray, cupy.asnumpy
