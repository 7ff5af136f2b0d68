"""Triangular solves are as accurate as substitution, have its range, and cannot hang."""

import time
import zlib
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from harness import DTYPES, backends, on, triangles
from harness.child import in_child
from harness.choices import Choices, Coverage
from harness.routes import route_of
from harness.streams import captured, crowd, held
from harness.tools import assert_close
from numpy.testing import assert_array_equal

ORDERS = [31, 32, 33, 63, 65, 97, 127, 128, 129, 193, 257, 385]
LARGE_ORDERS = [513, 640, 1023, 1153, 1500]
# The routine, and the choices of sizes in its ordinary cases and in its large ones.
SHAPES = {
    "trsv": ("trsv", {"n": ORDERS}, {"n": LARGE_ORDERS}),
    "tpsv": ("tpsv", {"n": ORDERS}, {"n": LARGE_ORDERS}),
    "narrow band": ("tbsv", {"n": [33, 257, 1500, 4099], "k": [1, 2]}, {"n": [70_001, 300_000]}),
    "band": ("tbsv", {"n": [33, 129, 1025, 2100], "k": [3, 8]}, {"n": [20_000, 50_001]}),
    "wide band": ("tbsv", {"n": [65, 131, 257, 513], "k": [40, 130]}, {"n": [1500, 4099]}),
    "few sides": ("trsm", {"n": ORDERS[4:], "columns": [1, 2, 3, 4]}, {"n": LARGE_ORDERS}),
    "many sides": (
        "trsm",
        {"n": [2, 3, 5, 8, 11, 16], "columns": [1100, 2049]},
        {"columns": 40_001},
    ),
}

each_shape = pytest.mark.parametrize("shape", SHAPES)
every_backend = on(*backends.NAMES, "cupy_unmeasured")
# cuBLAS multiplies by reciprocals.
own_solves = on(*(name for name in backends.NAMES if name != "cupy_vendor"))


def systems(shape, make, count, large=0, diagonal=triangles.ordinary, seed="", **pinned):
    """Seeded systems that cover the flags evenly: `count` ordinary ones, then `large` ones."""
    routine, sizes, large_sizes = SHAPES[shape]
    seed = zlib.crc32(f"{shape} {seed}".encode())
    coverage, rng = Coverage(seed), np.random.default_rng(seed)
    for case in range(count + large):
        choose = Choices(coverage, sizes | (large_sizes if case >= count else {}) | pinned).choose
        dtype, n = choose("dtype", DTYPES), choose("n", ())
        flags = {"uplo": "UL", "trans": "NTC", "diag": "NNU"}
        flags |= {"side": "LR"} if routine == "trsm" else {}
        flags = {name: choose(name, letters) for name, letters in flags.items()}
        diagonals, b = make(rng, dtype, n, choose("k", [n - 1]), choose("columns", [1]))
        if flags["diag"] == "N":
            diagonals, b = triangles.scale_rows(diagonals, b, diagonal(rng, dtype, n))
        orders = choose("orders", ["CC", "FF", "CF", "FC"])
        yield triangles.System(routine, diagonals.astype(dtype), b.astype(dtype), flags, orders)


@pytest.fixture
def sample(request, backend, shape):
    """`systems` with a seed of the test's own. Large ones are for our code on its usual arrays."""

    def draw(make, count, large=0, **more):
        large *= backend.name in ("numpy", "cupy")
        return systems(shape, make, backend.thin(count), large, seed=request.node.name, **more)

    return draw


@every_backend
@each_shape
def test_ill_conditioned_triangles_leave_a_small_residual(backend, sample):
    for system in sample(triangles.ill_conditioned, 8, 1):
        system.assert_solved_by(system.solve(backend))


def test_the_residual_would_expose_a_product_with_the_inverse():
    for dtype in DTYPES:
        (system,) = systems("trsv", triangles.ill_conditioned, 1, n=32, dtype=dtype)
        lower = triangles.times(system.diagonals, np.eye(32, dtype=dtype))
        with pytest.raises(AssertionError, match="has a residual"):
            system.assert_solved_by(np.linalg.inv(lower[::-1, ::-1])[::-1, ::-1] @ system.b)


