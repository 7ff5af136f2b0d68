"""The LSTM, a step at a time and over sequences."""

import itertools
import pickle

import nn_formulas
import numpy as np
import pytest
from harness import on
from harness.layouts import BATCH, MATRIX, ONE_AXIS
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

GATES = ("input", "forget", "cell", "output")


def draw(
    dtype="float64",
    cells=6,
    *,
    width=5,
    outputs=4,
    cifg=False,
    peephole=False,
    norm=False,
    projection=None,
):
    """The arrays of an LSTM with `width` inputs. `projection` is None, "plain" or "biased"."""
    seeds, outputs = itertools.count(10), outputs if projection else cells

    def array(*shape):
        return random(shape, dtype, next(seeds)) / (shape[-1] ** 0.5 if len(shape) == 2 else 1)

    parts = {
        name: nn.Gate(
            array(cells, width),
            array(cells, outputs),
            array(cells),
            array(cells) if peephole and name != "cell" else None,
            array(cells) if norm else None,
        )
        for name in GATES[cifg:]
    }
    if projection:
        parts["projection"] = array(outputs, cells)
    if projection == "biased":
        parts["projection_bias"] = array(outputs)
    return parts


def converted(parts, convert):
    return {
        name: nn.Gate(*(None if array is None else convert(array) for array in part))
        if name in GATES
        else convert(part)
        for name, part in parts.items()
    }


def inputs(parts, steps=4, batch=3):
    (cells, outputs), dtype = parts["cell"].recurrent.shape, parts["cell"].bias.dtype
    shapes = [(steps, batch, parts["cell"].weights.shape[1]), (batch, outputs), (batch, cells)]
    return [2 * random(shape, dtype, seed) for seed, shape in enumerate(shapes)]


def check(backend, parts, xs, h, c, **settings):
    layer = nn.LSTM(**converted(parts, backend.array), **settings)
    hs, state = layer(backend.array(xs), (backend.array(h), backend.array(c)))
    for got, want in zip(
        [hs, *state], nn_formulas.lstm(xs, h, c, **parts, **settings), strict=True
    ):
        assert backend.owns(got)
        assert backend.numpy(got).dtype == xs.dtype
        assert_near(backend.numpy(got), want, 200, floor=np.nanmax(np.abs(want), initial=1))


@everywhere
@pytest.mark.parametrize("name", ["lstm_cifg_peephole", "lstm_peephole_projection_layernorm"])
def test_published_vectors(backend, name):
    case = published(name)
    arrays = {key: backend.array(values, "float32") for key, values in case["weights"].items()}
    gates = {
        gate: nn.Gate(
            arrays[f"input_to_{gate}_weights"],
            arrays[f"recurrent_to_{gate}_weights"],
            arrays["cell_bias" if gate == "cell" else f"{gate}_gate_bias"],
            arrays.get(f"cell_to_{gate}_weights"),
            arrays.get(f"{gate}_layer_norm_weights"),
        )
        for gate in GATES[case["parameters"]["cifg"] :]
    }
    projection, bias = arrays.get("projection_weights"), arrays.get("projection_bias")
    layer = nn.LSTM(**gates, projection=projection, projection_bias=bias)
    h = backend.numpy(layer.step(backend.array(case["input"], "float32"))[0])
    assert_allclose(h.ravel(), np.ravel(case["expected_output"]), atol=1e-6)


@everywhere
@pytest.mark.parametrize("clip, want", [(0, (0.7458484, 1.6245428)), (1, (0.5641698, 1))])
def test_the_worked_example(backend, clip, want):
    numbers = [(0.5, 0.1, 0, 0.3), (-0.5, 0.2, 1, -0.2), (1, -0.3, 0), (0.25, 0.4, 0, 0.6)]
    gates = {
        name: nn.Gate(*(backend.array(a, "float64") for a in ([[w]], [[r]], *zip(vectors))))
        for name, (w, r, *vectors) in zip(GATES, numbers, strict=True)
    }
    x, h, c = (backend.array([[value]]) for value in (1.0, 0.5, 2.0))
    state = nn.LSTM(**gates, cell_clip=clip).step(x, (h, c))
    assert_allclose([backend.numpy(each).item() for each in state], want, atol=1e-7)


@on_each_device
@both_dtypes
@pytest.mark.parametrize("activation", nn_formulas.ACTIVATIONS)
def test_every_combination_of_features(backend, dtype, activation):
    flags, projections = [False, True], [None, "plain", "biased"]
    for cifg, peephole, norm, projection in itertools.product(flags, flags, flags, projections):
        parts = draw(dtype, cifg=cifg, peephole=peephole, norm=norm, projection=projection)
        for clips in ({}, {"cell_clip": 0.8, "projection_clip": 0.25}):
            check(backend, parts, *inputs(parts, 2, 2), activation=activation, **clips)


