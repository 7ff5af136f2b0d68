"""Real scalars of any library and device, for the helpers when nothing is being recorded."""

import contextlib
from typing import Any

import numpy as np

from blasfacade._backends.cuda.toolkit import load_cupy
from blasfacade._errors import DTypeError, ShapeError
from blasfacade._jit.dtypes import BFLOAT16, CODE_OF, DTYPES, DType, held_type
from blasfacade._jit.places import Shape
from blasfacade._jit.promotion import type_of_number
from blasfacade._jit.record import CODES, empty_like, inspect_array, is_array
from blasfacade._jit.values import Traced
from blasfacade._routines.level1 import copy


def library_name(array: Any) -> str:
    packages = {kind.__module__.partition(".")[0] for kind in type(array).__mro__}
    return next((name for name in ("numpy", "torch", "cupy") if name in packages), "dlpack")


def read_scalar(name: str, given: Any) -> tuple[Any, type, bool]:
    """A number or a 0-d array on a GPU, the type to hold it in, and whether it is the second."""
    kind = type_of_number(given)
    if kind is not None:
        return given, held_type(kind), False
    if isinstance(given, Traced):
        given._scope.require_open()
    if not is_array(given):
        raise DTypeError(f"{name} is of type {type(given).__name__}, but a number is needed")
    device, code, shape = inspect_array(name, given)
    if shape:
        raise ShapeError(f"{name} has shape {shape}, but a number or a 0-d array is needed")
    if code >= len(DTYPES):
        raise DTypeError(f"{name} is {given.dtype}, which cannot be a value")
    kind = held_type(DTYPES[code].type)
    if DTYPES[code] is BFLOAT16:  # of which NumPy and CuPy may know nothing
        given = copy(given, empty_like(given, (), CODE_OF[np.dtype(kind)]), dtype=kind)
    elif library_name(given) == "dlpack":
        given = (np if device == CODES.HOST else load_cupy()).from_dlpack(given)
    return (kind(given.item()), kind, False) if device == CODES.HOST else (given, kind, True)


def on_device_of(array: Any) -> contextlib.AbstractContextManager[Any]:
    """CuPy computes on the current GPU, wherever its arrays are."""
    return array.device if library_name(array) == "cupy" else contextlib.nullcontext()


def filled(like: Any, shape: Shape, dtype: DType, scalar: Any) -> Any:
    """A new array in the library and on the device of `like`."""
    made = empty_like(like, shape, CODE_OF[dtype])
    if isinstance(scalar, np.generic):
        scalar = scalar.item()
    with on_device_of(made):
        if library_name(made) == "torch" and not is_array(scalar):
            return made.fill_(scalar)
        made[...] = scalar
    return made
