"""Half and mixed precision on tensors, against the ceiling and PyTorch."""

import importlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import blasfacade as bf

from ..machine import TORCH
from ..report import CEILING
from ..shapes import Shapes
from ..suite import OURS, Case, Seconds, Settings, Suite, Target
from . import device

HALVES = "float16", "bfloat16"
MIXES = ("float32", "float64"), ("float32", "complex64"), ("float64", "complex128")
MIXES += (("bfloat16", "float32"),)
MODEL_SHAPES = (4096, 4096), (4096, 14336), (14336, 4096), (8192, 28672), (32000, 4096)
COPIES = ("float64", "float32"), ("float32", "float16"), ("float32", "complex64")
COPIES += (("float32", "float64"), ("bfloat16", "float32"), ("float16", "bfloat16"))
ALPHA = 0.75


def pytorch() -> Any:
    return importlib.import_module("torch")


def tensor(dtype: str, *shape: int, layout: str = "C") -> Any:
    if layout.startswith("F"):
        return tensor(dtype, *shape[::-1], layout="C" + layout[1:]).T
    if layout.endswith("block"):
        return tensor(dtype, shape[0] + 2, shape[1] + 37)[1:-1, 3 : shape[1] + 3]
    return pytorch().randn(shape, dtype=getattr(pytorch(), dtype), device="cuda")


def wide(x: Any) -> Any:
    return x.cdouble() if x.is_complex() else x.double()


def require_near(result: Any, expected: Any, least: float = 1e-12) -> None:
    bound = max(least, (1 if result.itemsize == 2 else 1000) * pytorch().finfo(result.dtype).eps)
    error = float((wide(result) - expected).norm() / expected.norm())
    if not error <= bound:
        raise AssertionError(f"{OURS} is wrong: relative error {error:.2g}")


def race(ours: Callable[[Any], object], peer: Callable[[Any], object], turns: list[Any]) -> Seconds:
    peer(turns[0])
    calls = {OURS: ours, TORCH: peer}
    return device.time_queued({who: partial(device.in_turn, calls[who], turns) for who in calls})


