"""As typed_user.py, with PyTorch's own annotations."""

from typing import assert_type

import torch

import blasfacade as bf


def use(a: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    assert_type(bf.gemv(a, x, x, bf.dot(x, x), x[0], dtype=torch.float32), torch.Tensor)
    assert_type(bf.isamax(x), int)
    bf.nrm2(x).item()
    bf.sgemm(a, a).astype(float)  # type: ignore[union-attr]
    return bf.gemv(a, bf.zeros_like(x) + bf.nrm2(a, axis=0) / bf.nrm2(x)).cpu()
