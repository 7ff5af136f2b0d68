"""Who runs which job, and the right result on both sides of wherever that changes."""

import numpy as np
import pytest
from harness import DTYPES, check, on
from harness.checks import all_given
from harness.routes import edges, route_of, thresholds
from harness.tools import untouched_zeros

import blasfacade as bf

OWN, VENDOR = ("own",), ("vendor",)


def ways(*arguments, **keywords):
    return tuple(
        step for step in route_of(*arguments, **keywords) if step in ("own", "vendor", "stage")
    )


def test_edges_are_found_exactly():
    assert edges(lambda n: (n > 5, n > 1000, n > 1001), 2, 10**6) == [5, 1000, 1001]


@on("numpy", "cupy", "cupy_unmeasured")
def test_level_3_is_the_vendors_unless_it_has_one_vector(backend):
    a, b = backend.ones((300, 300), "float64"), backend.ones((300, 300), "float64")
    assert ways(bf.gemm, a, b) == ways(bf.trsm, a, b, uplo="L") == VENDOR
    as_gemv = route_of(bf.gemv, a, b[:, 0])
    assert route_of(bf.gemm, a, b[:, :1]) == route_of(bf.gemm, b[:, :1].T, a.T) == as_gemv
    assert route_of(bf.trmm, a, b[:, :1], uplo="L") == route_of(bf.trmv, a, b[:, 0], uplo="L")


@on("numpy", "numpy_vendor")
def test_skinny_level_3_is_ours_on_a_cpu_with_wide_loops(backend):
    tall, large = np.ones((30_000, 8)), np.eye(1000)
    small, few = np.eye(8), np.ones((1000, 3))
    has_wide_loops = ways(bf.gemv, large, few[:, 0]) == OWN
    assert {
        ways(bf.gemm, tall.T, tall),
        ways(bf.gemm, tall, small),
        ways(bf.gemm, few, few.T),
        ways(bf.gemm, large, few),
        ways(bf.syrk, tall.T, small.copy(), uplo="L"),
        ways(bf.symm, large, few, uplo="L"),
        ways(bf.trsm, small, tall, uplo="L", side="R"),
        ways(bf.trsm, large, few, uplo="L"),
    } == {OWN if has_wide_loops else VENDOR}


@on("numpy_vendor", "cupy_vendor", "cupy_unmeasured")
def test_the_vendor_gets_what_it_can_do_by_the_rules(backend):
    a, (x, y) = backend.ones((9, 9), "complex64"), backend.ones((2, 9), "complex64")
    assert ways(bf.axpy, 2j, x, y) == ways(bf.gemv, a, x) == ways(bf.dotc, x, y) == VENDOR
    assert ways(bf.scal, 0, x) == ways(bf.axpy, 2, x, y) == ways(bf.iamax, x) == OWN
    assert ways(bf.gemv, a, x, trans="C") == OWN  # BLAS cannot conjugate without transposing


@on("numpy", "numpy_vendor", "cupy", "cupy_vendor")
def test_own_code_is_preferred_to_staging_unless_the_vendor_is_asked_for(backend):
    a, x = backend.ones((9, 18), "float64")[:, ::2], backend.ones((9,), "float64")
    staged = ("stage", "own", "vendor")
    assert ways(bf.gemv, a, x) == (staged if backend.name.endswith("vendor") else OWN)


@on("numpy_vendor")
def test_openblas_gets_nothing_that_it_would_get_wrong(backend):
    a, b = np.eye(40), np.ones((40, 40))
    assert ways(bf.trsm, a, b, uplo="U") == VENDOR
    a[39, 39] = 1e-310
    assert ways(bf.trsm, a, b, uplo="U") == OWN
    x = untouched_zeros(10**6, "float32")
    assert (ways(bf.asum, x[:100]), ways(bf.asum, x)) == (VENDOR, OWN)


@on("cupy_vendor", "cupy_unmeasured")
def test_faulty_versions_of_cublas_are_spared_their_faults(backend):
    is_faulty = backend.name == "cupy_unmeasured"
    a, x = backend.ones((2, 4_000_000), "float32", "F"), backend.ones((2,), "float32")
    assert ways(bf.gemv, a, x, trans="T") == (OWN if is_faulty else VENDOR)
    assert ways(bf.gemv, a[:, :1000], x, trans="T") == VENDOR
    assert (backend.numpy(bf.gemv(a, x, trans="T")) == 2).all()

    # A batch stride of 0 is kept from it.
    stack, shared = backend.ones((5, 40, 40), "float32"), backend.ones((40, 40), "float32")
    calls = [step for step in route_of(bf.gemm_batched, shared, stack) if step.startswith("cublas")]
    assert calls == ([] if is_faulty else ["cublasSgemmStridedBatched_64"])


# A routine, the size that grows and how far, and its other sizes.
SWEEPS = [
    *[(name, "n", 400_000, {}) for name in ("scal", "axpy", "dotc", "nrm2", "asum", "iamax")],
    *[
        (name, "n", 1100, {})
        for name in ("hemv", "hpmv", "trmv", "tpmv", "trsv", "tpsv", "her", "hpr2")
    ],
    *[(name, "n", 70_000, {"k": 2}) for name in ("gbmv", "hbmv", "tbmv")],
    *[(name, "k", 70, {"n": 300}) for name in ("gbmv", "hbmv", "tbmv", "tbsv")],
    ("tbmv", "n", 800, {"k": 20}),
    *[(name, "n", 150_000, {"m": 3}) for name in ("gemv", "gerc")],
    *[(name, "m", 150_000, {"n": 3}) for name in ("gemv", "gerc")],
]


@on("numpy", "numpy_vendor", "cupy")
@pytest.mark.parametrize("name, size, high, sizes", SWEEPS, ids=str)
def test_both_sides_of_each_threshold(backend, name, size, high, sizes):
    for dtype, order in zip(DTYPES, "FCCF", strict=True):
        layouts = all_given(name, order) | {"trans": "N", "uplo": "U"}
        found = thresholds(backend, name, dtype, size, high, order, **sizes)
        for value in {2, *found, *(edge + 1 for edge in found)}:
            pinned = sizes | {size: value}
            if name == "gbmv":
                pinned |= {"m": pinned["n"], "kl": 0, "ku": pinned["k"]}
            check(backend, name, dtype, **pinned, **layouts)
