"""What mypy makes of users' programs. It reports a needless ignore, so wrong calls must fail."""

import importlib.util
import inspect
import string
import subprocess
import sys
import typing
from pathlib import Path

import numpy as np
import pytest
from test_names import SIGNATURES, STANDARD

import blasfacade as bf

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    if not importlib.util.find_spec("mypy"):
        pytest.skip("mypy is not installed")
    command = [sys.executable, "-m", "mypy", "--config-file", PROGRAMS / "mypy.ini"]
    command += ["--cache-dir", tmp_path_factory.mktemp("mypy")]

    def run(*files):
        done = subprocess.run(
            [*command, *files], cwd=PROGRAMS.parents[1], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def calls_of(name):
    """With each of its parameters, in order and by name; and with one that it lacks."""
    parameters = inspect.signature(getattr(bf, name)).parameters.values()
    named = ", ".join(f"{each.name}=v" for each in parameters)
    in_order = [f"{each.name}=v" if each.kind == each.KEYWORD_ONLY else "v" for each in parameters]
    yield f"bf.{name}({named})"
    yield f"bf.{name}({', '.join(in_order)})"
    if "dtype=" not in named:
        yield f"bf.{name}({named}, dtype=v)  # type: ignore"


def test_mypy_accepts_right_calls_and_rejects_wrong_ones(check, tmp_path):
    lines = ["from typing import Any", "import blasfacade as bf", "v: Any"]
    lines += [call for name in sorted({*STANDARD, *SIGNATURES}) for call in calls_of(name)]
    (tmp_path / "every_name.py").write_text("\n".join(lines))
    check(PROGRAMS / "typed_user.py", tmp_path / "every_name.py")


def test_mypy_knows_tensors(check, torch):
    check(PROGRAMS / "typed_torch_user.py")


@pytest.mark.parametrize("flag", ["uplo", "side", "trans", "diag"])
def test_a_flag_is_annotated_with_the_spellings_that_work(flag):
    def works(letter):
        try:
            bf.trmm(np.eye(1), np.eye(1), **{"uplo": "U", flag: letter})
        except bf.ArgumentError:
            return False
        return True

    annotated = typing.get_args(typing.get_type_hints(bf.trmm)[flag])
    assert set(annotated) == set(filter(works, string.printable))
