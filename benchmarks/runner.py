"""Runs suites in a worker process, so that a crash loses only the case that caused it."""

import json
import os
import pkgutil
import platform
import re
import sys
import time
import traceback
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .report import duration, read
from .suite import Case, Settings, new_process

SUITES = {
    "cpu-small": "cpu.small:SUITE",
    "cpu-tensors": "tensors:CPU",
    "cpu-mid": "cpu.vendor:MID",
    "cpu-large": "cpu.vendor:LARGE",
    "cpu-batches": "cpu.batches:SUITE",
    "cpu-skinny": "skinny:CPU",
    "cpu-solves": "solves:CPU",
    "cpu-traps": "traps:CPU",
    "cpu-programs": "cpu.programs:SUITE",
    "cpu-jitcost": "jit.costs:CPU",
    "cpu-jit": "jit.cpu:SUITE",
    "cpu-threads": "cpu.threads:SUITE",
    "cpu-dask": "cpu.chunks:SUITE",
    "cpu-nn": "nn:CPU",
    "gpu-small": "gpu.small:SUITE",
    "gpu-tensors": "tensors:GPU",
    "gpu-level1": "gpu.large:LEVEL1",
    "gpu-gemv": "gpu.large:GEMV",
    "gpu-triangular": "gpu.large:TRIANGULAR",
    "gpu-banded": "gpu.banded:SUITE",
    "gpu-mid": "gpu.graphs:MID",
    "gpu-level3": "gpu.large:LEVEL3",
    "gpu-batches": "gpu.batches:SUITE",
    "gpu-skinny": "skinny:GPU",
    "gpu-solves": "solves:GPU",
    "gpu-mixed": "gpu.mixed:SUITE",
    "gpu-traps": "traps:GPU",
    "gpu-offload": "gpu.offload:SUITE",
    "gpu-nn": "nn:GPU",
    "gpu-jitcost": "jit.costs:GPU",
    "gpu-jit": "jit.gpu:SUITE",  # last, since JAX never gives its memory back
}
CRASHES_PER_GROUP = 2  # a new worker takes seconds to start


def run(names: list[str], settings: Settings, only: str, out: Path) -> None:
    """Write NAME.jsonl for each suite: a line that describes it, then a line for each case."""
    out.mkdir(parents=True, exist_ok=True)
    worker = new_process()
    for name in names:
        path, crash = out / f"{name}.jsonl", ""
        path.unlink(missing_ok=True)
        while True:
            lines = len(read(path))
            try:
                worker.submit(run_suite, path, settings, only, crash).result()
                break
            except Exception as error:
                outcome = problem(error)
                worker.shutdown()
                worker = new_process()
            if len(read(path)) == lines:
                append(path, {"group": "the suite", "name": "stopped early", **outcome})
                break
            crash = outcome["error"]
    worker.shutdown()


def run_suite(path: Path, settings: Settings, only: str, crash: str) -> None:
    """Run the cases that `path` lacks. `crash` says how the first of them ended the last worker."""
    name, start = path.stem, time.perf_counter()
    suite = pkgutil.resolve_name(f"{__package__}.{SUITES[name]}")
    cases = [case for case in suite.cases(settings) if re.search(only, f"{case.group} {case.name}")]
    if not cases:
        return
    on_gpu = name.startswith("gpu")
    if on_gpu:
        from .gpu import device
    if not crash:
        machine = f"{device.describe()}; host: {describe_host()}" if on_gpu else describe_host()
        about = {"title": suite.title, "machine": machine, "cases": len(cases), **asdict(settings)}
        targets = [asdict(target) for target in suite.targets]
        append(path, {**about, "targets": targets, "furthest": suite.furthest})
    rows = read(path)[1:]
    crashes = Counter(row["group"] for row in rows if row.get("crashed"))
    for done, case in enumerate(cases[len(rows) :], len(rows) + 1):
        if crash:
            row, crash = {"error": crash, "crashed": True}, ""
            crashes[case.group] += 1
        elif crashes[case.group] >= CRASHES_PER_GROUP:
            row = {"skipped": "this routine keeps crashing"}
        else:
            row = measure(case)
            if on_gpu:
                device.wait()  # raises if a fault has ruined the context, which ends this worker
        append(path, {"group": case.group, "name": case.name, **row})
        times = ", ".join(f"{who} {duration(t)}" for who, t in row.get("seconds", {}).items())
        outcome = times or row.get("skipped") or f"FAILED: {row['error']}"
        print(f"{name} {done}/{len(cases)} {case.group} {case.name}: {outcome}", flush=True)
    print(f"{name} took {time.perf_counter() - start:.1f} s", flush=True)


def measure(case: Case) -> dict[str, Any]:
    try:
        return {"seconds": case.measure()}
    except ModuleNotFoundError as error:
        optional = error.name in {"torch", "dask", "sklearn", "jax", "jax[cuda]"}
        return {"skipped": f"needs {error.name}"} if optional else problem(error)
    except Exception as error:
        return problem(error)


def problem(error: Exception) -> dict[str, Any]:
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
