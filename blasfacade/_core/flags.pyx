"""BLAS letters, and the sizes that an array cannot give."""

from blasfacade._backends.records cimport LOWER, UPPER
from blasfacade._backends.vendor cimport ADJOINT

import operator

from blasfacade._errors import ArgumentError


cdef int find_letter(str name, flag, const char *letters, str choices) except -1:
    cdef int place = 0
    cdef unsigned given
    if isinstance(flag, str) and len(<str>flag) == 1:
        given = <Py_UCS4>(<str>flag)[0]
        while letters[place]:
            if given & ~32u == <unsigned>letters[place]:  # either case
                return place
            place += 1
    raise ArgumentError(f"{name} is {flag!r}, but {choices} is needed")


cdef int parse_trans(str name, flag) except -1:
    """PLAIN, TRANSPOSE or ADJOINT."""
    return min(find_letter(name, flag, b"NTCH", "'N', 'T' or 'C'"), ADJOINT)


cdef int parse_uplo(flag) except -1:
    return LOWER if find_letter("uplo", flag, b"UL", "'U' or 'L'") else UPPER


cdef bint is_unit(diag) except -1:
    return find_letter("diag", diag, b"NU", "'N' or 'U'")


cdef bint is_right(side) except -1:
    return find_letter("side", side, b"LR", "'L' or 'R'")


cdef object parse_size(str name, value):
    try:
        size = operator.index(value)
    except TypeError:
        raise ArgumentError(f"{name} is {value!r}, but an integer is needed") from None
    if not 0 <= size < 2**62:
        raise ArgumentError(f"{name} is {size}, but an integer from 0 to below 2**62 is needed")
    return size
