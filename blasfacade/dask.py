"""BLAS routines on Dask arrays with NumPy or CuPy chunks.

Each takes the arguments of its namesake in `blasfacade`, without batches or `axis=`, and checks
them at once. An operand may also be a plain NumPy or CuPy array. In the examples `bfd` is this
module, and `da` is `dask.array`. These hold unless a routine says otherwise:

Args:
    x: an array of any shape.
    y: an array of the shape of x.
    alpha: a number, or a 0-d array such as the lazy result of `dot`.
    beta: the same. It must be 0 if the array that it multiplies is None.
    out: None only.

Returns:
    A new lazy array. No argument is written.
"""

# mypy: allow-untyped-calls
# Few of Dask's functions are annotated.

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array
from dask.utils import is_cupy_type

import blasfacade as bf
from blasfacade._help import documented
from blasfacade._types import Trans

__all__ = ["axpy", "dot", "dotc", "gemm", "gemv", "ger", "gerc", "geru", "nrm2", "scal"]

_Operand: TypeAlias = Any
_Scalar: TypeAlias = Any
_DType: TypeAlias = Any
_Routine: TypeAlias = Callable[..., Any]


@documented
def scal(alpha: _Scalar, x: _Operand) -> da.Array:
    """Return alpha x.

    Example:
        >>> print(bfd.scal(2, da.ones(3, chunks=2)).compute())
        [2. 2. 2.]
    """
    (x,) = _operands("scal", x=x)
    bf.scal(_stand_in("scal", "alpha", alpha), _empty(x, 1))
    axes = tuple(range(x.ndim))
    return _blockwise(_scal, axes, x, *_scalar(alpha), x, axes)


@documented
def axpy(alpha: _Scalar, x: _Operand, y: _Operand, *, dtype: _DType = None) -> da.Array:
    """Return alpha x + y.

    Example:
        >>> print(bfd.axpy(2, da.ones(3, chunks=2), da.ones(3)).compute())
        [3. 3. 3.]
    """
    x, y = _operands("axpy", x=x, y=y)
    bf.axpy(_stand_in("axpy", "alpha", alpha), _empty(x, 1), _empty(y, 1), dtype=dtype)
    _require_shape("axpy", "y", y, x.shape, f"x has {_size(x.shape)}")
    axes = tuple(range(x.ndim))
    task = partial(_axpy, _computed(x, dtype))
    return _blockwise(task, axes, y, *_scalar(alpha), x, axes, y, axes)


@documented
def dot(x: _Operand, y: _Operand, *, out: None = None, dtype: _DType = None) -> da.Array:
    """Return the sum of x y over real arrays, as a 0-d array.

    Example:
        >>> print(bfd.dot(da.ones(3, chunks=2), da.ones(3)).compute())
        3.0
    """
    return _inner("dot", x, y, out, dtype)


@documented
def dotc(x: _Operand, y: _Operand, *, out: None = None, dtype: _DType = None) -> da.Array:
    """Return the sum of conj(x) y, as a 0-d array.

    Example:
        >>> x = da.full(3, 1j, chunks=2)
        >>> print(bfd.dotc(x, x).compute())
        (3+0j)
    """
    return _inner("dotc", x, y, out, dtype)


@documented
def nrm2(x: _Operand, *, out: None = None, dtype: _DType = None) -> da.Array:
    """Return the Euclidean norm as a 0-d array. It is a norm of norms, so no square overflows.

    Example:
        >>> print(bfd.nrm2(da.from_array([3.0, 4.0], chunks=1)).compute())
        5.0
    """
    (x,) = _operands("nrm2", x=x)
    result = bf.nrm2(_empty(x, 1), dtype=dtype)
    _refuse_out("nrm2", out)
    task, meta = partial(_nrm2, _computed(x, dtype)), _meta(x, 0, result.dtype)
    norm: da.Array = da.reduction(x, task, task, dtype=meta.dtype, meta=meta)
    return norm