@on("numpy", "numpy_vendor", "cupy", "cupy_vendor")
@pytest.mark.parametrize("cells, steps, batch", [(1, 3, 1), (33, 20, 9), (300, 2, 2)])
@pytest.mark.parametrize("norm", [False, True])
def test_sizes(backend, cells, steps, batch, norm):
    parts = draw("float64", cells, peephole=True, norm=norm, projection="biased" if norm else None)
    check(backend, parts, *inputs(parts, steps, batch))


@on("numpy", "numpy_vendor", "cupy")
@both_dtypes
@pytest.mark.parametrize(
    "cells, steps, batch, features",
    [
        (131, 7, 37, {}),
        (260, 5, 1, {}),
        (45, 4, 139, {"cifg": True, "peephole": True}),
        (150, 9, 29, {"norm": True, "projection": "biased", "outputs": 70}),
    ],
)
def test_sequences_long_enough_for_tiles(backend, dtype, cells, steps, batch, features):
    parts = draw(dtype, cells, width=133, **features)
    check(backend, parts, *inputs(parts, steps, batch), projection_clip=0.5)


def test_threads_give_the_same_bits():
    program = """
        import hashlib, numpy as np
        from blasfacade import nn
        draw = np.random.default_rng(0).standard_normal
        gate = nn.Gate(draw((200, 9)), draw((200, 90)) / 9, draw(200))
        layer = nn.LSTM(forget=gate, cell=gate, output=gate, projection=draw((90, 200)) / 9)
        print(hashlib.sha256(layer(draw((30, 70, 9)))[0].tobytes()).hexdigest())
    """
    one, many = (run_python(program, BLASFACADE_NUM_THREADS=count) for count in "15")
    assert one == many


@everywhere
@pytest.mark.parametrize("steps, batch", [(0, 3), (4, 0)])
def test_empty_sequences_and_batches(backend, steps, batch):
    parts = draw(projection="biased")
    check(backend, parts, *inputs(parts, steps, batch))


@on_each_device
@both_dtypes
@pytest.mark.parametrize("activation", nn_formulas.ACTIVATIONS)
def test_saturated_gates_and_nan(backend, dtype, activation):
    parts = draw(dtype)
    xs, h, c = inputs(parts, steps=1)
    xs[0, 0] *= 1000
    xs[0, 1, 2] = np.nan
    check(backend, parts, xs, h, c, activation=activation, cell_clip=50)


@on_each_device
@both_dtypes
def test_small_values_keep_their_precision(backend, dtype):
    parts = draw(dtype)
    parts["cell"].bias[:] = 0
    xs, h, c = (1e-20 * np.abs(array) for array in inputs(parts, steps=1))
    got = nn.LSTM(**converted(parts, backend.array))(backend.array(xs))[0]
    want = nn_formulas.lstm(xs, 0 * h, 0 * c, **parts)[0]
    assert_near(backend.numpy(got), want, 20, floor=1e-20)


@on_each_device
@pytest.mark.parametrize("spread", [0, 1])
def test_layer_norm_of_rows_with_a_large_mean(backend, spread):
    parts = draw("float32", 7, norm=True)
    for gate in parts.values():
        gate.weights[:] = 10001 + spread * np.arange(7)[:, None]
    xs, h, c = inputs(parts, steps=1)
    check(backend, parts, np.ones_like(xs), 0 * h, c)


def normalised(backend, rows):
    """The layer norm of each row, as the state of a layer that does nothing else."""
    n, dtype = rows.shape[1], rows.dtype
    zeros, ones = np.zeros(n, dtype), np.ones(n, dtype)
    cell = nn.Gate(np.diag(ones), np.diag(zeros), zeros, None, ones)
    parts = {"forget": cell._replace(norm=zeros), "cell": cell, "output": cell}
    layer = nn.LSTM(**converted(parts, backend.array), activation="none")
    return 2 * backend.numpy(layer.step(backend.array(rows))[1])  # the input gate is half open


@on_each_device
@both_dtypes
@pytest.mark.parametrize("repeats", [1, 67])
@pytest.mark.parametrize("row", [(0, 1, 2, 3), (-3, 3, 2, 3), (0, -3, -3, -1), (3, 3, 3, 2)])
def test_layer_norm_is_the_same_at_every_scale(backend, dtype, row, repeats):
    row, limits = np.tile(row, repeats), np.finfo(dtype)
    exponents = np.arange(limits.minexp - limits.nmant, limits.maxexp - 1)
    got = normalised(backend, np.ldexp(row.astype(dtype), exponents[:, None]))
    assert_near(got, np.broadcast_to((row - row.mean()) / row.std(), got.shape), 20)


