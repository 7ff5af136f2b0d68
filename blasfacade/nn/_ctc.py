"""Connectionist temporal classification.

Args:
    x: (frames, samples, classes), float32 or float64.
    labels: a sequence of classes for each sample; or, with label_lengths, a padded array
        (samples, length) or all of them concatenated. None of them is the blank.
    input_lengths: (samples,) integers, the frames in use; or None for all.
    label_lengths: (samples,) integers, the labels in use; or None for all.
    blank: the class that stands for no label.
    kind: what x holds: "logits", to which softmax is applied, "log_probs" or "probs".
    zero_infinity: if True, a sample that no path can spell has a loss of 0, not infinity.
    label_starts: the frame where each label starts in a reference alignment, in any form
        that labels takes; or None.
    max_delay: forbids a label more than so many frames after the next one's start; or None.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Generic, Literal, NamedTuple, TypeAlias

from blasfacade._call.call import routine
from blasfacade._help import documented
from blasfacade._types import Array, First, New
from blasfacade.nn._call import CtcCall
from blasfacade.nn._labels import read_targets

Integers: TypeAlias = Sequence[int] | Array
Labels: TypeAlias = Sequence[Integers] | Integers
Kind: TypeAlias = Literal["logits", "log_probs", "probs"]


class CTCLoss(NamedTuple, Generic[New]):
    """Each sample's loss, and their sum's gradient with respect to x, or None."""

    loss: New
    grad: Any


class CTCPosteriors(NamedTuple, Generic[New]):
    """Each sample's loss, and the probability that a frame emits a class, given the labels."""

    loss: New
    gamma: New


@routine
@documented
def ctc_loss(
    x: First[New],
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
) -> CTCLoss[New]:
    """Minus the log of the total probability of the paths that spell each sample's labels.

    x is (frames, samples, classes), and `labels` has a sequence of classes for each sample.

    Args:
        grad: whether to compute the gradient too.

    Returns:
        New arrays (loss, grad). `loss` is (samples,), and is not divided by any length. `grad` has
        the shape of x, or is None. It is 0 for a sample that no path can spell.

    Example:
        >>> x = np.full((2, 1, 2), 0.5)  # three of the four paths spell [1]
        >>> print(np.exp(-nn.ctc_loss(x, [[1]], kind="probs").loss))
        [0.75]
    """
    call = CtcCall(x, kind, zero_infinity)
    targets = read_targets(
        call, labels, input_lengths, label_lengths, blank, label_starts, max_delay
    )
    return CTCLoss(*call.run(targets, "grad" if grad else None))


@routine
@documented
def ctc_posteriors(
    x: First[New],
    labels: Labels,
    input_lengths: Integers | None = None,
    *,
    label_lengths: Integers | None = None,
    blank: int = 0,
    kind: Kind = "logits",
    zero_infinity: bool = False,
    label_starts: Labels | None = None,
    max_delay: int | None = None,
) -> CTCPosteriors[New]:
    """The losses of `ctc_loss`, and the probability that a frame emits a class, given the labels.

    Returns:
        New arrays (loss, gamma). `loss` is (samples,). `gamma` has the shape of x, and sums to 1 in
        each frame in use. It is 0 for a sample that no path can spell.

    Example:
        >>> loss, gamma = nn.ctc_posteriors(np.zeros((2, 1, 3)), [[2, 1]])  # one path only
        >>> print(gamma[:, 0].round(3))
        [[0. 0. 1.]
         [0. 1. 0.]]
    """
    call = CtcCall(x, kind, zero_infinity)
    targets = read_targets(
        call, labels, input_lengths, label_lengths, blank, label_starts, max_delay
    )
    return CTCPosteriors(*call.run(targets, "gamma"))
