"""The shapes of the suites: fixed ones, or as many drawn at random from the same ranges."""

import math
import random
from collections.abc import Iterator

import numpy as np

from .suite import Settings


class Shapes:
    def __init__(self, settings: Settings) -> None:
        self.quick = settings.quick
        self.random = None if settings.shapes_seed is None else random.Random(settings.shapes_seed)

    def pick(self, *fixed: int) -> list[int]:
        """`fixed`, or one draw from each of as many logarithmic steps across their range."""
        if self.quick:
            return [fixed[0]]
        if self.random is None:
            return list(fixed)
        low, ratio = fixed[0], fixed[-1] / fixed[0]
        steps = [(k + self.random.random()) / len(fixed) for k in range(len(fixed))]
        return [round(low * ratio**step) for step in steps]

    def elements(self, dtype: str) -> int:
        """Enough for 256 MiB, five times the H100's cache, or for up to half as much again."""
        growth = 1 if self.random is None else self.random.uniform(1, 1.5)
        return int((2**14 if self.quick else 2**28) * growth) // np.dtype(dtype).itemsize

    def order(self, entries: int, odd: bool = False) -> int:
        """The side of a square with at least that many entries: odd, or a multiple of 32."""
        return math.ceil(math.sqrt(entries) / 32) * 32 + odd * self.pick(1, 31)[0] | odd

    def matrices(self, dtype: str, order: str) -> Iterator[tuple[str, int, int]]:
        side = self.order(self.elements(dtype))
        yield order, side, side
        side = self.order(self.elements(dtype), odd=True)
        yield order, side, side
        yield f"{order} block", side - 1, side + 2
        for short in self.pick(2, 3, 4, 7, 16, 33, 128, 1000):
            long = -(-self.elements(dtype) // short)
            yield order, short, long
            yield order, long, short
