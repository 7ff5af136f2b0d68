"""blasfacade.nn among streams, graphs and autograd, and in its documented examples."""

import importlib
import re
from pathlib import Path

import numpy as np
import pytest
from harness import backends, on
from harness.streams import captured, held, queue_copy
from harness.tools import random, run_python
from nn_tools import assert_near, on_each_device
from numpy.testing import assert_array_equal

import blasfacade as bf
from blasfacade import nn

ROOT = Path(__file__).parents[2]
SHAPE = (12, 3, 4)


def program(backend):
    """A function of x that runs every kernel, stages some operands and returns its results."""
    shapes = [(6, 4), (6, 4), (6,), None, (6,)]
    gate = nn.Gate(*(shape and backend.array(random(shape, "float32")) for shape in shapes))
    projection = backend.array(random((4, 6), "float32"))
    layer = nn.LSTM(forget=gate, cell=gate, output=gate, projection=projection, projection_clip=1)

    def run(x):
        hs, state = layer(x[::2])
        labels, starts = [[1, 2, 2], [], [3]], [[0, 1, 2], [], [4]]
        loss, grad = nn.ctc_loss(x, labels, [12, 5, 9], label_starts=starts, max_delay=2, grad=True)
        gamma = nn.ctc_posteriors(x.swapaxes(1, 2), [[1], [2], [1, 2], []]).gamma
        best, probs = nn.hardmax(x), nn.exp(nn.log_softmax(x))
        nn.tanh(probs[1:], out=probs[:-1])
        nn.sequence_error(best, probs, probs, grad)
        nn.drop_frames(best, probs, grad, threshold=0.2)
        return [hs, *state, loss, grad, gamma]

    return run


def assert_same_bits(backend, results, wanted):
    for got, want in zip(results, wanted, strict=True):
        assert_array_equal(backend.numpy(got), backend.numpy(want))


@on("cupy")
def test_calls_follow_the_cupy_stream_without_waiting(backend, stream):
    run, fresh = program(backend), backend.array(random(SHAPE, "float32"))
    x, want = backend.array(np.zeros(SHAPE, "float32")), run(fresh)
    run(x)
    with held(stream) as assert_nothing_waited:
        queue_copy(fresh, x, stream)
        results = run(x)
        assert_nothing_waited()
    assert_same_bits(backend, results, want)


@on("torch_cuda")
def test_calls_follow_the_pytorch_stream_without_waiting(backend, torch, cupy):
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        run, fresh = program(backend), backend.array(random(SHAPE, "float32"))
        x, want = torch.zeros_like(fresh), run(fresh)
        run(x)
        with held(cupy.cuda.Stream.from_external(side)) as assert_nothing_waited:
            x.copy_(fresh)
            results = run(x)
            assert_nothing_waited()
        assert_same_bits(backend, results, want)


@on("cupy")
def test_a_cupy_graph_keeps_its_labels_and_scratch(backend, stream):
    run, x = program(backend), backend.array(np.zeros(SHAPE, "float32"))
    run(x)
    graph, results = captured(stream, lambda: run(x))
    for seed in (1, 2):
        nn.ctc_loss(x, [[3, 3, 1, 2]] * 3, grad=True)
        x.set(random(SHAPE, "float32", seed))
        graph.launch(stream)
        assert_same_bits(backend, results, run(x))


