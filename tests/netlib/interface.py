"""Fortran BLAS's names, and the parameters of each."""

from typing import NamedTuple

import blasfacade as bf

# An array has its shape in brackets, and then its increment or leading dimension, if any. A size
# `p|q` is p if the array is not transposed or is on the left, else q. Other names are ours.
PARAMETERS = {
    "rotg": "a[1] b[1] c[1] s[1]",
    "rotmg": "d1[1] d2[1] x1[1] y1[1] param[5]",
    "rot": "n x[n] inc y[n] inc c s",
    "rotm": "n x[n] inc y[n] inc param[5]",
    "scal": "n alpha x[n] inc",
    "axpy": "n alpha x[n] inc y[n] inc",
    "copy swap dot dotu dotc": "n x[n] inc y[n] inc",
    "dsdot": "n sb x[n] inc y[n] inc",  # sdsdot; dsdot itself is a `dot`
    "nrm2 asum amax": "n x[n] inc",
    "gemv": "trans m n alpha a[m,n] ld x[n|m] inc beta y[m|n] inc",
    "gbmv": "trans m n kl ku alpha ab[band,n] ld x[n|m] inc beta y[m|n] inc",
    "symv hemv": "uplo n alpha a[n,n] ld x[n] inc beta y[n] inc",
    "sbmv hbmv": "uplo n k alpha ab[band,n] ld x[n] inc beta y[n] inc",
    "spmv hpmv": "uplo n alpha ap[packed] x[n] inc beta y[n] inc",
    "trmv trsv": "uplo trans diag n a[n,n] ld x[n] inc",
    "tbmv tbsv": "uplo trans diag n k ab[band,n] ld x[n] inc",
    "tpmv tpsv": "uplo trans diag n ap[packed] x[n] inc",
    "ger geru gerc": "m n alpha x[m] inc y[n] inc a[m,n] ld",
    "syr her": "uplo n alpha.real x[n] inc a[n,n] ld",
    "spr hpr": "uplo n alpha.real x[n] inc ap[packed]",
    "syr2 her2": "uplo n alpha x[n] inc y[n] inc a[n,n] ld",
    "spr2 hpr2": "uplo n alpha x[n] inc y[n] inc ap[packed]",
    "gemm": "trans_a trans_b m n k alpha a[m|k,k|m] ld b[k|n,n|k] ld beta c[m,n] ld",
    "gemmtr": "uplo trans_a trans_b n k alpha a[n|k,k|n] ld b[k|n,n|k] ld beta c[n,n] ld",
    "symm hemm": "side uplo m n alpha a[m|n,m|n] ld b[m,n] ld beta c[m,n] ld",
    "syrk": "uplo trans n k alpha a[n|k,k|n] ld beta c[n,n] ld",
    "herk": "uplo trans n k alpha.real a[n|k,k|n] ld beta.real c[n,n] ld",
    "syr2k": "uplo trans n k alpha a[n|k,k|n] ld b[n|k,k|n] ld beta c[n,n] ld",
    "her2k": "uplo trans n k alpha a[n|k,k|n] ld b[n|k,k|n] ld beta.real c[n,n] ld",
    "trmm trsm": "side uplo trans diag m n alpha a[m|n,m|n] ld b[m,n] ld",
}
# By prefix: NumPy's codes for the arrays and for the scalars, and C's type for a result.
TYPES = {
    "s": ("f", "f", "float"),
    "d": ("d", "d", "double"),
    "c": ("F", "F", "float complex"),
    "z": ("D", "D", "double complex"),
    "ds": ("f", "f", "double"),
    **dict.fromkeys(["sc", "cs"], ("F", "f", "float")),
    **dict.fromkeys(["dz", "zd"], ("D", "d", "double")),
    **{f"i{prefix}": (code, code, "int") for prefix, code in zip("sdcz", "fdFD", strict=True)},
}


class Routine(NamedTuple):
    family: str
    parameters: list[str]
    arrays: str
    scalars: str
    result: str


ROUTINES = {
    prefix + family: Routine(family, parameters.split(), *types)
    for families, parameters in PARAMETERS.items()
    for family in families.split()
    for prefix, types in TYPES.items()
    if prefix + family in bf.__all__
}
