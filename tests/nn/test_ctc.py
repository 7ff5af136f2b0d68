"""The CTC loss, its gradient and its posteriors."""

import itertools
import sys

import nn_formulas
import numpy as np
import pytest
from harness.layouts import BATCH
from harness.tools import random, run_python
from nn_tools import (
    Placed,
    assert_near,
    both_dtypes,
    everywhere,
    layouts,
    on_each_device,
    published,
)
from numpy.testing import assert_allclose, assert_array_equal

import blasfacade as bf
from blasfacade import nn

each_kind = pytest.mark.parametrize("kind", ["logits", "log_probs", "probs"])


def as_kind(logits, kind):
    log_p = nn_formulas.log_softmax(logits)
    return {"logits": logits, "log_probs": log_p, "probs": np.exp(log_p)}[kind].astype(logits.dtype)


def draw_labels(counts, classes, blank=0, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.choice(np.delete(np.arange(classes), blank), count).tolist() for count in counts]


def run(backend, x, *arguments, **keywords):
    """The losses, posteriors and gradient, having checked that each call gives the same losses."""
    x = backend.array(x) if isinstance(x, np.ndarray) else x.array
    alone = nn.ctc_loss(x, *arguments, **keywords)
    posteriors = nn.ctc_posteriors(x, *arguments, **keywords)
    full = nn.ctc_loss(x, *arguments, grad=True, **keywords)
    assert alone.grad is None
    results = [alone.loss, posteriors.gamma, full.grad]
    assert all(map(backend.owns, results))
    for other in (posteriors, full):
        assert_near(backend.numpy(other.loss), backend.numpy(alone.loss))
    return list(map(backend.numpy, results))


def check(backend, x, *arguments, roundings=50, **keywords):
    values = x if isinstance(x, np.ndarray) else x.values
    results = run(backend, x, *arguments, **keywords)
    for got, want in zip(results, nn_formulas.ctc(values, *arguments, **keywords), strict=True):
        assert got.dtype == values.dtype
        assert_near(got, want, roundings)
    return results


@everywhere
@both_dtypes
def test_published_vectors(backend, dtype):
    case = published("ctc_blank_last")
    x = np.log(case["probabilities"]).astype(dtype)
    loss, _, grad = run(backend, x, case["labels"], case["input_lengths"], blank=case["blank"])
    assert_allclose(loss, case["expected_costs"], atol=1e-5)
    assert_allclose(grad, case["expected_gradients"], atol=2e-6)


@on_each_device
@pytest.mark.parametrize(
    "delay, paths, through",
    [
        (None, 15, [[10, 0, 5], [8, 3, 4], [3, 8, 4], [0, 10, 5]]),
        (1, 15, [[10, 0, 5], [8, 3, 4], [3, 8, 4], [0, 10, 5]]),
        (10**30, 15, [[10, 0, 5], [8, 3, 4], [3, 8, 4], [0, 10, 5]]),
        (0, 12, [[9, 0, 3], [6, 3, 3], [0, 8, 4], [0, 7, 5]]),
    ],
)
def test_the_worked_example_of_the_delay_constraint(backend, delay, paths, through):
    x = np.zeros((4, 1, 3))
    loss, gamma, _ = run(backend, x, [[0, 1]], blank=2, label_starts=[[0, 1]], max_delay=delay)
    assert_near(loss, [np.log(81 / paths)])
    assert_near(paths * gamma[:, 0], through)


@on_each_device
@pytest.mark.parametrize("frames, blank", [(0, 0), (1, 1), (3, 2), (5, 1)])
def test_every_short_labelling_against_every_path(backend, frames, blank):
    letters = np.delete(np.arange(3), blank)
    labels = [list(word) for n in range(5) for word in itertools.product(letters, repeat=n)]
    p = np.abs(random((frames, len(labels), 3)))
    p[p < 0.1] = 0
    loss, gamma, _ = run(backend, p, labels, blank=blank, kind="probs")
    for n, word in enumerate(labels):
        total, through = nn_formulas.ctc_by_paths(p[:, n], word, blank)
        assert_near(loss[n], -np.log(total) if total else np.inf)
        assert_near(gamma[:, n], through / (total or 1))


@on_each_device
@each_kind
def test_the_gradient_against_finite_differences(backend, kind):
    x, labels, step = as_kind(random((6, 1, 4)), kind), [[1, 1, 3]], 1e-6
    nudges = step * np.eye(24).reshape(24, 6, 4).transpose(1, 0, 2)
    above, below = (
        backend.numpy(nn.ctc_loss(backend.array(x + each), labels * 24, kind=kind).loss)
        for each in (nudges, -nudges)
    )
    grad = run(backend, x, labels, kind=kind)[2]
    assert_allclose(grad.ravel(), (above - below) / (2 * step), atol=1e-7)


