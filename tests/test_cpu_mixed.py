"""The CPU's mixed jobs on each side of their tiles, strips and routes.

Small integers make every sum exact, so a result must be the true one, rounded once. The last test
runs this file and the tests of rounding again with other instruction sets and numbers of threads.
"""

from itertools import cycle, product
from pathlib import Path

import numpy as np
import pytest
from harness import check, on
from harness.mixes import MIXES, Mix, each
from harness.routes import route_of
from harness.tools import run_python

import blasfacade as bf

pytestmark = pytest.mark.usefixtures("silent")

# With these, each loop that widens in registers has a matrix, and one must go through scratch.
WIDENED = (
    *MIXES,
    "float32 float64 complex128 in complex128",
    "float64 complex128 complex64 in complex128",
    "complex64 float16 complex128 in complex128",
)
EXACT = {"integers": True, "alpha": "any"}


def around(mix, *sizes_in_bytes):
    size = Mix(mix).computed.itemsize
    return [edge // size + change for edge in sizes_in_bytes for change in (-1, 1)]


@on("numpy")
@each(WIDENED)
def test_gemv_has_every_tail_and_crosses_its_tiles(backend, mix):
    sizes = [(m, 127 - m) for m in (1, 2, 7, 15, 31, 63, 64, 96, 112, 120, 125, 126)]
    for long in around(mix, 1024, 16384, 32768):
        sizes += [(15, long), (long, 15)]
    flags = cycle(product(["any", 0], ["contiguous", "stepped"]))
    for (m, n), a in product(sizes, ["C", "F_block", "C_block"]):
        beta, vector = next(flags)
        layouts = {"a": a, "x": vector, "y": vector}
        check(backend, "gemv", mix, m=m, n=n, trans="N", beta=beta, **layouts, **EXACT)


@on("numpy")
@each(WIDENED)
def test_level_1_and_ger_cross_their_tiles(backend, mix):
    for n in around(mix, 8192, 16384):
        for name in ("axpy", "copy", "dotc", "iamin"):
            check(backend, name, mix, n=n, x="contiguous", y="offset", **EXACT)
        for a, (rows, columns) in product("CF", [(3, n), (n, 3)]):
            check(backend, "gerc", mix, m=rows, n=columns, a=a, **EXACT)
    for name in ("axpby", "copy", "dotc"):
        check(backend, name, mix, m=301, n=530, x="C", y="F_block", **EXACT)


@on("numpy")
@each(WIDENED)
def test_gemm_on_a_few_vectors_from_either_side(backend, mix):
    flags = cycle(product("NC", "NC", "CF"))
    for few, is_wide in product((1, 2, 4, 5), (False, True)):
        m, n = (few, 301) if is_wide else (301, few)
        trans_a, trans_b, c = next(flags)
        check(backend, "gemm", mix, m=m, n=n, k=257, trans_a=trans_a, trans_b=trans_b, c=c, **EXACT)


def test_a_large_matrix_is_converted_only_for_many_vectors():
    a = np.ones((300, 200), "float16")
    for vectors, way in [(1, "own"), (4, "own"), (5, "convert")]:
        assert route_of(bf.gemm, a, a[:vectors].T)[0] == way
        assert route_of(bf.gemm, a[:vectors], a.T)[0] == way
        assert route_of(bf.gemv, a, a[None, :vectors])[0] == way


@pytest.mark.parametrize("bits, threads", [(128, 3), (256, 1), (512, 7)])
def test_in_a_new_process_all_of_the_above(bits, threads):
    files = [__file__, str(Path(__file__).with_name("test_mixed_rounding.py"))]
    chosen = "not (in_a_new_process or torch or cupy or offload)"
    arguments = [*files, "-q", "-x", "-k", chosen, "-p", "no:cacheprovider"]
    output = run_python(
        f"import pytest; raise SystemExit(pytest.main({arguments}))",
        BLASFACADE_VECTOR_BITS=str(bits),
        BLASFACADE_NUM_THREADS=str(threads),
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
    )
    assert " passed" in output
