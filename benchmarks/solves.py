"""Triangular solves with one right side: dense, packed and banded."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import cycle, product
from typing import Any

import numpy as np

from .calls.problem import Problem, largest
from .calls.timing import SCALED_VENDOR, VENDOR, Peer, against_twin, measure
from .cpu.problems import SCIPY, scipys
from .machine import Machine
from .report import CEILING
from .shapes import Shapes
from .suite import DTYPES, Call, Case, Settings, Suite, Target

TRSV = "trsv"
FLAGS = [{"uplo": uplo, "trans": trans} for uplo, trans in ("LN", "UT", "UN", "LT")]
CPU_ORDER, GPU_ORDER = 8000, 32768  # at which trsv is held against the ceiling


def scipy_tbsv(machine: Machine, problem: Problem, arrays: dict[str, Any]) -> Call:
    """SciPy gets the band in the Fortran order that it needs."""
    ab, options = np.asfortranarray(arrays["ab"]), problem.options
    flags = {"lower": options["uplo"] == "L", "trans": options["trans"] == "T", "overwrite_x": 1}
    return partial(scipys("tbsv", problem.dtype), problem.k, ab, arrays["x"], **flags)


def dense_cases(
    machine: Machine, settings: Settings, orders: tuple[int, ...], most: int
) -> Iterator[Case]:
    shapes = Shapes(settings)
    for turn, (dtype, order) in enumerate(product(DTYPES, "FC")):
        sizes = [40, 70] if settings.quick else [*shapes.pick(*orders), most]
        for place, n in enumerate(sizes):
            flags = FLAGS[(turn // 2 + place) % len(FLAGS)]
            problem = Problem("trsv", dtype, n=n, layouts=(order,), options=flags)
            group = "largest trsv" if n == sizes[-1] else "trsv"
            yield Case(group, str(problem), partial(measure, machine, problem, vendor=True))
            if order == "F" and group == "trsv":
                packed = replace(problem, routine="tpsv")
                run = partial(against_twin, machine, packed, TRSV, problem)
                yield Case("tpsv", str(packed), run)


def band_cases(
    machine: Machine, settings: Settings, most_rows: int, vendor: bool, peers: Mapping[str, Peer]
) -> Iterator[Case]:
    """`most_rows` is for more than two off-diagonals, where a row may cost tens of nanoseconds."""
    shapes, flags = Shapes(settings), cycle([*FLAGS, FLAGS[0]])
    for dtype, order in product(DTYPES, "FC"):
        kinds = [("narrow", 1), ("narrow", 2), ("undamped", 1), ("undamped", 2)]
        for kind, k in kinds + [("wider", k) for k in shapes.pick(3, 8, 32, 128)]:
            band = Problem("tbsv", dtype, 1, 1, k, (order,), next(flags), kind == "undamped")
            problem = largest(lambda n, band=band: replace(band, n=band.k + n), machine.size)
            if kind == "wider":
                problem = replace(problem, n=min(problem.n, most_rows))
            run = partial(measure, machine, problem, vendor, peers)
            yield Case(f"{kind} tbsv", str(problem), run)


def cpu_cases(settings: Settings) -> Iterator[Case]:
    from .cpu.machine import SIZE_FOR_MANY_CASES, cpu

    yield from dense_cases(cpu(settings), settings, (1024, 2048, 4096), CPU_ORDER)
    machine = cpu(settings, SIZE_FOR_MANY_CASES)
    yield from band_cases(machine, settings, 2**20, False, {SCIPY: scipy_tbsv})


def gpu_cases(settings: Settings) -> Iterator[Case]:
    from .gpu.machine import gpu

    yield from dense_cases(gpu(settings), settings, (1024, 2048, 4096, 8192, 16384), GPU_ORDER)
    yield from band_cases(gpu(settings), settings, 2**20, True, {})


PACKED = Target("tpsv within 1.2 x the time of trsv", (TRSV,), 1 / 1.2, only="^tpsv")
CPU = Suite(
    "Triangular solves on the CPU",
    cpu_cases,
    (
        Target(f"trsv: 60% of the ceiling at n = {CPU_ORDER}", (CEILING,), 0.6, only="^largest"),
        Target("trsv: no slower than the vendor", (VENDOR,), 0.97, only="trsv"),
        PACKED,
        Target("tbsv: no slower than SciPy", (SCIPY,), 1, only="tbsv"),
    ),
)
GPU = Suite(
    "Triangular solves on a GPU. The vendor's tbsv is timed on 2048 rows, and scaled up",
    gpu_cases,
    (
        Target("trsv: 2 x the vendor", (VENDOR,), 2, only="^trsv"),
        Target(f"trsv: 75% of the ceiling at n = {GPU_ORDER}", (CEILING,), 0.75, only="^largest"),
        PACKED,
        Target(
            "tbsv, 1 or 2 off-diagonals: 30% of the ceiling", (CEILING,), 0.3, only="^(nar|und)"
        ),
        Target("tbsv: 10 x the vendor", (VENDOR, SCALED_VENDOR), 10, only="tbsv"),
    ),
)