@everywhere
def test_against_pytorch(backend, torch):
    x, lengths = random((30, 5, 7)), [30, 22, 4, 30, 9]
    labels = draw_labels([10, 3, 5, 0, 4], 7, blank=3)
    logits = torch.tensor(x, requires_grad=True)
    flat, counts = torch.tensor(np.concatenate(labels)).long(), list(map(len, labels))
    want = torch.nn.functional.ctc_loss(
        logits.log_softmax(-1), flat, lengths, counts, 3, "none", zero_infinity=True
    )
    want.sum().backward()
    loss, _, grad = run(
        backend, x, flat, lengths, label_lengths=counts, blank=3, zero_infinity=True
    )
    assert loss[2] == 0
    assert_near(loss, want.detach().numpy(), 50)
    assert_near(grad, logits.grad.numpy(), 500)


@on_each_device
@both_dtypes
@each_kind
@pytest.mark.parametrize("classes, blank", [(2, 1), (6, 0), (75, 40)])
def test_ragged_batches(backend, dtype, kind, classes, blank):
    lengths, counts = [40, 0, 0, 1, 17, 8, 16, 40, 5], [9, 0, 2, 1, 0, 3, 7, 35, 6]
    x = as_kind(2 * random((41, 9, classes), dtype), kind)
    for n, length in enumerate(lengths):
        x[length:, n] = np.nan
    check(backend, x, draw_labels(counts, classes, blank), lengths, blank=blank, kind=kind)


@on_each_device
@pytest.mark.parametrize("delay", [0, 1, 3])
def test_the_delay_constraint(backend, delay):
    rng, lengths, counts = np.random.default_rng(delay), [25, 12, 25, 6], [8, 4, 0, 6]
    starts = [sorted(rng.permutation(t)[:n]) for t, n in zip(lengths, counts, strict=True)]
    x, labels = random((25, 4, 9)), draw_labels(counts, 9)
    loss = check(backend, x, labels, lengths, label_starts=starts, max_delay=delay)[0]
    assert loss[0] > run(backend, x, labels, lengths)[0][0]


@on_each_device
@pytest.mark.parametrize(
    "dtype, frames, counts", [("float32", 640, [530, 255]), ("float64", 320, [256, 257, 31])]
)
def test_long_labels_keep_full_precision(backend, dtype, frames, counts):
    x = random((frames, len(counts), 12), dtype)
    loss = check(backend, x, draw_labels(counts, 12), roundings=200)[0]
    assert np.isfinite(loss).all()


@on_each_device
def test_a_batch_with_thousands_of_labels(backend):
    x, labels = random((60, 1, 5), "float32"), draw_labels([40], 5)
    losses, _, grad = nn_formulas.ctc(x, labels)
    result = nn.ctc_loss(backend.array(np.tile(x, (1, 77, 1))), labels * 77, grad=True)
    assert_near(backend.numpy(result.loss), np.tile(losses, 77))
    assert_near(backend.numpy(result.grad), np.tile(grad, (1, 77, 1)), 50)


@pytest.mark.bounds_memory
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize("frames, count", [(2000, 500), (4000, 1500)])
def test_memory_is_six_numbers_for_each_frame_and_label(frames, count):
    program = f"""
        import re, numpy as np
        from blasfacade import nn
        def peak():
            return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
        x, before = np.ones(({frames}, 3, 4), "float32"), peak()
        assert np.isfinite(nn.ctc_loss(x, [[1, 2] * {count // 2}] * 3, grad=True).loss).all()
        print(peak() - before)
    """
    assert int(run_python(program, BLASFACADE_NUM_THREADS="1")) < 7 * 4 * frames * count


def test_threads_give_the_same_bits():
    program = """
        import hashlib, numpy as np
        from blasfacade import nn
        rng = np.random.default_rng(0)
        x, labels = rng.standard_normal((300, 23, 9)), rng.integers(1, 9, (23, 80))
        loss, grad = nn.ctc_loss(x, labels, rng.integers(150, 300, 23), grad=True)
        print(hashlib.sha256(loss.tobytes() + grad.tobytes()).hexdigest())
    """
    one, many = (run_python(program, BLASFACADE_NUM_THREADS=count) for count in "15")
    assert one == many


