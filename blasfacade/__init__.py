"""BLAS for NumPy, CuPy and PyTorch arrays: in place, and right on any view.

The arrays choose the CPU or their GPU. No size or stride is passed: slice the array instead. An
output is updated in your memory and returned, and one that is None is made for you. Each function's
help has its shapes and an example, which takes these two imports for granted.

    >>> import numpy as np
    >>> import blasfacade as bf
    >>> a = np.array([[1, 2], [3, 4]], float)
    >>> row = bf.axpy(-3, a[0], a[1])  # a[1] -= 3 * a[0]
    >>> print(bf.gemv(a, np.ones(2)))
    [ 3. -2.]

Vectors             scal axpy axpby copy swap rot rotg rotm rotmg
Reductions          dot dotu dotc dsdot sdsdot nrm2 asum iamax iamin
Matrix and vector   gemv gbmv gemv_batched symv sbmv spmv hemv hbmv hpmv
Triangle and vector trmv tbmv tpmv trsv tbsv tpsv
Rank 1 and 2        ger geru gerc syr spr her hpr syr2 spr2 her2 hpr2
Matrices            gemm gemmtr gemm_batched symm hemm syrk herk syr2k her2k trmm trsm geam dgmm
Linear systems      solve getrf getrs potrf potrs
Whole algorithms    jit while_loop where zeros_like callback
Settings            options monitor show_config

Standard names such as `dgemv` take the same arguments, for one dtype: s, d, c and z stand for
float32, float64, complex64 and complex128. Flags are letters in either case, and "H" means "C". A
refused call raises a `BlasError` and changes nothing.

`blasfacade.nn` has the CTC loss, an LSTM and activations, and `blasfacade.dask` has lazy routines.
"""

# fmt: off
# isort: off
from typing import cast as _cast

from blasfacade._call.monitor import Status, monitor
from blasfacade._call.options import options
from blasfacade._config import show_config
from blasfacade._errors import (
    ArgumentError, BackendError, BlasError, DeviceError, DTypeError, ShapeError,
)
from blasfacade._jit.helpers import callback, where, zeros_like
from blasfacade._jit.loops import while_loop
from blasfacade._jit.tracing import jit
from blasfacade._routines import signatures as _signatures, typed as _typed
from blasfacade._routines.level1 import axpby, axpy, copy, rot, rotm, scal, swap
from blasfacade._routines.level3 import (
    dgmm, geam, gemm, gemm_batched, gemmtr, hemm, her2k, herk, symm, syr2k, syrk, trmm, trsm,
)
from blasfacade._routines.products import (
    gbmv, gemv, gemv_batched, hbmv, hemv, hpmv, sbmv, spmv, symv, tbmv, tbsv, tpmv, tpsv, trmv,
    trsv,
)
from blasfacade._routines.reductions import asum, dot, dotc, dotu, dsdot, iamax, iamin, nrm2, sdsdot
from blasfacade._routines.rotations import rotg, rotmg
from blasfacade._routines.systems import getrf, getrs, potrf, potrs, solve
from blasfacade._routines.updates import (
    ger, gerc, geru, her, her2, hpr, hpr2, spr, spr2, syr, syr2,
)

