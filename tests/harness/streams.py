"""Holding a stream back, and capturing one, to see what waits for what."""

import contextlib
import functools
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

GATE = """
extern "C" __global__ void gate(volatile int* open, long long cycles) {
    long long start = clock64();
    while (!*open && clock64() - start < cycles) {}
}
"""
CYCLES_PER_SECOND = 2e9


@functools.cache
def gate_kernel():
    import cupy

    kernel = cupy.RawKernel(GATE, "gate")
    kernel.compile()
    return kernel


@contextlib.contextmanager
def held(stream, seconds=3):
    """Keep a CuPy stream busy until the block ends, or for about so long if something waits.

    Yields a function that asserts that nothing has waited. Loading a kernel may wait for the whole
    device, so make each call once beforehand.
    """
    import cupy

    memory = cupy.cuda.alloc_pinned_memory(4)
    is_open = np.frombuffer(memory, np.int32, 1)
    is_open[0] = 0
    with stream:
        gate_kernel()((1,), (1,), (np.uint64(memory.ptr), np.int64(seconds * CYCLES_PER_SECOND)))
        passed = stream.record(cupy.cuda.Event(disable_timing=True))
    launches_block = passed.done

    def assert_nothing_waited():
        if launches_block:
            pytest.skip("kernel launches are synchronous here, as under a debugging tool")
        assert not passed.done, "the host waited for the stream"

    try:
        yield assert_nothing_waited
    finally:
        is_open[0] = 1
        stream.synchronize()


@functools.cache
def shut_gate():
    import cupy

    return cupy.asarray(np.zeros(1, np.int32))


def crowd(stream, seconds, spare, waves):
    """Fill the GPU, but for `spare` blocks, with waves of blocks that last so long in all.

    It first waits for the work that is queued.
    """
    import cupy

    limits, threads = cupy.cuda.Device().attributes, 512
    resident = limits["MultiProcessorCount"] * (limits["MaxThreadsPerMultiProcessor"] // threads)
    arguments = shut_gate(), np.int64(seconds / waves * CYCLES_PER_SECOND)
    cupy.cuda.Device().synchronize()
    with stream:
        gate_kernel()((waves * resident - spare,), (threads,), arguments)


def captured(stream, call):
    """The graph of what `call` queues on a CuPy stream, and what it returned."""
    stream.begin_capture()
    try:
        returned = call()
    finally:
        graph = stream.end_capture()
    return graph, returned


def queue_copy(source, target, stream):
    """Between contiguous CuPy arrays, with no kernel to load."""
    target.data.copy_from_device_async(source.data, source.nbytes, stream)


def check_ordering(cupy, x_stream, y_stream, call):
    """`call(x, y)` adds x to y, while each array's owner uses it on a stream of its own."""
    for slow in (x_stream, y_stream):
        ones, tens, x, y, seen = (cupy.asarray(np.full(64, v)) for v in (1.0, 10.0, 0.0, 0.0, 0.0))
        cupy.cuda.Device().synchronize()
        call(x, y)
        cupy.cuda.Device().synchronize()
        with held(slow, seconds=0.1):
            queue_copy(ones, x, x_stream)
            queue_copy(tens, y, y_stream)
            call(x, y)
            queue_copy(tens, x, x_stream)
            queue_copy(y, seen, y_stream)
            time.sleep(0.03)  # lets work that is wrongly free to start do so
        cupy.cuda.Device().synchronize()
        assert_array_equal(seen.get(), 11)
