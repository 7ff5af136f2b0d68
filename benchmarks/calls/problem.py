"""The description of a call, and the bytes and flops that follow from it."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

GAP = 5  # elements between the lines of a sub-block


class Routine(NamedTuple):
    family: str  # names its formula
    # Each operand's sizes before it is transposed, with the output last. "nn" is one triangle if
    # there is an `uplo`. A band has k off-diagonals.
    operands: str
    options: str = ""


def rows(names: str, *row: str) -> dict[str, Routine]:
    return dict.fromkeys(names.split(), Routine(*row))


# The names for complex arrays, which take real ones too.
ROUTINES = {
    **rows("scal", "map", "x:mn", "alpha"),
    **rows("axpy", "map", "x:mn y:mn", "alpha"),
    **rows("axpby", "map", "x:mn y:mn", "alpha beta"),
    **rows("copy swap", "map", "x:mn y:mn"),
    **rows("rot", "map", "x:mn y:mn", "c s"),
    **rows("rotm", "map", "x:mn y:mn", "param"),
    **rows("geam", "map", "a:mn b:mn c:mn", "alpha beta trans_a trans_b"),
    **rows("dgmm", "map", "a:nm x:n c:nm", "side"),
    **rows("dotu dotc dsdot", "reduction", "x:n y:n out:"),
    **rows("nrm2 asum iamax iamin", "reduction", "x:n out:"),
    **rows("gemv", "product", "a:mk x:k y:m", "alpha beta trans"),
    **rows("gbmv", "product", "ab:nn x:n y:n", "alpha beta kl ku trans"),
    **rows("hemv", "product", "a:nn x:n y:n", "alpha beta uplo"),
    **rows("hbmv", "product", "ab:nn x:n y:n", "alpha beta uplo"),
    **rows("hpmv", "product", "ap:nn x:n y:n", "alpha beta uplo"),
    **rows("gemm", "product", "a:mk b:kn c:mn", "alpha beta trans_a trans_b"),
    **rows("symm hemm", "product", "a:nn b:nm c:nm", "alpha beta uplo side"),
    **rows("trmv trsv", "triangle", "a:nn x:n", "uplo trans diag"),
    **rows("tbmv tbsv", "triangle", "ab:nn x:n", "uplo trans diag"),
    **rows("tpmv tpsv", "triangle", "ap:nn x:n", "uplo trans diag"),
    **rows("trmm trsm", "triangle", "a:nn b:nm", "alpha uplo side trans diag"),
    **rows("geru gerc", "update", "x:m y:n a:mn", "alpha"),
    **rows("her", "update", "x:n a:nn", "alpha uplo"),
    **rows("hpr", "update", "x:n ap:nn", "alpha uplo"),
    **rows("her2", "update", "x:n y:n a:nn", "alpha uplo"),
    **rows("hpr2", "update", "x:n y:n ap:nn", "alpha uplo"),
    **rows("gemmtr", "product", "a:nk b:kn c:nn", "alpha beta uplo trans_a trans_b"),
    **rows("syrk herk", "update", "a:nk c:nn", "alpha beta uplo trans"),
    **rows("syr2k her2k", "update", "a:nk b:nk c:nn", "alpha beta uplo trans"),
}
RESULTS = {"dsdot": "float64", "iamax": "int64", "iamin": "int64"}


class Form(NamedTuple):
    """An operand as the formula sees it, and how it is stored."""

    name: str
    rows: int
    columns: int
    rank: int
    layout: str  # C or F, and " block" for part of a wider matrix; "step 2" for a vector
    transposed: bool
    conjugated: bool
    reach: tuple[int, int] | None  # the diagonals stored below and above, unless all are

    @property
    def shape(self) -> tuple[int, ...]:
        if self.name == "ap":
            return (self.rows * (self.rows + 1) // 2,)
        if self.name == "ab" and self.reach:
            return sum(self.reach) + 1, self.rows
        shape = (self.rows, self.columns)[: self.rank]
        return shape[::-1] if self.transposed else shape

    @property
    def step(self) -> int:
        return int(self.layout.split()[1]) if self.layout.startswith("step") else 1

    @property
    def span(self) -> int:
        """The elements in its memory. Gaps are too short for memory not to deliver them."""
        if len(self.shape) < 2:
            return math.prod(self.shape) * self.step
        lines, length = self.shape if self.layout.startswith("C") else self.shape[::-1]
        return lines * (length + GAP * self.layout.endswith("block"))

    @property
    def entries(self) -> int:
        if not self.reach:
            return self.rows * self.columns
        return self.rows + sum(k * self.rows - k * (k + 1) // 2 for k in self.reach)

    def __str__(self) -> str:
        layout = self.layout if len(self.shape) == 2 or self.step > 1 else ""
        return f"{self.name}=({' x '.join(map(str, self.shape))} {layout}".strip() + ")"


@dataclass(frozen=True)
class Problem:
    routine: str
    dtype: str
    m: int = 1
    n: int = 1
    k: int = 1
    layouts: tuple[str, ...] = ("C",)  # by operand; the last one serves for the rest
    options: Mapping[str, Any] = field(default_factory=dict)
    undamped: bool = False  # a band whose solve is a running sum, taken k times

    @property
    def family(self) -> str:
        return ROUTINES[self.routine].family

    @property
    def solves(self) -> bool:
        return self.family == "triangle" and self.routine[2] == "s"

    @property
    def forms(self) -> list[Form]:
        return list(self.each_form())

    def each_form(self) -> Iterator[Form]:
        options = self.options
        for place, operand in enumerate(ROUTINES[self.routine].operands.split()):
            name, sizes = operand.split(":")
            rows, columns, *_ = *(getattr(self, size) for size in sizes), 1, 1
            rank = len(sizes)
            if name in {"x", "y"} and columns == 1:
                rank = min(rank, 1)
            is_factor = name in {"a", "ab", "ap"} or (name == "b" and self.family == "update")
            trans = options.get(f"trans_{name}", options.get("trans", "N") if is_factor else "N")
            # A product from the right is the transpose of one from the left.
            transposed = rank == 2 and (trans != "N") != (options.get("side") == "R")
            reach = None
            if "kl" in options and name == "ab":
                reach = options["kl"], options["ku"]
            elif "uplo" in options and sizes == "nn":
                width = self.k if name == "ab" else self.n - 1
                reach = (width, 0) if options["uplo"] == "L" else (0, width)
            layout = self.layouts[min(place, len(self.layouts) - 1)]
            yield Form(name, rows, columns, rank, layout, transposed, trans == "C", reach)

    @property
    def itemsize(self) -> int:
        return np.dtype(self.dtype).itemsize

    @property
    def passes(self) -> list[int]:
        """Over each operand: 2 if it is updated."""
        count = len(ROUTINES[self.routine].operands.split())
        if self.routine in {"swap", "rot", "rotm"}:
            return [2] * count
        if self.routine in {"copy", "geam", "dgmm"} or self.family == "reduction":
            return [1] * count
        has_beta = "beta" in ROUTINES[self.routine].options
        return [1] * (count - 1) + [1 if has_beta and not self.options.get("beta") else 2]

    @property
    def operand_bytes(self) -> list[float]:
        return [self.itemsize * f.span * f.entries / math.prod(f.shape) for f in self.forms]

    @property
    def traffic(self) -> int:
        return int(sum(map(math.prod, zip(self.passes, self.operand_bytes, strict=True))))

    @property
    def writes(self) -> bool:
        """Whether it writes enough for a copy, not a read, to be its ceiling."""
        return 10 * self.operand_bytes[-1] > self.traffic

    @property
    def flops(self) -> float:
        first, *_, output = (forms := self.forms) + forms[-1:]
        if self.family in {"map", "reduction"}:
            products = first.entries
        elif self.family == "update" or not first.reach:
            products = output.entries * first.columns * (1 + ("2" in self.routine))
        else:
            products = first.entries * output.columns * (1 + (self.routine[0] in "hs"))
        return products * (8 if self.dtype.startswith("complex") else 2)

    def __str__(self) -> str:
        options = (f"{name}={value}" for name, value in self.options.items())
        operands = (str(form) for form in self.forms if form.shape)
        return " ".join([self.dtype, *operands, *options, *["undamped"] * self.undamped])


def largest(make: Callable[[int], Problem], size: float, flops: float = math.inf) -> Problem:
    """`make` of the largest number that keeps the operands within `size` bytes, and `flops`."""
    low, high = 1, int(size)
    while high - low > 1 + low // 1000:
        middle = max(low + 1, math.isqrt(low * high))
        problem = make(middle)
        fits = sum(problem.operand_bytes) <= size and problem.flops <= flops
        low, high = (middle, high) if fits else (low, middle)
    return make(low)
