"""BLAS for NumPy, CuPy and PyTorch arrays: in place, and right on any view."""

# fmt: off
# isort: off
import contextlib as _contextlib

from blasfacade._call.call import typed as _typed
from blasfacade._call.monitor import Status, monitor
from blasfacade._call.options import options
from blasfacade._config import VERSION as _VERSION, show_config
from blasfacade._errors import (
    ArgumentError, BackendError, BlasError, DeviceError, DTypeError, ShapeError,
)
from blasfacade._jit.helpers import callback, where, zeros_like
from blasfacade._jit.loops import while_loop
from blasfacade._jit.tracing import jit
from blasfacade._routines.level1 import (
    asum, axpby, axpy, copy, dot, dotc, dotu, dsdot, iamax, iamin, nrm2, rot, rotm, scal, sdsdot,
    swap,
)
from blasfacade._routines.level3 import (
    dgmm, geam, gemm, gemm_batched, gemmtr, hemm, her2k, herk, symm, syr2k, syrk, trmm, trsm,
)
from blasfacade._routines.products import (
    gbmv, gemv, gemv_batched, hbmv, hemv, hpmv, sbmv, spmv, symv, tbmv, tbsv, tpmv, tpsv, trmv,
    trsv,
)
from blasfacade._routines.rotations import rotg, rotmg
from blasfacade._routines.systems import getrf, getrs, potrf, potrs, solve
from blasfacade._routines.updates import (
    ger, gerc, geru, her, her2, hpr, hpr2, spr, spr2, syr, syr2,
)

with _contextlib.suppress(ImportError):  # threadpoolctl is optional
    from blasfacade import _threadpool  # noqa: F401

__version__ = _VERSION

sscal, dscal, cscal, zscal, csscal, zdscal = _typed(scal, "s d c z cs zd")
saxpy, daxpy, caxpy, zaxpy = _typed(axpy, "s d c z")
scopy, dcopy, ccopy, zcopy = _typed(copy, "s d c z")
sswap, dswap, cswap, zswap = _typed(swap, "s d c z")
srot, drot, csrot, zdrot = _typed(rot, "s d cs zd")
srotm, drotm = _typed(rotm, "s d")
srotg, drotg, crotg, zrotg = _typed(rotg, "s d c z")
srotmg, drotmg = _typed(rotmg, "s d")
sdot, ddot = _typed(dot, "s d")
cdotu, zdotu = _typed(dotu, "c z")
cdotc, zdotc = _typed(dotc, "c z")
snrm2, dnrm2, scnrm2, dznrm2 = _typed(nrm2, "s d sc dz")
sasum, dasum, scasum, dzasum = _typed(asum, "s d sc dz")
isamax, idamax, icamax, izamax = _typed(iamax, "s d c z")
sgemv, dgemv, cgemv, zgemv = _typed(gemv, "s d c z")
sgbmv, dgbmv, cgbmv, zgbmv = _typed(gbmv, "s d c z")
strmv, dtrmv, ctrmv, ztrmv = _typed(trmv, "s d c z")
stbmv, dtbmv, ctbmv, ztbmv = _typed(tbmv, "s d c z")
stpmv, dtpmv, ctpmv, ztpmv = _typed(tpmv, "s d c z")
strsv, dtrsv, ctrsv, ztrsv = _typed(trsv, "s d c z")
stbsv, dtbsv, ctbsv, ztbsv = _typed(tbsv, "s d c z")
stpsv, dtpsv, ctpsv, ztpsv = _typed(tpsv, "s d c z")
ssymv, dsymv = _typed(symv, "s d")
ssbmv, dsbmv = _typed(sbmv, "s d")
sspmv, dspmv = _typed(spmv, "s d")
sger, dger = _typed(ger, "s d")
ssyr, dsyr = _typed(syr, "s d")
sspr, dspr = _typed(spr, "s d")
ssyr2, dsyr2 = _typed(syr2, "s d")
sspr2, dspr2 = _typed(spr2, "s d")
chemv, zhemv = _typed(hemv, "c z")
chbmv, zhbmv = _typed(hbmv, "c z")
chpmv, zhpmv = _typed(hpmv, "c z")
cgeru, zgeru = _typed(geru, "c z")
cgerc, zgerc = _typed(gerc, "c z")
cher, zher = _typed(her, "c z")
chpr, zhpr = _typed(hpr, "c z")
cher2, zher2 = _typed(her2, "c z")
chpr2, zhpr2 = _typed(hpr2, "c z")
sgemm, dgemm, cgemm, zgemm = _typed(gemm, "s d c z")
sgemmtr, dgemmtr, cgemmtr, zgemmtr = _typed(gemmtr, "s d c z")
ssymm, dsymm, csymm, zsymm = _typed(symm, "s d c z")
ssyrk, dsyrk, csyrk, zsyrk = _typed(syrk, "s d c z")
ssyr2k, dsyr2k, csyr2k, zsyr2k = _typed(syr2k, "s d c z")
strmm, dtrmm, ctrmm, ztrmm = _typed(trmm, "s d c z")
strsm, dtrsm, ctrsm, ztrsm = _typed(trsm, "s d c z")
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
