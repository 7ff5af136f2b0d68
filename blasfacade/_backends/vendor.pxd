from libc.string cimport memset

from blasfacade._backends.records cimport Index, Scalar, View, item_size, real_dtype, transposed

# Families that differ only in storage are in the order dense, band, packed.
cdef enum:
    BLAS_SCAL, BLAS_AXPY, BLAS_COPY, BLAS_SWAP, BLAS_ROT, BLAS_REAL_ROT, BLAS_ROTM
    BLAS_DOTU, BLAS_DOTC, BLAS_NRM2, BLAS_ASUM
    BLAS_GEMV, BLAS_GBMV, BLAS_GERU, BLAS_GERC
    BLAS_HEMV, BLAS_HBMV, BLAS_HPMV, BLAS_TRMV, BLAS_TBMV, BLAS_TPMV
    BLAS_TRSV, BLAS_TBSV, BLAS_TPSV, BLAS_HER, BLAS_HPR, BLAS_HER2, BLAS_HPR2
    BLAS_GEMM, BLAS_SYMM, BLAS_HEMM, BLAS_SYRK, BLAS_HERK, BLAS_SYR2K, BLAS_HER2K
    BLAS_TRMM, BLAS_TRSM, BLAS_GEAM, BLAS_DGMM
    FAMILIES

# The kinds of argument. An array stands for its address and its increment or leading dimension.
cdef enum:
    TRANS, TRANS_B, UPLO, DIAG, SIDE
    SIZE_M, SIZE_N, SIZE_K, SIZE_KL, SIZE_KU
    ARRAY_A, ARRAY_B, ARRAY_C, ARRAY_X, ARRAY_Y
    ALPHA, BETA
    PACKED_A  # an address alone
    B_AGAIN  # cuBLAS's trmm is out of place
    RESULT  # returned by the CPU's BLAS, stored by cuBLAS
    END

cdef enum:
    PLAIN, TRANSPOSE, ADJOINT

cdef struct BlasArray:
    char *data  # the lowest address
    Index step, batch_step

# A valid column-major call. Its family's signature says which fields it takes.
cdef struct BlasCall:
    int family, dtype
    int trans, trans_b, triangle
    bint unit_diagonal, right
    Index m, n, k, kl, ku
    BlasArray a, b, c, x, y
    Scalar alpha, beta
    bint param_on_device
    void *result
    Index batch
    Index elements  # in all its arrays, as a measure of how long it takes

cdef union HostScalar:
    float float32[2]
    double float64[2]

cdef const char *signature(int family) noexcept nogil
cdef str routine_name(int family, int dtype)


cdef inline void start(BlasCall *call, int family, int dtype) noexcept:
    memset(call, 0, sizeof(BlasCall))
    call.family, call.dtype, call.batch = family, dtype, 1


cdef inline bint by_columns(View v) noexcept:
    """Can BLAS take this as a matrix?"""
    return (v.rows == 1 or v.row_step == 1) and (v.cols == 1 or v.col_step >= v.rows)


cdef inline int forms_of(View v) noexcept:
    """A bit for each of PLAIN, TRANSPOSE and ADJOINT that makes `v` from a matrix BLAS can take."""
    cdef int forms = 1 << PLAIN if by_columns(v) and not v.conj else 0
    return forms | (1 << (ADJOINT if v.conj else TRANSPOSE) if by_columns(transposed(v)) else 0)


cdef inline int first_form(int forms) noexcept:
    return PLAIN if forms & 1 << PLAIN else TRANSPOSE if forms & 1 << TRANSPOSE else ADJOINT


cdef inline BlasArray blas_factor(BlasCall *call, View v, int form, Index batch_step) noexcept:
    return blas_matrix(call, v if form == PLAIN else transposed(v), batch_step)


cdef inline BlasArray blas_matrix(BlasCall *call, View v, Index batch_step) noexcept:
    call.elements += v.rows * v.cols
    return BlasArray(v.data, v.col_step if v.cols > 1 else v.rows, batch_step)


cdef inline BlasArray blas_vector(BlasCall *call, View v) noexcept:
    """Further columns of `v` are the rest of a batch."""
    cdef Index step = v.row_step if v.rows > 1 else 1
    call.elements += v.rows
    return BlasArray(
        v.data + min(step, 0) * (v.rows - 1) * item_size(call.dtype),
        step,
        v.col_step if v.cols > 1 else 0,
    )


cdef inline Index size_of(const BlasCall *call, int kind) noexcept nogil:
    return (&call.m)[kind - SIZE_M]


cdef inline const BlasArray *array_of(const BlasCall *call, int kind) noexcept nogil:
    return &call.a + (kind - ARRAY_A)


cdef inline void *store(HostScalar *slot, const Scalar *scalar, int dtype) noexcept nogil:
    if real_dtype(dtype):
        slot.float64[0], slot.float64[1] = scalar.re, scalar.im
    else:
        slot.float32[0], slot.float32[1] = scalar.re, scalar.im
    return slot
