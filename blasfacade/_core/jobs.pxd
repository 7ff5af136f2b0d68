from libc.math cimport sqrt

from blasfacade._backends.backend cimport Backend
from blasfacade._backends.records cimport FULL, Index, Map, Reduction, View, is_complex, magnitude


cdef void tidy_reduction(Reduction *job) noexcept
cdef int submit_map(Backend backend, bint vendor_only, Map *job) except -1
cdef int submit_reduction(Backend backend, bint vendor_only, Reduction *job) except -1


cdef inline void blank_map(Map *job, int op, int dtype, const View *z) noexcept:
    """All but the scalars."""
    job.op, job.dtype, job.z, job.x, job.y = op, dtype, z[0], z[0], z[0]
    job.triangle, job.real_diagonal, job.param, job.param_on_device = FULL, False, NULL, False


cdef inline bint is_in_range(Backend backend, Index count, int dtype) noexcept:
    """Can the vendor's integers hold this many elements, counted in real numbers?"""
    return count <= backend.largest_integer >> is_complex(dtype)


cdef inline Index vector_reach(View v) noexcept:
    """The largest integer that BLAS needs for a vector: it computes the last offset too."""
    return v.rows * max(magnitude(v.row_step), 1) if v.rows > 1 else 1


cdef inline Index matrix_reach(View v) noexcept:
    return max(
        max(v.rows, magnitude(v.row_step)) if v.rows > 1 else 1,
        max(v.cols, magnitude(v.col_step)) if v.cols > 1 else 1,
    )


cdef inline Index tile_reach(View v) noexcept:
    """Some of cuBLAS's kernels cross a tile, taken as 64 lines, with 32-bit offsets."""
    return max(
        matrix_reach(v),
        magnitude(v.row_step) * min(v.rows - 1, 63),
        magnitude(v.col_step) * min(v.cols - 1, 63),
    )


cdef inline Index product_reach(View c) noexcept:
    """OpenBLAS's kernels for a small gemm cross 16 columns of its output with 32-bit offsets."""
    return c.col_step * min(c.cols - 1, 15)


cdef inline bint is_broadcast(View v) noexcept:
    return v.row_step == 0 and v.rows > 1


cdef inline bint vector_fits(Backend backend, View v, int dtype) noexcept:
    return not is_broadcast(v) and is_in_range(backend, vector_reach(v), dtype)


cdef inline Index packed_order(Index length) noexcept:
    """The n of a packed triangle, or -1 if none has this length."""
    cdef Index n = <Index>sqrt(2.0 * length)
    return n if n * (n + 1) // 2 == length else -1
