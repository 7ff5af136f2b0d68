"""The table of BLAS routines that drives both SciPy's BLAS and cuBLAS."""

# Family: (its routine for each dtype, its arguments in order).
cdef dict TABLE = {
    BLAS_SCAL: ("sscal dscal cscal zscal", "n alpha x"),
    BLAS_AXPY: ("saxpy daxpy caxpy zaxpy", "n alpha x y"),
    BLAS_COPY: ("scopy dcopy ccopy zcopy", "n x y"),
    BLAS_SWAP: ("sswap dswap cswap zswap", "n x y"),
    BLAS_ROT: ("srot drot crot zrot", "n x y alpha beta"),
    BLAS_REAL_ROT: ("srot drot csrot zdrot", "n x y alpha beta"),
    BLAS_ROTM: ("srotm drotm", "n x y ap"),
    BLAS_DOTU: ("sdot ddot cdotu zdotu", "n x y result"),
    BLAS_DOTC: ("sdot ddot cdotc zdotc", "n x y result"),
    BLAS_NRM2: ("snrm2 dnrm2 scnrm2 dznrm2", "n x result"),
    BLAS_ASUM: ("sasum dasum scasum dzasum", "n x result"),
    BLAS_GEMV: ("sgemv dgemv cgemv zgemv", "trans m n alpha a x beta y"),
    BLAS_GBMV: ("sgbmv dgbmv cgbmv zgbmv", "trans m n kl ku alpha a x beta y"),
    BLAS_GERU: ("sger dger cgeru zgeru", "m n alpha x y a"),
    BLAS_GERC: ("sger dger cgerc zgerc", "m n alpha x y a"),
    BLAS_HEMV: ("ssymv dsymv chemv zhemv", "uplo n alpha a x beta y"),
    BLAS_HBMV: ("ssbmv dsbmv chbmv zhbmv", "uplo n k alpha a x beta y"),
    BLAS_HPMV: ("sspmv dspmv chpmv zhpmv", "uplo n alpha ap x beta y"),
    BLAS_TRMV: ("strmv dtrmv ctrmv ztrmv", "uplo trans diag n a x"),
    BLAS_TBMV: ("stbmv dtbmv ctbmv ztbmv", "uplo trans diag n k a x"),
    BLAS_TPMV: ("stpmv dtpmv ctpmv ztpmv", "uplo trans diag n ap x"),
    BLAS_TRSV: ("strsv dtrsv ctrsv ztrsv", "uplo trans diag n a x"),
    BLAS_TBSV: ("stbsv dtbsv ctbsv ztbsv", "uplo trans diag n k a x"),
    BLAS_TPSV: ("stpsv dtpsv ctpsv ztpsv", "uplo trans diag n ap x"),
    BLAS_HER: ("ssyr dsyr cher zher", "uplo n alpha x a"),
    BLAS_HPR: ("sspr dspr chpr zhpr", "uplo n alpha x ap"),
    BLAS_HER2: ("ssyr2 dsyr2 cher2 zher2", "uplo n alpha x y a"),
    BLAS_HPR2: ("sspr2 dspr2 chpr2 zhpr2", "uplo n alpha x y ap"),
    BLAS_GEMM: ("sgemm dgemm cgemm zgemm", "trans trans_b m n k alpha a b beta c"),
    BLAS_SYMM: ("ssymm dsymm csymm zsymm", "side uplo m n alpha a b beta c"),
    BLAS_HEMM: ("ssymm dsymm chemm zhemm", "side uplo m n alpha a b beta c"),
    BLAS_SYRK: ("ssyrk dsyrk csyrk zsyrk", "uplo trans n k alpha a beta c"),
    BLAS_HERK: ("ssyrk dsyrk cherk zherk", "uplo trans n k alpha a beta c"),
    BLAS_SYR2K: ("ssyr2k dsyr2k csyr2k zsyr2k", "uplo trans n k alpha a b beta c"),
    BLAS_HER2K: ("ssyr2k dsyr2k cher2k zher2k", "uplo trans n k alpha a b beta c"),
    BLAS_TRMM: ("strmm dtrmm ctrmm ztrmm", "side uplo trans diag m n alpha a b b_again"),
    BLAS_TRSM: ("strsm dtrsm ctrsm ztrsm", "side uplo trans diag m n alpha a b"),
    BLAS_GEAM: ("sgeam dgeam cgeam zgeam", "trans trans_b m n alpha a beta b c"),
    BLAS_DGMM: ("sdgmm ddgmm cdgmm zdgmm", "side m n a x c"),
}

# In the order of the kinds in vendor.pxd.
cdef list KINDS = (
    "trans trans_b uplo diag side m n k kl ku a b c x y alpha beta ap b_again result".split()
)

cdef char signatures[FAMILIES][16]

for family, (_, words) in TABLE.items():
    for place, kind in enumerate([*map(KINDS.index, words.split()), END]):
        signatures[family][place] = kind


cdef const char *signature(int family) noexcept nogil:
    return signatures[family]


cdef str routine_name(int family, int dtype):
    """None if the family has no routine for this dtype."""
    names = TABLE[family][0].split()
    return names[dtype] if dtype < len(names) else None
