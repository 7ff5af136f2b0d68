"""Each routine as blasfacade, bare cuBLAS and PyTorch would be asked for it, on the same memory."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import cupy

import blasfacade as bf

from ..suite import OURS, Call, require_small
from . import device
from .cublas import LEFT, LOWER, NON_UNIT, OPERATION, RIGHT, UNIT, UPPER, Bare
from .device import matrix, tensors, torch, vector

ALPHA, BETA = 0.75, -0.5
SCALE = 1.001  # thousands of scalings leave the data ordinary
COMPLEX_NAMES = {
    "dot": "dotc",
    "ger": "geru",
    "symv": "hemv",
    "spmv": "hpmv",
    "sbmv": "hbmv",
    "syr": "her",
    "spr": "hpr",
}


@dataclass
class Problem:
    output: Any
    ours: Call
    bare: Bare
    pytorch: Call | None = None
    traffic: int = 0  # bytes: each operand once, and an updated one twice
    writes: bool = False
    # cuBLAS cannot conjugate without transposing. It is timed without the conjugation, and this
    # operand is conjugated only while it makes the expected result.
    unconjugated: Any = None
    in_cublas: bool = True  # if not, `bare` is a roundabout call that serves only as the check

    @property
    def calls(self) -> dict[str, Call]:
        peer = {"PyTorch": self.pytorch} if self.pytorch else {}
        return {OURS: self.ours} | ({"cuBLAS": self.bare} if self.in_cublas else {}) | peer

    def check(self, calls: dict[str, Call]) -> None:
        """Compare each call's output with cuBLAS's, padding and other triangle included."""
        output = device.whole(self.output)
        initial = device.copy(output)
        self.conjugate()
        self.bare()
        self.conjugate()
        expected = device.copy(output)
        for who, call in calls.items():
            if call is self.bare:
                continue
            device.copy(initial, output)
            call()
            if output.dtype.kind != "i":
                require_small(who, device.relative_error(output, expected), output.dtype)
            elif (found := output.item()) != (index := expected.item() - 1):
                raise AssertionError(f"{who} is wrong: index {found}, not {index}")

    def conjugate(self) -> None:
        if self.unconjugated is not None:
            flat = device.whole(self.unconjugated)
            Bare("?scal", flat.real.dtype, flat.size, -1.0, flat.imag, 2)()


def is_complex(dtype: str) -> bool:
    return dtype.startswith("complex")


def name_for(routine: str, dtype: str) -> str:
    return COMPLEX_NAMES.get(routine, routine) if is_complex(dtype) else routine


def stored(a: Any) -> tuple[Any, int]:
    """A matrix as cuBLAS takes it: with its leading dimension."""
    return a, max(a.strides) // a.itemsize


def level1(routine: str, dtype: str, n: int) -> Problem:
    x, y = vector(n, dtype), vector(n, dtype)
    real = x.real.dtype
    tx, ty = tensors(x, y) if torch() else (None, None)
    if routine == "scal":
        ours, bare = partial(bf.scal, SCALE, x), Bare("?scal", dtype, n, SCALE, x, 1)
        return Problem(x, ours, bare, torch() and partial(tx.mul_, SCALE), 2 * x.nbytes, True)
    if routine == "axpy":
        ours, bare = partial(bf.axpy, ALPHA, x, y), Bare("?axpy", dtype, n, ALPHA, x, 1, y, 1)
        peer = torch() and partial(ty.add_, tx, alpha=ALPHA)
        return Problem(y, ours, bare, peer, 3 * x.nbytes, True)
    if routine == "axpby":
        # PyTorch's one pass is lerp, whose two factors add up to 1.
        bare = Bare("?geam", dtype, 0, 0, n, 1, ALPHA, x, n, 1 - ALPHA, y, n, y, n)
        ours, peer = partial(bf.axpby, ALPHA, x, 1 - ALPHA, y), None
        if torch() and not is_complex(dtype):
            peer = partial(ty.lerp_, tx, ALPHA)
        return Problem(y, ours, bare, peer, 3 * x.nbytes, True, in_cublas=False)

    name = name_for(routine, dtype)
    # Zeros, because cuBLAS writes only half of a 64-bit index.
    out = cupy.zeros((), {"dot": dtype, "iamax": "int64"}.get(routine, real))
    result = tensors(out)[0] if torch() else None
    if routine == "dot":
        ours = partial(getattr(bf, name), x, y, out=out)
        bare = Bare(f"?{name}", dtype, n, x, 1, y, 1, out)
        peer = torch() and partial(torch().vdot, tx, ty, out=result)
        return Problem(out, ours, bare, peer, 2 * x.nbytes)
    ours = partial(getattr(bf, name), x, out=out)
    if routine == "iamax":
        return Problem(out, ours, Bare("i?amax", dtype, n, x, 1, out), None, x.nbytes)
    prefix = {"complex64": "s", "complex128": "d"}.get(dtype, "")
    bare, peer = Bare(f"{prefix}?{name}", dtype, n, x, 1, out), None
    if torch():
        order = 2 if routine == "nrm2" else 1
        peer = partial(torch().linalg.vector_norm, tx.view(result.dtype), order, out=result)
    return Problem(out, ours, bare, peer, x.nbytes)


def gemv(trans: str, dtype: str, layout: str, m: int, n: int) -> Problem:
    a, by_rows = matrix(m, n, dtype, layout), layout.startswith("C")
    x, y = (vector(length, dtype) for length in ((n, m) if trans == "N" else (m, n)))
    operation, shape = (int(trans == "N"), (n, m)) if by_rows else (OPERATION[trans], (m, n))
    bare = Bare("?gemv", dtype, operation, *shape, ALPHA, *stored(a), x, 1, 0.0, y, 1)
    problem = Problem(y, partial(bf.gemv, a, x, y, ALPHA, trans=trans), bare)
    problem.traffic = a.nbytes + x.nbytes + y.nbytes
    problem.unconjugated = a if by_rows and trans == "C" else None
    if torch():
        ta, tx, ty = tensors(a, x, y)
        ta = {"N": ta, "T": ta.mT, "C": ta.mH}[trans]
        problem.pytorch = partial(ty.addmv_, ta, tx, beta=0, alpha=ALPHA)
    return problem


def ger(routine: str, dtype: str, layout: str, m: int, n: int) -> Problem:
    a, x, y = matrix(m, n, dtype, layout), vector(m, dtype), vector(n, dtype)
    name, by_rows = name_for(routine, dtype), layout.startswith("C")
    if by_rows:
        bare = Bare(f"?{name_for('ger', dtype)}", dtype, n, m, ALPHA, y, 1, x, 1, *stored(a))
    else:
        bare = Bare(f"?{name}", dtype, m, n, ALPHA, x, 1, y, 1, *stored(a))
    problem = Problem(a, partial(getattr(bf, name), x, y, a, ALPHA), bare, writes=True)
    problem.traffic = 2 * a.nbytes + x.nbytes + y.nbytes
    problem.unconjugated = y if by_rows and name == "gerc" else None
    if torch():
        ta, tx, ty = tensors(a, x, y)
        problem.pytorch = partial(ta.addr_, tx, ty.conj() if name == "gerc" else ty, alpha=ALPHA)
    return problem


def triangle(routine: str, dtype: str, layout: str, uplo: str, n: int, trans: str = "N") -> Problem:
    """trmv, symv, syr or, with the layout "packed", tpmv, spmv or spr."""
    entries, scale = n * (n + 1) // 2, 3 / math.sqrt(n)  # repeated calls stay finite
    if layout == "packed":
        a = vector(entries, dtype, scale)
        storage: tuple[Any, ...] = (a,)
    else:
        a = matrix(n, n, dtype, layout, scale)
        storage = stored(a)
    x, y = vector(n, dtype), vector(n, dtype)
    name, by_rows = name_for(routine, dtype), layout.startswith("C")
    fill = LOWER if (uplo == "L") != by_rows else UPPER
    function, flipped = getattr(bf, name), by_rows and is_complex(dtype)
    traffic = entries * a.itemsize + 2 * x.nbytes
    if routine.startswith("t"):
        operation = int((trans == "T") != by_rows)
        bare = Bare(f"?{name}", dtype, fill, operation, NON_UNIT, n, *storage, x, 1)
        ours = partial(function, a, x, uplo=uplo, trans=trans)
        return Problem(x, ours, bare, None, traffic)
    if routine in {"symv", "spmv"}:
        bare = Bare(f"?{name}", dtype, fill, n, ALPHA, *storage, x, 1, 0.0, y, 1)
        ours = partial(function, a, x, y, ALPHA, uplo=uplo)
        return Problem(y, ours, bare, None, traffic, False, a if flipped else None)
    bare = Bare(f"?{name}", dtype, fill, n, ALPHA, x, 1, *storage)
    ours, traffic = partial(function, x, a, ALPHA, uplo=uplo), 2 * entries * a.itemsize + x.nbytes
    return Problem(a, ours, bare, None, traffic, True, x if flipped else None)


def band(routine: str, dtype: str, diagonals: int, n: int) -> Problem:
    """gbmv, or sbmv or tbmv on a lower band, with `ab` in Fortran order."""
    ab, x, y = matrix(diagonals, n, dtype, "F"), vector(n, dtype), vector(n, dtype)
    name, k = name_for(routine, dtype), diagonals - 1
    if routine == "tbmv":
        bare = Bare("?tbmv", dtype, LOWER, 0, NON_UNIT, n, k, *stored(ab), x, 1)
        return Problem(x, partial(bf.tbmv, ab, x, uplo="L"), bare)
    product = (ALPHA, *stored(ab), x, 1, 0.0, y, 1)
    if routine == "gbmv":
        ours = partial(bf.gbmv, ab, x, y, ALPHA, kl=k // 2, ku=k - k // 2)
        return Problem(y, ours, Bare("?gbmv", dtype, 0, n, n, k // 2, k - k // 2, *product))
    ours = partial(getattr(bf, name), ab, x, y, ALPHA, uplo="L")
    return Problem(y, ours, Bare(f"?{name}", dtype, LOWER, n, k, *product))


def level3(routine: str, dtype: str, layout: str, n: int) -> Problem:
    """In C order, cuBLAS gets the transposed problem."""
    a = matrix(n, n, dtype, layout, 1 / math.sqrt(n))
    b, c = matrix(n, n, dtype, layout), matrix(n, n, dtype, layout)
    by_rows = layout.startswith("C")
    fill = UPPER if by_rows else LOWER
    if routine == "gemm":
        factors = (*stored(b), *stored(a)) if by_rows else (*stored(a), *stored(b))
        bare = Bare("?gemm", dtype, 0, 0, n, n, n, ALPHA, *factors, BETA, *stored(c))
        return Problem(c, partial(bf.gemm, a, b, c, ALPHA, BETA), bare)
    if routine == "syrk":
        bare = Bare("?syrk", dtype, fill, by_rows, n, n, ALPHA, *stored(a), BETA, *stored(c))
        return Problem(c, partial(bf.syrk, a, c, ALPHA, BETA, uplo="L"), bare)
    side = RIGHT if by_rows else LEFT
    bare = Bare("?trsm", dtype, side, fill, 0, UNIT, n, n, ALPHA, *stored(a), *stored(b))
    return Problem(b, partial(bf.trsm, a, b, ALPHA, uplo="L", diag="U"), bare)
