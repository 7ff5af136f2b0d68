"""The GPU, for the suites that run on either kind of device."""

from functools import partial
from typing import Any

import cupy
import numpy as np

from ..machine import Machine
from ..suite import Settings
from . import device

VENDOR_LIMITS = {
    **dict.fromkeys(("syrk", "herk", "syr2k", "her2k"), ("k", 2**16)),
    **dict.fromkeys(("gbmv", "hbmv", "tbmv"), ("n", 2**15)),
    "tbsv": ("n", 2**11),
    "tpsv": ("n", 2**12),
}


def tiled(items: Any, copies: int) -> Any:
    """By copies of memory that double in length, for which CuPy compiles nothing."""
    array = cupy.empty((copies * len(items), *items.shape[1:]), items.dtype)
    array[: len(items)].set(np.ascontiguousarray(items))
    done = len(items)
    while more := min(done, len(array) - done):
        device.copy(array[:more], array[done : done + more])
        done += more
    return array


def repeated(values: Any, length: int, owner: str) -> Any:
    return tiled(values, -(-length // len(values)))[:length]


def tensors(*arrays: Any) -> tuple[Any, list[Any]]:
    if device.torch() is None:
        raise ModuleNotFoundError(name="torch")
    return device.torch(), device.tensors(*arrays)


def gpu(settings: Settings, batch: float = 6e-4) -> Machine:
    size = 2**16 if settings.quick else 2**28
    time = partial(device.time_queued, batch=batch, patience=5e-3)
    tools = tiled, repeated, tensors, time, device.ceiling, device.wait
    return Machine("CuPy", cupy, size, *tools, VENDOR_LIMITS)
