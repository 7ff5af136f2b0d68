import enum
from contextlib import AbstractContextManager
from typing import Literal

class Status(enum.Enum):
    SUCCESS = 1
    IN_PROGRESS = 2
    NOT_FINITE = 3

class Monitor:
    def query(self, mode: Literal["rawcode", "nonblocking", "blocking"]) -> Status: ...

def monitor() -> AbstractContextManager[Monitor]: ...
