"""Back ends, GPU switches and sampling. Having this file here also makes `harness` importable."""

import ctypes
import os

# Before NumPy loads: the spinning thread pools of parallel workers would starve one another.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from harness import backends


def pytest_addoption(parser):
    parser.addoption("--require-gpu", action="store_true", help="fail, not skip, without a GPU")
    parser.addoption(
        "--sample",
        type=float,
        default=1.0,
        metavar="FRACTION",
        help="scale the number of sampled cases and repetitions (default 1)",
    )


def unavailable(config, reason):
    if config.getoption("--require-gpu"):
        pytest.fail(f"--require-gpu: {reason}", pytrace=False)
    pytest.skip(reason)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and (reason := backends.why_no_gpu()):
        unavailable(item.config, reason)


@pytest.fixture
def thin(request):
    """Scales a number of cases or repetitions by --sample."""
    return lambda count: max(1, round(count * request.config.getoption("--sample")))


@pytest.fixture(params=backends.params(*backends.NAMES))
def backend(request, thin):
    """Each back end in turn, with its options in force. `harness.on` narrows the list."""
    if request.param == "torch_cpu":
        pytest.importorskip("torch")
    if request.param == "torch_cuda" and (reason := backends.why_no_torch_cuda()):
        unavailable(request.config, reason)
    chosen = backends.create(request.param, thin)
    with chosen.options(), backends.profile_of(request.param):
        yield chosen
    if chosen.on_device:
        from blasfacade._backends.cuda.backend import failed_captures

        if failed_captures:
            pytest.fail(f"jit went on without its graph: {failed_captures.pop()}")


@pytest.fixture
def silent(capfd):
    """Fails the test if anything is printed, as BLAS does on meeting an illegal argument."""
    yield
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr() == ("", "")


@pytest.fixture
def cupy():
    """The module, for tests marked `gpu`."""
    import cupy

    return cupy


@pytest.fixture
def stream(cupy):
    """A current CuPy stream that has no implicit order with the default one."""
    with cupy.cuda.Stream(non_blocking=True) as current:
        yield current
        current.synchronize()


@pytest.fixture
def torch():
    return pytest.importorskip("torch")
