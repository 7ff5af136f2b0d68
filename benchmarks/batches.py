"""Batches of small items: the problems and their checks, for either kind of device."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy.linalg

import blasfacade as bf
from examples import kalman

from .machine import TORCH, Machine, on_host
from .report import CEILING
from .suite import DTYPES, OURS, Call, Case, Seconds, Settings, Target, require_close, time_calls

ONE_GEMM = "one gemm"
ORDERS = (2, 3, 5, 8, 11, 16)
SYSTEMS = ("solve", "getrf", "potrf")
REDUCTIONS = ("dotc", "nrm2", "iamax")
SYSTEMS_AGAINST_PEERS = 100_000
FILTERS = 10_000


@dataclass(frozen=True)
class Routine:
    # v a vector, k one column, i pivots, m a matrix, u a unitary one, l a triangle near the
    # identity. Repeated solves with the last two leave the data ordinary.
    operands: str
    passes: tuple[int, ...]  # over each operand: 2 if it is updated
    ours: Callable[..., Any]
    formula: Callable[..., Any]
    pytorch: Callable[..., Any] | None = None


def lu_in_place(a: Any, pivots: Any) -> Any:
    bf.getrf(a, pivots)
    return a


ROUTINES = {
    "gemv": Routine(
        "mvv",
        (1, 1, 1),
        bf.gemv,
        lambda a, x, y: np.einsum("bij,bj->bi", a, x),
        lambda torch, a, x, y: torch.bmm(a, x[..., None], out=y[..., None])[..., 0],
    ),
    "gemm": Routine(
        "mmm",
        (1, 1, 1),
        bf.gemm,
        lambda a, b, c: np.einsum("bij,bjk->bik", a, b),
        lambda torch, a, b, c: torch.bmm(a, b, out=c),
    ),
    "ger": Routine("vvm", (1, 1, 2), bf.geru, lambda x, y, a: a + x[..., None] * y[:, None]),
    "syrk": Routine(
        "ml",
        (1, 1),
        partial(bf.syrk, uplo="L"),
        lambda a, c: np.tril(np.einsum("bik,bjk->bij", a, a)),
    ),
    "trsv": Routine(
        "lv",
        (1, 2),
        partial(bf.trsv, uplo="L"),
        lambda a, x: np.linalg.solve(a, x[..., None])[..., 0],
    ),
    "trsm": Routine("lm", (1, 2), partial(bf.trsm, uplo="L"), np.linalg.solve),
    "solve": Routine(
        "uk", (1, 2), bf.solve, np.linalg.solve, lambda torch, a, b: torch.linalg.solve_ex(a, b)[0]
    ),
    "getrf": Routine(
        "ui",
        (2, 1),
        lu_in_place,
        lambda a, pivots: np.array([scipy.linalg.lu_factor(item)[0] for item in a]),
        lambda torch, a, pivots: torch.linalg.lu_factor_ex(a)[0],
    ),
    "potrf": Routine(
        "l",
        (2,),
        partial(bf.potrf, uplo="L"),
        np.linalg.cholesky,
        lambda torch, a: torch.linalg.cholesky_ex(a)[0],
    ),
}
IN_LINALG = {"solve": "solve", "potrf": "cholesky"}  # of NumPy and CuPy, which have no getrf


def distinct_items(kind: str, n: int, dtype: str, seed: int) -> Any:
    """A batch repeats these, so that it is quick to make and to check."""
    rng, count = np.random.default_rng(seed), 509 if n <= 8 else 61 if n <= 32 else 7
    shape = (count, *{"v": (n,), "i": (n,), "k": (n, 1)}.get(kind, (n, n)))
    items: Any = rng.uniform(-1, 1, shape)
    if dtype.startswith("complex"):
        items = items + 1j * rng.uniform(-1, 1, shape)
    if kind == "l":
        items = np.eye(n) + np.tril(items, -1) / (100 * n)
    if kind == "u":  # rows in random order, with pivots that rounding cannot change
        items = np.linalg.qr(np.eye(n) + items / (4 * n))[0]
        items = np.array([item[rng.permutation(n)] for item in items])
    return np.zeros(shape, "int32") if kind == "i" else items.astype(dtype)


def require_ends(who: str, result: Any, expected: Any) -> None:
    for end in (result[: len(expected)], result[-len(expected) :]):
        require_close(who, on_host(end), expected)


def copies_to_fill(size: int, items: Iterable[Any]) -> int:
    return max(1, size // sum(int(each.nbytes) for each in items))


def measure(
    machine: Machine, name: str, dtype: str, n: int, against: tuple[str, ...], most: int
) -> Seconds:
    routine = ROUTINES[name]
    items = [distinct_items(kind, n, dtype, seed) for seed, kind in enumerate(routine.operands)]
    copies = copies_to_fill(machine.size, items)
    copies = min(copies, most // len(items[0])) if most else copies

    def fresh() -> list[Any]:
        return [machine.tiled(each, copies) for each in items]

    arrays, expected = fresh(), routine.formula(*items)
    calls: dict[str, Call] = {OURS: partial(routine.ours, *arrays)}
    if TORCH in against and routine.pytorch:
        torch, tensors = machine.tensors(*fresh())
        calls[TORCH] = partial(routine.pytorch, torch, *tensors)
    if machine.name in against and name in IN_LINALG:
        calls[machine.name] = partial(getattr(machine.library.linalg, IN_LINALG[name]), *fresh())
    calls |= {who: make(name, *fresh()) for who, make in machine.peers.items() if who in against}
    with bf.options(allow_copies=False):
        for who, call in calls.items():
            require_ends(who, call(), expected)

    if name == "getrf":
        # Factors need no pivoting, so each call gets the matrices back, and that time is deducted.
        restore = partial(bf.copy, machine.tiled(items[0], copies), arrays[0])
        calls |= {OURS: lambda: routine.ours(restore(), arrays[1]), "restore": restore}
    seconds = machine.time(calls)
    seconds[OURS] = max(seconds[OURS] - seconds.pop("restore", 0), seconds[OURS] / 10)
    if CEILING in against:
        traffic = sum(
            passes * array.nbytes * ((n + 1) / (2 * n) if kind == "l" else 1)
            for kind, passes, array in zip(routine.operands, routine.passes, arrays, strict=True)
        )
        seconds[CEILING] = machine.ceiling(int(traffic), True)
    return seconds


def measure_reduction(machine: Machine, name: str, dtype: str, n: int, axis: int) -> Seconds:
    items = [distinct_items("v", n, dtype, seed) for seed in range(1 + (name == "dotc"))]
    copies = copies_to_fill(machine.size, items)
    arrays, x = [machine.tiled(each, copies) for each in items], items[0]
    terms = (x.conj() * items[-1]).sum(axis) * (copies if axis == 0 else 1)
    expected = {
        "dotc": terms,
        "nrm2": np.sqrt(abs(terms)),
        "iamax": (abs(x.real) + abs(x.imag)).argmax(axis),
    }[name]
    reduce = partial(getattr(bf, name), *arrays, axis=axis)
    require_ends(OURS, out := reduce(), expected)
    traffic = sum(array.nbytes for array in [*arrays, out])
    seconds = machine.time({OURS: partial(reduce, out=out)})
    return seconds | {CEILING: machine.ceiling(traffic, False)}


def measure_shared(machine: Machine, name: str, dtype: str, n: int) -> Seconds:
    items = distinct_items("v" if name == "gemv" else "m", n, dtype, 0)
    matrix, copies = distinct_items("m", n, dtype, 1)[0], copies_to_fill(machine.size, [items] * 2)
    shared = machine.tiled(matrix, 1)
    batch, out = machine.tiled(items, copies), machine.tiled(items, copies)
    ours = partial(bf.gemm, batch, shared, out)
    if name == "gemv":
        ours = partial(bf.gemv, shared, batch, out, trans="T")
    require_ends(OURS, ours(), np.einsum("...i,ij->...j", items, matrix))
    whole = partial(bf.gemm, batch.reshape(-1, n), shared, out.reshape(-1, n))
    whole()
    return machine.time({OURS: ours, ONE_GEMM: whole})


def measure_kalman(machine: Machine, count: int, peer: str) -> Seconds:
    model, x, p, measured = kalman.tracking_problem(count, 1)
    expected = kalman.plain_step(np, model, x, p, measured[0])[0]
    mine, theirs = ([machine.tiled(a, 1) for a in (*model, x, p, measured[0])] for _ in range(2))
    library = machine.library
    if peer == TORCH:
        torch, theirs = machine.tensors(*theirs)
        # Unlike solve, solve_ex does not wait for the GPU.
        linalg = SimpleNamespace(solve=lambda a, b: torch.linalg.solve_ex(a, b)[0])
        library = SimpleNamespace(linalg=linalg)
    ours = partial(kalman.step, kalman.Model(*mine[:4]), *mine[4:])
    plain = partial(kalman.plain_step, library, kalman.Model(*theirs[:4]), *theirs[4:])
    ours()
    require_ends(OURS, mine[4], expected)
    require_ends(peer, plain()[0], expected)
    return time_calls({OURS: ours, peer: plain}, rounds=3, streak=3, wait=machine.wait, rest=True)


def sweep(settings: Settings, names: Iterable[str], orders: tuple[int, ...]) -> Iterator[Any]:
    if settings.quick:
        return product(names, DTYPES[1:3], orders[1:2])
    return product(names, DTYPES, orders)


def routine_cases(
    machine: Machine,
    settings: Settings,
    group: str,
    names: Iterable[str],
    orders: tuple[int, ...],
    against: tuple[str, ...],
    most: int = 0,
) -> Iterator[Case]:
    """`most` limits the number of items."""
    for name, dtype, n in sweep(settings, names, orders):
        run = partial(measure, machine, name, dtype, n, against, most)
        yield Case(f"{group} {name}", f"{dtype} {n}", run)


def common_cases(machine: Machine, settings: Settings, kalman_peer: str) -> Iterator[Case]:
    for axis, (name, dtype, n) in product((1, 0), list(sweep(settings, REDUCTIONS, ORDERS))):
        run = partial(measure_reduction, machine, name, dtype, n, axis)
        yield Case(f"axis {axis} {name}", f"{dtype} {n}", run)
    for name, dtype, n in sweep(settings, ("gemv", "gemm"), (3, 16, 64)):
        run = partial(measure_shared, machine, name, dtype, n)
        yield Case(f"shared {name}", f"{dtype} {n}", run)
    count = 50 if settings.quick else FILTERS
    yield Case("Kalman", f"float64 {count}", partial(measure_kalman, machine, count, kalman_peer))


SHARED = Target("A shared matrix: within 1.2 x the time of one gemm", (ONE_GEMM,), 1 / 1.2)
