"""threadpoolctl's limits reach the package's own threads."""

import sys

import pytest
from harness.tools import run_python

ALONE = {"OPENBLAS_NUM_THREADS": "1", "BLASFACADE_NUM_THREADS": "4"}
CALLS = {
    "level 1": "assert bf.nrm2(np.ones(2**22)) == 2**11",
    "batch": "assert (bf.gemv(np.ones((2**17, 4, 4)), np.ones(4)) == 4).all()",
    "ctc": "nn.ctc_loss(np.zeros((400, 8, 300)), [[1, 2]] * 8)",
}


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
@pytest.mark.parametrize(
    "imports, user_api, call",
    [
        ("threadpoolctl, blasfacade", "blas", "level 1"),
        ("blasfacade, threadpoolctl", "blas", "ctc"),
        ("blasfacade, threadpoolctl", None, "batch"),
    ],
)
def test_threads_are_started_only_up_to_the_limit(imports, user_api, call):
    program = f"""
        import os, {imports}, numpy as np, blasfacade as bf
        from blasfacade import nn
        def started():
            before = len(os.listdir("/proc/self/task"))
            {CALLS[call]}
            return len(os.listdir("/proc/self/task")) - before
        for limit in (1, 2):
            with threadpoolctl.threadpool_limits(limit, user_api={user_api!r}):
                print(started())
        with threadpoolctl.threadpool_limits(1, user_api="openmp"):
            print(started())
    """
    assert run_python(program, **ALONE).split() == ["0", "1", "2"]


def test_it_is_listed_once_with_its_version():
    program = """
        import blasfacade as bf, threadpoolctl
        def ours():
            found = threadpoolctl.ThreadpoolController().select(internal_api="blasfacade")
            (info,) = found.info()
            assert (info["user_api"], info["version"]) == ("blas", bf.__version__)
            print(info["num_threads"])
            return found
        for limit in (1000, 0):
            with ours().limit(limits=limit):
                ours()
    """
    assert run_python(program, **ALONE).split() == ["4", "64", "4", "4"]


def test_a_limit_may_change_during_calls():
    program = """
        import itertools, threading, numpy as np, blasfacade as bf, threadpoolctl
        found = threadpoolctl.ThreadpoolController().select(internal_api="blasfacade")
        done = threading.Event()
        def keep_changing():
            for limit in itertools.takewhile(lambda _: not done.is_set(), itertools.cycle([1, 5])):
                found.lib_controllers[0].set_num_threads(limit)
        threading.Thread(target=keep_changing, daemon=True).start()
        a, x = np.ones((1200, 1200)), np.ones(1200)
        for _ in range(20):
            assert bf.dot(a, a) == a.size
            assert (bf.gemv(a, x, trans="T") == 1200).all()
            assert (bf.symv(a, x, uplo="U") == 1200).all()
            assert (bf.gemm(a, a[:, :3]) == 1200).all()
            assert bf.trsv(a, x.copy(), uplo="L").tolist() == [1] + [0] * 1199
        done.set()
    """
    run_python(program, **ALONE)


def test_it_is_optional():
    program = """
        import sys
        sys.modules["threadpoolctl"] = None
        import numpy as np, blasfacade as bf
        print(bf.asum(np.ones(3)))
    """
    assert run_python(program) == "3.0\n"
