"""Batches of small items, against the ceiling, cuBLAS's batched calls, PyTorch and CuPy."""

from collections.abc import Iterator
from ctypes import c_int64
from dataclasses import replace
from functools import partial
from typing import Any

import cupy
import numpy as np

from .. import batches
from ..batches import ORDERS, SYSTEMS, SYSTEMS_AGAINST_PEERS
from ..machine import TORCH
from ..report import CEILING
from ..suite import Call, Case, Settings, Suite, Target
from . import cublas
from .machine import gpu


def pointers(stack: Any) -> Any:
    return cupy.asarray(stack.data.ptr + stack.strides[0] * np.arange(len(stack)))


def batched_call(name: str, *arrays: Any) -> Call:
    """The arrays are in C order, so cuBLAS gets the transposed problem."""
    a, b, output = arrays[0], arrays[1], arrays[-1]
    count, n, _ = a.shape
    one, zero = np.ones((), a.dtype), np.zeros((), a.dtype)
    arguments: tuple[Any, ...]
    if name == "gemv":
        arguments = (1, n, n, one, a, n, n * n, b, 1, n, zero, output, 1, n, count)
    elif name == "gemm":
        arguments = (0, 0, n, n, n, one, b, n, n * n, a, n, n * n, zero, output, n, n * n, count)
    else:
        flags = cublas.RIGHT, cublas.UPPER, 0, cublas.NON_UNIT
        arguments = (*flags, n, n, one, pointers(a), n, pointers(b), n, count)
    kind = "Batched" if name == "trsm" else "StridedBatched"
    function = getattr(cublas.LIBRARY, f"cublas{cublas.PREFIX[a.dtype.name]}{name}{kind}")
    handle, _ = cublas.handle(cupy.cuda.get_current_stream().ptr, False)

    def call() -> Any:
        cublas.require(function(*(c_int64(cublas.word(each)) for each in (handle, *arguments))))
        return arrays[-1]  # naming them all keeps alive those that are passed by pointers

    return call


def cases(settings: Settings) -> Iterator[Case]:
    machine = replace(gpu(settings), peers={"cuBLAS": batched_call})
    sweep = partial(batches.routine_cases, machine, settings)
    yield from sweep("small", ("gemv", "gemm", "ger", "syrk", "trsv", "trsm"), ORDERS, (CEILING,))
    yield from sweep("larger", ("gemv", "gemm", "trsm"), (24, 32, 64, 128), ("cuBLAS",))
    yield from sweep("system", SYSTEMS, ORDERS[:4], (CEILING,))
    yield from sweep("peers", SYSTEMS, (3, 8, 16, 32), ("CuPy", TORCH), SYSTEMS_AGAINST_PEERS)
    yield from batches.common_cases(machine, settings, TORCH)


SUITE = Suite(
    "Batches of small items on a GPU",
    cases,
    (
        Target(
            "Orders 2 to 16: mean 85% of the ceiling", (CEILING,), 0.85, "mean", "^(small|axis)"
        ),
        Target("Orders 2 to 16: none under 60%", (CEILING,), 0.6, only="^(small|axis)"),
        Target("Orders up to 128: at least 0.97 x cuBLAS", ("cuBLAS",), 0.97),
        Target(
            "Systems up to order 8: mean 70% of the ceiling", (CEILING,), 0.7, "mean", "^system"
        ),
        Target("Systems up to order 32: 3 x the best peer", ("CuPy", TORCH), 3, only="^peers"),
        batches.SHARED,
        Target("Kalman filters: 3 x PyTorch", (TORCH,), 3, only="^Kalman"),
    ),
)
