"""Connectionist temporal classification."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from blasfacade._call.call import routine
from blasfacade._types import Array
from blasfacade.nn._call import CtcCall
from blasfacade.nn._labels import read_targets

Integers: TypeAlias = Sequence[int] | Array
Labels: TypeAlias = Sequence[Integers] | Integers
Kind: TypeAlias = Literal["logits", "log_probs", "probs"]


class CTCLoss(NamedTuple):
    """Each sample's loss, and their sum's gradient with respect to x, or None."""

    loss: Any
    grad: Any


class CTCPosteriors(NamedTuple):
    """Each sample's loss, and the probability that a frame emits a class, given the labels."""

    loss: Any
    gamma: Any


@routine
def ctc_loss(
    x: Array,
    labels: Labels,
    input_lengths: Integers | None = None,
    *,
    label_lengths: Integers | None = None,
    blank: int = 0,
    kind: Kind = "logits",
    zero_infinity: bool = False,
    label_starts: Labels | None = None,
    max_delay: int | None = None,
    grad: bool = False,
) -> CTCLoss:
    """Minus the log-probability of each sample's labels, and with `grad` the gradient.

    x is (frames, batch, classes), and `kind` says what it holds. `labels` is a list of sequences,
    or a padded or concatenated array with `label_lengths`. A sample that no path can spell has a
    zero gradient and an infinite loss, or 0 with `zero_infinity`. With `max_delay`, a label may not
    be emitted more than so many frames after the next label's entry in `label_starts`.
    """
    call = CtcCall(x, kind, zero_infinity)
    targets = read_targets(
        call, labels, input_lengths, label_lengths, blank, label_starts, max_delay
    )
    return CTCLoss(*call.run(targets, "grad" if grad else None))


@routine
def ctc_posteriors(
    x: Array,
    labels: Labels,
    input_lengths: Integers | None = None,
    *,
    label_lengths: Integers | None = None,
    blank: int = 0,
    kind: Kind = "logits",
    zero_infinity: bool = False,
    label_starts: Labels | None = None,
    max_delay: int | None = None,
) -> CTCPosteriors:
    """The losses of `ctc_loss`, and posteriors in the shape of x that sum to 1 in each frame."""
    call = CtcCall(x, kind, zero_infinity)
    targets = read_targets(
        call, labels, input_lengths, label_lengths, blank, label_starts, max_delay
    )
    return CTCPosteriors(*call.run(targets, "gamma"))
