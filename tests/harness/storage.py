"""Triangular, symmetric and band matrices in dense, band and packed storage."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse

from . import layouts
from .exact import Exact

LONG_SQUARES = [(300,), (385,), (513,), (513,), (1025,)]
LONG_BANDS = [(513,), (1025,), (1100,)]
BANDWIDTHS = (0, 1, 1, 2, 3, 4, 8, 17, 40)


@dataclass
class Cells:
    """Cell c of the stored array holds A[i[c], j[c]], if used[c]."""

    name: str
    shape: tuple
    i: np.ndarray
    j: np.ndarray
    used: np.ndarray

    @property
    def diagonal(self):
        return self.used & (self.i == self.j)

    def matrix(self, stored, mirror=None):
        """The full matrix. `mirror` makes the other triangle from the stored one."""
        i, j, values = self.i[self.used], self.j[self.used], stored[self.used]
        if mirror:
            off = i != j
            i, j = np.concatenate([i, j[off]]), np.concatenate([j, i[off]])
            values = np.concatenate([values, mirror(values[off])])
        if self.name == "ab":
            return Exact.of(scipy.sparse.csr_array((values, (i, j)), self.shape))
        full = np.zeros(self.shape, stored.dtype)
        full[i, j] = values
        return Exact.of(full)

    def input(self, case, values=None, used=None):
        """Record the stored array as an input and return its values."""
        rank = self.i.ndim
        layout = case.layout(self.name, layouts.BY_RANK[rank], rank, broadcasts=values is None)
        properties = {"used": self.used if used is None else used}
        properties["unread"] = case.is_host_zero("alpha")
        return case.operand(self.name, self.i.shape, layout, values, **properties)


def band(m, n, kl, ku):
    row, j = np.indices((kl + ku + 1, n))
    i = row - ku + j
    return Cells("ab", (m, n), i, j, (i >= 0) & (i < m))


def triangle(case, name, n=None):
    """Draw `uplo`, and the order unless given. `name` ("a", "c", "ab", "ap") says the storage."""
    upper = case.flag("uplo", "UL") == "U"
    if n is None:
        (n,) = case.sizes("n", long=LONG_BANDS if name == "ab" else LONG_SQUARES)
    if name == "ab":
        k = case.choose("k", BANDWIDTHS)
        return band(n, n, k * (not upper), k * upper)
    if name == "ap":
        j, i = np.tril_indices(n) if upper else np.triu_indices(n)
    else:
        i, j = np.indices((n, n))
    return Cells(name, (n, n), i, j, i <= j if upper else i >= j)


def symmetric(case, cells, hermitian):
    stored = cells.input(case)
    if hermitian:
        stored = np.where(cells.diagonal, stored.real, stored)
    return cells.matrix(stored, np.conj if hermitian else np.asarray)


def triangular(case, cells, for_solving):
    unit, values = case.flag("diag", "NU") == "U", None
    if for_solving:  # the diagonal dominates each row and column, by a factor of 2
        values = case.random(cells.i.shape, case.dtype)
        terms = max(1, len(values) - 1 if cells.name == "ab" else cells.shape[0] - 1)
        values *= np.where(cells.diagonal, 4, 1 / (3 * terms)).astype(case.real_dtype)
    stored = cells.input(case, values, cells.used & ~(cells.diagonal & unit))
    return cells.matrix(np.where(cells.diagonal & unit, 1, stored))


def updated(case, cells, update, hermitian, beta=None, has_terms=True):
    """The stored triangle of `update` + beta * the output."""
    name = cells.name
    old = case.output(name, *cells.i.shape, beta=beta, used=cells.used)
    output = case.operands[name]
    new = update[cells.i, cells.j] + old
    if hermitian and case.is_complex:
        idle = (case.scalars["alpha"] == 0 or not has_terms) and case.scalars.get("beta", 1) == 1
        if idle and (case.on_device("alpha") or case.on_device("beta")):
            # Only the GPU knows that there is nothing to do, so leave no junk to disagree about.
            output.values = np.where(cells.diagonal, output.values.real, output.values)
        elif idle:
            return new
        output.real_cells = cells.diagonal
        new.value = np.where(cells.diagonal, new.value.real, new.value)
    return new
