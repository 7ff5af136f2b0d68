"""Runs suites in a worker process, so that a crash loses only the rest of one suite."""

import json
import multiprocessing
import os
import pkgutil
import platform
import re
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .report import duration
from .suite import Case, Settings

SUITES = {
    "cpu-small": "cpu.small:SUITE",
    "cpu-large": "cpu.large:SUITE",
    "cpu-programs": "cpu.programs:SUITE",
    "cpu-threads": "cpu.threads:SUITE",
    "cpu-dask": "cpu.chunks:SUITE",
    "cpu-nn": "nn:CPU",
    "gpu-small": "gpu.small:SUITE",
    "gpu-level1": "gpu.large:LEVEL1",
    "gpu-gemv": "gpu.large:GEMV",
    "gpu-triangular": "gpu.large:TRIANGULAR",
    "gpu-banded": "gpu.banded:SUITE",
    "gpu-mid": "gpu.graphs:MID",
    "gpu-level3": "gpu.large:LEVEL3",
    "gpu-cg": "gpu.graphs:CG",
    "gpu-offload": "gpu.offload:SUITE",
    "gpu-nn": "nn:GPU",
}


def run(names: list[str], settings: Settings, only: str, out: Path) -> None:
    """Write NAME.jsonl for each suite: a line that describes it, then a line for each case."""
    out.mkdir(parents=True, exist_ok=True)
    pending = list(names)
    while pending:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
            try:
                while pending:
                    path = out / f"{pending.pop(0)}.jsonl"
                    path.unlink(missing_ok=True)
                    worker.submit(run_suite, path, settings, only).result()
            except Exception as error:
                append(path, {"group": "the suite", "name": "stopped early", **problem(error)})


def run_suite(path: Path, settings: Settings, only: str) -> None:
    name, start = path.stem, time.perf_counter()
    suite = pkgutil.resolve_name(f"{__package__}.{SUITES[name]}")
    cases = [case for case in suite.cases(settings) if re.search(only, f"{case.group} {case.name}")]
    if not cases:
        return
    on_gpu = name.startswith("gpu")
    if on_gpu:
        from .gpu import device
    machine = device.describe() if on_gpu else describe_host()
    targets = [asdict(target) for target in suite.targets]
    append(path, {"title": suite.title, "machine": machine, "targets": targets, **asdict(settings)})
    for done, case in enumerate(cases, 1):
        row = measure(case)
        append(path, row)
        times = ", ".join(f"{who} {duration(t)}" for who, t in row.get("seconds", {}).items())
        outcome = times or row.get("skipped") or f"FAILED: {row['error']}"
        print(f"{name} {done}/{len(cases)} {case.group} {case.name}: {outcome}", flush=True)
        if on_gpu and "error" in row:
            device.wait()  # raises if the fault has ruined the context, which ends this worker
    print(f"{name} took {time.perf_counter() - start:.1f} s", flush=True)


def measure(case: Case) -> dict[str, Any]:
    try:
        outcome: dict[str, Any] = {"seconds": case.measure()}
    except Exception as error:
        outcome = problem(error)
    return {"group": case.group, "name": case.name, **outcome}


def problem(error: Exception) -> dict[str, str]:
    if isinstance(error, ModuleNotFoundError) and error.name in {"torch", "dask", "threadpoolctl"}:
        return {"skipped": f"needs {error.name}"}
    traceback.print_exception(error, limit=-3, file=sys.stderr)
    return {"error": " ".join(f"{type(error).__name__}: {error}".split())}


def append(path: Path, record: dict[str, Any]) -> None:
    with path.open("a") as file:
        print(json.dumps(record), file=file)


def describe_host() -> str:
    import numpy
    import scipy

    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores; Python "
        f"{platform.python_version()}, NumPy {numpy.__version__}, SciPy {scipy.__version__}"
    )
