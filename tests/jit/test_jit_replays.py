"""Replays among threads and signals."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from harness import on
from harness.tools import assert_close, random, run_python
from jit_tools import RECORDABLE, counted, every_library, project, projected, shrink
from numpy.testing import assert_array_equal

import blasfacade as bf


def operands(n=40, seed=0):
    return random((n, n), seed=seed), random(n, seed=seed + 1), random(n, seed=seed + 2)


@on(*RECORDABLE)
def test_each_replay_gives_the_same_bits(backend):
    compiled, start = bf.jit(project), operands(130)
    a, x, first = map(backend.array, start)
    y, outcomes = backend.ones(130, float), set()
    for factor in (2.0, 3.0, 3.0, 3.0, 2.0, 3.0):
        compiled(a, x, bf.copy(first, y), factor)
        assert_close(backend.numpy(y), projected(*start, factor), 100)
        outcomes.add((factor, backend.numpy(y).tobytes()))
    assert len(outcomes) == 2


@every_library
def test_threads_share_a_function(backend):
    straight, looping, together = bf.jit(project), bf.jit(shrink), threading.Barrier(4)

    def work(seed):
        start = operands(40 + seed % 2, seed)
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


def test_a_callback_that_only_reads_leaves_a_gradient_alone(torch):
    weights, x, seen = torch.ones(3, requires_grad=True), torch.arange(3.0), []
    loss = (weights * x).sum()
    bf.jit(lambda x: bf.callback(seen.append, x))(x)
    loss.backward()
    assert seen[0] is x
    assert weights.grad.tolist() == [0, 1, 2]


@on("cupy", "torch_cuda")
def test_on_a_gpu_the_function_runs_as_it_is(backend):
    compiled, calls = counted(shrink)
    for _ in range(2):
        x = backend.array([8.0, 8.0])
        assert compiled(x, 3.0) == 3
        assert_array_equal(backend.numpy(x), 1)
    assert len(calls) == 2
