"""blasfacade.torch.ctc_loss against PyTorch's own, in double precision on the CPU."""

import inspect

import pytest
from harness import on
from harness.tools import random

import blasfacade as bf

torch = pytest.importorskip("torch")
from blasfacade.torch import ctc_loss  # noqa: E402

theirs = torch.nn.functional.ctc_loss
on_each_device = on("torch_cpu", "torch_cuda")
PADDED = [[1, 2, 2, 4], [3, 1, 0, 0], [0, 0, 0, 0], [4, 0, 0, 0]]
FLAT, FRAMES, COUNTS = [1, 2, 2, 4, 3, 1, 4], (9, 5, 3, 1), (4, 2, 0, 1)


def log_probs(shape=(9, 4, 6)):
    return torch.tensor(random(shape)).log_softmax(-1)


def differentiate(function, x, *arguments, **options):
    x = x.detach().requires_grad_()
    loss = function(x, *arguments, **options)
    weights = torch.arange(2, 2 + loss.numel()).reshape(loss.shape).to(loss)
    return loss.detach(), torch.autograd.grad(loss, x, weights)[0]


def compare(backend, x, *arguments, **options):
    on_host = [each.cpu() if torch.is_tensor(each) else each for each in arguments]
    want = differentiate(theirs, x.cpu().double(), *on_host, **options)
    x = x.to(backend.device)
    got = differentiate(ctc_loss, x, *arguments, **options)
    tolerance = 100 * torch.finfo(x.dtype).eps
    torch.testing.assert_close(
        got, [each.to(x) for each in want], rtol=tolerance, atol=tolerance, equal_nan=True
    )
    plain = ctc_loss(x, *arguments, **options)
    assert not plain.requires_grad
    torch.testing.assert_close(plain, got[0], equal_nan=True)


def test_the_signature_is_pytorchs():
    def bare(function):
        parameters = inspect.signature(function).parameters.values()
        return [(each.name, each.kind, each.default) for each in parameters]

    assert bare(ctc_loss) == bare(theirs)


@on_each_device
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
def test_each_call_form(backend, dtype, reduction):
    x = log_probs().to(getattr(torch, dtype))
    there, here = backend.array, torch.tensor
    for arguments in [
        (x, there(PADDED), there(FRAMES), there(COUNTS)),
        (x, here(FLAT, dtype=torch.int32), FRAMES, COUNTS),
        (x, there(FLAT, "float32"), list(FRAMES), list(COUNTS)),
        (x, here(PADDED), here(FRAMES)[:, None], here(COUNTS, dtype=torch.int32)),
        (x[:, 0], there(PADDED[0]), here(8), here(4)),
        (x[:, 0], there(PADDED[1:2]), (9,), (2,)),
        (x[:, :1], there(PADDED[0]), here(8), here(4)),
    ]:
        compare(backend, *arguments, reduction=reduction)


@on_each_device
def test_blank_views_and_scores_that_are_not_normalised(backend):
    arguments = torch.tensor(FLAT) - 1, FRAMES, COUNTS, 5
    send = backend.array
    compare(backend, send(log_probs((4, 9, 6)).numpy()).transpose(0, 1), *arguments)
    compare(backend, send(random((9, 4, 12)))[..., ::2], *arguments)
    compare(backend, send(log_probs((9, 1, 6)).numpy()).expand(9, 4, 6), *arguments)


@on_each_device
@pytest.mark.parametrize("zero_infinity", [False, True])
@pytest.mark.parametrize("reduction", ["none", "mean"])
def test_samples_that_no_path_can_spell(backend, zero_infinity, reduction):
    for frames in [(4, 1, 3, 1), (9, 5, 0, 0)]:
        arguments = torch.tensor(FLAT), frames, COUNTS, 0, reduction, zero_infinity
        compare(backend, log_probs(), *arguments)


