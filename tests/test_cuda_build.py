"""What can be known of the GPU code without a GPU: its symbols resolve and its kernels compile."""

import importlib
import pkgutil

import pytest

import blasfacade as bf
from blasfacade._backends.cuda import compiler, cublas, queue

pytest.importorskip("cupy", reason="needs CuPy with its CUDA libraries, but no GPU")

for module in pkgutil.walk_packages(bf.__path__, "blasfacade."):
    if module.name.startswith("blasfacade.nn"):
        importlib.import_module(module.name)

INSTANCES = {name: kernel.file for kernel in queue.KERNELS for name in kernel.names if name}
HOPPER, TURING = 90, 75


def test_every_cublas_symbol_resolves():
    symbols = cublas.load()
    assert {"cublasSgemv_v2_64", "cublasZher2k_v2_64", "cublasCgemmStridedBatched_64"} < {*symbols}


@pytest.mark.parametrize("name", INSTANCES)
def test_kernel_compiles(name):
    symbol, code = compiler.compile_kernel(INSTANCES[name], name, HOPPER)
    assert code.startswith(b"\x7fELF")
    assert symbol in code


@pytest.mark.parametrize(
    "kernel", queue.KERNELS, ids=lambda kernel: next(filter(None, kernel.names))
)
def test_kernel_compiles_for_an_older_gpu(kernel):
    symbol, code = compiler.compile_kernel(kernel.file, next(filter(None, kernel.names)), TURING)
    assert symbol in code


def test_a_damaged_cache_entry_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv("CUPY_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("CUPY_CACHE_IN_MEMORY", raising=False)
    arguments = "scalar.cu", "convert_scalar<float>", HOPPER
    compiled = compiler.compile_kernel(*arguments)
    (entry,) = tmp_path.iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(whole[:-100])
    assert compiler.compile_kernel(*arguments) == compiled
    assert entry.read_bytes() == whole
