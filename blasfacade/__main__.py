"""`python -m blasfacade` shows the back ends, then runs and checks a small job on each."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import blasfacade as bf
from blasfacade._backends.cuda import backend as cuda
from blasfacade._backends.cuda.toolkit import load_cupy

SIZE = 200
TOLERANCE = 1e-12


def _solve_by_lu(a: Any, b: Any) -> Any:
    """Overwrites both. The matrix must need no pivoting."""
    for k in range(len(a) - 1):
        # Column k becomes the multipliers: dividing by the pivot is a 1 x 1 triangular solve.
        bf.trsm(a[k : k + 1, k : k + 1], a[k + 1 :, k : k + 1], uplo="U", side="R")
        bf.ger(a[k + 1 :, k], a[k, k + 1 :], a[k + 1 :, k + 1 :], -1)
    return bf.trsv(a, bf.trsv(a, b, uplo="L", diag="U"), uplo="U")


def _solve_by_conjugate_gradients(a: Any, residual: Any) -> Any:
    """Overwrites the right-hand side. The matrix must be positive definite."""
    x, direction = bf.scal(0, residual.copy()), residual.copy()
    squared = float(bf.dot(residual, residual))
    target = squared * (TOLERANCE / 100) ** 2
    for _ in range(len(a)):
        product = bf.gemv(a, direction)
        step = squared / float(bf.dot(direction, product))
        bf.axpy(step, direction, x)
        bf.axpy(-step, product, residual)
        previous, squared = squared, float(bf.dot(residual, residual))
        if squared <= target:
            break
        bf.axpby(1, residual, squared / previous, direction)
    return x


def _devices() -> Iterator[tuple[str, Callable[[Any], Any]]]:
    """Each one's name, and a function that copies an array to it."""
    yield "CPU", np.array
    try:
        count = cuda.device_count()
    except bf.BackendError:
        return
    for number in range(count):
        with load_cupy().cuda.Device(number):
            yield f"GPU {number}", load_cupy().array


def _main() -> int:
    bf.show_config()
    random = np.random.default_rng(0)
    factor, b = random.standard_normal((SIZE, SIZE)), random.standard_normal(SIZE)
    a = factor @ factor.T + SIZE * np.eye(SIZE)
    solvers = {"in-place LU": _solve_by_lu, "conjugate gradients": _solve_by_conjugate_gradients}
    passed = True
    print()
    for device, upload in _devices():
        for method, solve in solvers.items():
            x = np.array(solve(upload(a), upload(b)).tolist())
            residual = float(np.linalg.norm(a @ x - b) / np.linalg.norm(b))
            passed &= residual < TOLERANCE
            verdict = "ok" if residual < TOLERANCE else "FAILED"
            print(f"{device}: {method}, n = {SIZE}: relative residual {residual:.1e}, {verdict}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(_main())
