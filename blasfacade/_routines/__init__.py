"""The public routines: a signature, a docstring, and a row that says who implements them."""

from collections.abc import Callable
from typing import Any, TypeVar

from blasfacade._call.call import implement

Declaration = TypeVar("Declaration", bound=Callable[..., Any])


def blas(body: str, **variant: Any) -> Callable[[Declaration], Declaration]:
    """Implement a declaration by the function called `body` in `_call/families/`.

    The body gets the arguments by their names. The keywords tell apart the routines that share it:
    `storage` and `structure` are those of the matrix, `rank` is 2 with a second term, `op` is the
    kind of reduction, and `conjugate`, `solve` and `batched` are switches. `dtype` admits only that
    one, and `for_complex` only real ones, naming the routine to use otherwise. `halves` admits
    float16 and bfloat16 too.
    """
    return lambda declaration: implement(declaration, body, **variant)
