"""What a message adds for the mistakes that newcomers make."""

import inspect
from typing import Any

import numpy as np

_SPARSE = "sparse arrays are not supported, so use {name}.{method}(), or their own product with @"


def _packages_of(value: object) -> set[str]:
    return {str(kind.__module__).partition(".")[0] for kind in type(value).__mro__}


def is_labelled(value: object) -> bool:
    return bool(_packages_of(value) & {"pandas", "xarray"})


def advice_on_object(name: str, value: object) -> str:
    """To end the message about an argument that is no array."""
    packages, variable = _packages_of(value), name if name.isidentifier() else "x"
    if "pandas" in packages:
        return f"; pass {variable}.to_numpy(), with copy=True for an output"
    if "xarray" in packages:
        return f"; pass the .data of a DataArray, as in {variable}.data"
    if "sparse" in packages or "sparse" in str(type(value).__module__).split("."):
        method = "toarray" if hasattr(value, "toarray") else "todense"
        return "; " + _SPARSE.format(name=variable, method=method)
    if isinstance(value, bytes | bytearray):
        return f"; give the bytes a dtype with numpy.frombuffer({variable}, dtype)"
    if isinstance(value, list | tuple):
        return f"; make one with numpy.array({variable}, dtype)"
    if isinstance(value, np.generic) and name in ("out", "info"):
        return "; for an element of an array write h[k, ...], since h[k] is a copy"
    return ""


def advice_on_dtype(dtype: str, shape: tuple[int, ...]) -> str:
    """To end the message about a dtype that is refused."""
    if dtype == "int8" and len(shape) == 1:
        return "; if SciPy's LinearOperator is probing with it, give the operator a dtype="
    return ""


def add_signature(routine: Any, error: BaseException) -> None:
    """A typed name has a namesake in SciPy, which takes other arguments."""
    if type(error) is TypeError or vars(error).pop("_may_be_misplaced", False):
        parameters = inspect.signature(routine).parameters.values()
        bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
        error.args = (f"{error}; the arguments are {bare}, and SciPy's may differ",)
