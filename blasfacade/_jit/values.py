"""Values: numbers that only a replay knows. Arithmetic on them is recorded as formulas."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from blasfacade._jit.dtypes import CODE_OF, HALVES, DType, dtype_of
from blasfacade._jit.places import Place, refusal
from blasfacade._jit.promotion import (
    OPERATORS,
    WEAK_TYPES,
    rank_of,
    signature_of,
    type_of_number,
)
from blasfacade._jit.record import CODES, dtype_in_numpy
from blasfacade._jit.recording import NUMPY, Element, Library, Recording, Scope

WAY_OUT = "use the routines of blasfacade, or do it in bf.callback or outside the function"
_BY_UFUNC = {each.in_numpy: name for name, each in OPERATORS.items() if each.in_numpy.nin == 2}
_PROTOCOLS = (
    "__array_interface__",
    "__cuda_array_interface__",
    "__array_namespace__",
    "__dlpack__",
)


class Traced:
    """What values and stand-ins share: arithmetic if they are one number, and the refusals."""

    __slots__ = ("_scope", "_place")
    __hash__ = None  # type: ignore[assignment]
    _scope: Scope
    _place: Place

    def _as_value(self) -> "Value":
        raise NotImplementedError

    def _take_result(self, result: "Value") -> Any:
        """The second half of `+=` and the like."""
        raise NotImplementedError

    @property
    def shape(self) -> tuple[int, ...]:
        return self._place.shape

    @property
    def ndim(self) -> int:
        return len(self._place.shape)

    def __abs__(self) -> "Value":
        return apply("abs", self)

    def __neg__(self) -> "Value":
        return apply("neg", self)

    def __pos__(self) -> "Value":
        return self._as_alias(apply("pos", self))

    def __invert__(self) -> "Value":
        value = self._as_value()
        if value._type is bool:
            raise refusal("~ of Python's bool is an integer; write the opposite comparison")
        if value._type is np.bool_:
            return apply("eq", value, False)
        return apply("sub", -apply("or", value, 0), 1)

    def __eq__(self, other: object) -> Any:
        return NotImplemented if other is None or other is ... else apply("eq", self, other)

    def __ne__(self, other: object) -> Any:
        return NotImplemented if other is None or other is ... else apply("ne", self, other)

    @property
    def real(self) -> "Value":
        return self._part(CODES.ASSIGN, 0, True)

    @property
    def imag(self) -> "Value":
        return self._part(CODES.IMAGINARY, 0, True)

    def conj(self) -> "Value":
        return self._part(CODES.ASSIGN, CODES.CONJUGATED, False)

    conjugate = conj

    def _part(self, op: int, flag: int, is_real: bool) -> "Value":
        value = self._as_value()
        place, recording = value._use(), self._scope.recording
        if value is self and op == CODES.ASSIGN and place.dtype.kind in "fiu":
            return value
        kind = value._type
        if is_real and place.dtype.kind != "f":
            kind = type(kind(1).real)
        source = place._replace(kind=place.kind ^ flag)
        made = recording.compute(op, CODES.REALS, dtype_of(kind), source)
        return self._as_alias(Value(recording, made, kind, value._library))

    def _as_alias(self, part: "Value") -> "Value":
        """In some libraries it is a view of the same memory."""
        part._is_aliased = True
        if isinstance(self, Value):
            part._element, self._is_aliased = self._element, True
        else:
            part._element = Element(self._place, part._scope, len(self._place.buffer.writes))
        return part

    def _refuse_as_number(self, *_: object) -> NoReturn:
        raise refusal(
            "a value or a stand-in has no contents while the function is recorded; choose with "
            "bf.where, loop with bf.while_loop, combine tests with & | ~, take a root with ** 0.5, "
            "or look at it in bf.callback"
        )

    __bool__ = __float__ = __int__ = __index__ = __complex__ = __round__ = _refuse_as_number
    __trunc__ = __floor__ = __ceil__ = item = _refuse_as_number

    def _refuse_operator(self, *_: object) -> NoReturn:
        raise refusal(
            f"this operator cannot be recorded; for @ use bf.gemv or bf.gemm, else {WAY_OUT}"
        )

    __matmul__ = __rmatmul__ = __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = _refuse_operator
    __xor__ = __rxor__ = __lshift__ = __rlshift__ = __rshift__ = __rrshift__ = _refuse_operator
    __divmod__ = __rdivmod__ = __contains__ = _refuse_operator

    def __format__(self, specification: str) -> str:
        return self._refuse_as_number() if specification else repr(self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") and name not in _PROTOCOLS:
            raise AttributeError(name)
        if name in _PROTOCOLS:
            self._refuse_library()
        raise refusal(f".{name} cannot be recorded; {WAY_OUT}")

    @classmethod
    def _refuse_library(cls, *_: object, **__: object) -> NoReturn:
        raise refusal(f"another library's function cannot take a stand-in or a value; {WAY_OUT}")

    __array__ = __array_function__ = __torch_function__ = _refuse_library
    __copy__ = __deepcopy__ = __reduce_ex__ = _refuse_library

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """This is how a NumPy scalar on the left of an operator arrives."""
        if ufunc not in _BY_UFUNC or method != "__call__" or options:
            self._refuse_library()
        numbers = [x[()] if isinstance(x, np.ndarray) and x.ndim == 0 else x for x in inputs]
        return apply(_BY_UFUNC[ufunc], *numbers)


def _add_operator(name: str) -> None:
    methods: dict[str, Callable[[Traced, Any], Any]] = {"": lambda a, b: apply(name, a, b)}
    if OPERATORS[name].code < CODES.LESS:
        methods["r"] = lambda a, b: apply(name, b, a)
        methods["i"] = lambda a, b: a._take_result(apply(name, a, b))
    for prefix, method in methods.items():
        setattr(Traced, f"__{prefix}{name}__", method)


for _name in _BY_UFUNC.values():
    if _name not in ("eq", "ne"):
        _add_operator(_name)


class Value(Traced):
    """`_type` is what it would be without `jit`, or, if it has a `_library`, that 0-d array's."""

    __slots__ = ("_type", "_library", "_bounds", "_element", "_view", "_is_spent", "_is_aliased")

    def __init__(
        self, recording: Recording, place: Place, kind: type, library: Library | None = None
    ) -> None:
        if not (recording.is_on_cpu or place.buffer.is_on_host or kind in WEAK_TYPES):
            library = library or recording.usual_library
        self._scope, self._place, self._type, self._library = recording.scope, place, kind, library
        self._bounds: tuple[int, int] | None = None  # of an index
        self._element: Element | None = None
        self._view: Any = None  # the stand-in that it is, in a library whose elements are views
        self._is_spent: bool = False
        self._is_aliased: bool = False

    def __repr__(self) -> str:
        return f"<value of {self._type.__name__}>"

    @property
    def dtype(self) -> Any:
        return dtype_in(self._library or NUMPY, dtype_of(self._type))

    def _as_value(self) -> "Value":
        return self

    def _use(self) -> Place:
        recording = self._scope.require_open()
        if self._is_spent:
            raise refusal(
                "a value is used after += or the like under another name, which changes a 0-d "
                "array but not a number; write v = v + w"
            )
        if self._element is not None:
            self._element.require_unchanged()
            if self._element.scope is not recording.scope:
                recording.used_elements.append(self._element)
        return self._place

    def _take_result(self, result: "Value") -> Any:
        if self._library is None:
            return result
        if self._view is not None:
            self._view[...] = result
            return self._view[()]
        recording = self._scope.recording
        if self._is_aliased or self._scope is not recording.scope:
            raise refusal(
                "+= or the like would change a value from outside the loop, or its .real or .imag; "
                "carry it as the loop's state, or write v = v + w"
            )
        self._is_spent = True
        dtype, other = dtype_of(self._type), dtype_of(result._type)
        if dtype == other or rank_of(dtype) < rank_of(other):
            return result
        return Value(
            recording, recording.converted(result._place, dtype), self._type, self._library
        )

    def __getitem__(self, key: object) -> NoReturn:
        raise refusal("a value is one number, and has no subscripts")

    def __setitem__(self, key: object, source: object) -> NoReturn:
        raise refusal("a value cannot be assigned to; for a 0-d view write h[k, ...]")


