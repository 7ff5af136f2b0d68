"""CuPy, and the CUDA libraries that it finds."""

import ctypes
import functools
import importlib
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
    """The very cuBLAS that CuPy uses: a lookup in its binding also searches what that links to."""
    cupy = load_cupy()
    try:
        return ctypes.CDLL(cupy.cuda.cublas.__file__)
    except (ImportError, OSError) as error:
        raise BackendError(f"CuPy cannot load cuBLAS ({error}); {REMEDY}") from error


def cublas_version() -> str:
    version = ctypes.c_int()
    load_cublas().cublasGetVersion_v2(None, ctypes.byref(version))
    return f"{version.value // 10000}.{version.value // 100 % 100}.{version.value % 100}"