@documented
def gemv(
    a: _Operand,
    x: _Operand,
    y: _Operand | None = None,
    alpha: _Scalar = 1,
    beta: _Scalar = 0,
    *,
    trans: Trans = "N",
    dtype: _DType = None,
) -> da.Array:
    """Return alpha op(A) x + beta y. The vectors are cut to match the chunks of `a`.

    Args:
        a: (m, n).
        x: (n,), or (m,) if A is transposed.
        y: (m,), or (n,) if A is transposed; or None.

    Example:
        >>> print(bfd.gemv(da.ones((2, 3), chunks=2), da.ones(3)).compute())
        [3. 3.]
    """
    a, x, y = _operands("gemv", a=a, x=x, y=y, optional="y")
    factors = _stand_in("gemv", "alpha", alpha), _stand_in("gemv", "beta", beta)
    routine = partial(bf.gemv, trans=trans)
    made = routine(_empty(a, 2), _empty(x, 1), _empty(y, 1), *factors, dtype=dtype)
    axes, (rows, columns) = _oriented("gemv", "a", a, trans, "ik")
    because = f"a has {_size(a.shape)}"
    operands = a, axes, _fitted("gemv", "x", x, columns, because), "k"
    addend = None if y is None else _fitted("gemv", "y", y, rows, because)
    result = _rounded(_product(routine, "i", operands, alpha, dtype), beta, addend, made.dtype)
    model = x if y is None else y
    if model.ndim == 1:
        return result
    vector: da.Array = result[:, None] if model.shape[1] == 1 else result[None, :]
    return vector


@documented
def ger(
    x: _Operand, y: _Operand, a: _Operand | None = None, alpha: _Scalar = 1, *, dtype: _DType = None
) -> da.Array:
    """Return alpha x y^T + A for real arrays.

    Args:
        x: (m,), cut to match the chunks of a.
        y: (n,), likewise.
        a: (m, n), or None for zeros.

    Example:
        >>> print(bfd.ger(da.full(1, 2.0), da.ones(3, chunks=2)).compute())
        [[2. 2. 2.]]
    """
    return _outer("ger", x, y, a, alpha, dtype)


@documented
def geru(
    x: _Operand, y: _Operand, a: _Operand | None = None, alpha: _Scalar = 1, *, dtype: _DType = None
) -> da.Array:
    """Return alpha x y^T + A.

    Args:
        x: (m,), cut to match the chunks of a.
        y: (n,), likewise.
        a: (m, n), or None for zeros.

    Example:
        >>> print(bfd.geru(da.full(1, 2 + 0j), da.full(2, 1j, chunks=1)).compute())
        [[0.+2.j 0.+2.j]]
    """
    return _outer("geru", x, y, a, alpha, dtype)


@documented
def gerc(
    x: _Operand, y: _Operand, a: _Operand | None = None, alpha: _Scalar = 1, *, dtype: _DType = None
) -> da.Array:
    """Return alpha x y^H + A.

    Args:
        x: (m,), cut to match the chunks of a.
        y: (n,), likewise.
        a: (m, n), or None for zeros.

    Example:
        >>> print(bfd.gerc(da.full(1, 2 + 0j), da.full(2, 1 + 1j, chunks=1)).compute())
        [[2.-2.j 2.-2.j]]
    """
    return _outer("gerc", x, y, a, alpha, dtype)