def dtype_in(library: Library, dtype: DType) -> Any:
    if library.name == "torch":
        return getattr(__import__("torch"), dtype.name)
    return dtype_in_numpy(CODE_OF[dtype])


def as_operand(given: Any) -> tuple[Any, type]:
    """A value or a constant, and its type."""
    if isinstance(given, Traced):
        value = given._as_value()
        return value, value._type
    kind = type_of_number(given)
    if kind is None:
        raise refusal(
            f"a value or a number is needed, not this {type(given).__name__}; pass any array to "
            "the function as an argument"
        )
    return given, kind


def place_of(recording: Recording, operand: Any, dtype: DType) -> Place:
    """Of a value or a constant, for use in that dtype."""
    if not isinstance(operand, Value):
        is_vast = dtype == np.int64 and operand > np.iinfo(dtype).max
        return recording.constant(operand, np.dtype(np.uint64) if is_vast else dtype)
    place = operand._use()
    if dtype in HALVES and place.dtype != dtype:
        return recording.converted(place, dtype)
    if dtype.char in "fF" and place.dtype.char in "dD":
        return recording.converted(place, np.dtype(place.dtype.char.translate(_TO_SINGLE)))
    return place


_TO_SINGLE = str.maketrans("dD", "fF")


def library_among(operands: Any) -> Library | None:
    return next((x._library for x in operands if isinstance(x, Value) and x._library), None)


