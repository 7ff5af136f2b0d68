"""The back ends, which route and run jobs. Each is imported when it is first needed."""

import importlib
from typing import Any


def _cuda() -> Any:
    return importlib.import_module("blasfacade._backends.cuda.backend")


def open_backend(device: int) -> Any:
    """That of a GPU's number, or of the host for a negative one."""
    if device < 0:
        return importlib.import_module("blasfacade._backends.cpu.backend").CPU
    return _cuda().open_gpu(device)


def device_of_address(name: str, address: int) -> int:
    """The GPU that an argument's memory belongs to."""
    return int(_cuda().device_of_address(name, address))


def current_device() -> int:
    """The GPU on which CuPy makes arrays."""
    _cuda().device_count()  # its error says what is missing
    return int(_cuda().load_cupy().cuda.runtime.getDevice())
