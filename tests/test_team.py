"""The team of threads: how many there are, where they run, and what they survive."""

import ctypes
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness.tools import run_python
from numpy._core import _multiarray_umath
from scipy.linalg import cython_blas

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

LOOPS = Path(__file__).parents[1] / "blasfacade/_backends/cpu/loops"
DRIVER = r"""
    #include <stdio.h>
    #include "internal.h"
    #include "quota.h"
    void *reserve_pool(void) { return NULL; }
    void borrow_pool(void) {}
    void note_pause(void) {}
    int main(void) { printf("%d %d", processor_quota(), processors); }
"""
# Sends the driver's reads of /proc and /sys to the folder in which it runs.
REDIRECTION = r"""
    FILE *__real_fopen(const char *, const char *);
    FILE *__wrap_fopen(const char *path, const char *mode) { return __real_fopen(path + 1, mode); }
"""
UNLIMITED = 2**31 - 1


def build(folder, program, sources, wrapped):
    command = ["cc", f"-I{LOOPS}", f"-I{LOOPS.parents[2] / '_jobs'}", *sources, "-xc", "-"]
    command += [f"-Wl,--wrap={name}" for name in wrapped]
    command += ["-pthread", "-lm", "-o", folder / "driver"]
    subprocess.run(command, input=program, text=True, check=True)
    return folder / "driver"


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    sources = [LOOPS / "quota.c", LOOPS / "threads.c"]
    return build(tmp_path_factory.mktemp("team"), DRIVER + REDIRECTION, sources, ["fopen"])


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


# An OpenBLAS and its clocks. Each letter of the script is 10 ms, and ends in a call of ours:
# "u" after OpenBLAS has had work, "." after it has had none, "p" after a member's pause alone.
# At "_" there is no call. It prints "L" for each loan, and "-" for each call on our own team.
SIMULATION = r"""
    #include <fenv.h>
    #include <pthread.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include "pools.h"
    void find_pool(const char *);
    static long long now = 1e12, awake_until, ran;
    static int used, threads, started;
    static int setting(const char *name, int usual) {
        return getenv(name) ? atoi(getenv(name)) : usual;
    }
    static void wake(void) { awake_until = now + setting("spin", 128) * 1LL * MILLISECOND; }
    static void (*job)(void *);
    static void *worker(void *argument) {
        feclearexcept(FE_ALL_EXCEPT);
        if (used) feraiseexcept(FE_INEXACT);
        job(argument);
        if (fegetround() != FE_TONEAREST) abort();
        used = fetestexcept(FE_INEXACT);
        return NULL;
    }
    static int run(int count, void (*work)(void *), char *arguments, int bytes) {
        pthread_t thread;
        (job = work)(arguments);
        now += setting("wait", 0) * 1LL * MILLISECOND;
        pthread_create(&thread, NULL, worker, arguments + bytes);
        return wake(), pthread_join(thread, NULL);
    }
    static int timeout(void) { return setting("timeout", 0); }
    int is_alone_inside(void) { return setting("alone", 1); }
    void *__wrap_dlopen(const char *path, int flags) { return &now; }
    void *__wrap_dlsym(void *library, const char *name) {
        if (!setting(name, 1)) return NULL;
        if (!strcmp(name, "gotoblas_pthread")) return run;
        if (!strcmp(name, "openblas_thread_timeout")) return timeout;
        return strcmp(name, "blas_cpu_number") ? &started : &threads;
    }
    int __wrap_pthread_getcpuclockid(pthread_t thread, clockid_t *clock) { return *clock = -9, 0; }
    int __wrap_clock_gettime(clockid_t clock, struct timespec *time) {
        long long value = clock == CLOCK_MONOTONIC ? now : (ran += now < awake_until);
        return *time = (struct timespec){value / 1000000000, value % 1000000000}, 0;
    }
    static void work(int rank) { if (rank) fesetround(FE_UPWARD), feraiseexcept(FE_INEXACT); }
    int main(int count, char **arguments) {
        threads = setting("threads", 2), started = setting("started", 1);
        find_pool("");
        for (const char *step = arguments[1]; *step; step++, now += 10 * MILLISECOND) {
            if (*step == 'u') used = !setting("exact", 0), wake();
            if (*step == 'p' || now < awake_until) note_pause();
            Pool *pool = *step == '_' ? NULL : reserve_pool(2);
            if (pool) borrow_pool(pool, work, 2);
            putchar(*step == '_' ? '_' : pool ? 'L' : '-');
        }
    }
"""


@pytest.fixture(scope="module")
def loans(tmp_path_factory):
    wrapped = ["dlopen", "dlsym", "clock_gettime", "pthread_getcpuclockid"]
    built = build(tmp_path_factory.mktemp("pools"), SIMULATION, [LOOPS.parent / "pools.c"], wrapped)

    def run(script, **settings):
        environment = {name: str(value) for name, value in settings.items()}
        return subprocess.check_output([built, script], env=environment, text=True)

    return run


