"""Monitors: flags that calls raise when they produce NaN or infinity."""

import contextlib
import enum
from collections.abc import Iterator
from typing import Any, Literal

from blasfacade._call.call import SETTINGS
from blasfacade._call.options import changed_settings
from blasfacade._errors import ArgumentError


class Status(enum.Enum):
    """What a monitor's `query` answers."""

    __module__ = "blasfacade"
    SUCCESS = enum.auto()
    IN_PROGRESS = enum.auto()
    NOT_FINITE = enum.auto()


class Monitor:
    """What `monitor()` yields."""

    def __init__(self) -> None:
        self._flags: dict[type, Any] = {}  # calls add one for each kind of back end

    def query(self, mode: Literal["rawcode", "nonblocking", "blocking"]) -> Status:
        """Report NaN or infinity produced since the last report, and clear the flag.

        Args:
            mode: "rawcode" reads the flag as it stands. "nonblocking" answers `Status.IN_PROGRESS`
                while monitored GPU work is unfinished. "blocking" waits for that work.

        Returns:
            `Status.NOT_FINITE` or `Status.SUCCESS`, unless work is in progress.

        Example:
            >>> with bf.monitor() as watch:
            ...     norm = bf.nrm2(np.array([np.nan]))
            >>> watch.query("blocking").name, watch.query("blocking").name
            ('NOT_FINITE', 'SUCCESS')
        """
        if not isinstance(mode, str) or mode not in ("rawcode", "nonblocking", "blocking"):
            raise ArgumentError(
                f"query: mode is {mode!r}, but 'rawcode', 'nonblocking' or 'blocking' is needed"
            )
        flags = list(self._flags.values())
        if mode == "blocking":
            for flag in flags:
                flag.wait()
        elif mode == "nonblocking" and not all(flag.is_settled() for flag in flags):
            return Status.IN_PROGRESS
        return Status.NOT_FINITE if sum(flag.lower() for flag in flags) else Status.SUCCESS


@contextlib.contextmanager
def monitor() -> Iterator[Monitor]:
    """Test what the calls in a `with` block produce for NaN and infinity, without waiting.

    Returns:
        A context manager. It yields an object whose `query(mode)` gives a `Status`, during the
        block or after it. The mode is "rawcode", "nonblocking" or "blocking".

    Example:
        >>> with bf.monitor() as watch:
        ...     x = bf.scal(1e300, np.array([1e300]))
        >>> watch.query("blocking") is bf.Status.NOT_FINITE
        True
    """
    made, outer = Monitor(), SETTINGS.get()
    with changed_settings(monitors=(*(outer.monitors if outer else ()), made._flags)):
        yield made
