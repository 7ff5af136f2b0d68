"""Seeded choices that cover pairs of values evenly, without listing the whole product."""

import random
from collections import Counter

# Each side of the usual tile edges.
SIZES = (2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 129, 255, 257)
LONG = {
    1: [(300,), (513,), (1025,), (1100,), (4099,), (5000,), (70001,)],
    2: [(3, 5000), (5000, 3), (1100, 7), (8, 1100), (33, 1025), (1023, 40), (300, 513)],
    3: [(130, 129, 67), (3, 2, 1100), (513, 3, 40), (5, 520, 33)],
}
EXTENTS = ("ordinary",) * 14 + ("one", "one", "one", "empty", "empty", "long")
MOST_WORK = 400_000  # multiplications in a drawn case, which the reference does in long double


class Coverage:
    """What a run of cases has tried so far."""

    def __init__(self, seed):
        self.random, self.tried = random.Random(seed), Counter()

    def least_tried(self, name, options, earlier):
        """The option seen least beside the case's earlier choices. Repeats add weight."""
        beside = [None, *earlier.items()]
        keys = [(name, option, options[:i].count(option)) for i, option in enumerate(options)]
        self.random.shuffle(keys)
        key = min(keys, key=lambda key: sum(self.tried.get((key, other), 0) for other in beside))
        self.tried.update((key, other) for other in beside)
        return key[1]


class Choices:
    """One case's choices: pinned by the caller, or else drawn."""

    def __init__(self, coverage, pinned):
        self.coverage, self.pinned, self.made = coverage, pinned, {}

    def choose(self, name, options):
        if name not in self.made:
            given = self.pinned.get(name, list(options))
            if isinstance(given, list):
                given = self.coverage.least_tried(name, given, self.made)
            self.made[name] = given
        return self.made[name]

    def sizes(self, names, work=None, long=None):
        """One size per name. `work` estimates their cost; `long` lists the rare big ones."""
        random = self.coverage.random
        free = [name for name in names if name not in self.pinned]
        sizes = {name: self.choose(name, ()) for name in names if name not in free}
        sizes |= {name: random.choice(SIZES) for name in free}
        extent = self.choose("extent", EXTENTS) if free else None
        while work and work(*(sizes[name] for name in names)) > MOST_WORK:
            if not (large := [name for name in free if sizes[name] > SIZES[0]]):
                break
            name = random.choice(large)
            sizes[name] = random.choice(SIZES[: SIZES.index(sizes[name])])
        if extent in ("empty", "one"):
            for name in random.choices(free, k=random.choice((1, 1, 2))):
                sizes[name] = int(extent == "one")
        elif extent == "long" and len(free) == len(names):
            sizes = dict(zip(names, random.choice(long or LONG[len(names)]), strict=True))
        self.made |= sizes
        return tuple(sizes[name] for name in names)
