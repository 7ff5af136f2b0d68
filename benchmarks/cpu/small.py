"""The cost of a call at n = 16, against the fastest positional call of SciPy's wrappers."""

from collections.abc import Iterator
from functools import partial
from timeit import Timer
from typing import Any

import numpy as np
from scipy.linalg import blas

import blasfacade as bf

from ..suite import (
    DTYPES,
    OURS,
    Case,
    Seconds,
    Settings,
    Suite,
    Target,
    require_close,
    time_loops,
)

N = 16
# SciPy's names: our arguments, then SciPy's. Its short forms allocate the output, which can be
# quicker than parsing the arguments that reach `overwrite`, so the fastest form counts.
Table = dict[str, tuple[str, ...]]
ROUTINES: Table = {
    "?scal": ("-1.0, x", "-1.0, x"),
    "csscal zdscal": ("-1.0, x", "-1.0, x, 16, 0, 1, 1", "-1.0, x"),
    "?axpy": ("0.5, x, y", "x, y, 16, 0.5"),
    "?copy ?swap ?dot ?dotu ?dotc": ("x, y", "x, y"),
    "?nrm2 scnrm2 dznrm2 ?asum scasum dzasum i?amax": ("x", "x"),
    "?rot csrot zdrot": (
        "x, y, 0.6, 0.8",
        "x, y, 0.6, 0.8, 16, 0, 1, 0, 1, 1, 1",
        "x, y, 0.6, 0.8",
    ),
    "?rotm": ("x, y, param", "x, y, param, 16, 0, 1, 0, 1, 1, 1", "x, y, param"),
    "?rotg": ("p, q", "p, q"),
    "?rotmg": ("2.0, 3.0, p, q", "2.0, 3.0, p, q"),
    "?gemv": ("a, x, y", "1.0, a, x, 0.0, y, 0, 1, 0, 1, 0, 1", "1.0, a, x"),
    "?ger ?geru ?gerc": ("x, y, a", "1.0, x, y, 1, 1, a, 1, 1, 1", "1.0, x, y, 1, 1, a"),
    "?symv ?hemv": ("a, x, y, uplo='U'", "1.0, a, x, 0.0, y, 0, 1, 0, 1, 0, 1", "1.0, a, x"),
    "?syr ?her": ("x, a, uplo='U'", "1.0, x, 0, 1, 0, 16, a, 1"),
    "?syr2 ?her2": ("x, y, a, uplo='U'", "1.0, x, y, 0, 1, 0, 1, 0, 16, a, 1"),
    "?trmv": ("a, x, uplo='U'", "a, x, 0, 1, 0, 0, 0, 1", "a, x"),
    "?trsv": ("a, x, uplo='U'", "a, x, 1, 0, 0, 0, 0, 1", "a, x"),
    "?gbmv": (
        "ab, x, y, kl=1, ku=1",
        "16, 16, 1, 1, 1.0, ab, x, 1, 0, 0.0, y, 1, 0, 0, 1",
        "16, 16, 1, 1, 1.0, ab, x",
    ),
    "?sbmv ?hbmv": (
        "ab, x, y, uplo='U'",
        "2, 1.0, ab, x, 1, 0, 0.0, y, 1, 0, 0, 1",
        "2, 1.0, ab, x",
    ),
    "?tbmv ?tbsv": ("ab, x, uplo='U'", "2, ab, x, 1, 0, 0, 0, 0, 1", "2, ab, x"),
    "?spmv ?hpmv": (
        "ap, x, y, uplo='U'",
        "16, 1.0, ap, x, 1, 0, 0.0, y, 1, 0, 0, 1",
        "16, 1.0, ap, x",
    ),
    "?spr ?hpr": ("x, ap, uplo='U'", "16, 1.0, x, ap, 1, 0, 0, 1", "16, 1.0, x, ap"),
    "?spr2 ?hpr2": (
        "x, y, ap, uplo='U'",
        "16, 1.0, x, y, ap, 1, 0, 1, 0, 0, 1",
        "16, 1.0, x, y, ap",
    ),
    "?tpmv ?tpsv": ("ap, x, uplo='U'", "16, ap, x, 1, 0, 0, 0, 0, 1", "16, ap, x"),
    "?gemm": ("a, b, c", "1.0, a, b, 0.0, c, 0, 0, 1", "1.0, a, b"),
    "?symm ?hemm ?syr2k ?her2k": ("a, b, c, uplo='U'", "1.0, a, b, 0.0, c, 0, 0, 1", "1.0, a, b"),
    "?syrk ?herk": ("a, c, uplo='U'", "1.0, a, 0.0, c, 0, 0, 1", "1.0, a"),
    "?trmm ?trsm": ("a, b, uplo='U'", "1.0, a, b, 0, 0, 0, 0, 1", "1.0, a, b"),
}
FORMS: dict[str, Table] = {
    "new output": {
        "?gemv": ("a, x", "1.0, a, x"),
        "dger zgerc": ("x, y", "1.0, x, y"),
        "dsymv zhemv": ("a, x, uplo='U'", "1.0, a, x"),
        "dgbmv": ("ab, x, kl=1, ku=1", "16, 16, 1, 1, 1.0, ab, x"),
        "dsbmv": ("ab, x, uplo='U'", "2, 1.0, ab, x"),
        "dspmv": ("ap, x, uplo='U'", "16, 1.0, ap, x"),
        "?gemm": ("a, b", "1.0, a, b"),
        "dsymm dsyr2k": ("a, b, uplo='U'", "1.0, a, b"),
        "dsyrk zherk": ("a, uplo='U'", "1.0, a"),
    },
    "keywords": {
        "dscal": ("alpha=-1.0, x=x", "-1.0, x"),
        "daxpy": ("alpha=0.5, x=x, y=y", "x, y, 16, 0.5"),
        "dgemv zgemv": (
            "a, x, y=y, alpha=2.0, beta=0.5, trans='T'",
            "2.0, a, x, 0.5, y, 0, 1, 0, 1, 1, 1",
        ),
        "dger": ("x, y, a=a, alpha=0.5", "0.5, x, y, 1, 1, a, 1, 1, 1"),
        "dtrsv": ("a, x, uplo='L', trans='T', diag='U'", "a, x, 1, 0, 1, 1, 1, 1"),
        "dgemm": ("a, b, c=c, alpha=2.0, beta=0.5, trans_b='T'", "2.0, a, b, 0.5, c, 0, 1, 1"),
        "dtrsm": ("a, b, alpha=-1.0, uplo='L', side='R'", "-1.0, a, b, 1, 1, 0, 0, 1"),
    },
    "NumPy scalar": {
        "?scal": ("s, x", "s, x"),
        "?axpy": ("s, x, y", "x, y, 16, s"),
        "sgemv dgemv": ("a, x, y, s, s", "s, a, x, s, y, 0, 1, 0, 1, 0, 1"),
        "sger dger": ("x, y, a, s", "s, x, y, 1, 1, a, 1, 1, 1"),
        "dgemm": ("a, b, c, s, s", "s, a, b, s, c, 0, 0, 1"),
    },
    # SciPy gets the transposed problem, on views that were made beforehand.
    "C order": {
        "dgemv zgemv": ("at, x, y", "1.0, a, x, 0.0, y, 0, 1, 0, 1, 1, 1"),
        "dger zgeru": ("x, y, at", "1.0, y, x, 1, 1, a, 1, 1, 1"),
        "dsymv": ("at, x, y, uplo='L'", "1.0, a, x, 0.0, y, 0, 1, 0, 1, 0, 1", "1.0, a, x"),
        "dsyr": ("x, at, uplo='L'", "1.0, x, 0, 1, 0, 16, a, 1"),
        "dtrsv": ("at, x, uplo='L'", "a, x, 1, 0, 0, 1, 0, 1", "a, x, 1, 0, 0, 1"),
        "dgemm zgemm": ("at, bt, ct", "1.0, b, a, 0.0, c, 0, 0, 1", "1.0, b, a"),
        "dsyrk": ("at, ct, uplo='L'", "1.0, a, 0.0, c, 1, 0, 1"),
        "dtrsm": ("at, bt, uplo='L'", "1.0, a, b, 1, 0, 0, 0, 1", "1.0, a, b, 1"),
    },
    # Parts of one matrix in C order. SciPy reaches a column through offsets into `flat`. It has no
    # leading dimension, so it copies a block, and an updated one must be assigned back.
    "views": {
        "dscal": ("-1.0, column", "-1.0, flat, 16, 17, 17"),
        "daxpy": ("0.5, row, row2", "row, row2, 16, 0.5"),
        "dswap": ("row, row2", "row, row2"),
        "dcopy": ("column, row", "flat, row, 16, 17, 17", "column, row"),
        "ddot": ("row, column", "row, flat, 16, 0, 1, 17, 17", "row, column"),
        "dnrm2 idamax": ("column", "flat, 16, 17, 17", "column"),
        "dgemv": (
            "block, column, row",
            "1.0, blockt, flat, 0.0, row, 17, 17, 0, 1, 1, 1",
            "1.0, block, column, 0.0, row, 0, 1, 0, 1, 0, 1",
        ),
        "dger": (
            "column, row, block, -1.0",
            "blockt[...] = f(-1.0, row, column, 1, 1, blockt, 1, 1, 1)",
        ),
        "dgemm": ("block, bt", "1.0, b, blockt"),
    },
}
GENERIC = {"sscal": "scal", "dscal": "scal", "srot": "rot", "drot": "rot"}
GENERIC |= {"cnrm2": "nrm2", "znrm2": "nrm2", "casum": "asum", "zasum": "asum"}
SHARED_PART = {"rotg": slice(2), "rotmg": 3}  # of our result: SciPy returns less


