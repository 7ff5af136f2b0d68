"""Overlap follows NumPy's rule: as if every input were read first."""

import numpy as np
import pytest
from harness import ROUTINES, check, on
from harness.checks import all_given, draw
from harness.tools import assert_close, random
from numpy.testing import assert_array_equal

import blasfacade as bf

ONE_OUTPUT = [name for name in ROUTINES if name not in ("swap", "rot", "rotm", "dsdot", "sdsdot")]
DEVICE_SCALARS = {"alpha_from": "device", "beta_from": "device"}


@pytest.mark.parametrize("order, shift", [("C", 0), ("F", 1), ("C", -1)])
def test_the_output_may_overlap_any_input_or_scalar(backend, order, shift):
    for name in ONE_OUTPUT:
        dtype = ROUTINES[name].dtypes[shift - 1]
        pinned = {"m": 33, "n": 33, "k": 5, "batch": 2, "batched": "both"} | all_given(name, order)
        case = draw(backend, name, dtype, **pinned, **DEVICE_SCALARS)
        for other in case.operands.keys() - {case.target}:
            # An index or a real number inside other data must still be aligned.
            if case.result_dtype.itemsize <= case.dtype.itemsize or shift == 0:
                scalars = DEVICE_SCALARS if other in case.scalars else {}
                check(backend, name, dtype, overlap=(other, shift), **pinned, **scalars)


def test_rotation_scalars_may_be_elements_of_the_vectors(backend):
    x, y = random(300, seed=1), random(300, seed=2)
    u, v = backend.array(x), backend.array(y)
    bf.rot(u, v, u[0, ...], v[0, ...])
    assert_close(backend.numpy(u), x[0] * x + y[0] * y)
    assert_close(backend.numpy(v), x[0] * y - y[0] * x)

    x[0] = -1
    u, v = backend.array(x), backend.array(y)
    bf.rotm(u, v, u[:5])
    assert_close(backend.numpy(u), x[1] * x + x[3] * y)
    assert_close(backend.numpy(v), x[2] * x + x[4] * y)


def test_transposing_in_place(backend):
    a = random((70, 70))
    for transpose in (lambda m: bf.copy(m.T, m), lambda m: bf.geam(m, m, m, 1, 0, trans_a="T")):
        assert_array_equal(backend.numpy(transpose(backend.array(a))), a.T)


@on("numpy", "numpy_vendor", "cupy", "cupy_vendor", "offload")
def test_reversing_in_place(backend):
    x = backend.array(np.arange(1000.0))
    assert_array_equal(backend.numpy(bf.copy(x[::-1], x)), np.arange(1000.0)[::-1])


DISJOINT = {
    "rows": lambda a: (a[1], a[2]),
    "columns": lambda a: (a[:, 1], a[:, 2]),
    "row and column": lambda a: (a[2, 3:], a[3:, 2]),
    "interleaved elements": lambda a: (a[0, ::2], a[0, 1::2]),
    "interleaved rows": lambda a: (a[::2], a[1::2]),
    "blocks side by side": lambda a: (a[:, :4], a[:, 4:]),
    "blocks across the diagonal": lambda a: (a[:3, 3:], a[3:, :3].T),
}
in_place_backends = on("numpy", "numpy_vendor", "torch_cpu", "cupy", "cupy_vendor", "torch_cuda")


@in_place_backends
@pytest.mark.parametrize("order", "CF")
def test_disjoint_parts_of_one_matrix_are_not_staged(backend, order):
    for kind, parts in DISJOINT.items():
        if (kind, order) == ("interleaved rows", "F"):  # no unit stride, so it may be staged
            continue
        want = np.array(np.arange(64.0).reshape(8, 8), order=order)
        a = backend.array(want)
        with bf.options(allow_copies=False):
            bf.axpy(2, *parts(a))
            bf.swap(*parts(a))
        x, y = parts(want)
        x[...], y[...] = 2 * x + y, x.copy()
        assert_array_equal(backend.numpy(a), want, kind)


@in_place_backends
@pytest.mark.parametrize("order", "CF")
def test_factorisation_steps_are_not_staged(backend, order):
    want = np.array(random((9, 9)), order=order)
    a = backend.array(want)
    with bf.options(allow_copies=False):
        bf.ger(a[3:, 2], a[2, 3:], a[3:, 3:], -1)
        bf.gemv(a[4:, :4], a[3, :4], a[4:, 4], -1, 1)
        bf.gemm(a[4:, :4], a[:4, 4:], a[4:, 4:], -1, 1)
        bf.trmm(a[:4, :4], a[:4, 4:], uplo="L")
        bf.scal(a[0, 0, ...], a[1:, 0])
    want[3:, 3:] -= np.outer(want[3:, 2], want[2, 3:])
    want[4:, 4] -= want[4:, :4] @ want[3, :4]
    want[4:, 4:] -= want[4:, :4] @ want[:4, 4:]
    want[:4, 4:] = np.tril(want[:4, :4]) @ want[:4, 4:]
    want[1:, 0] *= want[0, 0]
    assert_close(backend.numpy(a), want, roundings=30)


@in_place_backends
def test_real_overlap_needs_a_copy(backend):
    a, x = backend.array(np.ones((3, 3))), backend.array(np.ones(3))
    with bf.options(allow_copies=False), pytest.raises(bf.ArgumentError, match="^gemv: .*overlap"):
        bf.gemv(a, x, x)
    assert_array_equal(backend.numpy(x), 1)


@in_place_backends
def test_out_inside_the_input_needs_no_permission_to_copy(backend):
    x = backend.array([3.0, 4.0])
    with bf.options(allow_copies=False):
        bf.nrm2(x, out=x[1, ...])
    assert_close(backend.numpy(x), [3, 5])


def test_two_outputs_may_not_overlap(backend):
    values = np.arange(16.0).reshape(4, 4)
    a = backend.array(values)
    calls = {"swap": (), "rot": (0.6, 0.8), "rotm": ([-1.0, 1, 2, 3, 4],)}
    for name, rest in calls.items():
        pairs = [(a[0, :3], a[0, 1:]), (a[1], a[:, 2]), (a[:3, :3], a[1:, 1:])]
        for x, y in pairs + [(a[0], a[0]), (a, a.T)] * (name != "swap"):
            with pytest.raises(bf.ArgumentError, match=f"^{name}: .*overlap"):
                getattr(bf, name)(x, y, *rest)
    assert_array_equal(backend.numpy(a), values)


def test_swapping_a_view_with_itself_does_nothing(backend):
    values = np.arange(16.0).reshape(4, 4)
    a = backend.array(values)
    for x, y in [(a, a), (a[1], a[1]), (a[:, 2], a.T[2]), (a[::2, 1:], a[::2, 1:])]:
        assert bf.swap(x, y) is None
    assert_array_equal(backend.numpy(a), values)


def test_swapping_two_readings_of_the_same_bytes_is_refused(torch):
    x, t = np.ones(3), torch.ones(3, dtype=torch.complex64)
    for pair in [(x, x.view(x.dtype.newbyteorder())), (t, t.conj()), (t, torch._neg_view(t))]:
        with pytest.raises(bf.ArgumentError, match="^swap: .*overlap"):
            bf.swap(*pair)
