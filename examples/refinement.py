"""Iterative refinement: a factorisation in single precision, and a solution in double."""

from typing import Any

import numpy as np

import blasfacade as bf


@bf.jit
def refined_solution(a: Any, b: Any, max_steps: int = 30) -> tuple[Any, Any]:
    """Return the x of Ax = b for float64 arrays, and the number of steps that it took.

    Only the factors, which take half the memory of `a`, and the corrections are in float32. If
    the condition number is not well under 10^7, the steps reach `max_steps`, or x is NaN.
    """
    factors = bf.copy(a, bf.zeros_like(a, dtype="float32"), dtype="float32")
    pivots = bf.getrf(factors)
    x, residual = bf.zeros_like(b), bf.copy(b, bf.zeros_like(b))
    correction = bf.zeros_like(b, dtype="float32")
    goal = float(np.finfo(float).eps) * bf.nrm2(a)

    def step(state: tuple[Any, Any]) -> tuple[Any, Any]:
        steps, size = state
        # With a norm of 1, the residual stays within float32's range however small it gets.
        bf.axpby(1 / size, residual, 0, correction, dtype="float64")
        bf.getrs(factors, pivots, correction)
        bf.axpy(size, correction, x, dtype="float64")
        bf.gemv(a, x, bf.copy(b, residual), -1, 1)
        return steps + 1, bf.nrm2(residual)

    def is_rough(state: tuple[Any, Any]) -> Any:
        return state[1] > goal * bf.nrm2(x)

    steps, _ = bf.while_loop(is_rough, step, (0, bf.nrm2(b)), max_steps=max_steps)
    return x, steps


def main() -> None:
    from libraries import libraries

    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((500, 500)), rng.standard_normal(500)
    for name, send, fetch in libraries():
        x, steps = refined_solution(send(a), send(b))
        error = bf.nrm2(a @ fetch(x) - b) / bf.nrm2(b)
        print(f"{name}: after {steps} steps, |Ax - b| / |b| = {error:.1e}")


if __name__ == "__main__":
    main()