@on_each_device
@both_dtypes
def test_layer_norm_of_constant_and_nearly_constant_rows(backend, dtype):
    limits = np.finfo(dtype)
    values = np.array([limits.smallest_subnormal, limits.tiny, 1e-20, 0.1, 1e20, limits.max], dtype)
    rows = np.repeat(np.concatenate([values, -values])[:, None], 5, axis=1)
    assert_array_equal(normalised(backend, np.concatenate([rows, 0 * rows])), 0)
    rows[:, 1] = np.nextafter(rows[:, 1], 0)
    assert_near(normalised(backend, rows), np.sign(rows[:, :1]) * [0.5, -2, 0.5, 0.5, 0.5])


@on_each_device
@pytest.mark.parametrize("dtype, scale", [("float32", 1e20), ("float64", 1e160)])
@pytest.mark.parametrize("power", [1, -1.5])
def test_layer_norm_of_huge_and_tiny_sums_with_peepholes(backend, dtype, scale, power):
    parts = draw(dtype, 37, peephole=True, norm=True)
    for gate in parts.values():
        for array in (gate.weights, gate.recurrent, gate.peephole):
            if array is not None:
                array *= scale**power
    check(backend, parts, *inputs(parts, steps=2))


@everywhere
@pytest.mark.parametrize("projected", [0, 4])
def test_against_pytorch(backend, torch, projected):
    torch.manual_seed(0)
    peer = torch.nn.LSTM(5, 6, proj_size=projected).double().requires_grad_(False)
    stacks = peer.weight_ih_l0, peer.weight_hh_l0, peer.bias_ih_l0 + peer.bias_hh_l0
    gates = zip(*(np.split(stack.numpy(), 4) for stack in stacks), strict=True)
    parts = {name: nn.Gate(*gate) for name, gate in zip(GATES, gates, strict=True)}
    if projected:
        parts["projection"] = peer.weight_hr_l0.numpy()
    xs = random((9, 3, 5))
    hs, (h, c) = nn.LSTM(**converted(parts, backend.array))(backend.array(xs))
    want_hs, (want_h, want_c) = peer(torch.from_numpy(xs))
    for got, want in [(hs, want_hs), (h, want_h[0]), (c, want_c[0])]:
        assert_near(backend.numpy(got), want.numpy())


@everywhere
def test_steps_make_up_the_sequence(backend):
    parts = draw(peephole=True, projection="plain")
    layer, xs = nn.LSTM(**converted(parts, backend.array)), backend.array(inputs(parts)[0])
    hs, (last_h, last_c) = layer(xs)
    state = None
    for t in range(4):
        state = layer.step(xs[t], state)
        assert_near(backend.numpy(state[0]), backend.numpy(hs)[t])
    bf.scal(0, hs)  # the state is no view of it
    assert_near(backend.numpy(last_h), backend.numpy(state[0]))
    assert_near(backend.numpy(last_c), backend.numpy(state[1]))


@everywhere
@pytest.mark.parametrize("batch", [1, 3])
def test_every_view(backend, batch):
    rng, placed = np.random.default_rng(0), []

    def place(values, layout=None):
        table = {1: ONE_AXIS, 2: MATRIX}.get(values.ndim)
        placed.append(Placed(backend, values, layout or rng.choice(layouts(backend, table))))
        return placed[-1]

    plain = draw(peephole=True, norm=True, projection="biased")
    for layout in layouts(backend, BATCH):
        parts, (xs, h, c) = converted(plain, place), inputs(plain, 2, batch)
        xs, x, h, c = place(xs, layout), place(xs[0]), place(h), place(c)
        layer = nn.LSTM(**converted(parts, lambda each: each.array))
        values = converted(parts, lambda each: each.values)
        want = nn_formulas.lstm(xs.values, h.values, c.values, **values)[0]
        assert_near(backend.numpy(layer(xs.array, (h.array, c.array))[0]), want, 500)
        want = nn_formulas.lstm(x.values[None], h.values, c.values, **values)[1]
        assert_near(backend.numpy(layer.step(x.array, (h.array, c.array))[0]), want, 500)
    assert all(each.unchanged() for each in placed)


def test_a_layer_owns_its_weights_and_can_be_pickled():
    parts = draw(peephole=True, norm=True, projection="biased")
    layer, xs = nn.LSTM(**parts, cell_clip=0.5), inputs(parts)[0]
    want = layer(xs)[0]
    converted(parts, lambda array: array.fill(np.nan))
    assert np.isfinite(want).all()
    assert_array_equal(layer(xs)[0], want)
    assert_array_equal(pickle.loads(pickle.dumps(layer))(xs)[0], want)


