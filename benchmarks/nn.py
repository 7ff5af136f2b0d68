"""CTC and the LSTM beside PyTorch, on the same float32 tensors, without TF32."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from .suite import OURS, Call, Case, Seconds, Settings, Suite, Target, require_close, time_calls

PEER = "PyTorch"


def race(device: str, ours: Call, peer: Call) -> Seconds:
    import torch

    if device == "cpu":
        return time_calls({OURS: ours, PEER: peer}, rounds=5, rest=True)
    return time_calls({OURS: ours, PEER: peer}, rounds=7, wait=torch.cuda.synchronize)


def measure_ctc(device: str, frames: int, batch: int, classes: int, count: int) -> Seconds:
    """From logits to the losses and their gradient. Each side has its labels where it likes."""
    import torch

    from blasfacade import nn

    torch.manual_seed(0)
    x = torch.randn(frames, batch, classes, device=device)
    labels = torch.randint(1, classes, (batch, count))
    peer_labels, lengths, counts = labels.to(device), [frames] * batch, [count] * batch

    def ours() -> Any:
        return nn.ctc_loss(x, labels, lengths, label_lengths=counts, grad=True)

    def peer(x: Any = x) -> Any:
        logits = x.detach().requires_grad_()
        log_probs = logits.log_softmax(-1)
        loss = torch.nn.functional.ctc_loss(log_probs, peer_labels, lengths, counts, 0, "none")
        return loss.detach(), torch.autograd.grad(loss.sum(), logits)[0]

    # In float32 PyTorch's gradient is too coarse to check against.
    for got, expected in zip(ours(), peer(x.double()), strict=True):
        require_close(OURS, got.cpu().numpy(), expected.cpu().numpy())
    return race(device, ours, peer)


def measure_lstm(device: str, steps: int, batch: int, cells: int) -> Seconds:
    import torch

    from blasfacade import nn

    torch.manual_seed(0)
    peer = torch.nn.LSTM(cells, cells, device=device)
    xs = torch.randn(steps, batch, cells, device=device)
    with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        stacks: Any = peer.all_weights[0]
        weights, recurrent, bias = stacks[0], stacks[1], stacks[2] + stacks[3]
        i, f, g, o = map(nn.Gate, weights.chunk(4), recurrent.chunk(4), bias.chunk(4))
        ours = nn.LSTM(input=i, forget=f, cell=g, output=o)
        require_close(OURS, ours(xs)[0].cpu().numpy(), peer(xs)[0].cpu().numpy())
        return race(device, lambda: ours(xs), lambda: peer(xs))


def cases(device: str, settings: Settings) -> Iterator[Case]:
    frames, batch, classes, count = (20, 4, 8, 5) if settings.quick else (500, 64, 32, 100)
    yield Case(
        "CTC loss and gradient",
        f"T {frames}, N {batch}, K {classes}, {count} labels",
        partial(measure_ctc, device, frames, batch, classes, count),
    )
    steps, cells = (3, 16) if settings.quick else (100, 512)
    yield Case(
        "LSTM forward",
        f"T {steps}, N {batch}, {cells} inputs and cells",
        partial(measure_lstm, device, steps, batch, cells),
    )


TARGETS = (
    Target("CTC at least 1.5 times as fast as PyTorch", (PEER,), 1.5, only="CTC"),
    Target("LSTM within 1.2 times PyTorch's time", (PEER,), 1 / 1.2, only="LSTM"),
)
CPU = Suite("Sequence models on the CPU", partial(cases, "cpu"), TARGETS)
GPU = Suite("Sequence models on the GPU", partial(cases, "cuda"), TARGETS)