def dtype_of(name: str) -> str:
    letter = name[1] if name.startswith(("i", "scn", "sca", "dz")) else name[0]
    return DTYPES["sdcz".index(letter)]


def generic(name: str) -> str:
    return "iamax" if name.startswith("i") else GENERIC.get(name[1:], name[1:])


def operands(function: Any, dtype: str, noise: float) -> dict[str, Any]:
    """The matrices `a`, `ab` and `ap` are the identity plus `noise`."""
    rng, is_complex = np.random.default_rng(0), dtype.startswith("complex")

    def draw(*shape: int) -> Any:
        real, imaginary = rng.uniform(-1, 1, (2, *shape))
        return np.asfortranarray(real + 1j * imaginary if is_complex else real, dtype)

    a, ab = np.asfortranarray(np.eye(N) + noise * draw(N, N), dtype), noise * draw(3, N)
    ab[-1] += 1
    b, c, m = draw(N, N), 0 * a, draw(N + 1, N + 1).T
    p, q = draw(2).tolist()
    return {
        **{"f": function, "x": draw(N), "y": draw(N), "p": p, "q": q},
        **{"s": a.dtype.type(-1), "param": np.array([-1, 0.6, -0.8, 0.8, 0.6], dtype)},
        **{"a": a, "b": b, "c": c, "at": a.T, "bt": b.T, "ct": c.T},
        **{"ab": ab, "ap": a.T[np.tril_indices(N)], "flat": m.ravel(), "column": m[1:, 0]},
        **{"row": m[0, 1:], "row2": m[1, 1:], "block": m[1:, 1:], "blockt": m[1:, 1:].T},
    }


