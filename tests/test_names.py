"""Signatures, and the 150 typed names of standard BLAS."""

import inspect
import pickle
import typing

import pytest
import scipy.linalg.cython_blas
from harness import DTYPES, ROUTINES, check, on
from harness.arena import Arena
from harness.checks import draw

import blasfacade as bf

IN_SCIPY = scipy.linalg.cython_blas.__pyx_capi__.keys() - {"lsame", "dcabs1"}
STANDARD = sorted(IN_SCIPY | {f"{letter}gemmtr" for letter in "sdcz"})
DTYPE_OF = dict(zip("sdcz", DTYPES, strict=True))
REAL_SCALAR = {"csscal": "alpha", "zdscal": "alpha", "csrot": "s", "zdrot": "s"}
SIGNATURES = {name: routine.signature for name, routine in ROUTINES.items()}
SIGNATURES |= {"rotg": "a, b", "rotmg": "d1, d2, x1, y1"}
SIGNATURES |= {
    "solve": "a, b, *, info=None",
    "getrf": "a, pivots=None, *, info=None",
    "getrs": "a, pivots, b, *, trans='N'",
    "potrf": "a, *, uplo, info=None",
    "potrs": "a, b, *, uplo",
}


def parse(name):
    """The generic routine, and the dtype of its arrays."""
    if name in ("dsdot", "sdsdot"):
        return name, "float32"
    if name in REAL_SCALAR:
        return name[2:], DTYPE_OF[name[0]]
    if name in ("scnrm2", "dznrm2", "scasum", "dzasum"):
        return name[2:], DTYPE_OF[name[1]]
    if name.endswith("amax"):
        return "iamax", DTYPE_OF[name[1]]
    return name[1:], DTYPE_OF[name[0]]


ON_ARRAYS = {name: parse(name) for name in STANDARD if parse(name)[0] in ROUTINES}
SMALL = {"m": 5, "n": 4, "k": 3}


def test_every_name_is_exported():
    assert len(STANDARD) == 150
    assert not {*STANDARD, *SIGNATURES} - set(bf.__all__)
    assert [name for name in bf.__all__ if not hasattr(bf, name)] == []


def bare_signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    return str(inspect.Signature(bare))[1:-1]


def test_signatures_are_the_documented_ones():
    generic = {name: name for name in SIGNATURES} | {name: parse(name)[0] for name in STANDARD}
    for name, routine in generic.items():
        got = bare_signature(getattr(bf, name))
        if name.endswith("dsdot"):
            got = got.removesuffix(", *, out=None")
        want = SIGNATURES[routine]
        if name != routine:
            want = want.removesuffix(", dtype=None").removesuffix(", *")
        assert got == want, name


def test_functions_are_named_and_picklable():
    for name in [*STANDARD, *SIGNATURES]:
        function = getattr(bf, name)
        assert function.__name__ == name
        assert pickle.loads(pickle.dumps(function)) is function


@on("numpy", "torch_cpu", "cupy")
def test_typed_names_compute_what_their_generic_routine_does(backend):
    for name, (routine, dtype) in ON_ARRAYS.items():
        real = {f"{REAL_SCALAR[name]}_type": "real"} if name in REAL_SCALAR else {}
        check(backend, routine, dtype, getattr(bf, name), **SMALL, **real)


def assert_refused(name, arena):
    with pytest.raises(bf.DTypeError, match=f"^{name}: "):
        arena.call(getattr(bf, name))
    assert arena.collect()[1] is None


@on("numpy")
def test_typed_names_refuse_the_other_dtypes(backend):
    for name, (routine, dtype) in ON_ARRAYS.items():
        for other in sorted(set(DTYPES) - {dtype}):
            assert_refused(name, Arena(draw(backend, routine, other, **SMALL)))


@on("numpy", "cupy")
def test_mixed_names_refuse_a_complex_scalar(backend):
    for name, scalar in REAL_SCALAR.items():
        for source in ("python", "numpy", "device"):
            case = draw(backend, *ON_ARRAYS[name], n=4, **{f"{scalar}_from": source})
            assert_refused(name, Arena(case))


@on("numpy")
def test_a_typed_name_heads_its_other_errors(backend):
    arena = Arena(draw(backend, "gemv", "float64", **SMALL))
    with pytest.raises(bf.ArgumentError, match="^dgemv: .*trans"):
        arena.call(bf.dgemv, trans="X")
    with pytest.raises(bf.ArgumentError, match="^gemv: .*trans"):
        arena.call(bf.gemv, trans="X")


def test_annotations_are_short_and_can_be_resolved():
    assert "alpha: 'Scalar' = 1" in str(inspect.signature(bf.dgemv))
    assert typing.get_type_hints(bf.dsymv)["uplo"] == typing.Literal["U", "L", "u", "l"]
