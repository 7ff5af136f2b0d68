"""A bank of Kalman filters, as one program for NumPy arrays, CuPy arrays and tensors."""

from typing import Any, NamedTuple

import numpy as np

import blasfacade as bf


class Model(NamedTuple):
    """x' = F x + noise of covariance Q, and z = H x + noise of covariance R, for all filters."""

    f: Any
    q: Any
    h: Any
    r: Any


@bf.jit
def step(model: Model, x: Any, p: Any, z: Any) -> None:
    """Advance every filter, and correct it by its row of the measurements `z`.

    The states `x` (count, n) and their covariances `p` (count, n, n) are updated in place.
    """
    f, q, h, r = model
    bf.copy(bf.gemv(f, x), x)
    fp = bf.gemm(f, p)
    bf.gemm(fp, f, bf.geam(q, q, p, 1, 0), 1, 1, trans_b="T")  # P = F P F' + Q

    residual = bf.axpby(1, z, -1, bf.gemv(h, x))
    hp, s = bf.gemm(h, p), bf.zeros_like(z, (len(z), *r.shape))
    bf.gemm(hp, h, bf.geam(r, r, s, 1, 0), 1, 1, trans_b="T")  # S = H P H' + R
    # With S = L L' and W = inv(L) H P, the gain is W' inv(L), and P loses W' W.
    bf.potrf(s, uplo="L")
    bf.trsm(s, hp, uplo="L")
    bf.trsv(s, residual, uplo="L")
    bf.gemv(hp, residual, x, 1, 1, trans="T")
    bf.gemm(hp, hp, p, -1, 1, trans_a="T")


def tracking_problem(count: int, steps: int) -> tuple[Model, Any, Any, Any]:
    """Points that drift in space: the model, first states and covariances, and noisy positions."""
    rng = np.random.default_rng(0)
    f = np.eye(6) + 0.1 * np.eye(6, k=3)
    model = Model(f, 1e-4 * np.eye(6), np.eye(3, 6), 0.01 * np.eye(3))
    start, velocity = rng.standard_normal((2, count, 3))
    positions = start + 0.1 * np.arange(1, steps + 1)[:, None, None] * velocity
    measured = positions + 0.1 * rng.standard_normal(positions.shape)
    return model, np.zeros((count, 6)), np.tile(np.eye(6), (count, 1, 1)), measured


def plain_step(library: Any, model: Model, x: Any, p: Any, z: Any) -> tuple[Any, Any]:
    """The same step in the expressions of NumPy, CuPy or PyTorch. Returns the new x and p."""
    f, q, h, r = model
    x, p = x @ f.T, f @ p @ f.T + q
    hp = h @ p
    gain = library.linalg.solve(hp @ h.T + r, hp).swapaxes(1, 2)
    return x + (gain @ (z - x @ h.T)[..., None])[..., 0], p - gain @ hp


def main() -> None:
    from libraries import libraries

    model, x, p, measured = tracking_problem(10_000, 20)
    want = x, p
    for z in measured:
        want = plain_step(np, model, *want, z)
    for name, send, fetch in libraries():
        sent, states, covariances = Model(*map(send, model)), send(x), send(p)
        for z in measured:
            step(sent, states, covariances, send(z))
        error = bf.nrm2(fetch(states) - want[0]) / bf.nrm2(want[0])
        print(f"{name}: |x - plain x| / |x| = {error:.1e}")


if __name__ == "__main__":
    main()
