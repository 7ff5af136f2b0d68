"""Runs Netlib's BLAS testers, from Debian's libblas-test, on blasfacade."""

import argparse
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from interface import ROUTINES

HERE = Path(__file__).resolve().parent
TESTERS = [f"xblat{level}{prefix}" for level in "231" for prefix in "zcds"]  # slowest first


def build_library(work: Path) -> None:
    lines = [f"ROUTINE({routine.result}, {name})\n" for name, routine in ROUTINES.items()]
    (work / "routines.h").write_text("".join(lines))
    include, folder, version = sysconfig.get_config_vars("INCLUDEPY", "LIBDIR", "LDVERSION")
    command = ["gcc", "-shared", "-fPIC", HERE / "library.c", "-o", work / "libblas.so.3"]
    command += [f'-DPYTHON="{sys.executable}"', f"-I{work}", f"-I{include}"]
    command += [f"-L{folder}", f"-Wl,-rpath,{folder}", f"-lpython{version}"]
    subprocess.run(command, check=True)


def run_tester(tester: Path, work: Path, environment: dict[str, str], limit: float) -> bool:
    """A tester exits with 0 whatever it finds, so its report is read."""
    level, prefix = tester.name[-2:]
    settings = "" if level == "1" else tester.with_name(f"{prefix}blat{level}.in").read_text()
    # We take no sizes, increments or leading dimensions, so none can be illegal.
    settings = re.sub(r"(?m)^T(?=.*ERROR EXITS)", "F", settings)
    start = time.monotonic()
    process = subprocess.run(
        ["timeout", str(limit), tester],
        input=settings,
        cwd=work,
        env=environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    summaries = work.glob(f"{prefix}blat{level}.out")
    report = process.stdout + "".join(path.read_text() for path in summaries)
    if level == "1":
        wanted, passed = report.count("Test of subprogram number"), report.count("- PASS -")
    else:
        wanted, passed = settings.count("F FOR NO TEST"), report.count("PASSED THE COMPUTATIONAL")
    good = process.returncode == 0 and passed == wanted > 0
    verdict = f"{passed} of {wanted} routines passed in {time.monotonic() - start:.0f} s"
    if not good:
        verdict += f"; FAILED, with exit status {process.returncode}:\n{report[-4000:]}"
    print(f"{tester.name}: {verdict}\n", end="", flush=True)
    return good


def main() -> int:
    parser = argparse.ArgumentParser(prog="python tests/netlib", description=__doc__)
    parser.add_argument("folder", type=Path, help="the testers, their inputs, and any libraries")
    parser.add_argument("--gpu", action="store_true", help="use CuPy's arrays, not NumPy's")
    parser.add_argument("--vendor-only", action="store_true", help="set that option")
    parser.add_argument("--only", nargs="+", choices=TESTERS, default=TESTERS, metavar="TESTER")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="testers at a time")
    parser.add_argument("--limit", type=float, default=600, help="seconds for each tester")
    options = parser.parse_args()
    folder = options.folder.resolve()
    if not all((folder / tester).exists() for tester in options.only):
        parser.error(f"{folder} lacks the testers; install or unpack Debian's libblas-test")

    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(options.jobs) as pool:
        work = Path(name)
        build_library(work)
        # Ours comes first, since the folder may hold another libblas.so.3.
        libraries = [name, str(folder), os.environ.get("LD_LIBRARY_PATH")]
        environment = os.environ | {
            "LD_LIBRARY_PATH": os.pathsep.join(filter(None, libraries)),
            "PYTHONPATH": os.pathsep.join(sys.path),
            "OPENBLAS_NUM_THREADS": "1",
            "GFORTRAN_UNBUFFERED_ALL": "1",  # a crash leaves the report so far
            "NETLIB_LIBRARY": "cupy" if options.gpu else "numpy",
            "NETLIB_VENDOR_ONLY": str(options.vendor_only),
        }
        jobs = [
            pool.submit(run_tester, folder / tester, work, environment, options.limit)
            for tester in options.only
        ]
        results = [job.result() for job in jobs]
    print(f"netlib: {results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
