"""Train an output layer on an LSTM's features with CTC, then read the labels back."""

import itertools
from typing import Any

import numpy as np

import blasfacade as bf
from blasfacade import nn

INPUTS, CELLS, CLASSES = 8, 32, 5  # class 0 is the blank


def train(features: Any, labels: list[list[int]], weights: Any, steps: int) -> Any:
    """Gradient descent on `weights` (CLASSES x CELLS), in place. Returns the last logits."""
    frames, batch, _ = features.shape
    rows = features.reshape(-1, CELLS)
    for _ in range(steps):
        logits = bf.gemm(rows, weights, trans_b="T").reshape(frames, batch, CLASSES)
        grad = nn.ctc_loss(logits, labels, grad=True).grad
        bf.gemm(grad.reshape(-1, CLASSES), rows, weights, -0.2, 1, trans_a="T")
    return logits


def decode(best: Any) -> list[list[int]]:
    """Merge repeats and drop blanks in a host array of one-hot frames."""
    return [[k for k, _ in itertools.groupby(path) if k] for path in best.argmax(-1).T.tolist()]


def main() -> None:
    from libraries import libraries

    rng = np.random.default_rng(0)
    shapes = [(CELLS, INPUTS), (CELLS, CELLS), (CELLS,)]
    gates = [[rng.normal(0, 0.3, shape) for shape in shapes] for _ in range(4)]
    xs, labels = rng.normal(size=(10, 2, INPUTS)), [[1, 2, 2, 4], [3, 1]]
    for name, send, fetch in libraries():
        i, f, g, o = (nn.Gate(*map(send, gate)) for gate in gates)
        features, _ = nn.LSTM(input=i, forget=f, cell=g, output=o)(send(xs))
        logits = train(features, labels, send(np.zeros((CLASSES, CELLS))), steps=200)
        loss = fetch(nn.ctc_loss(logits, labels).loss).sum()
        print(f"{name}: loss {loss:.2f}, reads {decode(fetch(nn.hardmax(logits)))}")


if __name__ == "__main__":
    main()
