"""What the package finds on this machine."""

import platform

import numpy as np
import scipy

from blasfacade._backends.cuda import driver
from blasfacade._backends.cuda.toolkit import cublas_version, load_cupy
from blasfacade._errors import BackendError

VERSION = "0.1.0"


def _blas_of_scipy() -> str:
    blas = scipy.show_config(mode="dicts")["Build Dependencies"]["blas"]
    return f"{blas['name']} {blas['version']}"


def _gpu_lines() -> list[str]:
    try:
        devices = [driver.get_device(number) for number in range(driver.device_count())]
        versions = f"CuPy {load_cupy().__version__}, cuBLAS {cublas_version()}"
    except BackendError as error:
        return [f"GPU: not available: {error}"]
    return [f"GPU: {versions}, driver for CUDA {driver.driver_version()}"] + [
        f"  {gpu.number}: {gpu.name}, compute capability {gpu.capability / 10}" for gpu in devices
    ]


def show_config() -> None:
    """Print the back ends that are found, their versions and, for a missing one, the reason."""
    print(f"blasfacade {VERSION}, Python {platform.python_version()}, NumPy {np.__version__}")
    print(f"CPU: SciPy {scipy.__version__} with {_blas_of_scipy()}")
    print(*_gpu_lines(), sep="\n")
