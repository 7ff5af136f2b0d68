"""What the package finds on this machine."""

import os
import platform

import numpy as np
import scipy

from blasfacade._backends.cuda import backend as cuda
from blasfacade._backends.cuda.toolkit import cublas_version, load_cupy
from blasfacade._errors import BackendError

VERSION = "0.1.0"


def _cpu_lines() -> list[str]:
    blas = scipy.show_config(mode="dicts")["Build Dependencies"]["blas"]
    lines = [f"CPU: SciPy {scipy.__version__} with {blas['name']} {blas['version']}"]
    # Only the wheels carry one OpenBLAS for NumPy and another for SciPy.
    if blas["name"] == "scipy-openblas" and "OPENBLAS_THREAD_TIMEOUT" not in os.environ:
        lines += [
            "  A loop that mixes NumPy's @ with level 3 calls can be many times slower, as two",
            "  thread pools fight. To stop that, start Python with OPENBLAS_THREAD_TIMEOUT=4.",
        ]
    return lines


def _describe_gpu(number: int) -> str:
    try:
        name, profile = cuda.inspect_gpu(number)
    except BackendError as error:
        return f"not available: {error}"
    return f"{name}, compute capability {profile.capability / 10}, {profile.name} profile"


def _gpu_lines() -> list[str]:
    try:
        count = cuda.device_count()
        versions = f"CuPy {load_cupy().__version__}, cuBLAS {'.'.join(map(str, cublas_version()))}"
    except BackendError as error:
        return [f"GPU: not available: {error}"]
    return [f"GPU: {versions}, driver for CUDA {cuda.driver_version()}"] + [
        f"  {number}: {_describe_gpu(number)}" for number in range(count)
    ]


def show_config() -> None:
    """Print the back ends that are found, their versions and, for a missing one, the reason.

    Returns:
        None.

    Example:
        >>> bf.show_config()  # doctest: +ELLIPSIS
        blasfacade ..., Python ..., NumPy ...
        CPU: SciPy ...
        GPU: ...
    """
    print(f"blasfacade {VERSION}, Python {platform.python_version()}, NumPy {np.__version__}")
    print(*_cpu_lines(), *_gpu_lines(), sep="\n")
