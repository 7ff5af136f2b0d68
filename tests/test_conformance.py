"""Every routine against its formula, over dtypes, flags, layouts, scalars and sizes."""

import pytest
from harness import DTYPES, ROUTINES, check_sample, on

# Cases per routine and dtype. Each back end draws a different sample.
CASES = {
    "numpy": 60,
    "numpy_vendor": 30,
    "torch_cpu": 15,
    "cupy": 40,
    "cupy_vendor": 20,
    "torch_cuda": 10,
    "offload": 6,
}
# These have the most routes or flags.
WEIGHTS = {"gemv": 3, "gemm": 2, "gerc": 2, "trmm": 2, "trsm": 2, "gemm_batched": 2, "geam": 2}


@pytest.mark.parametrize("name", ROUTINES)
def test_conforms(backend, name, silent):
    check_sample(backend, name, DTYPES, CASES[backend.name] * WEIGHTS.get(name, 1))


@on("numpy", "numpy_vendor")
@pytest.mark.parametrize("name", ROUTINES)
def test_plain_calls_conform(backend, name, silent):
    """Ordinary views and Python numbers, which most routines take by a shortcut."""
    sources = {f"{scalar}_from": "python" for scalar in ("alpha", "beta", "c", "s")}
    check_sample(backend, name, DTYPES, 12, views="direct", **sources)
