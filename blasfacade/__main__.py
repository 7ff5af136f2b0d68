"""`python -m blasfacade` shows the back ends, then runs and checks a small job on each."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import blasfacade as bf
from blasfacade._backends.cuda import backend as cuda
from blasfacade._backends.cuda.toolkit import load_cupy

SIZE, BLOCK = 200, 32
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


def _solve_by_vendor(a: Any, b: Any) -> Any:
    """A blocked Cholesky factorisation, all of whose work is the vendor's. Overwrites both."""
    with bf.options(vendor_only=True):
        for k in range(0, len(a), BLOCK):
            block, rest = slice(k, k + BLOCK), slice(k + BLOCK, None)
            for j in range(k, min(k + BLOCK, len(a))):
                below = a[j + 1 : k + BLOCK, j]
                bf.scal(float(a[j, j]) ** -0.5, a[j : k + BLOCK, j])
                bf.syr(below, a[j + 1 : k + BLOCK, j + 1 : k + BLOCK], -1, uplo="L")
            bf.trsm(a[block, block], a[rest, block], uplo="L", side="R", trans="T")
            bf.syrk(a[rest, block], a[rest, rest], -1, 1, uplo="L")
        return bf.trsv(a, bf.trsv(a, b, uplo="L"), uplo="L", trans="T")


def _gpu_count() -> int:
    try:
        return cuda.device_count()
    except bf.BackendError:
        return 0


def _check(device: str, upload: Callable[[Any], Any], vendor: str) -> bool:
    """`upload` copies an array to the device."""
    random = np.random.default_rng(0)
    factor, b = random.standard_normal((SIZE, SIZE)), random.standard_normal(SIZE)
    a = factor @ factor.T + SIZE * np.eye(SIZE)
    passed = True
    for method, solve in [
        ("in-place LU", _solve_by_lu),
        ("conjugate gradients", _solve_by_conjugate_gradients),
        (f"blocked Cholesky by {vendor}", _solve_by_vendor),
    ]:
        x = np.array(solve(upload(a), upload(b)).tolist())
        residual = float(np.linalg.norm(a @ x - b) / np.linalg.norm(b))
        passed &= residual < TOLERANCE
        verdict = "ok" if residual < TOLERANCE else "FAILED"
        print(f"{device}: {method}, n = {SIZE}: relative residual {residual:.1e}, {verdict}")
    return passed


def _main() -> int:
    bf.show_config()
    print()
    passed = _check("CPU", np.array, "SciPy's BLAS")
    for number in range(_gpu_count()):
        try:
            with load_cupy().cuda.Device(number):
                passed &= _check(f"GPU {number}", load_cupy().array, "cuBLAS")
        except RuntimeError as error:  # CuPy's or ours; the other GPUs may still work
            print(f"GPU {number}: FAILED: {error}")
            passed = False
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(_main())
