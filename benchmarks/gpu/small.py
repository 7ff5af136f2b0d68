"""The cost of a call at n = 64, where the host is the limit."""

from collections.abc import Iterator
from functools import partial
from timeit import Timer

import cupy
from cupy import cublas

import blasfacade as bf

from ..suite import OURS, Case, Loop, Seconds, Settings, Suite, Target, time_loops
from . import device
from .cublas import Bare
from .problems import Problem

N = 64
# blasfacade, cupy.cublas, PyTorch. Tensors have capital names.
STATEMENTS = {
    "scal": ("bf.scal(-1.0, y)", "cublas.scal(-1.0, y)", "Y.mul_(-1.0)"),
    "axpy": ("bf.axpy(0.5, x, y)", "cublas.axpy(0.5, x, y)", "Y.add_(X, alpha=0.5)"),
    "dot": ("bf.dot(x, y, out=r)", "cublas.dot(x, y, r)", "torch.dot(X, Y, out=R)"),
    "gemv": (
        "bf.gemv(a, x, y, 1.0, 1.0)",
        "cublas.gemv('N', 1.0, a, x, 1.0, y)",
        "Y.addmv_(A, X)",
    ),
    "ger": ("bf.ger(x, y, a)", "cublas.ger(1.0, x, y, a)", "A.addr_(X, Y)"),
}


def measure(routine: str, quick: bool) -> Seconds:
    a, r = device.matrix(N, N, "float64", "F"), cupy.empty(())
    x, y = device.vector(N, "float64"), device.vector(N, "float64")
    names = {"bf": bf, "cublas": cublas, "torch": device.torch(), "a": a, "x": x, "y": y, "r": r}
    output, *arguments = {
        "scal": (y, N, -1.0, y, 1),
        "axpy": (y, N, 0.5, x, 1, y, 1),
        "dot": (r, N, x, 1, y, 1, r),
        "gemv": (y, 0, N, N, 1.0, a, N, x, 1, 1.0, y, 1),
        "ger": (a, N, N, 1.0, x, 1, y, 1, a, N),
    }[routine]
    statements = dict(zip((OURS, "cupy.cublas", "PyTorch"), STATEMENTS[routine], strict=True))
    if device.torch():
        names.update(zip("AXYR", device.tensors(a, x, y, r), strict=True))
    else:
        del statements["PyTorch"]
    loops: dict[str, Loop] = {
        who: Timer(statement, globals=names).timeit for who, statement in statements.items()
    }
    once = {who: partial(loop, 1) for who, loop in loops.items()}
    bare = Bare(f"?{routine}", "float64", *arguments)
    Problem(output, once[OURS], bare).check(once)
    loops["cuBLAS"] = bare
    return time_loops(loops, rounds=2 if quick else 12, batch=0.003, wait=device.wait)


def cases(settings: Settings) -> Iterator[Case]:
    for routine in STATEMENTS:
        yield Case(routine, "", partial(measure, routine, settings.quick))


SUITE = Suite(
    "Small calls on CuPy arrays: float64, n = 64",
    cases,
    (
        Target(
            "scal, axpy, ger: within 1.2 x the time of cuBLAS called from C",
            ("cuBLAS",),
            1 / 1.2,
            only="^(scal|axpy|ger)",
        ),
        Target("Faster than cupy.cublas and PyTorch", ("cupy.cublas", "PyTorch"), 1),
    ),
)
