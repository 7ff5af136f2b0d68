"""Level 1 jobs: straighten their views, then give them to the vendor's BLAS or to our own code."""

from libc.math cimport isfinite

from blasfacade._backends cimport vendor
from blasfacade._backends.records cimport (
    ASUM,
    AXPY,
    COMBINE,
    COPY,
    DOT,
    FULL,
    IAMAX,
    IAMIN,
    MULTIPLY,
    NRM2,
    ROTATE,
    ROTM,
    SCALE,
    SWAP,
    flipped,
    is_complex,
    is_host,
    item_size,
    transposed,
)
from blasfacade._backends.vendor cimport BlasCall, blas_factor, blas_vector, first_form, forms_of


cdef enum:
    NO_FAMILY = -1


cdef inline bint is_one_run(const View *v) noexcept:
    return v.col_step == v.rows * v.row_step


cdef inline void reverse(View *v, int dtype) noexcept:
    v.data += (v.rows - 1) * v.row_step * item_size(dtype)
    v.row_step = -v.row_step


cdef inline void tidy(
    View *lead, View *x, View *y, int *triangle, int dtype, bint keep_order
) noexcept:
    """Make `lead` run forwards and fastest down its rows, and all one column if they can be."""
    if lead.cols > 1:
        if lead.rows == 1 or 0 < magnitude(lead.col_step) < magnitude(lead.row_step):
            lead[0], x[0], y[0] = transposed(lead[0]), transposed(x[0]), transposed(y[0])
            triangle[0] = flipped(triangle[0])
        if triangle[0] == FULL and is_one_run(lead) and is_one_run(x) and is_one_run(y):
            lead.rows = x.rows = y.rows = lead.rows * lead.cols
            lead.cols = x.cols = y.cols = 1
    if lead.row_step < 0 and triangle[0] == FULL and not keep_order:
        reverse(lead, dtype)
        reverse(x, dtype)
        reverse(y, dtype)


cdef void tidy_reduction(Reduction *job) noexcept:
    cdef View unused = job.x
    tidy(&job.x, &job.y, &unused, &job.triangle, job.dtype, job.op in (IAMAX, IAMIN))


cdef inline int map_family(const Map *job) noexcept:
    if job.op == AXPY:
        return vendor.BLAS_AXPY
    if job.op == SCALE:
        # Some versions of OpenBLAS store zeros, or spread NaN, instead of multiplying.
        if is_host(&job.alpha, 0) or not isfinite(job.alpha.re + job.alpha.im):
            return NO_FAMILY
        # Both vendors give a real factor an imaginary 0, which turns an infinity into NaN.
        return NO_FAMILY if job.alpha.real and is_complex(job.dtype) else vendor.BLAS_SCAL
    if job.op == ROTATE:
        return vendor.BLAS_REAL_ROT if job.beta.real else vendor.BLAS_ROT
    if job.op == ROTM:
        return vendor.BLAS_ROTM
    return vendor.BLAS_COPY if job.op == COPY else vendor.BLAS_SWAP if job.op == SWAP else NO_FAMILY


cdef inline bint vendor_takes(Backend backend, int dtype, View first, View second) noexcept:
    if first.cols > 1:
        return False
    return vector_fits(backend, first, dtype) and vector_fits(backend, second, dtype)


cdef bint as_geam(const Map *job, BlasCall *call) noexcept:
    # cuBLAS makes no promise to leave a term unread if its zero factor is on the device.
    if job.alpha.device or job.beta.device or not (forms_of(job.x) and forms_of(job.y)):
        return False
    call.trans, call.trans_b = first_form(forms_of(job.x)), first_form(forms_of(job.y))
    call.a = blas_factor(call, job.x, call.trans, 0)
    call.b = blas_factor(call, job.y, call.trans_b, 0)
    call.alpha, call.beta = job.alpha, job.beta
    return True


cdef bint as_dgmm(const Map *job, BlasCall *call) noexcept:
    cdef View diagonal = job.y
    call.right = diagonal.cols > 1 and diagonal.col_step != 0
    if call.right:
        diagonal = transposed(diagonal)
    if diagonal.conj or diagonal.row_step <= 0 or diagonal.cols > 1 and diagonal.col_step != 0:
        return False
    call.a, call.x = blas_factor(call, job.x, vendor.PLAIN, 0), blas_vector(call, diagonal)
    return forms_of(job.x) & 1 << vendor.PLAIN


cdef inline Index map_reach(const Map *job) noexcept:
    return max(tile_reach(job.x), tile_reach(job.y), tile_reach(job.z))


cdef int submit_extension(Backend backend, bint vendor_only, const Map *job) except -1:
    """The maps with two inputs, which only cuBLAS has."""
    cdef BlasCall call
    cdef int family = vendor.BLAS_GEAM if job.op == COMBINE else vendor.BLAS_DGMM
    if (
        backend.offers(family, job.dtype)
        and (vendor_only or not backend.prefers_own_map(job))
        and vendor.by_columns(job.z)
        and job.x.data != job.z.data != job.y.data
        and is_in_range(backend, map_reach(job), job.dtype)
    ):
        vendor.start(&call, family, job.dtype)
        if as_geam(job, &call) if job.op == COMBINE else as_dgmm(job, &call):
            call.m, call.n, call.c = job.z.rows, job.z.cols, vendor.blas_matrix(&call, job.z, 0)
            return backend.call(&call)
    return backend.map(job)


cdef int submit_map(Backend backend, bint vendor_only, Map *job) except -1:
    """Views that the operation does not use must be copies of z."""
    tidy(&job.z, &job.x, &job.y, &job.triangle, job.dtype, False)
    if job.op in (COMBINE, MULTIPLY):
        return submit_extension(backend, vendor_only, job)
    cdef int family = map_family(job)
    if (
        family == NO_FAMILY
        or job.x.conj
        or not vendor_takes(backend, job.dtype, job.z, job.x)
        or not vendor_only and backend.prefers_own_map(job)
        or job.op != SCALE and job.x.data == job.z.data  # BLAS allows no aliases
        or not backend.offers(family, job.dtype)
    ):
        return backend.map(job)
    cdef BlasCall call
    vendor.start(&call, family, job.dtype)
    call.n, call.alpha, call.beta = job.z.rows, job.alpha, job.beta
    call.x, call.y = blas_vector(&call, job.x), blas_vector(&call, job.z)
    call.a.data, call.param_on_device = <char *>job.param, job.param_on_device
    return backend.call(&call)


cdef inline int reduction_family(const Reduction *job) noexcept:
    if job.op == DOT and not (job.x.conj and job.y.conj):
        return vendor.BLAS_DOTC if job.x.conj or job.y.conj else vendor.BLAS_DOTU
    return vendor.BLAS_NRM2 if job.op == NRM2 else vendor.BLAS_ASUM if job.op == ASUM else NO_FAMILY


cdef int submit_reduction(Backend backend, bint vendor_only, Reduction *job) except -1:
    """If the operation has no y, that must be a copy of x."""
    tidy_reduction(job)
    cdef int family = reduction_family(job)
    if (
        family == NO_FAMILY
        or not vendor_takes(backend, job.dtype, job.x, job.y)
        or not vendor_only and backend.prefers_own_reduction(job)
        or not backend.offers(family, job.dtype)
    ):
        return backend.reduce(job)
    cdef BlasCall call
    vendor.start(&call, family, job.dtype)
    call.n, call.result = job.x.rows, job.result
    call.x, call.y = blas_vector(&call, job.x), blas_vector(&call, job.y)
    if job.y.conj:
        call.x, call.y = call.y, call.x
    return backend.call(&call)
