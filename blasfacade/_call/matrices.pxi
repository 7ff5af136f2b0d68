# Admitting arrays as vectors and matrices, and checking that their sizes agree.

cdef enum:
    FLAT, AS_ROW, AS_COLUMN


cdef inline Operand *vector(Call call, name, Argument array) except NULL:
    """From here on it has one axis, even if it came as a row or a column."""
    cdef Operand *found = admit(call, name, array)
    if found.ndim != 1:
        flatten(found)
    found.rows, found.cols = found.shape[0], 1
    return found


cdef int flatten(Operand *line) except -1:
    if line.ndim != 2 or line.shape[0] != 1 and line.shape[1] != 1:
        refuse_shape(line, "a vector (1-D, a single row or a single column)")
    line.ndim, line.marks.upright = 1, AS_COLUMN if line.shape[1] == 1 else AS_ROW
    if line.marks.upright == AS_ROW:
        line.shape[0], line.strides[0] = line.shape[1], line.strides[1]
    return 0


cdef Operand *vector_stack(Call call, name, Argument array) except NULL:
    cdef Operand *found = admit(call, name, array)
    if not 1 <= found.ndim <= 2:
        refuse_shape(found, "a vector or a batch of vectors")
    found.rows, found.cols = found.shape[found.ndim - 1], 1
    return found


cdef inline Operand *matrix(Call call, name, Argument array, bint batched) except NULL:
    cdef Operand *found = admit(call, name, array)
    if not 2 <= found.ndim <= 2 + batched:
        refuse_shape(found, "a matrix or a batch of matrices" if batched else "a matrix")
    found.rows, found.cols = found.shape[found.ndim - 2], found.shape[found.ndim - 1]
    return found


cdef inline void transpose(Operand *operand) noexcept:
    operand.marks.transposed ^= 1
    operand.rows, operand.cols = operand.cols, operand.rows


cdef inline Operand *transform(Operand *operand, name, Argument flag) except NULL:
    """Apply a `trans` flag."""
    cdef int trans = parse_trans(name, flag)
    if trans != AS_IS:
        transpose(operand)
        operand.marks.conjugated = trans == ADJOINED and is_complex(operand.dtype)
    return operand


cdef inline Operand *matrix_a(Call call, const Variant *variant,
                              const Arguments *given) except NULL:
    """The argument `a`, `ab` or `ap`, with the storage and structure of the routine's."""
    cdef Operand *a
    if variant.storage == PACKED:
        a = packed_triangle(call, given.a)
    elif variant.storage == BAND:
        a = matrix(call, "ab", given.a, False)
    else:
        a = matrix(call, "a", given.a, variant.batched)
    a.marks.storage, a.marks.structure = variant.storage, structure_in(variant, call.dtype)
    if variant.structure != GENERAL:
        if variant.storage == DENSE and a.rows != a.cols:
            refuse_shape(a, "a square matrix")
        a.marks.triangle = parse_uplo(given.uplo)
    if variant.storage == BAND:
        set_diagonals(a, given)
    if variant.structure == TRIANGULAR:
        a.marks.unit_diagonal = is_unit(given.diag)
    if variant.structure == GENERAL or variant.structure == TRIANGULAR:
        return transform(a, "trans", given.trans)
    return a


cdef inline int structure_in(const Variant *variant, int dtype) noexcept:
    if variant.structure == SYMMETRIC and not is_complex(dtype):
        return HERMITIAN
    return variant.structure


cdef Operand *packed_triangle(Call call, Argument array) except NULL:
    cdef Operand *packed = admit(call, "ap", array)
    cdef Index n = <Index>sqrt(2.0 * packed.count)
    if packed.ndim != 1 or n * (n + 1) // 2 != packed.count:
        refuse_shape(packed, "one axis of length n(n + 1)/2")
    packed.rows = packed.cols = n
    return packed


cdef int set_diagonals(Operand *band, const Arguments *given) except -1:
    """Its `rows` turn from those of `ab` into those of the matrix."""
    if band.marks.structure != GENERAL:
        if band.rows == 0:
            refuse_shape(band, "at least one row, the diagonal,")
        band.ku = band.rows - 1 if band.marks.triangle == UPPER else 0
        band.kl, band.rows = band.rows - 1 - band.ku, band.cols
        return 0
    band.kl, band.ku = parse_size("kl", given.kl), parse_size("ku", given.ku)
    if band.rows != band.kl + band.ku + 1:
        raise ShapeError(
            f"ab is {band.rows} x {band.cols}, but kl is {band.kl} and ku is {band.ku}, "
            f"so ab needs {band.kl + band.ku + 1} rows"
        )
    band.rows = band.cols if given.m == NONE else parse_size("m", given.m)
    return 0


