# BLAS letters, and the sizes that an array cannot give.

cdef extern from "Python.h":
    bint PyUnicode_Check(Argument text)
    Py_ssize_t PyUnicode_GET_LENGTH(Argument text)
    unsigned PyUnicode_READ_CHAR(Argument text, Py_ssize_t index)

cdef enum:
    AS_IS, TRANSPOSED, ADJOINED


cdef inline int find_letter(name, Argument flag, const char *letters, str choices) except -1:
    cdef int place = 0
    cdef unsigned given
    if PyUnicode_Check(flag) and PyUnicode_GET_LENGTH(flag) == 1:
        given = PyUnicode_READ_CHAR(flag, 0) & ~32u  # either case
        while letters[place]:
            if given == <unsigned>letters[place]:
                return place
            place += 1
    return refuse_flag(name, flag, choices)


cdef int refuse_flag(name, Argument flag, str choices) except -1:
    raise ArgumentError(f"{name} is {<object>flag!r}, but {choices} is needed")


cdef inline int parse_trans(name, Argument flag) except -1:
    if flag == <Argument>"N":
        return AS_IS
    return min(find_letter(name, flag, b"NTCH", "'N', 'T' or 'C'"), <int>ADJOINED)


cdef inline int parse_uplo(Argument flag) except -1:
    return LOWER if find_letter("uplo", flag, b"UL", "'U' or 'L'") else UPPER


cdef inline bint is_unit(Argument diag) except -1:
    return find_letter("diag", diag, b"NU", "'N' or 'U'")


cdef inline bint is_right(Argument side) except -1:
    return find_letter("side", side, b"LR", "'L' or 'R'")


cdef Index parse_size(name, Argument value) except -1:
    size = <object>value
    if type(size) is not int:
        try:
            size = operator.index(size)
        except TypeError:
            raise ArgumentError(f"{name} is {size!r}, but an integer is needed") from None
    if size < 0 or size >= 2**62:
        raise ArgumentError(f"{name} is {size}, but an integer from 0 to below 2**62 is needed")
    return size


cdef int parse_axis(Argument value, const Operand *x) except -1:
    try:
        axis = operator.index(<object>value)
    except TypeError:
        raise ArgumentError(f"axis is {<object>value!r}, but one integer is needed") from None
    if not -x.ndim <= axis < x.ndim:
        raise ShapeError(f"axis is {axis}, but {called(x)} has shape {shape_of(x)}")
    return axis % x.ndim
