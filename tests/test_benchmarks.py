"""The benchmark command runs, reports failures and judges targets. No test looks at a real time."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from scipy.linalg import blas

import blasfacade as bf

ROOT = Path(__file__).parent.parent


def benchmarks(*arguments, script=None):
    start = [script] if script else ["-m", "benchmarks"]
    command = [sys.executable, *start, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", check=False)


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()[1:]]


@pytest.mark.parametrize("kind", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_every_case_runs_and_agrees_with_its_peers(kind, tmp_path):
    done = benchmarks(kind, "--quick", "--no-plots", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    saved = list(tmp_path.glob("*.jsonl"))
    assert len(saved) >= 6
    if kind == "cpu":
        timed = {row["name"] for row in rows(tmp_path / "cpu-small.jsonl")}
        wrapped = {name for name in dir(blas) if type(getattr(blas, name)) is type(blas.dgemv)}
        assert timed == wrapped & set(dir(bf))
    for path in saved:
        assert f"## {path.stem}:" in (tmp_path / "summary.md").read_text("utf-8")
        assert all("skipped" in row or row["seconds"]["blasfacade"] > 0 for row in rows(path))
    summary = (tmp_path / "summary.md").read_text("utf-8")
    if ": needs " not in summary and kind == "cpu":
        assert not re.search(r"^\| [^|]+ \| 0 [| ]*$", summary, re.M), "a figure has no case"


FAULTY = """
import os, sys
sys.path.insert(0, os.getcwd())
import blasfacade as bf
from benchmarks.__main__ import main

bf.scal = lambda alpha, x: x
bf.symv = lambda *_, **__: os._exit(1)
if __name__ == "__main__":
    sys.exit(main())
"""


def test_a_wrong_result_and_a_crash_are_reported_and_the_rest_still_runs(tmp_path):
    (script := tmp_path / "faulty.py").write_text(FAULTY)
    only = "--only", "float64 (dscal|daxpy|dsymv|dsyr)$|nrm2 float32"
    arguments = "cpu-small", "cpu-large", *only, "--quick", "--no-plots", "--out", tmp_path
    assert benchmarks(*arguments, script=script).returncode == 1
    wrong, right, crash, after = rows(tmp_path / "cpu-small.jsonl")
    assert "is wrong" in wrong["error"]
    assert "seconds" in right
    assert (crash["name"], crash["crashed"]) == ("dsymv", True)
    assert "seconds" in after
    assert ["seconds" in row for row in rows(tmp_path / "cpu-large.jsonl")] == [True]


OVERSHOOTING = """
import os, sys
sys.path.insert(0, os.getcwd())
import blasfacade as bf
from benchmarks.__main__ import main
from benchmarks.calls.problem import ROUTINES

def overshoot(routine, output):
    def call(*arguments, **named):
        result = routine(*arguments, **named)
        if not arguments:
            named[output][...] = 1.125 * named[output] + (named[output].dtype.kind == "i")
        return result
    return call

for name, routine in ROUTINES.items():
    if name not in ("gemm", "copy"):  # these measure the limits
        setattr(bf, name, overshoot(getattr(bf, name), routine.operands.split()[-1].split(":")[0]))
if __name__ == "__main__":
    sys.exit(main())