@on("torch_cuda")
def test_calls_can_be_captured_by_pytorch(backend, torch):
    run, x = program(backend), backend.array(np.zeros(SHAPE, "float32"))
    run(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = run(x)
    for seed in (1, 2):
        x.copy_(backend.array(random(SHAPE, "float32", seed)))
        graph.replay()
        assert_same_bits(backend, results, run(x))


@pytest.mark.gpu
def test_host_arrays_can_be_offloaded():
    host, x = backends.create("numpy", None), random(SHAPE, "float32")
    with bf.options(offload=0):
        results = program(host)(x)
    for got, want in zip(results, program(host)(x), strict=True):
        assert_near(got, want, 200)


@on_each_device
def test_a_monitor_sees_the_results(backend):
    run, x = program(backend), random(SHAPE, "float32")
    with bf.monitor() as watch:
        run(backend.array(x))
        assert watch.query("blocking") is bf.Status.SUCCESS
        nn.ctc_loss(backend.array(x), [[1] * 7] * 3)
        assert watch.query("blocking") is bf.Status.NOT_FINITE


@on("cupy")
def test_labels_on_the_gpu_need_x_there_and_no_capture(backend, stream):
    x, labels = random(SHAPE), backend.array([[1], [2], [3]])
    with pytest.raises(bf.DeviceError, match="ctc_loss: labels "):
        nn.ctc_loss(x, labels)
    x = backend.array(x)
    with pytest.raises(bf.ArgumentError, match="ctc_loss: labels .*graph"):
        captured(stream, lambda: nn.ctc_loss(x, labels))


@on("cupy")
def test_host_and_gpu_arrays_do_not_mix(backend):
    host = np.ones((2, 2))
    gate = nn.Gate(host, host, host[0])
    with pytest.raises(bf.DeviceError, match="tanh: "):
        nn.tanh(backend.array(host), out=host)
    with pytest.raises(bf.DeviceError, match="LSTM.step: "):
        nn.LSTM(forget=gate, cell=gate, output=gate).step(backend.array(host))
    assert_array_equal(host, 1)


def test_autograd_is_not_bypassed_silently(torch):
    x = torch.ones(2, 1, 2, requires_grad=True)
    with pytest.raises(bf.ArgumentError, match="ctc_loss: x .*grad"):
        nn.ctc_loss(x, [[1]])
    saved = torch.ones(2)
    total = (x * saved).sum()
    nn.tanh(saved, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        total.backward()


def test_the_main_package_does_not_load_it():
    source = "import sys, blasfacade; print('blasfacade.nn' in sys.modules)"
    assert run_python(source).strip() == "False"


@pytest.mark.parametrize("bits", ["128", "256"])
def test_narrower_instruction_sets(bits):
    arguments = [str(Path(__file__).parent), "-m", "not gpu", "-k", "ragged or tiles or saturated"]
    source = f"import pytest; raise SystemExit(pytest.main({arguments}))"
    assert " passed" in run_python(source, BLASFACADE_VECTOR_BITS=bits)


def run_example(number):
    sources = re.findall(r"```python\n(.*?)```", (ROOT / "docs/nn.md").read_text("utf-8"), re.S)
    exec(sources[number], names := {})
    return names


def test_the_example_in_the_manual():
    assert_near(np.exp(run_example(0)["logits"]).sum(-1), np.ones((20, 2)))


def test_the_manual_trains_with_the_loss_for_pytorch(torch):
    names = run_example(1)
    model, ours = names["model"], names["model"].weight.grad
    model.zero_grad()
    log_probs = model(names["frames"]).log_softmax(-1)
    torch.nn.functional.ctc_loss(log_probs, names["targets"], (20, 12), (4, 2)).backward()
    torch.testing.assert_close(ours, model.weight.grad)


def test_the_manual_takes_the_weights_of_a_pytorch_lstm(torch):
    names = run_example(2)
    for options in ({}, {"proj_size": 3}, {"bias": False}):
        theirs, xs = torch.nn.LSTM(4, 6, **options).double(), torch.tensor(random(SHAPE))
        hs, (h, c) = theirs(xs)
        torch.testing.assert_close(names["from_torch"](theirs)(xs), (hs, (h[0], c[0])))
    theirs = torch.nn.LSTM(4, 6, num_layers=2, bidirectional=True).double()
    want = theirs(xs)[0]
    for layer in ("l0", "l1"):
        ahead, back = (names["from_torch"](theirs, layer + way) for way in ("", "_reverse"))
        xs = torch.cat([ahead(xs)[0], back(xs.flip(0))[0].flip(0)], -1)
    torch.testing.assert_close(xs, want)


def test_the_example_learns_its_labels(monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "examples")
    importlib.import_module("transcribe").main()
    readings = re.findall(r"reads (.*)", capsys.readouterr().out)
    assert readings == ["[[1, 2, 2, 4], [3, 1]]"] * (1 if backends.why_no_gpu() else 2)