@documented
def gemm(
    a: _Operand,
    b: _Operand,
    c: _Operand | None = None,
    alpha: _Scalar = 1,
    beta: _Scalar = 0,
    *,
    trans_a: Trans = "N",
    trans_b: Trans = "N",
    dtype: _DType = None,
) -> da.Array:
    """Return alpha op(A) op(B) + beta C.

    Args:
        a: (m, k), or (k, m) if transposed.
        b: (k, n), or (n, k) if transposed.
        c: (m, n), or None.

    Example:
        >>> print(bfd.gemm(da.ones((1, 3), chunks=2), da.ones((3, 2))).compute())
        [[3. 3.]]
    """
    a, b, c = _operands("gemm", a=a, b=b, c=c, optional="c")
    routine = partial(bf.gemm, trans_a=trans_a, trans_b=trans_b)
    factors = _stand_in("gemm", "alpha", alpha), _stand_in("gemm", "beta", beta)
    made = routine(_empty(a, 2), _empty(b, 2), _empty(c, 2), *factors, dtype=dtype)
    a_axes, (rows, inner) = _oriented("gemm", "a", a, trans_a, "ik")
    b_axes, (_, columns) = _oriented("gemm", "b", b, trans_b, "kj")
    lengths = {"i": sum(rows), "k": sum(inner), "j": sum(columns)}
    because = f"a has {_size(a.shape)}"
    _require_shape("gemm", "b", b, tuple(lengths[axis] for axis in b_axes), because)
    if c is not None:
        because += f" and b has {_size(b.shape)}"
        _require_shape("gemm", "c", c, (lengths["i"], lengths["j"]), because)
    product = _product(routine, "ij", (a, a_axes, b, b_axes), alpha, dtype)
    return _rounded(product, beta, c, made.dtype)


# Graphs


def _inner(name: str, x: _Operand, y: _Operand, out: None, dtype: _DType) -> da.Array:
    routine = partial(getattr(bf, name), dtype=dtype)
    x, y = _operands(name, x=x, y=y)
    like = _meta(x, 0, routine(_empty(x, 1), _empty(y, 1)).dtype)
    _require_shape(name, "y", y, x.shape, f"x has {_size(x.shape)}")
    _refuse_out(name, out)
    axes = tuple(range(x.ndim))
    parts = _blockwise(partial(_dot, routine), axes, like, x, axes, y, axes, summed=axes)
    total: da.Array = parts.sum()
    return total


def _outer(
    name: str, x: _Operand, y: _Operand, a: _Operand | None, alpha: _Scalar, dtype: _DType
) -> da.Array:
    routine = partial(getattr(bf, name), dtype=dtype)
    x, y, a = _operands(name, x=x, y=y, a=a, optional="a")
    made = routine(_empty(x, 1), _empty(y, 1), _empty(a, 2), _stand_in(name, "alpha", alpha))
    if a is None:
        x, y = _vector(name, "x", x), _vector(name, "y", y)
    else:
        _, (rows, columns) = _oriented(name, "a", a, "N", "ij")
        because = f"a has {_size(a.shape)}"
        x, y = _fitted(name, "x", x, rows, because), _fitted(name, "y", y, columns, because)
    like, addend = _meta(x, 2, made.dtype), () if a is None else (a, "ij")
    return _blockwise(partial(_ger, routine), "ij", like, *_scalar(alpha), x, "i", y, "j", *addend)


def _product(
    routine: _Routine, axes: str, operands: tuple[Any, ...], alpha: _Scalar, dtype: _DType
) -> da.Array:
    """One task per product of blocks, then a tree of sums along k, so that memory stays bounded.

    All of them stay in the dtype that is computed in.
    """
    meta = _meta(operands[0], len(axes), _computed(operands[0], dtype))
    task = partial(_multiply, partial(routine, dtype=meta.dtype))
    parts = _blockwise(task, f"k{axes}", meta, *_scalar(alpha), *operands, summed="k")
    # Parts of a vector are small, so one task can hold many, and fewer tasks are scheduled.
    fan_in = 32 if len(axes) == 1 else None
    total: da.Array = da.reduction(
        parts, _add, _add, 0, dtype=meta.dtype, split_every=fan_in, concatenate=False, meta=meta
    )
    return total


def _rounded(product: da.Array, beta: _Scalar, addend: da.Array | None, dtype: _DType) -> da.Array:
    """Product + beta addend, with its one rounding to the result's dtype."""
    axes, like = tuple(range(product.ndim)), _meta(product, product.ndim, dtype)
    if addend is not None and (_is_unread(beta) or beta != 0):
        return _blockwise(_add_scaled, axes, like, product, axes, *_scalar(beta), addend, axes)
    if product.dtype == dtype:
        return product
    return _blockwise(partial(_convert, dtype), axes, like, product, axes)