cdef inline int stored_triangle(const Operand *operand) noexcept:
    """The part of its array that is in use."""
    return operand.marks.triangle if operand.marks.storage == DENSE else FULL


cdef inline int require_length(const Operand *found, Index length, const Operand *reason) except -1:
    if found.rows != length:
        refuse_size(found, (length,), reason, NULL)
    return 0


cdef inline int require_size(const Operand *found, Index rows, Index cols, const Operand *first,
                             const Operand *second) except -1:
    if found.rows != rows or found.cols != cols:
        refuse_size(found, (rows, cols), first, second)
    return 0


cdef int allow_none(Call call, name) except -1:
    if not is_host(&call.beta, 0):
        raise ArgumentError(
            f"{name} is None, so beta needs to be a zero on the host; to use another beta, "
            f"pass {name}"
        )
    return 0


cdef inline Operand *output_vector(Call call, Argument array, const Operand *a,
                                   const Operand *x) except NULL:
    """The y of a product. A new one is a row or a column if x is."""
    cdef Index shape[3]
    cdef Operand *y
    if array != NONE:
        y = vector(call, "y", array)
        require_length(y, a.rows, a)
        return as_output(y)
    allow_none(call, "y")
    shape[0], shape[1], shape[2] = 1, a.rows, 1
    y = allocate(
        call, "y", 1 + (x.marks.upright != FLAT), shape + (x.marks.upright != AS_ROW), call.dtype,
        False,
    )
    y.ndim, y.shape[0], y.strides[0], y.rows, y.cols = 1, a.rows, y.itemsize, a.rows, 1
    return y


cdef inline Operand *output_matrix(Call call, name, Argument array, Index rows, Index cols,
                                   const Operand *first, const Operand *second) except NULL:
    """`first` and `second` set its size. A new one takes the order of a matrix `first`."""
    cdef Index shape[2]
    cdef Operand *found
    if array != NONE:
        found = matrix(call, name, array, False)
        require_size(found, rows, cols, first, second)
        return as_output(found)
    shape[0], shape[1] = rows, cols
    found = allocate(call, name, 2, shape, call.dtype, is_fortran(first))
    found.rows, found.cols = rows, cols
    return found


cdef Operand *output_stack(Call call, name, Argument array, int rank, const Operand *a,
                           const Operand *x) except NULL:
    """A batch of products of `rank` axes. The inputs have a batch axis, or are shared."""
    cdef Index shape[3]
    cdef Operand *found
    cdef bint has_batch = a.ndim == 3 or x.ndim > rank
    shape[0], shape[1], shape[2] = a.shape[0] if a.ndim == 3 else x.shape[0], a.rows, x.cols
    if x.ndim > rank and x.shape[0] != shape[0]:
        raise ShapeError(
            f"{size_of(x)}, but {size_of(a)}, so {called(x)} needs a batch of {shape[0]} or none"
        )
    cdef const Index *needed = shape + (not has_batch)
    if array == NONE:
        allow_none(call, name)
        fortran = not has_batch and is_fortran(a)
        found = allocate(call, name, rank + has_batch, needed, call.dtype, fortran)
    else:
        found = admit(call, name, array)
        sizes, wanted = shape_of(found), as_tuple(needed, rank + has_batch)
        if sizes != wanted and (has_batch or sizes[1:] != wanted):
            raise ShapeError(
                f"{name} has shape {sizes}, but {size_of(a)} and {size_of(x)}, "
                f"so {name} needs shape {wanted}"
            )
        as_output(found)
    found.rows, found.cols = a.rows, x.cols
    return found


cdef str crossed(tuple shape):
    return " x ".join(map(str, shape))


cdef str size_of(const Operand *operand):
    shape, suffix = shape_of(operand), " and transposed" if operand.marks.transposed else ""
    if operand.marks.storage != DENSE:
        rows, cols = operand.rows, operand.cols
        shape = (cols, rows) if operand.marks.transposed else (rows, cols)
        return f"{called(operand)} holds a matrix that is {crossed(shape)}{suffix}"
    if operand.ndim == 1:
        return f"{called(operand)} has length {shape[0]}"
    return f"{called(operand)} is {crossed(shape)}{suffix}"


cdef int refuse_size(const Operand *wrong, tuple needed, const Operand *first,
                     const Operand *second) except -1:
    """`needed` is the shape of one item, after any transposition."""
    reasons = size_of(first) if second == NULL else f"{size_of(first)} and {size_of(second)}"
    needed = shape_of(wrong)[: -len(needed)] + (needed[::-1] if wrong.marks.transposed else needed)
    need = f"length {needed[0]}" if len(needed) == 1 else f"to be {crossed(needed)}"
    raise ShapeError(f"{size_of(wrong)}, but {reasons}, so {called(wrong)} needs {need}")