@on_each_device
@both_dtypes
@each_kind
def test_zero_probabilities(backend, dtype, kind):
    logits = random((6, 3, 4), dtype)
    logits[2, 0, 1] = logits[3, 0, 0] = logits[:, 1, 2] = logits[:, 2, 3] = -np.inf
    x, labels = as_kind(logits, kind), [[1, 2]] * 3
    loss, _, grad = check(backend, x, labels, kind=kind)
    assert np.isinf(loss).tolist() == [False, True, False]
    assert not grad[np.isinf(logits)].any()
    assert run(backend, x, labels, kind=kind, zero_infinity=True)[0][1] == 0


@on_each_device
@both_dtypes
def test_extreme_values(backend, dtype):
    labels = [[1, 2, 2], [3]]
    check(backend, np.round(300 * random((12, 2, 4), dtype)), labels, roundings=2000)
    for mask in (-1e9, -1e30, np.finfo(dtype).min):
        x = random((12, 2, 4), dtype)
        x[::2, :, 1] = mask
        check(backend, x, labels)
    x[..., 3] = -1e9  # on every path of the second sample
    loss, gamma, _ = run(backend, x, labels)
    assert_allclose(loss[1], 1e9, rtol=1e-6)
    assert_near(gamma.sum(-1), np.ones((12, 2)))
    p = as_kind(random((12, 2, 4), dtype), "probs")
    p[4, :, 2:] = 8 * np.finfo(dtype).smallest_subnormal
    assert check(backend, p, labels, kind="probs", roundings=500)[2][4, 0, 2] < -0.01


@on_each_device
@pytest.mark.parametrize(
    "kind, value",
    [(kind, bad) for kind in ("logits", "log_probs", "probs") for bad in (np.nan, np.inf)]
    + [("probs", -0.5)],
)
def test_a_meaningless_value_spoils_only_its_own_sample(backend, kind, value):
    x, labels = as_kind(random((7, 2, 4), "float32"), kind), [[1, 2], [2, 1]]
    want = nn_formulas.ctc(x, labels, [6, 7], kind=kind)
    x[2, 0, 1] = value
    want[0][0] = want[1][:6, 0] = want[2][:6, 0] = np.nan
    results = run(backend, x, labels, [6, 7], kind=kind, zero_infinity=True)
    for got, expected in zip(results, want, strict=True):
        assert_near(got, expected, 50)