def test_exactly_the_valid_sets_of_optional_arrays_are_accepted():
    full, accepted = draw(peephole=True, norm=True), 0
    full["cell"] = full["cell"]._replace(peephole=np.ones(6))
    optional = list(itertools.product(GATES, ("peephole", "norm")))
    for cifg, *missing in itertools.product([0, 1], repeat=9):
        parts, dropped = dict(full), set(itertools.compress(optional, missing))
        for gate, field in dropped:
            parts[gate] = parts[gate]._replace(**{field: None})
        peepholes = {(gate, "peephole") in dropped for gate in GATES[cifg:] if gate != "cell"}
        norms = {(gate, "norm") in dropped for gate in GATES[cifg:]}
        if cifg:
            del parts["input"]
        if len(peepholes) == len(norms) == 1 and ("cell", "peephole") in dropped:
            accepted += bool(nn.LSTM(**parts))
        else:
            with pytest.raises(bf.ArgumentError, match=r"LSTM: \w+\.(peephole|norm) "):
                nn.LSTM(**parts)
    assert accepted == 4 + 16


@pytest.mark.parametrize(
    "error, name, change",
    [
        (bf.ShapeError, "input.weights", np.transpose),
        (bf.ShapeError, "forget.weights", np.transpose),
        (bf.ShapeError, "cell.weights", np.transpose),
        (bf.ShapeError, "output.weights", np.transpose),
        (bf.ShapeError, "forget.recurrent", np.transpose),
        (bf.ShapeError, "output.recurrent", np.transpose),
        (bf.ShapeError, "forget.weights", np.ravel),
        (bf.ShapeError, "cell.bias", np.atleast_2d),
        (bf.ShapeError, "forget.bias", lambda bias: bias[1:]),
        (bf.ShapeError, "output.peephole", lambda peephole: peephole[1:]),
        (bf.ShapeError, "projection", np.transpose),
        (bf.ShapeError, "projection_bias", lambda bias: bias[1:]),
        (bf.DTypeError, "input.recurrent", lambda _: None),
        (bf.DTypeError, "cell.bias", np.ndarray.tolist),
        (bf.DTypeError, "output.norm", np.float32),
        (bf.DTypeError, "forget", lambda _: None),
        (bf.DTypeError, "input", lambda gate: gate.weights),
        (bf.ArgumentError, "activation", lambda _: "gelu"),
        (bf.ArgumentError, "cell_clip", lambda _: -1),
        (bf.ArgumentError, "cell_clip", lambda _: np.nan),
        (bf.ArgumentError, "projection_clip", lambda _: -1e-9),
        (bf.DTypeError, "projection_clip", lambda _: "1"),
    ],
)
def test_a_refused_layer_names_its_argument(error, name, change):
    parts = draw(peephole=True, norm=True, projection="biased")
    part, _, field = name.partition(".")
    old = parts.get(part)
    parts[part] = old._replace(**{field: change(getattr(old, field))}) if field else change(old)
    with pytest.raises(error, match=f"LSTM: {name} "):
        nn.LSTM(**parts)


def test_a_missing_projection_is_refused():
    parts = draw(projection="biased")
    del parts["projection"]
    with pytest.raises(bf.ArgumentError, match="LSTM: projection_bias "):
        nn.LSTM(**parts)
    del parts["projection_bias"]
    with pytest.raises(bf.ShapeError, match=r"LSTM: forget.recurrent .*no projection"):
        nn.LSTM(**parts)


@pytest.mark.parametrize(
    "error, message, call",
    [
        (bf.ShapeError, "LSTM: xs ", lambda layer, xs, h, c: layer(xs[0])),
        (bf.ShapeError, "LSTM: xs ", lambda layer, xs, h, c: layer(xs[..., 1:])),
        (bf.ShapeError, "LSTM.step: x ", lambda layer, xs, h, c: layer.step(xs)),
        (bf.DTypeError, "LSTM: .*xs ", lambda layer, xs, h, c: layer(np.float32(xs))),
        (bf.ShapeError, "LSTM: state's h ", lambda layer, xs, h, c: layer(xs, (c, h))),
        (bf.ShapeError, "LSTM: state's c ", lambda layer, xs, h, c: layer(xs, (h, c[1:]))),
        (bf.DTypeError, "LSTM: state's c ", lambda layer, xs, h, c: layer(xs, (h, None))),
        (bf.DTypeError, "LSTM: state ", lambda layer, xs, h, c: layer(xs, h)),
    ],
)
def test_a_refused_call_names_its_argument(error, message, call):
    parts = draw(projection="plain")
    with pytest.raises(error, match=message):
        call(nn.LSTM(**parts), *inputs(parts))
