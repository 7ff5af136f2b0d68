"""The type of a result, which is learnt by trying the operation on numbers of the operands' types.

Python's own types stand for weak numbers, and NumPy's for the others.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from blasfacade._errors import DTypeError
from blasfacade._jit.dtypes import BFLOAT16, CODE_OF, DType, bfloat16, dtype_of
from blasfacade._jit.record import CODES

WEAK_TYPES = (bool, int, float, complex)


class Operator(NamedTuple):
    code: int
    in_python: Callable[..., Any]
    in_numpy: np.ufunc
    is_mirrored: bool = False  # the code takes its operands the other way round


OPERATORS = {
    "add": Operator(CODES.PLUS, operator.add, np.add),
    "sub": Operator(CODES.MINUS, operator.sub, np.subtract),
    "mul": Operator(CODES.TIMES, operator.mul, np.multiply),
    "truediv": Operator(CODES.OVER, operator.truediv, np.divide),
    "pow": Operator(CODES.POWER, operator.pow, np.power),
    "and": Operator(CODES.BIT_AND, operator.and_, np.bitwise_and),
    "or": Operator(CODES.BIT_OR, operator.or_, np.bitwise_or),
    "lt": Operator(CODES.LESS, operator.lt, np.less),
    "le": Operator(CODES.AT_MOST, operator.le, np.less_equal),
    "gt": Operator(CODES.LESS, operator.gt, np.greater, True),
    "ge": Operator(CODES.AT_MOST, operator.ge, np.greater_equal, True),
    "eq": Operator(CODES.EQUAL, operator.eq, np.equal),
    "ne": Operator(CODES.UNEQUAL, operator.ne, np.not_equal),
    "abs": Operator(CODES.ABSOLUTE, abs, np.absolute),
    "pos": Operator(CODES.ASSIGN, operator.pos, np.positive),
    "neg": Operator(CODES.ASSIGN, operator.neg, np.negative),
}


class Signature(NamedTuple):
    result: type
    common: DType  # what constants are stored as, and weak floats are rounded to
    domain: int


def type_of_number(number: object) -> type | None:
    if isinstance(number, np.generic):
        dtype = dtype_of(number.dtype)
        return dtype.type if dtype in CODE_OF else None
    return next((kind for kind in WEAK_TYPES if isinstance(number, kind)), None)


def rank_of(dtype: DType) -> int:
    """A number of a higher rank cannot be stored in a dtype of a lower one."""
    return {"f": 1, "c": 2}.get(dtype.kind, 0)


def samples_of(*types: type) -> list[Any]:
    """bfloat16 promotes as float16 does, but the two together need float32."""
    twin = np.float32 if np.float16 in types else np.float16
    return [(twin if kind is bfloat16 else kind)(1) for kind in types]


@functools.cache
def common_dtype(*types: type) -> DType:
    common = np.result_type(*samples_of(*types))
    return BFLOAT16 if common == np.float16 and bfloat16 in types else common


@functools.cache
def signature_of(name: str, *types: type) -> Signature:
    wanted = OPERATORS[name]
    is_weak = all(kind in WEAK_TYPES for kind in types)
    try:
        result = type((wanted.in_python if is_weak else wanted.in_numpy)(*samples_of(*types)))
    except TypeError:
        names = " and ".join(kind.__name__ for kind in types)
        raise DTypeError(f"jit: {wanted.in_numpy.__name__} does not take {names}") from None
    common = common_dtype(*types)
    if common is BFLOAT16 and result is np.float16:
        result = bfloat16
    if not rank_of(common):
        common = np.dtype(float if rank_of(np.dtype(result)) else np.int64)
    return Signature(
        result, common, (CODES.INTEGERS, CODES.REALS, CODES.COMPLEXES)[rank_of(common)]
    )
