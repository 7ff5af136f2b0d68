"""Arithmetic in higher precision that carries its own rounding-error bound."""

import math

import numpy as np
import scipy.sparse

WIDER = {"f": np.float64, "F": np.complex128, "d": np.longdouble, "D": np.clongdouble}


class Exact:
    """A formula's `value`, the same formula on absolute values (`size`), and its roundings."""

    def __init__(self, value, size, roundings=0):
        self.value, self.size, self.roundings = value, size, roundings

    @classmethod
    def of(cls, array):
        return cls(array.astype(WIDER[array.dtype.char]), abs(array).astype(np.float64))

    def tolerance(self, dtype):
        """n roundings cost at most n u `size`, and almost surely a small multiple of sqrt(n) u.

        The second bound (Higham and Mary, 2019) keeps one dropped term of a long sum visible.
        Using eps = 2u leaves room for complex products.
        """
        growth = min(self.roundings, 4 * math.sqrt(self.roundings))
        return (growth + 3 * bool(growth)) * float(np.finfo(dtype).eps) * self.size

    @property
    def shape(self):
        return self.value.shape

    def rearranged(self, move):
        return Exact(move(self.value), move(self.size), self.roundings)

    def __getitem__(self, index):
        return self.rearranged(lambda array: array[index])

    @property
    def T(self):
        return self.rearranged(lambda array: array.T if array.ndim < 3 else array.swapaxes(1, 2))

    def conj(self):
        return Exact(self.value.conj(), self.size, self.roundings)

    def op(self, trans):
        return self if trans == "N" else self.T if trans == "T" else self.T.conj()

    def __neg__(self):
        return Exact(-self.value, self.size, self.roundings)

    def __add__(self, other):
        roundings = max(self.roundings, other.roundings) + 1
        return Exact(self.value + other.value, self.size + other.size, roundings)

    def __mul__(self, other):
        roundings = self.roundings + other.roundings + 1
        return Exact(self.value * other.value, self.size * other.size, roundings)

    def __matmul__(self, other):
        terms = self.shape[-1]
        if scipy.sparse.issparse(self.value):
            terms = np.diff(self.value.tocsr().indptr).max(initial=0)
        roundings = self.roundings + other.roundings + terms
        return Exact(self.value @ other.value, self.size @ other.size, roundings)

    def sum(self):
        return Exact(np.sum(self.value), np.sum(self.size), self.roundings + np.size(self.value))

    def sqrt(self):
        return Exact(np.sqrt(self.value.real), np.sqrt(self.size), self.roundings + 1)

    def abs1(self):
        """|re| + |im|"""
        value = abs(self.value.real) + abs(self.value.imag)
        return Exact(value, value.astype(np.float64), self.roundings + 1)

    def solve(self, b, lower):
        """By substitution, for a triangular matrix whose diagonal dominates by a factor of 2."""
        a = self.value.toarray() if scipy.sparse.issparse(self.value) else self.value
        x, n = np.array(b.value), len(a)
        for i in range(n) if lower else reversed(range(n)):
            known = slice(0, i) if lower else slice(i + 1, n)
            x[i] = (x[i] - a[i, known] @ x[known]) / a[i, i]
        # Such a matrix has a Skeel condition number of at most 3.
        size = 3 * abs(x).max(axis=0, initial=0).astype(np.float64)
        return Exact(x, np.broadcast_to(size, x.shape), b.roundings + n + 2)