@pytest.mark.parametrize(
    "script, expected",
    [
        ("." * 300, "-+"),
        ("u" * 300, "-{,5}L+"),
        ("u" * 10 + "u......." * 30, "-{,5}L+"),
        ("u" * 10 + "u____________" * 30, "-{,5}[L_]+"),
        ("u" * 10 + "." * 300, "-{,5}L{,20}-+"),
        ("u" * 10 + "." * 50 + "u" * 50, "-{,5}L{,20}-+L{50}"),
        ("u" * 10 + "_" * 50 + "u" * 50, "-{,5}L+_+L{50}"),
        ("p" * 300, "-+L{,5}-+"),
    ],
    ids=["asleep", "in turns", "seldom", "slowly", "ended", "resumed", "after a rest", "strangers"],
)
def test_a_pool_is_borrowed_only_while_openblas_has_work_for_it(loans, script, expected):
    assert re.fullmatch(expected, loans(script))


@pytest.mark.parametrize("spin", [30, 250, 500])
def test_loans_never_keep_a_pool_awake_for_good(loans, spin):
    assert "L" not in loans("u" * 10 + "." * 500, spin=spin)[200:]


def test_work_that_leaves_no_sign_gets_few_loans(loans):
    assert loans("u" * 1000, exact=1).count("L") < 20


@pytest.mark.parametrize("wait", [3, 1000])
def test_a_pool_that_keeps_callers_waiting_is_seldom_borrowed(loans, wait):
    waited = loans("u" * 1000, wait=wait).count("L") * wait
    assert 0 < waited <= 1000


@pytest.mark.parametrize(
    "setting",
    [
        {"gotoblas_pthread": 0},
        {"blas_cpu_number": 0},
        {"blas_server_avail": 0},
        {"openblas_thread_timeout": 0},
        {"timeout": 4},
        {"threads": 1},
        {"started": 0},
        {"alone": 0},
    ],
    ids=str,
)
def test_a_pool_that_is_absent_limited_or_shared_is_left_alone(loans, setting):
    assert loans("u" * 100, **setting) == "-" * 100


def shows_pool(module):
    return hasattr(ctypes.CDLL(module.__file__), "gotoblas_pthread")


needs_pool = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2 or not shows_pool(cython_blas),
    reason="needs two processors, and SciPy on an OpenBLAS with threads of its own",
)
IN_TURNS = """
        import os
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])  # with room, nobody fights
        import threading, warnings, numpy as np, scipy.linalg
        from pathlib import Path
        workers = set(os.listdir("/proc/self/task")) - {str(os.getpid())}
        import blasfacade as bf
        warnings.simplefilter("ignore", DeprecationWarning)
        a = np.random.default_rng(0).standard_normal((500, 500))
        b, first = a[:200, :200].copy(), bf.gemv(a, a[0], trans="T")
        c = b.copy()  # ThreadSanitizer cannot see that OpenBLAS is done with what gets freed
        others = {"gemm": lambda: bf.gemm(b, b, c), "LU": lambda: scipy.linalg.lu_factor(b)}
        others["NumPy"] = lambda: np.matmul(b, b, c)

        def take_turns(other, times):
            for _ in range(times):
                others[other]()
                assert np.array_equal(bf.gemv(a, a[0], trans="T"), first)
"""
TWO_EACH = {"BLASFACADE_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}


@needs_pool
@pytest.mark.parametrize("other", ["gemm", "LU", "NumPy"])
def test_openblas_workers_take_our_pieces_and_the_bits_stay_the_same(other):
    if Path("/proc/self/stat").read_text().split()[9] == "0":
        pytest.skip("needs counts of page faults")
    if other == "NumPy" and not shows_pool(_multiarray_umath):
        pytest.skip("this NumPy's BLAS hides its threads")
    program = f"""{IN_TURNS}
        import mmap

        def faults():  # they show who has touched fresh memory
            stats = [Path(f"/proc/self/task/{{each}}/stat").read_text() for each in workers]
            return sum(int(stat.split()[9]) for stat in stats)

        take_turns("{other}", 20)
        for _ in range(3000):
            others["{other}"]()  # on busy cores loans are rare, so no other call may take this one
            before = faults()
            bf.scal(2, np.frombuffer(mmap.mmap(-1, 2**22)))
            if faults() > before:
                take_turns("{other}", 20)
                print("borrowed", flush=True)
                os._exit(0)  # which frees nothing that OpenBLAS has written
    """
    assert run_python(program, **TWO_EACH) == "borrowed\n"


@needs_pool
def test_loans_survive_forks_limits_other_callers_and_exit():
    program = f"""{IN_TURNS}
        from threadpoolctl import ThreadpoolController
        for limit in (2, 1, 2):
            with ThreadpoolController().select(internal_api="openblas").limit(limits=limit):
                take_turns("LU", 200)
        caller = threading.Thread(target=take_turns, args=("gemm", 100))
        caller.start()
        take_turns("LU", 100)
        caller.join()

        def keep_calling():
            while True:
                bf.gemv(a, a[0])

        threading.Thread(target=keep_calling, daemon=True).start()
        for _ in range(3):
            take_turns("gemm", 50)
            if (child := os.fork()) == 0:
                take_turns("gemm", 50)
                os._exit(0)
            print(os.waitpid(child, 0)[1], flush=True)
        for _ in range(100):
            others["LU"]()
    """
    assert run_python(program, **TWO_EACH).split() == ["0"] * 3
