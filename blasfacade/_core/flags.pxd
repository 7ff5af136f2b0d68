cdef int parse_trans(str name, flag) except -1
cdef int parse_uplo(flag) except -1
cdef bint is_unit(diag) except -1
cdef bint is_right(side) except -1
cdef object parse_size(str name, value)
