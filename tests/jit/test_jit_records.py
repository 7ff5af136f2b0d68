"""Which calls share a record, what a function takes and returns, and what a record keeps."""

import collections
import copy
import gc
import inspect
import pickle
import sys
import tracemalloc
import weakref

import numpy as np
import pytest
from harness import on
from harness.pool import USED_AT_MOST, USED_NOW, pool_bytes, reset_peak
from harness.tools import assert_close, needs_dlpack_1, random
from jit_tools import (
    assert_scalar,
    counted,
    every_library,
    every_replayer,
    project,
    projected,
    shrink,
)
from numpy.testing import assert_array_equal

import blasfacade as bf


def add(x, y, factor=2.0, label=None):
    return bf.axpy(factor, x, y)


def check_each_has_its_own_record(backend, makers):
    """Each maker gives the first arguments of `add`, from new memory."""
    compiled, recordings = counted(add)
    for call in range(2):
        for number, make in enumerate(makers):
            start = random(32, "complex128", call)
            memory, want = backend.array(start), backend.array(start)
            compiled(*make(memory))
            add(*make(want))
            assert_close(backend.numpy(memory), backend.numpy(want))
            assert len(recordings) == (len(makers) if call else number + 1)


@every_library
def test_layout_and_overlap_make_a_new_record(backend):
    makers = [
        lambda m: (m[:4], m[8:12]),
        lambda m: (m[:5], m[8:13]),
        lambda m: (m[:8:2], m[8:12]),
        lambda m: (m[:4], m[1:5]),
        lambda m: (m[1:5], m[:4]),
        lambda m: (m[:4], m[2:6]),
        lambda m: (m[:4], m[:4]),
        lambda m: (m.real[:4], m.real[8:12]),
    ]
    if backend.name == "torch_cpu":
        makers.append(lambda m: (m[:4].conj(), m[8:12]))
    check_each_has_its_own_record(backend, makers)


@on("numpy")
def test_alignment_byte_order_and_writability_make_a_new_record(backend):
    def unaligned(m):
        made = np.ndarray(4, m.dtype, bytearray(65), 1)
        made[:] = m[:4]
        return made

    def swapped(m):
        return m[:4].astype(m.dtype.newbyteorder())

    kinds = [lambda m: m[:4], unaligned, swapped, lambda m: np.broadcast_to(m[:4], 4)]
    check_each_has_its_own_record(backend, [lambda m, k=k: (k(m), m[8:12]) for k in kinds])


def test_other_arguments_are_keys_by_type_and_equality():
    compiled, recordings = counted(add)
    labels = [None, 1, 2, True, np.int64(1), "1", (1,), [1], (1, 1), abs, 1.5, np.float32(2), 0.0]
    equals = [*copy.deepcopy(labels), 2.5, np.float32(3)]
    for number, label in enumerate(labels + equals, 1):
        assert_array_equal(compiled(np.ones(2), np.ones(2), float(number), label), number + 1)
        assert len(recordings) == min(number, len(labels))


def test_options_and_libraries_make_a_new_record(torch):
    compiled, recordings = counted(lambda a: bf.gemm(a, a))
    for _ in range(2):
        for settings in ({}, {"vendor_only": True}, {"allow_copies": False}):
            for a in (np.ones((2, 2), "float32"), torch.ones(2, 2)):
                with bf.options(**settings):
                    product = compiled(a)
                assert type(product) is type(a) and (product == 2).all()
        assert len(recordings) == 6


def test_a_read_only_output_is_refused_though_there_is_a_record():
    compiled, y = bf.jit(add), np.ones(2)
    compiled(np.ones(2), y)
    y.flags.writeable = False
    with pytest.raises(bf.ArgumentError, match="^axpy: y"):
        compiled(np.ones(2), y)
    assert_array_equal(y, 3)