def apply(name: str, *given: Any) -> Value:
    operands, types = zip(*map(as_operand, given), strict=True)
    recording = next(x for x in operands if isinstance(x, Value))._scope.require_open()
    signature, wanted = signature_of(name, *types), OPERATORS[name]
    if name == "pow" and signature.domain == CODES.INTEGERS and not _is_natural(operands[1], types):
        raise refusal("an integer's power may be no integer; make the base a float, as in v * 1.0")
    library, common = library_among(operands), signature.common
    if common in HALVES and name in ("mul", "truediv") and library and library.name == "torch":
        common = np.dtype(np.float32)  # PyTorch does not round the factor, which might overflow
    places = [place_of(recording, each, common) for each in operands]
    if name == "neg":
        places[0] = places[0]._replace(kind=places[0].kind ^ CODES.NEGATED)
    if wanted.is_mirrored:
        places.reverse()
    place = recording.compute(wanted.code, signature.domain, dtype_of(signature.result), *places)
    result = Value(recording, place, signature.result, library)
    if name in ("add", "sub") and signature.domain == CODES.INTEGERS:
        result._bounds = _moved_bounds(wanted.in_python, operands, place.dtype)
    return result


def _is_natural(exponent: Any, types: tuple[type, ...]) -> bool:
    if not isinstance(exponent, Value):
        return bool(exponent >= 0)
    return types[0] not in WEAK_TYPES and exponent._bounds is not None and exponent._bounds[0] >= 0


def _moved_bounds(move: Callable[..., int], operands: Any, dtype: DType) -> tuple[int, int] | None:
    """Of an index, plus or minus a constant."""
    indices = [x for x in operands if isinstance(x, Value)]
    if len(indices) > 1 or indices[0]._bounds is None:
        return None
    ends = [
        move(*[end if isinstance(x, Value) else int(x) for x in operands])
        for end in indices[0]._bounds
    ]
    fits = np.iinfo(dtype).min <= min(ends) and max(ends) <= np.iinfo(dtype).max
    return (min(ends), max(ends)) if fits else None
