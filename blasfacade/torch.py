"""The package's CTC loss as a replacement for PyTorch's, with autograd."""

import re
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import torch

from blasfacade._call.call import routine
from blasfacade._errors import BlasError, DTypeError, ShapeError
from blasfacade.nn._call import CtcCall, choice
from blasfacade.nn._labels import read_lengths, read_targets

__all__ = ["ctc_loss"]

_Lengths: TypeAlias = torch.Tensor | Sequence[int]
_NAMES = {"x": "log_probs", "labels": "targets", "label_lengths": "target_lengths"}


@routine
@torch.compiler.disable  # type: ignore[untyped-decorator]
def ctc_loss(
    log_probs: torch.Tensor,
    targets: torch.Tensor,
    input_lengths: _Lengths,
    target_lengths: _Lengths,
    blank: int = 0,
    reduction: Literal["none", "mean", "sum"] = "mean",
    zero_infinity: bool = False,
) -> torch.Tensor:
    """`torch.nn.functional.ctc_loss`, with its arguments, its results and its gradient.

    loss = -log(the sum of the probabilities of all paths that spell a sample's targets)

    Args:
        log_probs: (frames, batch, classes), or (frames, classes) for one sample.
        targets: classes other than `blank`, padded to (batch, length) or concatenated.
        input_lengths: (batch,) integers, the frames in use.
        target_lengths: (batch,) integers, the targets in use.
        blank: the class that stands for no target.
        reduction: "none", "sum", or "mean", which first divides each loss by its target length.
        zero_infinity: if True, a sample that no path can spell has zeros for its loss and its
            gradient, not infinity and NaN.

    Returns:
        A new tensor: (batch,) for "none", else 0-d. Nothing else is written.

    Example:
        >>> import torch
        >>> from blasfacade.torch import ctc_loss
        >>> scores = torch.zeros(2, 1, 2, requires_grad=True)
        >>> ctc_loss(scores.log_softmax(2), torch.tensor([[1]]), [2], [1]).backward()
        >>> [round(each, 3) for each in scores.grad[0, 0].tolist()]
        [0.167, -0.167]
    """
    choice("reduction", reduction, ("none", "mean", "sum"))
    for name, value in (("log_probs", log_probs), ("targets", targets)):
        if not isinstance(value, torch.Tensor):
            raise DTypeError(f"{name} is of type {type(value).__name__}, but a tensor is needed")
    if log_probs.ndim not in (2, 3):
        raise ShapeError(
            f"log_probs has shape {tuple(log_probs.shape)}, but (frames, batch, classes) or "
            "(frames, classes) is needed"
        )
    x = log_probs if log_probs.ndim == 3 else log_probs[:, None]
    if x.dtype in (torch.float16, torch.bfloat16) and torch.is_autocast_enabled(x.device.type):
        x = x.float()
    with_grad = x.requires_grad and torch.is_grad_enabled()
    loss, counts, _, _ = _Ctc.apply(  # type: ignore[no-untyped-call]
        x, targets, input_lengths, target_lengths, blank, zero_infinity, with_grad
    )
    losses: torch.Tensor = loss
    if reduction == "mean":
        return torch.mean(losses / counts.clamp(min=1).to(losses, non_blocking=True))
    return losses.sum() if reduction == "sum" or log_probs.ndim == 2 else losses


def _on_host(lengths: _Lengths) -> _Lengths:
    return lengths.cpu().reshape(-1) if isinstance(lengths, torch.Tensor) else lengths


class _Ctc(torch.autograd.Function):
    """The forward pass leaves each loss's gradient, so the backward pass only scales it."""

    @staticmethod
    def forward(
        x: torch.Tensor,
        targets: torch.Tensor,
        input_lengths: _Lengths,
        target_lengths: _Lengths,
        blank: int,
        zero_infinity: bool,
        with_grad: bool,
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor | None]:
        """The losses, the numbers of targets and of frames, and the gradient."""
        labels = targets.to("cpu", torch.int64)
        try:
            call = CtcCall(x, "log_probs", zero_infinity)
            frames = read_lengths(call, "input_lengths", _on_host(input_lengths))
            counts = read_lengths(call, "target_lengths", _on_host(target_lengths))
            read = read_targets(call, labels, frames, counts, blank, None, None)
            loss, grad = call.run(read, "grad" if with_grad else None, True)
        except BlasError as error:
            error.args = (re.sub(r"\w+", lambda word: _NAMES.get(word[0], word[0]), str(error)),)
            raise
        return loss, torch.from_numpy(counts), torch.from_numpy(frames), grad

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Any, ...]) -> None:
        loss, _, frames, grad = output
        ctx.set_materialize_grads(False)  # or `backward` would get zeros the size of `grad`
        ctx.zero_infinity = inputs[5]
        if grad is not None:
            ctx.mark_non_differentiable(grad)
            # The caller may change the losses in place.
            ctx.save_for_backward(inputs[0], loss.isposinf(), frames, grad)

    @staticmethod
    def backward(ctx: Any, weights: torch.Tensor | None, *_: None) -> tuple[Any, ...]:
        if weights is None:
            return (None,) * 7
        x, is_infeasible, frames, grad = ctx.saved_tensors
        if not ctx.zero_infinity:
            is_used = torch.arange(len(grad), device="cpu")[:, None] < frames
            is_used = is_used.to(grad.device, non_blocking=True)
            weights = torch.where(is_infeasible & is_used, torch.nan, weights)
        if torch.is_grad_enabled():
            grad = _Final.apply(grad, x)  # type: ignore[no-untyped-call]
        return grad * weights[..., None], *(None,) * 6


class _Final(torch.autograd.Function):
    """Ties a gradient to its input, so that a second derivative fails instead of being zero."""

    @staticmethod
    def forward(grad: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        return grad

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *_: torch.Tensor) -> None:
        raise NotImplementedError("ctc_loss has no second derivative, here as in PyTorch")
