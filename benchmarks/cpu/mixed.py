"""16-bit arrays and `dtype=` on all cores, against peers that convert where they must."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

import blasfacade as bf

from ..machine import TORCH, Machine
from ..report import CEILING
from ..shapes import Shapes
from ..suite import OURS, Call, Case, Seconds, Settings, Suite, Target
from .machine import cpu
from .problems import noise

NUMPY = "NumPy"
IN_NUMPY: dict[str, Any] = {"gemv": np.matmul, "dot": np.dot, "copy": lambda x, y: np.copyto(y, x)}
ITEM_SIZES = {"float16": 2, "bfloat16": 2, "float32": 4, "float64": 8}
# The ways into and out of a language model's feed-forward block.
LAYERS = ((14336, 4096), (4096, 14336))


class Mix(NamedTuple):
    """The dtypes of the first input, and of the other operands."""

    first: str
    rest: str

    def __str__(self) -> str:
        return self.first if self.first == self.rest else f"{self.first} with {self.rest}"


HALVES = (Mix("float16", "float16"), Mix("bfloat16", "bfloat16"))
WIDER = Mix("float32", "float64")
MIXES = (*HALVES, WIDER, Mix("float32", "complex64"), Mix("float64", "complex128"))
COPIES = (Mix("float32", "float16"), Mix("bfloat16", "float32"), Mix("float64", "float32"))


def tensor(machine: Machine, owner: str, dtype: str, *shape: int) -> Any:
    """PyTorch makes the values, since NumPy has no bfloat16."""
    import torch

    values = torch.from_numpy(noise("complex128" if "complex" in dtype else "float64"))
    values = values[ord(owner[0]) :].to(getattr(torch, dtype))
    length = math.prod(shape) * values.itemsize
    cells = machine.repeated(values.view(torch.uint8).numpy()[:length], length, owner)
    return torch.from_numpy(cells).view(values.dtype).reshape(shape)


def exact(operand: Any) -> Any:
    return (operand.cdouble() if operand.is_complex() else operand.double()).numpy()


def torch_call(routine: str, *operands: Any) -> Call:
    """PyTorch promotes only in element-wise operations, so the others get a converted copy."""
    import torch

    calls: dict[str, Any] = {
        "gemv": lambda a, x, y: torch.mv(a.to(x.dtype), x, out=y),
        "gemm": lambda a, b, c: torch.matmul(a.to(b.dtype), b, out=c),
        "ger": lambda x, y, a: a.addr_(x, y),
        "axpy": lambda x, y: y.add_(x, alpha=-1),
        "copy": lambda x, y: y.copy_(x),
        "dot": lambda x, y: x.to(y.dtype).dot(y),
        "nrm2": torch.linalg.vector_norm,
    }
    return partial(calls[routine], *operands)


def require_near(result: Any, expected: Any, mix: Mix) -> None:
    bound = {"float16": 1e-3, "bfloat16": 8e-3, "float64": 1e-10, "complex128": 1e-10}
    error = np.abs(result - expected).max() / np.abs(expected).max()
    if not error <= bound.get(mix.rest, 1e-4):
        raise AssertionError(f"{OURS} is wrong: relative error {error:.2g}")


def our_call(routine: str, mix: Mix, *arguments: Any) -> Call:
    computed = "float32" if ITEM_SIZES.get(mix.rest) == 2 else mix.rest
    named = {} if mix.first == mix.rest else {"dtype": computed}
    return partial(getattr(bf, routine), *arguments, **named)


def race(machine: Machine, routine: str, ours: Call, *operands: Any) -> Seconds:
    calls = {OURS: ours, TORCH: torch_call(routine, *operands)}
    if routine in IN_NUMPY and not any("bfloat16" in str(x.dtype) for x in operands):
        calls[NUMPY] = partial(IN_NUMPY[routine], *(x.numpy() for x in operands))
    last = operands[-1].nbytes
    traffic = sum(x.nbytes for x in operands) + last * (routine in {"axpy", "ger"})
    writes = routine not in {"dot", "nrm2"} and 10 * last > traffic
    with np.errstate(over="ignore"):  # NumPy's float16 sums
        return machine.time(calls) | {CEILING: machine.ceiling(traffic, writes)}


def matrix(machine: Machine, dtype: str, order: str, m: int, n: int) -> Any:
    if order == "C":
        return tensor(machine, "a", dtype, m, n)
    return tensor(machine, "a", dtype, n, m).T


def some_of(length: int) -> slice:
    return slice(None, None, length // 3 + 1)


def gemv(machine: Machine, mix: Mix, order: str, m: int, n: int) -> Seconds:
    a = matrix(machine, mix.first, order, m, n)
    x, y = tensor(machine, "x", mix.rest, n), tensor(machine, "y", mix.rest, m)
    x *= 2.0**-8  # the values repeat, so a long sum could outgrow float16
    ours = our_call("gemv", mix, a, x, y)
    ours()
    require_near(exact(y[some_of(m)]), (exact(a[some_of(m)]) * exact(x)).sum(1), mix)
    return race(machine, "gemv", ours, a, x, y)


def ger(machine: Machine, mix: Mix, m: int, n: int) -> Seconds:
    a, rows = matrix(machine, mix.rest, "C", m, n), some_of(m)
    x, y = tensor(machine, "x", mix.first, m), tensor(machine, "y", mix.first, n)
    ours, expected = our_call("ger", mix, x, y, a), exact(a[rows]) + exact(x[rows, None]) * exact(y)
    ours()
    require_near(exact(a[rows]), expected, mix)
    return race(machine, "ger", ours, x, y, a)


def gemm(machine: Machine, mix: Mix, items: int, m: int, n: int, k: int) -> Seconds:
    a, b = tensor(machine, "a", mix.first, items, m, k), tensor(machine, "x", mix.rest, items, k, n)
    c = tensor(machine, "y", mix.rest, items, m, n)
    ours = our_call("gemm", mix, a, b, c)
    ours()
    expected = np.einsum("ik,kj", exact(a[-1, some_of(m)]), exact(b[-1]))
    require_near(exact(c[-1, some_of(m)]), expected, mix)
    return race(machine, "gemm", ours, a, b, c)


def level1(machine: Machine, routine: str, mix: Mix, n: int) -> Seconds:
    x, y = tensor(machine, "x", mix.first, n), tensor(machine, "y", mix.rest, n)
    operands = [x] if routine == "nrm2" else [x, y]
    ours = our_call(routine, mix, *[-1.0] * (routine == "axpy"), *operands)
    if routine in {"dot", "nrm2"}:
        total = np.einsum("i,i", exact(x), exact(operands[-1]))
        require_near(np.asarray(ours()), total if routine == "dot" else math.sqrt(total), mix)
    else:
        some = slice(None, None, n // 1000 + 1)
        expected = exact(x[some]) if routine == "copy" else exact(y[some]) - exact(x[some])
        ours()
        require_near(exact(y[some]), expected, mix)
    return race(machine, routine, ours, *operands)


def cases(settings: Settings) -> Iterator[Case]:
    machine, shapes = cpu(settings, 2**27), Shapes(settings)

    def case(group: str, name: str, measure: Any, *arguments: Any) -> Case:
        return Case(group, name, partial(measure, machine, *arguments))

    for mix, order in product(MIXES, "CF"):
        entries = machine.size // ITEM_SIZES[mix.first]
        sides = shapes.order(entries), shapes.order(entries, odd=True)
        sizes = [("square", side, side) for side in sides]
        for short in shapes.pick(4, 17, 128):
            sizes += [("skinny", short, entries // short), ("skinny", entries // short, short)]
        if mix in HALVES:
            shrink = 64 if settings.quick else 1
            sizes += [("layer", m // shrink, n // shrink) for m, n in LAYERS]
        for kind, m, n in sizes:
            yield case(f"gemv {kind}", f"{mix} {order} {m} x {n}", gemv, mix, order, m, n)
    for mix in (*HALVES, WIDER):
        n = machine.size // ITEM_SIZES[mix.rest] // 2
        side = shapes.order(2 * n, odd=True)
        yield case("ger", f"{mix} {side} x {side}", ger, mix, side, side)
        for routine in ("axpy", "dot", "nrm2")[: 3 if mix in HALVES else 2]:
            yield case(routine, f"{mix} {n}", level1, routine, mix, n)
        for order in shapes.pick(4, 16):
            items = n // order**2 // 2
            yield case("batch", f"{mix} {items} of {order}", gemm, mix, items, *[order] * 3)
    for mix in COPIES:
        n = machine.size // (ITEM_SIZES[mix.first] + ITEM_SIZES[mix.rest])
        yield case("copy", f"{mix.first} to {mix.rest} {n}", level1, "copy", mix, n)


SUITE = Suite(
    "16-bit and mixed calls on the CPU",
    cases,
    (
        Target("gemv: mean 60% of the ceiling", (CEILING,), 0.6, "mean", "^gemv"),
        Target("gemv: no slower than PyTorch", (TORCH,), 1, only="^gemv"),
        Target("gemv: 5 x NumPy", (NUMPY,), 5, only="^gemv"),
    ),
    furthest=10,
)
