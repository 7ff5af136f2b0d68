"""Every routine against its formula, over dtypes, flags, layouts, scalars and sizes."""

import ctypes
import os
import sys

import numpy as np
import pytest
import threadpoolctl
from harness import DTYPES, ROUTINES, check, check_sample, on

import blasfacade as bf

# Cases per routine and dtype. Each back end draws a different sample.
CASES = {
    "numpy": 40,
    "numpy_vendor": 20,
    "torch_cpu": 15,
    "cupy": 40,
    "cupy_vendor": 20,
    "torch_cuda": 10,
    "offload": 6,
    "cupy_unmeasured": 15,
    "cupy_ptx": 8,
}
# These have the most routes or flags.
WEIGHTS = {"gemv": 3, "gemm": 2, "gerc": 2, "trmm": 2, "trsm": 2, "gemm_batched": 2, "geam": 2}


@on(*CASES)
@pytest.mark.parametrize("name", ROUTINES)
def test_conforms(backend, name, silent):
    check_sample(backend, name, DTYPES, CASES[backend.name] * WEIGHTS.get(name, 1))


@on("numpy", "numpy_vendor")
@pytest.mark.parametrize("name", ROUTINES)
def test_plain_calls_conform(backend, name, silent):
    """Ordinary views and Python numbers, which are read by the quickest means."""
    sources = {f"{scalar}_from": "python" for scalar in ("alpha", "beta", "c", "s")}
    check_sample(backend, name, DTYPES, 12, views="direct", **sources)


SEVERAL = 3  # threads: an odd number makes uneven shares
FENCES = ["start", "end"]
GENERAL = {"views": "direct", "alpha": "any"}


def threaded_sizes(name, dtype):
    """Enough for both the team and OpenBLAS to share the work out, and cheap to check."""
    arrays, is_real = ROUTINES[name].positional, np.dtype(dtype).kind == "f"
    if name == "gbmv":
        return {"m": [2001, 2050], "n": [2001, 2050], "kl": [8, 17], "ku": [8, 17]}
    if "ab" in arrays:
        return {"n": 1100, "k": [31, 40]} if name == "tbsv" else {"n": 4099, "k": [8, 17]}
    if not {"a", "ap"} & {*arrays}:
        return {"n": 2**19 // np.dtype(dtype).itemsize + 37}
    if name in ("symm", "hemm", "trmm", "trsm"):
        return {"m": 103, "n": 99}
    if name == "gemv" and is_real:
        return {"m": [683, 700], "n": [683, 700]}
    if "b" in arrays and name != "geam" or name in ("syrk", "herk"):
        return {"m": 181, "n": 185, "k": 31, "batch": 2}
    return {"m": [131, 259], "n": [259, 272], "batch": 2}


@on("numpy", "numpy_vendor")
@pytest.mark.parametrize("name", ROUTINES)
def test_conforms_on_several_threads(backend, name):
    for dtype in ROUTINES[name].dtypes:
        pinned = GENERAL | threaded_sizes(name, dtype)
        check_sample(backend, name, dtype, 2, threads=SEVERAL, fence=FENCES, **pinned)


@on("numpy", "numpy_vendor")
@pytest.mark.parametrize("threads", [1, SEVERAL])
@pytest.mark.parametrize("name", ROUTINES)
def test_stays_within_its_operands(backend, name, threads):
    """Short lines, where a kernel's last step is most likely to reach too far."""
    sizes = dict.fromkeys("mn", [1, 2, 3, 3, 5, 6, 7, 9, 15, 17, 33])
    if not {"a", "ab", "ap"} & {*ROUTINES[name].positional}:
        sizes = {}
    count = 13 if threads == 1 else 5
    check_sample(backend, name, DTYPES, count, threads=threads, fence=FENCES, alpha="any", **sizes)


def read_before(x):
    ctypes.string_at(x.ctypes.data - 1, 1)


def read_after(x):
    ctypes.string_at(x.ctypes.data + x.nbytes, 1)


@on("numpy")
@pytest.mark.parametrize("fence, function", [("start", read_before), ("end", read_after)])
def test_one_byte_too_far_fails_with_the_call_that_repeats_it(backend, fence, function):
    expected = rf"check\(numpy, 'asum', 'float32', .*fence='{fence}'.*\)\n +the process died"
    with pytest.raises(pytest.fail.Exception, match=expected):
        check(backend, "asum", "float32", function, n=3, x="offset", out=None, fence=fence)


def nrm2_on_two_threads(x):
    """In a process where no other test has started the team."""
    before = len(os.listdir("/proc/self/task"))
    total = bf.nrm2(x)
    assert len(os.listdir("/proc/self/task")) == before + 1
    assert all(pool["num_threads"] == 2 for pool in threadpoolctl.threadpool_info())
    return total


@on("numpy")
@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_a_child_has_the_threads_that_were_asked_for(backend):
    sizes = threaded_sizes("nrm2", "float32")
    check(backend, "nrm2", "float32", nrm2_on_two_threads, threads=2, out=None, **sizes)
