"""Calls whose arrays are not stored in the dtype that they compute in.

Wherever the harness takes a dtype, it also takes a mix: "float16" or "bfloat16" for all arrays, or
"float16 float32 float64 in float32" for the first input, the second, the output and `dtype=`.
"""

import functools
import random

import numpy as np
import pytest

from .routines import DTYPES, ROUTINES

try:
    import ml_dtypes
except ImportError:
    ml_dtypes = None

HALVES = ("float16", "bfloat16")
MIXING = [name for name, routine in ROUTINES.items() if "dtype" in routine.defaults]
TAKE_HALVES = ["scal", "swap", *MIXING]
# On a GPU each has kernels of its own to compile.
MIXES = (
    *HALVES,
    "float16 float32 float32 in float32",
    "float32 float64 float64 in float64",
    "float32 complex64 complex64 in complex64",
    "float64 bfloat16 float16 in float64",
)

needs_bfloat16 = pytest.mark.skipif(not ml_dtypes, reason="bfloat16 in NumPy needs ml_dtypes")


class Mix:
    def __init__(self, dtype):
        self.text = dtype if isinstance(dtype, str) else np.dtype(dtype).name
        stored, self.is_named, named = self.text.partition(" in ")
        self.stored = [np.dtype(name) for name in stored.split() * (1 if named else 3)]
        self.computed = np.dtype(named or ("float32" if stored in HALVES else stored))
        self.is_plain = not named and stored not in HALVES
        self.half = np.dtype("bfloat16" if "bfloat16" in stored else "float16")

    def suits(self, routine):
        takers = ROUTINES if self.is_plain else MIXING if self.is_named else TAKE_HALVES
        return routine.name in takers and self.computed.name in routine.dtypes

    def of_arrays(self, routine):
        """Their dtypes by name, but for a reduction's `out`."""
        if self.is_plain:
            return {}
        names = [name for name in routine.positional if name in ("a", "b", "c", "x", "y")]
        output = {} if "out" in routine.defaults else {names.pop(): self.stored[2]}
        return dict(zip(names, self.stored, strict=False)) | output


def each(mixes, name="mix"):
    """Parametrizes a test. What is left out for want of ml_dtypes shows as skipped."""
    marked = [pytest.param(mix, marks=[needs_bfloat16] * ("bfloat16" in mix)) for mix in mixes]
    return pytest.mark.parametrize(name, marked)


def sampled(backend, routine, count):
    """Mixes from all that are allowed. A GPU gets only those that --sample adds."""
    draw, mixes = random.Random(f"{backend} {routine.name}"), []
    real = ["float16", "float32", "float64"] + ["bfloat16"] * bool(ml_dtypes)
    uses_gpu = backend.on_device or backend.name == "offload"
    for _ in range(backend.thin(count) - count * uses_gpu):
        computed = draw.choice(routine.dtypes)
        outputs = DTYPES[2:] if "complex" in computed else real
        first, second = draw.choices(sorted({*real, *outputs}), k=2)
        mixes.append(f"{first} {second} {draw.choice(outputs)} in {computed}")
    return mixes


@functools.cache
def finfo(dtype):
    return (ml_dtypes if np.dtype(dtype).name == "bfloat16" else np).finfo(dtype)


def converted(values, dtype):
    """Real parts, if the dtype is real."""
    return (values if dtype.kind == "c" else values.real).astype(dtype, copy=False)


def rounded_once(values, dtype):
    """Real numbers as that dtype holds them, in float64. Some casts pass through float32."""
    values, limits = np.asarray(values, np.float64), finfo(dtype)
    with np.errstate(invalid="ignore", over="ignore"):
        if limits.dtype.name != "bfloat16":
            return values.astype(limits.dtype).astype(np.float64)
        last_place = np.maximum(np.frexp(values)[1] - 1, limits.minexp) - limits.nmant
        nearest = np.ldexp(np.rint(np.ldexp(values, -last_place)), last_place)
        return nearest.astype(np.float32).astype(np.float64)  # which overflows as bfloat16 does
