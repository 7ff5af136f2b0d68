"""Small helpers for hand-written tests."""

import mmap
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
import threadpoolctl

import blasfacade as bf

needs_dlpack_1 = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="this NumPy cannot export DLPack 1.0"
)


def skip_on_mkl(reason):
    if any(pool["internal_api"] == "mkl" for pool in threadpoolctl.threadpool_info()):
        pytest.skip(reason)


def random(shape, dtype="float64", seed=0):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return np.asarray(values, dtype)


def assert_close(got, want, roundings=10):
    """Equal to within so many roundings of the largest element."""
    assert got.shape == np.shape(want)
    tolerance = roundings * float(np.finfo(got.dtype).eps) * float(np.abs(want).max(initial=0))
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance, equal_nan=False)


def run_python(source, **environment):
    """Run a program in a new process, with this same package, and return what it printed."""
    paths = [os.environ.get("PYTHONPATH"), str(Path(bf.__file__).parents[1])]
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(source)],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))} | environment,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def untouched_zeros(size, dtype):
    """An array that takes memory only where it is written."""
    no_reserve = 0x4000 if sys.platform == "linux" else 0  # named by `mmap` from Python 3.13
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | no_reserve
    return np.frombuffer(mmap.mmap(-1, size * np.dtype(dtype).itemsize, flags), dtype)


def small_integers(shape, dtype, seed):
    """Sums of products of these are exact in any order."""
    parts = 2 if np.dtype(dtype).kind == "c" else 1
    values = np.random.default_rng(seed).integers(-3, 4, np.prod(shape) * parts, dtype=np.int8)
    return values.astype(np.finfo(dtype).dtype).view(dtype).reshape(shape)
