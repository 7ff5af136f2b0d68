"""What the tests of blasfacade.nn share."""

import json
from pathlib import Path

import numpy as np
import pytest
from harness import on
from harness.layouts import LAYOUTS

VECTORS = Path(__file__).parents[3] / "shared" / "vectors"
GUARD = 64

everywhere = on("numpy", "torch_cpu", "cupy", "torch_cuda")
on_each_device = on("numpy", "cupy")
both_dtypes = pytest.mark.parametrize("dtype", ["float32", "float64"])


def published(name):
    path = VECTORS / f"{name}.json"
    if not path.exists():
        pytest.skip(f"the published vectors are not in {VECTORS}")
    return json.loads(path.read_text())


def layouts(backend, table, writable=False):
    """The names in a table of layouts that real arrays of this back end can have."""
    return [
        name
        for name, layout in table.items()
        if backend.supports(layout)
        and layout.lazy != "conj"
        and not (writable and layout.broadcast is not None)
    ]


class Placed:
    """Values laid out amid NaN. `array` is the back end's view, and `values` what it holds."""

    def __init__(self, backend, values, layout="C"):
        self.backend, self.layout = backend, LAYOUTS[layout]
        self.shape, size = values.shape, values.itemsize
        self.dtype = values.dtype.newbyteorder() if self.layout.swapped else values.dtype
        self.strides = self.layout.strides(self.shape, size)
        reaches = [max(n - 1, 0) * step for n, step in zip(self.shape, self.strides, strict=True)]
        self.offset = GUARD - sum(min(reach, 0) for reach in reaches)
        self.offset += self.layout.displacement(size)
        self.before = np.full(8 * (sum(map(abs, reaches)) // 8 + GUARD), 0xFF, np.uint8)
        self.sign = -1 if self.layout.lazy else 1
        self.within(self.before)[...] = self.sign * values
        self.values = self.sign * self.within(self.before).astype(values.dtype)
        self.memory = backend.array(self.before)
        self.array = backend.view(self.memory, self.offset, self.shape, self.strides, self.dtype)
        if self.layout.lazy:
            self.array = backend.lazy(self.array, self.layout.lazy)

    def within(self, memory):
        return np.ndarray(self.shape, self.dtype, memory, self.offset, self.strides)

    def read(self):
        """The present values, having checked that no byte round them changed."""
        after = self.backend.numpy(self.memory).copy()
        values = self.sign * self.within(after).astype(self.values.dtype)
        self.within(after)[...] = self.within(self.before)
        assert np.array_equal(after, self.before), "bytes outside the array changed"
        return values

    def unchanged(self):
        return np.array_equal(self.backend.numpy(self.memory), self.before)


def assert_near(got, want, roundings=8, floor=1):
    """Each element to within roundings of its own size or `floor`; NaN and infinity must match."""
    assert got.shape == np.shape(want)
    tolerance = roundings * float(np.finfo(got.dtype).eps)
    want = np.asarray(want, np.float64)
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance * floor, equal_nan=True)
