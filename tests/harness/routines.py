"""Each routine's signature, dtypes and formula. A formula draws its operands as it goes."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from . import layouts, storage
from .exact import Exact

REAL, COMPLEX = ("float32", "float64"), ("complex64", "complex128")
DTYPES = REAL + COMPLEX
ROUTINES = {}


@dataclass
class Routine:
    name: str
    signature: str
    formula: Callable
    dtypes: tuple

    @cached_property
    def positional(self):
        return [word.split("=")[0] for word in self.signature.split(", *")[0].split(", ")]

    @cached_property
    def defaults(self):
        pairs = (word.split("=") for word in self.signature.split(", ") if "=" in word)
        return {name: ast.literal_eval(text) for name, text in pairs}


def routine(name, signature, dtypes=DTYPES, **variant):
    def register(formula):
        ROUTINES[name] = Routine(name, signature, partial(formula, **variant), dtypes)
        return formula

    return register


def symmetric_family(signature, **storages):
    """Register the real routine and its Hermitian twin, for each way to store the matrix."""

    def register(formula):
        for stored, (real_name, complex_name) in storages.items():
            for name, dtypes in ((real_name, REAL), (complex_name, DTYPES)):
                routine(name, signature.format(stored), dtypes, stored=stored)(formula)
        return formula

    return register


@routine("scal", "alpha, x")
def scal(p):
    return p.scalar("alpha") * p.output("x", *p.level1_shape())


@routine("axpy", "alpha, x, y, *, dtype=None", beta=None)
@routine("axpby", "alpha, x, beta, y, *, dtype=None", beta="any")
def axpby(p, beta):
    shape = p.level1_shape()
    return p.scalar("alpha") * p.input("x", *shape) + p.output("y", *shape, beta=beta)


@routine("copy", "x, y, *, dtype=None")
def copy(p):
    x = p.input("x", *p.level1_shape())
    p.output("y", *x.shape, unread=True)
    return x


def two_outputs(p):
    shape = p.level1_shape()
    return p.output("x", *shape), p.output("y", *shape)


@routine("swap", "x, y")
def swap(p):
    x, y = two_outputs(p)
    return {"x": y, "y": x}


@routine("rot", "x, y, c, s")
def rot(p):
    c, s = p.scalar("c", real=True), p.scalar("s")
    x, y = two_outputs(p)
    return {"x": c * x + s * y, "y": c * y + -s.conj() * x}


@routine("rotm", "x, y, param", REAL)
def rotm(p):
    flag = p.choose("flag", (-1, -1, 0, 1, -2))
    implied = {-1: {}, 0: {1: 1, 4: 1}, 1: {2: -1, 3: 1}, -2: {1: 1, 2: 0, 3: 0, 4: 1}}[flag]
    param = p.random((5,), p.dtype)
    param[0] = flag
    h11, h21, h12, h22 = (Exact.of(p.dtype.type(implied.get(i, param[i]))) for i in range(1, 5))
    param[list(implied)] = np.nan
    source = p.choose("param_from", ("list", "numpy", "device", "device_stepped"))
    if source.startswith("device"):
        layout = layouts.LAYOUTS["offset" if source == "device" else "stepped"]
        p.operand("param", (5,), layout, param)
    else:
        p.arguments["param"] = param.tolist() if source == "list" else param
    x, y = two_outputs(p)
    return {"x": h11 * x + h12 * y, "y": h21 * x + h22 * y}


@routine("dot", "x, y, *, out=None, axis=None, dtype=None", REAL)
@routine("dotu", "x, y, *, out=None, axis=None, dtype=None")
@routine("dotc", "x, y, *, out=None, axis=None, dtype=None", conjugate=True)
@routine("dsdot", "x, y", ("float32",), result="float64")
def dot(p, conjugate=False, result=None):
    shape = p.level1_shape()
    x, y = p.input("x", *shape), p.input("y", *shape)
    p.reduction(result or p.dtype)
    return ((x.conj() if conjugate else x) * y).sum()


@routine("sdsdot", "sb, x, y", ("float32",))
def sdsdot(p):
    total = p.scalar("sb") + dot(p)
    # One rounding to float32, after a sum whose errors are 2^-29 times smaller.
    return Exact(total.value, abs(total.value) + total.size * total.roundings * 2.0**-29, 1)


OF_ONE = "x, *, out=None, axis=None, dtype=None"


@routine("nrm2", OF_ONE, norm=lambda x: (x.conj() * x).sum().sqrt())
@routine("asum", OF_ONE, norm=lambda x: x.abs1().sum())
def norms(p, norm):
    x = p.input("x", *p.level1_shape())
    p.reduction(p.real_dtype)
    return norm(x)


@routine("iamax", OF_ONE, search=np.argmax, scale=8)
@routine("iamin", OF_ONE, search=np.argmin, scale=1 / 8)
def searches(p, search, scale):
    n = max(1, *p.sizes("n"))
    values = p.random((n,), p.dtype)
    place = {"first": 0, "last": n - 1, "inside": p.rng.integers(n)}
    values[place[p.choose("winner", ("first", "last", "inside", "inside"))]] *= scale
    x = p.vector("x", n, values=values)
    p.reduction("int64")
    return Exact(search(x.abs1().value), 0)


def product(p, a):
    """alpha A x + beta y"""
    rows, columns = a.shape
    ax = p.as_read(p.scalars["alpha"]) * (a @ p.vector("x", columns))
    return ax + p.output_vector("y", rows, beta="any")


@routine("gemv", "a, x, y=None, alpha=1, beta=0, *, trans='N', dtype=None")
def gemv(p):
    p.scalar("alpha")
    return product(p, p.input("a", *p.sizes("mn")).op(p.flag("trans", "NTC")))


@routine("gbmv", "ab, x, y=None, alpha=1, beta=0, *, kl, ku, m=None, trans='N'")
def gbmv(p):
    p.scalar("alpha")
    square = "m" not in p.pinned and p.choose("square", (True, False, False))
    m, n = p.sizes("n", long=storage.LONG_BANDS) * 2 if square else p.sizes("mn")
    kl, ku = p.choose("kl", storage.BANDWIDTHS), p.choose("ku", storage.BANDWIDTHS)
    p.arguments |= {"kl": kl, "ku": ku, "m": None if m == n else m}
    cells = storage.band(m, n, kl, ku)
    return product(p, cells.matrix(cells.input(p)).op(p.flag("trans", "NTC")))


@routine("ger", "x, y, a=None, alpha=1, *, dtype=None", REAL)
@routine("geru", "x, y, a=None, alpha=1, *, dtype=None")
@routine("gerc", "x, y, a=None, alpha=1, *, dtype=None", trans="C")
def ger(p, trans="T"):
    (m, n), alpha = p.sizes("mn"), p.scalar("alpha")
    x, y = p.vector("x", m)[:, None], p.vector("y", n)[:, None]
    return alpha * x * y.op(trans) + p.output("a", m, n)


@symmetric_family(
    "{}, x, y=None, alpha=1, beta=0, *, uplo",
    a=("symv", "hemv"),
    ab=("sbmv", "hbmv"),
    ap=("spmv", "hpmv"),
)
def hemv(p, stored):
    p.scalar("alpha")
    return product(p, storage.symmetric(p, storage.triangle(p, stored), hermitian=True))


@symmetric_family("x, {}, alpha=1, *, uplo", a=("syr", "her"), ap=("spr", "hpr"))
def her(p, stored):
    alpha, cells = p.scalar("alpha", real=True), storage.triangle(p, stored)
    x = p.vector("x", cells.shape[0])[:, None]
    return storage.updated(p, cells, alpha * x * x.op("C"), hermitian=True)


@symmetric_family("x, y, {}, alpha=1, *, uplo", a=("syr2", "her2"), ap=("spr2", "hpr2"))
def her2(p, stored):
    alpha, cells = p.scalar("alpha"), storage.triangle(p, stored)
    x, y = (p.vector(name, cells.shape[0])[:, None] for name in "xy")
    half = alpha * x * y.op("C")
    return storage.updated(p, cells, half + half.op("C"), hermitian=True)


def triangular_operator(p, cells, solve):
    """op(A), and whether it is lower triangular."""
    trans = p.flag("trans", "NTC")
    return storage.triangular(p, cells, solve).op(trans), (p.made["uplo"] == "L") == (trans == "N")


@routine("trmv", "a, x, *, uplo, trans='N', diag='N'", stored="a")
@routine("tbmv", "ab, x, *, uplo, trans='N', diag='N'", stored="ab")
@routine("tpmv", "ap, x, *, uplo, trans='N', diag='N'", stored="ap")
@routine("trsv", "a, x, *, uplo, trans='N', diag='N'", stored="a", solve=True)
@routine("tbsv", "ab, x, *, uplo, trans='N', diag='N'", stored="ab", solve=True)
@routine("tpsv", "ap, x, *, uplo, trans='N', diag='N'", stored="ap", solve=True)
def trmv(p, stored, solve=False):
    a, lower = triangular_operator(p, storage.triangle(p, stored), solve)
    x = p.output_vector("x", a.shape[0])
    return a.solve(x, lower) if solve else a @ x


def operator(p, name, flag, *shape, **keywords):
    """op(input), of the given shape."""
    trans = p.flag(flag, "NTC")
    if trans == "C" and p.is_complex:
        p.staged_unless_one_order(name, "c")
    stored_shape = shape if trans == "N" else (*shape[:-2], shape[-1], shape[-2])
    return p.input(name, *stored_shape, **keywords).op(trans)


GEMM = "a, b, c=None, alpha=1, beta=0, *, trans_a='N', trans_b='N', dtype=None"


@routine("gemm", GEMM)
def gemm(p, a_batch=(), b_batch=(), c_batch=()):
    alpha = p.scalar("alpha")
    m, n, k = p.sizes("mnk", lambda m, n, k: m * n * k * max(c_batch, default=1))
    ab = operator(p, "a", "trans_a", *a_batch, m, k) @ operator(p, "b", "trans_b", *b_batch, k, n)
    optional = c_batch == (a_batch or b_batch)
    return alpha * ab + p.output("c", *c_batch, m, n, beta="any", optional=optional)


@routine("gemmtr", "a, b, c=None, alpha=1, beta=0, *, uplo, trans_a='N', trans_b='N'")
def gemmtr(p):
    alpha = p.scalar("alpha")
    n, k = p.sizes("nk", lambda n, k: n * n * k, [(130, 67), (600, 5), (4, 1100)])
    ab = operator(p, "a", "trans_a", n, k) @ operator(p, "b", "trans_b", k, n)
    return storage.updated(p, storage.triangle(p, "c", n), alpha * ab, hermitian=False, beta="any")


def batch_axes(p):
    """The leading axis, or none, of the first input, the second and the output."""
    batch = (p.choose("batch", (0, 1, 2, 2, 3, 3, 5, 5, 9)),)
    batched = p.choose("batched", ("both",) * 4 + ("first", "second") * 2 + ("output", "none"))
    first, second = batched in ("both", "first"), batched in ("both", "second")
    return batch * first, batch * second, batch * (batched != "none")


@routine("gemm_batched", GEMM)
def gemm_batched(p):
    return gemm(p, *batch_axes(p))


@routine("gemv_batched", "a, x, y=None, alpha=1, beta=0, *, trans='N', dtype=None")
def gemv_batched(p):
    (a_batch, x_batch, y_batch), alpha = batch_axes(p), p.scalar("alpha")
    sizes = p.sizes("mn", lambda m, n: 8 * m * n * max(y_batch, default=1), [(3, 1100), (1025, 4)])
    a = p.input("a", *a_batch, *sizes).op(p.flag("trans", "NTC"))
    ax = (a @ p.input("x", *x_batch, a.shape[-1])[..., None])[..., 0]
    optional = y_batch == (a_batch or x_batch)
    return alpha * ax + p.output("y", *y_batch, a.shape[-2], beta="any", optional=optional)


def sided_sizes(p):
    """The side, the shape of B, and the cells of the triangle that multiplies it."""
    left = p.flag("side", "LR") == "L"
    shape = p.sizes("mn", lambda m, n: m * n * (m if left else n), [(130, 67), (300, 5), (4, 300)])
    return left, shape, storage.triangle(p, "a", shape[0] if left else shape[1])


@routine("symm", "a, b, c=None, alpha=1, beta=0, *, uplo, side='L'", hermitian=False)
@routine("hemm", "a, b, c=None, alpha=1, beta=0, *, uplo, side='L'", hermitian=True)
def symm(p, hermitian):
    alpha, (left, shape, cells) = p.scalar("alpha"), sided_sizes(p)
    a, b = storage.symmetric(p, cells, hermitian), p.input("b", *shape)
    p.staged_unless_one_order("a", "b", "c")
    return alpha * (a @ b if left else b @ a) + p.output("c", *shape, beta="any")


@routine("syrk", "a, c=None, alpha=1, beta=0, *, uplo, trans='N'", names="a", op="T")
@routine("herk", "a, c=None, alpha=1, beta=0, *, uplo, trans='N'", names="a", op="C")
@routine("syr2k", "a, b, c=None, alpha=1, beta=0, *, uplo, trans='N'", names="ab", op="T")
@routine("her2k", "a, b, c=None, alpha=1, beta=0, *, uplo, trans='N'", names="ab", op="C")
def rank_k(p, names, op):
    hermitian = op == "C"
    alpha = p.scalar("alpha", real=hermitian and names == "a")
    n, k = p.sizes("nk", lambda n, k: n * n * k, [(130, 67), (300, 5), (4, 1100)])
    plain = p.flag("trans", "N" + op if p.is_complex else "NTC") == "N"
    factors = [p.input(name, n, k) if plain else p.input(name, k, n).op(op) for name in names]
    update = alpha * (factors[0] @ factors[-1].op(op))
    if names == "ab":
        update = update + update.op(op)
    if names == "ab" or (hermitian and p.is_complex):
        p.staged_unless_one_order(*names, "c")
    cells, beta = storage.triangle(p, "c", n), "real" if hermitian else "any"
    return storage.updated(p, cells, update, hermitian, beta, has_terms=k > 0)


@routine("trmm", "a, b, alpha=1, *, uplo, side='L', trans='N', diag='N'", solve=False)
@routine("trsm", "a, b, alpha=1, *, uplo, side='L', trans='N', diag='N'", solve=True)
def trmm(p, solve):
    alpha, (left, shape, cells) = p.scalar("alpha"), sided_sizes(p)
    a, lower = triangular_operator(p, cells, solve)
    if p.made["trans"] == "C" and p.is_complex:
        p.staged_unless_one_order("a", "b")
    b = alpha * p.output("b", *shape, unread=p.is_host_zero("alpha"))
    if solve:
        return a.solve(b, lower) if left else a.T.solve(b.T, not lower).T
    return a @ b if left else b @ a


@routine("geam", "a, b, c=None, alpha=1, beta=1, *, trans_a='N', trans_b='N'")
def geam(p):
    shape, alpha, beta = p.sizes("mn"), p.scalar("alpha"), p.scalar("beta")
    a = operator(p, "a", "trans_a", *shape, unread=bool(alpha.value == 0))
    b = operator(p, "b", "trans_b", *shape, unread=bool(beta.value == 0))
    p.output("c", *shape, unread=True)
    return alpha * a + beta * b


@routine("dgmm", "a, x, c=None, *, side='L'")
def dgmm(p):
    m, n = p.sizes("mn")
    a = p.input("a", m, n)
    x = p.vector("x", m)[:, None] if p.flag("side", "LR") == "L" else p.vector("x", n)
    p.output("c", m, n, unread=True)
    return x * a
