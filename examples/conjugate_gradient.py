"""Conjugate gradients for a symmetric or Hermitian positive definite system."""

from typing import Any

import numpy as np

import blasfacade as bf


def conjugate_gradient(a: Any, b: Any, tolerance: float = 1e-10, max_steps: int = 1000) -> Any:
    """Return x, once |Ax - b| <= tolerance |b| or after `max_steps` steps."""
    # With alpha = 0, gemv makes zeros in the library and on the device of `a`.
    x, residual, direction, product = (bf.gemv(a, b, alpha=0) for _ in range(4))
    bf.copy(b, residual)
    bf.copy(b, direction)
    square = bf.dotc(residual, residual).item().real
    goal = tolerance**2 * square
    for _ in range(max_steps):
        if square <= goal:
            break
        bf.gemv(a, direction, product)
        step = square / bf.dotc(direction, product).item().real
        bf.axpy(step, direction, x)
        bf.axpy(-step, product, residual)
        previous, square = square, bf.dotc(residual, residual).item().real
        bf.axpby(1, residual, square / previous, direction)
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
