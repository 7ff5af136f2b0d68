"""Conjugate gradients on a sparse matrix, whose own library multiplies in a callback."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import scipy.sparse
from conjugate_gradient import conjugate_gradient

import blasfacade as bf

SPARSE_MODULES = {"NumPy": "scipy.sparse", "CuPy": "cupyx.scipy.sparse"}


def product_with(a: Any) -> Callable[[Any, Any], None]:
    """For `conjugate_gradient`. Keep the result for further solves: a new one is recorded anew."""

    def multiply(x: Any, y: Any) -> None:
        y[...] = a @ x

    return partial(bf.callback, multiply)


def poisson_matrix(side: int) -> Any:
    """The five-point Laplacian on a square grid."""
    line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side))
    return scipy.sparse.kronsum(line, line, "csr")


def main() -> None:
    from libraries import libraries

    a = poisson_matrix(100)
    b = np.random.default_rng(0).standard_normal(a.shape[0])
    for name, send, fetch in libraries():
        matrix = import_module(SPARSE_MODULES[name]).csr_matrix(a)
        x = fetch(conjugate_gradient(product_with(matrix), send(b)))
        print(f"{name}: |Ax - b| / |b| = {bf.nrm2(a @ x - b) / bf.nrm2(b):.1e}")


if __name__ == "__main__":
    main()
