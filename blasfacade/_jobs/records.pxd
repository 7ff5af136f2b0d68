# The headers beside this file say what each of these means.

cdef extern from "records.h" nogil:
    ctypedef long long Index

    enum:
        FLOAT32, FLOAT64, COMPLEX64, COMPLEX128, INT64, INT32, BOOL, OTHER_DTYPE, BLAS_DTYPES
        UINT16, FLOAT16, BFLOAT16, HALVES, FLOATING
        FULL, UPPER, LOWER
        COPY, SCALE, RESCALE, AXPY, COMBINE, MULTIPLY, SWAP, ROTATE, ROTM
        DOT, NRM2, ASUM, IAMAX, IAMIN, DSDOT, SDSDOT, NOT_FINITE
        DENSE, BAND, PACKED
        GENERAL, HERMITIAN, TRIANGULAR, SYMMETRIC
        MAX_AXES
        WITHIN, UPLOAD, DOWNLOAD
        OUTPUT, FIRST_INPUT, SECOND_INPUT, FIRST_FACTOR, SECOND_FACTOR, ROLES, VIEW_ROLES
        MAP, REDUCTION, PRODUCT, UPDATE, SYSTEM, FORMULA, TRANSFER, CUSTOM
        LU, CHOLESKY, SOLVE, PERMUTE, SPOIL, MAX_SYSTEM
        DTYPE_BITS, CONJUGATED, NEGATED, SWAPPED, UNALIGNED
        ASSIGN, GATHER, SCATTER, IMAGINARY, ABSOLUTE, PLUS, MINUS, TIMES, OVER, POWER
        BIT_AND, BIT_OR, LESS, AT_MOST, EQUAL, UNEQUAL, COSINE, SINE, RADIUS, SELECT
        INTEGERS, REALS, COMPLEXES

    ctypedef struct View:
        char *data
        Index rows, cols, row_step, col_step
        bint conj
        int dtype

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
        double param[5]
        const void *device_param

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
        bint solve

    ctypedef struct Update:
        int dtype, rank
        Matrix a
        View x, y
        Scalar alpha, beta

    ctypedef struct Transfer:
        const char *source
        char *target
        int direction, ndim, parts, part_size
        bint source_swapped, target_swapped, flip_real, flip_imag
        int triangle
        Index diagonal
        Index shape[MAX_AXES]
        Index source_strides[MAX_AXES]
        Index target_strides[MAX_AXES]

    ctypedef struct RawNumber:
        unsigned long long first, second

    ctypedef struct Formula:
        char *cells[4]
        Index stride
        unsigned char kinds[4]
        short op, domain
        RawNumber given[3]

    ctypedef struct System:
        int op, dtype
        View a, b, pivots
        int *info
        Index offset
        int triangle
        bint backwards

    ctypedef struct Custom:
        void *record
        int (*on_cpu)(void *record) except -1
        int (*on_gpu)(void *record, void *queue) except -1

    ctypedef struct Batch:
        int axes
        Index shape[MAX_AXES]
        Index strides[ROLES][MAX_AXES]

    ctypedef struct Job:
        int kind
        bint tf32
        Map map
        Reduction reduction
        Product product
        Update update
        System system
        Transfer transfer
        Formula formula
        Custom custom
        Batch batch


cdef extern from "formula.h" nogil:
    ctypedef struct Quantity:
        double re, im

    ctypedef struct Rotation:
        Quantity cosine, sine, radius

    Scalar read_number(const char *data, int kind)
    Quantity complex_number(double re, double im)
    RawNumber encode(Quantity number, int kind)
    Rotation rotation_of(Quantity f, Quantity g, bint is_complex)
    void evaluate(const Formula *job)


cdef extern from "dtypes.h" nogil:
    ctypedef struct DtypeTraits:
        const char *name

    ctypedef union StoredScalar:
        pass

    const DtypeTraits DTYPES[OTHER_DTYPE]
    bint is_complex(int dtype)
    bint is_single(int dtype)
    int real_dtype(int dtype)
    int widened(int dtype)
    int size_shift(int dtype)
    Index item_size(int dtype)
    Scalar host_scalar(double value)
    void set_scalar(Scalar *to, const Scalar *source)
    bint is_host(const Scalar *scalar, double value)
    double rounded(double value, int dtype)
    void *store_scalar(StoredScalar *slot, const Scalar *scalar, int dtype)


cdef extern from "layout.h" nogil:
    Index magnitude(Index value)
    Index ceil_div(Index count, Index unit)
    int flipped(int triangle)
    void set_view(View *to, View source)
    View transposed(View v)
    View compact_view(char *data, Index rows, Index cols, int dtype)
    View adjoint(View v)
    void reverse_rows(View *v)
    View block_of(View v, Index top, Index left, Index rows, Index cols)
    bint is_block(View v)
    Matrix general_matrix(View cells)
    bint lies_by_rows(const View *v)
    bint lies_across(const View *v)
    bint is_column_major(View v)
    void straighten(View *lead, View *x, View *y, int *triangle, bint keep_order)


cdef extern from "job.h" nogil:
    void start_job(Job *job, int kind)
    Map *start_map(Job *job, int op, View z)
    Formula *start_assignment(Job *job, char *target, int target_kind, const char *source,
                              int source_kind)
    View *view_in(Job *job, int role)
    int dtype_of(const Job *job)
    bint is_mixed(const Job *job)
    bint keeps_bits(const Map *job)
    bint is_level3(const Job *job)
    void move_axis(Batch *batch, int source, int target)
    void merge_axes(Batch *batch)
    Index items_in(const Batch *batch)
    void select_item(Job *item, const Job *job, int axes, Index number)
    void select_half(Job *part, const Job *job, bint second)
    Product full_product(const Update *job)
    void move_role(Job *job, int role, Index bytes)
    Scalar *factor_in(Job *job, int role)
