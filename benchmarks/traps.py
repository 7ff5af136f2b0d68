"""A hunt for slow shapes: random calls, each against the least time that the machine allows.

That limit is the longest of three times: its bytes at the ceiling, its flops at the rate of a large
gemm, and a tiny call. The results have it in the ceiling's place.
"""

import math
import random
from collections.abc import Iterator
from functools import cache, partial
from itertools import cycle, islice
from typing import Any

from .calls.problem import ROUTINES, Problem, largest
from .calls.timing import VENDOR, race, within_vendor_limits
from .machine import Machine
from .report import CEILING
from .suite import DTYPES, OURS, Case, Seconds, Settings, Suite, Target

SMALLEST = 2**12  # bytes
ONLY_DTYPES = {"dsdot": DTYPES[:1], "rotm": DTYPES[:2]}
ONLY_TRANS = {"syrk": "NT", "syr2k": "NT", "herk": "NC", "her2k": "NC"}
CHOICES: dict[str, Any] = {
    "alpha": (1, -1.01),  # near 1 in size, since calls in place are repeated
    "beta": (0, 1, -0.5),
    "c": (0.6,),
    "s": (0.8,),
    "param": ((-1, 0.6, -0.8, 0.8, 0.6),),
    "uplo": "LU",
    "side": "LR",
    "diag": "NU",
    **dict.fromkeys(("trans", "trans_a", "trans_b"), "NNTC"),
}


def draw(rng: random.Random, routine: str, size: float, flops: float) -> Problem:
    row = ROUTINES[routine]
    dtype = rng.choice(ONLY_DTYPES.get(routine, DTYPES))
    choices = CHOICES | {"trans": ONLY_TRANS.get(routine, CHOICES["trans"])}
    if routine in {"axpby", "geam"}:
        choices["beta"] = (1, -0.5)
    if routine == "scal":
        choices["alpha"] = CHOICES["alpha"][1:]
    options = {name: rng.choice(choices[name]) for name in row.options.split() if name in choices}

    # Each size is a power of one number, so aspect ratios are log-uniform.
    used = sorted(set("".join(operand.split(":")[1] for operand in row.operands.split())))
    powers = {letter: rng.choice([1, rng.random(), rng.random() / 2]) for letter in used}
    powers[rng.choice(used)] = 1
    if row.operands.startswith("x:mn") and rng.random() < 0.5:
        powers = {"m": 1}
    if is_band := row.operands.startswith("ab"):
        powers["k"] = 0.8 * rng.random()
    share_below = rng.random()

    # Most programs keep all their matrices in one order.
    orders = rng.choice(["C", "F", "CF"])
    layouts = []
    for form in Problem(routine, dtype, **dict.fromkeys(powers, 2), options=options).forms:
        if form.rank == 2 and form.name != "ap":
            layouts.append(rng.choice(orders) + rng.choice(["", "", " block"]))
        else:
            steps = [1] if form.name in {"ap", "out"} else [1, 1, 1, 2, 3]
            layouts.append(f"step {rng.choice(steps)}")

    def make(scale: int) -> Problem:
        least = 2 if len(powers) > 1 and row.family == "map" else 1  # a matrix stays one
        sizes = {letter: max(least, int(scale**power)) for letter, power in powers.items()}
        if is_band:
            sizes["n"] += 1
        widths = {}
        if routine == "gbmv":
            below = round(sizes["k"] * share_below)
            widths = {"kl": below, "ku": sizes["k"] - below}
        return Problem(routine, dtype, **sizes, layouts=tuple(layouts), options=options | widths)

    return largest(make, SMALLEST * (size / SMALLEST) ** rng.random(), flops)


def cases(machine: Machine, settings: Settings, rounds: int, order: int) -> Iterator[Case]:
    """`order` is that of the large gemm. No case has more than a quarter of its flops."""
    rounds, order = (2, 64) if settings.quick else (rounds, order)

    @cache
    def least_seconds(dtype: str) -> tuple[float, float]:
        """For a flop, and for a call."""
        gemm, tiny = Problem("gemm", dtype, order, order, order), Problem("copy", dtype, m=4)
        return race(machine, gemm)[OURS] / gemm.flops, race(machine, tiny)[OURS]

    def measure(problem: Problem) -> Seconds:
        per_flop, per_call = least_seconds(problem.dtype)
        per_byte = machine.ceiling(machine.size, problem.writes) / machine.size
        limit = max(problem.traffic * per_byte, problem.flops * per_flop, per_call)
        vendor = within_vendor_limits(machine, problem)[1] == 1
        return race(machine, problem, vendor=vendor) | {CEILING: limit}

    rng = random.Random(settings.shapes_seed or 0)
    # Level 3 has the most shapes to go wrong in.
    level3 = [
        name for name in ROUTINES if name.endswith(("mm", "mmtr", "sm", "k")) and name != "dgmm"
    ]
    routines = [*ROUTINES, *level3, "gemm", "gemm", "gemv"]
    for routine in islice(cycle(routines), rounds * len(routines)):
        problem = draw(rng, routine, machine.size, math.pow(order, 3) / 2)
        yield Case(routine, str(problem), partial(measure, problem))


def cpu_cases(settings: Settings) -> Iterator[Case]:
    from .cpu.machine import cpu

    return cases(cpu(settings), settings, rounds=4, order=1500)


def gpu_cases(settings: Settings) -> Iterator[Case]:
    from .gpu.machine import gpu

    return cases(gpu(settings, batch=3e-4), settings, rounds=10, order=4096)


TARGETS = (
    Target("Share of the limit", (CEILING,)),
    Target("At least 0.97 x the vendor", (VENDOR,), 0.97),
)
TITLE = "Random calls on {}. The ceiling is the limit by memory, arithmetic or a call's cost"
CPU = Suite(TITLE.format("the CPU"), cpu_cases, TARGETS, furthest=20)
GPU = Suite(TITLE.format("a GPU"), gpu_cases, TARGETS, furthest=20)
