"""Random operands, checks, event timing and the memory ceilings, all on the device."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any

import cupy
import numpy as np

from ..suite import Call, Seconds
from . import cublas

THREADS = 256
SEEDS = itertools.count()
wait = cupy.cuda.runtime.deviceSynchronize


@cache
def torch() -> Any:
    """PyTorch, if it can use the GPU."""
    if find_spec("torch") is None:
        return None
    import torch

    return torch if torch.cuda.is_available() else None


def tensors(*arrays: Any) -> list[Any]:
    return [torch().from_dlpack(array) for array in arrays]


def describe() -> str:
    name = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
    peer = f", PyTorch {torch().__version__}" if torch() else ""
    return f"{name}; cuBLAS {cublas.version()}, CuPy {cupy.__version__}{peer}"


@cache
def kernel(name: str) -> Any:
    source = Path(__file__).with_name("kernels.cu").read_text()
    return cupy.RawKernel(source, name)


@cache
def resident_blocks() -> int:
    return 8 * int(cupy.cuda.Device().attributes["MultiProcessorCount"])


def reals(flat: Any) -> tuple[int, int, int]:
    """The bits of each real number in `flat`, their count, and the blocks to spread them over."""
    bits = np.finfo(flat.dtype).bits
    count = flat.nbytes * 8 // bits
    return bits, count, min(resident_blocks(), -(-count // THREADS))


def vector(n: int, dtype: Any, scale: float = 1) -> Any:
    x = cupy.empty(n, dtype)
    bits, count, blocks = reals(x)
    kernel(f"fill{bits}")((blocks,), (THREADS,), (x, count, next(SEEDS), float(scale)))
    return x


def matrix(m: int, n: int, dtype: Any, layout: str, scale: float = 1) -> Any:
    """`layout` is C or F, and then " block" for an unaligned part of a larger matrix."""
    if layout.startswith("F"):
        return matrix(n, m, dtype, "C" + layout[1:], scale).T
    if layout.endswith("block"):
        return matrix(m + 2, n + 37, dtype, "C", scale)[1:-1, 3 : n + 3]
    return vector(m * n, dtype, scale).reshape(m, n)


def whole(view: Any) -> Any:
    return view if view.base is None else view.base


def copy(source: Any, target: Any = None) -> Any:
    """A plain copy of memory, for which CuPy compiles nothing."""
    target = cupy.empty_like(source) if target is None else target
    target.data.copy_from_device_async(source.data, source.nbytes)
    return target


def relative_error(result: Any, expected: Any) -> float:
    bits, count, blocks = reals(result)
    sums = cupy.empty((blocks, 2))
    kernel(f"distance{bits}")((blocks,), (THREADS,), (result, expected, count, sums))
    error, size = sums.get().sum(axis=0)
    return math.sqrt(error / size)


def time_queued(
    calls: Mapping[str, Call], rounds: int = 3, batch: float = 6e-4, patience: float = math.inf
) -> Seconds:
    """The median time of one call, in batches of about `batch` seconds queued back to back.

    A call that takes longer than `patience` is timed only once.
    """

    def mark() -> Any:
        event = cupy.cuda.Event()
        event.record()
        return event

    def run(turns: list[str], counts: Mapping[str, int]) -> list[float]:
        calls[turns[0]]()  # keeps the GPU busy while the first batch is queued
        events = [mark()]
        for who in turns:
            for _ in range(counts[who]):
                calls[who]()
            events.append(mark())
        events[-1].synchronize()
        spans = itertools.starmap(cupy.cuda.get_elapsed_time, itertools.pairwise(events))
        return [max(ms, 1e-6) / 1e3 / counts[who] for who, ms in zip(turns, spans, strict=True)]

    first = dict(zip(calls, run(list(calls), dict.fromkeys(calls, 1)), strict=True))
    if quick := [who for who in calls if first[who] <= patience]:
        times = run(quick * rounds, {who: min(20, math.ceil(batch / first[who])) for who in quick})
    return first | {who: median(times[place :: len(quick)]) for place, who in enumerate(quick)}


def ceiling(traffic: int, writes: bool, copies: int = 1) -> float:
    """The time that the best plain kernel needs to move as many bytes, once for each copy."""
    size = traffic // 2 if writes else traffic
    step = 1 << max(14, size.bit_length() - 4)  # sizes within 6% share one measurement
    return copies * traffic / bandwidth(max(1, round(size / step)) * step, writes, copies)


def in_turn(call: Callable[[Any], object], operands: Iterable[Any]) -> None:
    for each in operands:
        call(each)


@cache
def bandwidth(size: int, writes: bool, copies: int) -> float:
    operands = [(vector(size // 4, "float32"), size // 16) for _ in range(copies)]
    calls: dict[str, Call] = {}
    for depth in (1, 4):
        sweep = kernel(f"{'update' if writes else 'read'}{depth}")
        tiles = size // (16 * THREADS * depth)
        for blocks in {tiles, min(tiles, resident_blocks())}:
            launch = partial(sweep, (blocks,), (THREADS,))
            calls[f"{depth} {blocks}"] = partial(in_turn, launch, operands)
    for call in calls.values():
        call()
    return copies * size * (1 + writes) / min(time_queued(calls).values())
