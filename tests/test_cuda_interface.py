"""GPU arrays known only through `__cuda_array_interface__`: made by hand, and Numba's."""

import time
import types
import weakref

import numpy as np
import pytest
from harness import on
from harness.checks import check_each_routine
from harness.streams import captured, check_ordering, held, queue_copy
from harness.tools import assert_close, random
from numpy.testing import assert_array_equal

import blasfacade as bf
from blasfacade import nn

gpu = pytest.mark.gpu


class Exposed:
    """A CuPy array behind the interface and nothing else. Keywords replace its entries."""

    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = {
            "shape": array.shape,
            "strides": array.strides,
            "typestr": array.dtype.str,
            "data": (array.data.ptr, False),
            "version": 3,
        } | changes


def as_exposed(arena, function):
    wrapped = {key: Exposed(arena.arguments[key]) for key in arena.operands}
    returned = arena.call(function, **wrapped)
    return returned.array if isinstance(returned, Exposed) else returned


@pytest.mark.parametrize(
    "changes, why",
    [
        ({"mask": object()}, "mask"),
        ({"version": 4}, "version 4"),
        ({"data": (0, False)}, "null"),
        ({"shape": (-1,)}, "shape"),
        ({"strides": (8, 8)}, "strides"),
        ({"typestr": "nonsense"}, "nonsense"),
    ],
)
def test_a_bad_interface_is_refused_before_a_gpu_is_needed(changes, why):
    entries = {"shape": (2,), "typestr": "<f8", "data": (256, False), "version": 3} | changes
    with pytest.raises(bf.DTypeError, match=f"^nrm2: x .*{why}"):
        bf.nrm2(types.SimpleNamespace(__cuda_array_interface__=entries))
    with pytest.raises(bf.DTypeError, match="^nrm2: x is of type SimpleNamespace"):
        bf.nrm2(types.SimpleNamespace())


def test_dlpack_comes_first_and_buffers_last():
    class Buffer(np.ctypeslib.as_ctypes_type(float) * 2):
        @property
        def __cuda_array_interface__(self):
            raise RuntimeError("it was asked")

    class Everything(Buffer):
        __dlpack__ = np.array([3.0, 4]).__dlpack__
        __dlpack_device__ = np.ones(2).__dlpack_device__

    assert bf.nrm2(Everything()) == 5
    with pytest.raises(bf.DTypeError, match="^nrm2: x .*it was asked"):
        bf.nrm2(Buffer())


@on("cupy")
def test_every_routine_takes_them(backend):
    check_each_routine(backend, as_exposed)


@gpu
@pytest.mark.parametrize("version", range(4))
def test_each_version_with_implied_strides(cupy, version):
    a, x = random((3, 4)), random(4)
    given = [Exposed(cupy.asarray(each), version=version, strides=None) for each in (a, x)]
    del given[1].__cuda_array_interface__["strides"]
    y = bf.gemv(*given, alpha=Exposed(cupy.asarray(np.array(2, "int32")), version=version))
    assert type(y) is cupy.ndarray
    assert_close(y.get(), 2 * a @ x)


@gpu
@pytest.mark.parametrize("address", [0, None])
def test_an_empty_one_needs_no_address(cupy, address):
    a, x = (Exposed(cupy.empty(shape), data=(address, False)) for shape in [(2, 0), 0])
    assert_array_equal(bf.gemv(a, x, cupy.asarray([1.0, 2]), 1, 3).get(), [3, 6])
    assert bf.nrm2(x).item() == 0


@gpu
def test_the_other_byte_order(cupy):
    memory = cupy.asarray(np.array([3, 4], ">f8").view("<f8"))
    assert bf.nrm2(bf.scal(2, Exposed(memory, typestr=">f8"))).item() == 10
    assert_array_equal(memory.get().view(">f8"), [6, 8])


@gpu
def test_half_precision(cupy):
    x = Exposed(cupy.asarray(np.array([3, 4], "<f2")))
    assert_array_equal(bf.nrm2(x).get(), np.float32(5), strict=True)
    assert_array_equal(bf.scal(0.1, x).array.get(), np.array([0.3, 0.4], "float16"))


@gpu
def test_what_is_refused(cupy):
    x, on_host = cupy.asarray([3.0, 4]), np.ones(2)
    read_only = Exposed(x, data=(x.data.ptr, True))
    assert bf.nrm2(read_only).item() == 5
    with pytest.raises(bf.ArgumentError, match="^scal: x is read-only"):
        bf.scal(2, read_only)
    with pytest.raises(bf.DTypeError, match="^scal: x is .V8"):
        bf.scal(2, Exposed(x, typestr="|V8"))
    with pytest.raises(bf.DeviceError, match="^axpy: y is on GPU"):
        bf.axpy(2, on_host, Exposed(x))
    with pytest.raises(bf.DeviceError, match="^scal: x has an address"):
        bf.scal(2, Exposed(x, data=(on_host.ctypes.data, False)))
    assert_array_equal(x.get(), [3, 4])


def add(x, y):
    bf.axpy(1, x, y)


@gpu
@pytest.mark.parametrize("function", [add, bf.jit(add)], ids=["plain", "jit"])
def test_two_streams_besides_the_current_one_are_ordered_both_ways(cupy, stream, function):
    first, second = (cupy.cuda.Stream(non_blocking=True) for _ in range(2))

    def call(x, y):
        function(Exposed(x, stream=first.ptr), Exposed(y, stream=second.ptr))

    check_ordering(cupy, first, second, call)


