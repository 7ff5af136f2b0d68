"""Every routine refuses every kind of bad argument, says why, and changes nothing."""

import re

import numpy as np
import pytest
from harness import COMPLEX, ROUTINES, backends, on
from harness.arena import Arena
from harness.batches import BATCHED
from harness.checks import all_given, draw
from harness.layouts import Layout
from harness.mixes import TAKE_HALVES

import blasfacade as bf

pytestmark = pytest.mark.usefixtures("silent")

SIZES = {"m": 3, "n": 4, "k": 2, "kl": 1, "ku": 2, "batch": 2, "batched": "both"}
FLAGS = {"trans": "N", "trans_a": "N", "trans_b": "N", "side": "L", "diag": "N", "uplo": "U"}
FREE_AXES = [("syrk", "a", 1), ("herk", "a", 1), ("trmm", "b", 1), ("trsm", "b", 1)]


class Subject:
    """A valid call, and the means to spoil one argument of it at a time."""

    def __init__(self, backend, name, dtype):
        pinned = SIZES | FLAGS | all_given(name) | {"param_from": "list"}
        self.backend, self.name, self.case = backend, name, draw(backend, name, dtype, **pinned)
        self.arena = Arena(self.case)
        self.shapes = {key: op.shape for key, op in self.arena.operands.items() if key != "out"}
        self.outputs = [key for key in self.case.outputs if key != "out"]
        self.spare = backend.array(np.full(1 << 14, 0x3F, np.uint8))

    def like(self, key, shape=None, dtype=None, strides=None):
        shape = self.arena.operands[key].shape if shape is None else shape
        dtype = np.dtype(dtype or self.arena.operands[key].dtype)
        strides = strides or Layout().strides(shape, dtype.itemsize)
        return self.backend.view(self.spare, 0, shape, strides, dtype)

    def complaint(self, changes, error, words):
        try:
            self.arena.call(getattr(bf, self.name), **changes)
        except Exception as raised:
            named = all(re.search(rf"(?<!\w){word}(?!\w)", str(raised)) for word in words)
            if isinstance(raised, error) and named and str(raised).startswith(f"{self.name}: "):
                return None
            return repr(raised)
        return "no error"

    def is_unchanged(self):
        return not self.arena.collect()[1] and (self.backend.numpy(self.spare) == 0x3F).all()


# Each of these yields (changed arguments, the error, words that its message must hold).


def non_arrays(s):
    for key, shape in s.shapes.items():
        yield {key: np.ones(shape).tolist()}, bf.DTypeError, [key, "list"]
        yield {key: np.ma.ones(shape, s.case.dtype)}, bf.DTypeError, [key, r"(?i:masked)\w*"]
        if key not in s.case.routine.defaults:
            yield {key: None}, bf.DTypeError, [key]


def wrong_dtypes(s):
    for key in s.shapes:
        is_alone = len(s.shapes) == 1 and s.name in TAKE_HALVES
        for dtype in ["int64", "bool"] + ["float16"] * (not is_alone):
            yield {key: s.like(key, dtype=dtype)}, bf.DTypeError, [key]
        if len(s.shapes) > 1:
            other = "float64" if s.case.dtype != "float64" else "float32"
            yield {key: s.like(key, dtype=other)}, bf.DTypeError, [other, s.case.dtype.name]


def wrong_sizes(s):
    for key, shape in s.shapes.items() if len(s.shapes) > 1 else ():
        for axis in range(len(shape)):
            is_bandwidth = (key, axis) == ("ab", 0) and s.name != "gbmv"
            if not is_bandwidth and (s.name, key, axis) not in FREE_AXES:
                wrong = s.like(key, (*shape[:axis], 13, *shape[axis + 1 :]))
                yield {key: wrong}, bf.ShapeError, ["13"]
                if "alpha" in s.case.scalars:
                    yield {key: wrong, "alpha": 0}, bf.ShapeError, ["13"]


def wrong_ranks(s):
    if s.name not in ("scal", "nrm2", "asum"):
        for key, shape in s.shapes.items():
            yield {key: s.like(key, ())}, bf.ShapeError, [key]
            more = s.like(key, (2,) * (1 + s.name.endswith("batched")) + shape)
            if s.name not in BATCHED:
                yield {key: more}, bf.ShapeError, [key]
                continue
            if key not in s.outputs:  # a batch that the output lacks
                yield {key: more}, bf.ShapeError, s.outputs
            if len(shape) == 2:
                yield {key: s.like(key, shape[1:])}, bf.ShapeError, [key]


