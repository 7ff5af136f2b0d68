"""The rows of the published tables. Each sums up the cases of a suite that match a pattern."""

from typing import NamedTuple


class Figure(NamedTuple):
    text: str
    only: str = ""  # a regular expression, sought in "group name"
    against: tuple[str, ...] = ()  # by default, the fastest peer of each case


TWIN = "level 2 on one vector"
SQUARE = r"^(gemv|ger).* (\d+) x \2$"
CHAIN = Figure("`axpy`, `axpy`, `dot`, 256 MiB each", "^chain")
ANY_BATCHES = (
    Figure("`dotc`, `nrm2`, `iamax` along short rows", "^axis 1"),
    Figure("the same down long columns", "^axis 0"),
    Figure("`gemv`, `gemm` with a shared matrix", "^shared"),
    Figure("a step of 10,000 Kalman filters", "^Kalman"),
)
SKINNY = (
    Figure("tall AᵀB", "^tall AᵀB"),
    Figure("tall A times a small square", "^tall A·S"),
    Figure("tall `syrk`, `herk`, `syr2k`", "^tall (sy|he)"),
    Figure("tall `trsm`, `trmm`", "^tall tr"),
    Figure("rank-k `gemm`", "^tall rank"),
    Figure("square `gemm`, `symm`, `hemm` on 1 to 4 vectors", "^square (ge|he)", (TWIN,)),
    Figure("square `trmm`, `trsm` on 1 to 4 vectors", "^square tr", (TWIN,)),
)
PACKED_AND_BAND_SOLVES = (
    Figure("`tpsv`", "^tpsv"),
    Figure("`tbsv`, 1 or 2 off-diagonals, dominant diagonal", "^narrow"),
    Figure("the same, undamped", "^undamped"),
    Figure("`tbsv`, 3 to 128 off-diagonals", "^wider"),
)
TRAPS = (
    Figure("level 1, `geam`, `dgmm`", r"^(scal|axp|copy|swap|rot|d|nrm2|asum|iam|geam)"),
    Figure("level 2 products and updates", r"^(..mv|ger.|h.r2?) "),
    Figure("level 2 solves", "^t.sv"),
    Figure("level 3", r"^(gemm|symm|hemm|tr.m|\w+k )"),
)
FIGURES = {
    "gpu-gemv": (
        Figure("`gemv`, square", "^square gemv"),
        Figure("`gemv`, skinny", "^skinny gemv"),
        Figure("`ger`, square", "^square ger"),
        Figure("`ger`, skinny", "^skinny ger"),
    ),
    "gpu-level1": (
        Figure("`scal`, `axpy`, `axpby`, `dot`", "^(scal|axp|dot)"),
        Figure("`nrm2`, `asum`, `iamax`", "^(nrm2|asum|iamax)"),
    ),
    "gpu-triangular": (
        Figure("`symv`, `hemv`, `syr`, `her`", "^sy"),
        Figure("`trmv` and the packed products and updates", "^(t.mv|sp)"),
    ),
    "gpu-banded": (
        Figure("band products, 3 to 9 diagonals, 2²³ rows", "^narrow"),
        Figure("band products, 17 to 1001 diagonals", "^wide"),
        Figure("band products, 2¹⁷ rows", "^short"),
    ),
    "gpu-level3": (
        Figure("`gemm`, `syrk`, n = 4096", "^(gemm|syrk)"),
        Figure("`trsm`, n = 4096", "^trsm"),
    ),
    "gpu-batches": (
        Figure("`gemv`, `gemm`, `ger`, orders 2 to 16", "^small ge"),
        Figure("`syrk`, `trsv`, `trsm`, orders 2 to 16", "^small (syrk|trs)"),
        Figure("`gemv`, `gemm`, `trsm`, orders 24 to 128", "^larger"),
        Figure("`solve`, `getrf`, `potrf`, orders 2 to 8", "^system"),
        Figure("the same against peers, orders 3 to 32", "^peers"),
        *ANY_BATCHES,
    ),
    "gpu-skinny": SKINNY,
    "gpu-solves": (
        Figure("`trsv`, n = 1024 to 16384", "^trsv"),
        Figure("`trsv`, n = 32768", "^largest"),
        *PACKED_AND_BAND_SOLVES,
    ),
    "gpu-mixed": (
        Figure("16-bit `gemv`, square and odd", "^16-bit square gemv"),
        Figure("16-bit `gemv`, skinny", "^16-bit skinny gemv"),
        Figure("16-bit `gemv`, language models' shapes", "^16-bit model gemv"),
        Figure("16-bit `ger`", r"^16-bit \w+ ger"),
        Figure("16-bit level 1", "^16-bit level 1"),
        Figure("`gemv`, `ger`: a matrix with wider or complex vectors", "^mixed"),
        Figure("`copy` between dtypes", "^copy"),
        Figure("16-bit `gemm`, and float32 with `tf32`", "^gemm"),
    ),
    "gpu-traps": TRAPS,
    "gpu-small": (
        Figure("CuPy arrays, against Python", "", ("cupy.cublas", "PyTorch")),
        Figure("CuPy arrays, against C: `scal`, `axpy`, `ger`", "^(scal|axpy|ger)", ("cuBLAS",)),
        Figure("CuPy arrays, against C: `dot`, `gemv`", "^(dot|gemv)", ("cuBLAS",)),
    ),
    "gpu-tensors": (Figure("CUDA tensors"),),
    "gpu-mid": (
        Figure("level 1, in a graph", "^(scal|axpy|dot|nrm2|asum|iamax)"),
        Figure("square `gemv`, `ger`, in a graph", "^ge"),
        Figure("other level 2, without solves, in a graph", "^(.bmv|t.mv|s[yp])"),
    ),
    "gpu-jit": (
        Figure("conjugate gradients, n = 1024", "^CG.*undecorated"),
        Figure("the same, against a CUDA graph", "^CG.*PyTorch"),
        Figure("the same, against `cg` under `jax.jit`", "^CG.*JAX"),
        Figure("pivoted LU, n = 1000", r"^LU \d"),
        Figure("the same, at a new address in each call", "^LU at"),
        CHAIN,
    ),
    "gpu-nn": (Figure("CTC loss and gradient", "^CTC"), Figure("LSTM, forward", "^LSTM")),
    "gpu-offload": (Figure("offloaded `gemm`, n = 8192", "", ("CuPy round trip",)),),
    "cpu-small": (
        Figure("every routine, real", "^float"),
        Figure("every routine, complex", "^complex"),
        Figure("typed names", "^typed"),
        Figure("new outputs", "^new"),
        Figure("keywords", "^keywords"),
        Figure("NumPy scalars as factors", "^NumPy"),
        Figure("C order", "^C order"),
        Figure("rows, columns and blocks of one matrix", "^views"),
        Figure("all of the above"),
    ),
    "cpu-tensors": (Figure("CPU tensors"),),
    "cpu-mid": (
        Figure("`scal`, `axpy`, `dot`, 5 kB to 30 MB", "^(scal|axpy|dot)"),
        Figure("`nrm2`, `iamax`, 5 kB to 30 MB", "^(nrm2|iamax)"),
        Figure("square `gemv`, `ger`, 5 kB to 30 MB", SQUARE),
        Figure("`gemv`, `ger` with 12 rows or columns, 500 kB", r" 12 x | x 12$"),
    ),
    "cpu-large": (
        Figure("`nrm2`, `iamax`, 256 MiB", "^(nrm2|iamax)"),
        Figure("square `gemv`, `ger`, 256 MiB", SQUARE),
        Figure("`gemv`, `ger` with 4 rows, 256 MiB", "^4 rows"),
        Figure("band products, 5 diagonals in C order", "^banded"),
        Figure("`symv`, 256 MiB; `gemm`, `syrk`, `trsm`, n = 1500", "^(symv|gemm|syrk|trsm)"),
    ),
    "cpu-batches": (
        Figure("`gemv`, `gemm`, orders 2 to 16", "^product"),
        Figure("`ger`, `syrk`, `trsv`, `trsm`, orders 2 to 16", "^other"),
        Figure("`solve`, `getrf`, `potrf`, orders 2 to 8", "^system"),
        *ANY_BATCHES,
    ),
    "cpu-skinny": SKINNY,
    "cpu-solves": (
        Figure("`trsv`, n = 1024 to 4096", "^trsv"),
        Figure("`trsv`, n = 8000", "^largest"),
        *PACKED_AND_BAND_SOLVES,
    ),
    "cpu-traps": TRAPS,
    "cpu-programs": (
        Figure("unblocked LU, n = 64 and 1000", "^LU"),
        Figure("conjugate gradients, n = 64 and 1000", "^CG"),
    ),
    "cpu-jit": (
        Figure("conjugate gradients, n = 64", "^CG"),
        Figure("pivoted LU, n = 64", "^LU"),
        CHAIN,
        Figure("lasso, 200 x 1000", "^lasso", ("scikit-learn",)),
    ),
    "cpu-dask": (Figure("`gemv`, `ger` on Dask arrays"),),
    "cpu-nn": (Figure("CTC loss and gradient", "^CTC"), Figure("LSTM, forward", "^LSTM")),
}