@gpu
@pytest.mark.parametrize("handle", [None, 0, 1, 2])
def test_default_streams_are_ordered_both_ways(cupy, stream, handle):
    theirs = cupy.cuda.Stream.ptds if handle == 2 else cupy.cuda.Stream.null
    check_ordering(cupy, stream, theirs, lambda x, y: add(x, Exposed(y, stream=handle)))


@gpu
def test_a_factor_for_the_host_is_fetched_after_its_stream(cupy, stream):
    theirs, three, a = cupy.cuda.Stream(non_blocking=True), cupy.asarray(3.0), cupy.asarray(0.0)
    stream.synchronize()
    with held(theirs, seconds=0.1):
        queue_copy(three, a, theirs)
        assert bf.rotg(Exposed(a, stream=theirs.ptr), 4)[2] == 5


@gpu
def test_the_host_does_not_wait_and_the_owner_outlives_the_work(cupy, stream):
    theirs = cupy.cuda.Stream(non_blocking=True)
    x, y = Exposed(cupy.asarray([1.0, 2]), stream=theirs.ptr), cupy.asarray([0.0, 0])
    add(x.array, y)
    stream.synchronize()
    with held(theirs) as assert_nothing_waited:
        add(x, y)
        alive = weakref.ref(x)
        del x
        time.sleep(0.03)
        assert_nothing_waited()
        assert alive() is not None
    assert_array_equal(y.get(), [2, 4])
    deadline = time.monotonic() + 10
    while alive() is not None and time.monotonic() < deadline:
        time.sleep(0.01)
    assert alive() is None


@gpu
def test_capture(cupy, stream):
    x = cupy.asarray([1.0, 2])
    bf.scal(1, Exposed(x))
    graph, _ = captured(stream, lambda: bf.scal(3, Exposed(x)))
    for _ in range(2):
        graph.launch(stream)
    assert_array_equal(x.get(), [9, 18])


def check_helpers_and_nn(cupy, send):
    """`send` puts a NumPy array on the GPU."""

    def project(a, x):
        y = bf.gemv(a, x, bf.zeros_like(x))
        bf.scal(1 / bf.nrm2(y), x)
        return y, x

    a, x = random((3, 3)), random(3)
    for function in (project, *[bf.jit(project)] * 2):
        sent = send(x)
        y, same = function(send(a), sent)
        assert same is sent
        assert type(y) is cupy.ndarray
        assert_close(y.get(), a @ x)
        assert_close(bf.copy(sent, y).get(), x / np.linalg.norm(a @ x))

    assert_close(nn.tanh(send(a)).get(), np.tanh(a))
    logits, labels = random((5, 2, 4)), np.array([[1, 2], [3, 1]])
    loss = nn.ctc_loss(send(logits), send(labels)).loss
    assert_close(loss.get(), nn.ctc_loss(logits, labels).loss, roundings=100)

    def run(wrap):
        gate = nn.Gate(*(wrap(random(shape)) for shape in [(3, 4), (3, 3), 3]))
        return nn.LSTM(forget=gate, cell=gate, output=gate)(wrap(logits))[0]

    assert_close(run(send).get(), run(np.asarray), roundings=100)


@gpu
def test_helpers_and_nn(cupy):
    check_helpers_and_nn(cupy, lambda values: Exposed(cupy.asarray(values)))


@pytest.fixture
def cuda():
    module = pytest.importorskip("numba.cuda")
    if not module.is_available():
        pytest.skip("Numba finds no GPU")
    return module


@gpu
def test_numba_views_outputs_and_empties(cupy, cuda):
    a, x, y = np.asfortranarray(random((4, 6))), random(6), random(4, seed=1)
    sent_a, sent_x, sent_y = map(cuda.to_device, (a, x, y))
    assert bf.gemv(sent_a[:, 1:4], sent_x[::2], sent_y, 2, -1) is sent_y
    assert_close(sent_y.copy_to_host(), 2 * a[:, 1:4] @ x[::2] - y)
    norm = bf.nrm2(sent_x)
    assert type(norm) is cupy.ndarray
    assert norm.item() == pytest.approx(np.linalg.norm(x))
    assert bf.asum(cuda.device_array(0)).item() == 0


@gpu
def test_numba_in_helpers_and_nn(cupy, cuda):
    check_helpers_and_nn(cupy, cuda.to_device)


@gpu
def test_numba_slices_under_jit(cuda):
    x = cuda.to_device(np.array([1.0, 2, 3]))
    tail = bf.jit(lambda x: bf.scal(x[0] + 1, x[1:]))(x)
    assert_array_equal(tail.copy_to_host(), [4, 6])
    with pytest.raises(bf.ArgumentError, match="is a copy"):
        bf.jit(lambda a: bf.scal(2, a.T))(cuda.to_device(np.eye(2)))


@gpu
@pytest.mark.parametrize("kind", ["stream", "default_stream"])
def test_numba_streams_are_ordered_both_ways(cupy, cuda, stream, kind):
    theirs = getattr(cuda, kind)()
    alias = cupy.cuda.Stream.from_external(theirs) if kind == "stream" else cupy.cuda.Stream.null

    def call(x, y):
        view = cuda.as_cuda_array(Exposed(y), sync=False)
        add(x, view.bind(theirs))

    check_ordering(cupy, stream, alias, call)
