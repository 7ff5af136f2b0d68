"""The conformance harness: one formula per routine, checked on any back end and layout.

    from harness import DTYPES, check, check_sample, on

    @on("cupy", "cupy_vendor")        # without it, the `backend` fixture runs over all seven
    def test_tall_gemv(backend):
        check(backend, "gemv", "float32", m=4097, n=3, a="C_block", x="reversed", trans="T")
        check_sample(backend, "gemv", DTYPES, 10, m=4097, n=3)

`check` runs one case. `check_sample` runs a seeded sample per dtype (thinned by --sample) that
covers pairs of choices evenly. Keywords pin choices and the rest are drawn; a list limits one to
its members. `check` draws only general host scalars and layouts that need no staging. A failure
prints the `check` call that repeats it. The choices are:

sizes       m, n (the shape of `a` in level 2, of the output in level 3), k (inner size or
            bandwidth), kl, ku, batch. Level 1 takes n, or m and n, or l, m and n.
flags       trans, trans_a, trans_b, uplo, diag, side, in upper case.
axes        a tuple, which makes the call a batch of that shape. Then a_axes (likewise for other
            inputs and factors) is a key of `batches.SHARES`, and alpha_from may be "array".
layouts     by operand name, a key of `layouts.LAYOUTS`. None leaves an optional output out.
scalars     alpha (likewise beta, c, s, sb): a number or "any"; alpha_from: "python", "numpy",
            "host_0d" or "device"; alpha_type: "same", "other_precision", "real" or "integer".
out         for reductions: "contiguous" or None.
overlap     (name, shift): the output starts `shift` elements after that input or device scalar.
seed        of the values.
integers    True makes them small integers, so that the result of a mix must be exact at any size.
fence       "start" or "end": there each NumPy operand touches an inaccessible page.
threads     how many the package's team and OpenBLAS each have. With this or `fence`, the cases run
            in a child process, and a crash is an ordinary failure.

A dtype may be a mix of dtypes, as `mixes.py` describes.

A case costs one upload and one download, and compiles no CuPy kernel. To add a routine, write its
formula in `routines.py`. For hand-written tests, `backend.array` and `backend.numpy` move arrays.
"""

from .backends import on
from .checks import check, check_sample
from .routines import COMPLEX, DTYPES, REAL, ROUTINES

__all__ = ["COMPLEX", "DTYPES", "REAL", "ROUTINES", "check", "check_sample", "on"]
