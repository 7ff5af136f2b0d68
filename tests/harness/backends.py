"""The back ends under test: whose arrays, on which device, under which options."""

import contextlib
import functools

import numpy as np
import pytest

import blasfacade as bf

CPU = ("numpy", "numpy_vendor", "torch_cpu")
GPU = ("cupy", "cupy_vendor", "torch_cuda", "offload")
NAMES = CPU + GPU
# Other people's GPUs, as changes to this one's profile. Tests take these only by asking for them.
PROFILES = {
    "cupy_unmeasured": {"capability": 120, "has_pools": False, "cublas": (13, 6, 0)},
    "cupy_no_loops": {"has_loops": False},  # a driver without conditional nodes
    "cupy_slow_memory": {"bandwidth": 3e12},
    "cupy_fast_memory": {"bandwidth": 5e12},
    "cupy_ptx": {"architecture": 77},  # NVRTC does not know it, so it makes PTX for an older one
}


@functools.cache
def why_no_gpu():
    try:
        import cupy
    except ImportError:
        return "needs a GPU: CuPy is not installed"
    return None if cupy.cuda.is_available() else "needs a GPU: CuPy finds none"


def why_no_torch_cuda():
    try:
        import torch
    except ImportError:
        return "PyTorch is not installed"
    return None if torch.cuda.is_available() else "this PyTorch has no CUDA"


def params(*names):
    return [pytest.param(name, marks=[pytest.mark.gpu] * (name not in CPU)) for name in names]


def on(*names):
    """Run a test's `backend` fixture over these back ends only."""
    return pytest.mark.parametrize("backend", params(*names), indirect=True)


class Backend:
    """Subclasses give `array` (upload a copy), `numpy` (download), `view` and `owns`."""

    on_device = False
    reverses = True

    def __init__(self, name, thin, **settings):
        self.name, self.thin, self.settings = name, thin, settings

    def options(self, **more):
        return bf.options(**self.settings, **more)

    def ones(self, shape, dtype, order="C"):
        return self.array(np.ones(shape, dtype, order))

    def spellings(self, dtype):
        return [dtype.name, dtype, dtype.type]

    def __repr__(self):
        return self.name


class NumPyBackend(Backend):
    def array(self, values, dtype=None):
        return np.array(values, dtype)

    def numpy(self, array):
        return np.asarray(array)

    def view(self, arena, offset, shape, strides, dtype):
        return np.ndarray(shape, dtype, arena, offset, strides)

    def owns(self, array):
        return type(array) is np.ndarray

    def supports(self, layout):
        return not layout.lazy


class CuPyBackend(Backend):
    on_device = True

    @functools.cached_property
    def cupy(self):
        import cupy

        return cupy

    def array(self, values, dtype=None):
        return self.cupy.asarray(np.array(values, dtype))

    def numpy(self, array):
        """Pass whole arrays: for a view with gaps, CuPy first compiles a copying kernel."""
        return array.get(order="A")

    def view(self, arena, offset, shape, strides, dtype):
        return self.cupy.ndarray(shape, dtype, arena.data + offset, strides)

    def owns(self, array):
        return isinstance(array, self.cupy.ndarray)

    def supports(self, layout):
        return not (layout.lazy or layout.swapped)


class TorchBackend(Backend):
    reverses = False

    def __init__(self, name, thin, device):
        import torch

        super().__init__(name, thin)
        self.torch, self.device, self.on_device = torch, device, device == "cuda"

    def array(self, values, dtype=None):
        values = np.array(values, dtype)
        if values.dtype.name == "bfloat16":
            return self.array(values.view("int16")).view(self.torch.bfloat16)
        return self.torch.from_numpy(values).to(self.device)

    def numpy(self, array):
        if array.dtype == self.torch.bfloat16:
            return self.numpy(array.resolve_neg().view(self.torch.int16)).view("bfloat16")
        return array.numpy(force=True)

    def spellings(self, dtype):
        return [*super().spellings(dtype), getattr(self.torch, dtype.name)]

    def view(self, arena, offset, shape, strides, dtype):
        typed = arena.view(getattr(self.torch, dtype.name))
        steps = [stride // dtype.itemsize for stride in strides]
        return typed.as_strided(shape, steps, offset // dtype.itemsize)

    def lazy(self, tensor, kind):
        return tensor.conj() if kind == "conj" else self.torch._neg_view(tensor)

    def owns(self, array):
        return isinstance(array, self.torch.Tensor) and array.device.type == self.device

    def supports(self, layout):
        return not (layout.flip or layout.swapped or layout.misalign or layout.record)


@contextlib.contextmanager
def profile_of(name):
    if name not in PROFILES:
        yield
        return
    from blasfacade._backends.cuda.backend import get_device

    device = get_device(0)
    real = device.profile
    device.take_profile(real._replace(**PROFILES[name]))
    try:
        yield
    finally:
        device.take_profile(real)


def create(name, thin):
    if name.startswith("torch"):
        return TorchBackend(name, thin, name.removeprefix("torch_"))
    if name == "offload":
        return NumPyBackend(name, thin, offload=0)
    library = CuPyBackend if name.startswith("cupy") else NumPyBackend
    return library(name, thin, vendor_only=name.endswith("vendor"))
