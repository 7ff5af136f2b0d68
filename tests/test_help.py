"""Every public docstring describes its parameters and its result, and has an example that runs."""

import doctest
import importlib
import inspect
import pydoc
import re
import subprocess
import sys
import typing

import numpy as np
import pytest
from test_names import SIGNATURES, STANDARD, parse

import blasfacade as bf
from blasfacade import nn

RECORDS = (Exception, bf.Status, nn.CTCLoss, nn.CTCPosteriors)


def is_routine(each):
    return not (inspect.isclass(each) and issubclass(each, RECORDS))


@pytest.fixture(params=["blasfacade", "blasfacade.nn", "blasfacade.dask", "blasfacade.torch"])
def public(request):
    """A module's routines by name, and the imports that their examples take for granted."""
    imports = {"np": np, "bf": bf, "nn": nn}
    if request.param.endswith("dask"):
        imports |= {"da": pytest.importorskip("dask.array")}
        imports |= {"bfd": importlib.import_module(request.param)}
    elif request.param.endswith("torch"):
        pytest.importorskip("torch")
    module = importlib.import_module(request.param)
    found = {name: getattr(module, name) for name in module.__all__}
    found = {name: each for name, each in found.items() if callable(each) and is_routine(each)}
    if module is nn:
        found |= {"step": nn.LSTM.step, "layer": nn.LSTM.__call__}
    elif module is bf:
        with bf.monitor() as watch:
            found["query"] = watch.query
    return found, imports


def section(routine, title):
    found = re.search(rf"^{title}:\n((?:    .*\n?)+)", inspect.getdoc(routine), re.MULTILINE)
    return found[1] if found else ""


def assert_runs(name, text, imports):
    test = doctest.DocTestParser().get_doctest(text, dict(imports), name, None, None)
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    runner.run(test, out=report.append)
    assert not report, "".join(report)
    assert any(example.want for example in test.examples), f"{name} shows no result"


def test_each_parameter_and_result_is_described(public):
    for name, routine in public[0].items():
        parameters = [each for each in inspect.signature(routine).parameters if each != "self"]
        described = re.findall(r"^    (\w+): \S", section(routine, "Args"), re.MULTILINE)
        assert described == parameters, name
        assert inspect.isclass(routine) or section(routine, "Returns"), name


def test_each_example_calls_its_routine_and_runs(public):
    routines, imports = public
    for name, routine in routines.items():
        example = section(routine, "Example")
        assert re.search(rf"\b{name}\b", example), name
        assert_runs(name, example, imports)


def test_annotations_resolve(public):
    for name, routine in public[0].items():
        assert typing.get_type_hints(routine.__init__ if routine is nn.LSTM else routine), name


def test_a_typed_name_speaks_of_its_own_dtype_only():
    for name in set(STANDARD) - {"dsdot", "sdsdot"}:
        text = inspect.getdoc(getattr(bf, name))
        assert set(re.findall(r"(?:float|complex)\d+", text)) == {parse(name)[1]}, name
        assert not re.search(r"`dtype|dtype=|^ *dtype:", text, re.MULTILINE), name


def test_the_package_lists_its_generic_names_and_its_example_runs():
    listed = set(bf.__doc__.split())
    assert {*SIGNATURES, "jit", "options"} - listed == set()
    assert_runs("blasfacade", bf.__doc__, {})
    assert section(bf.zgemv, "Example").split("\n")[0].strip() in pydoc.render_doc(bf)


def test_the_package_works_without_docstrings():
    program = (
        "import numpy as np, blasfacade as bf, blasfacade.nn as nn;"
        "print(bf.dgemv.__doc__, nn.exp.__doc__, bf.dgemv(np.eye(1), nn.exp(np.zeros(1))))"
    )
    run = subprocess.run([sys.executable, "-OO", "-c", program], capture_output=True, text=True)
    assert run.stdout == "None None [1.]\n", run.stderr
