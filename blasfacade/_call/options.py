"""Options for the calls in a `with` block."""

import contextlib
import numbers
from collections.abc import Iterator
from types import EllipsisType
from typing import Any

import numpy as np

from blasfacade._call.call import SETTINGS, Settings
from blasfacade._errors import ArgumentError


@contextlib.contextmanager
def changed_settings(**changes: Any) -> Iterator[None]:
    settings = Settings(SETTINGS.get())
    for name, value in changes.items():
        setattr(settings, name, value)
    token = SETTINGS.set(settings)
    try:
        yield
    finally:
        SETTINGS.reset(token)


def _switch(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ArgumentError(f"options: {name} is {value!r}, but True or False is needed")
    return bool(value)


def _gpu_number(name: str, value: object) -> int | None:
    if value is None:
        return None
    if not isinstance(value, bool) and isinstance(value, numbers.Integral):
        if 0 <= int(value) < 2**31:
            return int(value)
    raise ArgumentError(f"options: {name} is {value!r}, but a GPU's number or None is needed")


@contextlib.contextmanager
def options(
    *,
    allow_copies: bool | EllipsisType = ...,
    offload: int | None | EllipsisType = ...,
    tf32: bool | EllipsisType = ...,
    vendor_only: bool | EllipsisType = ...,
) -> Iterator[None]:
    """Set options for a `with` block, in this thread or task. Those not given are inherited.

    Args:
        allow_copies: True at first. False turns the staging of an operand into an `ArgumentError`.
        offload: None at first, for the CPU. A GPU's number computes on host arrays there.
        tf32: False at first. True lets cuBLAS round float32 and complex64 inputs to 11 bits in
            level 3.
        vendor_only: False at first. True skips the package's own kernels wherever the vendor's
            BLAS will do.

    Returns:
        A context manager.

    Example:
        >>> a, x = np.eye(2), np.ones(2)
        >>> with bf.options(allow_copies=False):
        ...     print(bf.gemv(a.T, x[::-1]))  # views such as these need no copy
        [1. 1.]
    """
    given = [
        ("allow_copies", allow_copies, _switch),
        ("offload", offload, _gpu_number),
        ("tf32", tf32, _switch),
        ("vendor_only", vendor_only, _switch),
    ]
    changes = {name: read(name, value) for name, value, read in given if value is not ...}
    with changed_settings(**changes):
        yield
