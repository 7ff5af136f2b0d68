"""Hard triangular systems, posed to any solving routine and judged by their residual.

A system is made in the order of substitution, as L x = b with `diagonals[r, j]` = L[j + r, j]. Its
flags only decide how it is stored.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

import blasfacade as bf

from . import storage


def uniform(rng, shape, dtype):
    """Of size up to 1, in double precision."""
    values = rng.uniform(-1, 1, shape)
    if np.dtype(dtype).kind == "c":
        values = (values + 1j * rng.uniform(-1, 1, shape)) / 1.5
    return values


def times(diagonals, x):
    total = np.zeros(x.shape, np.result_type(diagonals, x))
    for r in np.flatnonzero(diagonals[: len(x)].any(axis=1)):
        total[r:] += diagonals[r, : len(x) - r, None] * x[: len(x) - r]
    return total


@dataclass
class System:
    routine: str
    diagonals: np.ndarray
    b: np.ndarray  # a column for each right side
    flags: dict
    orders: str  # in memory, of A and of B

    @property
    def is_from_right(self):
        return self.flags.get("side") == "R"

    @property
    def is_transposed(self):
        return (self.flags["trans"] != "N") != self.is_from_right

    @property
    def direction(self):
        """Of substitution, through the stored unknowns."""
        return 1 if (self.flags["uplo"] == "L") != self.is_transposed else -1

    def stored_matrix(self):
        """With NaN wherever the routine must not read."""
        (width, n), upper = self.diagonals.shape, self.flags["uplo"] == "U"
        if self.routine == "tbsv":
            cells = storage.band(n, n, (width - 1) * (not upper), (width - 1) * upper)
            i, j = cells.i, cells.j
        elif self.routine == "tpsv":
            j, i = np.tril_indices(n) if upper else np.triu_indices(n)
        else:
            i, j = np.ogrid[:n, :n]
        i, j = (j, i) if self.is_transposed else (i, j)
        i, j = (i, j) if self.direction == 1 else (n - 1 - i, n - 1 - j)
        used = (i - j >= (self.flags["diag"] == "U")) & (j >= 0) & (i < n)
        values = np.where(used, self.diagonals.take((i - j) * n + j, mode="clip"), np.nan)
        return np.asarray(
            values.conj() if self.flags["trans"] == "C" else values, order=self.orders[0]
        )

    def stored_right_side(self):
        b = self.b[:: self.direction]
        b = b[:, 0] if self.routine != "trsm" else b.T if self.is_from_right else b
        return np.array(b, order=self.orders[1])

    def solver(self, backend):
        """A function that solves in place for a stored right side."""
        return partial(getattr(bf, self.routine), backend.array(self.stored_matrix()), **self.flags)

    def unknowns(self, stored):
        return (stored.T if self.is_from_right else stored).reshape(self.b.shape)[:: self.direction]

    def solve(self, backend):
        x = backend.array(self.stored_right_side())
        return self.unknowns(backend.numpy(self.solver(backend)(x)))

    def assert_solved_by(self, x):
        """|b - L x| <= 8 k eps |L||x| in each row of k terms, and what underflow may add."""
        assert np.isfinite(x).all(), (
            f"{self}: row {np.argwhere(~np.isfinite(x))[0, 0]} is not finite"
        )
        limits = np.finfo(x.dtype)
        wide = np.result_type(x.dtype, np.float64 if limits.bits == 32 else np.longdouble)
        diagonals, x = self.diagonals.astype(wide), x.astype(wide)
        terms = times(diagonals != 0, np.ones((len(x), 1)))
        underflow = limits.smallest_subnormal * (1 + abs(diagonals[0, :, None]))
        unit = terms * (limits.eps * times(abs(diagonals), abs(x)) + underflow)
        errors = (abs(self.b - times(diagonals, x)) / unit).max(axis=1)
        row = errors.argmax()
        assert errors[row] <= 8, f"{self}: row {row} has a residual of {errors[row]:.3g} k eps"

    def __str__(self):
        (width, n), columns = self.diagonals.shape, self.b.shape[1]
        sizes = f"n={n} k={width - 1} columns={columns}"
        return f"{self.routine} {self.b.dtype} {sizes} {self.flags} orders={self.orders}"


# Each of these makes a system with a unit diagonal: the diagonals and the right sides.


def dominant(rng, dtype, n, k, columns):
    diagonals = uniform(rng, (k + 1, n), dtype) / (2 * max(k, 1))
    diagonals[0] = 1
    return diagonals, uniform(rng, (n, columns), dtype)


def ill_conditioned(rng, dtype, n, k, columns):
    """Three short stretches each magnify errors nearly 1 / eps times. The solution is moderate, so
    multiplying by the inverse of a block leaves a large residual."""
    diagonals, x = dominant(rng, dtype, n, k, columns)
    length = min(n - 1, 12)
    for start in rng.integers(n - length, size=3 * (n > 1)):
        growth = (0.1 / float(np.finfo(dtype).eps)) ** (1 / length)
        diagonals[1, start : start + length] = growth * rng.uniform(0.8, 1.2, length)
    return diagonals, times(diagonals, x)


def recurrence(rng, dtype, n, k, columns, chain):
    """x[i] = m[i] x[i - d] + b[i], where d is 1 or the band's width. `chain` gives m and b."""
    distance = rng.choice([1, min(k, max(1, n // 8))])
    multipliers, b = chain(rng, np.finfo(dtype), -(-n // distance))
    diagonals = np.zeros((k + 1, n))
    diagonals[0] = 1
    diagonals[distance, : n - distance] = -np.repeat(multipliers, distance)[distance:n]
    return diagonals, np.repeat(b, distance)[:n, None] * (2 + uniform(rng, (n, columns), dtype))


def stretch_of(rng, length):
    return max(1, min(length // 3, rng.choice([5, 45, 700, 20_000])))


def huge_then_tiny(rng, limits, length):
    """The solution is 0 wherever the multipliers are huge: 1e30 in single precision."""
    stretch, huge = max(4, stretch_of(rng, length)), float(limits.max) ** 0.78
    phase = np.arange(length) % (2 * stretch)
    has_source = (phase >= stretch) & (phase < 2 * stretch - 3)
    return np.where(phase < stretch, huge, 1 / huge), 1.0 * has_source


def swinging(rng, limits, length):
    """From one tiny right side the solution swings up and down through most of the range."""
    stretch = stretch_of(rng, length)
    phase = abs((np.arange(length) / stretch + 1) % 2 - 1)
    exponents = 0.75 * limits.maxexp * (2 * phase - 1)
    if stretch == 1:  # one multiplier cannot span all that
        exponents /= 2
    return 2 ** np.diff(exponents, prepend=0), (np.arange(length) == 0) * 2 ** exponents[0]


def growth_on_zeros(rng, limits, length):
    return np.full(length, -3.0), 1.0 * (np.arange(length) >= length - 10)


def differences(rng, dtype, n, k, columns, weights):
    diagonals = np.zeros((k + 1, n))
    weights = weights if k >= len(weights) - 1 else (1, 1)
    diagonals[: len(weights)] = np.array(weights)[:, None]
    return diagonals, uniform(rng, (n, columns), dtype)


def integers(rng, shape, dtype):
    return np.round(3.4 * uniform(rng, shape, dtype))


def unstable(rng, dtype, n, k, columns):
    """Small integers throughout, so substitution is exact, while any error would explode."""
    diagonals = integers(rng, (k + 1, n), dtype)
    diagonals[1] += 5
    diagonals[0] = 1
    return diagonals, times(diagonals, integers(rng, (n, columns), dtype))


def cancelling(rng, dtype, n, k, columns):
    """Each unknown is the exact difference of two numbers that fill the precision."""
    diagonals = np.zeros((k + 1, n))
    diagonals[0], diagonals[1] = 1, 2.0 ** (np.finfo(dtype).nmant - 3)
    return diagonals, times(diagonals, integers(rng, (n, columns), dtype))


# Each of these gives factors for the rows, which become the diagonal.


def ordinary(rng, dtype, n):
    values = uniform(rng, n, dtype)
    return values / abs(values) * 2 ** rng.uniform(-6, 6, n)


def powers_of_two(rng, dtype, n):
    units = [1, -1, 1j, -1j] if np.dtype(dtype).kind == "c" else [1, -1]
    return rng.choice(units, n) * 2.0 ** rng.integers(-3, 4, n)


def some_of_size(size, rng, dtype, n):
    values = ordinary(rng, dtype, n)
    chosen = rng.integers(n, size=min(1 + n // 10, 100))
    values[chosen] = values[chosen] / abs(values[chosen]) * size
    return values


def subnormal(rng, dtype, n):
    return some_of_size(float(np.finfo(dtype).smallest_normal) / 13, rng, dtype, n)


def huge(rng, dtype, n):
    """Their reciprocals are subnormal."""
    return some_of_size(float(np.finfo(dtype).max) / 2.2, rng, dtype, n)


def scale_rows(diagonals, b, factors):
    padded = np.concatenate([factors, np.ones(len(diagonals) - 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, len(factors))
    return diagonals * windows, b * factors[:, None]
