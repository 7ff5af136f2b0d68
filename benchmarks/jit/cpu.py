"""Whole algorithms under `bf.jit` on the CPU."""

from collections.abc import Iterator
from functools import partial

from ..cpu.machine import cpu
from ..suite import Case, Settings, Suite, Target
from . import lasso
from .programs import UNDECORATED, measure_cg, measure_chain, measure_lu, undecorated_solver


def cases(settings: Settings) -> Iterator[Case]:
    machine, n, steps = cpu(settings), 64, 50
    solve = partial(measure_cg, machine, n, steps, UNDECORATED, undecorated_solver)
    yield Case("CG step", f"{n}", solve)
    yield Case("LU", f"{n}", partial(measure_lu, machine, n, 1))
    yield Case("chain", "", partial(measure_chain, machine))
    rows, columns = (20, 100) if settings.quick else (200, 1000)
    yield Case("lasso", f"{rows} x {columns}", partial(lasso.measure, rows, columns))


SUITE = Suite(
    "Whole algorithms under jit on the CPU, in float64",
    cases,
    (
        Target("Conjugate gradients: 2 x undecorated", (UNDECORATED,), 2, only="^CG"),
        Target("Pivoted LU: 3 x undecorated", (UNDECORATED,), 3, only="^LU"),
        Target("The chain: 1.15 x undecorated", (UNDECORATED,), 1.15, only="^chain"),
        Target("Lasso: no slower than scikit-learn", (lasso.SKLEARN,), 1, only="^lasso"),
    ),
)