# A typed name has no `dtype=`, so a routine that does is cast to a signature without it.
sscal, dscal = _typed(scal, "s d")
cscal, zscal = _typed(scal, "c z")
csscal, zdscal = _typed(scal, "cs zd")
saxpy, daxpy = _typed(_cast(_signatures.TypedAxpy, axpy), "s d")
caxpy, zaxpy = _typed(_cast(_signatures.TypedAxpy, axpy), "c z")
scopy, dcopy = _typed(_cast(_signatures.TypedCopy, copy), "s d")
ccopy, zcopy = _typed(_cast(_signatures.TypedCopy, copy), "c z")
sswap, dswap = _typed(swap, "s d")
cswap, zswap = _typed(swap, "c z")
srot, drot = _typed(rot, "s d")
csrot, zdrot = _typed(rot, "cs zd")
srotm, drotm = _typed(rotm, "s d")
srotg, drotg = _typed(rotg, "s d")
crotg, zrotg = _typed(rotg, "c z")
srotmg, drotmg = _typed(rotmg, "s d")
sdot, ddot = _typed(_cast(_signatures.TypedDot, dot), "s d")
cdotu, zdotu = _typed(_cast(_signatures.TypedDot, dotu), "c z")
cdotc, zdotc = _typed(_cast(_signatures.TypedDot, dotc), "c z")
snrm2, dnrm2 = _typed(_cast(_signatures.TypedNorm, nrm2), "s d")
scnrm2, dznrm2 = _typed(_cast(_signatures.TypedNorm, nrm2), "sc dz")
sasum, dasum = _typed(_cast(_signatures.TypedNorm, asum), "s d")
scasum, dzasum = _typed(_cast(_signatures.TypedNorm, asum), "sc dz")
isamax, idamax = _typed(_cast(_signatures.TypedSearch, iamax), "s d")
icamax, izamax = _typed(_cast(_signatures.TypedSearch, iamax), "c z")
sgemv, dgemv = _typed(_cast(_signatures.TypedGemv, gemv), "s d")
cgemv, zgemv = _typed(_cast(_signatures.TypedGemv, gemv), "c z")
sgbmv, dgbmv = _typed(gbmv, "s d")
cgbmv, zgbmv = _typed(gbmv, "c z")
strmv, dtrmv = _typed(trmv, "s d")
ctrmv, ztrmv = _typed(trmv, "c z")
stbmv, dtbmv = _typed(tbmv, "s d")
ctbmv, ztbmv = _typed(tbmv, "c z")
stpmv, dtpmv = _typed(tpmv, "s d")
ctpmv, ztpmv = _typed(tpmv, "c z")
strsv, dtrsv = _typed(trsv, "s d")
ctrsv, ztrsv = _typed(trsv, "c z")
stbsv, dtbsv = _typed(tbsv, "s d")
ctbsv, ztbsv = _typed(tbsv, "c z")
stpsv, dtpsv = _typed(tpsv, "s d")
ctpsv, ztpsv = _typed(tpsv, "c z")
ssymv, dsymv = _typed(symv, "s d")
ssbmv, dsbmv = _typed(sbmv, "s d")
sspmv, dspmv = _typed(spmv, "s d")
sger, dger = _typed(_cast(_signatures.TypedGer, ger), "s d")
ssyr, dsyr = _typed(syr, "s d")
sspr, dspr = _typed(spr, "s d")
ssyr2, dsyr2 = _typed(syr2, "s d")
sspr2, dspr2 = _typed(spr2, "s d")
chemv, zhemv = _typed(hemv, "c z")
chbmv, zhbmv = _typed(hbmv, "c z")
chpmv, zhpmv = _typed(hpmv, "c z")
cgeru, zgeru = _typed(_cast(_signatures.TypedGer, geru), "c z")
cgerc, zgerc = _typed(_cast(_signatures.TypedGer, gerc), "c z")
cher, zher = _typed(her, "c z")
chpr, zhpr = _typed(hpr, "c z")
cher2, zher2 = _typed(her2, "c z")
chpr2, zhpr2 = _typed(hpr2, "c z")
sgemm, dgemm = _typed(_cast(_signatures.TypedGemm, gemm), "s d")
cgemm, zgemm = _typed(_cast(_signatures.TypedGemm, gemm), "c z")
sgemmtr, dgemmtr = _typed(gemmtr, "s d")
cgemmtr, zgemmtr = _typed(gemmtr, "c z")
ssymm, dsymm = _typed(symm, "s d")
csymm, zsymm = _typed(symm, "c z")
ssyrk, dsyrk = _typed(syrk, "s d")
csyrk, zsyrk = _typed(syrk, "c z")
ssyr2k, dsyr2k = _typed(syr2k, "s d")
csyr2k, zsyr2k = _typed(syr2k, "c z")
strmm, dtrmm = _typed(trmm, "s d")
ctrmm, ztrmm = _typed(trmm, "c z")
strsm, dtrsm = _typed(trsm, "s d")
ctrsm, ztrsm = _typed(trsm, "c z")
chemm, zhemm = _typed(hemm, "c z")
cherk, zherk = _typed(herk, "c z")
cher2k, zher2k = _typed(her2k, "c z")