def outcome(statement: str, names: dict[str, Any]) -> Any:
    """The matrix of the views if the statement changes it, else its value, else x and y."""
    before = names["flat"].copy()
    exec(f"result = {statement}", names)
    if (names["flat"] != before).any():
        return names["flat"]
    return (names["x"], names["y"]) if names["result"] is None else names["result"]


def measure(group: str, name: str, ours: str, *forms: str, quick: bool) -> Seconds:
    dtype, routine = dtype_of(name), generic(name)
    function = getattr(bf, name if group == "typed name" else routine)
    calls, scipys = {OURS: (function, f"f({ours})")}, getattr(blas, name)
    if dtype.startswith("complex"):  # SciPy may read complex factors sooner than real ones
        forms += tuple(form.replace(".0,", "+0j,").replace(".5", ".5+0j") for form in forms)
    calls |= {form: (scipys, form if "=" in form else f"f({form})") for form in forms}

    results = {who: outcome(text, operands(f, dtype, 0.3)) for who, (f, text) in calls.items()}
    result = results.pop(OURS)
    result = np.array(result[SHARED_PART[routine]] if routine in SHARED_PART else result)
    for form, expected in results.items():
        transposed = group in {"C order", "views"}
        expected = np.array(expected, result.dtype if result.ndim == 0 else dtype)
        require_close(f"{OURS} or SciPy's {form}", expected, result.T if transposed else result)

    # With more noise, a million triangular products in place would overflow or turn subnormal.
    loops = {
        who: Timer(text, globals=operands(f, dtype, noise=1e-9)).timeit
        for who, (f, text) in calls.items()
    }
    seconds = time_loops(loops, rounds=1 if quick else 20, batch=0.001)
    return {OURS: seconds.pop(OURS), "SciPy": min(seconds.values())}


def expand(table: Table) -> Iterator[tuple[str, tuple[str, ...]]]:
    """A ? stands for each letter that makes a name in both SciPy and the standard."""
    for patterns, forms in table.items():
        names = [pattern.replace("?", c) for pattern in patterns.split() for c in "sdcz"]
        for name in dict.fromkeys(names):
            if hasattr(blas, name) and hasattr(bf, name):
                yield name, forms


def cases(settings: Settings) -> Iterator[Case]:
    jobs = [(dtype_of(name), name, forms) for name, forms in expand(ROUTINES)]
    jobs.sort(key=lambda job: DTYPES.index(job[0]))
    jobs += [("typed name", name, forms) for dtype, name, forms in jobs if dtype == "float64"]
    jobs += [(group, *job) for group, table in FORMS.items() for job in expand(table)]
    for group, name, forms in jobs:
        yield Case(group, name, partial(measure, group, name, *forms, quick=settings.quick))


SUITE = Suite(
    "Small CPU calls: n = 16",
    cases,
    (
        Target("Mean at least 1.5 x SciPy", ("SciPy",), 1.5, "mean"),
        Target("None slower than SciPy", ("SciPy",), 1),
    ),
)
