"""Small calls on PyTorch tensors, against the fastest of PyTorch's own calls for the same job."""

from collections.abc import Iterator
from functools import partial
from timeit import Timer
from typing import Any

import blasfacade as bf

from .suite import OURS, Case, Seconds, Settings, Suite, Target, require_close, time_loops

PEER = "PyTorch"
ROUTINES = ("scal", "axpy", "dot", "gemv", "ger", "gemm")
# Our statement, then PyTorch's. Its functions are bound beforehand, as ours are.
STATEMENTS = {
    "given output": {
        "scal": ("scal(-1.0, y)", "y.mul_(-1.0)", "y.mul_(minus_one)"),
        "axpy": ("axpy(0.5, x, y)", "y.add_(x, alpha=0.5)"),
        "dot": ("dot(x, y, out=r)", "torch_dot(x, y, out=r)"),
        "gemv": ("gemv(a, x, y)", "mv(a, x, out=y)", "y.addmv_(a, x, beta=0)"),
        "ger": ("ger(x, y, a)", "a.addr_(x, y)"),
        "gemm": ("gemm(a, b, c)", "mm(a, b, out=c)", "c.addmm_(a, b, beta=0)"),
    },
    "new output": {
        "dot": ("dot(x, y)", "torch_dot(x, y)", "x.dot(y)"),
        "gemv": ("gemv(a, x)", "mv(a, x)", "a.mv(x)"),
        "ger": ("ger(x, y)", "outer(x, y)", "x.outer(y)"),
        "gemm": ("gemm(a, b)", "mm(a, b)", "a.mm(b)"),
    },
}


def operands(device: str, n: int) -> dict[str, Any]:
    import torch

    torch.manual_seed(0)
    shapes = {"a": (n, n), "b": (n, n), "c": (n, n), "x": (n,), "y": (n,), "r": ()}
    return {
        **{k: torch.randn(shape, dtype=torch.float64).to(device) for k, shape in shapes.items()},
        **{routine: getattr(bf, routine) for routine in ROUTINES},
        **{"torch_dot": torch.dot, "mv": torch.mv, "outer": torch.outer, "mm": torch.mm},
        "minus_one": torch.tensor(-1.0, dtype=torch.float64),  # spares PyTorch wrapping a number
    }


def measure(device: str, n: int, ours: str, *theirs: str, quick: bool) -> Seconds:
    import torch

    result, *others = (
        torch.as_tensor(eval(statement, operands(device, n))).cpu().numpy()
        for statement in (ours, *theirs)
    )
    for statement, expected in zip(theirs, others, strict=True):
        require_close(f"{OURS} or {statement}", result, expected)
    names = operands(device, n)
    loops = {statement: Timer(statement, globals=names).timeit for statement in (ours, *theirs)}
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    seconds = time_loops(loops, rounds=1 if quick else 15, batch=0.003, wait=wait)
    return {OURS: seconds.pop(ours), PEER: min(seconds.values())}


def cases(device: str, n: int, settings: Settings) -> Iterator[Case]:
    for group, table in STATEMENTS.items():
        for name, forms in table.items():
            yield Case(group, name, partial(measure, device, n, *forms, quick=settings.quick))


TARGETS = (
    Target("Mean at least 1.3 x PyTorch", (PEER,), 1.3, "mean"),
    Target("None slower than PyTorch", (PEER,), 1),
)
CPU = Suite("Small calls on CPU tensors: float64, n = 16", partial(cases, "cpu", 16), TARGETS)
GPU = Suite("Small calls on CUDA tensors: float64, n = 64", partial(cases, "cuda", 64), TARGETS)