def bad_flags(s):
    for key in FLAGS.keys() & s.case.arguments.keys():
        for flag in ("X", "", FLAGS[key] * 2, "\N{GREEK CAPITAL LETTER NU}", None, 1):
            yield {key: flag}, bf.ArgumentError, [key, re.escape(repr(flag))]


def bad_scalars(s):
    for key, value in s.case.scalars.items():
        for scalar in ("2", None, [2.0]):
            yield {key: scalar}, bf.DTypeError, [key]
        yield {key: s.backend.array([2.0, 2.0])}, (bf.ShapeError, bf.DTypeError), [key]
        if value.dtype.kind == "f":
            for scalar in (2j, 2 + 0j, np.complex64(2), np.array(2j), s.backend.array(2 + 0j)):
                yield {key: scalar}, bf.DTypeError, [key, r"complex\d*"]


def bad_outputs(s):
    for key in s.outputs:
        yield {key: s.like(key, strides=(0,) * len(s.shapes[key]))}, bf.ArgumentError, [key]
        if len(s.shapes[key]) == 2:
            sliding = s.like(key, strides=(s.case.dtype.itemsize,) * 2)
            yield {key: sliding}, bf.ArgumentError, [key]
        if isinstance(frozen := s.like(key), np.ndarray):
            frozen.flags.writeable = False
            yield {key: frozen}, bf.ArgumentError, [key, "read-only"]
        if s.case.routine.defaults.get("beta") == 0:
            for beta in (1, np.nan, *[s.backend.array(0.0)] * s.backend.on_device):
                yield {key: None, "beta": beta}, bf.ArgumentError, [key, "beta"]


def bad_outs(s):
    if "out" in s.arena.operands:
        yield {"out": s.like("out", (2,))}, bf.ShapeError, ["out"]
        yield (
            {"out": s.like("out", dtype="int32")},
            bf.DTypeError,
            ["out", s.case.result_dtype.name],
        )
        yield {"out": [0.0]}, bf.DTypeError, ["out"]
        host = np.zeros((), s.case.result_dtype)
        host.flags.writeable = s.backend.on_device
        yield {"out": host}, bf.DeviceError if s.backend.on_device else bf.ArgumentError, ["out"]


def mixed_devices(s):
    if s.backend.on_device:
        hosts = {key: np.ones(shape, s.case.dtype) for key, shape in s.shapes.items()}
        for key in hosts if len(hosts) > 1 else ():
            yield {key: hosts[key]}, bf.DeviceError, []
        for key in s.case.scalars:
            yield hosts | {key: s.backend.array(2.0)}, bf.DeviceError, [key]


@pytest.mark.parametrize(
    "faults",
    [
        non_arrays,
        wrong_dtypes,
        wrong_sizes,
        wrong_ranks,
        bad_flags,
        bad_scalars,
        bad_outputs,
        bad_outs,
    ],
)
@on("numpy", "torch_cpu", "cupy", "torch_cuda", "offload")
def test_every_routine_refuses(backend, faults):
    assert_refused(backend, faults)


@on("cupy", "torch_cuda")
def test_every_routine_refuses_mixed_devices(backend):
    assert_refused(backend, mixed_devices)


def assert_refused(backend, faults):
    __tracebackhide__ = True
    problems, tried = [], 0
    for name, routine in ROUTINES.items():
        # The checks are shared, so one dtype is enough beside a GPU.
        for dtype in routine.dtypes[-1 :: -9 if backend.name in backends.GPU else -2]:
            subject = Subject(backend, name, dtype)
            for changes, error, words in faults(subject):
                tried += 1
                if got := subject.complaint(changes, error, words):
                    shown = {key: getattr(value, "shape", value) for key, value in changes.items()}
                    problems.append(f"{name} {dtype} {shown}: wanted {error} {words}, got {got}")
            if not subject.is_unchanged():
                problems.append(f"{name} {dtype}: a refused call changed an array")
    assert tried
    if problems:
        pytest.fail(f"{len(problems)} of {tried}:\n" + "\n".join(problems[:20]), pytrace=False)