def _blockwise(task: _Routine, axes: Any, like: Any, *pairs: Any, summed: Any = ()) -> da.Array:
    """Along the `summed` axes each task leaves a single element."""
    meta = _meta(like, len(axes), like.dtype)
    result: da.Array = da.blockwise(
        task, axes, *pairs, meta=meta, adjust_chunks=dict.fromkeys(summed, 1)
    )
    return result


def _meta(like: Any, ndim: int, dtype: _DType) -> Any:
    """What tells Dask the library, the rank and the dtype of chunks."""
    return np.empty_like(meta_from_array(like, ndim=1), dtype=dtype, shape=(0,) * ndim)


def _scalar(value: _Scalar) -> tuple[Any, tuple[()] | None]:
    """An argument of `blockwise`. An array is read now, since its owner may change it meanwhile."""
    if isinstance(value, da.Array):
        return value, ()
    if _is_plain(value):
        return value.copy(), None
    return (value.item() if hasattr(value, "item") else value), None


# Tasks. Chunks are shared between tasks, so only copies are written to.


def _block(chunk: Any) -> Any:
    """The chunk of a 0-d array may be a NumPy scalar."""
    return np.asarray(chunk) if isinstance(chunk, np.generic) else chunk


def _copy(chunk: Any) -> Any:
    return _block(chunk).copy(order="K")


def _scal(alpha: Any, x: Any) -> Any:
    return bf.scal(alpha, _copy(x))


def _axpy(dtype: _DType, alpha: Any, x: Any, y: Any) -> Any:
    return bf.axpy(alpha, _block(x), _copy(y), dtype=dtype)


def _dot(routine: _Routine, x: Any, y: Any) -> Any:
    return routine(_block(x), _block(y)).reshape((1,) * x.ndim)


