"""The messages for a newcomer's mistakes, and calls that look like SciPy's."""

import importlib
import re
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import blas
from scipy.sparse.linalg import LinearOperator

import blasfacade as bf
from blasfacade import nn

A, X = np.eye(2), np.ones(2)


@pytest.mark.parametrize(
    "name, values, named, start",
    [
        ("dgemv", (1.0, A, X), {}, "a, x, y=None, alpha=1, beta=0, *, trans='N'"),
        ("dgemm", (1, A, A), {}, "a, b, c=None"),
        ("dger", (np.float64(1), X, X), {}, "x, y, a=None"),
        ("daxpy", (X, X), {}, "alpha, x, y"),
        ("daxpy", (X, X), {"a": 2}, "alpha, x, y"),
        ("dtrsv", (A, X), {"lower": 1}, "a, x, *, uplo"),
        ("dsyrk", (1.0, A), {}, "a, c=None"),
    ],
)
def test_scipys_arguments_get_the_right_ones(name, values, named, start):
    getattr(blas, name)(*[v.copy() if np.ndim(v) else v for v in values], **named)
    with pytest.raises(TypeError, match=f"^{name}.*the arguments are \\({re.escape(start)}.*SciPy"):
        getattr(bf, name)(*values, **named)


def test_other_errors_do_not_blame_scipy():
    for call in (lambda: bf.dgemv(A, X.astype("f")), lambda: bf.ddot(X, X, out=X[0])):
        with pytest.raises(bf.DTypeError) as caught:
            call()
        assert "SciPy" not in str(caught.value)


def test_a_list_is_told_to_become_an_array():
    with pytest.raises(bf.DTypeError, match=r"^gemv: x is of type list.*numpy.array\(x, dtype\)"):
        bf.gemv(A, [1.0, 2.0])
    with pytest.raises(bf.DTypeError, match=r"^scal: alpha .*numpy.array\(alpha, dtype\)"):
        bf.scal((1, 2), X.copy())


def test_an_element_as_an_output():
    h = np.zeros(3)
    with pytest.raises(bf.DTypeError, match=r"^nrm2: out .*h\[k, \.\.\.\]"):
        bf.nrm2(X, out=h[1])
    with pytest.raises(bf.DTypeError, match=r"^potrf: info .*h\[k, \.\.\.\]"):
        bf.potrf(A.copy(), uplo="L", info=np.zeros(2, "int32")[0])
    bf.asum(X, out=h[1, ...])
    assert_array_equal(h, [0, 2, 0])


@pytest.mark.parametrize(
    "module, kind, remedy",
    [
        ("scipy.sparse", "csr_array", "a.toarray()"),
        ("pandas", "DataFrame", "a.to_numpy()"),
        ("xarray", "DataArray", "a.data"),
    ],
)
def test_a_container_is_told_its_way_out(module, kind, remedy):
    a = getattr(pytest.importorskip(module), kind)(2 * A)
    with pytest.raises(bf.DTypeError, match=f"^gemv: a is of type {kind}.*{re.escape(remedy)}"):
        bf.gemv(a, X)
    with pytest.raises(bf.DTypeError, match=f"^scal: alpha .*alpha{re.escape(remedy[1:])}"):
        bf.scal(a, A.copy())
    with pytest.raises(bf.BlasError, match=f"{re.escape(remedy[1:])}|bf.callback"):
        bf.jit(bf.nrm2)(a)
    assert_array_equal(bf.gemv(eval(remedy), X), [2, 2])


def test_the_probe_of_a_linear_operator():
    """It is made here, because SciPy 1.18 swallows the error."""
    with pytest.raises(bf.DTypeError, match="^gemv: x is int8.*LinearOperator.*dtype="):
        bf.gemv(A, np.zeros(2, "int8"))
    assert_array_equal(LinearOperator((2, 2), lambda x: bf.gemv(A, x), dtype=float) @ X, X)


@pytest.mark.parametrize("module", ["", ".nn", ".dask", ".torch"])
def test_pythons_own_error_names_the_routine(module):
    pytest.importorskip(module[1:] if module in (".dask", ".torch") else "numpy")
    package = importlib.import_module(f"blasfacade{module}")
    for name in package.__all__:
        if name.islower() or name == "LSTM":
            with pytest.raises(TypeError, match=rf"^{name}(\.__init__)?\(\) got an unexpected"):
                getattr(package, name)(nonsense=1)


def test_rot_overwrites_where_scipy_copies():
    x, y, param = np.array([1.0, 2]), np.array([3.0, 4]), np.array([-1.0, 1, 2, 3, 4])
    for name, rest in (("drot", (0.6, 0.8)), ("drotm", (param,))):
        before, want = [x.copy(), y.copy()], getattr(blas, name)(x, y, *rest)
        assert_array_equal([x, y], before)
        assert getattr(bf, name)(x, y, *rest) is None
        assert_allclose([x, y], want)


@pytest.mark.parametrize(
    "name, inputs, output",
    [
        ("dgemv", {"a": A, "x": X}, "y"),
        ("dger", {"x": X, "y": X}, "a"),
        ("dgemm", {"a": A, "b": A}, "c"),
    ],
)
def test_a_call_by_keywords_overwrites_where_scipy_copies(name, inputs, output):
    given = np.zeros(2 if output == "y" else (2, 2), order="F")
    want = getattr(blas, name)(alpha=2, **inputs, **{output: given})
    assert not given.any()
    getattr(bf, name)(alpha=2, **inputs, **{output: given})
    assert_array_equal(given, want)


def test_swap_rotg_and_rotmg_return_something_else():
    x, y = np.array([1.0]), np.array([2.0])
    assert_array_equal(blas.dswap(x, y), [[2], [1]])
    assert bf.dswap(x, y) is None
    assert_array_equal([x, y], [[1], [2]])
    assert_allclose(bf.drotg(3, -4), [*blas.drotg(3, -4), -5])
    assert_allclose(bf.drotmg(1, 2, 3, 4)[3], blas.drotmg(1, 2, 3, 4))


def test_the_version_is_the_one_that_is_shown(capsys):
    bf.show_config()
    assert re.fullmatch(r"\d+\.\d+\.\d+\S*", bf.__version__)
    assert capsys.readouterr().out.startswith(f"blasfacade {bf.__version__},")


def test_routines_can_be_weakly_referenced():
    for routine in (bf.gemv, bf.dgemv, nn.tanh):
        assert weakref.ref(routine)() is routine
    gate = nn.Gate(A, A, X)
    layer = nn.LSTM(forget=gate, cell=gate, output=gate)
    step = weakref.WeakMethod(layer.step)
    assert step() == layer.step
    del layer
    assert step() is None
