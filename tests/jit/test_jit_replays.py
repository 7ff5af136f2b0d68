"""Replays among threads, signals, streams and other people's graphs."""

import contextlib
import gc
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from harness import on
from harness.streams import captured, held, queue_copy
from harness.tools import assert_close, random, run_python
from jit_tools import OLDER_GPUS, RECORDABLE, every_replayer, project, projected, shrink
from numpy.testing import assert_array_equal

import blasfacade as bf


def operands(n=40, seed=0):
    return random((n, n), seed=seed), random(n, seed=seed + 1), random(n, seed=seed + 2)


@on(*RECORDABLE, *OLDER_GPUS)
def test_each_replay_gives_the_same_bits(backend):
    """On a GPU, some of these calls are graphs and some are launched step by step."""
    compiled, start = bf.jit(project), operands(130)
    a, x, first = map(backend.array, start)
    y, outcomes = backend.ones(130, float), set()
    for factor in (2.0, 3.0, 3.0, 3.0, 2.0, 3.0):
        compiled(a, x, bf.copy(first, y), factor)
        assert_close(backend.numpy(y), projected(*start, factor), 100)
        outcomes.add((factor, backend.numpy(y).tobytes()))
    assert len(outcomes) == 2


def own_stream(backend):
    if backend.name == "torch_cuda":
        return backend.torch.cuda.stream(backend.torch.cuda.Stream())
    if backend.on_device:
        return backend.cupy.cuda.Stream(non_blocking=True)
    return contextlib.nullcontext()


@every_replayer
def test_threads_share_a_function_on_their_own_streams(backend):
    straight, looping, together = bf.jit(project), bf.jit(shrink), threading.Barrier(4)

    def work(seed):
        start = operands(40 + seed % 2, seed)
        with own_stream(backend):
            together.wait()  # so that they also record at once
            a, x = map(backend.array, start[:2])
            for k in range(1, 9):
                y, z = backend.array(start[2]), backend.array([2.0 ** (k + seed)] * 4)
                straight(a, x, y, float(k))
                assert looping(z, 4.0).item() == k + seed
                assert_close(backend.numpy(y), projected(*start, k), 100)

    with ThreadPoolExecutor(4) as pool:
        assert [*pool.map(work, range(4))] == [None] * 4


def test_a_recording_does_not_catch_another_threads_calls():
    other = np.ones(2)

    @bf.jit
    def function(x):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(bf.scal, 3, other).result()
        bf.scal(2, x)

    function(x := np.ones(2))
    function(x)
    assert_array_equal([x, other], [[4, 4], [3, 3]])


def test_other_threads_run_during_a_replay():
    most, flags = 10**9, np.zeros(2)

    @bf.jit
    def wait_for_an_answer(flags):
        def step(count):
            flags[0] = 1
            return count + 1

        return bf.while_loop(lambda _: flags[1] == 0, step, 0, max_steps=most)

    with ThreadPoolExecutor(1) as pool:
        steps = pool.submit(wait_for_an_answer, flags)
        while not (flags[0] or steps.done()):
            pass
        flags[1] = 1
        assert 0 < steps.result() < most


def test_ctrl_c_stops_an_endless_loop():
    source = """
        import signal, threading
        import numpy as np
        import blasfacade as bf

        @bf.jit
        def count(x):
            def step(state):
                x[0] += 1
                return state
            bf.while_loop(lambda _: True, step, 0, max_steps=2**62)

        def interrupt():
            while not x[0]:
                pass
            signal.raise_signal(signal.SIGINT)

        x = np.zeros(1)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.alarm(60)  # ends the process if nothing else does
        threading.Thread(target=interrupt, daemon=True).start()
        try:
            count(x)
        except KeyboardInterrupt:
            print(bf.jit(lambda x: bf.asum(x))(np.ones(3)))
    """
    assert run_python(source) == "3.0\n"


@on("cupy", "cupy_vendor")
@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_replay_joins_someones_capture(backend, stream, is_recorded):
    compiled, (a, x, y) = bf.jit(project), operands()
    arrays = [*map(backend.array, (a, x, y))]
    (compiled if is_recorded else bf.jit(project))(*arrays[:2], backend.array(y), 2.0)
    graph, _ = captured(stream, partial(compiled, *arrays, 2.0))
    assert_array_equal(backend.numpy(arrays[2]), y)
    del compiled
    gc.collect()
    for _ in range(2):
        graph.launch(stream)
        y = projected(a, x, y, 2)
        assert_close(backend.numpy(arrays[2]), y, 100)


