"""The exception types. A routine puts its own name in front of the message."""


class BlasError(Exception):
    """The base of every error that this package raises."""

    __module__ = "blasfacade"


class DTypeError(BlasError, TypeError):
    """A non-array, a masked array, or an unsupported or mixed dtype."""

    __module__ = "blasfacade"


class ShapeError(BlasError, ValueError):
    """A wrong rank, or sizes that disagree."""

    __module__ = "blasfacade"


class DeviceError(BlasError, ValueError):
    """Arrays on different or unsupported devices."""

    __module__ = "blasfacade"


class ArgumentError(BlasError, ValueError):
    """A bad flag, an output that cannot be written, or a copy that was forbidden."""

    __module__ = "blasfacade"


class BackendError(BlasError, RuntimeError):
    """A missing or failing CuPy, driver or cuBLAS."""

    __module__ = "blasfacade"
