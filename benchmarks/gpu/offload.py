"""Host arrays sent through the GPU, against a hand-written round trip and against the CPU."""

from collections.abc import Iterator
from functools import partial

import cupy
import numpy as np

import blasfacade as bf

from ..suite import OURS, Case, Seconds, Settings, Suite, Target, require_close, time_calls
from . import device

ROUND_TRIP, CPU = "CuPy round trip", "blasfacade on the CPU"


def measure(routine: str, dtype: str, n: int, peer: str) -> Seconds:
    a = device.matrix(n, n, dtype, "C").get()
    b = (device.matrix(n, n, dtype, "C") if routine == "gemm" else device.vector(n, dtype)).get()
    c = np.empty_like(b)
    on_cpu = partial(getattr(bf, routine), a, b, c)

    def offloaded() -> None:
        with bf.options(offload=cupy.cuda.Device().id):
            on_cpu()

    def round_trip() -> None:
        (cupy.asarray(a) @ cupy.asarray(b)).get(out=c)

    calls = {OURS: offloaded, peer: on_cpu if peer == CPU else round_trip}
    rows = slice(None, None, n // 3)
    expected = np.einsum("ij,j...->i...", a[rows], b)
    for who, call in calls.items():
        c.fill(np.nan)
        call()
        require_close(who, c[rows], expected)
    return time_calls(calls, rounds=1, streak=20, batch=0.002, rest=True, budget=0.15)


def cases(settings: Settings) -> Iterator[Case]:
    sizes = [32] if settings.quick else [256, 512, 1024, 2048, 4096]
    jobs = [("gemm", "float32", 32 if settings.quick else 8192, ROUND_TRIP)]
    jobs += [("gemm", "float32", n, CPU) for n in sizes]
    jobs += [("gemm", "float64", n, CPU) for n in sizes if n < 4096]
    jobs += [("gemv", "float64", sizes[-1], CPU)]
    for routine, dtype, n, peer in jobs:
        yield Case(f"{routine} {dtype}", str(n), partial(measure, routine, dtype, n, peer))


SUITE = Suite(
    "Offload of host arrays",
    cases,
    (Target("At least as fast as a CuPy round trip", (ROUND_TRIP,), 1),),
)
