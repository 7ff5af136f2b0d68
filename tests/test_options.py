"""`options` holds for one thread or task, and nests."""

import asyncio
import threading
import tracemalloc

import numpy as np
import pytest
from harness import ROUTINES, check, on
from harness.arena import Arena
from harness.checks import all_given, draw

import blasfacade as bf


def copies_allowed():
    try:
        bf.scal(2, np.ones(2, np.dtype("f8").newbyteorder()))
    except bf.ArgumentError:
        return False
    return True


def test_options_nest_and_inherit():
    assert copies_allowed()
    with bf.options(allow_copies=False):
        with bf.options(vendor_only=True):
            assert not copies_allowed()
            with bf.options(allow_copies=True):
                assert copies_allowed()
            assert not copies_allowed()
        with bf.options():
            assert not copies_allowed()
    assert copies_allowed()


def test_an_exception_restores_the_options():
    with pytest.raises(KeyError), bf.options(allow_copies=False):
        raise KeyError
    assert copies_allowed()


def test_offload_can_be_turned_off_again():
    with bf.options(offload=4096), bf.options(offload=None):
        assert bf.asum(np.ones(3)) == 3


def test_each_thread_has_its_own_options():
    barrier, seen = threading.Barrier(2, timeout=60), {}

    def work(allow):
        with bf.options(allow_copies=allow):
            barrier.wait()
            seen[allow] = copies_allowed()
            barrier.wait()

    thread = threading.Thread(target=work, args=[False])
    thread.start()
    work(True)
    thread.join()
    assert seen == {True: True, False: False}


def test_each_task_has_its_own_options():
    async def work(allow):
        with bf.options(allow_copies=allow):
            await asyncio.sleep(0)
            seen = copies_allowed()
            await asyncio.sleep(0)
        return seen

    async def main():
        return await asyncio.gather(work(False), work(True), work(False))

    assert asyncio.run(main()) == [False, True, False]


@pytest.mark.parametrize(
    "name, value",
    [
        ("allow_copies", "no"),
        ("vendor_only", "yes"),
        ("offload", -1),
        ("offload", "cuda:0"),
        ("offload", 0.5),
    ],
)
def test_bad_values_are_refused(name, value):
    with pytest.raises(bf.ArgumentError, match=name), bf.options(**{name: value}):
        pass
    assert copies_allowed()


def test_an_unknown_option_is_refused():
    with pytest.raises(TypeError, match="allow_copy"):
        bf.options(allow_copy=False)


@on("numpy", "numpy_vendor")
@pytest.mark.parametrize("layout, why", [("swapped", "byte"), ("unaligned", "align")])
def test_a_forbidden_copy_names_the_operand_and_the_reason(backend, layout, why):
    for name, routine in ROUTINES.items():
        plain = {"m": 3, "n": 4, "k": 2} | all_given(name, "F")
        plain |= {"batched": "none", "flag": -1, "trans": "N", "trans_a": "N", "trans_b": "N"}
        for key in all_given(name).keys() - {"out"}:
            arena = Arena(draw(backend, name, routine.dtypes[-1], **plain | {key: layout}))
            with bf.options(allow_copies=False), pytest.raises(bf.ArgumentError) as raised:
                arena.call(getattr(bf, name))
            assert raised.match(rf"^{name}: .*\b{key}\b")
            assert raised.match(why)
            assert arena.collect()[1] is None


@on("numpy", "cupy_vendor")
def test_mixed_orders_in_symm_need_a_copy(backend):
    a, b, c = (backend.array(np.ones((3, 3), order=order)) for order in "CFC")
    with bf.options(allow_copies=False), pytest.raises(bf.ArgumentError, match="^symm: .*order"):
        bf.symm(a, b, c, uplo="U")


def peak_allocation(backend, name, dtype, **pinned):
    peaks = []

    def traced(arena, function):
        tracemalloc.start()
        try:
            returned = arena.call(function)
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
        return returned

    check(backend, name, dtype, runner=traced, **pinned)
    return peaks[0]


@on("numpy", "numpy_vendor")
@pytest.mark.parametrize("layout", ["C", "F_block"])
def test_no_matrix_sized_allocation(backend, layout):
    n, matrix_bytes = 96, 96 * 96 * 8
    sizes = {"m": n, "n": n, "k": n, "kl": n // 2, "ku": n // 2, "batched": "none"}
    for name, routine in ROUTINES.items():
        if name == "gemmtr":  # a matrix this small is one square in scratch
            continue
        dtype = "complex64" if "complex64" in routine.dtypes else routine.dtypes[-1]
        pinned = sizes | all_given(name, layout) | {"ab": "F", "ap": "contiguous"}
        for trans in ("N", "C") if "trans" in routine.defaults and "sy" not in name else "N":
            peak = peak_allocation(backend, name, dtype, trans=trans, **pinned)
            assert peak < matrix_bytes / 4, (name, trans)
    large = {"n": 600, "k": 2} | all_given("gemmtr", layout)
    assert peak_allocation(backend, "gemmtr", "float64", **large) < 600 * 600 * 8 / 4
    # The measure does see a copy.
    assert peak_allocation(backend, "gemv", "float64", a="swapped", m=n, n=n) >= matrix_bytes
