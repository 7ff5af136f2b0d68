"""The lasso by coordinate descent, beside scikit-learn's compiled loop."""

import warnings
from functools import partial
from typing import Any

import numpy as np

import blasfacade as bf

from ..suite import OURS, Call, Seconds, require_close, time_calls

SKLEARN, SCREENING = "scikit-learn", "scikit-learn, screening"
SWEEPS = 20


@bf.jit
def lasso(a: Any, y: Any, penalty: float, sweeps: int) -> Any:
    """Sweeps from w = 0 towards the minimum of |y - Aw|^2 / 2 + penalty |w|_1."""
    w, residual = bf.zeros_like(y, a.shape[1]), bf.copy(y, bf.zeros_like(y))
    squares = bf.dot(a, a, axis=0)

    def sweep(done: Any) -> Any:
        for j, column in enumerate(a.T):
            fit = bf.dot(column, residual) + w[j] * squares[j]
            shrunk = bf.where(fit < -penalty, fit + penalty, 0)
            new = bf.where(fit > penalty, fit - penalty, shrunk) / squares[j]
            bf.axpy(w[j] - new, column, residual)
            w[j] = new
        return done + 1

    bf.while_loop(lambda done: done < sweeps, sweep, 0, max_steps=sweeps)
    return w


def measure(rows: int, columns: int) -> Seconds:
    import sklearn
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import enet_path

    rng = np.random.default_rng(0)
    a = np.asfortranarray(rng.standard_normal((rows, columns)))
    y, alpha = (a[:, :20] * rng.standard_normal(20)).sum(axis=1), 0.1

    # This is what Lasso.fit calls, without its checks and copies.
    path = partial(enet_path, a, y, l1_ratio=1, alphas=np.array([alpha]), precompute=False)

    def peer(**how: bool) -> Any:
        _, w, _, (sweeps,) = path(
            max_iter=SWEEPS, tol=0, check_input=False, return_n_iter=True, **how
        )
        if sweeps != SWEEPS:
            raise AssertionError(f"{SKLEARN} stopped after {sweeps} sweeps")
        return w[:, 0]

    calls: dict[str, Call] = {OURS: partial(lasso, a, y, alpha * rows, SWEEPS), SKLEARN: peer}
    # Later versions skip the features that the duality gap rules out, unless they are told not to.
    if tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 8):
        calls |= {SKLEARN: partial(peer, do_screening=False), SCREENING: peer}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        require_close(OURS, calls[OURS](), calls[SKLEARN]())
        return time_calls(calls, rounds=3, streak=4, rest=True)
