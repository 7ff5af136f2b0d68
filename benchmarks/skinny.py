"""Level 3 that is bound by memory: tall blocks of few columns, and squares on few vectors."""

import random
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import product
from typing import Any

from .calls.problem import Problem, largest
from .calls.timing import SCALED_VENDOR, VENDOR, Peer, against_twin, measure
from .figures import TWIN
from .machine import TORCH, Machine
from .report import CEILING
from .shapes import Shapes
from .suite import DTYPES, Call, Case, Settings, Suite, Target

COLUMNS = (1, 2, 3, 5, 8, 11, 16)
KINDS = ("AᵀB", "A·S", "syrk", "herk", "syr2k", "trsm", "trmm", "rank-k")
TWINS = {"gemm": "gemv", "hemm": "hemv", "trmm": "trmv", "trsm": "trsv"}


def tall(kind: str, dtype: str, order: str, uplo: str, columns: int, rows: int) -> Problem:
    make = partial(Problem, dtype=dtype, layouts=(order,))
    adjoint = "C" if dtype.startswith("complex") else "T"
    if kind == "AᵀB":
        return make("gemm", m=columns, n=columns, k=rows, options={"trans_a": adjoint})
    if kind == "A·S":
        return make("gemm", m=rows, n=columns, k=columns)
    if kind == "rank-k":
        return make("gemm", m=rows, n=rows, k=columns, options={"beta": 1, "trans_b": adjoint})
    if kind.startswith("tr"):
        return make(kind, m=rows, n=columns, options={"uplo": uplo, "side": "R"})
    options = {"uplo": uplo, "trans": "C" if kind == "herk" else "T"}
    return make(kind, n=columns, k=rows, options=options)


def square(routine: str, dtype: str, order: str, flags: str, vectors: int, n: int) -> Problem:
    uplo, trans = flags
    options = {
        "gemm": {"trans_a": trans},
        "gemv": {"trans": trans},
        **dict.fromkeys(("hemm", "hemv"), {"uplo": uplo}),
    }.get(routine, {"uplo": uplo, "trans": trans})
    sizes = (n, vectors, n) if routine.startswith("ge") else (vectors, n, 1)
    return Problem(routine, dtype, *sizes, (order,), options)


def pytorch(machine: Machine, problem: Problem, arrays: dict[str, Any]) -> Call:
    """The quickest expression for a tall problem. It has no routines for one triangle."""
    torch, tensors = machine.tensors(*arrays.values())
    a, b, output = tensors[0], tensors[-2], tensors[-1]
    options = problem.options
    if problem.routine == "trsm":
        flags = {"upper": options["uplo"] == "U", "left": False}
        return partial(torch.linalg.solve_triangular, a, output, **flags, out=output)
    if problem.routine == "trmm":
        triangle = a.triu() if options["uplo"] == "U" else a.tril()
        return partial(torch.mm, output, triangle, out=torch.empty_like(output))

    def op(matrix: Any, trans: str) -> Any:
        return {"N": matrix, "T": matrix.mT, "C": matrix.mH}[trans]

    a = op(a, options.get("trans_a", options.get("trans", "N")))
    b = op(b, options.get("trans_b", "N"))
    if problem.routine == "syr2k":
        return lambda: (half := a @ b) + half.mT
    if options.get("beta"):
        return partial(output.addmm_, a, b)
    return partial(torch.mm, a, b, out=output)


def cases(
    machine: Machine, settings: Settings, every: int, vendor: bool, peers: Mapping[str, Peer]
) -> Iterator[Case]:
    """Each routine, dtype and order takes one in `every` of the widths, and the next one others."""
    shapes, rng = Shapes(settings), random.Random(settings.shapes_seed or 0)
    dtypes = DTYPES[1:3] if settings.quick else DTYPES
    for turn, (kind, dtype, order) in enumerate(product(KINDS, dtypes, "CF")):
        if kind == "herk" and dtype.startswith("float"):
            continue
        widths = [3] if settings.quick else shapes.pick(*COLUMNS)[turn % every :: every]
        for columns in dict.fromkeys(widths):
            make = partial(tall, kind, dtype, order, rng.choice("LU"), columns)
            problem = largest(make, machine.size)
            run = partial(measure, machine, problem, vendor, peers)
            yield Case(f"tall {kind}", str(problem), run)
    for turn, (routine, dtype, order) in enumerate(product(TWINS, dtypes, "CF")):
        for vectors in [3] if settings.quick else (1, 2, 3, 4)[turn % every :: every]:
            flags = rng.choice("LU") + rng.choice("NT")
            problem = largest(partial(square, routine, dtype, order, flags, vectors), machine.size)
            twin = square(TWINS[routine], dtype, order, flags, 1, problem.forms[0].rows)
            run = partial(against_twin, machine, problem, TWIN, twin, vendor)
            yield Case(f"square {routine}", str(problem), run)


def cpu_cases(settings: Settings) -> Iterator[Case]:
    from .cpu.machine import SIZE_FOR_MANY_CASES, cpu

    return cases(cpu(settings, SIZE_FOR_MANY_CASES), settings, 3, False, {TORCH: pytorch})


def gpu_cases(settings: Settings) -> Iterator[Case]:
    from .gpu.machine import gpu

    return cases(gpu(settings, batch=3e-4), settings, 1, True, {})


CPU = Suite(
    "Skinny level 3 on the CPU",
    cpu_cases,
    (
        Target("Tall: mean 50% of the ceiling", (CEILING,), 0.5, "mean", "^tall"),
        Target("Tall: mean no slower than PyTorch", (TORCH,), 1, "mean", "^tall"),
        Target("Tall: none under 0.7 x PyTorch", (TORCH,), 0.7, only="^tall"),
        Target("Square: mean within 1.5 x level 2's time", (TWIN,), 1 / 1.5, "mean", "^square"),
        Target("Square: all within 1.7 x level 2's time", (TWIN,), 1 / 1.7, only="^square"),
    ),
)
GPU = Suite(
    "Skinny level 3 on a GPU",
    gpu_cases,
    (
        Target("Tall: mean 80% of the ceiling", (CEILING,), 0.8, "mean", "^tall"),
        Target("Tall: none under 50% of the ceiling", (CEILING,), 0.5, only="^tall"),
        Target("Square: all within 1.5 x level 2's time", (TWIN,), 1 / 1.5, only="^square"),
        Target("At least 0.97 x the vendor", (VENDOR, SCALED_VENDOR), 0.97),
    ),
)
