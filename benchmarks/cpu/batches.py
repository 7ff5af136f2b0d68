"""Batches of small items on all cores."""

from collections.abc import Iterator
from functools import partial

from .. import batches
from ..batches import ORDERS, SYSTEMS, SYSTEMS_AGAINST_PEERS
from ..machine import TORCH
from ..report import CEILING
from ..suite import Case, Settings, Suite, Target
from .machine import cpu


def cases(settings: Settings) -> Iterator[Case]:
    machine = cpu(settings)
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