@every_backend
@each_shape
@pytest.mark.parametrize("weights", [(1, -1), (1, -2, 1), (1, -1.9, 1)], ids=str)
def test_recurrences_that_never_forget(backend, sample, shape, weights):
    make = partial(triangles.differences, weights=weights)
    for system in sample(make, 2, 2 * (shape == "narrow band"), diagonal=triangles.powers_of_two):
        system.assert_solved_by(system.solve(backend))


@own_solves
@each_shape
@pytest.mark.parametrize("chain", ["huge_then_tiny", "swinging", "growth_on_zeros"])
def test_multipliers_whose_products_leave_the_range(backend, sample, shape, chain):
    make = partial(triangles.recurrence, chain=getattr(triangles, chain))
    for system in sample(make, 3, 2 * (shape == "narrow band")):
        system.assert_solved_by(system.solve(backend))


@own_solves
@each_shape
@pytest.mark.parametrize("make", [triangles.unstable, triangles.cancelling])
def test_unstable_recurrences_that_substitution_solves_exactly(backend, sample, shape, make):
    for system in sample(make, 3, int("band" in shape), diagonal=triangles.powers_of_two):
        x = system.solve(backend)
        assert np.abs(x).max() < 5, str(system)
        assert_array_equal(triangles.times(system.diagonals, x), system.b, str(system))


@own_solves
@each_shape
@pytest.mark.parametrize("diagonal", [triangles.subnormal, triangles.huge])
def test_diagonals_whose_reciprocals_leave_the_range(backend, sample, shape, diagonal):
    large = int(shape in ("narrow band", "trsv"))
    for system in sample(triangles.dominant, 4, large, diagonal=diagonal, diag="N"):
        system.assert_solved_by(system.solve(backend))


def assert_same_bits(got, want, system):
    assert_array_equal(*(np.ascontiguousarray(x).view("uint32") for x in (got, want)), str(system))


def rows_spoilt_early(backend, system):
    """OpenBLAS's float32 kernel for AVX2 takes four unknowns at once, and can spoil them all."""
    if backend.on_device or system.routine != "trsm" or system.b.dtype != np.float32:
        return 0
    return 3 * ("vendor" in route_of(system.solve, backend))


def check_spread(backend, system, rng):
    clean, (n, columns) = system.solve(backend), system.b.shape
    early = rows_spoilt_early(backend, system)
    for in_b, poison in (True, np.nan), (True, np.inf), (False, np.nan), (False, -np.inf):
        row, spoilt = rng.integers(1, n), np.ones(columns, bool)
        b, diagonals = system.b.copy(), system.diagonals.copy()
        if in_b:
            spoilt = np.arange(columns) == rng.integers(columns)
            b[row, spoilt] = poison
        else:  # dividing by an infinity would hide it
            may_be_diagonal = np.isnan(poison) and system.flags["diag"] == "N"
            distance = rng.choice([not may_be_diagonal, 1, min(row, len(diagonals) - 1)])
            diagonals[distance, row - distance] = poison
        x = replace(system, diagonals=diagonals, b=b).solve(backend)
        where = f"{system}: {poison} in row {row} of {'b' if in_b else 'A'}"
        before = slice(max(row - early, 0))
        assert_close(x[before], clean[before], roundings=1000)  # they may be found another way
        assert_same_bits(x[:, ~spoilt], clean[:, ~spoilt], where)
        assert not np.isfinite(x[row:, spoilt]).any(), where


@own_solves
@each_shape
def test_a_nan_or_an_infinity_spreads_only_to_later_unknowns(backend, sample):
    rng = np.random.default_rng(0)
    for system in sample(triangles.dominant, 4, 1):
        check_spread(backend, system, rng)


def check_repeats(backend, system):
    solver, b = system.solver(backend), system.stored_right_side()
    first, *others = (backend.numpy(solver(backend.array(b))) for _ in range(4))
    for other in others:
        assert_same_bits(other, first, system)
    return system.unknowns(first)


