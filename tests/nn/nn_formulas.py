"""CTC and the LSTM straight from their definitions, in extended precision."""

import itertools

import numpy as np

EXACT = np.longdouble


def log_softmax(x, axis=-1):
    with np.errstate(invalid="ignore"):
        shifted = x.astype(EXACT) - x.max(axis, keepdims=True)
        return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def log_probabilities(x, kind):
    with np.errstate(divide="ignore"):
        return {"logits": log_softmax, "log_probs": EXACT, "probs": np.log}[kind](x.astype(EXACT))


def ctc_by_paths(p, labels, blank):
    """One sample's total probability, and that of each frame and class, from every path."""
    total, through = 0, np.zeros(p.shape, EXACT)
    for path in itertools.product(range(p.shape[1]), repeat=len(p)):
        if [k for k, _ in itertools.groupby(path) if k != blank] == list(labels):
            cells = np.arange(len(p)), np.array(path, int)
            total += p[cells].prod(dtype=EXACT)
            through[cells] += p[cells].prod(dtype=EXACT)
    return total, through


def ctc_sample(log_p, labels, blank, starts=None, delay=None):
    """One sample's loss and posteriors, by the forward and backward recurrences on logarithms."""
    frames, gamma = len(log_p), np.zeros(log_p.shape, EXACT)
    if frames == 0:
        return np.inf if len(labels) else 0, gamma
    emits = np.full(2 * len(labels) + 1, blank)
    emits[1::2] = labels
    u = log_p[:, emits]
    if delay is not None:
        for j, next_start in enumerate([*starts, frames][1:]):
            u[next_start + delay + 1 :, 2 * j + 1] = u[next_start + delay :, 2 * j] = -np.inf

    def arriving(u, emits):
        skips = np.flatnonzero(emits[2:] != emits[:-2]) + 2
        table = np.full(u.shape, -np.inf, EXACT)
        table[0, :2] = 0
        for t in range(1, frames):
            table[t] = last = table[t - 1] + u[t - 1]
            table[t, 1:] = np.logaddexp(table[t, 1:], last[:-1])
            table[t, skips] = np.logaddexp(table[t, skips], last[skips - 2])
        return table

    forward, backward = arriving(u, emits) + u, arriving(u[::-1, ::-1], emits[::-1])[::-1, ::-1]
    total = np.logaddexp.reduce(forward[-1, -2:])
    if total > -np.inf:
        np.add.at(gamma.T, emits, np.exp(forward + backward - total).T)
    return -total, gamma


def ctc(x, labels, lengths=None, *, blank=0, kind="logits", label_starts=None, max_delay=None):
    """The losses, posteriors and gradient of a batch."""
    losses, gamma, grad = np.zeros(len(labels), EXACT), *np.zeros((2, *x.shape), EXACT)
    for n, own in enumerate(labels):
        live = np.s_[: len(x) if lengths is None else lengths[n], n]
        log_p, starts = log_probabilities(x[live], kind), label_starts and label_starts[n]
        losses[n], gamma[live] = ctc_sample(log_p, own, blank, starts, max_delay)
        if losses[n] < np.inf:
            p = np.exp(log_p)
            grad[live] = p - gamma[live] if kind == "logits" else -gamma[live]
            if kind == "probs":
                grad[live] /= np.where(p == 0, 1, p)
    return losses, gamma, grad


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


ACTIVATIONS = {
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "relu6": lambda z: np.clip(z, 0, 6),
    "sigmoid": sigmoid,
    "none": lambda z: z,
}


def lstm(xs, h, c, *, activation="tanh", cell_clip=None, projection_clip=None, **parts):
    """Every output and the last state. Takes the keywords of `LSTM`, holding NumPy arrays."""

    def gate(name, state):
        own = parts[name]
        z = x @ own.weights.T + h @ own.recurrent.T
        if own.peephole is not None:
            z = z + own.peephole * state
        if own.norm is not None:
            z = z - z[:, :1]
            variance = z.var(1, keepdims=True)
            z = (
                own.norm
                * (z - z.mean(1, keepdims=True))
                / np.sqrt(variance + 1e-8 * (variance == 0))
            )
        return z + own.bias

    def clipped(values, limit):
        return np.clip(values, -limit, limit) if limit else values

    phi, h, c = ACTIVATIONS[activation], h.astype(EXACT), c.astype(EXACT)
    hs = np.empty((len(xs), *h.shape), EXACT)
    for t, x in enumerate(xs.astype(EXACT)):  # noqa: B007
        f = sigmoid(gate("forget", c))
        i = sigmoid(gate("input", c)) if parts.get("input") else 1 - f
        c = clipped(f * c + i * phi(gate("cell", c)), cell_clip)
        h = sigmoid(gate("output", c)) * phi(c)
        if parts.get("projection") is not None:
            h = clipped(
                h @ parts["projection"].T + parts.get("projection_bias", 0), projection_clip
            )
        hs[t] = h
    return hs, h, c