def on_matrices(routine: str, dtypes: tuple[str, str], layout: str, m: int, n: int) -> Seconds:
    """Matrices that could stay in the cache take turns, as a model's layers do."""
    torch, (stored, vectors) = pytorch(), dtypes
    a, x, y = tensor(stored, m, n, layout=layout), tensor(vectors, n), tensor(vectors, m)
    turns = [a] + [tensor(stored, m, n, layout=layout) for _ in range(min(7, 2**27 // a.nbytes))]
    dtype = None if stored == vectors else vectors

    def product_by_torch(a: Any) -> None:
        if x.is_complex():
            torch.mm(a, torch.view_as_real(x), out=torch.view_as_real(y))
        else:
            torch.mv(a.to(x.dtype), x, out=y)

    if routine == "gemv":
        require_near(bf.gemv(a, x, y, dtype=dtype), a.to(wide(x).dtype) @ wide(x))
        seconds = race(lambda a: bf.gemv(a, x, y, dtype=dtype), product_by_torch, turns)
    else:
        expected = wide(a).addr_(wide(y), wide(x), alpha=ALPHA)
        require_near(bf.ger(y, x, a, ALPHA, dtype=dtype), expected)
        seconds = race(
            lambda a: bf.ger(y, x, a, ALPHA, dtype=dtype),
            lambda a: a.addr_(y, x, alpha=ALPHA),
            turns,
        )
    writes = routine == "ger"
    traffic = a.nbytes * (1 + writes) + x.nbytes + y.nbytes
    seconds[CEILING] = device.ceiling(traffic, writes, len(turns))
    return {who: time / len(turns) for who, time in seconds.items()}


def level1(routine: str, dtype: str, n: int) -> Seconds:
    torch, x, y = pytorch(), tensor(dtype, n), tensor(dtype, n)
    norm = partial(torch.linalg.vector_norm, x)
    # The arguments, the peer, the formula, and how many vectors are read and written.
    arguments, peer, formula, passes = {
        "scal": ((-1, x), lambda: x.mul_(-1), lambda: -wide(x), 2),
        "axpy": ((ALPHA, x, y), lambda: y.add_(x, alpha=ALPHA), lambda: ALPHA * wide(x) + y, 3),
        "dot": ((x, y.abs_().copysign_(x)), lambda: x.dot(y), lambda: wide(x).dot(wide(y)), 2),
        "nrm2": ((x,), norm, lambda: wide(x).norm(), 1),
        "asum": ((x,), partial(norm, 1), lambda: wide(x).abs().sum(), 1),
        "iamax": ((x,), lambda: x.abs().argmax(), lambda: x.abs().argmax().double(), 1),
    }[routine]
    ours, expected = partial(getattr(bf, routine), *arguments), formula()
    if routine == "iamax":  # a returned index would wait for the GPU
        ours = partial(ours, out=torch.zeros((), dtype=torch.int64, device="cuda"))
    require_near(ours().double() if routine == "iamax" else ours(), expected)
    seconds = race(lambda _: ours(), lambda _: peer(), [None])
    return seconds | {CEILING: device.ceiling(passes * x.nbytes, routine in {"scal", "axpy"})}


def conversion(source: str, target: str, n: int) -> Seconds:
    x, y = tensor(source, n), tensor(target, n)
    ours = partial(bf.copy, x, dtype="float32" if target in HALVES else target)
    require_near(ours(y), wide(x))
    seconds = race(ours, lambda y: y.copy_(x), [y])
    return seconds | {CEILING: device.ceiling(x.nbytes + y.nbytes, True)}


def gemm(dtype: str, layout: str, m: int, n: int, k: int) -> Seconds:
    torch = pytorch()
    a, b, c = tensor(dtype, m, k), tensor(dtype, k, n, layout=layout), tensor(dtype, m, n)
    torch.backends.cuda.matmul.allow_tf32 = True
    try:
        with bf.options(tf32=True):
            require_near(bf.gemm(a, b, c), wide(a) @ wide(b), least=1e-3)
            return race(partial(bf.gemm, a, b), lambda c: torch.mm(a, b, out=c), [c])
    finally:
        torch.backends.cuda.matmul.allow_tf32 = False


def accumulation(dtype: str, n: int) -> Seconds:
    a, b, c = (tensor(dtype, n, n) for _ in "abc")
    expected = wide(c) + wide(a) @ wide(b)
    require_near(bf.gemm(a, b, c, 1, 1), expected)
    return race(lambda c: bf.gemm(a, b, c, 1, 1), lambda c: c.addmm_(a, b), [c])


def attention(dtype: str, batch: int, tokens: int, heads: int, width: int) -> Seconds:
    """Queries times keys, in a batch whose axes do not merge."""
    q, k = (tensor(dtype, batch, tokens, heads, width).transpose(1, 2) for _ in "qk")
    scores = tensor(dtype, batch, heads, tokens, tokens)
    require_near(bf.gemm(q, k.mT, scores), wide(q) @ wide(k).mT)
    return race(partial(bf.gemm, q, k.mT), lambda c: pytorch().matmul(q, k.mT, out=c), [scores])


def cases(settings: Settings) -> Iterator[Case]:
    shapes, shrink = Shapes(settings), 64 if settings.quick else 1
    for dtypes, order in product([(each, each) for each in HALVES] + list(MIXES), "CF"):
        stored, vectors = dtypes
        kind = "16-bit" if stored == vectors else "mixed"
        sized = list(shapes.matrices("float16" if stored in HALVES else stored, order))
        models = [(order, m // shrink, n // shrink) for m, n in MODEL_SHAPES if stored in HALVES]
        for (layout, m, n), routine in product(sized + models, ("gemv", "ger")):
            if routine == "ger" and vectors.startswith("complex"):
                continue
            form = "square" if max(m, n) < 2 * min(m, n) else "skinny"
            form = "model" if (layout, m, n) in models else form
            name = f"{' '.join(dict.fromkeys(dtypes))} {layout} {m} x {n}"
            run = partial(on_matrices, routine, dtypes, layout, m, n)
            yield Case(f"{kind} {form} {routine}", name, run)
    n = shapes.elements("float16")
    for routine, dtype in product(("scal", "axpy", "dot", "nrm2", "asum", "iamax"), HALVES):
        yield Case("16-bit level 1", f"{routine} {dtype} {n}", partial(level1, routine, dtype, n))
    for source, target in COPIES:
        yield Case("copy", f"{source} to {target}", partial(conversion, source, target, n // 2))
    sizes = (4096, 4096, 4096), (8192, 8192, 8192), (512, 14336, 4096), (16, 14336, 4096)
    for dtype, layout, size in product((*HALVES, "float32"), "CF", sizes):
        sides = [max(2, side // shrink) for side in size]
        name = f"{dtype} {layout} {' x '.join(map(str, sides))}"
        yield Case("gemm", name, partial(gemm, dtype, layout, *sides))
    for dtype in HALVES:
        side = 4096 // shrink
        yield Case("gemm", f"{dtype} beta=1 {side}", partial(accumulation, dtype, side))
    for dtype, shape in product(HALVES, [(64, 197, 12, 64), (8, 1024, 32, 128)]):
        sides = [max(2, side // shrink) for side in shape]
        name = f"{dtype} attention {' x '.join(map(str, sides))}"
        yield Case("gemm", name, partial(attention, dtype, *sides))


SUITE = Suite(
    "Half and mixed precision on 256 MiB, and on language models' shapes",
    cases,
    (
        Target("16 bits: mean 90% of the ceiling", (CEILING,), 0.9, "mean", "^16-bit"),
        Target("Mixed: mean 90% of the ceiling", (CEILING,), 0.9, "mean", "^(mixed|copy)"),
        Target("No case under 70% of the ceiling", (CEILING,), 0.7),
        Target("No case under 0.95 x PyTorch", (TORCH,), 0.95, only="^(?!gemm)"),
        Target("gemm: at least 0.97 x PyTorch", (TORCH,), 0.97, only="^gemm"),
    ),
)
