"""What differs between machines and programs: contexts, pools, variables, threads and streams."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from harness import on
from harness.streams import captured
from harness.tools import random, run_python
from numpy.testing import assert_array_equal

import blasfacade as bf
from blasfacade import _config
from blasfacade._backends.cuda import profiles


@pytest.mark.parametrize(
    "capability, version, shares",
    [(120, (13, 0, 2), True), (120, (13, 1, 0), False), (121, (13, 6, 1), False)]
    + [(120, (13, 7, 0), True), (90, (13, 1, 0), True)],
)
def test_which_versions_of_cublas_may_share_a_matrix(capability, version, shares):
    assert profiles.shares_in_batches(capability, version) is shares


def test_one_unusable_gpu_does_not_hide_the_others(monkeypatch, capsys):
    def inspect_gpu(number):
        if number == 0:
            raise bf.BackendError("it fell off the bus")
        return "Second", profiles.Profile(86, 86, 1 << 20, True, 1e12)

    monkeypatch.setattr(_config.cuda, "inspect_gpu", inspect_gpu)
    monkeypatch.setattr(_config.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(_config.cuda, "driver_version", lambda: "13.0")
    monkeypatch.setattr(_config, "cublas_version", lambda: (13, 1, 0))
    monkeypatch.setattr(_config, "load_cupy", lambda: np)
    bf.show_config()
    shown = capsys.readouterr().out
    assert "0: not available: it fell off the bus" in shown
    assert "1: Second, compute capability 8.6" in shown


@pytest.mark.gpu
def test_show_config_opens_no_context():
    program = """
        import ctypes, blasfacade as bf
        bf.show_config()
        flags, active = ctypes.c_uint(), ctypes.c_int(-1)
        state = ctypes.CDLL("libcuda.so.1").cuDevicePrimaryCtxGetState
        print(state(0, ctypes.byref(flags), ctypes.byref(active)), active.value)
    """
    shown = run_python(program)
    assert "compute capability" in shown
    assert shown.split()[-2:] == ["0", "0"]


@pytest.mark.gpu
def test_the_environment_cannot_turn_on_tf32():
    program = """
        import cupy, numpy as np, blasfacade as bf
        for dtype in "fF":  # 1024.5 needs 12 bits, and TF32 has 11
            a, b = (cupy.asarray(v * np.eye(256, dtype=dtype)) for v in (1024.5, 1))
            bf.gemm(cupy.ones((2, 2)), cupy.ones((2, 2)))  # double precision has another mode
            for c in bf.gemm(a, b), bf.symm(a, b, uplo="U"), bf.gemm_batched(a, cupy.stack([b, b])):
                print(abs(c.get()).max())
    """
    assert run_python(program, NVIDIA_TF32_OVERRIDE="1").split() == ["1024.5"] * 6


@on("torch_cuda")
def test_a_green_context_is_followed_or_refused(backend, torch):
    if not hasattr(getattr(torch.cuda, "green_contexts", None), "GreenContext"):
        pytest.skip("this PyTorch has no green contexts")
    program = """
        import torch, blasfacade as bf
        a, c = torch.zeros(2, 512, 512, device="cuda")
        bf.gemm(a, a, c), bf.scal(2, c)
        context = torch.cuda.green_contexts.GreenContext.create(num_sms=16, device_id=0)
        context.set_context()
        try:
            bf.gemm(a, a, c)
        except bf.DeviceError as error:
            print("green context" in str(error))
        with torch.cuda.stream(context.Stream()):
            torch.cuda._sleep(10**8)
            a.fill_(1)
            print(bf.scal(2, bf.gemm(a, a, c)).unique().item())
        context.pop_context()
        print(bf.gemm(a, a, c).unique().item())
    """
    assert run_python(program).split() == ["True", "1024.0", "512.0"]


@on("cupy_unmeasured")
def test_without_pools_a_graph_cannot_have_scratch(backend, stream):
    x, y = backend.array([1.0, 2, 3]), backend.array([0.0, 0, 0])
    bf.axpy(1, x[:2], x[1:])
    with pytest.raises(bf.BackendError, match="^axpy: .*pools"):
        captured(stream, partial(bf.axpy, 1, x[:2], x[1:]))
    captured(stream, partial(bf.axpy, 2, x, y))[0].launch(stream)
    assert_array_equal(backend.numpy(y), [2, 6, 10])


@pytest.mark.gpu
def test_many_threads_keep_little_memory():
    program = """
        import ctypes, threading, cupy, blasfacade as bf
        from blasfacade._backends.cuda.backend import get_device
        a, barrier = cupy.ones((256, 256)), threading.Barrier(48)
        def work():
            with cupy.cuda.Stream(non_blocking=True) as stream:
                barrier.wait()
                for _ in range(20):
                    c = bf.gemm(a, a)
                stream.synchronize()
                assert c.get()[0, 0] == 256
        threads = [threading.Thread(target=work) for _ in range(48)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        cupy.cuda.Device().synchronize()
        used, pool = ctypes.c_uint64(), ctypes.c_void_p(get_device(0).pool_handle)
        ctypes.CDLL("libcuda.so.1").cuMemPoolGetAttribute(pool, 7, ctypes.byref(used))
        print(used.value, get_device(0).resident_workspaces)
    """
    assert run_python(program).split() == ["0", "8"]


@on("cupy")
def test_threads_streams_and_graphs_all_give_the_same_bits(backend, cupy):
    a = backend.array(random((8, 1 << 19), "float32"))  # its product is split along k
    barrier = threading.Barrier(12, timeout=60)
    cupy.cuda.Device().synchronize()

    def work(_):
        with cupy.cuda.Stream(non_blocking=True), bf.options(vendor_only=True):
            barrier.wait()
            return [bf.gemm(a, a, trans_b="T") for _ in range(3)]

    with ThreadPoolExecutor(12) as pool:
        results = [c for each in pool.map(work, range(12)) for c in each]
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream() as stream, bf.options(vendor_only=True):
        graph, c = captured(stream, partial(bf.gemm, a, a, trans_b="T"))
        graph.launch(stream)
    cupy.cuda.Device().synchronize()
    assert len({backend.numpy(each).tobytes() for each in [*results, c]}) == 1


@pytest.mark.gpu
def test_managed_memory_through_dlpack(cupy, stream):
    x = cupy.ndarray(3, "float64", cupy.cuda.malloc_managed(24))
    x.set(np.array([1.0, 2, 2]))

    class Managed:
        __dlpack__, __dlpack_device__ = staticmethod(x.__dlpack__), staticmethod(lambda: (13, 0))

    assert bf.nrm2(Managed()).item() == 3


@pytest.mark.gpu
def test_calls_work_after_the_main_thread_has_ended():
    program = """
        import threading, cupy, numpy as np, blasfacade as bf
        class ReadOnly:
            __dlpack_device__ = lambda self: (2, 0)
            __dlpack__ = lambda self, stream=None: cupy.ones(4).__dlpack__(stream=stream)
        def work():
            threading.main_thread().join()
            with bf.options(offload=0):
                print(bf.scal(2, np.ones(5_000_000)).sum())
            print(bf.nrm2(ReadOnly()).item())
        threading.Thread(target=work).start()
    """
    assert run_python(program).split() == ["10000000.0", "2.0"]
