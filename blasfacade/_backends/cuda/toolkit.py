"""CuPy, and the CUDA libraries that it finds."""

import ctypes
import functools
import importlib
import os
from typing import Any

from blasfacade._errors import BackendError

REMEDY = "install blasfacade[cuda12] or blasfacade[cuda13], to match the driver"


def load_cupy() -> Any:
    try:
        return importlib.import_module("cupy")
    except ImportError as error:
        raise BackendError(f"GPU work needs CuPy ({error}); {REMEDY}") from error


@functools.cache
def load_cublas() -> ctypes.CDLL:
    """The very cuBLAS that CuPy uses."""
    cupy = load_cupy()
    major = cupy.cuda.driver.get_build_version() // 1000
    try:
        _ = cupy.cuda.cublas  # CuPy finds and loads the library on first use
        return ctypes.CDLL(f"libcublas.so.{major}", os.RTLD_NOLOAD)
    except (ImportError, OSError, RuntimeError) as error:
        # CuPy takes any cuBLAS that is already loaded, whatever its version, for its own.
        raise BackendError(
            f"CuPy cannot load cuBLAS {major} ({error}); {REMEDY} and any other CUDA library in "
            "this process, such as PyTorch"
        ) from error


def cublas_version() -> tuple[int, int, int]:
    version = ctypes.c_int()
    load_cublas().cublasGetVersion_v2(None, ctypes.byref(version))
    return version.value // 10000, version.value // 100 % 100, version.value % 100
