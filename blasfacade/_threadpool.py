"""Lets threadpoolctl limit the package's own threads. Importing this registers them."""

import ctypes

from threadpoolctl import LibController, register  # type: ignore[import-untyped]

from blasfacade._backends.cpu import backend  # type: ignore[attr-defined]
from blasfacade._config import VERSION

_LOOPS = ctypes.CDLL(backend.__file__)


class Controller(LibController):  # type: ignore[misc]
    user_api = "blas"
    internal_api = "blasfacade"
    filename_prefixes = ("backend.",)
    check_symbols = ("blasfacade_set_threads",)

    def get_num_threads(self) -> int:
        return int(_LOOPS.blasfacade_get_threads())

    def set_num_threads(self, num_threads: int) -> None:
        _LOOPS.blasfacade_set_threads(int(num_threads))

    def get_version(self) -> str:
        return VERSION


register(Controller)
