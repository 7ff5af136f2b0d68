"""The CPU with all its cores, for the suites that run on either kind of device."""

import os
from collections.abc import Mapping
from functools import cache, partial
from typing import Any

import numpy as np

import blasfacade as bf

from ..machine import Machine
from ..report import CEILING
from ..suite import Call, Seconds, Settings, time_calls
from .problems import memory

# Enough to stream from memory, and little enough for few cores to run hundreds of cases.
SIZE_FOR_MANY_CASES = min(2**28, 2**25 * max(2, os.cpu_count() or 1))


def tiled(items: Any, copies: int) -> Any:
    return np.tile(items, (copies,) + (1,) * (items.ndim - 1))


def repeated(values: Any, length: int, owner: str) -> Any:
    copies = -(-length // len(values))
    size = copies * values.nbytes
    cells = memory(owner, max(2**29, 1 << size.bit_length()))[:size].view(values.dtype)
    cells.reshape(copies, -1)[:] = values
    return cells[:length]


def tensors(*arrays: Any) -> tuple[Any, list[Any]]:
    import torch

    return torch, [torch.from_numpy(array) for array in arrays]


def timed(calls: Mapping[str, Call], quick: bool) -> Seconds:
    """A few hundred calls at most, since some work in place."""
    time = partial(time_calls, calls, batch=0.001, most=30, budget=0.05)
    seconds = time(rounds=1, streak=1 if quick else 6, rest=not quick)
    if not quick and max(seconds.values()) < 5e-5:  # over before a core that has slept is warm
        seconds = {who: min(t, seconds[who]) for who, t in time(rounds=6).items()}
    return seconds


@cache
def bandwidth(size: int, writes: bool) -> float:
    x = np.ones(size // 8)
    call = partial(bf.scal, -1.0, x) if writes else partial(bf.asum, x)
    return size * (1 + writes) / min(timed({CEILING: call}, size < 2**20)[CEILING] for _ in "123")


def cpu(settings: Settings, size: int = 2**28) -> Machine:
    size = 2**15 if settings.quick else size

    def ceiling(traffic: int, writes: bool) -> float:
        return traffic / bandwidth(size, writes)

    time = partial(timed, quick=settings.quick)
    return Machine("NumPy", np, size, tiled, repeated, tensors, time, ceiling)
