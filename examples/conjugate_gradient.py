"""Conjugate gradients for a symmetric or Hermitian positive definite system."""

from functools import partial
from typing import Any

import numpy as np

import blasfacade as bf


@bf.jit
def conjugate_gradient(a: Any, b: Any, tolerance: float = 1e-10, max_steps: int = 1000) -> Any:
    """Return x, once |Ax - b| <= tolerance |b| or after `max_steps` steps.

    `a` is a matrix, or a function `a(x, y)` that writes Ax into y.
    """
    multiply = a if callable(a) else partial(bf.gemv, a)
    x, product = bf.zeros_like(b), bf.zeros_like(b)
    residual, direction = bf.copy(b, bf.zeros_like(b)), bf.copy(b, bf.zeros_like(b))

    def step(square: Any) -> Any:
        multiply(direction, product)
        length = square / bf.dotc(direction, product).real
        bf.axpy(length, direction, x)
        bf.axpy(-length, product, residual)
        new = bf.dotc(residual, residual).real
        bf.axpby(1, residual, new / square, direction)
        return new

    first = bf.dotc(b, b).real
    goal = tolerance**2 * first
    # The test is strict, so a residual of zero is never divided by.
    bf.while_loop(lambda square: square > goal, step, first, max_steps=max_steps)
    return x


def positive_definite_system(n: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    factor = rng.standard_normal((n, n))
    return factor @ factor.T / n + np.eye(n), rng.standard_normal(n)


def main() -> None:
    from libraries import libraries

    a, b = positive_definite_system(1000)
    for name, send, fetch in libraries():
        x = fetch(conjugate_gradient(send(a), send(b)))
        print(f"{name}: |Ax - b| / |b| = {bf.nrm2(a @ x - b) / bf.nrm2(b):.1e}")


if __name__ == "__main__":
    main()