@pytest.mark.parametrize(
    "error, builtin",
    [
        (bf.DTypeError, TypeError),
        (bf.ShapeError, ValueError),
        (bf.DeviceError, ValueError),
        (bf.ArgumentError, ValueError),
        (bf.BackendError, RuntimeError),
    ],
)
def test_errors_are_also_builtin_ones(error, builtin):
    assert issubclass(error, bf.BlasError)
    assert issubclass(error, builtin)


def test_a_message_says_what_came_and_what_was_needed():
    with pytest.raises(bf.ShapeError) as raised:
        bf.gemv(np.ones((3, 4)), np.ones(5))
    assert str(raised.value) == "gemv: x has length 5, but a is 3 x 4, so x needs length 4"


@pytest.mark.parametrize(
    "name, instead",
    {
        "dot": "dotu dotc",
        "ger": "geru gerc",
        "symv": "hemv",
        "sbmv": "hbmv",
        "spmv": "hpmv",
        "syr": "her",
        "spr": "hpr",
        "syr2": "her2",
        "spr2": "hpr2",
        "rotm": "",
        "dsdot": "",
        "sdsdot": "",
    }.items(),
)
@on("numpy")
def test_real_routines_refuse_complex_arrays_and_name_the_right_one(backend, name, instead):
    for dtype in COMPLEX:
        subject = Subject(backend, name, dtype)
        assert subject.complaint({}, bf.DTypeError, instead.split()) is None
        assert subject.is_unchanged()


@pytest.mark.parametrize(
    "name, changes, error, words",
    [
        ("syrk", {"trans": "C"}, bf.ArgumentError, ["trans"]),
        ("syr2k", {"trans": "H"}, bf.ArgumentError, ["trans"]),
        ("herk", {"trans": "T"}, bf.ArgumentError, ["trans"]),
        ("her2k", {"trans": "t"}, bf.ArgumentError, ["trans"]),
        ("gbmv", {"kl": -1, "ku": 4}, (bf.ArgumentError, bf.ShapeError), ["kl", "-1"]),
        ("gbmv", {"kl": 4, "ku": -1}, (bf.ArgumentError, bf.ShapeError), ["ku", "-1"]),
        ("gbmv", {"m": -3}, (bf.ArgumentError, bf.ShapeError), ["m", "-3"]),
        ("gbmv", {"kl": 1.0}, (bf.ArgumentError, bf.DTypeError), ["kl"]),
        ("gbmv", {"kl": 2**32 + 1}, bf.ShapeError, ["ab"]),
        ("tbmv", {"ab": np.ones((0, 4), complex)}, bf.ShapeError, ["ab"]),
        ("hbmv", {"ab": np.ones((0, 4), complex)}, bf.ShapeError, ["ab"]),
        ("iamax", {"x": np.ones(0)}, bf.ShapeError, ["x"]),
        ("iamin", {"x": np.ones(0)}, bf.ShapeError, ["x"]),
        ("rotm", {"param": np.ones(4)}, bf.ShapeError, ["param", "4"]),
        ("rotm", {"param": [-1.0] * 6}, bf.ShapeError, ["param", "6"]),
        ("rotm", {"param": np.ones(5, complex)}, bf.DTypeError, ["param"]),
        ("scal", {"x": np.ones(2, np.longdouble)}, bf.DTypeError, ["x"]),
        ("scal", {"x": np.ones(2, object)}, bf.DTypeError, ["x", "object"]),
        ("scal", {"x": np.float64(2)}, (bf.DTypeError, bf.ArgumentError), ["x"]),
    ],
)
@on("numpy")
def test_particular_refusals(backend, name, changes, error, words):
    subject = Subject(backend, name, ROUTINES[name].dtypes[-1])
    assert subject.complaint(changes, error, words) is None
    assert subject.is_unchanged()


@on("numpy")
def test_uplo_has_no_default(backend):
    names = [name for name, routine in ROUTINES.items() if "uplo" in routine.signature]
    for name in names:
        arena = Subject(backend, name, "float64").arena
        del arena.arguments["uplo"]
        with pytest.raises(TypeError, match="uplo"):
            arena.call(getattr(bf, name))
    assert len(names) == 29
    for name, arrays in {"potrf": [np.eye(2)], "potrs": [np.eye(2), np.ones(2)]}.items():
        with pytest.raises(TypeError, match="uplo"):
            getattr(bf, name)(*arrays)
