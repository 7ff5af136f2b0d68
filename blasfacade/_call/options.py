"""The options and monitors in force, in one context variable so that a call looks only once."""

import contextlib
import contextvars
import numbers
from collections.abc import Iterator
from types import EllipsisType
from typing import Any, NamedTuple

import numpy as np

from blasfacade._errors import ArgumentError


class Settings(NamedTuple):
    """A call reads these by position."""

    allow_copies: bool = True
    offload: int | None = None
    vendor_only: bool = False
    monitors: tuple[dict[type, Any], ...] = ()  # the flags of each, by the class of a back end
    routes: list[str] | None = None  # for tests: the way of each job is appended


DEFAULTS = Settings()
SETTINGS = contextvars.ContextVar("blasfacade", default=DEFAULTS)


@contextlib.contextmanager
def changed_settings(**changes: Any) -> Iterator[None]:
    token = SETTINGS.set(SETTINGS.get()._replace(**changes))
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
    if isinstance(value, numbers.Integral) and type(value) is not bool and 0 <= int(value) < 2**31:
        return int(value)
    raise ArgumentError(f"options: {name} is {value!r}, but a GPU's number or None is needed")


@contextlib.contextmanager
def options(
    *,
    allow_copies: bool | EllipsisType = ...,
    offload: int | None | EllipsisType = ...,
    vendor_only: bool | EllipsisType = ...,
) -> Iterator[None]:
    """Set options for a `with` block, in this thread or task. Those not given are inherited.

    allow_copies: False turns the staging of an operand into an `ArgumentError`.
    offload: a GPU's number, to compute on host arrays there; None for the CPU.
    vendor_only: True skips the package's own kernels wherever the vendor's BLAS will do.
    """
    given = [
        ("allow_copies", allow_copies, _switch),
        ("offload", offload, _gpu_number),
        ("vendor_only", vendor_only, _switch),
    ]
    changes = {name: read(name, value) for name, value, read in given if value is not ...}
    with changed_settings(**changes):
        yield
