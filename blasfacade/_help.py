"""Completes docstrings at import, so that shared wording is written once.

A docstring is a description, then sections such as "Args:", "Returns:" and "Example:". A parameter
or a section that a function leaves out is taken from its module's docstring, or else from `COMMON`.
"""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

COMMON = """
Args:
    alpha: a number, or an array that broadcasts to the batch shape.
    beta: a number, or an array that broadcasts to the batch shape. Where it is 0 the
        output is not read. It must be 0 if the output is None.
    trans: "N", "T" or "C": op(A) is A, its transpose or its conjugate transpose.
    trans_a: "N", "T" or "C": op(A) is A, its transpose or its conjugate transpose.
    trans_b: the same for op(B).
    uplo: "U" or "L": the upper or the lower triangle, as you index it. The other one
        is neither read nor written.
    diag: "N", or "U" to take the diagonal as ones without reading it.
    side: "L" for A on the left of B, or "R" for A on its right.
    ap: (..., n (n + 1) / 2), one triangle of A, column after column.
    dtype: "float32", "float64", "complex64" or "complex128", or such a dtype of NumPy
        or PyTorch, to compute in. The arrays may then differ in dtype, but no imaginary
        part may be dropped. A new output has this dtype.
"""
BATCHES = """\
    Leading axes, shown as ..., make a batch. Those of inputs broadcast as in NumPy,
    and an output has them all.\
"""
SECTIONS = ("Returns", "Batches", "Dtypes", "Example")
WRITTEN = "    `{}`, which is updated in place. Nothing else is written."
OR_NEW = "\n    If it is None, a new array of the first array's library and device."


@functools.cache
def parts_of(docstring: str) -> dict[str, str]:
    """The text of each section and each parameter, with the description under ""."""
    description, *rest = re.split(r"\n+(\w+):\n", "\n" + inspect.cleandoc(docstring))
    parts = {"": description.strip(), **dict(zip(rest[::2], rest[1::2], strict=True))}
    entries = re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", parts.pop("Args", ""), re.MULTILINE)
    return parts | dict(entries)


def help_for(declaration: Callable[..., Any], **sections: str) -> str | None:
    """Its whole docstring, with these sections in place of its own. None under `python -OO`."""
    if declaration.__doc__ is None:
        return None
    shared = parts_of(COMMON) | parts_of(declaration.__globals__["__doc__"])
    parts = shared | _output_of(declaration) | parts_of(declaration.__doc__) | sections
    code = declaration.__code__
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    parts["Args"] = "\n".join([f"    {name}: {parts[name]}" for name in names])
    if "(..., " in parts["Args"]:
        parts.setdefault("Batches", BATCHES)
    titled = [f"{title}:\n{parts[title]}" for title in ("Args", *SECTIONS) if title in parts]
    return "\n\n".join([parts[""], *titled])


def _output_of(declaration: Callable[..., Any]) -> dict[str, str]:
    """What the annotations say is written and returned."""
    for name, annotation in declaration.__annotations__.items():
        if annotation in ("Output", "Result | None"):
            return {"Returns": WRITTEN.format(name) + OR_NEW * (annotation != "Output")}
    return {}


def documented(function: Function) -> Function:
    """Complete the docstring of a function that is written in Python."""
    function.__doc__ = help_for(function)
    return function
