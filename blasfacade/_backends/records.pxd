# records.h says what each field means.

cdef extern from "records.h" nogil:
    ctypedef long long Index

    enum:
        FLOAT32, FLOAT64, COMPLEX64, COMPLEX128
        FULL, UPPER, LOWER
        COPY, SCALE, RESCALE, AXPY, COMBINE, MULTIPLY, SWAP, ROTATE, ROTM
        DOT, NRM2, ASUM, IAMAX, IAMIN, DSDOT, SDSDOT, NOT_FINITE
        DENSE, BAND, PACKED
        GENERAL, HERMITIAN, TRIANGULAR
        MAX_AXES

    ctypedef struct View:
        char *data
        Index rows, cols, row_step, col_step
        bint conj

    ctypedef struct Scalar:
        double re, im
        const void *device
        bint real

    ctypedef struct Map:
        int op, dtype
        View z, x, y
        Scalar alpha, beta
        int triangle
        bint real_diagonal
        const void *param
        bint param_on_device

    ctypedef struct Reduction:
        int op, dtype
        View x, y
        Scalar addend
        int triangle
        void *result

    ctypedef struct Matrix:
        View cells
        Index rows, cols, kl, ku
        int storage, structure, triangle
        bint unit_diagonal, transposed

    ctypedef struct Product:
        int dtype
        Matrix a
        View x, y
        Scalar alpha, beta

    ctypedef struct Update:
        int dtype, rank
        Matrix a
        View x, y
        Scalar alpha

    ctypedef struct Transfer:
        const char *source
        char *target
        int ndim, parts, part_size
        bint source_swapped, target_swapped, flip_real, flip_imag
        int triangle
        Index diagonal
        Index shape[MAX_AXES]
        Index source_strides[MAX_AXES]
        Index target_strides[MAX_AXES]


cdef inline bint is_complex(int dtype) noexcept nogil:
    return dtype >= COMPLEX64


cdef inline int real_dtype(int dtype) noexcept nogil:
    return dtype & 1


cdef inline int size_shift(int dtype) noexcept nogil:
    return 2 + (dtype & 1) + (dtype >> 1)


cdef inline Index item_size(int dtype) noexcept nogil:
    return 1 << size_shift(dtype)


cdef inline Index magnitude(Index value) noexcept nogil:
    return -value if value < 0 else value


cdef inline Index ceil_div(Index count, Index unit) noexcept nogil:
    return (count + unit - 1) // unit


cdef inline int flipped(int triangle) noexcept nogil:
    return FULL if triangle == FULL else UPPER + LOWER - triangle


cdef inline View transposed(View v) noexcept nogil:
    return View(v.data, v.cols, v.rows, v.col_step, v.row_step, v.conj)


cdef inline Scalar host_scalar(double value) noexcept nogil:
    return Scalar(value, 0, NULL, True)


cdef inline bint is_host(const Scalar *scalar, double value) noexcept nogil:
    return scalar.device == NULL and scalar.re == value and scalar.im == 0
