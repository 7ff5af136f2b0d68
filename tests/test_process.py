"""Importing, configuration and threads."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy
from harness import DTYPES, backends, check_sample
from harness.tools import run_python

import blasfacade as bf


def test_host_work_imports_no_optional_library():
    program = """
        import sys
        import numpy as np
        import blasfacade as bf
        with bf.monitor() as watch:
            bf.gemv(np.eye(2), np.ones(2))
        watch.query("blocking")
        print(*{"cupy", "torch", "jax", "dask"} & sys.modules.keys())
    """
    assert run_python(program).split() == []


def test_show_config_gives_versions_or_reasons(capsys):
    bf.show_config()
    shown = capsys.readouterr().out
    assert scipy.__version__ in shown
    if backends.why_no_gpu():
        assert "CuPy" in shown or "driver" in shown
    else:
        assert sys.modules["cupy"].__version__ in shown
        assert "cuBLAS" in shown


def test_show_config_gives_the_remedy_for_two_thread_pools_until_it_is_taken(capsys, monkeypatch):
    if scipy.show_config(mode="dicts")["Build Dependencies"]["blas"]["name"] != "scipy-openblas":
        pytest.skip("this SciPy has no OpenBLAS of its own")
    monkeypatch.delenv("OPENBLAS_THREAD_TIMEOUT", raising=False)
    bf.show_config()
    assert "OPENBLAS_THREAD_TIMEOUT=4" in capsys.readouterr().out
    monkeypatch.setenv("OPENBLAS_THREAD_TIMEOUT", "4")
    bf.show_config()
    assert "OPENBLAS_THREAD_TIMEOUT" not in capsys.readouterr().out


def test_without_cupy_the_remedy_is_given():
    program = """
        import sys
        sys.modules["cupy"] = None
        import numpy as np
        import blasfacade as bf
        bf.show_config()
        x = np.ones(2)
        try:
            with bf.options(offload=0):
                bf.scal(2, x)
        except bf.BackendError as error:
            print("refused:", error, x)
    """
    shown, refusal = run_python(program).split("refused:")
    assert "CuPy" in shown
    assert "CuPy" in refusal
    assert "install" in refusal
    assert "[1. 1.]" in refusal


def test_threads_call_at_once(backend):
    barrier = threading.Barrier(3, timeout=60)

    def work(names):
        barrier.wait()
        for name in names:
            check_sample(backend, name, DTYPES, 3, views="any")

    names = ["gemv", "dotc", "gerc", "iamax", "trsm", "nrm2"]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(work, [names, names, names[::-1]])) == [None] * 3


@pytest.mark.parametrize(
    "call",
    [
        lambda a: bf.gemm(a[:200], a[200:400], a[400:600, :200], trans_b="T"),
        lambda a: bf.gemm(a[:2], a),
        lambda a: bf.gemv(a[1:], a[1], a[0, 1:]),
        lambda a: bf.axpy(2, a[:500], a[500:]),
        lambda a: bf.nrm2(a),
        lambda a: bf.iamax(a.reshape(-1)),
    ],
    ids=["gemm", "flat gemm", "gemv", "axpy", "nrm2", "iamax"],
)
def test_long_calls_release_the_gil(call):
    a, interrupted, finished = np.zeros((1000, 1000)), [], []

    def work():
        for _ in range(500):
            if not interrupted:
                call(a)
        finished.append(True)

    # With so long an interval, this thread runs again only when the other lets go of the GIL.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread = threading.Thread(target=work)
        thread.start()
        interrupted.append(not finished)
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert interrupted == finished == [True]
