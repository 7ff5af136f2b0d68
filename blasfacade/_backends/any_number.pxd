from blasfacade._backends.records cimport Scalar


cdef extern from "any_number.h" nogil:
    enum:
        INT64, OTHER_DTYPE

    ctypedef struct Number:
        const char *data
        int dtype, size
        bint conj, neg

    ctypedef struct Conversion:
        Number number
        Scalar value
        void *target

    Scalar read_number(Number number)