@every_backend
@each_shape
def test_each_run_gives_the_same_bits(backend, sample):
    for system in sample(triangles.ill_conditioned, 2, 1):
        check_repeats(backend, system)


def solve_with_a_team(announce, shape):
    backend, rng = backends.create("numpy", None), np.random.default_rng(0)
    try:
        for system in systems(shape, triangles.ill_conditioned, 0, 1, seed="team"):
            announce(str(system))
            system.assert_solved_by(check_repeats(backend, system))
        for system in systems(shape, triangles.dominant, 0, 1, seed="team"):
            announce(str(system))
            check_spread(backend, system, rng)
    except AssertionError as error:
        return str(error)


@each_shape
def test_large_solves_on_several_threads(shape):
    assert in_child(3, solve_with_a_team, shape) is None


def large_systems(shape, seed):
    """Narrow bands are undamped, so that every block depends on all those before it."""
    running_sum = partial(triangles.differences, weights=(1, -1))
    make = running_sum if shape == "narrow band" else triangles.dominant
    return systems(shape, make, 0, 2, triangles.powers_of_two, seed)


@on("cupy", "cupy_vendor")
@each_shape
def test_replays_of_a_captured_solve(backend, stream, shape):
    for system in large_systems(shape, "graph"):
        solver, b = system.solver(backend), system.stored_right_side()
        x = backend.array(b)
        graph, _ = captured(stream, partial(solver, x))
        assert_same_bits(backend.numpy(x), b, system)
        for factor in (1, -2, 0.25, 1):  # so that nothing left by the last replay would do
            x.set(factor * b)
            graph.launch(stream)
            got = backend.numpy(x)
            replace(system, b=factor * system.b).assert_solved_by(system.unknowns(got))
            if backend.name == "cupy":
                assert_same_bits(got, backend.numpy(solver(backend.array(factor * b))), system)


def assert_all_finish(streams):
    deadline = time.monotonic() + 120
    while not all(stream.done for stream in streams):
        assert time.monotonic() < deadline, "a solve hangs"
        time.sleep(0.001)


def solved_alone(backend, system):
    solver = system.solver(backend)
    x = backend.numpy(solver(backend.array(system.stored_right_side())))
    system.assert_solved_by(system.unknowns(x))
    return solver, x


@on("cupy")
@each_shape
def test_solves_finish_while_other_blocks_fill_the_gpu(backend, cupy, shape):
    ours, other = (cupy.cuda.Stream(non_blocking=True) for _ in range(2))
    for system in large_systems(shape, "crowd"):
        solver, want = solved_alone(backend, system)
        # Room for one block, for a few, and for whichever slip in between waves of others.
        for spare, waves in (1, 1), (5, 1), (0, 40):
            xs = [backend.array(system.stored_right_side()) for _ in range(3)]
            crowd(other, 0.02, spare, waves)
            with ours:
                for x in xs:
                    solver(x)
            assert_all_finish([ours, other])
            for x in xs:
                assert_same_bits(backend.numpy(x), want, system)


@on("cupy")
@each_shape
def test_solves_on_many_streams_at_once(backend, cupy, shape):
    streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(16)]
    work = []
    for system in large_systems(shape, "streams"):
        (solver, want), b = solved_alone(backend, system), system.stored_right_side()
        for turn, stream in enumerate(streams):
            factor = (-2) ** (turn % 4)  # exact, and shows scratch that is shared
            work.append((stream, solver, backend.array(factor * b), factor * want, system))
    cupy.cuda.Device().synchronize()
    with held(gate := cupy.cuda.Stream(non_blocking=True)):  # so that all start together
        opened = gate.record()
        for stream, solver, x, _, _ in work:
            stream.wait_event(opened)
            with stream:
                solver(x)
    assert_all_finish(streams)
    for _, _, x, want, system in work:
        assert_array_equal(backend.numpy(x), want, str(system))
