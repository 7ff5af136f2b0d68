"""GPU calls run on the current stream, never wait, and can be captured in a graph."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from harness import ROUTINES, check, check_sample, on
from harness.checks import all_given
from harness.streams import captured, held, queue_copy
from harness.tools import assert_close, random, run_python
from numpy.testing import assert_array_equal

import blasfacade as bf

pytestmark = pytest.mark.gpu
both_routes = on("cupy", "cupy_vendor")


def replayed(stream, arena, function):
    graph, returned = captured(stream, partial(arena.call, function))
    assert arena.collect()[1] is None, "work ran during the capture"
    graph.launch(stream)
    stream.synchronize()
    return returned


@both_routes
@pytest.mark.parametrize("part", range(4))
def test_every_routine_can_be_captured(backend, stream, part):
    for name in list(ROUTINES)[part::4]:
        # An index asked for as a host number has to wait.
        pinned = {"out": "contiguous"} if name in ("iamax", "iamin") else {}
        dtypes = ROUTINES[name].dtypes[::3]
        check_sample(backend, name, dtypes, 3, partial(replayed, stream), **pinned)


@both_routes
def test_no_routine_waits_and_each_follows_the_stream(backend, stream, cupy):
    def behind_a_long_kernel(arena, function):
        fresh = cupy.asarray(arena.before)
        arena.call(function)
        arena.memory.data.memset_async(0xFF, arena.memory.nbytes, stream)
        with held(stream) as assert_nothing_waited:
            queue_copy(fresh, arena.memory, stream)
            returned = arena.call(function)
            assert_nothing_waited()
        return returned

    for name, routine in ROUTINES.items():
        pinned = {"m": 33, "n": 40, "k": 5, "alpha_from": "device", "param_from": "device"}
        pinned |= all_given(name, "C_stepped")
        check(backend, name, routine.dtypes[-1], runner=behind_a_long_kernel, **pinned)


@both_routes
def test_two_threads_on_their_own_streams(backend, cupy):
    def work(dtype):
        with cupy.cuda.Stream(non_blocking=True):
            for name in ("gemv", "dotc", "gemm", "nrm2", "trsv"):
                check_sample(backend, name, dtype, 6)

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(work, ["float64", "complex64"])) == [None, None]


@both_routes
def test_reductions_on_two_streams_do_not_share_scratch(backend, cupy):
    n, rounds = 1 << 20, backend.thin(20)
    streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(2)]
    vectors = [backend.array(np.full(n, value)) for value in (1.0, 2.0)]
    sums = backend.array(np.zeros((2, rounds)))
    bf.asum(vectors[0]).item()
    with held(streams[0]):
        streams[1].wait_event(streams[0].record())  # so that both start together
        for k in range(rounds):
            for i, stream in enumerate(streams):
                with stream:
                    bf.asum(vectors[i], out=sums[i, k, ...])
    streams[1].synchronize()
    assert_array_equal(backend.numpy(sums), np.outer([n, 2 * n], np.ones(rounds)))


@both_routes
def test_replays_of_staged_calls_survive_allocator_churn(backend, stream):
    n = 200
    a, x = random((n, 2 * n), "complex128", 1) / n, random(n, "complex128", 2)
    matrix, vector = backend.array(a), backend.array(x)
    half, norm = backend.array(0.5, "float32"), backend.array(0.0)

    def step(vector):
        bf.gemv(matrix[:, ::2], vector, vector, half, 1, trans="C")
        bf.axpy(2, vector[:-1], vector[1:])
        bf.trmv(matrix[::-1, :n], vector, uplo="L", diag="U")
        bf.nrm2(vector, out=norm)

    graph, _ = captured(stream, partial(step, vector))
    for _ in range(3):
        # Take whatever memory the capture gave back, from CuPy's pool and from the package's.
        sizes = [8, 512, 16 * n, 16 * n, 16 * n * n, 16 * n * n, 1 << 20]
        guards = [backend.array(np.full(size, 0x5A, np.uint8)) for size in sizes]
        step(backend.array(x))
        graph.launch(stream)
        x = 0.5 * a[:, ::2].T.conj() @ x + x
        x[1:] += 2 * x[:-1]
        x = x + np.tril(a[::-1, :n], -1) @ x
        assert_close(backend.numpy(vector), x, roundings=200)
        assert norm.item() == pytest.approx(np.linalg.norm(x), rel=1e-13)
        assert all((backend.numpy(guard) == 0x5A).all() for guard in guards)


@both_routes
def test_a_replay_rereads_device_scalars_and_keeps_host_ones(backend, stream):
    a, x = random((5, 7)), random(7)
    matrix, vector, ys = backend.array(a), backend.array(x), backend.array(np.zeros((3, 5)))
    alpha, beta, host = backend.array(0.0), backend.array(0.0, "float32"), np.array(3.0)

    def calls():
        bf.gemv(matrix, vector, ys[0], alpha, beta)
        bf.gemv(matrix, vector, ys[1], host, beta)
        bf.axpby(alpha, ys[1], host, ys[2])

    graph, _ = captured(stream, calls)
    host[...] = -100
    for new_alpha, new_beta, start in [(2.0, 0.5, 1.0), (-1.0, 0.0, np.nan), (0.0, 1.0, 4.0)]:
        alpha.set(np.array(new_alpha))
        beta.set(np.array(new_beta, "float32"))
        ys.set(np.outer([start, start, 1], np.ones(5)))
        graph.launch(stream)
        kept = new_beta and new_beta * start
        second = 3 * a @ x + kept
        assert_close(backend.numpy(ys), [new_alpha * a @ x + kept, second, new_alpha * second + 3])


def test_a_host_result_is_refused_during_capture(stream, cupy):
    x = cupy.asarray(np.ones(4))
    with pytest.raises(bf.BlasError, match="^iamax: "):
        captured(stream, partial(bf.iamax, x))
    assert bf.iamax(x) == 0


FIRST_CALLS = """
    bf.gemv(a, x, x)
    bf.gemm(a, a, a)
    bf.asum(x, out=total)
