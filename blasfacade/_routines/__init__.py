"""The public routines: a signature, a docstring, and a row that says who implements them."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from blasfacade._call.call import implement, typed_name
from blasfacade._help import help_for, parts_of

Declaration = TypeVar("Declaration", bound=Callable[..., Any])
Signature = TypeVar("Signature")

ARRAYS = "    The arrays have one device and one dtype"
HALVES = "\n    They may also be float16 or bfloat16, and then {} float32."
DTYPE_OF = {"s": "float32", "d": "float64", "c": "complex64", "z": "complex128"}


def blas(body: str, **variant: Any) -> Callable[[Declaration], Declaration]:
    """Implement a declaration by the function called `body` in `_call/families/`.

    The body gets the arguments by their names. The keywords tell apart the routines that share it:
    `storage` and `structure` are those of the matrix, `rank` is 2 with a second term, `op` is the
    kind of reduction, and `conjugate`, `solve` and `batched` are switches. `dtype` admits only that
    one, and `for_complex` only real ones, naming the routine to use otherwise. `halves` admits
    float16 and bfloat16 too.
    """
    dtypes = f"{ARRAYS}: float32, float64, complex64 or complex128."
    if "dtype" in variant:
        dtypes = f"{ARRAYS}: {variant['dtype']}."
    elif "for_complex" in variant:
        dtypes = f"{ARRAYS}: float32 or float64."
    if "halves" in variant:
        dtypes += HALVES.format("the result is" if body in ("dot", "norm") else "the work is in")
    if "for_complex" in variant:
        dtypes += f"\n    For complex arrays use {variant['for_complex']}."

    def declare(declaration: Declaration) -> Declaration:
        made = implement(declaration, body, **variant)
        own = parts_of(declaration.__doc__ or "")
        made.__doc__ = help_for(declaration, Dtypes=own.get("Dtypes", dtypes))
        return made

    return declare


def seen_as(signature: type[Signature]) -> Callable[[Any], Signature]:
    """Show type checkers one of `signatures` in place of the declaration."""
    return lambda routine: routine


def typed(generic: Signature, prefixes: str) -> tuple[Signature, Signature]:
    """The standard BLAS names of a routine in single and double precision, as for "s d".

    Always two, since some editors cannot unpack a tuple of unknown length.
    """
    single, double = prefixes.split()
    return _typed_name(generic, single), _typed_name(generic, double)


def _typed_name(generic: Any, prefix: str) -> Any:
    """With the generic name's help, whose example is rewritten for this name and dtype."""
    named = typed_name(generic, prefix)
    if generic.__doc__ is None:
        return named
    own = parts_of(generic.function.__doc__)
    dtype = DTYPE_OF[max(prefix, key="sdcz".index)]
    is_on_scalars = "Dtypes" in own
    dtypes = f"    The precision is that of {dtype}." if is_on_scalars else f"{ARRAYS}: {dtype}."
    if prefix in ("cs", "zd"):
        dtypes += f" `{'alpha' if 'alpha' in named.names else 's'}` is real."
    dtypes += f"\n    The generic name is `{generic.__name__}`."

    example = own["Example"].replace(f"bf.{generic.__name__}(", f"bf.{named.__name__}(")
    if "float)" in example and dtype.startswith("complex"):
        example = re.sub(r"(?<=\d\.)(?=[ \]])", "+0.j", example)  # as NumPy prints the results
    example = example.replace("float)", f"np.{dtype})").replace("complex)", f"np.{dtype})")
    named.__doc__ = help_for(named.function, Dtypes=dtypes, Example=example)
    return named
