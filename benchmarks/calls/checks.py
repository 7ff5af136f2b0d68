"""Sampled entries of a result, against its formula on the host."""

import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..machine import on_host
from ..suite import require_small
from .operands import Operand, periods
from .problem import Problem


def samples(output: Operand) -> Iterator[tuple[int, int]]:
    """The two ends of the output, and entries in between."""
    form, rng = output.form, random.Random(0)
    between = [(rng.randrange(form.rows), rng.randrange(form.columns)) for _ in range(3)]
    for i, j in dict.fromkeys([(0, 0), (form.rows - 1, form.columns - 1), *between]):
        is_unstored = form.reach and (i < j if form.reach[0] else i > j)
        yield (j, i) if is_unstored else (i, j)


def map_terms(problem: Problem, operands: Sequence[Operand], i: int, j: int) -> list[Any]:
    options = problem.options
    x, y = operands[0](i, j), operands[:2][-1](i, j)
    if problem.routine == "dgmm":
        return [x * operands[1](i, 0)]
    if problem.routine == "rot":
        return [-options["s"] * x, options["c"] * y]
    if problem.routine == "rotm":
        return [options["param"][2] * x, options["param"][4] * y]
    return [options.get("alpha", 1) * x, options.get("beta", problem.routine == "axpy") * y]


def product_terms(problem: Problem, operands: Sequence[Operand], i: int, j: int) -> list[Any]:
    a, x, output = operands[0], operands[1], operands[-1]
    inner, times = a.row(i)
    alpha, beta = problem.options.get("alpha", 1), problem.options.get("beta", 0)
    return [alpha * times * a(i, inner) * x(inner, j), beta * output(i, j)]


def update_terms(problem: Problem, operands: Sequence[Operand], i: int, j: int) -> list[Any]:
    x, y, output = operands[0], operands[-2], operands[-1]
    inner, times = x.row(i)
    mirror = np.conj if problem.routine.startswith(("h", "gerc")) else np.asarray
    pairs = [(x, y), (y, x)][: 1 + ("2" in problem.routine)]
    alpha, beta = problem.options.get("alpha", 1), problem.options.get("beta", x.form.rank == 1)
    terms = [alpha * times * left(i, inner) * mirror(right(j, inner)) for left, right in pairs]
    return [*terms, beta * output(i, j)]


def reduction_terms(problem: Problem, operands: Sequence[Operand]) -> Any:
    inner, times = periods(problem.n)
    x, y = operands[0](inner, 0), operands[-2](inner, 0)
    sizes = abs(x.real) + abs(x.imag)
    return {
        "dotc": times * x.conj() * y,
        "nrm2": np.sqrt((times * abs(x) ** 2).sum()),
        "asum": times * sizes,
        "iamax": sizes.argmax(),
        "iamin": sizes.argmin(),
    }.get(problem.routine, times * x * y)


TERMS = {
    "map": map_terms,
    "product": product_terms,
    "triangle": product_terms,
    "update": update_terms,
}


def sums(problem: Problem, operands: Sequence[Operand], result: Any) -> Iterator[tuple[Any, Any]]:
    """Pairs of a number and the terms that must add up to it. A solve is judged by its residual."""
    if problem.family == "reduction":
        yield on_host(result), reduction_terms(problem, operands)
        return
    a, output = operands[0], operands[-1]
    for i, j in samples(output):
        if problem.solves:
            inner, _ = a.row(i)
            solution = output.read(result, range(inner[0], inner[-1] + 1), j)
            yield problem.options.get("alpha", 1) * output(i, j), a(i, inner) * solution
        else:
            terms = TERMS[problem.family](problem, operands, i, j)
            yield output.read(result, range(i, i + 1), j)[0], np.hstack(terms)


def require_right(who: str, problem: Problem, operands: Mapping[str, Operand], result: Any) -> None:
    """`result` is the output after one call on fresh operands."""
    pairs = list(sums(problem, list(operands.values()), result))
    error = np.max([abs(total - np.sum(terms)) for total, terms in pairs])
    size = max(max(abs(np.sum(terms)), np.sqrt(np.sum(abs(terms) ** 2))) for _, terms in pairs)
    # BLAS may add millions of terms one by one, which costs single precision most of its digits.
    slack = np.clip(max(problem.k, problem.n * (problem.family == "reduction")) / 2**16, 1, 100)
    require_small(who, error / (size or 1) / slack, np.result_type(result.dtype, np.float32))


def require_ordinary(output: Operand) -> None:
    """Times mean little once calls in place have led to infinities or subnormals."""
    sizes = [abs(output.read(output.array, range(i, i + 1), j)[0]) for i, j in samples(output)]
    if not 1e-25 < np.max(sizes) < 1e30:
        raise AssertionError(f"repeated calls have left entries of size {np.max(sizes):.2g}")