"""


def first_calls_in_a_capture(before, after):
    """What a new process gets from replaying its first calls, captured between these lines."""
    values = "(np.array(v) for v in ([[1.0, 2], [3, 4]], [1.0, 1], 0.0))"
    program = (
        f"import numpy as np, blasfacade as bf\nvalues = {values}\n{before}{FIRST_CALLS}{after}"
    )
    return run_python(program + "\nprint(a.tolist(), x.tolist(), total.item())").strip()


FIRST_RESULTS = "[[7.0, 10.0], [15.0, 22.0]] [3.0, 7.0] 10.0"


def test_the_first_call_may_be_inside_a_cupy_capture():
    before = """import cupy
a, x, total = map(cupy.asarray, values)
cupy.cuda.Device().synchronize()
with cupy.cuda.Stream() as stream:
    stream.begin_capture()"""
    after = "    graph = stream.end_capture()\ngraph.launch(stream)\nstream.synchronize()"
    assert first_calls_in_a_capture(before, after) == FIRST_RESULTS


@on("torch_cuda")
def test_the_first_call_may_be_inside_a_torch_capture(backend):
    before = """import torch
a, x, total = (torch.from_numpy(v).cuda() for v in values)
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):"""
    assert first_calls_in_a_capture(before, "graph.replay()") == FIRST_RESULTS


@on("cupy_vendor")
def test_many_busy_streams_give_the_same_bits(backend, cupy):
    a = backend.array(random((64, 20000), "float32"))
    results = backend.array(np.zeros((12, 3, 64, 64), "float32"))
    streams = [cupy.cuda.Stream(non_blocking=True) for _ in results]
    cupy.cuda.Device().synchronize()
    for turn in range(3):
        for stream, result in zip(streams, results, strict=True):
            with stream:
                bf.gemm(a, a, result[turn], trans_b="T")
    cupy.cuda.Device().synchronize()
    got = backend.numpy(results)
    want = backend.numpy(a).astype(float) @ backend.numpy(a).T
    assert_close(got, np.broadcast_to(want, got.shape), roundings=200)
    assert [len({result.tobytes() for result in turns}) for turns in got] == [1] * len(streams)
    assert len({turns.tobytes() for turns in got}) == 1