__all__ = [
    "ArgumentError", "BackendError", "BlasError", "DTypeError", "DeviceError", "ShapeError",
    "Status", "asum", "axpby", "axpy", "callback", "caxpy", "ccopy", "cdotc", "cdotu", "cgbmv",
    "cgemm", "cgemmtr", "cgemv", "cgerc", "cgeru", "chbmv", "chemm", "chemv", "cher", "cher2",
    "cher2k", "cherk", "chpmv", "chpr", "chpr2", "copy", "crotg", "cscal", "csrot", "csscal",
    "cswap", "csymm", "csyr2k", "csyrk", "ctbmv", "ctbsv", "ctpmv", "ctpsv", "ctrmm", "ctrmv",
    "ctrsm", "ctrsv", "dasum", "daxpy", "dcopy", "ddot", "dgbmv", "dgemm", "dgemmtr", "dgemv",
    "dger", "dgmm", "dnrm2", "dot", "dotc", "dotu", "drot", "drotg", "drotm", "drotmg", "dsbmv",
    "dscal", "dsdot", "dspmv", "dspr", "dspr2", "dswap", "dsymm", "dsymv", "dsyr", "dsyr2",
    "dsyr2k", "dsyrk", "dtbmv", "dtbsv", "dtpmv", "dtpsv", "dtrmm", "dtrmv", "dtrsm", "dtrsv",
    "dzasum", "dznrm2", "gbmv", "geam", "gemm", "gemm_batched", "gemmtr", "gemv", "gemv_batched",
    "ger", "gerc", "geru", "getrf", "getrs", "hbmv", "hemm", "hemv", "her", "her2", "her2k", "herk",
    "hpmv", "hpr", "hpr2", "iamax", "iamin", "icamax", "idamax", "isamax", "izamax", "jit",
    "monitor", "nrm2", "options", "potrf", "potrs", "rot", "rotg", "rotm", "rotmg", "sasum",
    "saxpy", "sbmv", "scal", "scasum", "scnrm2", "scopy", "sdot", "sdsdot", "sgbmv", "sgemm",
    "sgemmtr", "sgemv", "sger", "show_config", "snrm2", "solve", "spmv", "spr", "spr2", "srot",
    "srotg", "srotm", "srotmg", "ssbmv", "sscal", "sspmv", "sspr", "sspr2", "sswap", "ssymm",
    "ssymv", "ssyr", "ssyr2", "ssyr2k", "ssyrk", "stbmv", "stbsv", "stpmv", "stpsv", "strmm",
    "strmv", "strsm", "strsv", "swap", "symm", "symv", "syr", "syr2", "syr2k", "syrk", "tbmv",
    "tbsv", "tpmv", "tpsv", "trmm", "trmv", "trsm", "trsv", "where", "while_loop", "zaxpy", "zcopy",
    "zdotc", "zdotu", "zdrot", "zdscal", "zeros_like", "zgbmv", "zgemm", "zgemmtr", "zgemv",
    "zgerc", "zgeru", "zhbmv", "zhemm", "zhemv", "zher", "zher2", "zher2k", "zherk", "zhpmv",
    "zhpr", "zhpr2", "zrotg", "zscal", "zswap", "zsymm", "zsyr2k", "zsyrk", "ztbmv", "ztbsv",
    "ztpmv", "ztpsv", "ztrmm", "ztrmv", "ztrsm", "ztrsv",
]
