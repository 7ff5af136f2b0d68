"""What is particular to `offload`. The conformance suite covers its results."""

import numpy as np
import pytest
from harness import backends
from harness.tools import untouched_zeros
from numpy.testing import assert_array_equal

import blasfacade as bf


def test_a_missing_gpu_is_a_backend_error():
    y = np.ones(3)
    with pytest.raises(bf.BackendError), bf.options(offload=0 if backends.why_no_gpu() else 99):
        bf.axpy(2, np.ones(3), y)
    assert_array_equal(y, 1)
    assert_array_equal(bf.axpy(2, np.ones(3), y), 3)


@pytest.fixture
def too_big(cupy):
    """A square host matrix of twice the card's memory, and never touched."""
    n = int(np.sqrt(cupy.cuda.runtime.memGetInfo()[1] / 2))
    return untouched_zeros(n * n, "float32").reshape(n, n)


@pytest.mark.gpu
def test_too_little_gpu_memory_is_a_backend_error(too_big):
    x, y = np.ones((2, len(too_big)), "float32")
    with bf.options(offload=0):
        with pytest.raises(bf.BackendError, match="^gemv: .*memory"):
            bf.gemv(too_big, x, y, 1, 2)
        assert_array_equal(y, 1)
        assert_array_equal(bf.axpy(2, x, y), 3)


@pytest.mark.gpu
def test_only_what_is_read_is_sent(too_big):
    x, y = np.ones((2, len(too_big)), "float32")
    corners = too_big[:: len(too_big) - 1, :2]
    corners[...] = [[1, 2], [3, 4]]
    with bf.options(offload=0):
        assert_array_equal(bf.gemv(too_big, x, y, 0, 2), 2)
        assert_array_equal(bf.gemv(corners, x[:2]), [3, 7])
        bf.scal(2, corners)
    assert_array_equal(corners, [[2, 4], [6, 8]])


@pytest.mark.gpu
def test_gpu_arrays_stay_where_they_are(cupy):
    with bf.options(offload=0):
        y = bf.gemv(cupy.asarray(np.eye(2)), cupy.asarray(np.ones(2)))
    assert isinstance(y, cupy.ndarray)
    assert_array_equal(y.get(), [1, 1])