"""


def test_the_check_of_every_random_call_can_fail(tmp_path):
    (script := tmp_path / "faulty.py").write_text(OVERSHOOTING)
    benchmarks("cpu-traps", "--quick", "--no-plots", "--out", tmp_path, script=script)
    found = rows(tmp_path / "cpu-traps.jsonl")
    assert len({row["group"] for row in found}) > 35
    for row in found:
        assert ("is wrong" in row.get("error", "")) == (row["group"] not in ("gemm", "copy")), row


def test_a_seed_decides_the_random_calls(tmp_path):
    def names(seed):
        arguments = "--quick", "--no-plots", "--out", tmp_path, "--shapes-seed", seed
        assert benchmarks("cpu-traps", *arguments).returncode == 0
        return [row["name"] for row in rows(tmp_path / "cpu-traps.jsonl")]

    assert names(1) == names(1) != names(2)


def test_the_page_lists_the_cases_furthest_from_the_limit(tmp_path):
    times = {
        "near": {"ceiling": 0.9},
        "far": {"ceiling": 0.1, "vendor": 3},
        "mid": {"ceiling": 0.5},
    }
    records = [{"title": "T"}] + [
        {"group": "gemm", "name": name, "seconds": {"blasfacade": 1, **others}}
        for name, others in times.items()
    ]
    (tmp_path / "gpu-traps.jsonl").write_text("\n".join(map(json.dumps, records)))
    (page := tmp_path / "page.md").write_text("<!-- gpu-traps furthest-2 --><!-- end -->")
    benchmarks("--render", "--no-plots", "--out", tmp_path, "--page", page)
    listed = "| gemm far | 1 s | 10.0% | 3.00 |\n| gemm mid | 1 s | 50.0% |  |\n\n<!-- end -->"
    assert page.read_text().endswith(listed)


def test_saved_results_become_verdicts_a_plot_and_a_page(tmp_path):
    pytest.importorskip("matplotlib")
    targets = [
        {"text": "mean", "against": ["ceiling"], "at_least": 0.45, "of": "mean"},
        {"text": "each", "against": ["cuBLAS", "PyTorch"], "at_least": 0.97},
    ]
    times = {"a": (1, 2, 3, 1), "b": (4, 8, 2, 1)}
    names = "blasfacade", "cuBLAS", "PyTorch", "ceiling"
    records = [{"title": "T", "machine": "M", "targets": targets}] + [
        {"group": "square gemv", "name": name, "seconds": dict(zip(names, each, strict=True))}
        for name, each in times.items()
    ]
    (tmp_path / "gpu-gemv.jsonl").write_text("\n".join(map(json.dumps, records)))
    (docs := tmp_path / "docs").mkdir()
    page = docs / "page.md"
    partly_measured = "<!-- gpu-gemv gpu-mid figures -->\nkept\n<!-- end -->\n"
    block = "<!-- gpu-gemv machine figures -->\nold\n<!-- end -->\n"
    page.write_text(f"{partly_measured}{block}![](gpu-gemv.png)")

    assert benchmarks("--render", "--out", tmp_path, "--page", page).returncode == 0
    text = page.read_text("utf-8")
    assert text.startswith(partly_measured)
    assert "old" not in text
    assert "\nM.\n" in text
    assert "| `gemv`, square | 2 | 50% | cuBLAS, PyTorch | 1.00 | 1 | 0.50: square gemv b |" in text
    assert "missed" not in text
    summary = (tmp_path / "summary.md").read_text("utf-8")
    assert "| mean | 2 | 0.50 | 0.25 (square gemv b) | met |" in summary
    assert "| each | 2 | 1.00 | 0.50 (square gemv b) | **missed** in 1 |" in summary
    assert (docs / "gpu-gemv.png").read_bytes().startswith(b"\x89PNG")


def test_the_page_says_from_which_size_offload_pays(tmp_path):
    ours = {("gemm", "1"): 0.5, ("gemm", "2"): 2, ("gemm", "4"): 0.9, ("gemv", "4"): 3}
    records = [{"title": "T"}] + [
        {"group": group, "name": size, "seconds": {"blasfacade": time, "CPU": 1}}
        for (group, size), time in ours.items()
    ]
    (tmp_path / "gpu-offload.jsonl").write_text("\n".join(map(json.dumps, records)))
    (page := tmp_path / "page.md").write_text("<!-- gpu-offload pays --><!-- end -->")
    benchmarks("--render", "--no-plots", "--out", tmp_path, "--page", page)
    assert "- gemm pays from n = 4.\n- gemv does not pay at n = 4.\n" in page.read_text()


@pytest.mark.parametrize("arguments", [["gpu-nothing"], ["--only", "("], ["--render"]], ids=str)
def test_bad_arguments_get_a_message(arguments, tmp_path):
    done = benchmarks(*arguments, "--no-plots", "--out", tmp_path)
    assert done.returncode == 2
    assert "error:" in done.stderr
    assert "Traceback" not in done.stderr