def _nrm2(computed: _DType, x: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    return bf.nrm2(_block(x), dtype=computed).reshape((1,) * len(axis) if keepdims else ())


def _ger(routine: _Routine, alpha: Any, x: Any, y: Any, a: Any = None) -> Any:
    return routine(x, y, None if a is None else _copy(a), alpha)


def _multiply(routine: _Routine, alpha: Any, a: Any, b: Any) -> Any:
    return routine(a, b, None, alpha)[None]


def _add(parts: Any, axis: tuple[int], keepdims: bool) -> Any:
    first, *others = (part[0] for part in (parts if isinstance(parts, list) else [parts]))
    total = _copy(first) if others else first
    for other in others:
        bf.axpy(1, other, total)
    return total[None] if keepdims else total


def _add_scaled(product: Any, beta: Any, addend: Any) -> Any:
    return bf.axpby(1, product, beta, _copy(addend), dtype=product.dtype)


def _convert(dtype: _DType, x: Any) -> Any:
    return bf.copy(x, np.empty_like(x, dtype=dtype), dtype=x.dtype)


# Checks. Dtypes, scalars and flags are left to the routine itself, called on empty stand-ins.


def _is_plain(value: Any) -> bool:
    return isinstance(value, np.ndarray) or bool(is_cupy_type(value))


def _empty(array: da.Array | None, rank: int) -> Any:
    return None if array is None else np.empty((0,) * rank, array.dtype)


def _computed(first: da.Array, dtype: _DType) -> _DType:
    """The dtype that a call computes in, once it has passed the checks."""
    return bf.dotu(_empty(first, 1), _empty(first, 1), dtype=dtype).dtype


def _stand_in(routine: str, name: str, scalar: Any) -> Any:
    """A scalar whose value is not on the host yet counts as nonzero."""
    if shape := tuple(getattr(scalar, "shape", ())):
        raise bf.ShapeError(
            f"{routine}: {name} has shape {shape}, but a number or a 0-d array is needed"
        )
    return np.ones((), scalar.dtype) if _is_unread(scalar) else scalar


def _is_unread(scalar: Any) -> bool:
    return isinstance(scalar, da.Array) or bool(is_cupy_type(scalar))


def _operands(routine: str, optional: str = "", **given: Any) -> list[Any]:
    """The operands as Dask arrays on one kind of device. The optional one may stay None."""
    arrays = {
        name: _lazy(routine, name, value)
        for name, value in given.items()
        if name != optional or value is not None
    }
    places = {
        name: "a GPU" if is_cupy_type(meta_from_array(array)) else "the host"
        for name, array in arrays.items()
    }
    if len(set(places.values())) > 1:
        found = ", ".join(f"{name} is on {place}" for name, place in places.items())
        raise bf.DeviceError(f"{routine}: {found}, but one call needs one device")
    return [arrays.get(name) for name in given]


def _lazy(routine: str, name: str, value: Any) -> da.Array:
    if isinstance(value, np.matrix):
        value = value.A  # its slices and sums would keep two axes
    chunk = meta_from_array(value) if isinstance(value, da.Array) else value
    if not _is_plain(chunk) or isinstance(chunk, np.ma.MaskedArray | np.matrix):
        raise bf.DTypeError(
            f"{routine}: {name} is made of {type(chunk).__name__}, "
            "but needs to be a NumPy or CuPy array, or a Dask array of those"
        )
    array: da.Array = value if isinstance(value, da.Array) else da.from_array(value, chunks=-1)
    if any(math.isnan(length) for length in array.shape):
        raise bf.ShapeError(
            f"{routine}: {name} has chunks of unknown size; call {name}.compute_chunk_sizes() first"
        )
    # Dask cannot align an axis of length 0 or 1 that has a spare empty chunk.
    chunks = tuple(tuple(filter(None, cuts)) or (0,) for cuts in array.chunks)
    if array.size:
        array = array.rechunk(chunks)
    else:  # which `rechunk` would leave as it is
        array = da.from_array(np.empty_like(chunk, shape=array.shape), chunks)
    return array


def _size(shape: tuple[Any, ...]) -> str:
    return f"length {shape[0]}" if len(shape) == 1 else f"shape {shape}"


def _require_shape(
    routine: str, name: str, array: da.Array, shape: tuple[Any, ...], because: str
) -> None:
    if array.shape != shape:
        raise bf.ShapeError(
            f"{routine}: {name} has {_size(array.shape)}, but {because}, "
            f"so {name} needs {_size(shape)}"
        )


def _oriented(routine: str, name: str, a: da.Array, trans: str, axes: str) -> tuple[str, Any]:
    """Given the axes of op(A): the axes of A, and the chunks of op(A)."""
    if a.ndim != 2:
        raise bf.ShapeError(f"{routine}: {name} has {_size(a.shape)}, but needs to be a matrix")
    return (axes, a.chunks) if trans.upper() == "N" else (axes[::-1], a.chunks[::-1])


def _vector(routine: str, name: str, x: da.Array) -> da.Array:
    if x.ndim == 2 and 1 in x.shape:
        x = x[:, 0] if x.shape[1] == 1 else x[0]
    if x.ndim != 1:
        raise bf.ShapeError(
            f"{routine}: {name} has {_size(x.shape)}, but needs to be 1-D, or one row or column"
        )
    return x


def _fitted(
    routine: str, name: str, x: da.Array, chunks: tuple[int, ...], because: str
) -> da.Array:
    """A vector, cut like an axis of the matrix: that moves far less than cutting the matrix."""
    x = _vector(routine, name, x)
    _require_shape(routine, name, x, (sum(chunks),), because)
    fitted: da.Array = x.rechunk((chunks,))
    return fitted


def _refuse_out(routine: str, out: object) -> None:
    if out is not None:
        raise bf.ArgumentError(f"{routine}: out needs to be None, since the result is a lazy array")
