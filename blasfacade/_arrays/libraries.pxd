cimport numpy as cnp
from cpython.object cimport PyObject

from blasfacade._jobs.records cimport MAX_AXES, Index, Matrix, Scalar, View


cdef extern from "_arrays/operand.h":
    enum:
        HOST, RECORDED_HOST, RECORDED_GPU
        AT_ONCE, KEEP_UNTIL_DONE, WAIT_UNTIL_DONE

    ctypedef struct Marks:
        bint read_only, swapped, conj, neg, misaligned
        bint is_new, is_factor, is_output, is_written, transposed, conjugated, unit_diagonal
        int release, upright, rank, storage, structure, triangle

    ctypedef struct Operand:
        PyObject *name
        PyObject *array
        PyObject *library
        Operand *origin
        Marks marks
        char *data
        int ndim, dtype, itemsize, device
        Index count, low, high
        Index rows, cols, kl, ku
        Index shape[MAX_AXES]
        Index strides[MAX_AXES]

    void start_operand(Operand *operand, PyObject *name, PyObject *array, PyObject *library)
    Index alignment_of(const Operand *operand)
    void measure(Operand *operand)
    bint is_usable(const Operand *operand)
    bint is_compact(const Operand *operand)
    bint is_fortran(const Operand *operand)
    View vector_of(const Operand *operand)
    View cells_of(const Operand *operand)
    View view_of(const Operand *operand)
    void set_item(View *item, const Operand *operand, int rank)
    void set_matrix(Matrix *a, const Operand *operand)
    int kind_of(const Operand *operand)


cdef extern from "_arrays/ndarray.h":
    int blas_dtype(int type_number)
    void read_ndarray(Operand *operand, int ndim)
    bint read_plain_ndarray(Operand *operand)
    object new_ndarray(int ndim, const Index *shape, int dtype, bint fortran)
    object ndarray_over(const Operand *operand, char *data, cnp.dtype dtype)
    object numpy_scalar(const void *value, int dtype)
    bint read_common_number(PyObject *value, Scalar *scalar)


cdef class Library:
    cdef int check_mode(self) except -1
    cdef object describe(self, Operand *operand)
    cdef object empty(self, const Operand *like, int ndim, const Index *shape, int dtype,
                      bint fortran)
    cdef void *stream(self, int device) except? NULL
    cdef int note_write(self, const Operand *operand) except -1


cdef Library NUMPY
cdef Library library_of(value)
cdef int register_library(kind, Library library) except -1
cdef object not_an_array(name, value)
cdef int dtype_code(str name) except -1
cdef object numpy_dtype(int dtype)
cdef str name_of(int dtype)
cdef str dtype_name(const Operand *operand)
cdef tuple as_tuple(const Index *values, int count)
