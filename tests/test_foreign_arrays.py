"""Arrays known only through DLPack, and GPU arrays of two libraries on different streams."""

import contextlib
import weakref

import numpy as np
import pytest
from harness import on
from harness.checks import check_each_routine
from harness.streams import check_ordering
from harness.tools import needs_dlpack_1
from numpy.testing import assert_array_equal

import blasfacade as bf


class Foreign:
    """Speaks DLPack and nothing else. Its producer works on `stream`."""

    def __init__(self, array, stream=None):
        self.array, self.stream = array, stream or contextlib.nullcontext()

    def __dlpack__(self, **keywords):
        with self.stream:
            return self.array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class OldForeign(Foreign):
    """From before DLPack 1.0, so it cannot say that it is writable."""

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


def as_foreign(arena, function):
    wrapped = {key: Foreign(arena.arguments[key]) for key in arena.operands}
    returned = arena.call(function, **wrapped)
    return returned.array if isinstance(returned, Foreign) else returned


@needs_dlpack_1
@on("numpy", "cupy")
def test_every_routine_takes_them(backend):
    check_each_routine(backend, as_foreign)


@on("numpy", "cupy")
def test_an_old_producer_gives_inputs_only(backend):
    x = backend.array([3.0, 4])
    assert bf.nrm2(OldForeign(x)).item() == 5
    with pytest.raises(bf.ArgumentError, match="^scal: x"):
        bf.scal(2, OldForeign(x))
    assert_array_equal(backend.numpy(x), [3, 4])


@needs_dlpack_1
def test_a_read_only_one_is_an_input_only():
    x = np.broadcast_to(np.array([3.0, 4]), 2)
    assert bf.nrm2(Foreign(x)) == 5
    with pytest.raises(bf.ArgumentError, match="^scal: x"):
        bf.scal(2, Foreign(x))


@needs_dlpack_1
def test_an_exported_copy_is_no_output():
    class Copying(Foreign):
        def __dlpack__(self, **keywords):
            return self.array.__dlpack__(**keywords | {"copy": True})

    with pytest.raises(bf.ArgumentError, match="^scal: x"):
        bf.scal(2, Copying(np.ones(2)))


def test_other_dtypes_and_devices_are_refused():
    class OnOpenCL(Foreign):
        def __dlpack_device__(self):
            return 4, 0

    with pytest.raises(bf.DTypeError, match="^nrm2: x.*int32"):
        bf.nrm2(Foreign(np.ones(2, "int32")))
    with pytest.raises(bf.DeviceError, match="^nrm2: x"):
        bf.nrm2(OnOpenCL(np.ones(2)))


@needs_dlpack_1
def test_the_export_is_released():
    x = np.ones(2)
    alive = weakref.ref(x)
    bf.scal(2, Foreign(x))
    with contextlib.suppress(bf.ShapeError):
        bf.dot(Foreign(x), np.ones(3))
    del x
    assert alive() is None


@pytest.mark.gpu
@pytest.mark.parametrize("foreign", ["x", "y"])
def test_a_foreign_stream_is_ordered_both_ways(cupy, stream, foreign):
    theirs = cupy.cuda.Stream(non_blocking=True)
    if foreign == "x":
        check_ordering(cupy, theirs, stream, lambda x, y: bf.axpy(1, Foreign(x, theirs), y))
    else:
        check_ordering(cupy, stream, theirs, lambda x, y: bf.axpy(1, x, Foreign(y, theirs)))


@on("torch_cuda")
@pytest.mark.parametrize("tensor", ["x", "y"])
def test_cupy_and_torch_streams_are_ordered_both_ways(backend, cupy, torch, stream, tensor):
    side = torch.cuda.Stream()
    theirs = cupy.cuda.Stream.from_external(side)

    def wrap(array):
        # A bare capsule, so that the exchange itself orders nothing.
        return torch.from_dlpack(array.__dlpack__(stream=-1))

    with torch.cuda.stream(side):
        if tensor == "x":
            check_ordering(cupy, theirs, stream, lambda x, y: bf.axpy(1, wrap(x), y))
        else:
            check_ordering(cupy, stream, theirs, lambda x, y: bf.axpy(1, x, wrap(y)))


def test_any_refusal_to_export_is_a_dtype_error():
    class Deleted(Foreign):
        def __dlpack__(self, **keywords):
            raise RuntimeError("the array was deleted")

    with pytest.raises(bf.DTypeError, match="^nrm2: x .*deleted"):
        bf.nrm2(Deleted(np.ones(2)))
