"""What the tests of `jit` share.

On a GPU, each distinct chain, and each distinct run of small steps in a loop, compiles a kernel. So
tests share their loops where they can, and do their reference arithmetic in NumPy.
"""

import numpy as np
from harness import on
from harness.backends import CPU

import blasfacade as bf

LIBRARIES = ("numpy", "torch_cpu", "cupy", "torch_cuda")
RECORDABLE = (*CPU, "cupy", "cupy_vendor", "torch_cuda")
OLDER_GPUS = ("cupy_unmeasured", "cupy_no_loops")

every_library = on(*LIBRARIES)
every_replayer = on(*LIBRARIES, *OLDER_GPUS)


def fetch(backend, thing):
    """An array or a scalar, as a NumPy array."""
    return backend.numpy(thing) if backend.owns(thing) else np.asarray(thing)


def assert_scalar(backend, got, want):
    """A NumPy scalar, or a 0-d array on a GPU, with the dtype and value of `want`."""
    assert backend.owns(got) if backend.on_device else isinstance(got, np.generic)
    np.testing.assert_array_equal(fetch(backend, got), want, strict=True)


def counted(function):
    """The decorated function, and a list that grows at each recording."""
    recordings = []

    def noting(*values, **named):
        recordings.append(None)
        return function(*values, **named)

    return bf.jit(noting), recordings


def shrink(x, limit, most=100):
    """Halve x until its sum is within the limit, and return how often."""

    def step(count):
        bf.scal(0.5, x)
        return count + 1

    return bf.while_loop(lambda _: bf.asum(x) > limit, step, 0, max_steps=most)


def project(a, x, y, factor):
    """Several launches, with a temporary and a value between them."""
    ax = bf.gemv(a, x)
    bf.axpy(factor / bf.dot(ax, ax), ax, y)
    bf.gemv(a, ax, y, 1, 1, trans="T")


def projected(a, x, y, factor):
    ax = a @ x
    return y + factor / (ax @ ax) * ax + a.T @ ax