@on_each_device
@pytest.mark.parametrize("kind", ["log_probs", "probs"])
@pytest.mark.parametrize("frames, count", [(6, 2), (300, 260)])
def test_nan_that_lies_on_no_path_spoils_the_whole_sample(backend, kind, frames, count):
    x = as_kind(random((frames, 3, 5), "float32"), kind)
    x[-1, 0, 3] = x[0, 1, 2] = x[2, 2, 4] = np.nan  # too late, too early, and of no label
    for result in run(backend, x, [[3, 2] + [1, 2] * (count // 2 - 1)] * 3, kind=kind):
        by_sample = np.moveaxis(result, min(result.ndim - 1, 1), 0)
        assert np.isnan(by_sample[:2]).all()
        assert np.isfinite(by_sample[2]).all()


@on_each_device
@both_dtypes
@pytest.mark.parametrize("kind", ["logits", "log_probs"])
def test_a_label_masked_with_the_lowest_number_is_still_feasible(backend, dtype, kind):
    x = random((9, 1, 4), dtype)
    x[..., 3] = np.finfo(dtype).min
    loss, gamma, _ = run(backend, x, [[1, 3, 2]], kind=kind)
    assert_allclose(loss, np.finfo(dtype).max, rtol=1e-6)
    assert_near(gamma.sum(-1), np.ones((9, 1)))


@on_each_device
def test_a_softmax_over_very_many_classes(backend):
    x = np.zeros((2, 1, 1 << 18), "float32")
    x[..., 0] = 2.3
    check(backend, x, [[1]], roundings=8)


@everywhere
def test_every_view(backend):
    for layout in layouts(backend, BATCH):
        x = Placed(backend, random((6, 2, 4), "float32"), layout)
        check(backend, x, [[1, 2], [3]])
        assert x.unchanged()


@everywhere
def test_every_form_of_labels(backend):
    x, labels, counts = random((8, 3, 5)), [[1, 2, 2], [], [4, 3]], [3, 0, 2]
    padded, lengths = [[1, 2, 2, -1], [0, 0, 0, 99], [4, 3, 0, 0]], [8, 3, 7]
    want = check(backend, x, labels, lengths)
    for convert in (tuple, np.int8, np.int64, backend.array):
        for form in (padded, [1, 2, 2, 4, 3]):
            got = run(backend, x, convert(form), convert(lengths), label_lengths=convert(counts))
            assert all(map(np.array_equal, got, want))
    rows = [backend.array(row, "int32") for row in labels]
    assert all(map(np.array_equal, run(backend, x, rows, lengths), want))
    check(backend, x, np.array([[1, 2], [3, 3], [4, 1]], "uint8"))


@everywhere
def test_an_empty_batch(backend):
    loss, gamma, grad = run(backend, np.zeros((4, 0, 3)), [])
    assert (loss.shape, gamma.shape, grad.shape) == ((0,), (4, 0, 3), (4, 0, 3))


@pytest.mark.parametrize(
    "error, message, changes",
    [
        (bf.ShapeError, "x has", {"x": np.zeros((5, 4))}),
        (bf.DTypeError, "x ", {"x": np.zeros((5, 2, 4), "float16")}),
        (bf.DTypeError, "x ", {"x": np.zeros((5, 2, 4), "complex64")}),
        (bf.ArgumentError, r"labels\[1\]\[0\] is 4", {"labels": [[1, 2], [4]]}),
        (bf.ArgumentError, r"labels\[0\]\[1\] is -1", {"labels": [[1, -1], [3]]}),
        (bf.ArgumentError, r"labels\[0\]\[0\] is 4294967297", {"labels": [[2**32 + 1], [3]]}),
        (bf.ArgumentError, r"labels\[0\]\[1\] is 2.*blank", {"blank": 2}),
        (bf.DTypeError, "labels", {"labels": [[1.0, 2.0], [3.0]]}),
        (bf.DTypeError, "labels", {"labels": np.ones((2, 2))}),
        (bf.DTypeError, "labels", {"labels": ["ab", "c"]}),
        (bf.DTypeError, "labels", {"labels": None}),
        (bf.DTypeError, "labels", {"labels": np.ma.masked_equal([[1, 2], [3, 1]], 1)}),
        (bf.ShapeError, "labels", {"labels": [[1, 2]]}),
        (bf.ShapeError, "labels", {"labels": np.ones((2, 2, 2), int)}),
        (bf.ShapeError, "labels.*label_lengths", {"labels": [1, 2]}),
        (bf.ShapeError, "labels.*label_lengths", {"labels": [1, 2, 3], "label_lengths": [1, 1]}),
        (bf.ShapeError, r"label_lengths\[1\] is 2", {"label_lengths": [2, 2]}),
        (bf.ShapeError, r"label_lengths\[0\] is -1", {"label_lengths": [-1, 1]}),
        (bf.ShapeError, r"input_lengths\[1\] is 6", {"input_lengths": [5, 6]}),
        (bf.ShapeError, r"input_lengths\[0\] is -1", {"input_lengths": [-1, 5]}),
        (bf.ShapeError, "input_lengths", {"input_lengths": [5]}),
        (bf.DTypeError, "input_lengths", {"input_lengths": [5, 4.5]}),
        (bf.ArgumentError, "blank is 4", {"blank": 4}),
        (bf.ArgumentError, "blank is -1", {"blank": -1}),
        (bf.DTypeError, "blank", {"blank": 0.0}),
        (bf.ArgumentError, "kind", {"kind": "softmax"}),
        (bf.ArgumentError, "max_delay.*label_starts", {"max_delay": 1}),
        (bf.ArgumentError, "max_delay is -1", {"max_delay": -1, "label_starts": [[0, 1], [0]]}),
        (bf.ShapeError, "label_starts", {"max_delay": 1, "label_starts": [[0], [0, 1]]}),
        (bf.ArgumentError, "label_starts", {"max_delay": 1, "label_starts": [[1, 1], [0]]}),
        (bf.ArgumentError, "label_starts", {"max_delay": 1, "label_starts": [[0, 1], [5]]}),
        (bf.ArgumentError, "label_starts", {"max_delay": 1, "label_starts": [[0, 1], [-1]]}),
    ],
)
@pytest.mark.parametrize("name", ["ctc_loss", "ctc_posteriors"])
def test_a_refused_call_names_its_argument(name, error, message, changes):
    arguments = {"x": np.zeros((5, 2, 4)), "labels": [[1, 2], [3]]} | changes
    with pytest.raises(error, match=f"{name}: {message}"):
        getattr(nn, name)(**arguments)
    assert_array_equal(arguments["x"], 0)