@on_each_device
def test_frames_past_the_end_are_not_read(backend):
    x = log_probs()
    x[5:, 1:] = torch.nan
    compare(backend, x, torch.tensor(FLAT), FRAMES, COUNTS)


@on_each_device
def test_an_impossible_class_has_no_gradient(backend):
    x, arguments = log_probs(), (torch.tensor(FLAT), FRAMES, COUNTS)
    x[0, 0, 1] = x[2, 1, 5] = -torch.inf
    got = differentiate(ctc_loss, x.to(backend.device), *arguments)
    want = differentiate(theirs, x.clamp(min=-1e3), *arguments)
    torch.testing.assert_close(got, want, check_device=False)


@on_each_device
@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float64"])
def test_autocast(backend, dtype):
    x, arguments = log_probs().to(getattr(torch, dtype)), (torch.tensor(FLAT), FRAMES, COUNTS)
    with torch.autocast("cpu"):
        want = differentiate(theirs, x, *arguments)
    with torch.autocast(backend.device):
        got = differentiate(ctc_loss, x.to(backend.device), *arguments)
    torch.testing.assert_close(got, want, check_device=False)


def test_it_behaves_as_an_operation_of_autograd():
    x, arguments = log_probs().requires_grad_(), (torch.tensor(FLAT), FRAMES, COUNTS)
    (want,) = torch.autograd.grad(theirs(x, *arguments, reduction="sum"), x)
    losses = ctc_loss(x, *arguments, reduction="none")
    losses *= 0.5
    for _ in range(2):
        losses.sum().backward(retain_graph=True)
    torch.testing.assert_close(x.grad, want)

    def total(x):
        return ctc_loss(x, *arguments, reduction="sum")

    torch.testing.assert_close(torch.func.grad(total)(x), want)
    (first,) = torch.autograd.grad(total(x), x, create_graph=True)
    with pytest.raises(RuntimeError, match="no second derivative"):
        (first.square().sum() + x.sum()).backward()
    with torch.inference_mode():
        torch.testing.assert_close(total(x), 2 * losses.sum())


@pytest.mark.filterwarnings("error:Dynamo")
def test_under_compile():
    arguments = log_probs(), torch.tensor(FLAT), FRAMES, COUNTS
    compiled = torch.compile(lambda x, *rest: 2 * ctc_loss(x, *rest), backend="eager")
    want = [2 * each for each in differentiate(theirs, *arguments)]
    torch.testing.assert_close(differentiate(compiled, *arguments), want)


@pytest.mark.parametrize(
    "changes, error, message",
    [
        ({"reduction": "max"}, bf.ArgumentError, "reduction is 'max'"),
        ({"blank": 6}, bf.ArgumentError, "blank is 6, but log_probs has 6 classes"),
        ({"blank": 3}, bf.ArgumentError, r"targets\[1\]\[0\] is 3"),
        ({"targets": FLAT}, bf.DTypeError, "targets is of type list"),
        ({"target_lengths": (4, 2, 0, 2)}, bf.ShapeError, "targets .* target_lengths sum to 8"),
        ({"input_lengths": (10, 5, 3, 1)}, bf.ShapeError, r"input_lengths\[0\] is 10"),
        ({"input_lengths": torch.ones(4)}, bf.DTypeError, "input_lengths is float32"),
        ({"input_lengths": None}, bf.DTypeError, "input_lengths is of type NoneType"),
        ({"log_probs": torch.ones(3)}, bf.ShapeError, r"log_probs has shape \(3,\)"),
        ({"log_probs": log_probs().half()}, bf.DTypeError, "log_probs is .*float16"),
    ],
)
def test_errors_use_pytorchs_names(changes, error, message):
    given = {"log_probs": log_probs(), "targets": torch.tensor(FLAT)}
    given |= {"input_lengths": FRAMES, "target_lengths": COUNTS}
    with pytest.raises(error, match=f"^ctc_loss: {message}"):
        ctc_loss(**given | changes)
