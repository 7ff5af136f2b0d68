"""The cost of a call at n = 16, against SciPy's wrappers with positional arguments."""

from collections.abc import Iterator
from functools import partial
from timeit import Timer
from typing import Any

import numpy as np
from scipy.linalg import blas

import blasfacade as bf

from ..suite import OURS, Case, Seconds, Settings, Suite, Target, require_close, time_loops

N = 16
CORE = r"^core"
# SciPy's name: our arguments, then SciPy's. Its short forms allocate the output, which can be
# quicker than parsing the arguments that reach `overwrite`, so the faster of the two counts.
CALLS = {
    "core": {
        "dscal": ("-1.0, x", "-1.0, x"),
        "daxpy": ("0.5, x, y", "x, y, 16, 0.5"),
        "ddot": ("x, y", "x, y"),
        "dgemv": ("a, x, y", "1.0, a, x, 0.0, y, 0, 1, 0, 1, 0, 1", "1.0, a, x"),
        "dger": ("x, y, a", "1.0, x, y, 1, 1, a, 1, 1, 1"),
    },
    "level 1": {
        "dcopy": ("x, y", "x, y"),
        "dswap": ("x, y", "x, y"),
        "dnrm2": ("x", "x"),
        "dasum": ("x", "x"),
        "idamax": ("x", "x"),
        "drot": ("x, y, 0.6, 0.8", "x, y, 0.6, 0.8, 16, 0, 1, 0, 1, 1, 1"),
        "drotm": ("x, y, param", "x, y, param, 16, 0, 1, 0, 1, 1, 1"),
        "zaxpy": ("0.5j, x, y", "x, y, 16, 0.5j"),
        "zdotc": ("x, y", "x, y"),
    },
    "level 2": {
        "dsymv": ("a, x, y, uplo='U'", "1.0, a, x, 0.0, y, 0, 1, 0, 1, 0, 1", "1.0, a, x"),
        "dsyr": ("x, a, uplo='U'", "1.0, x, 0, 1, 0, 16, a, 1"),
        "dsyr2": ("x, y, a, uplo='U'", "1.0, x, y, 0, 1, 0, 1, 0, 16, a, 1"),
        "dtrmv": ("a, x, uplo='U'", "a, x, 0, 1, 0, 0, 0, 1", "a, x"),
        "dtrsv": ("a, x, uplo='U'", "a, x, 1, 0, 0, 0, 0, 1", "a, x"),
        "zhemv": ("a, x, y, uplo='U'", "1.0, a, x, 0.0, y, 0, 1, 0, 1, 0, 1", "1.0, a, x"),
        "zgerc": ("x, y, a", "1.0, x, y, 1, 1, a, 1, 1, 1"),
    },
    "banded": {
        "dgbmv": (
            "ab, x, y, kl=1, ku=1",
            "16, 16, 1, 1, 1.0, ab, x, 1, 0, 0.0, y, 1, 0, 0, 1",
            "16, 16, 1, 1, 1.0, ab, x",
        ),
        "dsbmv": ("ab, x, y, uplo='U'", "2, 1.0, ab, x, 1, 0, 0.0, y, 1, 0, 0, 1", "2, 1.0, ab, x"),
        "dtbmv": ("ab, x, uplo='U'", "2, ab, x, 1, 0, 0, 0, 0, 1", "2, ab, x"),
        "dtbsv": ("ab, x, uplo='U'", "2, ab, x, 1, 0, 0, 0, 0, 1", "2, ab, x"),
    },
    "packed": {
        "dspmv": (
            "ap, x, y, uplo='U'",
            "16, 1.0, ap, x, 1, 0, 0.0, y, 1, 0, 0, 1",
            "16, 1.0, ap, x",
        ),
        "dspr": ("x, ap, uplo='U'", "16, 1.0, x, ap, 1, 0, 0, 1"),
        "dspr2": ("x, y, ap, uplo='U'", "16, 1.0, x, y, ap, 1, 0, 1, 0, 0, 1"),
        "dtpmv": ("ap, x, uplo='U'", "16, ap, x, 1, 0, 0, 0, 0, 1", "16, ap, x"),
        "dtpsv": ("ap, x, uplo='U'", "16, ap, x, 1, 0, 0, 0, 0, 1", "16, ap, x"),
    },
    "level 3": {
        "dgemm": ("a, b, c", "1.0, a, b, 0.0, c, 0, 0, 1", "1.0, a, b"),
        "dsymm": ("a, b, c, uplo='U'", "1.0, a, b, 0.0, c, 0, 0, 1", "1.0, a, b"),
        "dsyrk": ("a, c, uplo='U'", "1.0, a, 0.0, c, 0, 0, 1", "1.0, a"),
        "dsyr2k": ("a, b, c, uplo='U'", "1.0, a, b, 0.0, c, 0, 0, 1", "1.0, a, b"),
        "dtrmm": ("a, b, uplo='U'", "1.0, a, b, 0, 0, 0, 0, 1", "1.0, a, b"),
        "dtrsm": ("a, b, uplo='U'", "1.0, a, b, 0, 0, 0, 0, 1", "1.0, a, b"),
    },
}


