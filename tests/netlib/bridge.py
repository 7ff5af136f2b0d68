"""Turns a Fortran BLAS call into one of ours, on views with the caller's strides and padding."""

import ctypes
import importlib
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from interface import ROUTINES, Routine

import blasfacade as bf

LIBRARY = importlib.import_module(os.environ["NETLIB_LIBRARY"])
VENDOR_ONLY = os.environ["NETLIB_VENDOR_ONLY"] == "True"
FLAGS = {"trans", "trans_a", "trans_b", "uplo", "diag", "side"}
SIZES = {"m", "n", "k", "kl", "ku"}


class Array(NamedTuple):
    memory: np.ndarray  # all that the caller's array spans
    shape: list[int]
    step: int  # the increment or leading dimension

    def view(self, memory: Any) -> Any:
        if len(self.shape) == 1:
            return memory[:: self.step or 1]  # only `copy` gets 0, for x and y at once
        rows, columns = self.shape
        return memory.reshape(columns, self.step).T[:rows]


def memory_at(address: int, code: str, count: int) -> np.ndarray:
    size = count * np.dtype(code).itemsize
    return np.frombuffer((ctypes.c_char * size).from_address(address), code)


def extent(size: str, array: str, sizes: dict[str, int], flags: dict[str, Any]) -> int:
    if "|" in size:
        flag = flags.get(f"trans_{array}") or flags.get("side") or flags["trans"]
        return sizes[size.split("|")[flag not in "NL"]]
    if size == "band":
        return 1 + (sizes["k"] if "k" in sizes else sizes["kl"] + sizes["ku"])
    if size == "packed":
        return sizes["n"] * (sizes["n"] + 1) // 2
    return int(size) if size.isdigit() else sizes[size]


def read(
    routine: Routine, addresses: memoryview
) -> tuple[dict[str, int], dict[str, Any], dict[str, Array]]:
    """The sizes, the flags and scalars, and the arrays, by name."""
    sizes, values, arrays = {}, {}, {}
    for index, parameter in enumerate(routine.parameters):
        address = addresses[index]
        if parameter in SIZES:
            sizes[parameter] = ctypes.c_int.from_address(address).value
        elif parameter in FLAGS:
            values[parameter] = ctypes.string_at(address, 1).decode()
        elif parameter.endswith("]"):
            name, extents = parameter[:-1].split("[")
            shape = [extent(size, name, sizes, values) for size in extents.split(",")]
            stepped = routine.parameters[index + 1 : index + 2] in (["inc"], ["ld"])
            step = ctypes.c_int.from_address(addresses[index + 1]).value if stepped else 1
            count = shape[-1]
            span = count * step if len(shape) == 2 else count and 1 + (count - 1) * abs(step)
            arrays[name] = Array(memory_at(address, routine.arrays, span), shape, step)
        elif parameter not in ("inc", "ld"):
            name, _, real = parameter.partition(".")
            code = routine.scalars.lower() if real else routine.scalars
            values[name] = memory_at(address, code, 1).item()
    return sizes, values, arrays


def run(function: Callable[..., Any], values: dict[str, Any], arrays: dict[str, Array]) -> Any:
    """Every array goes there and back, gaps and all, so that a tester sees any stray write."""
    # In one piece, as processes that share a GPU take turns at each transfer.
    joined = LIBRARY.asarray(np.concatenate([array.memory for array in arrays.values()]))
    places, end = {}, 0
    for name, array in arrays.items():
        places[name] = slice(end, end := end + len(array.memory))
    views = {name: array.view(joined[places[name]]) for name, array in arrays.items()}
    with bf.options(vendor_only=VENDOR_ONLY):
        result = function(**values, **views)
    returned = joined if LIBRARY is np else joined.get()
    for name, array in arrays.items():
        array.memory[:] = returned[places[name]]
    return result


def rotg(function: Callable[..., Any], a: Any, b: Any, c: Any, s: Any) -> None:
    c[0], s[0], r = function(a[0], b[0])
    # BLAS also packs c and s into one number, which we do not return.
    a[0], b[0] = r, s[0] if abs(a[0]) > abs(b[0]) or r == 0 else 1 / c[0] if c[0] else 1


def rotmg(function: Callable[..., Any], d1: Any, d2: Any, x1: Any, y1: Any, param: Any) -> None:
    d1[0], d2[0], x1[0], param[:] = function(d1[0], d2[0], x1[0], y1[0])


def call(name: str, addresses: bytes) -> complex:
    """The result of a Fortran function, or 0 for a subroutine."""
    routine, function = ROUTINES[name], getattr(bf, name)
    sizes, values, arrays = read(routine, memoryview(addresses).cast("P"))
    if maker := {"rotg": rotg, "rotmg": rotmg}.get(routine.family):
        maker(function, *(array.memory for array in arrays.values()))
        return 0
    if routine.family == "amax":  # BLAS counts from 1, and answers 0 where we raise
        return run(function, values, arrays) + 1 if sizes["n"] else 0
    if routine.family in ("gemv", "gbmv") and 0 in (sizes["m"], sizes["n"]):
        return 0  # BLAS leaves y alone, where we apply beta
    if routine.family == "gbmv":
        values |= {size: sizes[size] for size in ("m", "kl", "ku")}
    result = run(function, values, arrays)
    return result.item() if getattr(result, "shape", None) == () else 0
