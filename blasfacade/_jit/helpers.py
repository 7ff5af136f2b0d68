"""`zeros_like`, `where` and `callback`, with and without a recording."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex, cast

import numpy as np

from blasfacade._call.options import options
from blasfacade._errors import ArgumentError, DTypeError, ShapeError
from blasfacade._jit.dtypes import BFLOAT16, CODE_OF, DTYPES, DType, dtype_of, held_type
from blasfacade._jit.places import Shape, refusal
from blasfacade._jit.promotion import common_dtype
from blasfacade._jit.record import CODES, current_recording, inspect_array, read_options
from blasfacade._jit.recording import Recording
from blasfacade._jit.results import holds_traced, recipe_for
from blasfacade._jit.scalars import filled, library_name, on_device_of, read_scalar
from blasfacade._jit.standins import StandIn, assign, library_of_new, over
from blasfacade._jit.values import Traced, Value, as_operand, library_among, place_of
from blasfacade._jit.variables import Variables
from blasfacade._types import First, New, Scalar


def zeros_like(
    x: First[New], shape: SupportsIndex | Sequence[SupportsIndex] | None = None, dtype: Any = None
) -> New:
    """A new array of zeros, with or without `jit`. In a loop's body it is zero at each step.

    Args:
        x: an array of any shape and dtype. It is not read.
        shape: an integer or a sequence of them, or None for the shape of x.
        dtype: one of the four of BLAS, a 16-bit float, an integer or bool, as NumPy's or
            PyTorch's dtype or its name; or None for that of x.

    Returns:
        An array in C order, with the library and device of x.

    Example:
        >>> bf.zeros_like(np.ones((3, 3)), 2, "int32")
        array([0, 0], dtype=int32)
    """
    recording = current_recording()
    if not isinstance(x, Traced):
        _, code, own_shape = inspect_array("zeros_like: x", x)
        if recording is not None:
            raise refusal("zeros_like is given a real array from outside; pass it as an argument")
        return cast(New, filled(x, _read_shape(shape, own_shape), _read_dtype(dtype, code, x), 0))
    recording = x._scope.require_open()
    sizes = _read_shape(shape, x.shape)
    chosen = _read_dtype(dtype, x._place.kind & CODES.DTYPE_BITS, x)
    model = x if isinstance(x, StandIn) else over(recording, x._place)
    if isinstance(x, Value) and x._library is not None:
        model._library = library_of_new(recording, x._library)
    made = model._empty(sizes, CODE_OF[chosen])
    flat = made._place.moved(0, [made._place.size], [chosen.itemsize])
    assign(over(recording, flat), 0)
    return cast(New, made)


def _read_shape(shape: Any, default: Shape) -> Shape:
    if shape is None:
        return default
    try:
        sizes = tuple(map(operator.index, shape if isinstance(shape, Sequence) else [shape]))
    except TypeError:
        raise ShapeError(f"zeros_like: shape is {shape!r}, but integers are needed") from None
    if min(sizes, default=0) < 0 or len(sizes) > CODES.MAX_AXES:
        raise ShapeError(f"zeros_like: shape is {sizes}, which no array can have")
    return sizes


def _read_dtype(dtype: Any, code: int, x: Any) -> DType:
    if dtype is None and code < len(DTYPES):
        return DTYPES[code]
    given = getattr(x, "dtype", "unknown") if dtype is None else dtype
    is_torch = type(given).__module__ == "torch"
    try:
        chosen = dtype_of(str(given).removeprefix("torch.") if is_torch else given)
        return chosen if chosen is BFLOAT16 else DTYPES[CODE_OF[chosen.newbyteorder("=")]]
    except (TypeError, KeyError):
        raise DTypeError(
            f"zeros_like: dtype is {given}, but a float of 16 to 64 bits, complex64, complex128, "
            "an integer or bool is needed"
        ) from None


def where(condition: Scalar, p: Scalar, q: Scalar) -> Any:
    """`p` if `condition` holds, else `q`, in a form that `jit` can record. Nothing waits.

    Args:
        condition: a number, a 0-d array or a value of `jit`. It holds unless it is 0.
        p: a scalar of any of those kinds.
        q: the same.

    Returns:
        A NumPy scalar, or a new 0-d array if any of the three is on a GPU. It has the dtype that
        NumPy would give p + q.

    Example:
        >>> norm = bf.nrm2(np.zeros(3))
        >>> print(1 / bf.where(norm == 0, 1, norm))
        1.0
    """
    recording = current_recording()
    if recording is not None:
        operands, types = zip(*map(as_operand, (condition, p, q)), strict=True)
        if any(isinstance(each, Value) for each in operands):
            return _record_choice(recording, operands, types)
    read = [*map(read_scalar, ("where: condition", "where: p", "where: q"), (condition, p, q))]
    (test, _, _), (first, first_type, _), (second, second_type, _) = read
    dtype = common_dtype(first_type, second_type)
    like = next((scalar for scalar, _, is_on_gpu in read if is_on_gpu), None)
    if like is None:
        return dtype.type(first if test else second)
    with on_device_of(like):
        test = filled(like, (), np.dtype(bool), test != 0)
        choices = [filled(like, (), dtype, each) for each in (first, second)]
        return sys.modules[library_name(like)].where(test, *choices)


def _record_choice(recording: Recording, operands: Sequence[Any], types: Sequence[type]) -> Value:
    dtype = common_dtype(*map(held_type, types[1:]))
    test = place_of(recording, operands[0], dtype_of(types[0]))
    choices = [place_of(recording, each, dtype) for each in operands[1:]]
    place = recording.compute(CODES.SELECT, CODES.REALS, dtype, test, *choices)
    library = None if recording.is_on_cpu else library_among(operands)
    return Value(recording, place, dtype.type, library)


def callback(function: Callable[..., object], *arguments: Any) -> None:
    """Call `function(*arguments)` for its writes. Under `jit` that happens at each replay, in turn.

    Args:
        function: any function, such as a sparse product. Its exception stops a replay.
        arguments: stand-ins and values among them arrive as real arrays and numbers. The
            function must get them this way, not from outer variables.

    Returns:
        None, whatever the function returns.

    Example:
        >>> @bf.jit
        ... def sort_and_negate(x):
        ...     bf.callback(np.ndarray.sort, x)
        ...     return bf.scal(-1, x)
        >>> print(sort_and_negate(np.array([3.0, 1.0, 2.0])))
        [-1. -2. -3.]
    """
    if not callable(function):
        raise ArgumentError(f"callback: function is {function!r}, which cannot be called")
    recording = current_recording()
    if recording is None:
        function(*arguments)
        return
    _require_independent(recording, function, [x for x in arguments if not holds_traced(x)])
    recipe, chosen = recipe_for(recording, arguments, False), read_options()

    def call_back(arrays: list[Any], numbers: bytes) -> None:
        if read_options() == chosen:
            function(*recipe(arrays, numbers))
            return
        with options(allow_copies=not chosen & 1, vendor_only=bool(chosen & 2), tf32=chosen > 3):
            function(*recipe(arrays, numbers))

    recording.recorder.add_control(CODES.CALLBACK, 0, len(recording.callbacks))
    recording.callbacks.append(call_back)
    recording.uncapturable = "a callback"


def _require_independent(recording: Recording, function: Any, arguments: Sequence[Any]) -> None:
    """Of the recorded function's own state, which is gone by the time of a replay."""
    if recording.callback_variables is None:
        recording.callback_variables = Variables(recording, all_names=False)
    variables = recording.callback_variables
    if any(isinstance(each, Traced) for each in variables.add(function, *arguments)):
        raise refusal(
            "a callback would find a stand-in or a value in an outer variable or an object; pass "
            "that as an argument of bf.callback, alone or in a tuple"
        )
    if name := variables.first_writable(function, arguments):
        raise refusal(
            f"a callback could change {name} of the function's own, which a replay would not see; "
            "write results into an array that is an argument of bf.callback, pass constants in a "
            "tuple, and keep a log outside the function"
        )
