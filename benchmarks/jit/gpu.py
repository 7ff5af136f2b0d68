"""Whole algorithms under `bf.jit` on the GPU. Each peer has its own case, so it fails alone."""

import os
from collections.abc import Iterator
from functools import partial
from typing import Any

from ..baselines import torch_conjugate_gradient
from ..gpu import device
from ..gpu.machine import gpu, tensors
from ..machine import TORCH
from ..report import CEILING
from ..suite import Call, Case, Settings, Suite, Target
from .programs import UNDECORATED, measure_cg, measure_chain, measure_lu, undecorated_solver

JAX = "JAX"
NEW_ADDRESSES = 1000  # far more than a record keeps graphs for


def torch_solver(a: Any, b: Any, tolerance: float, steps: int) -> Call:
    """In a CUDA graph. It is told the number of steps, and spared the stopping test."""
    torch, operands = tensors(a, b)
    solve = partial(torch_conjugate_gradient, *operands, steps)
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    device.wait()
    with torch.cuda.stream(side):
        solve()  # cuBLAS sets itself up for this stream outside the capture
    device.wait()
    with torch.cuda.graph(graph, stream=side):
        x = solve()

    def replay() -> Any:
        graph.replay()
        return x

    return replay


def jax_solver(a: Any, b: Any, tolerance: float, steps: int) -> Call:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # or it takes most of the GPU's memory
    import jax
    from jax.scipy.sparse.linalg import cg

    jax.config.update("jax_enable_x64", True)
    if jax.default_backend() != "gpu":
        raise ModuleNotFoundError(name="jax[cuda]")
    operands = jax.device_put((a.get(), b.get()))
    solve = jax.jit(lambda a, b: cg(a, b, tol=tolerance)[0])
    # Its own threads queue the work, so waiting for the device would not be enough.
    return lambda: solve(*operands).block_until_ready()


def cases(settings: Settings) -> Iterator[Case]:
    machine = gpu(settings)
    n = 24 if settings.quick else 1000
    yield Case("LU", f"{n}", partial(measure_lu, machine, n, 1))
    yield Case("LU at new addresses", f"{n}", partial(measure_lu, machine, n, NEW_ADDRESSES))
    yield Case("chain", "", partial(measure_chain, machine))
    n, steps = (96, 20) if settings.quick else (1024, 200)
    for peer, solver in {
        UNDECORATED: undecorated_solver,
        TORCH: torch_solver,
        JAX: jax_solver,
    }.items():
        yield Case("CG step", f"{n}, {peer}", partial(measure_cg, machine, n, steps, peer, solver))


SUITE = Suite(
    "Whole algorithms under jit on the GPU, in float64",
    cases,
    (
        Target("Conjugate gradients: 8 x undecorated", (UNDECORATED,), 8, only="^CG.*undec"),
        Target("Conjugate gradients: 3 x PyTorch in a graph", (TORCH,), 3, only=TORCH),
        Target("Conjugate gradients: 3 x JAX", (JAX,), 3, only=JAX),
        Target("Pivoted LU: 6 x undecorated", (UNDECORATED,), 6, only=r"^LU \d"),
        Target("Pivoted LU at new addresses", (UNDECORATED,), only="^LU at"),
        Target("The chain: 85% of the ceiling", (CEILING,), 0.85, only="^chain"),
    ),
)
