"""Batches of small items on all cores."""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

import blasfacade as bf

from .. import batches
from ..batches import ORDERS, SYSTEMS, SYSTEMS_AGAINST_PEERS, TORCH
from ..report import CEILING
from ..suite import Call, Case, Seconds, Settings, Suite, Target, time_calls


def tiled(items: Any, copies: int) -> Any:
    return np.tile(items, (copies,) + (1,) * (items.ndim - 1))


def tensors(*arrays: Any) -> tuple[Any, list[Any]]:
    import torch

    return torch, [torch.from_numpy(array) for array in arrays]


def timed(calls: Mapping[str, Call], quick: bool) -> Seconds:
    streak = 1 if quick else 6
    return time_calls(calls, rounds=1, streak=streak, batch=0.001, rest=not quick, budget=0.1)


@cache
def bandwidth(size: int, writes: bool) -> float:
    x = np.ones(size // 8)
    call = partial(bf.scal, -1.0, x) if writes else partial(bf.asum, x)
    return size * (1 + writes) / timed({CEILING: call}, quick=size < 2**20)[CEILING]


def cases(settings: Settings) -> Iterator[Case]:
    size = 2**15 if settings.quick else 2**28
    time = partial(timed, quick=settings.quick)

    def ceiling(traffic: int, writes: bool) -> float:
        return traffic / bandwidth(size, writes)

    machine = batches.Machine("NumPy", np, size, tiled, tensors, time, ceiling)
    sweep = partial(batches.routine_cases, machine, settings)
    yield from sweep("product", ("gemv", "gemm"), ORDERS, (TORCH, CEILING))
    yield from sweep("other", ("ger", "syrk", "trsv", "trsm"), ORDERS, (CEILING,))
    yield from sweep("system", SYSTEMS, ORDERS[:4], ("NumPy", TORCH), SYSTEMS_AGAINST_PEERS)
    yield from batches.common_cases(machine, settings, "NumPy")


SUITE = Suite(
    "Batches of small items on the CPU",
    cases,
    (
        Target("Products: mean no slower than PyTorch", (TORCH,), 1, "mean", "^product"),
        Target("Products: none under 0.7 x PyTorch", (TORCH,), 0.7, only="^product"),
        Target("Other routines: mean 50% of the ceiling", (CEILING,), 0.5, "mean", "^(other|axis)"),
        Target("Systems up to order 8: 5 x the best peer", ("NumPy", TORCH), 5, only="^system"),
        batches.SHARED,
        Target("Kalman filters: 4 x NumPy", ("NumPy",), 4, only="^Kalman"),
    ),
)
