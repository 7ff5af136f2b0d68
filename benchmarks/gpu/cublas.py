"""Bare cuBLAS: the library that CuPy loaded, on handles of our own, called from a C loop."""

import ctypes
import subprocess
import tempfile
from ctypes import byref, c_int64, c_size_t, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

import cupy
import numpy as np

from blasfacade._backends.cuda.toolkit import cublas_version, load_cublas

OPERATION = {"N": 0, "T": 1, "C": 2}
LOWER, UPPER = 0, 1
LEFT, RIGHT = 0, 1
NON_UNIT, UNIT = 0, 1

PREFIX = {"float32": "S", "float64": "D", "complex64": "C", "complex128": "Z"}
LIBRARY = load_cublas()


def require(status: int) -> None:
    if status:
        raise RuntimeError(f"bare cuBLAS returned status {status}")


def version() -> str:
    return ".".join(map(str, cublas_version()))


@cache
def c_loop() -> Any:
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(__file__).with_name("repeat.c"), f"{folder}/repeat.so"
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", built], check=True)
        return ctypes.CDLL(built).repeat


@cache
def handle(stream: int, result_on_device: bool) -> tuple[int, Any]:
    """With the workspace that NVIDIA advises, so that captured calls allocate nothing."""
    new, workspace = c_void_p(), cupy.cuda.Memory(32 << 20)
    require(LIBRARY.cublasCreate_v2(byref(new)))
    require(LIBRARY.cublasSetStream_v2(new, c_void_p(stream)))
    require(LIBRARY.cublasSetWorkspace_v2(new, c_void_p(workspace.ptr), c_size_t(workspace.size)))
    require(LIBRARY.cublasSetPointerMode_v2(new, int(result_on_device)))
    return new.value or 0, workspace


class Bare:
    """A call with its arguments packed once, on the stream that is current now.

    In `name`, ? stands for the dtype's letter. A float argument is a scalar of that dtype.
    """

    def __init__(self, name: str, dtype: Any, *arguments: Any) -> None:
        letter = PREFIX[np.dtype(dtype).name]
        name = name.replace("?", letter).capitalize()
        self.function = getattr(LIBRARY, f"cublas{name}" if "geam" in name else f"cublas{name}_v2")
        self.arguments = [np.array(a, dtype) if isinstance(a, float) else a for a in arguments]
        reduces = isinstance(arguments[-1], cupy.ndarray) and arguments[-1].ndim == 0
        own, _ = handle(cupy.cuda.get_current_stream().ptr, reduces)
        self.words = (c_int64 * 14)(own, *map(word, self.arguments))

    def __call__(self, count: int = 1) -> None:
        require(c_loop()(self.function, self.words, count))


def word(argument: Any) -> int:
    if isinstance(argument, cupy.ndarray):
        return int(argument.data.ptr)
    return int(argument.ctypes.data if isinstance(argument, np.ndarray) else argument)