def operands(function: Any, dtype: str, noise: float) -> dict[str, Any]:
    """The matrices are the identity plus `noise`."""
    rng = np.random.default_rng(0)

    def draw(*shape: int) -> Any:
        real, imaginary = rng.uniform(-1, 1, (2, *shape))
        return np.asfortranarray(real + 1j * imaginary if dtype == "complex128" else real)

    a, ab = np.asfortranarray(np.eye(N) + noise * draw(N, N)), noise * draw(3, N)
    ab[-1] += 1
    matrices = {"a": a, "ab": ab, "ap": a.T[np.tril_indices(N)], "b": draw(N, N), "c": 0 * a}
    param = np.array([-1, 0.6, -0.8, 0.8, 0.6])
    return {"f": function, "x": draw(N), "y": draw(N), "param": param, **matrices}


def generic(name: str) -> str:
    return "iamax" if name == "idamax" else name[1:]


def measure(name: str, ours: str, *theirs: str, quick: bool) -> Seconds:
    dtype = "complex128" if name.startswith("z") else "float64"
    calls = {OURS: (getattr(bf, generic(name)), f"f({ours})")}
    calls |= {f"SciPy {form}": (getattr(blas, name), f"f({form})") for form in theirs}
    results = {}
    for who, (function, statement) in calls.items():
        names = operands(function, dtype, noise=0.3)
        result = eval(statement, names)
        results[who] = np.array([names["x"], names["y"]] if result is None else result)
        require_close(who, results[who], results[OURS])
    # With more noise, a million triangular products in place would overflow or turn subnormal.
    loops = {
        who: Timer(statement, globals=operands(function, dtype, noise=1e-9)).timeit
        for who, (function, statement) in calls.items()
    }
    seconds = time_loops(loops, rounds=1 if quick else 15, batch=0.002)
    return {OURS: seconds.pop(OURS), "SciPy": min(seconds.values())}


def cases(settings: Settings) -> Iterator[Case]:
    for group, calls in CALLS.items():
        for name, forms in calls.items():
            yield Case(group, name, partial(measure, name, *forms, quick=settings.quick))


def measure_after_extras(name: str, quick: bool) -> Seconds:
    import torch

    import blasfacade.dask

    with bf.monitor():
        bf.scal(2, torch.ones(N))
        blasfacade.dask.nrm2(np.ones(N)).compute(scheduler="sync")
    return measure(name, *CALLS["core"][name], quick=quick)


def extras_cases(settings: Settings) -> Iterator[Case]:
    for name in CALLS["core"]:
        yield Case("core", name, partial(measure_after_extras, name, settings.quick))


CORE_TARGETS = (
    Target("Core five: mean at most 0.8 x SciPy's time", ("SciPy",), 1 / 0.8, "mean", CORE),
    Target("Core five: none over 1.25 x SciPy's time", ("SciPy",), 1 / 1.25, only=CORE),
)
EXTRAS = Suite(
    "Small CPU calls after using PyTorch, Dask and a monitor", extras_cases, CORE_TARGETS
)
SUITE = Suite(
    "Small CPU calls: n = 16",
    cases,
    (
        *CORE_TARGETS,
        Target("All: mean no slower than SciPy", ("SciPy",), 1, "mean"),
        Target("All: mean at most 0.8 x SciPy's time", ("SciPy",), 1 / 0.8, "mean"),
    ),
)