def test_records_are_bounded_and_one_in_use_stays():
    compiled, recordings = counted(add)
    for n in range(2, 300):
        compiled(np.ones(1), np.ones(1))
        compiled(np.ones(n), np.ones(n))
    assert len(recordings) == 299
    compiled(np.ones(2), np.ones(2))
    assert len(recordings) == 300


def test_what_python_read_is_frozen():
    settings = {"factor": 2}
    compiled, x = bf.jit(lambda x: bf.scal(settings["factor"], x)), np.ones(1)
    compiled(x)
    settings["factor"] = 5
    assert compiled(x) == 4


@every_library
def test_what_comes_back(backend):
    Parts = collections.namedtuple("Parts", "row made")

    @bf.jit
    def function(a, x):
        made = bf.gemv(a, x)
        return a, Parts(a.T[:, 1], made), [made, made[1:], None], bf.asum(x), bf.iamax(x)

    earlier = []
    for k in (1, 2):
        a, x = backend.ones((2, 2), "float32"), backend.array([k, 3 * k], "float32")
        same, parts, items, total, index = function(a, x)
        assert same is a and type(parts) is Parts and type(items) is list
        assert items[0] is parts.made and items[2] is None and backend.owns(parts.made)
        assert type(index) is int and index == 1
        bf.scal(5, parts.row)
        bf.scal(-1, items[1])
        assert_array_equal(backend.numpy(a), [[1, 1], [5, 5]])
        earlier.append((k, parts.made, total))
    for k, made, total in earlier:
        assert_array_equal(backend.numpy(made), np.float32([4 * k, -4 * k]), strict=True)
        assert_scalar(backend, total, np.float32(4 * k))


@every_library
def test_an_element_comes_back_as_its_library_gives_it(backend):
    x = backend.array([1.0, 2])
    element = bf.jit(lambda x: x[1])(x)
    bf.scal(3, x)
    assert type(element) is type(x[1])
    assert element.item() == (2 if backend.name == "numpy" else 6)


class Scaler:
    def __init__(self, factor):
        self.factor = factor

    @bf.jit
    def apply(self, x):
        """Scale it."""
        return bf.scal(self.factor, x)


@bf.jit
def add_all(pairs, *, factor):
    return [bf.jit(add)(y=y, x=x, factor=factor) for x, y in pairs]


def test_methods():
    for factor in (2, 3):
        assert Scaler(factor).apply(np.ones(1)) == factor
    assert (Scaler.apply.__name__, Scaler.apply.__doc__) == ("apply", "Scale it.")
    assert [*inspect.signature(Scaler(2).apply).parameters] == ["x"]


def test_keywords_sequences_and_nested_functions():
    x, y, z = np.ones((3, 2))
    assert add_all([(x, y), (y, z)], factor=2.0)[1] is z
    add_all(factor=-1.0, pairs=[(z, y), (y, x)])
    assert_array_equal([x, y, z], [[5, 5], [-4, -4], [7, 7]])
    compiled = bf.jit(add)
    assert compiled(x=x, y=y) is y and compiled(y=x, x=y) is x


def test_pickling():
    add_all([], factor=1.0)
    assert pickle.loads(pickle.dumps(add_all)) is add_all
    assert pickle.loads(pickle.dumps(Scaler(4).apply))(np.ones(1)) == 4


def test_pickling_a_function_that_was_decorated_by_a_call():
    """As when one is handed to a pool of processes. Its name still means the plain function."""
    assert pickle.loads(pickle.dumps(bf.jit(add)))(np.ones(1), np.ones(1)) == 3


class Foreign:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@needs_dlpack_1
@on("numpy", "cupy")
def test_dlpack_arrays(backend):
    compiled = bf.jit(lambda a, x, y: (project(a, x, y, 2.0), bf.gemv(a, x))[1])
    for seed in range(2):
        a, x, y = random((5, 5), seed=seed), random(5, seed=2), random(5, seed=3)
        arrays = [*map(backend.array, (a, x, y))]
        made = compiled(*map(Foreign, arrays))
        assert backend.owns(made)
        assert_close(backend.numpy(made), a @ x)
        assert_close(backend.numpy(arrays[2]), projected(a, x, y, 2.0), 100)


