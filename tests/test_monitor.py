"""`monitor` notices NaN and infinity in what calls produce."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from harness import ROUTINES, check_sample, on
from harness.arena import Arena
from harness.checks import all_given, draw
from harness.streams import captured, held
from numpy.testing import assert_array_equal

import blasfacade as bf

MODES = ("rawcode", "nonblocking", "blocking")
FINE, NOT_FINITE, IN_PROGRESS = bf.Status.SUCCESS, bf.Status.NOT_FINITE, bf.Status.IN_PROGRESS
each_kind = on("numpy", "torch_cpu", "cupy", "torch_cuda", "offload")


@each_kind
def test_nan_outside_the_result_raises_no_alarm(backend):
    # The harness puts NaN in stride gaps, the other triangle and whatever else is not read.
    with bf.monitor() as watch:
        for name, routine in ROUTINES.items():
            check_sample(backend, name, routine.dtypes[-1], 3 if backend.name != "numpy" else 12)
            assert watch.query("blocking") is FINE, name


@each_kind
def test_every_routine_reports_what_it_produces(backend):
    with bf.monitor() as watch:
        for i, name in enumerate(sorted(ROUTINES.keys() - {"iamax", "iamin"})):
            dtypes, layouts = ROUTINES[name].dtypes, ("C", "F_block", "C_stepped")
            pinned = {"m": 35, "n": 70, "k": 3, "batch": 2, "flag": -1}
            pinned |= all_given(name, layouts[i % 3]) | ({"out": None} if i % 2 else {})
            case = draw(backend, name, dtypes[i % len(dtypes)], **pinned)
            spoiled = next(case.operands[key] for key in "xba" if key in case.operands)
            spoiled.values.flat[-1] = (np.nan, np.inf)[i % 2]
            Arena(case).call(getattr(bf, name))
            assert [watch.query("blocking"), watch.query("blocking")] == [NOT_FINITE, FINE], name


@each_kind
@pytest.mark.parametrize("mode", MODES)
def test_overflow_is_reported_once_in_any_mode_even_after_the_block(backend, mode):
    x = backend.array([1, 1 + 1e300j])
    with bf.monitor() as watch:
        assert watch.query(mode) is FINE
        bf.scal(1e300, x)
        bf.copy(backend.array([1j, 1j]), x)  # finite results later do not clear it
    assert_array_equal(backend.numpy(x), [1j, 1j])  # waits for the stream
    assert [watch.query(mode), watch.query(mode)] == [NOT_FINITE, FINE]
    bf.scal(np.nan, x)
    assert watch.query("blocking") is FINE


@on("numpy", "cupy")
def test_the_second_output_and_new_outputs_are_watched(backend):
    with bf.monitor() as watch:
        bf.swap(backend.array([np.nan]), backend.array([1.0]))
        assert watch.query("blocking") is NOT_FINITE
        bf.ger(backend.array([1.0, 2]), backend.array([1, -np.inf]))
        assert watch.query("blocking") is NOT_FINITE


@on("numpy", "cupy")
def test_monitors_nest_and_all_see_the_calls(backend):
    x = backend.array([np.nan])
    with bf.monitor() as outer:
        with bf.monitor() as inner, bf.options(vendor_only=True):
            bf.scal(2, x)
        assert (inner.query("blocking"), outer.query("blocking")) == (NOT_FINITE, NOT_FINITE)
        bf.scal(2, x)
        assert (inner.query("blocking"), outer.query("blocking")) == (FINE, NOT_FINITE)


def test_another_thread_is_not_watched():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()  # starts the thread outside the block
        with bf.monitor() as watch:
            pool.submit(bf.scal, np.nan, np.ones(1)).result()
    assert watch.query("blocking") is FINE


@pytest.mark.parametrize("mode", ["wait", "", None, 2])
def test_a_bad_mode_is_refused_and_clears_nothing(mode):
    with bf.monitor() as watch:
        bf.scal(np.nan, np.ones(1))
    with pytest.raises(bf.ArgumentError, match="nonblocking"):
        watch.query(mode)
    assert watch.query("rawcode") is NOT_FINITE


@on("cupy")
def test_only_a_blocking_query_waits(backend, stream):
    good, bad = backend.array([1.0]), backend.array([np.nan])
    with bf.monitor() as watch:
        bf.scal(2, good)
        with held(stream) as assert_nothing_waited:
            bf.scal(2, bad)
            answers = [watch.query("rawcode"), watch.query("nonblocking")]
            assert_nothing_waited()
        assert answers == [FINE, IN_PROGRESS]

        # The flag is now set, and an answer of IN_PROGRESS must not lose it.
        with held(stream) as assert_nothing_waited:
            bf.scal(2, good)
            answers = [watch.query(mode) for mode in ("nonblocking", "rawcode", "rawcode")]
            assert_nothing_waited()
        assert answers == [IN_PROGRESS, NOT_FINITE, FINE]


@on("cupy")
def test_a_blocking_query_waits_for_every_stream_used(backend, stream, cupy):
    good, bad = backend.array([1.0]), backend.array([np.nan])
    bf.scal(2, good).item()
    with bf.monitor() as watch:
        bf.scal(2, good).item()
        with held(stream, seconds=0.1):
            bf.scal(2, bad)
            with cupy.cuda.Stream.null:
                bf.scal(2, good)
                assert watch.query("blocking") is NOT_FINITE


@on("cupy")
def test_leaving_the_block_does_not_wait_or_taint_the_next_monitor(backend, stream):
    good, bad = backend.array([1.0]), backend.array([np.nan])
    with bf.monitor() as first, bf.monitor() as second:
        bf.scal(2, good).item()
    del first, second
    with held(stream) as assert_nothing_waited:
        with bf.monitor():
            bf.scal(2, bad)
        assert_nothing_waited()
        with bf.monitor() as watch:
            bf.scal(2, good)
    assert watch.query("blocking") is FINE


@on("cupy")
def test_capture_under_a_monitor_is_refused(backend, stream):
    x = backend.array([1.0])
    with bf.monitor(), pytest.raises(bf.ArgumentError, match="^scal: .*monitor"):
        captured(stream, partial(bf.scal, 2, x))
    assert x.item() == 1
