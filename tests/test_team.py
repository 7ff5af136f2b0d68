"""The team of threads: how many there are, where they run, and what they survive."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness.tools import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

LOOPS = Path(__file__).parents[1] / "blasfacade/_backends/cpu/loops"
DRIVER = r"""
    #include <stdio.h>
    #include "internal.h"
    #include "quota.h"
    int main(void) { printf("%d %d", processor_quota(), processors); }
"""
# Sends the driver's reads of /proc and /sys to the folder in which it runs.
REDIRECTION = r"""
    FILE *__real_fopen(const char *, const char *);
    FILE *__wrap_fopen(const char *path, const char *mode) { return __real_fopen(path + 1, mode); }
"""
UNLIMITED = 2**31 - 1


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    built = tmp_path_factory.mktemp("team") / "driver"
    command = [
        "cc",
        f"-I{LOOPS}",
        f"-I{LOOPS.parents[2] / '_jobs'}",
        LOOPS / "quota.c",
        LOOPS / "threads.c",
    ]
    command += ["-xc", "-", "-pthread", "-lm", "-Wl,--wrap=fopen", "-o", built]
    subprocess.run(command, input=DRIVER + REDIRECTION, text=True, check=True)
    return built


@pytest.fixture
def budget(driver, tmp_path):
    """The quota and the number of threads, on a machine with these control groups."""

    def run(groups, files, **environment):
        files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
        for name, text in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        shown = subprocess.check_output(driver, cwd=tmp_path, env=environment)
        return tuple(map(int, shown.split()))

    return run


def version_1(group, quota, period=100000):
    return {f"cpu/{group}/cpu.cfs_quota_us": quota, f"cpu/{group}/cpu.cfs_period_us": period}


@pytest.mark.parametrize(
    "groups, files, quota",
    [
        (None, {}, UNLIMITED),
        ("0::/", {}, UNLIMITED),
        ("0::/", {"cpu.max": "max 100000"}, UNLIMITED),
        ("0::/", {"cpu.max": "1000 100000"}, 1),
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "200001 100000"}, 3),
        ("0::/", {"cpu.max": "200000 50000"}, 4),
        ("0::/", {"cpu.max": "17592186044415 1000"}, UNLIMITED),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "300000 100000"}, 3),
        ("0::/a/b", {"a/b/cpu.max": "500000 100000", "cpu.max": "400000 100000"}, 4),
        ("0::/a/b:c d", {"a/b:c d/cpu.max": "100000 100000", "a/cpu.max": "400000 100000"}, 1),
        ("0::/a/b", {"a/c/cpu.max": "100000 100000", "a/b/c/cpu.max": "100000 100000"}, UNLIMITED),
        ("1:cpu:/a\n0::/", version_1("a", -1), UNLIMITED),
        ("2:cpuacct,cpu:/a/b\n0::/", version_1("a/b", -1) | version_1("a", 125000, 50000), 3),
        ("2:cpu,cpuacct:/docker/1f", version_1("", 50000), 1),
        ("3:cpuset:/a\n2:cpuacct:/a\n1:cpu:/b", version_1("a", 1000) | version_1("b", 500000), 5),
        ("nonsense\n0::/", {"cpu.max": "100000 0"}, UNLIMITED),
    ],
)
def test_the_default_number_of_threads_honours_the_quota(budget, groups, files, quota):
    assert budget(groups, files) == (quota, min(quota, len(os.sched_getaffinity(0)), 64))


@pytest.mark.parametrize("name, threads", [("BLASFACADE", 5), ("OPENBLAS", 1), ("OMP", 1)])
def test_only_our_own_setting_overrides_the_quota(budget, name, threads):
    setting = {f"{name}_NUM_THREADS": "5"}
    assert budget("0::/", {"cpu.max": "100000 100000"}, **setting) == (1, threads)


@pytest.mark.parametrize("narrowed", ["before", "after"])
def test_members_get_the_mask_that_the_process_had_at_import(narrowed):
    everywhere = os.sched_getaffinity(0)
    if len(everywhere) < 2:
        pytest.skip("needs two processors")
    program = f"""
        import os, threading
        threading.Thread().start()  # ThreadSanitizer starts a thread of its own with the first
        if {narrowed == "before"}:
            os.sched_setaffinity(0, [{min(everywhere)}])
        import numpy as np, blasfacade as bf
        os.sched_setaffinity(0, [{max(everywhere)}])
        others = set(os.listdir("/proc/self/task"))
        bf.nrm2(np.ones(2**20))
        for member in set(os.listdir("/proc/self/task")) - others:
            print(sorted(os.sched_getaffinity(int(member))))
    """
    mask = [min(everywhere)] if narrowed == "before" else sorted(everywhere)
    assert run_python(program, BLASFACADE_NUM_THREADS="3").splitlines() == [str(mask)] * 2


def test_callers_share_the_team_while_the_process_forks():
    program = """
        import os, threading, warnings, numpy as np, blasfacade as bf
        from concurrent.futures import ThreadPoolExecutor
        warnings.simplefilter("ignore", DeprecationWarning)
        x, done = np.ones(2**16), threading.Event()

        def call(_):
            y, calls = np.zeros_like(x), 0
            while calls < 20 or not done.is_set():
                calls += 1
                assert bf.nrm2(bf.axpy(1, x, y)) == calls * 2**8

        with ThreadPoolExecutor(2) as pool:
            callers = pool.map(call, range(2))
            for _ in range(10):
                if (child := os.fork()) == 0:
                    os._exit(int(bf.nrm2(x) != 2**8))
                print(os.waitpid(child, 0)[1], flush=True)
            done.set()
            list(callers)
    """
    assert run_python(program, BLASFACADE_NUM_THREADS="4").split() == ["0"] * 10