def test_jax_arrays_are_inputs_only(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    x = jax.device_put(np.float32([1, 2]), jax.devices("cpu")[0])
    compiled, y = bf.jit(add), np.ones(2, "float32")
    assert_array_equal(compiled(x, y), [3, 5])
    with pytest.raises(bf.ArgumentError, match="^axpy: y"):
        compiled(y, x)
    assert_array_equal(x, [1, 2])


@on("torch_cpu", "torch_cuda")
def test_each_call_advances_versions_and_checks_autograd(backend, torch):
    compiled, x, y = bf.jit(add), backend.ones(2, float), backend.ones(2, float)
    for _ in range(2):
        loss, before = (backend.ones(2, float).requires_grad_() * y).sum(), y._version
        compiled(x, y)
        assert y._version > before and x._version == 0
        with pytest.raises(RuntimeError, match="modified by an inplace"):
            loss.backward()
    with pytest.raises(bf.ArgumentError, match="grad"):
        compiled(x.requires_grad_(), y)
    with torch.no_grad():
        compiled(x, y)
    assert_array_equal(backend.numpy(y), 7)


@every_replayer
def test_a_record_outlives_its_first_arrays_and_holds_none(backend):
    @bf.jit
    def function(a, x, y, factor):
        project(a, x, y, factor)
        return y[1:], bf.zeros_like(x)

    guards = []
    for seed in range(4):
        a, x, y = random((9, 9), seed=seed), random(9, seed=4), random(9, seed=5)
        arrays = [*map(backend.array, (a, x, y))]
        arrays += function(*arrays, seed + 1.0)
        assert_close(backend.numpy(arrays[2]), projected(a, x, y, seed + 1), 100)
        references = [*map(weakref.ref, arrays)]
        del arrays
        assert not any(each() is not None for each in references)
        guards += [backend.ones(size, float) for size in (81, 9, 9, 9)]  # in the freed memory
    assert all((backend.numpy(guard) == 1).all() for guard in guards)


def host_bytes(work):
    """What it leaves allocated, and the most that it held."""
    gc.collect()
    tracemalloc.start()
    try:
        work()
        gc.collect()
        # NumPy 2.0 makes attribute names afresh, and Python's cache of lookups keeps thousands.
        sys._clear_internal_caches() if sys.version_info >= (3, 13) else sys._clear_type_cache()
        return tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


@on("numpy", "cupy")
def test_recordings_and_replays_leave_nothing_behind(backend):
    a, x, y = backend.ones((64, 64), float), backend.ones(64, float), backend.ones(64, float)
    lasting, rounds = bf.jit(project), 20 if backend.on_device else 100

    def work():
        for _ in range(rounds):
            bf.jit(project)(a, x, y, 1.0)
            lasting(a, x, y, 1.0)
            bf.jit(shrink)(y, 1e4).item()

    work()
    used = backend.on_device and pool_bytes(USED_NOW)
    assert host_bytes(work)[0] < 4000 + 200 * rounds  # a record takes thousands of bytes
    assert not backend.on_device or pool_bytes(USED_NOW) <= used


@on("numpy", "cupy")
def test_temporaries_share_memory_in_a_long_function(backend):
    @bf.jit
    def function(x, y):
        for _ in range(100):
            bf.geam(bf.geru(x, x), y, y)

    x, y = backend.ones(256, float), backend.array(np.zeros((256, 256)))
    function(x, y)
    if backend.on_device:
        reset_peak()
        function(x, y)
        peak = pool_bytes(USED_AT_MOST) - pool_bytes(USED_NOW)
    else:
        peak = host_bytes(lambda: function(x, y))[1]
    assert y.nbytes <= peak <= 8 * y.nbytes
    assert_array_equal(backend.numpy(y), 200)