@on("cupy")
@pytest.mark.parametrize(
    "function",
    [lambda x: shrink(x, 9.0), lambda x: bf.callback(len, x), lambda x: bf.iamax(x)],
    ids=["loop", "callback", "index"],
)
def test_what_may_wait_cannot_be_captured(backend, stream, function):
    compiled = bf.jit(lambda x: (bf.scal(2, x[None]), function(x)))
    x, y = backend.ones(4, float), backend.ones(4, float)

    def refused():
        with pytest.raises(bf.ArgumentError, match="outside the capture"):
            compiled(x)
        bf.scal(3, y)

    bf.scal(1, y)
    captured(stream, refused)[0].launch(stream)  # the capture is unharmed
    assert_array_equal([backend.numpy(x), backend.numpy(y)], [[1] * 4, [3] * 4])


@on("cupy")
@pytest.mark.parametrize("has_new_arrays", [False, True])
def test_a_replay_follows_its_stream_and_does_not_wait(backend, stream, has_new_arrays):
    straight, looping, start = bf.jit(project), bf.jit(shrink), operands()
    a, x, y, other_y, fresh_y = map(backend.array, (*start, start[1], start[2]))
    z, other_z, fresh_z = (backend.array([size] * 4) for size in (2.0, 2.0, 8.0))
    straight(a, x, y, 2.0)
    looping(z, 4.0).item()
    if has_new_arrays:
        y, z = other_y, other_z
    with held(stream) as assert_nothing_waited:
        queue_copy(fresh_y, y, stream)
        queue_copy(fresh_z, z, stream)
        straight(a, x, y, 2.0)
        count = looping(z, 4.0)
        assert_nothing_waited()
    assert count.item() == 3
    assert_close(backend.numpy(y), projected(*start, 2), 100)


@on("cupy")
def test_a_function_may_be_dropped_while_its_graph_is_queued(backend, stream):
    compiled, x, other = bf.jit(shrink), backend.array([2.0**30] * 4), backend.array([8.0] * 4)
    assert compiled(x, 2.0**31).item() == 1
    with held(stream, seconds=0.5):
        count = compiled(x, 4.0)
        del compiled
        gc.collect()
        other_count = bf.jit(shrink)(other, 4.0)  # which takes the scratch that was given back
    assert (count.item(), other_count.item()) == (29, 3)
    assert_array_equal(backend.numpy(x), 1)


def test_a_callback_that_only_reads_leaves_a_gradient_alone(torch):
    weights, x, seen = torch.ones(3, requires_grad=True), torch.arange(3.0), []
    loss = (weights * x).sum()
    bf.jit(lambda x: bf.callback(seen.append, x))(x)
    loss.backward()
    assert seen[0] is x
    assert weights.grad.tolist() == [0, 1, 2]


@on("cupy")
@pytest.mark.parametrize("length", [2, 10_000], ids=["one_kernel", "a_graph"])
def test_a_loop_goes_on_wherever_its_capture_is_broken(backend, cupy, length):
    """A wait for the whole GPU ends any capture, as it would from another thread."""
    from blasfacade._backends.cuda import backend as cuda

    class Launches(list):
        def __init__(self, waits_at):
            self.waits_at = waits_at

        def append(self, name):
            with contextlib.suppress(cupy.cuda.runtime.CUDARuntimeError):
                if len(self) == self.waits_at:
                    cupy.cuda.Device().synchronize()
            super().append(name)

    def run(waits_at):
        x, launches = backend.array([8.0] * length), Launches(waits_at)
        cuda.record_launches(launches)
        try:
            count = bf.jit(shrink)(x, 1.5 * length)
        finally:
            cuda.record_launches(None)
        assert (count.item(), backend.numpy(x).tolist()) == (3, [1] * length)
        return launches

    captured = run(None).index("graph")
    assert captured > 1
    for launch in range(captured):
        run(launch)
        assert cuda.failed_captures.pop()
