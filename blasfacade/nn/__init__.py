"""The CTC loss, the LSTM and activations, on float32 and float64 arrays of the host or a GPU.

The examples take these imports for granted:

    >>> import numpy as np
    >>> from blasfacade import nn
"""

from blasfacade.nn._activations import (
    drop_frames,
    exp,
    hardmax,
    log,
    log_softmax,
    sequence_error,
    sigmoid_derivative,
    sqrt,
    tanh,
)
from blasfacade.nn._ctc import CTCLoss, CTCPosteriors, ctc_loss, ctc_posteriors
from blasfacade.nn._lstm import LSTM, Gate

__all__ = [
    "LSTM",
    "CTCLoss",
    "CTCPosteriors",
    "Gate",
    "ctc_loss",
    "ctc_posteriors",
    "drop_frames",
    "exp",
    "hardmax",
    "log",
    "log_softmax",
    "sequence_error",
    "sigmoid_derivative",
    "sqrt",
    "tanh",
]
